//! Sessions, snippets, and a tool that counts its calls.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};
use stepbox::{Code, Language, Record, RunOptions, Service, Session, Target};

use super::{EXECUTOR, result};

pub(crate) fn session(language: Language) -> Session {
    EXECUTOR.session(language).unwrap()
}

/// The result of a turn that must succeed.
pub(crate) async fn turn(session: &Session, code: &str) -> Value {
    result(&session.run(code, "{}", &RunOptions::default()).await)
}

pub(crate) async fn snippet(language: Language, code: &str, args: &str, options: &RunOptions) -> Record {
    let service = Service::new(&EXECUTOR, options);
    match service.load_code(Code::new(language, code)).await {
        Ok(step) => service.run(&Target::Step(step), args).await,
        Err(error) => stepbox::StepError::from(error).into(),
    }
}

/// How often `tools.send` has been called. It returns that number too.
#[derive(Clone, Default)]
pub(crate) struct Sent(Arc<AtomicU64>);

impl Sent {
    pub(crate) fn options() -> (Self, RunOptions) {
        let (sent, mut options) = (Self::default(), RunOptions::default());
        let counter = sent.0.clone();
        let send = move |_| {
            let count = counter.fetch_add(1, Ordering::Relaxed) + 1;
            async move { Ok::<_, String>(json!(count)) }
        };
        options.tools.add("send", "Sends it.", json!({"properties": {"text": {"type": "string"}}}), send).unwrap();
        (sent, options)
    }

    pub(crate) fn count(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}
