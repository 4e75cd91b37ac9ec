//! One interpreter in one store.

use std::sync::Arc;
use std::time::{Duration, Instant};

use stepbox_guests::{PAGE_BYTES, STACK_BYTES};
use stepbox_policy::{ErrorKind, Limit, Limits, StepError};
use wasmtime::component::{Component, ComponentExportIndex, Instance, InstancePre, Linker, WasmList};
use wasmtime::{Engine, Module, Store, StoreContextMut, Trap, WasmBacktrace};

use super::abi::{Delivery, Dispatcher};
use crate::RunOutcome;
use crate::artifacts::host_fault;
use crate::engine::BACKTRACE_FRAMES;
use crate::meter::{Budget, Meter, Metered, explain, fuel_used, limited_store};
use crate::scheduler::Admission;

const MISDECLARED_FUNCTION: &str = "the native code of a package has a function with other parameters than it is \
    called with, which Wasm does not allow; a later version of the package may mend that";

struct StoreData {
    meter: Meter,
    /// Taken out during a call, which needs it while also borrowing the guest's memory.
    dispatcher: Option<Box<Dispatcher>>,
}

impl Metered for StoreData {
    fn meter(&mut self) -> &mut Meter {
        &mut self.meter
    }
}

fn closed() -> wasmtime::Error {
    wasmtime::Error::msg("the host ABI was used outside a phase")
}

/// An interpreter's code, linked to the host ABI and waiting for an image.
pub(super) struct Code {
    component: Component,
    linker: Linker<StoreData>,
    enter: ComponentExportIndex,
}

impl Code {
    pub(super) fn new(engine: &Engine, component: Component, code: &Module) -> wasmtime::Result<Self> {
        let mut linker = Linker::<StoreData>::new(engine);
        linker.root().module("code", code)?;
        let mut dispatcher = linker.instance("stepbox:guest/abi")?;
        dispatcher.func_wrap_async("call", |mut store, (op, a, b, data): (u32, i64, i64, WasmList<u8>)| {
            Box::new(async move {
                let mut dispatcher = store.data_mut().dispatcher.take().ok_or_else(closed)?;
                let result = dispatcher.call(op, a, b, data.as_le_slice(&store));
                store.data_mut().dispatcher.insert(dispatcher).slice.yield_if_over().await;
                Ok((result?,))
            })
        })?;
        dispatcher.func_wrap("reply", |mut store: StoreContextMut<'_, StoreData>, ()| {
            Ok((std::mem::take(&mut store.data_mut().dispatcher.as_mut().ok_or_else(closed)?.reply),))
        })?;
        dispatcher.func_wrap_async("wait", |mut store, (id,): (u32,)| {
            Box::new(async move { Ok((store.data_mut().dispatcher.as_mut().ok_or_else(closed)?.wait(id).await,)) })
        })?;
        let enter = component.get_export_index(None, "enter").ok_or_else(closed)?;
        Ok(Self { component, linker, enter })
    }

    pub(super) fn with_image(&self, image: &Module) -> Result<Arc<Image>, StepError> {
        image.initialize_copy_on_write_image().map_err(host_fault)?;
        let mut linker = self.linker.clone();
        linker.root().module("image", image).map_err(host_fault)?;
        let linked = linker.instantiate_pre(&self.component).map_err(host_fault)?;
        let range = image.image_range();
        Ok(Arc::new(Image { linked, enter: self.enter, bytes: range.end.addr() - range.start.addr() }))
    }
}

/// Code and memory, ready to be instantiated.
pub(super) struct Image {
    linked: InstancePre<StoreData>,
    enter: ComponentExportIndex,
    pub(super) bytes: usize,
}

pub(super) struct Sandbox {
    image: Arc<Image>,
    store: Store<StoreData>,
    instance: Option<Instance>,
    /// An empty list at address 0.
    origin: Option<WasmList<u8>>,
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
    pub(super) fn new(image: Arc<Image>, budget: &Arc<Budget>) -> Result<Self, StepError> {
        let limits = Default::default();
        let state = StoreData { meter: Meter::new(limits, budget.clone()), dispatcher: None };
        let mut store = limited_store(image.linked.engine(), state, &limits)?;
        // The host ABI borrows what the guest passes, and checks each size itself before it copies.
        store.set_hostcall_fuel(usize::MAX);
        Ok(Self { image, store, instance: None, origin: None })
    }

    async fn instance(&mut self) -> wasmtime::Result<Instance> {
        match self.instance {
            Some(instance) => Ok(instance),
            None => Ok(*self.instance.insert(self.image.linked.instantiate_async(&mut self.store).await?)),
        }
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
        state.dispatcher = Some(dispatcher);

        let guest = async {
            let instance = self.instance().await?;
            self.store.set_fuel(limits.fuel)?;
            let enter = instance.get_typed_func::<(u32, u64), ()>(&mut self.store, &self.image.enter)?;
            enter.call_async(&mut self.store, (phase as u32, seed)).await
        };
        let stopped = admission.within(&limits, || host.paused_for(), guest).await;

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
        let fuel = if self.instance.is_some() { fuel_used(&self.store, &limits) } else { 0 };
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

    /// Makes [`Self::memory`] work, also after a trap, and grows the memory to at least `size` bytes.
    pub(super) async fn expose_memory(&mut self, size: u64, limits: &Limits) -> Result<(), StepError> {
        self.store.data_mut().meter.apply(*limits)?;
        let expose = async {
            self.store.set_fuel(u64::MAX)?;
            let instance = self.instance().await?;
            let view = instance.get_typed_func::<(u32,), (WasmList<u8>,)>(&mut self.store, "view")?;
            let more_pages = size.saturating_sub(self.peak_memory()).div_ceil(PAGE_BYTES.into());
            self.origin = Some(view.call_async(&mut self.store, (u32::try_from(more_pages)?,)).await?.0);
            Ok(())
        };
        expose.await.map_err(|error| explain(&error, limits))
    }

    /// The whole memory, which is empty until it has been exposed. Components offer no other way to it than a call,
    /// and refuse that after a trap.
    #[expect(unsafe_code, reason = "the memory of a component")]
    pub(super) fn memory(&mut self) -> &mut [u8] {
        let Some(origin) = &self.origin else { return &mut [] };
        let base = origin.as_le_slice(&self.store).as_ptr().expose_provenance();
        // SAFETY: our own image module made `origin`, at address 0 of the store's only memory. The meter has counted
        // each growth of that, and `memory_grow_failed` takes back one that did not happen. No guest runs, and the
        // memory cannot move, while the store is borrowed.
        unsafe {
            std::slice::from_raw_parts_mut(std::ptr::with_exposed_provenance_mut(base), self.peak_memory() as usize)
        }
    }

    /// The memory as it is now, as an image module.
    pub(super) async fn snapshot(mut self) -> Result<Vec<u8>, StepError> {
        let limits = self.store.data().meter.limits;
        self.expose_memory(0, &limits).await?;
        Ok(super::image::encode(&self.memory()[STACK_BYTES as usize..]))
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
