//! Hands a bundle to the front end of its language.

use std::collections::BTreeSet;

use stepbox_policy::StepError;

use crate::{Bundle, Compiled, Language, Signature, Surroundings, javascript, python};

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
            Language::Component => {}
        }
        Ok(bundle)
    }

    /// What a script's function takes.
    pub fn signature(&self) -> Result<Signature, StepError> {
        let source = self.text(&self.entry)?;
        match self.language {
            Language::Python => python::signature(&self.entry, &source, self.function_name()),
            _ => javascript::signature(self, &source).map(|(signature, _)| signature),
        }
    }

    /// Checks a script and puts it in the form that its interpreter loads.
    pub fn compile(&self) -> Result<Compiled, StepError> {
        if self.language == Language::Python { python::compile(self) } else { javascript::compile(self) }
    }

    /// The third-party packages that the step and its workspace modules import, as its package
    /// manager would be asked for them.
    pub fn requirements(&self) -> Result<BTreeSet<String>, StepError> {
        match self.language {
            Language::Python => python::requirements(self),
            Language::Component => Ok(BTreeSet::new()),
            _ => javascript::requirements(self),
        }
    }

    /// The Python packages that the step imports and does not have. JavaScript's fail to compile.
    pub fn missing_packages(&self) -> BTreeSet<String> {
        if self.language == Language::Python { python::missing(self).unwrap_or_default() } else { BTreeSet::new() }
    }
}
