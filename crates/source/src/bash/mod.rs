//! Bash steps. They run on the npm package just-bash, in the JavaScript interpreter.
//!
//! A bundle holds the script and that package. It compiles to a JavaScript step that hands the script, as a string,
//! to the runtime's `bash/step.js`.

mod annotations;
mod parameters;

use std::path::Path;

use serde_json::{Value, json};
use stepbox_policy::{ErrorKind, Fix, StepError};

pub(crate) use self::parameters::signature;
use crate::bundle::NODE_MODULES;
use crate::content::Content;
use crate::{Bundle, Compiled, Language, Surroundings, javascript};

const PACKAGE: &str = "just-bash";
/// The runtime mends this version from the inside, so no other will do.
const VERSION: &str = "3.6.0";
const MAX_MANIFEST_BYTES: u64 = 1 << 20;

/// Joins the package and the runtime. It lies among the packages, so that both get into the libraries' image.
const SHELL: &str = "node_modules/.bash.js";
const SHELL_SOURCE: &str =
    r#"import step from "runtime"; import { Bash } from "just-bash"; export default step(Bash);"#;
const RUNTIME: &str = "stepbox:bash/step.js";
const LAUNCHER: &str = "(bash).js";

pub(crate) fn requirement() -> String {
    format!("{PACKAGE}@{VERSION}")
}

fn has_package(folder: &Path) -> bool {
    [folder.join(NODE_MODULES), folder.to_owned()].iter().any(|root| {
        let file = root.join(PACKAGE).join("package.json");
        let is_small = file.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_MANIFEST_BYTES);
        let manifest = is_small.then(|| std::fs::read(file).ok()).flatten().unwrap_or_default();
        serde_json::from_slice::<Value>(&manifest).is_ok_and(|manifest| manifest["version"] == VERSION)
    })
}

pub(crate) fn gather(bundle: &mut Bundle, surroundings: Surroundings<'_>) -> Result<(), StepError> {
    let Some(folder) = surroundings.package_dirs.iter().find(|folder| has_package(folder)) else { return Ok(()) };
    let package_dirs = std::slice::from_ref(folder);
    let mut shell = Bundle::at(Language::JavaScript, SHELL.to_owned(), format!("import '{PACKAGE}'").into_bytes());
    javascript::gather(&mut shell, Surroundings { package_dirs, ..Surroundings::default() })?;
    shell.files.remove(SHELL);
    bundle.files.append(&mut shell.files);
    bundle.imports = shell.imports;
    Ok(())
}

pub(crate) fn compile(bundle: &Bundle) -> Result<Compiled, StepError> {
    annotations::check(&bundle.entry, &bundle.text(&bundle.entry)?)?;
    Ok(Compiled { signature: signature(bundle)?, ..launcher(bundle, "run")?.compile()? })
}

/// The JavaScript step that calls the runtime's `function` with the script.
pub(crate) fn launcher(bundle: &Bundle, function: &str) -> Result<Bundle, StepError> {
    if !bundle.imports.get(SHELL).is_some_and(|imports| imports.contains_key(PACKAGE)) {
        let message = format!("{} is a Bash step and needs {}, which is not installed", bundle.entry, requirement());
        return Err(StepError::new(ErrorKind::Exception, message).named("ImportError").with_fix(Fix::InstallPackage));
    }
    let parameters: Vec<_> = signature(bundle)?.parameters.into_iter().map(|parameter| parameter.name).collect();
    let script = json!({ "path": bundle.entry, "source": bundle.text(&bundle.entry)?, "parameters": parameters });
    let source = format!("import shell from 'shell'; export const main = () => shell.{function}({script});");

    let mut launcher = Bundle::at(Language::JavaScript, LAUNCHER.to_owned(), source.into_bytes());
    let packages = bundle.files.iter().filter(|(path, _)| **path != bundle.entry);
    launcher.files.extend(packages.map(|(path, content)| (path.clone(), content.clone())));
    launcher.files.insert(SHELL.to_owned(), Content(SHELL_SOURCE.into()));
    launcher.imports.clone_from(&bundle.imports);
    for (file, specifier, target) in [(LAUNCHER, "shell", SHELL), (SHELL, "runtime", RUNTIME)] {
        launcher.imports.entry(file.to_owned()).or_default().insert(specifier.to_owned(), target.to_owned());
    }
    Ok(launcher)
}
