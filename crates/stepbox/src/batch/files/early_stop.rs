//! Stops a batch whose first rows all fail for one reason of set-up.

use stepbox_rows::Spelling;

use crate::StepError;
use crate::batch::request::RowOutcome;
use crate::setup_faults::is_setup_fault;

const ALIKE_ROWS: u32 = 20;

pub(super) enum EarlyStop {
    NoRowYet,
    Alike(Box<StepError>, u32),
    Never,
}

fn is_alike(one: &StepError, other: &StepError) -> bool {
    one.kind == other.kind && one.fix == other.fix && (one.fix.is_some() || one.message == other.message)
}

impl EarlyStop {
    /// Whether the batch stops before it writes `outcome`.
    pub(super) fn stops_at(&mut self, outcome: &RowOutcome) -> bool {
        match (&mut *self, &outcome.error) {
            (Self::Never, _) => {}
            // A row that could not be read has not met the step.
            (_, Some(error)) if error.name == "BadRow" => {}
            (Self::NoRowYet, Some(error)) if is_setup_fault(error) => *self = Self::Alike(error.clone().into(), 1),
            (Self::Alike(first, count), Some(error)) if is_alike(first, error) => *count += 1,
            _ => *self = Self::Never,
        }
        matches!(self, Self::Alike(_, count) if *count > ALIKE_ROWS)
    }

    /// Why it has stopped, if it has, and how to go on.
    pub(super) fn into_error(self, can_resume: bool, spelling: Spelling) -> Option<StepError> {
        let Self::Alike(mut error, count) = self else { return None };
        let [resume, retry_failed, force, keep_going] = ["resume", "retry_failed", "force", "keep_going"].map(spelling);
        let again = match can_resume {
            true => format!("go on with {resume} {retry_failed}, or start again with {force} if the code has changed"),
            false => "start again".to_owned(),
        };
        error.stack = None;
        error.message = format!(
            "{}\nThe first {ALIKE_ROWS} rows all failed so, and the batch has stopped. Mend that and {again}. \
             With {keep_going}, every row runs in spite of it.",
            error.message
        );
        (count > ALIKE_ROWS).then_some(*error)
    }
}
