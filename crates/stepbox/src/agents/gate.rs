//! The approval gate, which stands before a run and before each tool call.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::BoxFuture;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::json::{Json, to_json};
use crate::session::Session;
use crate::{ErrorKind, StepError, locked};

const USUAL_PATIENCE: Duration = Duration::from_secs(300);

/// Something that is about to run. It comes from a step or a model, so treat it as data.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Question {
    /// `step` for a script, a flow or one step of it, or `tool` for a call by a step or an agent.
    pub kind: String,
    /// Its path or name.
    pub name: String,
    /// Its arguments, with secrets masked.
    pub args: Box<RawValue>,
    /// The source of a script that is not one of the workspace's own.
    pub code: Option<String>,
}

/// What a gate does about a [`Question`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rule {
    /// Let it run.
    Allow,
    /// Refuse it, for this reason.
    Deny(String),
    /// Ask someone.
    Ask,
}

/// What someone who was asked says.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Decision {
    /// Run it as it is.
    Approve,
    /// Run it with these arguments instead, which are a JSON object.
    ApproveWith(Value),
    /// Do not run it, for this reason.
    Deny(String),
}

type Asker = dyn Fn(Question) -> BoxFuture<'static, Option<Decision>> + Send + Sync;

/// Decides whether a run or a tool call may go ahead. It is cheap to clone.
///
/// A denial runs nothing, and is an error of the kind `denied`. No answer is a denial. The time
/// spent waiting for one does not count against a step's timeout.
///
/// ```
/// use stepbox::{Decision, Gate, Rule};
///
/// let gate = Gate::new(|question| if question.kind == "tool" { Rule::Ask } else { Rule::Allow })
///     .asking(async |question| Some(if question.name == "refund" { Decision::Deny("not today".into()) } else { Decision::Approve }));
/// let mut options = stepbox::RunOptions::default();
/// options.gate = Some(gate);
/// ```
#[derive(Clone)]
pub struct Gate {
    rule: Arc<dyn Fn(&Question) -> Rule + Send + Sync>,
    asker: Option<Arc<Asker>>,
    patience: Duration,
}

impl Gate {
    /// A gate that follows `rule`, and has nobody to ask yet.
    pub fn new(rule: impl Fn(&Question) -> Rule + Send + Sync + 'static) -> Self {
        Self { rule: Arc::new(rule), asker: None, patience: USUAL_PATIENCE }
    }

    /// The same gate, which puts its questions to `ask`.
    #[must_use]
    pub fn asking<F>(self, ask: impl Fn(Question) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Option<Decision>> + Send + 'static,
    {
        Self { asker: Some(Arc::new(move |question| ask(question).boxed())), ..self }
    }

    /// The same gate, which waits this long for an answer instead of five minutes.
    #[must_use]
    pub fn waiting(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    async fn decide(&self, question: Question, pause: Option<&Pause>) -> Decision {
        let unanswered = || Decision::Deny("it needs an approval, and none came".to_owned());
        match ((self.rule)(&question), &self.asker) {
            (Rule::Allow, _) => Decision::Approve,
            (Rule::Deny(reason), _) => Decision::Deny(reason),
            (Rule::Ask, None) => unanswered(),
            (Rule::Ask, Some(ask)) => {
                let _paused = pause.map(Pause::begin);
                tokio::time::timeout(self.patience, ask(question)).await.ok().flatten().unwrap_or_else(unanswered)
            }
        }
    }
}

impl Session {
    /// Lets something pass the gate, if there is one, and gives its arguments if they were changed.
    pub(crate) async fn admit(
        &self,
        (kind, name): (&str, &str),
        args: &RawValue,
        code: Option<&[u8]>,
        pause: Option<&Pause>,
    ) -> Result<Option<Json>, StepError> {
        let Some(gate) = &self.options.gate else { return Ok(None) };
        let (args, code) =
            (locked(&self.secrets).masked_json(args), code.and_then(|code| stepbox_source::decode(code).ok()));
        let reason =
            match gate.decide(Question { kind: kind.to_owned(), name: name.to_owned(), args, code }, pause).await {
                Decision::Approve => return Ok(None),
                Decision::ApproveWith(args) if args.is_object() => return Ok(Some(to_json(&args))),
                Decision::ApproveWith(_) => "the changed arguments are not a JSON object".to_owned(),
                Decision::Deny(reason) => reason,
            };
        Err(StepError::new(ErrorKind::Denied, format!("the {kind} {name} was denied, and did not run: {reason}"))
            .named("NotApproved"))
    }

    /// The same for a whole run, whose arguments have not been checked yet.
    pub(crate) async fn admit_run(
        &self,
        name: &str,
        args: &str,
        code: Option<&[u8]>,
    ) -> Result<Option<Json>, StepError> {
        stepbox_sandbox::check_arguments(args.trim(), &self.options.limits)?;
        self.admit(("step", name), serde_json::from_str(args).unwrap_or(RawValue::NULL), code, None).await
    }
}

/// How long a step, and the scripts that it started, have waited for answers.
#[derive(Default)]
pub(crate) struct Pause(Mutex<Waits>);

#[derive(Default)]
struct Waits {
    open: usize,
    since: Option<Instant>,
    past: Duration,
}

struct Paused<'a>(&'a Pause);

impl Pause {
    fn begin(&self) -> Paused<'_> {
        let mut waits = locked(&self.0);
        waits.open += 1;
        waits.since.get_or_insert_with(Instant::now);
        Paused(self)
    }

    pub(crate) fn total(&self) -> Duration {
        let waits = locked(&self.0);
        waits.past + waits.since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}

impl Drop for Paused<'_> {
    fn drop(&mut self) {
        let Waits { open, since, past } = &mut *locked(&self.0.0);
        *open -= 1;
        *past += since.take_if(|_| *open == 0).map_or(Duration::ZERO, |since| since.elapsed());
    }
}
