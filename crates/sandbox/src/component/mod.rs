//! Components that users bring.

mod clocks;
mod compile;
mod entry;
mod filesystem;
mod http;
mod output;
mod state;
mod values;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use bytes::Bytes;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use stepbox_policy::{ErrorKind, Limit, Limits, StepError, format_size};
use wasmtime::Engine;
use wasmtime::component::{InstancePre, Val};
use wasmtime_wasi::I32Exit;

use self::compile::Bounds;
use self::entry::Entry;
use self::output::Output;
pub(crate) use self::state::ComponentState;
use self::state::{MAX_HANDLES, YieldOnTime};
use crate::artifacts::{blocking, host_fault};
use crate::engine::{MAX_MEMORIES, TABLES_PER_SLOT};
use crate::interpreter::exit_error;
use crate::meter::{Meter, explain};
use crate::sandboxes::{fuel_used, limited_store};
use crate::text::{checked_result, cut};
use crate::{Outcome, Run, Sandboxes, deadline};

/// The largest component that is compiled, in either format.
pub const MAX_COMPONENT_BYTES: usize = 64 << 20;

const COMPILE_BOUNDS: Bounds = Bounds { time: Duration::from_secs(120), memory: 2 << 30 };

/// Smaller components compile before anyone wonders.
const ANNOUNCED_BYTES: usize = 256 << 10;

/// A compiled component and the export to call.
pub struct PreparedComponent {
    linked: InstancePre<ComponentState>,
    entry: Entry,
    slots: u32,
}

impl PreparedComponent {
    /// The JSON Schema of the arguments. A command takes any object.
    pub fn schema(&self) -> Value {
        let mut schema = values::object_schema(self.entry.ty.params());
        if self.entry.is_command() {
            schema["additionalProperties"] = true.into();
        }
        schema
    }

    fn parameters(&self, args: &[u8]) -> Result<Vec<Val>, StepError> {
        let bad_args = |message| StepError::new(ErrorKind::BadArgs, message);
        if self.entry.ty.params().len() == 0 {
            return Ok(Vec::new());
        }
        let args: Map<_, _> =
            serde_json::from_slice(args).map_err(|error| bad_args(format!("cannot read the arguments: {error}")))?;
        let convert = |(name, ty)| {
            values::from_json(values::field(&args, name), &ty)
                .map_err(|mismatch| bad_args(format!("the argument `{name}{}` {}", mismatch.path, mismatch.problem)))
        };
        self.entry.ty.params().map(convert).collect()
    }
}

impl Sandboxes {
    /// Compiles `source`, in the binary or text format, under a time and memory bound.
    pub async fn prepare_component(
        &self,
        source: Bytes,
        entrypoint: Option<&str>,
    ) -> Result<PreparedComponent, StepError> {
        let unsupported = |message: String| StepError::new(ErrorKind::Unsupported, message);
        if source.len() > MAX_COMPONENT_BYTES {
            return Err(unsupported(format!("a component may be at most {}", format_size(MAX_COMPONENT_BYTES as u64))));
        }
        if Engine::detect_precompiled(&source).is_some() {
            return Err(unsupported(
                "this is precompiled native code, which stepbox never loads; give the .wasm file".to_owned(),
            ));
        }
        let (artifacts, layout) = (self.artifacts.clone(), self.layout);
        let component = blocking(move || {
            let compile = || {
                if source.len() > ANNOUNCED_BYTES {
                    (artifacts.notices)("compiling the component; this may take some seconds, and only once");
                }
                compile::in_child_process(&source, layout, COMPILE_BOUNDS)
            };
            let compiled = artifacts.get_or_make(&artifacts.key("user", &[&source]), compile)?;
            compiled
                .into_component(&artifacts.engine)
                .map_err(|error| unsupported(format!("the component cannot be loaded: {}", error.message)))
        })
        .await?;

        let slots = component
            .resources_required()
            .map(|needs| needs.num_memories.max(needs.num_tables.div_ceil(TABLES_PER_SLOT)).max(1));
        let Some(slots) = slots.filter(|slots| *slots <= MAX_MEMORIES.min(self.settings.slots)) else {
            let most = MAX_MEMORIES.min(self.settings.slots);
            return Err(unsupported(format!(
                "a component may have at most {most} memories and {} tables, and import no module",
                most * TABLES_PER_SLOT
            )));
        };
        let linker = match self.component_linker.get() {
            Some(linker) => linker,
            None => {
                let linker = ComponentState::linker(&self.artifacts.engine).map_err(host_fault)?;
                self.component_linker.get_or_init(|| linker)
            }
        };
        let linked = (linker.instantiate_pre(&component))
            .map_err(|error| unsupported(cut(format!("stepbox offers only WASI 0.2 and wasi:http: {error:#}"))))?;
        Ok(PreparedComponent { linked, entry: Entry::choose(&component, entrypoint)?, slots })
    }

    /// Calls the export in a fresh instance. `args` must have passed `check_arguments`.
    pub async fn run_component(&self, component: &PreparedComponent, args: Bytes, run: Run) -> Outcome {
        self.try_component(component, args, run).await.unwrap_or_else(Outcome::from)
    }

    async fn try_component(&self, component: &PreparedComponent, args: Bytes, run: Run) -> Result<Outcome, StepError> {
        let (limits, host, is_command) = (run.limits, run.host.clone(), component.entry.is_command());
        let parameters = component.parameters(&args)?;
        let (_permit, queued) = self.admit(component.slots, run.nested).await?;

        let started = Instant::now();
        let printed = Arc::<Mutex<Vec<u8>>>::default();
        let (stdin, stdout) = if is_command {
            (args, Output::Result(printed.clone(), limits))
        } else {
            (Bytes::new(), Output::Logs(host.clone()))
        };
        let state = ComponentState::new(run, Meter::new(limits, self.budget.clone()), stdin, stdout);
        let mut store = limited_store(&self.artifacts.engine, state, &limits)?;
        store.call_hook_async(YieldOnTime);
        store.set_max_component_handles(MAX_HANDLES);
        // Lifted values take several times the room of their JSON.
        store.set_hostcall_fuel(
            usize::try_from(limits.max_result.saturating_mul(8).max(16 << 20)).unwrap_or(usize::MAX),
        );

        let mut results = vec![Val::Bool(false); component.entry.ty.results().len()];
        let stopped = deadline::within(limits.timeout, &*host, async {
            let instance = component.linked.instantiate_async(&mut store).await?;
            let function = instance
                .get_func(&mut store, component.entry.index)
                .ok_or_else(|| wasmtime::Error::msg("no such export"))?;
            function.call_async(&mut store, &parameters, &mut results).await
        })
        .await;

        let printed = std::mem::take(&mut *printed.lock().unwrap_or_else(PoisonError::into_inner));
        let result = match stopped {
            None => Err(limits.exceeded(Limit::Timeout)),
            Some(Ok(())) if !is_command => function_result(results.pop(), &limits),
            Some(Ok(())) if matches!(results.pop(), Some(Val::Result(Err(_)))) => Err(exit_error(1)),
            Some(Ok(())) => command_result(&printed, &limits),
            Some(Err(error)) => match error.downcast_ref() {
                Some(I32Exit(0)) if is_command => command_result(&printed, &limits),
                Some(I32Exit(code)) => Err(exit_error((*code).into())),
                None => Err(trap_error(&error, &limits)),
            },
        };
        if result.as_ref().is_err_and(|error| error.kind != ErrorKind::ResultSize) {
            host.log(&printed);
        }
        let result = result.map_err(|error| {
            store.data().http.take_refusal().filter(|_| error.kind == ErrorKind::Exception).unwrap_or(error)
        });
        Ok(Outcome {
            result,
            fuel: fuel_used(&store, &limits),
            peak_memory: store.data().meter.memory,
            duration: started.elapsed(),
            queued,
            preparing: Duration::ZERO,
        })
    }
}

fn trap_error(error: &wasmtime::Error, limits: &Limits) -> StepError {
    // Wasmtime's type for this is private. A guest that fakes the text only mislabels its own failure.
    if error.root_cause().to_string().contains("fuel allocated for hostcalls") {
        return limits.exceeded(Limit::Result);
    }
    let mut explained = explain(error, limits);
    explained.stack = error.downcast_ref::<wasmtime::WasmBacktrace>().map(|trace| cut(trace.to_string()).into());
    explained
}

fn function_result(value: Option<Val>, limits: &Limits) -> Result<Box<RawValue>, StepError> {
    let json = |value: Option<Val>| {
        let handle = || StepError::new(ErrorKind::BadResult, "the result holds a handle, which JSON cannot express");
        value.map_or(Some(Value::Null), values::to_json).ok_or_else(handle)
    };
    let value = match value {
        Some(Val::Result(Ok(value))) => json(value.map(|value| *value))?,
        Some(Val::Result(Err(value))) => {
            let message = match json(value.map(|value| *value))? {
                Value::String(text) => text,
                Value::Null => "the component returned an error".to_owned(),
                other => other.to_string(),
            };
            return Err(StepError::new(ErrorKind::Exception, cut(message)).named("ComponentError"));
        }
        value => json(value)?,
    };
    checked_result(value.to_string().as_bytes(), limits)
}

/// JSON if that is what was printed, and otherwise the text.
fn command_result(printed: &[u8], limits: &Limits) -> Result<Box<RawValue>, StepError> {
    match printed.trim_ascii() {
        [] => Ok(RawValue::NULL.to_owned()),
        json if serde_json::from_slice::<&RawValue>(json).is_ok() => checked_result(json, limits),
        _ => checked_result(json!(String::from_utf8_lossy(printed.trim_ascii_end())).to_string().as_bytes(), limits),
    }
}
