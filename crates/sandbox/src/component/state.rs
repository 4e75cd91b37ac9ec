//! The store data of a user's component, and the imports that it is linked to.

use std::cell::OnceCell;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use rand::SeedableRng;
use rand::rngs::ChaCha20Rng;
use wasmtime::component::{HasSelf, Linker, ResourceTable};
use wasmtime::{CallHook, CallHookHandler, Engine, StoreContextMut};
use wasmtime_wasi::p2::bindings::{clocks, filesystem};
use wasmtime_wasi::p2::pipe::MemoryInputPipe;
use wasmtime_wasi::{HostWallClock, WasiCtx, WasiCtxView, WasiView, async_trait};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use super::failed_call::FailedCall;
use super::host_calls::{HostCalls, Imports};
use super::http::{Http, check_unsent_requests};
use super::output::Output;
use crate::Run;
use crate::clock::Clock;
use crate::clock_log::Reading;
use crate::fs::{FileSystem, WORKING_DIRECTORY};
use crate::meter::Meter;
use crate::scheduler::Slice;

/// Each handle holds host memory that the guest's limit does not count.
pub(super) const MAX_HANDLES: usize = 1000;
const MAX_RANDOM_BYTES: u64 = 1 << 20;
const MAX_HEADER_BYTES: usize = 32 << 10;

pub(super) struct ComponentState {
    pub(super) meter: Meter,
    pub(super) run: Run,
    pub(super) table: ResourceTable,
    pub(super) clock: Arc<Clock>,
    pub(super) failed_call: FailedCall,
    pub(super) files: OnceCell<FileSystem>,
    pub(super) open_files: Arc<()>,
    http: Http,
    host_calls: HostCalls,
    slice: Slice,
    /// The last host call was to `wasi:http`.
    used_http: bool,
    wasi: WasiCtx,
    wasi_http: WasiHttpCtx,
}

impl ComponentState {
    pub(super) fn new(run: Run, meter: Meter, stdin: Bytes, stdout: Output) -> Self {
        let clock = Arc::new(Clock::new(run.time, run.clock_log.clone()));
        let mut random = ChaCha20Rng::from_seed(run.seed);
        let mut wasi = WasiCtx::builder();
        // Sockets would bypass the network allowlist.
        wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        wasi.stdin(MemoryInputPipe::new(stdin)).stdout(stdout).stderr(Output::Logs(run.host.clone()));
        wasi.arg("step")
            .envs(&run.host.environment())
            .initial_cwd(WORKING_DIRECTORY)
            .wall_clock(WallClock(clock.clone()));
        wasi.insecure_random(ChaCha20Rng::from_rng(&mut random))
            .insecure_random_seed(rand::RngExt::random(&mut random));
        wasi.secure_random(random).max_random_size(MAX_RANDOM_BYTES);

        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_HANDLES);
        let mut wasi_http = WasiHttpCtx::new();
        wasi_http.set_field_size_limit(MAX_HEADER_BYTES);
        let failed_call = FailedCall::default();
        let http = Http::new(run.host.clone(), run.limits, failed_call.clone());
        let host_calls = HostCalls::new(run.host.clone(), failed_call.clone());
        let (files, open_files, slice) = (OnceCell::new(), Arc::default(), Slice::new());
        Self {
            meter,
            run,
            table,
            clock,
            failed_call,
            files,
            open_files,
            http,
            host_calls,
            slice,
            used_http: false,
            wasi: wasi.build(),
            wasi_http,
        }
    }

    pub(super) fn linker(engine: &Engine) -> wasmtime::Result<Linker<Self>> {
        let mut linker = Linker::new(engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
        Imports::add_to_linker::<_, HasSelf<HostCalls>>(&mut linker, |state: &mut Self| &mut state.host_calls)?;
        linker.allow_shadowing(true);
        clocks::monotonic_clock::add_to_linker::<_, HasSelf<Self>>(&mut linker, |state| state)?;
        filesystem::preopens::add_to_linker::<_, HasSelf<Self>>(&mut linker, |state| state)?;
        filesystem::types::add_to_linker::<_, HasSelf<Self>>(&mut linker, |state| state)?;
        Ok(linker)
    }
}

impl WasiView for ComponentState {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for ComponentState {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        self.used_http = true;
        WasiHttpCtxView { hooks: &mut self.http, table: &mut self.table, ctx: &mut self.wasi_http }
    }
}

/// Checks what the last host call left, and makes a guest that loops on them yield, although they cost no fuel.
pub(super) struct BetweenCalls;

#[async_trait]
impl CallHookHandler<ComponentState> for BetweenCalls {
    async fn handle_call_event(
        &self,
        mut store: StoreContextMut<'_, ComponentState>,
        event: CallHook,
    ) -> wasmtime::Result<()> {
        if let CallHook::CallingHost = event {
            let state = store.data_mut();
            if std::mem::take(&mut state.used_http) {
                check_unsent_requests(&mut state.table)?;
            }
            state.slice.yield_if_over().await;
        }
        Ok(())
    }
}

struct WallClock(Arc<Clock>);

impl HostWallClock for WallClock {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        Duration::from_nanos(self.0.read(Reading::Wall))
    }
}
