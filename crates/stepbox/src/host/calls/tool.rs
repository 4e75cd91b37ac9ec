//! Calls a function of the embedder.

use std::borrow::Cow;

use futures::future::BoxFuture;
use serde::Deserialize;
use stepbox_policy::format_size;
use stepbox_policy::json::{parsed_size, strings};

use super::{HostCall, Request, ShownResult, checked_name, no_arguments, whole_value};
use crate::context::{RunContext, invalid_call};
use crate::host::{Response, StepHost};
use crate::json::{Json, to_json};
use crate::overrides::Subject;
use crate::secrets::Secrets;
use crate::{ErrorKind, Fix, Limits, StepError, binary};

/// A tool gets its arguments as a tree. Up to this many times their text is covered by what the call was charged.
const COVERED_GROWTH: u64 = 4;

/// The KiB that the trees of a step's tool calls may take at once beyond that: a quarter of its memory limit.
pub(in crate::host) fn parsing_budget(limits: &Limits) -> u32 {
    (limits.memory >> 12).min(1 << 28) as u32
}

#[derive(Deserialize)]
struct Fields {
    name: Option<String>,
    args: Option<Json>,
}

struct ToolCall {
    name: String,
    args: Json,
}

pub(super) fn parse(request: &Request<'_>) -> Result<Box<dyn HostCall>, StepError> {
    let Fields { name, args } = request.fields()?;
    Ok(Box::new(ToolCall { name: checked_name(name)?, args: args.unwrap_or_else(no_arguments) }))
}

/// The first in `json` that neither 64 bits nor a float can hold.
fn first_rounded_integer(json: &str) -> Option<&str> {
    let starts = [0].into_iter().chain(strings(json).map(|(span, _)| span.end));
    let ends = strings(json).map(|(span, _)| span.start).chain([json.len()]);
    let mut words = starts.zip(ends).flat_map(|(start, end)| json[start..end].split(['[', ']', '{', '}', ',', ':']));
    words.find_map(|word| {
        let word = Some(word.trim()).filter(|it| it.len() > 18 && !it.contains(['.', 'e', 'E']))?;
        let is_float =
            word.parse::<f64>().is_ok_and(|float| [format!("{float}"), format!("{float:.0}")].contains(&word.into()));
        (word.parse::<i64>().is_err() && word.parse::<u64>().is_err() && !is_float).then_some(word)
    })
}

impl HostCall for ToolCall {
    fn kind(&self) -> &'static str {
        "tool"
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn shown_args(&self, _secrets: &Secrets) -> Cow<'_, str> {
        self.args.get().into()
    }

    fn shown_result(&self) -> ShownResult {
        Some(whole_value)
    }

    fn may_give_bytes(&self) -> bool {
        true
    }

    fn stub(&self, context: &RunContext) -> Option<Result<Response, StepError>> {
        Some(context.stub(Subject::Tool(&self.name))?.into_result().map(Response::from))
    }

    fn gated(&mut self) -> Option<(&str, &mut Json)> {
        Some((&self.name, &mut self.args))
    }

    fn perform(self: Box<Self>, host: &StepHost, _number: u64) -> BoxFuture<'_, Result<Response, StepError>> {
        Box::pin(async move {
            let (tools, text) = (&host.context.options.tools, self.args.get());
            tools.require(&self.name)?;
            let size = parsed_size(text.as_bytes());
            let uncovered =
                u32::try_from(size.saturating_sub(COVERED_GROWTH * text.len() as u64) >> 10).unwrap_or(u32::MAX);
            if uncovered > parsing_budget(&host.job.limits) {
                let message = format!(
                    "the arguments hold too many values: parsed, they would take {}, and may take a quarter of the step's memory limit",
                    format_size(size >> 20 << 20)
                );
                return Err(
                    StepError::new(ErrorKind::Denied, message).with_fix(Fix::RaiseLimit { limit: "memory".to_owned() })
                );
            }
            if let Some(integer) = first_rounded_integer(text) {
                let start = &integer[..integer.len().min(40)];
                return Err(invalid_call(format!("a tool cannot take the integer {start} exactly; pass it as text")));
            }
            let _share = host.parsing.acquire_many(uncovered).await;
            let args = serde_json::from_str(text).map_err(invalid_call)?;
            let result = tools.call(&self.name, args, binary::may_hold_bytes(text)).await?;
            Ok(to_json(&result).into())
        })
    }
}
