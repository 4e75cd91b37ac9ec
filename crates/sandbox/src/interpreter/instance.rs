//! One interpreter in one store.

use std::sync::Arc;

use stepbox_policy::{ErrorKind, Limit, StepError};
use wasmtime::component::{Component, ComponentExportIndex, Instance, InstancePre, Linker, WasmList};
use wasmtime::{Engine, Module, Store, StoreContextMut, Trap};

use super::door::{Delivery, Door};
use crate::artifacts::host_fault;
use crate::deadline;
use crate::meter::{Budget, Meter, explain};
use crate::sandboxes::{Metered, fuel_used, limited_store};

struct State {
    meter: Meter,
    /// Taken out during a call, which needs it while also borrowing the guest's memory.
    door: Option<Box<Door>>,
}

impl Metered for State {
    fn meter(&mut self) -> &mut Meter {
        &mut self.meter
    }
}

fn closed() -> wasmtime::Error {
    wasmtime::Error::msg("the door was used outside a phase")
}

/// An interpreter's code, linked to the door and waiting for an image.
pub(super) struct Code {
    component: Component,
    linker: Linker<State>,
    enter: ComponentExportIndex,
}

impl Code {
    pub(super) fn new(engine: &Engine, component: Component, code: &Module) -> wasmtime::Result<Self> {
        let mut linker = Linker::<State>::new(engine);
        linker.root().module("code", code)?;
        let mut door = linker.instance("stepbox:guest/door")?;
        door.func_wrap_async("call", |mut store, (op, a, b, data): (u32, i64, i64, WasmList<u8>)| {
            Box::new(async move {
                let mut door = store.data_mut().door.take().ok_or_else(closed)?;
                let result = door.call(op, a, b, data.as_le_slice(&store));
                store.data_mut().door.insert(door).slice.yield_if_over().await;
                Ok((result?,))
            })
        })?;
        door.func_wrap("reply", |mut store: StoreContextMut<'_, State>, ()| {
            Ok((std::mem::take(&mut store.data_mut().door.as_mut().ok_or_else(closed)?.reply),))
        })?;
        door.func_wrap_async("wait", |mut store, (id,): (u32,)| {
            Box::new(async move { Ok((store.data_mut().door.as_mut().ok_or_else(closed)?.wait(id).await,)) })
        })?;
        let enter = component.get_export_index(None, "enter").ok_or_else(closed)?;
        Ok(Self { component, linker, enter })
    }

    pub(super) fn with_image(&self, image: &Module) -> Result<Image, StepError> {
        image.initialize_copy_on_write_image().map_err(host_fault)?;
        let mut linker = self.linker.clone();
        linker.root().module("image", image).map_err(host_fault)?;
        Ok(Image { linked: linker.instantiate_pre(&self.component).map_err(host_fault)?, enter: self.enter })
    }
}

/// Code and memory, ready to be instantiated.
pub(super) struct Image {
    linked: InstancePre<State>,
    enter: ComponentExportIndex,
}

pub(super) struct Sandbox<'a> {
    image: &'a Image,
    store: Store<State>,
    instance: Option<Instance>,
}

impl<'a> Sandbox<'a> {
    pub(super) fn new(image: &'a Image, budget: &Arc<Budget>) -> Result<Self, StepError> {
        let limits = Default::default();
        let state = State { meter: Meter::new(limits, budget.clone()), door: None };
        let mut store = limited_store(image.linked.engine(), state, &limits)?;
        // The door borrows what the guest passes, and checks each size itself before it copies.
        store.set_hostcall_fuel(usize::MAX);
        Ok(Self { image, store, instance: None })
    }

    /// Runs the phase of `door` under its limits, and says how much fuel that took.
    pub(super) async fn enter(&mut self, door: Box<Door>) -> (Result<Delivery, StepError>, u64) {
        let (limits, host, phase) = (door.run.limits, door.run.host.clone(), door.phase);
        let seed = blake3::hash(&door.run.seed).as_bytes().first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes));
        let state = self.store.data_mut();
        if state.meter.memory > limits.memory {
            return (Err(limits.exceeded(Limit::Memory)), 0);
        }
        (state.meter.limits, state.door) = (limits, Some(door));

        let stopped = deadline::within(limits.timeout, &*host, async {
            let instance = match self.instance {
                Some(instance) => instance,
                None => *self.instance.insert(self.image.linked.instantiate_async(&mut self.store).await?),
            };
            self.store.set_fuel(limits.fuel)?;
            let enter = instance.get_typed_func::<(u32, u64), ()>(&mut self.store, &self.image.enter)?;
            enter.call_async(&mut self.store, (phase as u32, seed)).await
        })
        .await;

        let delivered = self.store.data_mut().door.take().and_then(|door| door.outcome);
        let result = match stopped {
            None => Err(limits.exceeded(Limit::Timeout)),
            // The C stack lies lowest in memory, so running off it leaves the memory.
            Some(Err(error)) if error.downcast_ref() == Some(&Trap::MemoryOutOfBounds) => {
                Err(limits.exceeded(Limit::Stack))
            }
            Some(Err(error)) => Err(explain(&error, &limits)),
            Some(Ok(())) => delivered.unwrap_or_else(|| {
                Err(StepError::new(ErrorKind::Exception, "the interpreter stopped without a result; see the logs"))
            }),
        };
        (result, if self.instance.is_some() { fuel_used(&self.store, &limits) } else { 0 })
    }

    pub(super) fn peak_memory(&self) -> u64 {
        self.store.data().meter.memory
    }

    /// The memory as it is now, as an image module.
    pub(super) async fn snapshot(mut self) -> wasmtime::Result<Vec<u8>> {
        self.store.set_fuel(u64::MAX)?;
        let snapshot =
            self.instance.ok_or_else(closed)?.get_typed_func::<(), (WasmList<u8>,)>(&mut self.store, "snapshot")?;
        let (memory,) = snapshot.call_async(&mut self.store, ()).await?;
        Ok(super::image::encode(memory.as_le_slice(&self.store)))
    }
}
