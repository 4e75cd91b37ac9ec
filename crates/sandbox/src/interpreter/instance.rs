//! One interpreter in one store.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use stepbox_guests::{PAGE_BYTES, STACK_BYTES};
use stepbox_linker::{ENTER, FUEL, host_functions};
use stepbox_policy::{ErrorKind, Limit, Limits, StepError};
use wasmtime::error::Context;
use wasmtime::{Extern, Instance, Linker, Module, Store, Trap, Val, WasmBacktrace};

use super::abi::{Delivery, Dispatcher};
use super::compiling::{MOST_EXCUSED_WAIT, NEVER_HOT, samples_until_hot};
use super::fuel::Reserve;
use super::imports::{Guest, MEMORY, StoreData};
use crate::RunOutcome;
use crate::artifacts::host_fault;
use crate::engine::BACKTRACE_FRAMES;
use crate::jobs::with_jobs;
use crate::meter::{Budget, Meter, explain};
use crate::scheduler::Admission;

const MISDECLARED_FUNCTION: &str = "the native code of a package has a function with other parameters than it is \
    called with, which Wasm does not allow; a later version of the package may mend that";

/// An interpreter's code, with the host ABI, waiting for an image.
#[derive(Clone)]
pub(super) struct Code {
    pub(super) module: Module,
    pub(super) linker: Arc<Linker<StoreData>>,
}

impl Code {
    pub(super) fn with_image(&self, memory: &Module) -> Result<Arc<Image>, StepError> {
        memory.initialize_copy_on_write_image().map_err(host_fault)?;
        let range = memory.image_range();
        Ok(Arc::new(Image { code: self.clone(), memory: memory.clone(), bytes: range.end.addr() - range.start.addr() }))
    }
}

/// Code and memory, ready to be instantiated.
pub(super) struct Image {
    code: Code,
    memory: Module,
    pub(super) bytes: usize,
}

impl Image {
    async fn instantiate(&self, store: &mut Store<StoreData>) -> wasmtime::Result<Guest> {
        let image = Instance::new_async(&mut *store, &self.memory, &[]).await?;
        let memory = image.get_memory(&mut *store, MEMORY).context("the image has no memory")?;
        let mut imports = vec![Extern::Memory(memory)];
        for name in host_functions() {
            imports.push(self.code.linker.get(&mut *store, "abi", name)?);
        }
        let code = Instance::new_async(&mut *store, &self.code.module, &imports).await?;
        Ok(Guest { code, memory, fuel: code.get_global(store, FUEL).context("the interpreter has no fuel")? })
    }
}

pub(super) struct Sandbox {
    image: Arc<Image>,
    store: Store<StoreData>,
}

/// How a phase ended.
pub(super) struct Entered {
    pub(super) result: Result<Delivery, StepError>,
    pub(super) fuel: u64,
    /// The guest returned, so it can be entered again.
    pub(super) is_intact: bool,
    pub(super) dispatcher: Option<Box<Dispatcher>>,
}

impl Entered {
    /// The outcome of a run that began at `started`, when `admission` had been queued for `queued_before`.
    pub(super) fn outcome(
        self,
        sandbox: &Sandbox,
        admission: &Admission,
        started: Instant,
        queued_before: Duration,
    ) -> RunOutcome {
        RunOutcome {
            result: self.result.and_then(|delivery| match delivery {
                Delivery::Result(result) => Ok(result),
                Delivery::Bytes(_) => Err(host_fault("a run delivered an unchecked result")),
            }),
            files: self.dispatcher.map(|dispatcher| dispatcher.changed_files()).unwrap_or_default(),
            fuel: self.fuel,
            peak_memory: sandbox.peak_memory(),
            duration: started.elapsed().saturating_sub(admission.queued - queued_before),
            queued: admission.queued,
            share_of_image: 0.0,
        }
    }
}

impl Sandbox {
    pub(super) fn new(image: Arc<Image>, budget: &Arc<Budget>) -> Self {
        let state = StoreData::new(Meter::new(Limits::default(), budget.clone()));
        let mut store = Store::new(image.memory.engine(), state);
        store.limiter(|state| &mut state.meter);
        Self { image, store }
    }

    async fn guest(&mut self) -> wasmtime::Result<Guest> {
        if let Some(guest) = self.store.data().guest {
            return Ok(guest);
        }
        let guest = self.image.instantiate(&mut self.store).await?;
        Ok(*self.store.data_mut().guest.insert(guest))
    }

    /// Runs the phase of `dispatcher` under its limits.
    pub(super) async fn enter(&mut self, dispatcher: Box<Dispatcher>, admission: &mut Admission) -> Entered {
        let (limits, host, phase) = (dispatcher.run.limits, dispatcher.run.host.clone(), dispatcher.phase);
        let seed =
            blake3::hash(&dispatcher.run.seed).as_bytes().first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes));
        let state = self.store.data_mut();
        if let Err(error) = state.meter.apply(limits) {
            return Entered { result: Err(error), fuel: 0, is_intact: false, dispatcher: None };
        }
        // Compiled code is not in the memory, so neither an image nor a checkpoint could hold it.
        let samples = if dispatcher.is_last_phase() { samples_until_hot(&dispatcher.run) } else { NEVER_HOT };
        state.samples_until_hot = samples;
        state.dispatcher = Some(dispatcher);
        state.reserve = Reserve(limits.fuel);
        let compile_wait = state.compile_wait.clone();

        let guest = async {
            let Guest { code, fuel, .. } = self.guest().await?;
            let slice = self.store.data_mut().reserve.next_slice(0).unwrap_or_default();
            fuel.set(&mut self.store, Val::I64(slice))?;
            let enter = code.get_typed_func::<(u32, u64, u32), ()>(&mut self.store, ENTER)?;
            enter.call_async(&mut self.store, (phase as u32, seed, samples)).await
        };
        let excused = || compile_wait.total().min(MOST_EXCUSED_WAIT);
        let paused_for = || host.paused_for() + excused();
        let stopped =
            admission.within(&limits, paused_for, || compile_wait.is_open(), with_jobs(&*host, pin!(guest))).await;
        admission.queued += excused();

        let mut dispatcher = self.store.data_mut().dispatcher.take();
        let delivered = dispatcher.as_mut().and_then(|dispatcher| dispatcher.outcome.take());
        let is_intact = matches!(stopped, Ok(Ok(())));
        let result = match stopped {
            Err(interrupted) => Err(interrupted),
            Ok(Err(error)) if is_c_stack_overflow(&error) => Err(limits.exceeded(Limit::Stack)),
            Ok(Err(error)) if error.downcast_ref() == Some(&Trap::BadSignature) => {
                Err(StepError::new(ErrorKind::Unsupported, MISDECLARED_FUNCTION).named("Trap"))
            }
            Ok(Err(error)) => Err(explain(&error, &limits)),
            Ok(Ok(())) => delivered.unwrap_or_else(|| {
                Err(StepError::new(ErrorKind::Exception, "the interpreter stopped without a result; see the logs"))
            }),
        };
        let of_slice = self.store.data().guest.map_or(0, |guest| guest.fuel.get(&mut self.store).unwrap_i64());
        let fuel = limits.fuel.saturating_sub(self.store.data().reserve.left(of_slice).unwrap_or(0));
        Entered { result, fuel, is_intact, dispatcher }
    }

    pub(super) fn peak_memory(&self) -> u64 {
        self.store.data().meter.memory
    }

    pub(super) fn image(&self) -> &Arc<Image> {
        &self.image
    }

    pub(super) fn release_budget(&mut self) {
        self.store.data_mut().meter.release();
    }

    /// Makes [`Self::memory`] work before any phase has run, and grows the memory to at least `size` bytes.
    pub(super) async fn expose_memory(&mut self, size: u64, limits: &Limits) -> Result<(), StepError> {
        self.store.data_mut().meter.apply(*limits)?;
        let expose = async {
            let memory = self.guest().await?.memory;
            let more_pages = size.saturating_sub(self.peak_memory()).div_ceil(PAGE_BYTES.into());
            memory.grow_async(&mut self.store, more_pages).await.map(drop)
        };
        expose.await.map_err(|error| explain(&error, limits))
    }

    /// The whole memory, also after a trap.
    pub(super) fn memory(&mut self) -> &mut [u8] {
        let Some(guest) = self.store.data().guest else { return &mut [] };
        let memory = guest.memory.data_mut(&mut self.store);
        // Checkpoints count on a write to the first page. The stack never gets this low.
        memory[0] = 0;
        memory
    }

    /// The memory as it is now, as an image module.
    pub(super) fn snapshot(mut self) -> Vec<u8> {
        super::image::encode(self.memory().get(STACK_BYTES as usize..).unwrap_or_default())
    }
}

/// The C stack lies lowest in memory, so running off it wraps around to the top of the address space.
/// Any other access out of bounds is an ordinary trap.
fn is_c_stack_overflow(error: &wasmtime::Error) -> bool {
    const TOP_OF_ADDRESS_SPACE: u64 = (4 << 30) - STACK_BYTES as u64;
    // Wasmtime's type for the address is private, and code with bounds checks does not know it.
    let address = error.chain().find_map(|cause| {
        let text = cause.to_string();
        u64::from_str_radix(text.strip_prefix("memory fault at wasm address 0x")?.split(' ').next()?, 16).ok()
    });
    error.downcast_ref() == Some(&Trap::MemoryOutOfBounds)
        && error.downcast_ref::<WasmBacktrace>().is_some_and(|trace| trace.frames().len() >= BACKTRACE_FRAMES.get())
        && address.is_none_or(|address| address >= TOP_OF_ADDRESS_SPACE)
}
