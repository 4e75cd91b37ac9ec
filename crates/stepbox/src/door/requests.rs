//! The requests that a step can make, and what each does.

use std::sync::Arc;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use stepbox_sandbox::check_arguments;

use super::environment::BASE_URL;
use super::http::HttpRequest;
use super::{Reply, StepHost};
use crate::json::{Json, to_json};
use crate::secrets::Secrets;
use crate::session::Job;
use crate::variables::Variable;
use crate::{ErrorKind, StepError, locked};

/// How many scripts may be waiting for a script that they started.
const MAX_SCRIPT_DEPTH: u8 = 8;
/// Tools take parsed JSON, which needs many times the room of its text.
const MAX_REQUEST_BYTES: usize = 8 << 20;
const MAX_PATH_BYTES: usize = 255;
/// Everything that is masked is searched for in all output.
const MAX_SECRET_BYTES: usize = 64 << 10;
/// A record shows a request's body if it is text and no longer than this.
const MAX_SHOWN_BODY: usize = 2048;
const MAX_SET_VALUES: usize = 1000;

pub(super) enum Request {
    Http(HttpRequest),
    Tool { name: String, args: Json },
    Script { path: String, hash: Option<String>, args: Json },
    GetVariable(String),
    SetVariable { path: String, value: String, secret: bool },
    GetResource(String),
    SetResource { path: String, value: Value },
    GetState,
    SetState(Json),
    ResumeUrls,
}

/// A tagged enum cannot hold `RawValue`s, so requests are read through this.
#[derive(Deserialize)]
struct Fields {
    kind: String,
    name: Option<String>,
    path: Option<String>,
    hash: Option<String>,
    args: Option<Json>,
    value: Option<Json>,
    secret: Option<bool>,
}

fn invalid(why: impl std::fmt::Display) -> StepError {
    StepError::new(ErrorKind::Exception, format!("the call is not valid: {why}")).named("InvalidRequest")
}

impl Request {
    pub(super) fn parse(json: &[u8]) -> Result<Self, StepError> {
        if json.len() > MAX_REQUEST_BYTES {
            return Err(invalid(format!(
                "its arguments may be at most {}",
                stepbox_policy::format_size(MAX_REQUEST_BYTES as u64)
            )));
        }
        let Fields { kind, name, path, hash, args, value, secret } = serde_json::from_slice(json).map_err(invalid)?;
        let (args, value) = (args.unwrap_or_else(|| to_json(&json!({}))), value.unwrap_or_default());
        let path = path.unwrap_or_default();
        if path.len() > MAX_PATH_BYTES {
            return Err(invalid(format!("a path may have at most {MAX_PATH_BYTES} bytes")));
        }
        // The clients accept a reference where a path is meant.
        let path = ["$var:", "$res:", "res://"]
            .iter()
            .find_map(|scheme| path.strip_prefix(scheme))
            .unwrap_or(&path)
            .to_owned();
        Ok(match kind.as_str() {
            "http" => {
                let mut request: HttpRequest = serde_json::from_slice(json).map_err(invalid)?;
                // One spelling for stubs and records, whichever library wrote the URL.
                request.url = url::Url::parse(&request.url).map_or(request.url, String::from);
                Self::Http(request)
            }
            "tool" => Self::Tool { name: name.unwrap_or_default(), args },
            "run_script" => Self::Script { path, hash, args },
            "get_variable" => Self::GetVariable(path),
            "set_variable" => {
                let value =
                    serde_json::from_str(value.get()).map_err(|_| invalid("a variable's value must be a string"))?;
                Self::SetVariable { path, value, secret: secret.unwrap_or(false) }
            }
            "get_resource" => Self::GetResource(path),
            "set_resource" => Self::SetResource { path, value: serde_json::from_str(value.get()).map_err(invalid)? },
            "get_state" => Self::GetState,
            "set_state" => Self::SetState(value),
            "get_resume_urls" => Self::ResumeUrls,
            _ => return Err(StepError::new(ErrorKind::Unsupported, "the host does not know this kind of call")),
        })
    }

    /// The kind, name and arguments of the call in the record.
    pub(super) fn summary(&self, body: &[u8], secrets: &Secrets) -> (&'static str, &str, Json) {
        let action = |action| to_json(&json!({ "action": action }));
        match self {
            Self::Http(request) => {
                let mut args = json!({"method": request.method, "url": request.url, "body_bytes": body.len()});
                if let Some(text) = str::from_utf8(body).ok().filter(|text| (1..=MAX_SHOWN_BODY).contains(&text.len()))
                {
                    let text = secrets.mask(text.to_owned());
                    args["body"] = serde_json::from_str(&text).unwrap_or(Value::String(text));
                }
                ("http", &request.url, to_json(&args))
            }
            Self::Tool { name, args } => ("tool", name, args.clone()),
            Self::Script { path, hash, args } => {
                ("script", hash.as_ref().filter(|_| path.is_empty()).unwrap_or(path), args.clone())
            }
            Self::GetVariable(path) => ("variable", path, action("get")),
            Self::SetVariable { path, .. } => ("variable", path, action("set")),
            Self::GetResource(path) => ("resource", path, action("get")),
            Self::SetResource { path, .. } => ("resource", path, action("set")),
            Self::GetState => ("state", "", action("get")),
            Self::SetState(_) => ("state", "", action("set")),
            Self::ResumeUrls => ("resume_urls", "", action("get")),
        }
    }

    pub(super) fn shows_result(&self) -> bool {
        matches!(self, Self::Http(_) | Self::Tool { .. } | Self::Script { .. })
    }
}

impl StepHost {
    pub(super) async fn perform(
        self: &Arc<Self>,
        request: Request,
        number: u64,
        body: Bytes,
    ) -> Result<Reply, StepError> {
        let (session, state_path) = (&self.session, self.path.as_deref().unwrap_or_default());
        let value = match request {
            Request::Http(request) => return self.fetch(request, body).await,
            Request::Tool { name, args } => {
                let args = self.admit_call(&name, args).await?;
                to_json(&session.options.tools.call(&name, serde_json::from_str(args.get()).map_err(invalid)?).await?)
            }
            Request::Script { path, hash, args } => {
                self.run_script(&path, hash.as_deref(), &self.admit_call(&path, args).await?, number).await?
            }
            Request::GetVariable(path) => to_json(&session.variable(&path, self.reader())?),
            Request::GetResource(path) => session.resource(&path, self.reader())?,
            Request::SetVariable { path, value, secret } => {
                self.set_variable(path, value, secret).map(|()| Json::default())?
            }
            Request::SetResource { path, value } => {
                self.require_room_for(&path)?;
                session.change(|changes| changes.values.resources.insert(path, value));
                Json::default()
            }
            Request::GetState => session.state(state_path)?,
            Request::SetState(value) => session.set_state(state_path, value).map(|()| Json::default())?,
            Request::ResumeUrls => {
                let url = |action| format!("{BASE_URL}/{action}");
                to_json(&json!({ "approvalPage": url("approve"), "resume": url("resume"), "cancel": url("cancel") }))
            }
        };
        Ok((value, Bytes::new()))
    }

    async fn admit_call(&self, name: &str, args: Json) -> Result<Json, StepError> {
        Ok(self.session.admit(("tool", name), &args, None, self.job.pause.as_deref()).await?.unwrap_or(args))
    }

    fn require_room_for(&self, path: &str) -> Result<(), StepError> {
        self.session.require_access(path, self.reader())?;
        let values = &locked(&self.session.changes).values;
        let is_new = !values.variables.contains_key(path) && !values.resources.contains_key(path);
        if is_new && values.variables.len() + values.resources.len() >= MAX_SET_VALUES {
            return Err(invalid(format!("a run may set at most {MAX_SET_VALUES} variables and resources")));
        }
        Ok(())
    }

    /// A variable that was secret stays so.
    fn set_variable(&self, path: String, value: String, secret: bool) -> Result<(), StepError> {
        self.require_room_for(&path)?;
        let secret = secret || self.session.find_variable(&path)?.is_some_and(|old| old.secret);
        if secret {
            let mut secrets = locked(&self.session.secrets);
            if value.len() + secrets.total_bytes() > 16 * MAX_SECRET_BYTES || value.len() > MAX_SECRET_BYTES {
                return Err(invalid("a secret may have at most 64KiB, and all forms of a run's secrets 1MiB together"));
            }
            secrets.add(&path, &value);
        }
        let variable = Variable { value, secret, hosts: Vec::new() };
        self.session.change(|changes| changes.values.variables.insert(path, variable));
        Ok(())
    }

    /// The script's future lives inside this step's, so this step's deadline ends both.
    async fn run_script(
        &self,
        path: &str,
        hash: Option<&str>,
        args: &RawValue,
        number: u64,
    ) -> Result<Json, StepError> {
        let denied = |message: String| StepError::new(ErrorKind::Denied, message);
        if self.job.depth >= MAX_SCRIPT_DEPTH {
            return Err(denied(format!(
                "scripts may start scripts at most {MAX_SCRIPT_DEPTH} deep; look for a cycle through {path}"
            )));
        }
        // The script could read variables, so starting it takes the same leave as reading one.
        if self.path.is_none() {
            self.session.require_access(path, self.reader())?;
        }
        let workspace = self.session.options.workspace.as_ref();
        let step = workspace
            .ok_or_else(|| denied(format!("cannot run {path}: this step has no workspace")))?
            .referenced_script(path, hash)?;
        check_arguments(args.get(), &self.job.limits)?;

        let job = Job {
            depth: self.job.depth + 1,
            seed: blake3::keyed_hash(&self.job.seed, &number.to_le_bytes()).into(),
            tape: None,
            ..self.job.clone()
        };
        let loaded = self.session.executor.load(&step).await?;
        let record = self.session.run_sandbox(&step, &loaded, Bytes::copy_from_slice(args.get().as_bytes()), job).await;
        self.adopt(&record);
        record.into_result()
    }
}
