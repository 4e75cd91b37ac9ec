//! Hands a bundle to the front end of its language.

use std::path::PathBuf;

use stepbox_policy::StepError;

use crate::{Bundle, Compiled, Language, Requirement, Signature, Surroundings, bash, javascript, postgresql, python};

impl Bundle {
    /// The step `content`, at the path `entry` of its workspace, with everything that it imports.
    /// What cannot be found or parsed is left for [`Bundle::compile`] or the run to report.
    pub fn gather(
        language: Language,
        entry: &str,
        content: Vec<u8>,
        surroundings: Surroundings<'_>,
    ) -> Result<Self, StepError> {
        let mut bundle = Self::at(language, entry.to_owned(), content);
        match language {
            Language::JavaScript | Language::TypeScript => javascript::gather(&mut bundle, surroundings)?,
            Language::Python => python::gather(&mut bundle, surroundings)?,
            Language::Bash => bash::gather(&mut bundle, surroundings)?,
            Language::Component | Language::PostgreSql => {}
        }
        Ok(bundle)
    }

    /// What a script's function takes.
    pub fn signature(&self) -> Result<Signature, StepError> {
        let source = self.text(&self.entry)?;
        match self.language {
            _ if self.is_free_form() => Ok(self.compile()?.signature),
            Language::Python => python::signature(&self.entry, &source, self.function_name()),
            Language::Bash => bash::signature(self),
            Language::PostgreSql => postgresql::signature(self),
            _ => javascript::signature(self, &source).map(|(signature, _)| signature),
        }
    }

    /// Checks a script and puts it in the form that its interpreter loads.
    pub fn compile(&self) -> Result<Compiled, StepError> {
        match self.language {
            Language::Python => python::compile(self),
            Language::Bash => bash::compile(self),
            Language::PostgreSql => postgresql::compile(self),
            _ => javascript::compile(self),
        }
    }

    /// The third-party packages that the step and its workspace modules import.
    pub fn requirements(&self) -> Result<Vec<Requirement>, StepError> {
        let from_npm = |name| Requirement { name, is_guessed: false, is_optional: false, is_installed: false };
        match self.language {
            Language::Python => python::requirements(self),
            Language::Bash => Ok(vec![from_npm(bash::requirement())]),
            Language::Component | Language::PostgreSql => Ok(Vec::new()),
            _ => Ok(javascript::requirements(self)?.into_iter().map(from_npm).collect()),
        }
    }

    /// For a Bash script, a step that only parses it, and returns what will not work as `[{line, message}]`.
    pub fn bash_review(&self) -> Result<Self, StepError> {
        bash::launcher(self, "review")
    }

    /// The modules that a Python step imports with no way to go on if that fails.
    pub fn required_modules(&self) -> Vec<String> {
        self.in_python(python::required_modules)
    }

    /// A sentence for each import of a Python step that no package can mend. JavaScript's fail to compile.
    pub fn impossible_imports(&self) -> Vec<String> {
        self.in_python(python::impossible_imports)
    }

    /// A sentence for each version that a Python step pins and does not get.
    pub fn unmet_pins(&self) -> Vec<String> {
        self.in_python(python::unmet_pins)
    }

    fn in_python(&self, list: fn(&Self) -> Result<Vec<String>, StepError>) -> Vec<String> {
        if self.language == Language::Python { list(self).unwrap_or_default() } else { Vec::new() }
    }

    /// What [`Bundle::content_hash`] gave for this step in format 1.
    pub fn hash_in_format_1(&self, package_dirs: &[PathBuf]) -> blake3::Hash {
        let gathered =
            (self.language == Language::Python).then(|| python::gathered_in_format_1(self, package_dirs).ok());
        gathered.flatten().as_ref().unwrap_or(self).content_hash()
    }
}
