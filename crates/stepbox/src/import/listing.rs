//! What a walk over the jobs has found: the entries of a journal, the steps of a record, and what is missing.

use stepbox_flow::Module;

use super::claim::{Claim, Kind};
use super::job::{Job, error_in};
use crate::engine::{Entry, Gap, ImportedStep};
use crate::json::{Json, to_json};
use crate::{Answer, Author, ErrorKind, Mode, Record, Status, StepError};

/// A step that has been walked.
pub(super) struct Listed<'a> {
    pub(super) step: &'a ImportedStep,
    pub(super) claim: &'a Claim<'a>,
    pub(super) kind: Kind,
    /// Or why it is not known.
    pub(super) result: Result<Json, String>,
    pub(super) error: Option<StepError>,
}

/// One try of a step.
pub(super) struct Line {
    /// Its key in the journal, unless it is only for the record.
    pub(super) key: Option<String>,
    pub(super) entry: Entry,
    pub(super) branch: Option<usize>,
}

#[derive(Default)]
pub(super) struct Listing {
    /// Each holder stands before what it holds.
    pub(super) lines: Vec<Line>,
    pub(super) gaps: Vec<Gap>,
    /// By the address of the step that asked.
    pub(super) approvals: Vec<(String, Vec<Answer>)>,
    /// The steps whose approvers sent something that the next step read, and that is not known.
    pub(super) unknown_answers: Vec<String>,
}

/// How much a listing held before a step.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    lines: usize,
    gaps: usize,
}

/// What a record shows in the place of a result that is not known.
pub(super) fn not_imported(why: &str) -> Json {
    to_json(&format!("… (not imported: {why})"))
}

impl Listing {
    pub(super) fn mark(&self) -> Mark {
        Mark { lines: self.lines.len(), gaps: self.gaps.len() }
    }

    /// The error that ended a holder: that of the last step directly in it that failed, other than a failure module.
    pub(super) fn error_since(&self, mark: Mark) -> Option<StepError> {
        let inner = || self.lines[mark.lines..].iter().map(|line| &line.entry);
        let depth = |entry: &Entry| entry.address.matches('/').count();
        let top = inner().map(depth).min()?;
        inner()
            .rev()
            .filter(|entry| depth(entry) == top && entry.id != "failure")
            .find_map(|it| it.record.error.clone())
    }

    pub(super) fn add(&mut self, mark: Mark, Listed { step, claim, kind, result, error }: Listed<'_>) {
        let (job, address) = (claim.job.as_ref().ok(), &step.address);
        let entry = |job: Option<&Job>, attempt: usize, mut record: Record| {
            record.logs = job.and_then(|job| job.logs.clone()).filter(|_| kind == Kind::Script).unwrap_or_default();
            let args = job.and_then(Job::known_args).filter(|_| matches!(kind, Kind::Script | Kind::Flow));
            Entry {
                id: step.id.clone(),
                address: address.clone(),
                kind: claim.module.map_or(kind.type_name(), Module::type_name).to_owned(),
                attempt: attempt as u32,
                mode: Mode::Imported,
                started_at_us: job.and_then(Job::started_at_us).unwrap_or_default(),
                duration_us: job.map_or(0, Job::duration_us),
                ..Entry::new(args.cloned().unwrap_or_default(), record)
            }
        };
        let key = |attempt: usize| if attempt == 1 { address.clone() } else { format!("{address}#{attempt}") };

        // What a flow's preprocessor gave is the run's input, and it does not run again.
        let is_own_work = kind == Kind::Script && (step.failed || step.id != "preprocessor");
        // A holder that finished need not be entered again, so its own result is enough where some inside are missing.
        let is_holder = matches!(kind, Kind::Flow | Kind::Turns | Kind::Choice);
        let stands_alone = is_holder && !step.failed && result.is_ok() && self.gaps.len() > mark.gaps;
        if stands_alone {
            self.gaps.truncate(mark.gaps);
            self.lines[mark.lines..].iter_mut().for_each(|line| line.key = None);
        }
        if let (Err(why), true) = (&result, is_own_work) {
            let is_failure = step.failed || step.id == "failure";
            self.gaps.push(Gap { address: address.clone(), why: why.clone(), is_failure });
        }

        let mut lines = Vec::new();
        for (earlier, attempt) in claim.failed_tries.iter().zip(1..).filter(|_| kind == Kind::Script) {
            let error = earlier.known_result().ok().and_then(|result| error_in(result));
            let error = error.unwrap_or_else(|| StepError::new(ErrorKind::Exception, "this try failed"));
            let key = (is_own_work && result.is_ok()).then(|| key(attempt));
            lines.push(Line { key, entry: entry(Some(earlier), attempt, error.into()), branch: None });
        }
        let attempt = claim.failed_tries.len() + 1;
        let is_journaled = (is_own_work && result.is_ok()) || stands_alone;
        let mut record = Record::new(Ok(result.unwrap_or_else(|why| not_imported(&why))));
        if let Some(error) = error {
            record.fail(error);
        } else if claim.status.is_some_and(|status| status.skipped == Some(true)) && kind == Kind::Passing {
            record.status = Status::Skipped;
        }
        let mut entry = entry(job, attempt, record);
        let inner = || self.lines[mark.lines..].iter().map(|line| &line.entry).filter(|it| it.started_at_us > 0);
        if let (None, Some(start)) = (job, inner().map(|inner| inner.started_at_us).min()) {
            let end = inner().map(|inner| inner.started_at_us + inner.duration_us).max().unwrap_or(start);
            (entry.started_at_us, entry.duration_us) = (start, end - start);
        }
        let branch = claim.status.and_then(|status| status.chosen_branch(claim.module));
        lines.push(Line { key: is_journaled.then(|| key(attempt)), entry, branch });
        self.lines.splice(mark.lines..mark.lines, lines);
    }

    /// Windmill does not keep what approvers sent, but the arguments of the `next` step may show it.
    pub(super) fn note_answer(&mut self, asker: &mut ImportedStep, next: Option<&Module>, args: Option<&Json>) {
        let approvers = asker.approvers.as_deref().unwrap_or_default();
        if let Some(next) = next.filter(|next| next.reads_answer()) {
            let args = args.map(|args| stepbox_flow::Json::new(args.clone(), Author::Data));
            asker.answer = args.and_then(|args| next.answer_in(&args)).map(|answer| answer.raw().to_owned());
            if asker.answer.is_none() {
                self.unknown_answers.extend((!approvers.is_empty()).then(|| asker.address.clone()));
                return;
            }
        }
        let value = asker.answer.clone().unwrap_or_default();
        // Only the last answer is read as `resume`.
        let mut answers: Vec<_> =
            approvers.iter().map(|name| Answer { approver: Some(name.clone()), ..Answer::default() }).collect();
        if let Some(last) = answers.last_mut() {
            last.value = value;
            self.approvals.push((asker.address.clone(), answers));
        }
    }
}
