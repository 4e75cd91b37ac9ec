//! The entry to the crate, which hands each operation to the module that does the work.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use stepbox::{CodeTool, Executor, RunOptions, Service, Wording};

use crate::callbacks::Callbacks;
use crate::handle::{Handle, Held, Runnable};
use crate::request::{Output, Request};
use crate::{batch, config, files, model, options, servers, sessions, stored_runs, targets};

/// An executor and the place of its store. Clones share them.
#[derive(Clone)]
pub struct Engine {
    executor: Executor,
    state_dir: Option<Arc<Path>>,
}

impl Engine {
    /// `settings` is a JSON object with any of `slots`, `queue_timeout`, `total_memory`, `cache_dir`, `cache_size`,
    /// `state_dir`, `max_sessions`, `session_memory` and `session_idle_timeout`. An amount is a number of units,
    /// seconds or bytes, or text such as `"200ms"` and `"64MiB"`. What is absent or `null` has its default.
    pub fn new(settings: &str) -> Result<Self> {
        let (config, chosen_state_dir) = config::config(settings)?;
        Ok(Self { executor: Executor::new(config)?, state_dir: chosen_state_dir.map(Arc::from) })
    }

    /// The options for runs. `settings` is a JSON object with the fields of `Given` in `options.rs`. The tools of
    /// `servers`, which `connect` gave, join the program's own.
    pub fn options(&self, settings: &str, callbacks: Callbacks, servers: Option<&Handle>) -> Result<RunOptions> {
        let mut options = options::build(settings, callbacks, self.state_dir.as_deref())?;
        if let Some(servers) = servers {
            options.tools.merge(servers.servers()?.tools())?;
        }
        Ok(options)
    }

    /// Performs any of the [operations](crate#operations), on a Tokio runtime with all of its drivers.
    pub async fn perform(
        &self,
        options: &RunOptions,
        wording: &dyn Wording,
        mut request: Request<'_>,
    ) -> Result<Output> {
        let with_files;
        let options = if request.files.is_empty() {
            options
        } else {
            ensure!(matches!(request.operation, "run" | "turn"), "only a run or a turn takes files");
            with_files = Box::pin(files::with_files(options, std::mem::take(&mut request.files))).await?;
            &*with_files
        };
        let service = Service::new(&self.executor, options).worded(wording);
        let record = match request.operation {
            "run" => {
                let Runnable { target, prepared } = request.subject()?.runnable()?;
                match prepared.get() {
                    Some(prepared) => service.run_prepared(prepared, request.payload).await,
                    None => service.run(target, request.payload).await,
                }
            }
            "turn" => {
                let session = request.subject()?.session()?;
                service.run_turn(session, request.code, request.payload).await
            }
            // Boxed, so that runs and turns do not pay for the size of these futures.
            "batch" => return Box::pin(batch::perform(service, options, wording.spelling(), &request)).await,
            _ => return Box::pin(self.perform_rare(service, options, &request)).await,
        };
        Output::of_record(&record)
    }

    async fn perform_rare(&self, service: Service<'_>, options: &RunOptions, request: &Request<'_>) -> Result<Output> {
        let executor = &self.executor;
        let payload = request.payload;
        match request.operation {
            "load_code" => targets::code(service, options, request).await,
            "load_path" => targets::path(service, options, payload).await,
            "prepare" => targets::prepare(executor, options, request.subject()?.runnable()?).await,
            "schema" => targets::schema(executor, request.subject()?.runnable()?).await,
            "describe" => targets::describe(executor, options, request.subject()?.runnable()?).await,
            "step" => targets::run_step(service, options, request.subject()?.runnable()?, payload).await,
            "record" | "interactions" | "cancel" | "answer" | "resume" => {
                stored_runs::perform(service, options, request).await
            }
            "fork" => sessions::fork(request.subject()?.session()?).await,
            "save" => sessions::save(request.subject()?.session()?).await,
            "restore" => sessions::restore(service, request.bytes).await,
            "code_tool_spec" => Output::of(&request.subject()?.code_tool()?.spec(service).await),
            "call_code_tool" => Output::of_record(&request.subject()?.code_tool()?.call(service, payload).await),
            "connect" => servers::connect(payload).await,
            "connect_file" => servers::connect_file(payload).await,
            "close_servers" => Ok(servers::close(request.subject()?.servers()?).await),
            _ => self.perform_now(request),
        }
    }

    /// Performs one of the [operations](crate#operations) that have a star.
    pub fn perform_now(&self, request: &Request<'_>) -> Result<Output> {
        match request.operation {
            "open_session" => sessions::open(&self.executor, request.payload),
            "cancelled_turn" => sessions::cancelled_turn(request.subject()?.session()?),
            "close_session" => Ok(sessions::close(request.subject()?.session()?)),
            "code_tool" => Ok(Output::nothing().with_handle(Handle::new(Held::CodeTool(CodeTool::default())))),
            "end_session" => model::end_session(request.subject()?.code_tool()?, request.payload),
            "end_sessions" => Ok(model::end_sessions(request.subject()?.code_tool()?)),
            other => bail!("there is no operation `{other}`"),
        }
    }
}
