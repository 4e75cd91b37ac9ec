//! What an operation tells the JavaScript that started it.

use std::sync::{Arc, Weak};

use napi::Status;
use napi::bindgen_prelude::{Buffer, Unknown};
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use napi_derive::napi;
use stepbox_bindings::{Callback, Callbacks, Listener, Output, error_json};

use crate::objects::{Handle, Options, Reply};
use crate::runtime::DroppedInBackground;
use crate::wording::OptionNames;

/// An operation sends any number of `tool`, `approval` and `event`, and then one of `done`, `failed` and `cancelled`.
#[napi(object, object_from_js = false)]
#[derive(Default)]
pub struct Message {
    /// Which of those it is.
    pub kind: String,
    /// The arguments, question, event, output or error.
    pub json: String,
    /// The tool that is called.
    pub name: Option<String>,
    /// For `tool` and `approval`.
    pub reply: Option<Reply>,
    /// A record's result with its bytes tagged, if it holds any.
    pub tagged_result: Option<String>,
    /// The contents of a record's files, or a saved session.
    pub blobs: Vec<Buffer>,
    /// What `perform` made.
    pub handle: Option<Handle>,
    /// What `configure` made.
    pub options: Option<Options>,
}

impl Message {
    pub(crate) fn new(kind: &str, json: String) -> Self {
        Self { kind: kind.to_owned(), json, ..Self::default() }
    }

    pub(crate) fn done(output: Output) -> Self {
        Self {
            tagged_result: output.tagged_result,
            blobs: output.blobs.into_iter().map(Buffer::from).collect(),
            handle: output.handle.map(|handle| Handle { inner: DroppedInBackground::new(handle) }),
            ..Self::new("done", output.json)
        }
    }

    pub(crate) fn failed(error: anyhow::Error) -> Self {
        Self::new("failed", error_json(error, &OptionNames))
    }
}

/// The function that takes one operation's messages. It keeps the event loop alive until it is dropped.
pub type Inbox = ThreadsafeFunction<Message, Unknown<'static>, Message, Status, false>;

tokio::task_local! {
    /// The inbox of the operation that this task performs.
    pub(crate) static INBOX: Arc<Inbox>;
}

/// Where the messages of callbacks go.
#[derive(Clone)]
pub(crate) enum Route {
    /// To [`INBOX`]. A script calls back on its own task, so runs can share options and still reach their own caller.
    CurrentTask,
    /// To one operation, from any task. Flows and batches need this, since steps and rows have tasks of their own.
    Fixed(Weak<Inbox>),
}

impl Route {
    /// Where the caller has gone, the message is dropped, and a call that waits for its reply fails.
    pub(crate) fn post(&self, message: Message) {
        let inbox = match self {
            Self::CurrentTask => INBOX.try_with(Arc::clone).ok(),
            Self::Fixed(inbox) => inbox.upgrade(),
        };
        if let Some(inbox) = inbox {
            inbox.call(message, ThreadsafeFunctionCallMode::NonBlocking);
        }
    }

    pub(crate) fn callbacks(self, approves: bool, listens: bool) -> Callbacks {
        let call_tool = self.clone().callback("tool");
        let approve = approves.then(|| self.clone().callback("approval"));
        let listener: Listener = Arc::new(move |json| self.post(Message::new("event", json)));
        Callbacks { call_tool, approve, on_event: listens.then_some(listener) }
    }

    fn callback(self, kind: &'static str) -> Callback {
        Arc::new(move |name, json, reply| {
            self.post(Message { name: Some(name), reply: Some(Reply { inner: reply }), ..Message::new(kind, json) });
        })
    }
}
