//! Reads a flow document. Null is the same as absent, and unknown keys are ignored, except in an agent.

mod agents;

use std::collections::HashMap;
use std::time::Duration;

use serde_json::Value;
use stepbox_policy::{ErrorKind, StepError};
use stepbox_source::Expression;

pub use self::agents::{is_blank, unread_fields};
use crate::model::Retry;
use crate::model::Stop;
use crate::{Action, Author, Branch, Code, Definition, Json, Module, Problem, Step, Suspend, Target, Transform};

const MAX_MODULES: usize = 10_000;
const DEFAULT_APPROVAL_TIME: Duration = Duration::from_secs(1800);
/// No clock overflows on this.
pub(crate) const LONGEST_WAIT_SECONDS: f64 = 100.0 * 365.0 * 86_400.0;

/// A value and its place.
#[derive(Clone)]
struct At<'a> {
    value: &'a Value,
    pointer: String,
}

impl At<'_> {
    fn key(&self, key: &str) -> Self {
        Self { value: &self.value[key], pointer: format!("{}/{key}", self.pointer) }
    }

    fn present(self) -> Option<Self> {
        Some(self).filter(|at| !at.value.is_null())
    }

    /// The transforms of a step, under either of their names.
    fn inputs(&self) -> Self {
        self.key("input_transforms").present().unwrap_or_else(|| self.key("input_transform"))
    }

    fn name(&self) -> &str {
        self.pointer.rsplit('/').next().unwrap_or_default()
    }
}

struct Parser {
    author: Author,
    problems: Vec<Problem>,
    uses: HashMap<String, usize>,
    modules: usize,
    step_id: Option<String>,
}

impl Definition {
    /// A workspace's own flow in `document`, and the errors in its form. With any of those, it must not be run.
    pub fn parse(path: &str, document: &Value) -> (Self, Vec<Problem>) {
        Self::parse_as(Author::Workspace, path, document)
    }

    /// The same for a flow that `author` wrote.
    pub fn parse_as(author: Author, path: &str, document: &Value) -> (Self, Vec<Problem>) {
        let (mut parser, root) = (Parser::new(author), At { value: document, pointer: String::new() });
        let value =
            if document["value"].is_null() && document["modules"].is_array() { root } else { root.key("value") };
        if value.value["modules"].is_null() {
            parser.complain(&value, "this is not an OpenFlow flow: it has no `value.modules`".to_owned());
        }
        let written_id = |fixed| Some((value.value[format!("{fixed}_module")]["id"].as_str()?.to_owned(), fixed));
        let definition = Self {
            author,
            path: path.to_owned(),
            schema: document["schema"].clone(),
            preprocessor: value.key("preprocessor_module").present().map(|at| parser.module(&at, Some("preprocessor"))),
            modules: parser.modules(&value.key("modules")),
            failure: value.key("failure_module").present().map(|at| parser.module(&at, Some("failure"))),
            written_ids: ["failure", "preprocessor"].into_iter().filter_map(written_id).collect(),
            early_return: parser.text(&value.key("early_return")),
            skip: value.key("skip_expr").present().filter(|at| at.value != "").map(|at| parser.code(&at)),
            env: value.key("flow_env").present().map(|at| Json::written(at.value, author)),
            same_worker: parser.flag(&value.key("same_worker"), false),
            cache_ttl: parser.seconds(&value.key("cache_ttl")),
        };
        (definition, parser.problems)
    }
}

impl Parser {
    fn new(author: Author) -> Self {
        Self { author, problems: Vec::new(), uses: HashMap::new(), modules: 0, step_id: None }
    }

    fn complain(&mut self, at: &At<'_>, message: String) {
        let (pointer, step_id) = (at.pointer.clone(), self.step_id.clone());
        self.problems.push(Problem { pointer, step_id, message, is_error: true });
    }

    /// What `read` makes of a value that is there. If that is nothing, the value is of the wrong type.
    fn typed<'a, T>(&mut self, at: &At<'a>, expected: &str, read: impl FnOnce(&'a Value) -> Option<T>) -> Option<T> {
        let read = read(at.value);
        if read.is_none() && !at.value.is_null() {
            self.complain(at, format!("`{}` must be {expected}, not {}", at.name(), Json::of(at.value).brief()));
        }
        read
    }

    fn required<T: Default>(&mut self, at: &At<'_>, read: impl FnOnce(&mut Self, &At<'_>) -> Option<T>) -> T {
        if at.value.is_null() {
            self.complain(at, format!("`{}` is missing", at.name()));
        }
        read(self, at).unwrap_or_default()
    }

    fn flag(&mut self, at: &At<'_>, default: bool) -> bool {
        self.typed(at, "true or false", Value::as_bool).unwrap_or(default)
    }

    /// YAML reads an id such as `1`, or a hash of digits, as a number.
    fn text(&mut self, at: &At<'_>) -> Option<String> {
        let scalar = |value: &Value| (value.is_number() || value.is_boolean()).then(|| value.to_string());
        self.typed(at, "text", |value| value.as_str().map(str::to_owned).or_else(|| scalar(value)))
    }

    fn number(&mut self, at: &At<'_>) -> Option<f64> {
        self.typed(at, "a number that is not negative", |value| value.as_f64().filter(|number| *number >= 0.0))
    }

    fn seconds(&mut self, at: &At<'_>) -> Option<Duration> {
        let seconds = self.number(at).filter(|seconds| *seconds > 0.0)?;
        Some(Duration::from_secs_f64(seconds.min(LONGEST_WAIT_SECONDS)))
    }

    fn list<'a>(&mut self, at: &At<'a>) -> Vec<At<'a>> {
        let items = self.typed(at, "a list", Value::as_array).into_iter().flatten().enumerate();
        items.map(|(index, value)| At { value, pointer: format!("{}/{index}", at.pointer) }).collect()
    }

    fn mapping<'a>(&mut self, at: At<'a>) -> Option<At<'a>> {
        self.typed(&at, "a mapping", Value::as_object).map(|_| at)
    }

    fn code(&mut self, at: &At<'_>) -> Code {
        let text = self.required(at, Self::text);
        let parsed = Expression::parse(&text).map_err(|error| {
            let message = format!("the expression {} is not valid: {}", Json::of(&text).brief(), error.message);
            StepError::new(ErrorKind::Syntax, message)
        });
        Code { pointer: at.pointer.as_str().into(), parsed, is_blank: text.trim().is_empty() }
    }

    /// The `expr` of a mapping, unless it has been left empty.
    fn condition(&mut self, at: At<'_>) -> Option<Code> {
        let expression = self.mapping(at)?.key("expr");
        (expression.value != "").then(|| self.code(&expression))
    }

    fn transform(&mut self, at: &At<'_>) -> Transform {
        let author = self.author;
        let written = |value| Transform::Static(Json::written(value, author));
        match at.value["type"].as_str() {
            Some("static") => written(&at.value["value"]),
            Some("javascript") => Transform::Code(self.code(&at.key("expr"))),
            Some("ai") => Transform::Ai,
            _ => {
                let forms = "{type: static, value: …} or {type: javascript, expr: …}";
                self.complain(at, format!("`{}` must be {forms}", at.name()));
                written(&Value::Null)
            }
        }
    }

    fn amount(&mut self, at: At<'_>) -> Option<Transform> {
        let at = at.present()?;
        Some(if at.value.is_number() { Transform::Static(Json::of(at.value)) } else { self.transform(&at) })
    }

    fn modules(&mut self, at: &At<'_>) -> Vec<Module> {
        let mut items = self.list(at);
        if self.modules + items.len() > MAX_MODULES {
            self.complain(at, format!("a flow may have at most {MAX_MODULES} modules; split it into nested flows"));
            items.clear();
        }
        self.modules += items.len();
        items.iter().map(|at| self.module(at, None)).collect()
    }

    fn module(&mut self, at: &At<'_>, fixed_id: Option<&str>) -> Module {
        let written = fixed_id.map(str::to_owned).or_else(|| self.text(&at.key("id"))).filter(|id| !id.is_empty());
        let id = written.unwrap_or_else(|| format!("_{}", self.uses.len()));
        let outer = self.step_id.replace(id.clone());
        // Addresses are built from labels, so those must not hold the signs that join them.
        let plain = id.replace(['/', '[', ']', '#', '?', '~', '!', '@'], "_");
        let uses = *self.uses.entry(plain.clone()).and_modify(|uses| *uses += 1).or_insert(1);
        let mock = self.mapping(at.key("mock")).filter(|mock| self.flag(&mock.key("enabled"), false));
        let module = Module {
            label: if uses == 1 { plain } else { format!("{plain}~{uses}") }.into(),
            id: id.into(),
            pointer: at.pointer.clone(),
            summary: self.text(&at.key("summary")).unwrap_or_default(),
            description: String::new(),
            action: self.action(&at.key("value")),
            mock_in_tests_only: mock.as_ref().is_some_and(|mock| self.flag(&mock.key("preview_only"), false)),
            mock: mock.map(|mock| Json::of(&mock.value["return_value"])),
            suspend: self.suspend(at.key("suspend")),
            skip_if: self.condition(at.key("skip_if")),
            sleep: self.amount(at.key("sleep")),
            timeout: self.amount(at.key("timeout")),
            cache_ttl: self.seconds(&at.key("cache_ttl")),
            continue_on_error: self.flag(&at.key("continue_on_error"), false),
            retry: self.retry(at.key("retry")),
            stop_after: self.stop(at.key("stop_after_if")),
            stop_after_all: self.stop(at.key("stop_after_all_iters_if")),
        };
        self.step_id = outer;
        module
    }

    fn action(&mut self, at: &At<'_>) -> Action {
        if at.value["type"].is_null() {
            self.complain(at, "a module needs a `value` with a `type`, such as rawscript".to_owned());
            return Action::Identity;
        }
        let target = match self.required(&at.key("type"), Self::text).as_str() {
            "rawscript" => Target::Inline {
                language: self.required(&at.key("language"), Self::text),
                content: self.required(&at.key("content"), Self::text),
                lock: at.value["lock"].as_str().map(str::to_owned),
            },
            "script" => Target::Script {
                path: self.required(&at.key("path"), Self::text),
                hash: self.text(&at.key("hash")).filter(|hash| !hash.is_empty()),
            },
            "flow" => Target::Flow { path: self.required(&at.key("path"), Self::text) },
            "aiagent" => self.agent(at),
            "forloopflow" => {
                return Action::For {
                    iterator: self.transform(&at.key("iterator")),
                    body: self.modules(&at.key("modules")),
                    skip_failures: self.flag(&at.key("skip_failures"), false),
                    parallel: self.flag(&at.key("parallel"), false),
                    width: self.amount(at.key("parallelism")),
                };
            }
            "whileloopflow" => {
                return Action::While {
                    body: self.modules(&at.key("modules")),
                    skip_failures: self.flag(&at.key("skip_failures"), false),
                    max_iterations: self.number(&at.key("max_iterations")).map(|most| most as u64),
                };
            }
            "branchone" => {
                let mut branches = self.branches(at, true);
                let (summary, modules) = ("default".to_owned(), self.modules(&at.key("default")));
                branches.push(Branch { summary, modules, condition: None, skip_failure: false });
                return Action::One { branches };
            }
            "branchall" => {
                let (parallel, width) = (self.flag(&at.key("parallel"), true), self.amount(at.key("parallelism")));
                return Action::All { branches: self.branches(at, false), parallel, width };
            }
            "identity" => return Action::Identity,
            name => Target::Unknown { name: name.to_owned() },
        };
        let inputs = at.inputs();
        let names = self.typed(&inputs, "a mapping", Value::as_object).into_iter().flat_map(|inputs| inputs.keys());
        let inputs = names.map(|name| (name.clone(), self.transform(&inputs.key(name)))).collect();
        Action::Step(Step { target, inputs })
    }

    fn branches(&mut self, at: &At<'_>, conditional: bool) -> Vec<Branch> {
        let items = self.list(&at.key("branches"));
        let branch = |at: At<'_>| Branch {
            summary: self.text(&at.key("summary")).unwrap_or_default(),
            condition: conditional.then(|| self.code(&at.key("expr"))),
            modules: self.modules(&at.key("modules")),
            skip_failure: self.flag(&at.key("skip_failure"), false),
        };
        items.into_iter().map(branch).collect()
    }

    fn suspend(&mut self, at: At<'_>) -> Option<Suspend> {
        let at = self.mapping(at)?;
        let suspend = Suspend {
            required: self.number(&at.key("required_events")).unwrap_or_default() as usize,
            timeout: self.seconds(&at.key("timeout")).unwrap_or(DEFAULT_APPROVAL_TIME),
            schema: at.value["resume_form"]["schema"].clone(),
            continue_if_refused: self.flag(&at.key("continue_on_disapprove_timeout"), false),
        };
        (suspend.required > 0).then_some(suspend)
    }

    fn retry(&mut self, at: At<'_>) -> Option<Retry> {
        let at = self.mapping(at)?;
        let (constant, exponential) = (at.key("constant"), at.key("exponential"));
        Some(Retry {
            constant_attempts: self.number(&constant.key("attempts")).unwrap_or_default() as u64,
            constant_seconds: self.number(&constant.key("seconds")).unwrap_or_default(),
            exponential_attempts: self.number(&exponential.key("attempts")).unwrap_or_default() as u64,
            multiplier: self.number(&exponential.key("multiplier")).unwrap_or(1.0),
            base_seconds: self.number(&exponential.key("seconds")).unwrap_or_default(),
            random_percent: self.number(&exponential.key("random_factor")).unwrap_or_default(),
            condition: self.condition(at.key("retry_if")),
        })
    }

    fn stop(&mut self, at: At<'_>) -> Option<Stop> {
        Some(Stop {
            condition: self.condition(at.clone())?,
            as_skipped: self.flag(&at.key("skip_if_stopped"), false),
            error_message: self.text(&at.key("error_message")),
            error_includes_result: self.flag(&at.key("error_include_result"), false),
        })
    }
}
