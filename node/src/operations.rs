//! The functions that start work on other threads, and return at once.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use napi::bindgen_prelude::{Buffer, Either};
use napi_derive::napi;
use stepbox::{ErrorKind, RunOptions, StepError};
use stepbox_bindings::{Content, InputFile};
use tokio::sync::oneshot;

use crate::engines;
use crate::messages::{INBOX, Inbox, Message, Route};
use crate::objects::{Configured, Handle, Options, Settings, Task};
use crate::runtime::{DroppedInBackground, runtime};
use crate::wording::OptionNames;

/// A [`stepbox_bindings::Request`], without its handle.
#[napi(object, object_to_js = false)]
pub struct Request {
    /// The operation's name.
    pub operation: String,
    /// JSON text.
    pub payload: Option<String>,
    /// Source text.
    pub code: Option<String>,
    /// A saved session, or a component.
    pub bytes: Option<Buffer>,
    /// The name of each, and its bytes or its path on the host.
    pub files: Option<Vec<(String, Either<Buffer, String>)>>,
    /// It may run a flow or a batch that calls back, and so needs options of its own.
    pub has_own_options: Option<bool>,
}

/// Makes [`Options`], which may start an engine and read a workspace. The tools of `servers` join the program's own.
#[napi]
pub fn configure(settings: Settings, servers: Option<&Handle>, inbox: Inbox) -> napi::Result<Task> {
    let servers = servers.map(|servers| servers.inner.get().clone());
    let build = move || -> anyhow::Result<Options> {
        let engine = engines::shared(&settings.executor)?;
        let callbacks = Route::CurrentTask.callbacks(settings.approves, settings.listens);
        let shared = engine.options(&settings.run, callbacks, servers.as_ref())?;
        Ok(Options { inner: DroppedInBackground::new(Arc::new(Configured { engine, settings, servers, shared })) })
    };
    start(inbox, async move {
        let options = tokio::task::spawn_blocking(build).await.map_err(|_| panicked())??;
        Ok(Message { options: Some(options), ..Message::new("done", "null".to_owned()) })
    })
}

/// Performs one of the operations of [`stepbox_bindings`].
#[napi]
pub fn perform(options: &Options, request: Request, handle: Option<&Handle>, inbox: Inbox) -> napi::Result<Task> {
    let configured = options.inner.get().clone();
    let handle = handle.map(|handle| handle.inner.get().clone());
    let Request { operation, payload, code, bytes, files, has_own_options } = request;
    // Bytes are copied here, since JavaScript may change or detach its own at any later time.
    let bytes = bytes.map(|bytes| bytes.to_vec());
    let files: Vec<InputFile> = files.into_iter().flatten().map(input_file).collect();
    // A session has a line of its own in JavaScript, which closing it does not wait in.
    let of_tool = handle.as_ref().filter(|_| operation == "call_code_tool");
    let arrival = of_tool.and_then(|tool| tool.arrive(payload.as_deref()?));
    start(inbox, async move {
        if let Some(arrival) = &arrival {
            arrival.wait().await;
        }
        let own = if has_own_options == Some(true) { Some(own_options(configured.clone()).await?) } else { None };
        let request = stepbox_bindings::Request {
            operation: &operation,
            handle: handle.as_ref(),
            payload: payload.as_deref().unwrap_or_default(),
            code: code.as_deref().unwrap_or_default(),
            bytes: bytes.as_deref().unwrap_or_default(),
            files,
        };
        let options = own.as_ref().unwrap_or(&configured.shared);
        configured.engine.perform(options, &OptionNames, request).await.map(Message::done)
    })
}

async fn own_options(configured: Arc<Configured>) -> anyhow::Result<RunOptions> {
    let route = Route::Fixed(INBOX.with(Arc::downgrade));
    let build = move || {
        let Configured { engine, settings, servers, .. } = &*configured;
        engine.options(&settings.run, route.callbacks(settings.approves, settings.listens), servers.as_ref())
    };
    tokio::task::spawn_blocking(build).await.map_err(|_| panicked())?
}

fn input_file((name, content): (String, Either<Buffer, String>)) -> InputFile {
    let content = match content {
        Either::A(bytes) => Content::Bytes(bytes.to_vec()),
        Either::B(path) => Content::Path(path.into()),
    };
    InputFile { name, content }
}

fn start(inbox: Inbox, work: impl Future<Output = anyhow::Result<Message>> + Send + 'static) -> napi::Result<Task> {
    let (wanted, unwanted) = oneshot::channel();
    let work = Box::pin(work);
    let outcome = async move {
        tokio::select! {
            // The work comes first, so that a turn which is cancelled has begun, and has a record.
            biased;
            outcome = work => outcome.unwrap_or_else(Message::failed),
            _ = unwanted => Message::new("cancelled", "null".to_owned()),
        }
    };
    runtime()?.spawn(INBOX.scope(Arc::new(inbox), async move {
        // The work has been dropped by the time that the last message is sent.
        let outcome = AssertUnwindSafe(outcome).catch_unwind().await;
        Route::CurrentTask.post(outcome.unwrap_or_else(|_| Message::failed(panicked().into())));
    }));
    Ok(Task { wanted: Some(wanted) })
}

fn panicked() -> StepError {
    StepError::new(ErrorKind::Host, "stepbox panicked; standard error has the message")
}
