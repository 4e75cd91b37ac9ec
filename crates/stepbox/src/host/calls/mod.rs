//! The kinds of host call. To add one, write a module that implements [`HostCall`], and list its parser in [`KINDS`].

mod client;
mod http;
mod jobs;
mod progress;
mod resume_urls;
mod s3;
mod script;
mod state;
mod tcp;
mod tool;
mod user_state;
mod variables;

use std::borrow::Cow;

use bytes::Bytes;
use futures::future::BoxFuture;
use serde::Deserialize;
use stepbox_policy::format_size;

pub(super) use self::http::OpenResponses;
pub(super) use self::tcp::Connections;
pub(super) use self::tool::parsing_budget;
use super::{Response, StepHost};
use crate::context::{RunContext, invalid_call};
use crate::json::Json;
use crate::paths::without_scheme;
use crate::secrets::Secrets;
use crate::{ErrorKind, StepError};

const MAX_REQUEST_BYTES: usize = 8 << 20;
const MAX_OPERATION_BYTES: usize = 2048;
const MAX_NAME_BYTES: usize = 255;

/// Reads a request, and makes the name in it canonical.
type Parser = fn(&Request<'_>) -> Result<Box<dyn HostCall>, StepError>;

/// By the `kind` of the request.
const KINDS: &[(&str, Parser)] = &[
    ("http", http::parse),
    ("tcp_connect", tcp::parse_connect),
    ("s3", s3::parse),
    ("client", client::parse),
    ("tool", tool::parse),
    ("run_script", script::parse),
    ("run_flow", script::parse_flow),
    ("job", jobs::parse),
    ("progress", progress::parse),
    ("get_variable", variables::parse_get_variable),
    ("set_variable", variables::parse_set_variable),
    ("get_resource", variables::parse_get_resource),
    ("set_resource", variables::parse_set_resource),
    ("get_state", state::parse_get),
    ("set_state", state::parse_set),
    ("get_user_state", user_state::parse_get),
    ("set_user_state", user_state::parse_set),
    ("get_resume_urls", resume_urls::parse),
];

/// What the record shows of a response, as JSON. With `None` it shows nothing.
pub(super) type ShownResult = Option<fn(&Response) -> Cow<'_, str>>;

/// What a call does with a connection. The record has one entry for all of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ConnectionUse {
    Open,
    /// This many bytes.
    Send(usize),
    Receive,
    StartTls,
    Close,
}

/// One call. The pipeline budgets, records, masks and replays it, so it only says what is particular to its kind.
pub(super) trait HostCall: Send + Sync {
    /// Its `kind` in the record.
    fn kind(&self) -> &'static str;

    /// What it is aimed at.
    fn name(&self) -> &str;

    /// Its `args` in the record, as JSON. They are masked and cut afterwards.
    fn shown_args(&self, secrets: &Secrets) -> Cow<'_, str>;

    /// As the step gave them, with placeholders for the secrets that are bound to hosts.
    fn headers(&self) -> &[(String, String)] {
        &[]
    }

    fn shown_result(&self) -> ShownResult {
        None
    }

    /// The number of the connection that it concerns, and what it does with that.
    fn connection_use(&self) -> Option<(u32, ConnectionUse)> {
        None
    }

    /// The number of the open response that it reads on in. The record has one entry for a request and its reads.
    fn response_read(&self) -> Option<u64> {
        None
    }

    /// Whether `{"$bytes": …}` in its response reaches the step as bytes.
    fn may_give_bytes(&self) -> bool {
        false
    }

    /// What a test's stub answers in its place.
    fn stub(&self, _context: &RunContext) -> Option<Result<Response, StepError>> {
        None
    }

    /// Checks the grants.
    fn authorise(&self, _host: &StepHost) -> Result<(), StepError> {
        Ok(())
    }

    /// The name that the gate is asked about, and the arguments, which its answer may replace.
    fn gated(&mut self) -> Option<(&str, &mut Json)> {
        None
    }

    /// The workspace's file that it leads to, for rules that name one.
    fn file(&self, _host: &StepHost) -> Option<String> {
        None
    }

    /// `number` is the call's place among those of its step. Dropping the future must cancel the work.
    fn perform(self: Box<Self>, host: &StepHost, number: u64) -> BoxFuture<'_, Result<Response, StepError>>;
}

/// A request that has been charged for.
struct Request<'a> {
    json: &'a [u8],
    body: &'a Bytes,
    host: &'a StepHost,
}

impl<'a> Request<'a> {
    /// Payloads among the fields must stay text: a tree takes many times what they were charged.
    fn fields<T: Deserialize<'a>>(&self) -> Result<T, StepError> {
        // The parser's message quotes what it did not expect.
        let brief = |why: String| invalid_call(if why.len() > 1000 { "a field has the wrong type" } else { &why });
        serde_json::from_slice(self.json).map_err(|error| brief(error.to_string()))
    }
}

fn checked_name(name: Option<String>) -> Result<String, StepError> {
    let too_long = || invalid_call(format!("a name or path may have at most {MAX_NAME_BYTES} bytes"));
    Some(name.unwrap_or_default()).filter(|name| name.len() <= MAX_NAME_BYTES).ok_or_else(too_long)
}

fn checked_path(path: Option<String>) -> Result<String, StepError> {
    checked_name(path).map(|path| without_scheme(&path).to_owned())
}

fn no_arguments() -> Json {
    crate::json::from_text("{}".to_owned())
}

fn whole_value(response: &Response) -> Cow<'_, str> {
    response.value.get().into()
}

/// The `args` of a call whose value the record leaves out.
fn action(is_set: bool) -> Cow<'static, str> {
    if is_set { r#"{"action":"set"}"# } else { r#"{"action":"get"}"# }.into()
}

/// What `json` asks of an open connection or response, if anything. It is too short for parsing it to need a charge.
pub(super) fn parse_operation(json: &[u8], body: &Bytes) -> Option<Box<dyn HostCall>> {
    let json = Some(json).filter(|json| json.len() <= MAX_OPERATION_BYTES)?;
    tcp::parse_operation(json, body).or_else(|| http::parse_operation(json))
}

pub(super) fn parse(json: &[u8], body: &Bytes, host: &StepHost) -> Result<Box<dyn HostCall>, StepError> {
    #[derive(Deserialize)]
    struct Head {
        kind: String,
    }
    if json.len() > MAX_REQUEST_BYTES {
        return Err(invalid_call(format!("its arguments may be at most {}", format_size(MAX_REQUEST_BYTES as u64))));
    }
    let request = Request { json, body, host };
    let Head { kind } = request.fields()?;
    let unknown = || StepError::new(ErrorKind::Unsupported, "the host does not know this kind of call");
    let (_, parser) = KINDS.iter().find(|(name, _)| *name == kind).ok_or_else(unknown)?;
    parser(&request)
}
