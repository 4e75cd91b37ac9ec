//! Expressions: bare paths are answered here, and the rest go to a sandbox with only what they name.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;
use stepbox_policy::{ErrorKind, StepError};
use stepbox_source::{Expression, Link};

use crate::narrow::{LISTED_KEYS, as_index, is_inherited, narrow, reachable};
use crate::scope::{Scope, error_in};
use crate::wide_integers::has_rounded_integer;
use crate::{Action, Author, Code, Halt, Host, Json, Notice, Outcome, Runner, Transform};
use stepbox_policy::{hint, listed};

/// How many variables and resources one expression may read.
const MAX_LOOKUPS: usize = 32;

/// What an expression is for.
#[derive(Clone, Copy)]
pub(crate) struct Purpose<'a> {
    pub(crate) step_id: Option<&'a str>,
    /// With `name`, unique in the run.
    pub(crate) key: &'a str,
    pub(crate) name: &'a str,
    /// An input transform, which cannot read `result`.
    pub(crate) is_argument: bool,
    /// What `result` and `previous_result` are, if not the result of the module before.
    pub(crate) own_result: Option<&'a Json>,
    pub(crate) iterations: Option<&'a [Json]>,
}

impl<'a> Purpose<'a> {
    pub(crate) fn at(place: &'a crate::Place<'_>, name: &'a str) -> Self {
        let step_id = Some(&*place.module.id);
        Self { step_id, key: &place.key, name, is_argument: false, own_result: None, iterations: None }
    }

    pub(crate) fn on(self, result: &'a Json) -> Self {
        Self { own_result: Some(result), ..self }
    }
}

/// A read that found nothing.
#[derive(Deserialize)]
struct Miss {
    /// The text of the object that was read.
    object: String,
    key: String,
    /// The keys that an object has.
    keys: Option<Vec<String>>,
    /// Or what the value is, such as `null`.
    found: Option<String>,
}

#[derive(Deserialize)]
struct Evaluation {
    value: Option<Box<RawValue>>,
    thrown: Option<Thrown>,
    /// A reference that `variable()` or `resource()` needs before the expression can finish.
    wanted: Option<String>,
    misses: Vec<Miss>,
}

#[derive(Deserialize)]
struct Thrown {
    name: String,
    message: String,
}

type Evaluated = (Outcome, Vec<Miss>);

fn object<const N: usize>(fields: [(&str, Json); N]) -> Json {
    Json::object(fields.map(|(key, value)| (key.to_owned(), value)).into())
}

fn shown(expression: &Expression) -> &str {
    &expression.text[..expression.text.floor_char_boundary(300)]
}

impl<H: Host> Runner<'_, H> {
    pub(crate) async fn value(
        &self,
        transform: &Transform,
        scope: &Scope<'_>,
        purpose: Purpose<'_>,
    ) -> Result<Outcome, Halt> {
        match transform {
            Transform::Static(value) => Ok(Ok(value.clone())),
            Transform::Ai => Ok(Ok(Json::null())),
            Transform::Code(code) => self.evaluate(code, scope, purpose, false).await,
        }
    }

    pub(crate) async fn holds(
        &self,
        code: &Code,
        scope: &Scope<'_>,
        purpose: Purpose<'_>,
    ) -> Result<Result<bool, StepError>, Halt> {
        Ok(self.evaluate(code, scope, purpose, true).await?.map(|value| value.is_truthy()))
    }

    async fn evaluate(
        &self,
        code: &Code,
        scope: &Scope<'_>,
        purpose: Purpose<'_>,
        test: bool,
    ) -> Result<Outcome, Halt> {
        let expression = match &code.parsed {
            Ok(expression) => expression,
            Err(error) => return Ok(Err(error.clone())),
        };
        // Only a transform that is wholly a path into `results` forgives a broken link.
        let forgives = !test && expression.path.is_some() && expression.reads.iter().all(|read| read.name == "results");
        let (outcome, misses) = match self.follow_path(expression, scope, purpose, forgives) {
            Some(evaluated) => evaluated,
            None => Box::pin(self.in_sandbox(expression, scope, purpose, test)).await?,
        };
        let outcome =
            outcome.or_else(|error| if forgives && error.name == "TypeError" { Ok(Json::null()) } else { Err(error) });
        let mut causes: Vec<_> = misses.iter().filter_map(|miss| explain(miss, scope)).collect();
        let needs_answer = |read: &stepbox_source::Read| read.name == "resume" && !read.may_be_missing;
        if scope.state.approval.is_none() && expression.reads.iter().any(needs_answer) {
            causes = vec!["`resume` is set only in the module right after an approval".to_owned()];
        }
        if causes.is_empty() && outcome.is_ok() {
            return Ok(outcome);
        }
        for cause in &causes {
            self.warn(expression, purpose, "MissingValue", &format!("reads something that is not there: {cause}"))?;
        }
        let text = shown(expression);
        Ok(outcome.map_err(|mut error| {
            let cause = causes.last().map(|cause| format!(" ({cause})")).unwrap_or_default();
            error.message = format!("the expression `{text}` failed: {}{cause}", error.message);
            error
        }))
    }

    /// In a strict run, this ends the run with an error called `name`.
    fn warn(&self, expression: &Expression, purpose: Purpose<'_>, name: &str, fault: &str) -> Result<(), Halt> {
        let subject = purpose.step_id.map_or_else(|| "the flow".to_owned(), |id| format!("step {id}"));
        let (step_id, expression) = (purpose.step_id, shown(expression));
        let message = format!("{subject}: `{expression}` {fault}");
        self.host.notice(Notice::Missing { step_id, expression, message: &message })?;
        if self.settings.strict {
            let mut error = StepError::new(ErrorKind::Flow, message).named(name);
            error.step_id = step_id.map(Box::from);
            return Err(Halt::Aborted(error));
        }
        Ok(())
    }

    /// Warns if `values`, which `expression` can read, have an integer that JavaScript rounds.
    fn check_integers(&self, values: &Json, expression: &Expression, purpose: Purpose<'_>) -> Result<(), Halt> {
        // The number stays out of the message, as it may be a part of a secret.
        const FAULT: &str = "reads an integer beyond 2^53, which JavaScript rounds; \
            return it as text, or pass it on by a bare path such as results.a.id";
        if has_rounded_integer(&values.text()) {
            self.warn(expression, purpose, "RoundedInteger", FAULT)
        } else {
            Ok(())
        }
    }

    /// The value of a name other than `results`, cut down to `keys` if it is an object that has them.
    fn named(&self, name: &str, keys: Option<&[&str]>, scope: &Scope<'_>, purpose: Purpose<'_>) -> Option<Outcome> {
        let (state, approval) = (&scope.state, scope.state.approval.as_ref());
        let previous = purpose.own_result.unwrap_or(&state.previous);
        let value = match name {
            "flow_input" => state.input.clone(),
            "flow_env" => scope.env.clone().unwrap_or_else(|| object([])),
            "previous_result" => previous.clone(),
            "result" if !purpose.is_argument => previous.clone(),
            "error" => error_in(previous),
            "resume" => approval.and_then(|approval| approval.answers.last().cloned()).unwrap_or_else(Json::null),
            "resumes" => Json::array(approval.map(|approval| approval.answers.clone()).unwrap_or_default()),
            "approvers" => Json::of(&approval.map_or(&[][..], |approval| &approval.approvers)),
            "all_iters" => Json::array(purpose.iterations?.to_vec()),
            "params" => object([]),
            "started_at" | "WM_SCHEDULED_FOR" => Json::of(&self.settings.started_at),
            "flow_job_id" => Json::of(&self.settings.job_id),
            _ => return None,
        };
        let value = match keys.filter(|_| value.is_object()) {
            Some(keys) => {
                let kept = keys.iter().filter_map(|key| Some(((*key).to_owned(), value.get(key)?)));
                // A miss lists the other keys, so they stay, without their values.
                let listed = if keys.iter().all(|key| value.get(key).is_some()) { 0 } else { LISTED_KEYS };
                let others = value.fields().take(listed).map(|(key, _)| (key.into_owned(), Json::null()));
                Json::object(others.chain(kept).collect())
            }
            None => value,
        };
        Some(if name == "flow_env" { self.host.resolve(&value) } else { Ok(value) })
    }

    /// `None` where only JavaScript can tell: for strings, inherited properties and throws.
    fn follow_path(
        &self,
        expression: &Expression,
        scope: &Scope<'_>,
        purpose: Purpose<'_>,
        forgives: bool,
    ) -> Option<Evaluated> {
        let (links, name) = (expression.path.as_deref()?, expression.reads.first()?.name.as_str());
        let first = links.first().map(|link| [link.key.as_str()]);
        let (mut value, start) = match (name, first) {
            ("results", Some([id])) => (scope.state.results.get(id).cloned(), 1),
            ("flow_env", _) => (Some(self.named(name, first.as_ref().map(|key| &key[..]), scope, purpose)?.ok()?), 0),
            _ => (Some(self.named(name, None, scope, purpose)?.ok()?), 0),
        };
        let mut holder = None;
        for next in start..=links.len() {
            let link = links.get(next);
            let current = match value {
                Some(current) if link.is_none() => return Some((Ok(current), Vec::new())),
                Some(current) if !current.is_null() => current,
                absent => {
                    let guarded = links[..links.len().min(next + 1)].iter().any(|link| link.optional);
                    let throws = link.is_some_and(|link| !link.optional);
                    if throws && !forgives {
                        return None;
                    }
                    let (at, holder) = if absent.is_some() { (next, absent) } else { (next - 1, holder) };
                    let miss = (!guarded).then(|| miss_at(name, links, at, holder.as_ref()));
                    return Some((Ok(Json::null()), miss.into_iter().collect()));
                }
            };
            value = child(&current, &link?.key)?;
            holder = Some(current);
        }
        None
    }

    async fn in_sandbox(
        &self,
        expression: &Expression,
        scope: &Scope<'_>,
        purpose: Purpose<'_>,
        test: bool,
    ) -> Result<Evaluated, Halt> {
        let (whole, absent) = match self.readable(expression, scope, purpose) {
            Ok(readable) => readable,
            Err(error) => return Ok((Err(error), Vec::new())),
        };
        let (names, sparse) = narrow(&whole, &expression.chains);
        if has_rounded_integer(&names.text()) {
            self.check_integers(&reachable(&whole, &expression.chains), expression, purpose)?;
        }
        let mut known = IndexMap::new();
        while known.len() <= MAX_LOOKUPS {
            let request = object([
                ("body", Json::of(&expression.body)),
                ("sites", Json::of(&expression.sites)),
                ("names", names.clone()),
                ("sparse", Json::of(&sparse)),
                ("absent", Json::of(&absent)),
                ("known", Json::object(known.clone())),
                ("test", Json::of(&test)),
            ]);
            let key = format!(
                "{}?{}{}?{}",
                purpose.key,
                if purpose.is_argument { "." } else { "" },
                purpose.name,
                known.len()
            );
            let reply = self.host.evaluate(&key, &request).await?.and_then(|reply| {
                serde_json::from_str(reply.get())
                    .map_err(|error| StepError::new(ErrorKind::BadResult, error.to_string()))
            });
            let (outcome, misses) = match reply {
                Err(error) => (Err(error), Vec::new()),
                Ok(Evaluation { wanted: Some(reference), .. }) => {
                    let found = match self.host.resolve(&Json::written(&reference, scope.flow.author)) {
                        Ok(value) => object([("value", value)]),
                        Err(error) => object([("error", Json::of(&error.message))]),
                    };
                    self.check_integers(&found, expression, purpose)?;
                    if known.insert(reference, found).is_some() {
                        break;
                    }
                    continue;
                }
                Ok(Evaluation { thrown: Some(Thrown { name, message }), misses, .. }) => {
                    (Err(StepError::new(ErrorKind::Exception, message).named(name)), misses)
                }
                Ok(Evaluation { value, misses, .. }) => {
                    (Ok(attribute(value.unwrap_or_default(), expression, scope.flow.author, &names)), misses)
                }
            };
            return Ok((outcome, misses));
        }
        let message = format!("an expression may read at most {MAX_LOOKUPS} variables and resources");
        Ok((Err(StepError::new(ErrorKind::Flow, message)), Vec::new()))
    }

    /// The names that `expression` uses with their values, and the ids among them that have no result.
    fn readable<'e>(
        &self,
        expression: &'e Expression,
        scope: &Scope<'_>,
        purpose: Purpose<'_>,
    ) -> Result<(Json, Vec<&'e str>), StepError> {
        let (mut names, mut absent) = (IndexMap::new(), Vec::new());
        let mut uses: IndexMap<&str, Vec<Option<&str>>> = IndexMap::new();
        expression.reads.iter().for_each(|read| uses.entry(&read.name).or_default().push(read.key.as_deref()));
        for (name, uses) in uses {
            let keys: Option<Vec<_>> = uses.iter().copied().collect();
            if name == "results" {
                let finished = &scope.state.results;
                absent.extend(uses.iter().flatten().filter(|id| !finished.contains_key(**id)));
                let named = finished.iter().filter(|(id, _)| keys.as_ref().is_none_or(|keys| keys.contains(&&***id)));
                let results = named.map(|(id, result)| (id.to_string(), result.clone()));
                names.insert(name.to_owned(), Json::object(results.collect()));
            } else if let Some(value) = self.named(name, keys.as_deref(), scope, purpose) {
                names.insert(name.to_owned(), value?);
            }
        }
        Ok((Json::object(names), absent))
    }
}

/// The value at `key`, or that there is none. `None` if the language may have something there.
fn child(value: &Json, key: &str) -> Option<Option<Json>> {
    if value.is_object() {
        let found = value.get(key);
        return (found.is_some() || !is_inherited(key)).then_some(found);
    }
    let length = value.length()?;
    match as_index(key) {
        Some(index) => Some(value.item(index)),
        None => (key == "length").then(|| Some(Json::of(&length))),
    }
}

/// The miss of `links[at]` in `holder`.
fn miss_at(name: &str, links: &[Link], at: usize, holder: Option<&Json>) -> Miss {
    let spell = |link: &Link| match link.key.parse::<usize>() {
        Ok(index) => format!("[{index}]"),
        Err(_) => format!(".{}", link.key),
    };
    let describe = |value: &Json| match value.length() {
        Some(length) => format!("an array of {length}"),
        None if value.is_null() => "null".to_owned(),
        None => "not an object".to_owned(),
    };
    let keys = holder.filter(|holder| holder.is_object());
    let keys = keys.map(|object| object.fields().take(LISTED_KEYS).map(|(key, _)| key.into_owned()).collect());
    Miss {
        object: name.to_owned() + &links[..at].iter().map(spell).collect::<String>(),
        key: links[at].key.clone(),
        found: holder.filter(|_| keys.is_none()).map(describe),
        keys,
    }
}

/// Why a read found nothing. `None` if the flow says that this is expected.
fn explain(Miss { object, key, keys, found }: &Miss, scope: &Scope<'_>) -> Option<String> {
    if object == "results" {
        return Some(why_no_result(key, scope));
    }
    if object == "flow_input" && scope.flow.schema["properties"].get(key).is_some() {
        return None;
    }
    let Some(keys) = keys else {
        return Some(format!("{object} is {}, so it has no `{key}`", found.as_deref().unwrap_or("null")));
    };
    let keys = || keys.iter().map(String::as_str);
    let source = object.strip_prefix("results.").and_then(|id| scope.flow.lineage(id).pop());
    let is_asker = source.is_some_and(|module| module.suspend.is_some())
        || (object == "previous_result" && scope.state.approval.is_some());
    let advice =
        if is_asker { format!("; an approver's answer is in `resume`, as in resume.{key}") } else { hint(key, keys()) };
    let has =
        if keys().next().is_none() { "it is empty".to_owned() } else { format!("its keys are {}", listed(keys())) };
    Some(format!("{object} has no key `{key}`; {has}{advice}"))
}

fn why_no_result(id: &str, scope: &Scope<'_>) -> String {
    let lineage = scope.flow.lineage(id);
    let Some((_, holders)) = lineage.split_last() else {
        let modules = scope.flow.all_modules();
        let ids = || modules.iter().map(|module| &*module.id);
        return format!("there is no such step as `{id}`; the steps are {}{}", listed(ids()), hint(id, ids()));
    };
    match holders.iter().rev().find(|holder| scope.state.results.contains_key(&holder.id)) {
        Some(holder) if matches!(holder.action, Action::For { parallel: true, .. }) => {
            format!("the result of `{id}` stays inside the parallel loop; read results.{}", holder.id)
        }
        Some(holder) if holder.is_loop() => format!("the step `{id}` did not run in the loop `{}`", holder.id),
        Some(holder) => format!("the step `{id}` has no result: its branch of `{}` did not run", holder.id),
        None => format!("the step `{id}` has not run yet"),
    }
}

/// A reference in a computed value is as trusted as the least trusted place where the expression
/// could have got it, and one that it put together itself is data.
fn attribute(value: Box<RawValue>, expression: &Expression, flow_author: Author, names: &Json) -> Json {
    if !value.get().contains("\"$") {
        return Json::new(value, Author::Data);
    }
    let mut authors: HashMap<_, _> = expression.literals.iter().map(|text| (text.clone(), flow_author)).collect();
    names.each_reference(&mut |text, author| {
        if author != Author::Data {
            authors.entry(text.to_owned()).or_insert(author);
        }
    });
    names.each_reference(&mut |text, author| {
        if let Some(least) = authors.get_mut(text) {
            *least = author.min(*least);
        }
    });
    Json::attributed(value, authors)
}
