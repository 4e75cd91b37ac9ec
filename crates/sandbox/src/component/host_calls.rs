//! The package `stepbox:host` as host calls, so that components meet the same policy as scripts.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use stepbox_policy::json::Lexer;
use stepbox_policy::{ErrorKind, StepError, format_size};
use wasmtime::Result;

pub(super) use self::bindings::Imports;
use self::bindings::stepbox::host::{resources, state, tools, types, variables};
use super::failed_call::FailedCall;
use crate::Host;
use crate::artifacts::host_fault;

mod bindings {
    // The folder is a link to the repository's `wit`, which `cargo package` follows.
    wasmtime::component::bindgen!({ path: "wit", world: "imports", imports: { default: async | trappable } });
}

/// For the strings of one call together.
const MAX_ARGUMENT_BYTES: usize = 8 << 20;

/// The outer error ends the step, and the inner one is given to it.
type Answer<T> = Result<Result<T, types::Error>>;

pub(super) struct HostCalls {
    host: Arc<dyn Host>,
    failed_call: FailedCall,
}

#[derive(Default, Serialize)]
struct Request<'a> {
    kind: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    secret: Option<bool>,
}

#[derive(Deserialize)]
struct Reply<'a> {
    #[serde(borrow)]
    ok: Option<&'a RawValue>,
    error: Option<StepError>,
}

/// It ends the step. Such a call is charged to no budget, so it must not be repeatable.
pub(super) fn invalid_call(why: String) -> StepError {
    StepError::new(ErrorKind::Exception, format!("the call is not valid: {why}")).named("InvalidRequest")
}

fn check_size(arguments: &[&str]) -> Result<(), StepError> {
    if arguments.iter().map(|text| text.len()).sum::<usize>() > MAX_ARGUMENT_BYTES {
        return Err(invalid_call(format!("its arguments may be at most {}", format_size(MAX_ARGUMENT_BYTES as u64))));
    }
    Ok(())
}

/// Without white space, as scripts write it: it goes into records as it is, and those take one line each.
fn compact_json(parameter: &str, text: String) -> Result<Box<RawValue>, StepError> {
    let not_json = |error| invalid_call(format!("`{parameter}` is not JSON: {error}"));
    serde_json::from_str::<&RawValue>(&text).map_err(not_json)?;
    let mut lexer = Lexer::default();
    let mut bytes = text.into_bytes();
    bytes.retain(|byte| !(lexer.is_outside_string(*byte) && byte.is_ascii_whitespace()));
    serde_json::from_slice(&bytes).map_err(not_json)
}

impl HostCalls {
    pub(super) fn new(host: Arc<dyn Host>, failed_call: FailedCall) -> Self {
        Self { host, failed_call }
    }

    /// Gives the response as JSON.
    async fn send(&self, request: Request<'_>) -> Answer<String> {
        let started = self.host.clone().start(&serde_json::to_vec(&request)?, Bytes::new());
        drop(request);
        let reply = started.await;
        let Reply { ok, error } = serde_json::from_str(&reply.json).map_err(host_fault)?;
        let Some(error) = error else {
            self.failed_call.note_success();
            return Ok(Ok(ok.unwrap_or(RawValue::NULL).get().to_owned()));
        };
        let given =
            types::Error { kind: error.kind.to_string(), name: error.name.clone(), message: error.message.clone() };
        self.failed_call.note(error);
        Ok(Err(given))
    }

    /// For a kind that is named like a function of Windmill's client, so that a test's stub of that answers it too.
    async fn send_stubbable(&self, request: Request<'_>) -> Answer<String> {
        let stubs = self.host.query(br#"{"query":"client_stubs"}"#, &[], &mut 0).map_err(host_fault)?;
        let stubs: Vec<String> = serde_json::from_slice(&stubs).map_err(host_fault)?;
        if !stubs.iter().any(|name| name == request.kind) {
            return self.send(request).await;
        }
        let args = request.path.map(|path| serde_json::value::to_raw_value(&json!({ "path": path }))).transpose()?;
        self.send(Request { kind: "client", name: Some(request.kind), args, ..Request::default() }).await
    }
}

impl types::Host for HostCalls {}

impl tools::Host for HostCalls {
    async fn call(&mut self, name: String, args: String) -> Answer<String> {
        check_size(&[&name, &args])?;
        let args = Some(compact_json("args", args)?);
        self.send(Request { kind: "tool", name: Some(&name), args, ..Request::default() }).await
    }
}

impl variables::Host for HostCalls {
    async fn get(&mut self, path: String) -> Answer<String> {
        check_size(&[&path])?;
        let request = Request { kind: "get_variable", path: Some(&path), ..Request::default() };
        let not_text = |_| invalid_call("the stub wmill.get_variable must give a component a string".to_owned());
        match self.send_stubbable(request).await? {
            Ok(json) => Ok(Ok(serde_json::from_str(&json).map_err(not_text)?)),
            Err(error) => Ok(Err(error)),
        }
    }

    async fn set(&mut self, path: String, value: String, secret: bool) -> Answer<()> {
        check_size(&[&path, &value])?;
        let value = Some(serde_json::value::to_raw_value(&value)?);
        let request =
            Request { kind: "set_variable", path: Some(&path), value, secret: Some(secret), ..Request::default() };
        Ok(self.send_stubbable(request).await?.map(drop))
    }
}

impl resources::Host for HostCalls {
    async fn get(&mut self, path: String) -> Answer<String> {
        check_size(&[&path])?;
        self.send_stubbable(Request { kind: "get_resource", path: Some(&path), ..Request::default() }).await
    }

    async fn set(&mut self, path: String, value: String) -> Answer<()> {
        check_size(&[&path, &value])?;
        let value = Some(compact_json("value", value)?);
        let request = Request { kind: "set_resource", path: Some(&path), value, ..Request::default() };
        Ok(self.send_stubbable(request).await?.map(drop))
    }
}

impl state::Host for HostCalls {
    async fn get(&mut self) -> Answer<String> {
        self.send_stubbable(Request { kind: "get_state", ..Request::default() }).await
    }

    async fn set(&mut self, value: String) -> Answer<()> {
        check_size(&[&value])?;
        let value = Some(compact_json("value", value)?);
        Ok(self.send_stubbable(Request { kind: "set_state", value, ..Request::default() }).await?.map(drop))
    }
}
