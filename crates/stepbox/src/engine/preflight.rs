//! Finds what would stop a run before any step has had an effect.

use std::collections::HashSet;

use stepbox_flow::{Definition, Json, Module};
use stepbox_sandbox::check_arguments;

use crate::overrides::Subject;
use crate::schema::Form;
use crate::{Author, ErrorKind, Flow, RunOptions, StepError, Warning};

/// Checks the inputs, the stubs and the files, and gives the warnings about the inputs.
pub(super) fn check_start(root: &Flow, args: &str, options: &RunOptions) -> Result<Vec<Warning>, StepError> {
    check_arguments(args.trim(), &options.limits)?;
    check_options(root, options)?;
    require_files(
        root,
        root.main(),
        root.main().modules.iter().chain(&root.main().failure),
        "",
        options,
        &mut HashSet::new(),
    )?;
    if options.flow.triggered && root.main().preprocessor.is_some() {
        return Ok(Vec::new());
    }
    check_inputs(root, args)
}

/// The same for a flow that a step starts, whose steps have its path before their addresses.
pub(super) fn check_started_flow(flow: &Flow, args: &str, options: &RunOptions) -> Result<Vec<Warning>, StepError> {
    check_arguments(args.trim(), &options.limits)?;
    let modules = flow.main().modules.iter().chain(&flow.main().failure);
    require_files(flow, flow.main(), modules, &format!("{}/", flow.path()), options, &mut HashSet::new())?;
    check_inputs(flow, args)
}

fn check_inputs(root: &Flow, args: &str) -> Result<Vec<Warning>, StepError> {
    let args = Json::new(serde_json::from_str(args).unwrap_or_default(), Author::Data);
    let wrong = |why| StepError::new(ErrorKind::BadArgs, format!("the flow's inputs are wrong: {why}"));
    let (_, unknown) = Form::new(&root.main().schema).fill(&args, root.author()).map_err(wrong)?;
    Ok(unknown.into_iter().map(|why| Warning::new(format!("the flow's inputs: {why}"))).collect())
}

/// Checks the stubs, and that nothing is given that only a script can take.
pub(crate) fn check_options(root: &Flow, options: &RunOptions) -> Result<(), StepError> {
    if !options.files.is_empty() {
        let message =
            "a flow takes no `files`, since each step has a working folder of its own; mount a folder instead";
        return Err(StepError::new(ErrorKind::BadArgs, message));
    }
    let is_step = |name: &str| root.find(name).is_ok();
    let is_path = |name: &str| {
        root.definitions().flat_map(|flow| flow.all_modules()).any(|module| module.referenced_path() == Some(name))
    };
    for name in options.test.iter().flat_map(|test| test.stubs.names()) {
        let kinds = [("step", is_step(name)), ("path", is_path(name)), ("tool", options.tools.contains(name))];
        let meanings: Vec<_> =
            kinds.iter().filter(|(_, fits)| *fits).map(|(kind, _)| format!("{kind}:{name}")).collect();
        if meanings.len() > 1 {
            return Err(StepError::new(
                ErrorKind::BadArgs,
                format!("the stub `{name}` is ambiguous; write {}", meanings.join(" or ")),
            ));
        }
    }
    Ok(())
}

/// Fails for a script or flow that cannot be read, unless a mock or a stub stands in for it.
fn require_files<'a>(
    root: &'a Flow,
    flow: &'a Definition,
    modules: impl Iterator<Item = &'a Module>,
    outer: &str,
    options: &RunOptions,
    seen: &mut HashSet<&'a str>,
) -> Result<(), StepError> {
    for module in modules.filter(|module| module.mock.is_none()) {
        let address = format!("{outer}{}", module.label);
        let is_stubbed = |subject| options.test.as_ref().is_some_and(|test| test.stubs.covers(subject));
        if is_stubbed(Subject::Step { id: &module.id, address: &address, is_top: flow.path == root.path() }) {
            continue;
        }
        let unreadable = match module.step().map(|step| &step.target) {
            _ if module.referenced_path().is_some_and(|path| is_stubbed(Subject::Path(path))) => None,
            Some(stepbox_flow::Target::Flow { path }) => match root.definition(path) {
                Ok(inner) if seen.insert(path) => {
                    let modules: Vec<_> = inner.modules.iter().chain(&inner.failure).collect();
                    require_files(root, inner, modules.into_iter(), &format!("{address}/"), options, seen)
                        .map(|()| None)?
                }
                other => other.err(),
            },
            Some(stepbox_flow::Target::Script { .. } | stepbox_flow::Target::Inline { .. }) => {
                root.script(flow, module).err()
            }
            _ => {
                let modules: Vec<_> = module.bodies().into_iter().flatten().collect();
                require_files(root, flow, modules.into_iter(), &format!("{address}/"), options, seen).map(|()| None)?
            }
        };
        if let Some(mut error) = unreadable.filter(|error| error.name == "LoadError") {
            error.step_id = Some((*module.id).into());
            return Err(error);
        }
    }
    Ok(())
}
