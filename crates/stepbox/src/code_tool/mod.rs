//! The tool with which a model runs its own code.

mod advice;
mod call;
mod description;

use std::collections::BTreeMap;
use std::sync::Mutex;

use self::advice::{Installed, advice};
use self::call::CodeCall;
use crate::arrivals::{Arrival, Arrivals};
use crate::tasks::locked;
use crate::{
    Code, ErrorKind, Executor, Fix, Language, Record, RunOptions, Service, Session, StepError, Target, ToolSpec,
    Warning,
};

/// A session that has ended is remembered so that the model can be told, but not for ever.
const MOST_ENDED: usize = 1000;

/// `run_code`, as the MCP server and the packages for Python and Node offer it.
///
/// It holds the sessions that its model names, so give each conversation one of its own.
///
/// ```
/// use stepbox::{CodeTool, Config, Executor, RunOptions, Service};
///
/// # #[tokio::main] async fn main() -> Result<(), stepbox::StepError> {
/// let (executor, options, tool) = (Executor::new(Config::default())?, RunOptions::default(), CodeTool::default());
/// let service = Service::new(&executor, &options);
/// let definition = tool.spec(service).await.to_anthropic();
///
/// tool.call(service, r#"{"language": "javascript", "code": "const a = 6", "session": "s"}"#).await;
/// let record = tool.call(service, r#"{"language": "javascript", "code": "a * 7", "session": "s"}"#).await;
/// assert!(record.to_model_text().contains("42"));
/// # Ok(()) }
/// ```
#[derive(Default)]
pub struct CodeTool {
    sessions: Mutex<BTreeMap<String, Session>>,
    arrivals: Arrivals,
}

fn refused(message: String) -> StepError {
    StepError::new(ErrorKind::BadArgs, message)
}

fn is_syntax_error(record: &Record) -> bool {
    record.error.as_ref().is_some_and(|error| error.kind == ErrorKind::Syntax)
}

impl CodeTool {
    /// Its definition, which tells the model of the packages, folders, hosts, limits and tools that `service` has.
    pub async fn spec(&self, service: Service<'_>) -> ToolSpec {
        let installed = Installed::in_workspace_of(service.options).await;
        let idle_timeout = service.executor.0.sessions.idle_timeout;
        ToolSpec::new("run_code", &description::of(service.options, &installed, idle_timeout), &call::schema())
    }

    /// Runs a model's call, whose `arguments` are JSON. Its mistakes are failed records too, and each error says what
    /// a model can do about it.
    pub async fn call(&self, service: Service<'_>, arguments: &str) -> Record {
        let Service { executor, options, .. } = service;
        let (mut record, language) = match CodeCall::read(arguments, &options.files) {
            Ok(call) => {
                let named = call.language.or_else(|| self.language_of(call.session.as_deref()?));
                let language = named.unwrap_or(Language::Python);
                let mut record =
                    Box::pin(self.run(executor, options, language, call)).await.unwrap_or_else(Record::from);
                if named.is_none() && is_syntax_error(&record) {
                    record.warnings.push(Warning::new("the code was read as Python, since `language` was left out"));
                }
                (record, language)
            }
            Err(error) => return error.into(),
        };
        if let Some(error) = &mut record.error {
            let installed = match error.fix.as_deref() {
                Some(Fix::InstallPackage) => Installed::in_workspace_of(options).await,
                _ => Installed::default(),
            };
            error.reword(|fix| Some(advice(fix, options, installed.of(language))));
        }
        record
    }

    /// For a front end that spawns a task for each call. `None` if `arguments` name no session.
    #[doc(hidden)]
    pub fn arrive(&self, arguments: &str) -> Option<Arrival> {
        Some(self.arrivals.arrive(&call::session_in(arguments)?))
    }

    async fn run(
        &self,
        executor: &Executor,
        options: &RunOptions,
        language: Language,
        call: CodeCall,
    ) -> Result<Record, StepError> {
        // A model writes the arguments, so references in them stay text.
        let options = RunOptions { files: call.files, trusted_args: false, ..options.clone() };
        let mut record = match &call.session {
            None => {
                let service = Service::new(executor, &options);
                let step = service.load_code(Code::new(language, call.code)).await?;
                service.run(&Target::Step(step), call.args.get()).await
            }
            Some(name) => {
                let session = self.session(executor, name, language)?;
                let record = session.run_as(language, &call.code, call.args.get(), &options).await;
                // The language may have been the mistake.
                if is_syntax_error(&record) && session.is_unused() {
                    locked(&self.sessions).remove(name);
                }
                // The model has now been told, and the name starts a new one.
                if record.error.as_ref().is_some_and(|error| error.name == "SessionEnded") {
                    locked(&self.sessions).retain(|other, session| other != name || !session.has_ended());
                }
                record
            }
        };
        record.warnings.extend(call.ignored.into_iter().map(Warning::new));
        Ok(record)
    }

    fn language_of(&self, name: &str) -> Option<Language> {
        locked(&self.sessions).get(name).map(Session::language)
    }

    fn session(&self, executor: &Executor, name: &str, language: Language) -> Result<Session, StepError> {
        let mut sessions = locked(&self.sessions);
        match sessions.get(name) {
            Some(session) if (session.language() == Language::Python) == (language == Language::Python) => {
                return Ok(session.clone());
            }
            Some(session) if !session.has_ended() => {
                let own = if session.language() == Language::Python { "Python" } else { "JavaScript and TypeScript" };
                return Err(refused(format!("the session `{name}` runs {own}; use another name for this language")));
            }
            _ => {}
        }
        if sessions.values().filter(|session| session.has_ended()).count() >= MOST_ENDED {
            sessions.retain(|_, session| !session.has_ended());
        }
        let session = executor.session(language)?;
        sessions.insert(name.to_owned(), session.clone());
        Ok(session)
    }

    /// Frees the session `name`. A later call with that name starts a new one.
    pub fn end_session(&self, name: &str) -> Result<(), StepError> {
        let mut sessions = locked(&self.sessions);
        let session = sessions.remove(name).ok_or_else(|| {
            let known = stepbox_policy::listed(sessions.keys().map(String::as_str));
            let known = if known.is_empty() { "none" } else { &known };
            refused(format!("there is no session `{}`; there are {known}", &name[..name.floor_char_boundary(200)]))
        })?;
        session.close();
        Ok(())
    }

    /// Frees all of its sessions.
    pub fn end_sessions(&self) {
        for session in std::mem::take(&mut *locked(&self.sessions)).values() {
            session.close();
        }
    }
}
