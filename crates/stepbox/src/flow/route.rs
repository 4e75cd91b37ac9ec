//! The way to one step, through nested flows and chosen iterations.

use std::sync::Arc;

use stepbox_flow::{Definition, Json, Module};

use super::Flow;
use crate::{ErrorKind, StepError};

pub(crate) struct Route<'a> {
    /// The flow that the step is in.
    pub(crate) definition: &'a Arc<Definition>,
    pub(crate) step: &'a Module,
    /// The step's holders in that flow, and then the step.
    pub(crate) lineage: Vec<&'a Module>,
    /// With no indices.
    pub(crate) plain_address: String,
    /// The labels that lead to that flow, each with its iteration if one was chosen.
    pub(crate) callers: Vec<(String, Option<usize>)>,
    /// The iterations chosen for the loops of `lineage`. It may stop short.
    pub(crate) iterations: Vec<usize>,
    /// The `flow_env` of the nearest flow on the way that has one.
    pub(crate) env: Option<Json>,
}

/// The label and index in a part of an address, such as `each[3]`.
pub(crate) fn split_part(part: &str) -> (&str, Option<usize>) {
    let (label, index) = part.split_once('[').unwrap_or((part, ""));
    (label, index.strip_suffix(']').and_then(|index| index.parse().ok()))
}

fn part(label: &str, index: Option<usize>) -> String {
    index.map_or_else(|| label.to_owned(), |index| format!("{label}[{index}]"))
}

impl Flow {
    /// The module that `address` names, such as `b`, `each[3]/b` or `subflow/b`, after those that
    /// hold it in its own flow. Also gives that flow, and the module's address in this one.
    pub(crate) fn find(&self, address: &str) -> Result<(&Arc<Definition>, Vec<&Module>, String), StepError> {
        let (mut flow, mut lineage, mut outer) = (self.main(), Vec::<&Module>::new(), String::new());
        for part in address.split('/') {
            if let Some(stepbox_flow::Target::Flow { path }) =
                lineage.last().and_then(|last| last.step()).map(|step| &step.target)
            {
                outer.extend(lineage.iter().flat_map(|module| [&module.label, "/"]));
                flow = self.definition(path)?;
            }
            let label = flow.label_for(split_part(part).0);
            let holder = lineage.last().filter(|last| last.type_name() != "flow").map(|last| last.label.clone());
            lineage = flow.lineage(label);
            let is_handler = label == "failure";
            if let Some(holder) = holder.filter(|holder| {
                !lineage.is_empty() && !is_handler && lineage.iter().all(|outer| outer.label != *holder)
            }) {
                return Err(StepError::new(ErrorKind::BadArgs, format!("the step `{label}` is not inside `{holder}`"))
                    .named("UnknownStep"));
            }
            if lineage.is_empty() {
                let modules = flow.all_modules();
                let labels = || modules.iter().map(|module| &*module.label);

                let holds = |module: &&&Module| {
                    module
                        .referenced_path()
                        .and_then(|path| self.definition(path).ok())
                        .is_some_and(|inner| !inner.lineage(label).is_empty())
                };
                let nearest = modules
                    .iter()
                    .find(holds)
                    .map(|caller| format!("; did you mean `{}/{label}`?", caller.label))
                    .unwrap_or_else(|| stepbox_policy::hint(label, labels()));
                let all = labels().collect::<Vec<_>>().join(", ");
                let message = format!("{} has no step `{label}`; its steps are {all}{nearest}", flow.path);
                return Err(StepError::new(ErrorKind::BadArgs, message).named("UnknownStep"));
            }
        }
        let inner: Vec<_> = lineage.iter().map(|module| &*module.label).collect();
        Ok((flow, lineage, outer + &inner.join("/")))
    }

    /// `iterations` are for the loops on the way, outermost first. Without any, those written in `id` count.
    pub(crate) fn route(&self, id: &str, iterations: &[usize]) -> Result<Route<'_>, StepError> {
        let (definition, lineage, plain_address) = self.find(id)?;
        let step = *lineage.last().ok_or_else(|| StepError::new(ErrorKind::BadArgs, "a step's id cannot be empty"))?;
        let (mut written, mut given) = (id.split('/').map(split_part).peekable(), iterations.iter().copied());
        let (mut holders, mut env) = (Vec::new(), None);
        for (end, _) in plain_address.match_indices('/') {
            let (flow, modules, _) = self.find(&plain_address[..end])?;
            let Some(holder) = modules.last().copied() else { continue };
            let own = written.next_if(|(label, _)| **label == *holder.label).and_then(|(_, index)| index);
            let index = holder.is_loop().then(|| if iterations.is_empty() { own } else { given.next() });
            holders.push((holder, index.flatten()));
            env = flow.env.clone().or(env);
        }
        let (callers, inner) = holders.split_at((holders.len() + 1).saturating_sub(lineage.len()));
        let loops: Vec<_> = inner.iter().filter(|(holder, _)| holder.is_loop()).map(|(_, index)| *index).collect();
        let chosen = loops.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        Ok(Route {
            callers: callers.iter().map(|(holder, index)| (holder.label.to_string(), *index)).collect(),
            iterations: loops[..chosen].iter().map(|index| index.unwrap_or(0)).collect(),
            env: definition.env.clone().or(env),
            definition,
            step,
            lineage,
            plain_address,
        })
    }
}

impl Route<'_> {
    /// The address of the last of `lineage`, which is in the step's flow, with the iterations that were chosen.
    pub(crate) fn address_of(&self, lineage: &[&Module]) -> String {
        let mut iterations = self.iterations.iter().copied();
        let inner = lineage.iter().enumerate().map(|(depth, module)| {
            part(&module.label, (module.is_loop() && depth + 1 < lineage.len()).then(|| iterations.next()).flatten())
        });
        self.callers.iter().map(|(label, index)| part(label, *index)).chain(inner).collect::<Vec<_>>().join("/")
    }
}
