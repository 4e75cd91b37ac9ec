//! The functions that an interpreter imports, which `guests/glue/abi.h` and `compiling.h` describe.

use std::sync::Arc;

use stepbox_compiler::{ENTRY, Language, MAX_REQUEST_BYTES};
use stepbox_linker::{COMPILED_SLOTS, TABLE};
use stepbox_policy::Limit;
use wasmtime::error::Context;
use wasmtime::{Caller, Engine, Extern, Global, Instance, Linker, Memory, Module, Ref, Result, Trap, Val};

use super::abi::Dispatcher;
use super::compiling::{FunctionCompiler, NEVER_HOT};
use super::fuel::Reserve;
use crate::Pause;
use crate::meter::Meter;

/// The name under which an image exports its memory, and code imports it.
pub(super) const MEMORY: &str = "memory";

/// The parts of an instantiated interpreter.
#[derive(Clone, Copy)]
pub(super) struct Guest {
    pub(super) code: Instance,
    pub(super) memory: Memory,
    /// What is left of its slice.
    pub(super) fuel: Global,
}

pub(super) struct StoreData {
    pub(super) meter: Meter,
    pub(super) guest: Option<Guest>,
    pub(super) dispatcher: Option<Box<Dispatcher>>,
    pub(super) reserve: Reserve,
    pub(super) samples_until_hot: u32,
    pub(super) compile_wait: Arc<Pause>,
    compile_requests: u32,
}

impl StoreData {
    pub(super) fn new(meter: Meter) -> Self {
        Self {
            meter,
            guest: None,
            dispatcher: None,
            reserve: Reserve::default(),
            samples_until_hot: NEVER_HOT,
            compile_wait: Arc::default(),
            compile_requests: 0,
        }
    }

    fn guest(&self) -> Result<Guest> {
        self.guest.context(OUTSIDE_A_PHASE)
    }

    fn dispatcher(&mut self) -> Result<&mut Dispatcher> {
        self.dispatcher.as_deref_mut().context(OUTSIDE_A_PHASE)
    }
}

const OUTSIDE_A_PHASE: &str = "the host ABI was used outside a phase";

type Call<'a> = Caller<'a, StoreData>;

pub(super) fn linker(
    engine: &Engine,
    compiler: Arc<FunctionCompiler>,
    language: Language,
) -> Result<Linker<StoreData>> {
    let mut linker = Linker::new(engine);
    linker.func_wrap_async("abi", "call", |caller, arguments| Box::new(call(caller, arguments)))?;
    linker.func_wrap("abi", "reply", reply)?;
    linker.func_wrap_async("abi", "wait", |mut caller: Call<'_>, (id,): (u32,)| {
        Box::new(async move { Ok(caller.data_mut().dispatcher()?.wait(id).await) })
    })?;
    linker.func_wrap_async("abi", "next_slice", |caller, ()| Box::new(next_slice(caller)))?;
    linker.func_wrap_async("abi", "compile", move |caller, (address, length)| {
        Box::new(compile(caller, compiler.clone(), language, address, length))
    })?;
    Ok(linker)
}

/// Some bytes of the guest's memory, and the host's state.
fn borrow<'a>(caller: &'a mut Call<'_>, address: u32, length: usize) -> Result<(&'a mut [u8], &'a mut StoreData)> {
    let (memory, state) = caller.data().guest()?.memory.data_and_store_mut(caller);
    let bytes = memory.get_mut(address as usize..).and_then(|rest| rest.get_mut(..length));
    Ok((bytes.ok_or(Trap::MemoryOutOfBounds)?, state))
}

async fn call(mut caller: Call<'_>, (op, a, b, address, length): (u32, i64, i64, u32, u32)) -> Result<i64> {
    let (data, state) = borrow(&mut caller, address, length as usize)?;
    let dispatcher = state.dispatcher()?;
    let result = dispatcher.call(op, a, b, data);
    let owed = std::mem::take(&mut dispatcher.fuel_owed);
    dispatcher.slice.yield_if_over().await;
    if owed > 0 {
        charge(caller, owed).await?;
    }
    Ok(result?)
}

/// As a charge in the guest's own code.
async fn charge(mut caller: Call<'_>, units: u64) -> Result<()> {
    let fuel = caller.data().guest()?.fuel;
    let left = fuel.get(&mut caller).unwrap_i64().saturating_sub_unsigned(units);
    fuel.set(&mut caller, Val::I64(left))?;
    if left < 0 { next_slice(caller).await } else { Ok(()) }
}

fn reply(mut caller: Call<'_>, address: u32) -> Result<()> {
    let reply = std::mem::take(&mut caller.data_mut().dispatcher()?.reply);
    borrow(&mut caller, address, reply.len())?.0.copy_from_slice(&reply);
    Ok(())
}

async fn next_slice(mut caller: Call<'_>) -> Result<()> {
    let fuel = caller.data().guest()?.fuel;
    let overdrawn = fuel.get(&mut caller).unwrap_i64();
    let state = caller.data_mut();
    let slice = state.reserve.next_slice(overdrawn).ok_or_else(|| state.meter.limits.exceeded(Limit::Fuel))?;
    fuel.set(&mut caller, Val::I64(slice))?;
    caller.data_mut().dispatcher()?.slice.yield_if_over().await;
    Ok(())
}

/// The table slot of the compiled function, or 0.
async fn compile(
    mut caller: Call<'_>,
    compiler: Arc<FunctionCompiler>,
    language: Language,
    address: u32,
    length: u32,
) -> Result<u32> {
    let (request, state) = borrow(&mut caller, address, length as usize)?;
    state.dispatcher()?.slice.yield_if_over().await;
    if state.samples_until_hot == NEVER_HOT
        || state.compile_requests == COMPILED_SLOTS
        || request.len() > MAX_REQUEST_BYTES
    {
        return Ok(0);
    }
    state.compile_requests += 1;
    match compiler.module(language, request, &state.compile_wait).await {
        Some(module) => install(&mut caller, &module).await,
        None => Ok(0),
    }
}

/// Gives `module` the interpreter's memory and exports, and nothing of the host's.
async fn install(caller: &mut Call<'_>, module: &Module) -> Result<u32> {
    let Guest { code, memory, .. } = caller.data().guest()?;
    let provide = |name| match name {
        MEMORY => Ok(Extern::Memory(memory)),
        _ => code.get_export(&mut *caller, name).with_context(|| format!("the interpreter lacks `{name}`")),
    };
    let imports = module.imports().map(|import| import.name()).map(provide).collect::<Result<Vec<_>>>()?;
    let function = Instance::new_async(&mut *caller, module, &imports).await?.get_func(&mut *caller, ENTRY);
    let table = code.get_table(&mut *caller, TABLE).context("the interpreter has no table")?;
    let slot = table.size(&*caller) as u32 - caller.data().compile_requests;
    table.set(caller, slot.into(), Ref::Func(function))?;
    Ok(slot)
}
