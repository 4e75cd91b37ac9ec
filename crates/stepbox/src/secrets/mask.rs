//! Masks the fields that hold users' data. The rest is left alone, so a secret such as `real` cannot garble a record.

use stepbox_sandbox::{CUT, MAX_ERROR_TEXT};

use super::Secrets;
use crate::binary;
use crate::json::{Json, from_text};
use crate::{Argument, Call, OutputFile, Record, StepError, StepRecord, Warning};

/// Something that may hold secrets.
pub(crate) trait Mask {
    fn mask(&mut self, secrets: &Secrets);
}

impl Mask for String {
    fn mask(&mut self, secrets: &Secrets) {
        *self = secrets.mask(std::mem::take(self));
    }
}

impl Mask for Json {
    fn mask(&mut self, secrets: &Secrets) {
        if let Some(masked) = secrets.replaced_in_json(self.get()) {
            *self = from_text(masked);
        }
    }
}

impl<T: Mask> Mask for Option<T> {
    fn mask(&mut self, secrets: &Secrets) {
        if let Some(value) = self {
            value.mask(secrets);
        }
    }
}

impl<T: Mask> Mask for Vec<T> {
    fn mask(&mut self, secrets: &Secrets) {
        for item in self {
            item.mask(secrets);
        }
    }
}

/// A secret across a cut cannot be recognised, so as much as the longest one goes too.
fn mask_cut(text: String, secrets: &Secrets) -> String {
    let text = secrets.mask(text);
    match text.strip_suffix(CUT) {
        Some(kept) => {
            format!("{}{CUT}", &kept[..kept.floor_char_boundary(kept.len().saturating_sub(secrets.longest()))])
        }
        None => text,
    }
}

impl Mask for StepError {
    fn mask(&mut self, secrets: &Secrets) {
        self.name = mask_cut(std::mem::take(&mut self.name), secrets);
        self.message = mask_cut(std::mem::take(&mut self.message), secrets);
        self.stack = self.stack.take().map(|stack| {
            // A long Python traceback has lost its start.
            let unsure = if stack.len() >= MAX_ERROR_TEXT { secrets.longest() } else { 0 };
            let stack = mask_cut(stack.into(), secrets);
            stack[stack.floor_char_boundary(unsure)..].into()
        });
        self.extra.mask(secrets);
        self.fix.take_if(|fix| secrets.occur_in(&fix.to_string()));
    }
}

impl Mask for Warning {
    fn mask(&mut self, secrets: &Secrets) {
        self.message.mask(secrets);
        self.expression.mask(secrets);
    }
}

impl Mask for Call {
    fn mask(&mut self, secrets: &Secrets) {
        self.name.mask(secrets);
        for (_, value) in &mut self.headers {
            value.mask(secrets);
        }
        self.args.mask(secrets);
        self.result.mask(secrets);
        self.error.mask(secrets);
    }
}

impl Mask for StepRecord {
    fn mask(&mut self, secrets: &Secrets) {
        self.args.mask(secrets);
        self.result.mask(secrets);
        self.error.mask(secrets);
        self.logs.mask(secrets);
    }
}

impl Mask for Argument {
    fn mask(&mut self, secrets: &Secrets) {
        self.value.mask(secrets);
        self.source.mask(secrets);
    }
}

/// Gives a warning if the content has changed.
fn mask_file(file: &mut OutputFile, secrets: &Secrets) -> Option<Warning> {
    file.path.mask(secrets);
    file.set_content(secrets.replaced_in_bytes(file.content())?);
    Some(Warning::new(format!("a secret was masked in the file {}, which may have damaged it", file.path)))
}

impl Mask for Record {
    fn mask(&mut self, secrets: &Secrets) {
        if secrets.is_empty() {
            return;
        }
        self.result.mask(secrets);
        self.error.mask(secrets);
        self.logs.mask(secrets);
        self.warnings.mask(secrets);
        self.calls.mask(secrets);
        self.steps.mask(secrets);
        self.arguments.mask(secrets);
        self.warnings.extend(self.files.iter_mut().filter_map(|file| mask_file(file, secrets)));
        if let Some(tagged) = &mut self.result_with_bytes {
            // Masked as text, base64 would no longer decode.
            *tagged = from_text(binary::edited(tagged.get(), |bytes| secrets.replaced_in_bytes(bytes)));
            tagged.mask(secrets);
            self.result = from_text(binary::as_base64(tagged.get()).unwrap_or_else(|| tagged.get().to_owned()));
        }
    }
}

impl<T: Mask> Mask for Result<T, StepError> {
    fn mask(&mut self, secrets: &Secrets) {
        match self {
            Ok(value) => value.mask(secrets),
            Err(error) => error.mask(secrets),
        }
    }
}
