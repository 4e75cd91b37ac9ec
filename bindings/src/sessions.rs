//! The operations on a session, besides its turns.

use anyhow::Result;
use serde::Deserialize;
use stepbox::{Executor, Service, Session};

use crate::handle::{Handle, Held};
use crate::request::Output;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OpenPayload {
    language: String,
}

fn made(session: Session) -> Result<Output> {
    Ok(Output::of(&session.language())?.with_handle(Handle::new(Held::Session(session))))
}

pub(crate) fn open(executor: &Executor, payload: &str) -> Result<Output> {
    let OpenPayload { language } = serde_json::from_str(payload)?;
    made(executor.session(language.parse()?)?)
}

pub(crate) async fn fork(session: &Session) -> Result<Output> {
    made(session.fork().await?)
}

pub(crate) async fn save(session: &Session) -> Result<Output> {
    let saved = session.save().await?;
    Ok(Output { blobs: vec![saved], ..Output::nothing() })
}

pub(crate) async fn restore(service: Service<'_>, saved: &[u8]) -> Result<Output> {
    made(service.restore(saved).await?)
}

pub(crate) fn cancelled_turn(session: &Session) -> Result<Output> {
    match session.cancelled_turn() {
        Some(record) => Output::of_record(&record),
        None => Ok(Output::nothing()),
    }
}

pub(crate) fn close(session: &Session) -> Output {
    session.close();
    Output::nothing()
}
