//! Components that users bring.

mod byte_budget;
mod clocks;
mod compile;
mod entry;
mod failed_call;
mod filesystem;
mod host_calls;
mod http;
mod output;
mod state;
mod unsupported;
mod values;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use bytes::Bytes;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use stepbox_helper::Bounds;
use stepbox_policy::{ErrorKind, Limit, Limits, StepError, format_size};
use tokio::sync::{OnceCell, Semaphore};
use wasmtime::component::{Component, InstancePre, Linker, Val};
use wasmtime::{Engine, Store};
use wasmtime_wasi::I32Exit;

use self::byte_budget::ByteBudget;
use self::entry::Entry;
use self::host_calls::invalid_call;
use self::output::Output;
use self::state::{BetweenCalls, ComponentState, MAX_HANDLES};
use self::unsupported::missing_import;
use crate::artifacts::{Artifacts, blocking, host_fault};
use crate::engine::{self, Guests, Layout, MAX_MEMORIES, TABLES_PER_SLOT};
use crate::fs::FileSystem;
use crate::meter::{Meter, exit_error, explain};
use crate::pool::Pool;
use crate::scheduler::NESTED_SLOTS;
use crate::text::{checked_result, cut};
use crate::{Run, RunOutcome};

/// The largest component that is compiled, in either format.
pub const MAX_COMPONENT_BYTES: usize = 64 << 20;

/// It yields after this much: some tens of microseconds of work, or milliseconds if every access misses the cache.
const FUEL_PER_SLICE: u64 = 250_000;

const COMPILE_BOUNDS: Bounds = Bounds { cpu_time: Duration::from_secs(300), memory: 2 << 30 };

/// Each compiler may take the whole of its bounds, so only a few run at once.
static COMPILERS: Semaphore = Semaphore::const_new(4);

/// For the types of an export's parameters, written out: some 50,000 fields and cases.
const MAX_TYPE_BYTES: u64 = 4 << 20;
/// Arguments may take this much to convert even under a smaller memory limit.
const LEAST_ARGUMENT_BYTES: u64 = 16 << 20;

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

    fn parameters(&self, args: &[u8], limits: &Limits) -> Result<Vec<Val>, StepError> {
        let bad_args = |message| StepError::new(ErrorKind::BadArgs, cut(message));
        if self.entry.ty.params().len() == 0 {
            return Ok(Vec::new());
        }
        let budget = ByteBudget::new(limits.memory.max(LEAST_ARGUMENT_BYTES));
        if !budget.take_json(args) {
            return Err(limits.exceeded(Limit::Memory));
        }
        let args: Map<_, _> =
            serde_json::from_slice(args).map_err(|error| bad_args(format!("cannot read the arguments: {error}")))?;
        let convert = |(name, ty)| {
            values::from_json(values::field(&args, name), &ty, &budget).map_err(|mismatch| {
                if budget.is_used_up() {
                    return limits.exceeded(Limit::Memory);
                }
                bad_args(format!("the argument `{name}{}` {}", mismatch.path, mismatch.problem))
            })
        };
        self.entry.ty.params().map(convert).collect()
    }
}

/// Compiles and runs the components that users bring.
pub struct Components {
    pool: Arc<Pool>,
    runtime: OnceCell<Runtime>,
}

/// The engine for components, which most executors never need.
struct Runtime {
    artifacts: Artifacts,
    layout: Layout,
    linker: Linker<ComponentState>,
}

impl Runtime {
    fn start(pool: &Pool) -> wasmtime::Result<Self> {
        let slots = pool.settings.slots + NESTED_SLOTS;
        let (engine, layout) = engine::start(Guests::Components, slots, &*pool.settings.notices)?;
        Ok(Self { linker: ComponentState::linker(&engine)?, artifacts: pool.artifacts.for_engine(engine), layout })
    }
}

impl Components {
    pub(crate) fn new(pool: Arc<Pool>) -> Self {
        Self { pool, runtime: OnceCell::new() }
    }

    /// Compiles `source`, in the binary or text format, under a time and memory bound.
    pub async fn prepare(&self, source: Bytes, entrypoint: Option<&str>) -> Result<PreparedComponent, StepError> {
        let unsupported = |message: String| StepError::new(ErrorKind::Unsupported, message);
        if source.len() > MAX_COMPONENT_BYTES {
            return Err(unsupported(format!("a component may be at most {}", format_size(MAX_COMPONENT_BYTES as u64))));
        }
        if Engine::detect_precompiled(&source).is_some() {
            return Err(unsupported(
                "this is precompiled native code, which stepbox never loads; give the .wasm file".to_owned(),
            ));
        }
        let pool = self.pool.clone();
        let start = || blocking(move || Runtime::start(&pool).map_err(host_fault));
        let runtime = self.runtime.get_or_try_init(start).await?;
        let component = Self::compiled(runtime, source).await?;

        let slots = component
            .resources_required()
            .map(|needs| needs.num_memories.max(needs.num_tables.div_ceil(TABLES_PER_SLOT)).max(1));
        let Some(slots) = slots.filter(|slots| *slots <= MAX_MEMORIES.min(self.pool.settings.slots)) else {
            let most = MAX_MEMORIES.min(self.pool.settings.slots);
            return Err(unsupported(format!(
                "a component may have at most {most} memories and {} tables, and import no module",
                most * TABLES_PER_SLOT
            )));
        };
        let linked = runtime.linker.instantiate_pre(&component).map_err(|error| missing_import(&component, &error))?;
        let (entry, budget) = (Entry::choose(&component, entrypoint)?, ByteBudget::new(MAX_TYPE_BYTES));
        if !entry.ty.params().all(|(name, ty)| budget.take_type(name, Some(ty))) {
            let most = format_size(MAX_TYPE_BYTES);
            return Err(unsupported(format!(
                "the types of the export's parameters take more than {most} to write out"
            )));
        }
        Ok(PreparedComponent { linked, entry, slots })
    }

    async fn compiled(runtime: &Runtime, source: Bytes) -> Result<Component, StepError> {
        let (artifacts, layout) = (runtime.artifacts.clone(), runtime.layout);
        let look_up = {
            let (artifacts, source) = (artifacts.clone(), source.clone());
            move || {
                let key = artifacts.key("user", &[&source]);
                Ok((artifacts.get(&key), key))
            }
        };
        let (cached, key) = blocking(look_up).await?;
        let turn = if cached.is_none() { COMPILERS.acquire().await.ok() } else { None };
        blocking(move || {
            // Held here, because the compiler runs on if the caller gives up.
            let _turn = turn;
            let compile = || {
                if source.len() > ANNOUNCED_BYTES {
                    (artifacts.notices)("compiling the component; this may take some seconds, and only once");
                }
                compile::in_helper(&source, layout, COMPILE_BOUNDS)
            };
            let compiled = match cached {
                Some(compiled) => compiled,
                None => artifacts.get_or_make(&key, compile)?,
            };
            compiled.into_component(&artifacts.engine).map_err(|error| {
                StepError::new(ErrorKind::Unsupported, format!("the component cannot be loaded: {}", error.message))
            })
        })
        .await
    }

    /// Calls the export in a fresh instance. `args` must have passed `check_arguments`.
    pub async fn run(&self, component: &PreparedComponent, args: Bytes, run: Run) -> RunOutcome {
        self.try_run(component, args, run).await.unwrap_or_else(RunOutcome::from)
    }

    async fn try_run(&self, component: &PreparedComponent, args: Bytes, run: Run) -> Result<RunOutcome, StepError> {
        let (limits, host, is_command) = (run.limits, run.host.clone(), component.entry.is_command());
        let mut admission = self.pool.scheduler.admit(component.slots, run.queueing).await?;
        let queued_before = admission.queued;
        let parameters = component.parameters(&args, &limits)?;

        let started = Instant::now();
        let printed = Arc::<Mutex<Vec<u8>>>::default();
        let (stdin, stdout) = if is_command {
            (args, Output::Result(printed.clone(), limits))
        } else {
            (Bytes::new(), Output::Logs(host.clone()))
        };
        let state = ComponentState::new(run, Meter::new(limits, self.pool.budget.clone()), stdin, stdout);
        let mut store = Store::new(component.linked.engine(), state);
        store.limiter(|state| &mut state.meter);
        store.fuel_async_yield_interval(Some(FUEL_PER_SLICE)).map_err(host_fault)?;
        store.set_fuel(limits.fuel).map_err(host_fault)?;
        store.call_hook_async(BetweenCalls);
        store.set_max_component_handles(MAX_HANDLES);
        store.set_hostcall_fuel(usize::try_from(most_lifted_bytes(&limits)).unwrap_or(usize::MAX));

        let mut results = vec![Val::Bool(false); component.entry.ty.results().len()];
        let guest = async {
            let instance = component.linked.instantiate_async(&mut store).await?;
            let function = instance
                .get_func(&mut store, component.entry.index)
                .ok_or_else(|| wasmtime::Error::msg("no such export"))?;
            function.call_async(&mut store, &parameters, &mut results).await
        };
        let stopped = admission.within(&limits, || host.paused_for(), || false, guest).await;

        let printed = std::mem::take(&mut *printed.lock().unwrap_or_else(PoisonError::into_inner));
        let result = match stopped {
            Err(interrupted) => Err(interrupted),
            Ok(Ok(())) if !is_command => function_result(results.pop(), &limits),
            Ok(Ok(())) if matches!(results.pop(), Some(Val::Result(Err(_)))) => Err(exit_error(1)),
            Ok(Ok(())) => command_result(&printed, &limits),
            Ok(Err(error)) => match error.downcast_ref() {
                Some(I32Exit(0)) if is_command => command_result(&printed, &limits),
                Some(I32Exit(code)) => Err(exit_error((*code).into())),
                None => Err(trap_error(&error, &limits)),
            },
        };
        if result.as_ref().is_err_and(|error| error.kind != ErrorKind::ResultSize) {
            host.log(&printed);
        }
        let state = store.data();
        let result = result.map_err(|error| {
            let calls = [state.failed_call.take(), state.files.get().and_then(FileSystem::refusal)];
            calls.into_iter().flatten().fold(error, failed_call::explained)
        });
        let files = state.files.get().map(|files| files.folder().changes_since(state.run.folder.as_deref()));
        Ok(RunOutcome {
            result,
            files: files.unwrap_or_default(),
            fuel: limits.fuel.saturating_sub(store.get_fuel().unwrap_or(0)),
            peak_memory: store.data().meter.memory,
            duration: started.elapsed().saturating_sub(admission.queued - queued_before),
            queued: admission.queued,
            share_of_image: 0.0,
        })
    }
}

/// What the host copies out of a guest at once. Lifted values take several times the room of their JSON.
fn most_lifted_bytes(limits: &Limits) -> u64 {
    limits.max_result.saturating_mul(8).max(16 << 20)
}

fn trap_error(error: &wasmtime::Error, limits: &Limits) -> StepError {
    let trace = error.downcast_ref::<wasmtime::WasmBacktrace>();
    // Wasmtime's type for this is private. A guest that fakes the text only mislabels its own failure.
    if error.root_cause().to_string().contains("fuel allocated for hostcalls") {
        // A result is lifted once the guest has returned, when it has no frames.
        if trace.is_none() {
            return limits.exceeded(Limit::Result);
        }
        return invalid_call(format!("its arguments take more than {}", format_size(most_lifted_bytes(limits))));
    }
    let mut explained = explain(error, limits);
    explained.stack = trace.map(|trace| cut(trace.to_string()).into());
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
