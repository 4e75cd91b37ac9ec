//! The ways from a run into the program that started it, and back.

use std::sync::{Arc, Mutex, PoisonError};

use serde_json::Value;
use stepbox::{Decision, Gate, Rule};
use tokio::sync::oneshot;

/// Takes a name and JSON, must return at once, and answers later through the [`Reply`].
pub type Callback = Arc<dyn Fn(String, String, Reply) + Send + Sync>;

/// Takes an event as JSON, and must return at once.
pub type Listener = Arc<dyn Fn(String) + Send + Sync>;

/// The program's functions. A turn's are called on its own task, and a flow's on those of its steps.
pub struct Callbacks {
    /// Gets a tool's name and arguments, and answers with its result.
    pub call_tool: Callback,
    /// Gets a name and the question `{kind, name, args, code}`. It answers `true`, an object with other arguments, a
    /// string with the reason to deny, or `null`.
    pub approve: Option<Callback>,
    /// Hears the events of a run.
    pub on_event: Option<Listener>,
}

/// The way back from a callback, which may answer later and from any thread. Dropping it unanswered fails the call.
pub struct Reply(Mutex<Option<oneshot::Sender<(bool, String)>>>);

impl Reply {
    /// With `succeeded`, `text` is JSON. Otherwise it is a message. Only the first answer counts.
    pub fn send(&self, succeeded: bool, text: String) {
        let sender = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(sender) = sender {
            // The run may have ended meanwhile.
            let _ = sender.send((succeeded, text));
        }
    }

    /// Whether nobody waits for it any more.
    pub fn is_abandoned(&self) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).as_ref().is_none_or(oneshot::Sender::is_closed)
    }
}

pub(crate) fn ask(
    callback: &Callback,
    name: String,
    json: String,
) -> impl Future<Output = Result<Value, String>> + use<> {
    let (sender, receiver) = oneshot::channel();
    callback(name, json, Reply(Mutex::new(Some(sender))));
    async move {
        match receiver.await.map_err(|_| "the host's function gave no answer")? {
            (true, json) => serde_json::from_str(&json).map_err(|error| format!("the answer is not JSON: {error}")),
            (false, message) => Err(message),
        }
    }
}

pub(crate) fn gate(approve: Callback) -> Gate {
    Gate::new(|_| Rule::Ask).asking(move |question| {
        let answer = ask(&approve, question.name.clone(), serde_json::to_string(&question).unwrap_or_default());
        async move {
            match answer.await {
                Ok(Value::Bool(true)) => Some(Decision::Approve),
                Ok(args @ Value::Object(_)) => Some(Decision::ApproveWith(args)),
                Ok(Value::String(reason)) | Err(reason) => Some(Decision::Deny(reason)),
                Ok(_) => None,
            }
        }
    })
}
