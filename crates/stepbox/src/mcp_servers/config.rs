//! Reads the list of servers, in the form that MCP clients share. No message here quotes a value.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::{Map, Value};
use stepbox_policy::{format_size, parse_duration};
use url::Url;

use super::redaction::Redaction;
use super::references::References;
use crate::{ErrorKind, StepError};

const MAX_BYTES: u64 = 1 << 20;
const MAX_SERVERS: usize = 64;
const MAX_NAME_BYTES: usize = 128;
const DEFAULT_START_TIMEOUT: Duration = Duration::from_secs(30);
/// Below a run's default timeout, so that code can catch the failure of a server that hangs.
const DEFAULT_CALL_TIMEOUT: Duration = Duration::from_secs(45);
/// Tells a child the hashes of the configurations that led to it.
const ANCESTRY_VARIABLE: &str = "STEPBOX_MCP_ANCESTRY";

#[derive(Default)]
pub(super) struct Config {
    pub(super) servers: Vec<ServerConfig>,
    pub(super) warnings: Vec<String>,
}

pub(super) struct ServerConfig {
    pub(super) name: String,
    pub(super) transport: Transport,
    pub(super) start_timeout: Duration,
    pub(super) call_timeout: Duration,
    pub(super) redaction: Redaction,
}

pub(super) enum Transport {
    Stdio(Program),
    Http(Endpoint),
}

pub(super) struct Program {
    pub(super) command: String,
    pub(super) args: Vec<String>,
    pub(super) env: Vec<(String, String)>,
    pub(super) cwd: Option<String>,
}

pub(super) struct Endpoint {
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
}

enum Problem {
    /// A mistake in the configuration, which is refused as a whole.
    Malformed(String),
    /// Another client might use this server, but we cannot. The rest still work.
    Unusable(String),
}

impl Config {
    pub(super) fn from_text(text: &str) -> Result<Self, StepError> {
        Self::parse(text, None).map_err(|why| invalid("the configuration of MCP servers", &why))
    }

    pub(super) fn from_file(path: &Path) -> Result<Self, StepError> {
        let absolute = std::path::absolute(path).ok();
        let folder = absolute.as_deref().and_then(Path::parent);
        let editor_folder = folder.filter(|folder| folder.ends_with(".vscode") || folder.ends_with(".cursor"));
        read(path)
            .and_then(|text| Self::parse(&text, editor_folder.and_then(Path::parent)))
            .map_err(|why| invalid(&format!("the MCP servers in {}", path.display()), &why))
    }

    fn parse(text: &str, workspace_folder: Option<&Path>) -> Result<Self, String> {
        check_size(text.len())?;
        let ancestry = ancestry_with(text)?;
        // VS Code allows comments and trailing commas.
        let mut text = text.trim_start_matches('\u{feff}').to_owned();
        json_strip_comments::strip(&mut text).map_err(|error| format!("it is not valid JSON: {error}"))?;
        let document = serde_json::from_str(&text).map_err(|error| format!("it is not valid JSON: {error}"))?;
        let mut document = if let Value::Object(document) = document { document } else { Map::new() };
        let entries = match (document.shift_remove("mcpServers"), document.shift_remove("servers")) {
            (Some(Value::Object(entries)), None) | (None, Some(Value::Object(entries))) => entries,
            (Some(_), Some(_)) => return Err("it has both `mcpServers` and `servers`; keep one".to_owned()),
            _ => return Err(r#"it must have the form {"mcpServers": {NAME: {…}}}"#.to_owned()),
        };
        if entries.len() > MAX_SERVERS {
            return Err(format!("it has more than {MAX_SERVERS} servers"));
        }

        let mut config = Self::default();
        document.shift_remove("$schema");
        config.warn_of_ignored("the configuration of MCP servers", &document);
        if entries.is_empty() {
            config.warnings.push("the configuration of MCP servers names no server".to_owned());
        }
        for (name, entry) in entries {
            if name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
                return Err(format!("a server's name must have 1 to {MAX_NAME_BYTES} bytes and no control character"));
            }
            let Value::Object(fields) = entry else { return Err(format!("the server `{name}` must be an object")) };
            let mut entry = Entry { fields, references: References::new(workspace_folder) };
            match entry.server(&name) {
                Ok(None) => {}
                Ok(Some(mut server)) => {
                    if let Transport::Stdio(program) = &mut server.transport {
                        program.env.push((ANCESTRY_VARIABLE.to_owned(), ancestry.clone()));
                    }
                    config.servers.push(server);
                    config.warn_of_ignored(&format!("the MCP server `{name}`"), &entry.fields);
                }
                Err(Problem::Malformed(why)) => return Err(format!("the server `{name}`: {why}")),
                Err(Problem::Unusable(why)) => {
                    config.warnings.push(format!("the MCP server `{name}` is left out: {why}"));
                }
            }
        }
        Ok(config)
    }

    fn warn_of_ignored(&mut self, owner: &str, fields: &Map<String, Value>) {
        let keys: Vec<_> = fields.keys().map(|key| format!("`{}`", key.escape_debug())).collect();
        if !keys.is_empty() {
            self.warnings.push(format!("{owner} has keys that are ignored: {}", keys.join(", ")));
        }
    }
}

fn invalid(what: &str, why: &str) -> StepError {
    StepError::new(ErrorKind::BadArgs, format!("cannot use {what}: {why}"))
}

/// A client's own file may list `stepbox mcp --tools-from` that same file, which would start itself without end.
fn ancestry_with(text: &str) -> Result<String, String> {
    let ancestry = std::env::var(ANCESTRY_VARIABLE).unwrap_or_default();
    let hash = blake3::hash(text.as_bytes()).to_hex();
    if ancestry.contains(hash.as_str()) {
        return Err("it started this very process, so it would start itself without end".to_owned());
    }
    Ok(format!("{ancestry}{hash}:"))
}

fn check_size(bytes: usize) -> Result<(), String> {
    if bytes as u64 > MAX_BYTES { Err(format!("it is larger than {}", format_size(MAX_BYTES))) } else { Ok(()) }
}

fn read(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    check_size(read.map_err(|error| error.to_string())?)?;
    stepbox_source::decode(&bytes)
}

/// One server's settings. Reading a field removes it, so those that remain are the ignored ones.
struct Entry<'a> {
    fields: Map<String, Value>,
    references: References<'a>,
}

impl Entry<'_> {
    /// `None` if the server is disabled.
    fn server(&mut self, name: &str) -> Result<Option<ServerConfig>, Problem> {
        match self.take("disabled") {
            Some(Value::Bool(true)) => return Ok(None),
            Some(Value::Bool(false)) | None => {}
            Some(_) => return Err(must_be("disabled", "true or false")),
        }
        let transport = self.transport()?;
        let mut redaction = Redaction::default();
        for value in self.references.values_read() {
            redaction.add(value);
        }
        match &transport {
            Transport::Stdio(program) => program.env.iter().for_each(|(_, value)| redaction.add(value)),
            Transport::Http(endpoint) => redaction.add_request(&endpoint.url, &endpoint.headers),
        }
        Ok(Some(ServerConfig {
            name: name.to_owned(),
            transport,
            start_timeout: self.duration("startTimeout")?.unwrap_or(DEFAULT_START_TIMEOUT),
            call_timeout: self.duration("callTimeout")?.unwrap_or(DEFAULT_CALL_TIMEOUT),
            redaction,
        }))
    }

    fn transport(&mut self) -> Result<Transport, Problem> {
        let kind = self.text("type")?;
        let is_stdio = match kind.as_deref() {
            None => None,
            Some("stdio") => Some(true),
            Some("http" | "streamable-http" | "streamable_http" | "streamableHttp") => Some(false),
            Some("sse") => {
                let why = "its `type` is `sse`, the legacy transport; use its streamable HTTP URL, with `http`";
                return Err(Problem::Unusable(why.to_owned()));
            }
            Some(other) => {
                let why = format!("its `type` is `{}`, and only `stdio` and `http` work", other.escape_debug());
                return Err(Problem::Unusable(why));
            }
        };
        let malformed = |why: &str| Err(Problem::Malformed(why.to_owned()));
        match (self.text("command")?, self.text("url")?, is_stdio) {
            (Some(command), None, None | Some(true)) => self.program(command).map(Transport::Stdio),
            (None, Some(url), None | Some(false)) => self.endpoint(&url).map(Transport::Http),
            (Some(_), Some(_), _) => malformed("it has both `command` and `url`; keep one"),
            (None, None, _) => malformed("it needs `command` or `url`"),
            _ => malformed("the `type` `stdio` goes with `command`, and `http` with `url`"),
        }
    }

    fn program(&mut self, command: String) -> Result<Program, Problem> {
        let args = match self.take("args") {
            None => Vec::new(),
            Some(Value::Array(args)) => args.iter().map(|arg| self.scalar("args", arg)).collect::<Result<_, _>>()?,
            Some(_) => return Err(must_be("args", "a list of strings")),
        };
        let env = self.pairs("env")?;
        if env.iter().any(|(name, _)| name.is_empty() || name.contains('=')) {
            return Err(Problem::Malformed("a name in `env` is empty or holds `=`".to_owned()));
        }
        Ok(Program { command, args, env, cwd: self.text("cwd")? })
    }

    fn endpoint(&mut self, url: &str) -> Result<Endpoint, Problem> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| must_be("url", "an http or https URL"))?;
        let mut headers = HeaderMap::new();
        for (name, value) in self.pairs("headers")? {
            // A name that is not valid may be a whole header line, with its value.
            let name = HeaderName::try_from(name)
                .map_err(|_| Problem::Malformed("a name in `headers` is not a valid header name".to_owned()))?;
            let mut value = HeaderValue::try_from(value.trim())
                .map_err(|_| must_be(&format!("headers.{name}"), "one line without control characters"))?;
            value.set_sensitive(true);
            headers.try_insert(name, value).map_err(|_| Problem::Malformed("it has too many headers".to_owned()))?;
        }
        Ok(Endpoint { url, headers })
    }

    fn take(&mut self, key: &str) -> Option<Value> {
        self.fields.shift_remove(key).filter(|value| !value.is_null())
    }

    fn text(&mut self, key: &str) -> Result<Option<String>, Problem> {
        self.take(key).map(|value| self.scalar(key, &value)).transpose()
    }

    fn scalar(&mut self, key: &str, value: &Value) -> Result<String, Problem> {
        match value {
            Value::String(text) => {
                self.references.expand(text).map_err(|why| Problem::Unusable(format!("its `{key}` {why}")))
            }
            Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
            _ => Err(Problem::Malformed(format!("`{key}` holds something other than a string"))),
        }
    }

    fn pairs(&mut self, key: &str) -> Result<Vec<(String, String)>, Problem> {
        match self.take(key) {
            None => Ok(Vec::new()),
            Some(Value::Object(pairs)) => {
                let set = pairs.into_iter().filter(|(_, value)| !value.is_null());
                set.map(|(name, value)| Ok((name, self.scalar(key, &value)?))).collect()
            }
            Some(_) => Err(must_be(key, "an object of strings")),
        }
    }

    fn duration(&mut self, key: &str) -> Result<Option<Duration>, Problem> {
        let Some(text) = self.text(key)? else { return Ok(None) };
        match parse_duration(&text) {
            Ok(duration) if !duration.is_zero() => Ok(Some(duration)),
            _ => Err(must_be(key, r#"a duration above zero, such as "30s" or "5m""#)),
        }
    }
}

fn must_be(key: &str, what: &str) -> Problem {
    Problem::Malformed(format!("`{key}` must be {what}"))
}
