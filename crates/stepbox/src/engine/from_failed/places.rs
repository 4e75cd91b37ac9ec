//! Finds an address in a flow that may have changed since.

use stepbox_flow::{Action, Definition, Module, Target};

use crate::Flow;
use crate::flow::split_part;

/// One part of an address.
pub(super) struct Part<'a> {
    pub(super) flow: &'a Definition,
    pub(super) module: &'a Module,
    pub(super) index: Option<usize>,
    /// The module after it in its list.
    pub(super) next: Option<&'a Module>,
}

/// The modules on the way to `address`, if a run of `root` could have that address.
pub(super) fn locate<'a>(root: &'a Flow, address: &str) -> Option<Vec<Part<'a>>> {
    let (mut flow, mut parts): (&Definition, _) = (root.main(), Vec::<Part<'a>>::new());
    for (label, index) in address.split('/').map(split_part) {
        let lists = match parts.last().map(|holder| (holder.module, holder.index)) {
            None => vec![&*flow.modules, flow.preprocessor.as_slice()],
            Some((holder, index)) => match (&holder.action, index) {
                (Action::Step(stepbox_flow::Step { target: Target::Flow { path }, .. }), None) => {
                    flow = root.definition(path).ok()?;
                    vec![&*flow.modules]
                }
                (Action::All { branches, .. }, Some(index)) => vec![&*branches.get(index)?.modules],
                (Action::One { .. }, None) => holder.bodies(),
                (Action::For { .. } | Action::While { .. } | Action::Step(_), Some(_)) => holder.bodies(),
                _ => return None,
            },
        };
        let (module, next) = lists.into_iter().chain([flow.failure.as_slice()]).find_map(|list| {
            let position = list.iter().position(|module| *module.label == *label)?;
            Some((&list[position], list.get(position + 1)))
        })?;
        parts.push(Part { flow, module, index, next });
    }
    Some(parts)
}

/// The step at `address`.
pub(super) fn step_at<'a>(root: &'a Flow, address: &str) -> Option<Part<'a>> {
    locate(root, address)?.pop()
}

/// Whether `address` is that of a failure module.
pub(super) fn is_handler(address: &str) -> bool {
    address.split('/').any(|part| split_part(part).0 == "failure")
}
