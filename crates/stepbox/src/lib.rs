//! Runs the steps of a flow in fresh, fuel-limited WebAssembly sandboxes.
//!
//! A [`Step`] is JavaScript, TypeScript, Python or a Wasm component. An [`Executor`] prepares it
//! once, and each run then starts from fresh state, under [`Limits`] and with no [`Grants`] unless
//! you give some. Every run ends in a [`Record`]. A [`Session`] keeps its state from turn to turn.
//! A program that offers stepbox to users or models of its own can start from a [`Service`], as the
//! command, the MCP server and the packages for Python and Node do.
//!
//! ```
//! use stepbox::{Config, Executor, Language, RunOptions, Step};
//!
//! # #[tokio::main] async fn main() -> Result<(), stepbox::StepError> {
//! let executor = Executor::new(Config::default())?;
//! let step = Step::new(Language::TypeScript, "export const main = (a: number, b: number) => a + b");
//! let mut options = RunOptions::default();
//! options.limits.timeout = std::time::Duration::from_secs(1);
//! let add = executor.prepare(&step, &options).await?;
//!
//! let record = add.run(r#"{"a": 19, "b": 23}"#, &options).await;
//! assert_eq!(record.result.get(), "42");
//! # Ok(()) }
//! ```
//!
//! The futures need a Tokio runtime with its timer, and its I/O driver if steps use the network.
//! Dropping one cancels its run.
//!
//! Later releases may add fields, variants, and methods of [`Catalog`] that have a default. What is
//! hidden from these pages serves the `stepbox` command, and may change in any release.

// From the bottom up. No module uses one that stands in a later group.
mod binary;
mod imports;
mod items;
mod json;
mod paths;
mod tasks;
mod time;

mod arrivals;
mod config;
mod event;
mod files;
mod gate;
mod model_text;
mod record;
mod schema;
mod secrets;
mod session_limits;
mod setup_faults;
mod shared_args;
mod step;
mod tool_signature;
mod tool_spec;
mod tools;
mod variables;

mod flow;
mod overrides;
mod store;
mod target;
mod workspace;

mod context;
mod options;
mod settings;

mod agent;
mod host;
mod mcp_servers;

mod engine;

mod batch;
mod import;
mod page;
mod session;
mod testkit;
mod validate;

mod executor;
mod service;

mod code_tool;

pub use stepbox_policy::{
    Access, Author, Compile, ErrorKind, Fix, Grants, InvalidSetting, Limits, Mount, Need, Network, ObjectStorage,
    StepError, UnknownArguments,
};
pub use stepbox_source::Language;

pub use self::batch::{Batch, BatchFiles, BatchRequest, BatchSummary, RowOutcome};
#[doc(hidden)] // For the command and its workers.
pub use self::batch::{Ending, FileBatch, Pace, Pacer, Progress};
pub use self::code_tool::CodeTool;
pub use self::config::Config;
pub use self::engine::ResumeRequest;
pub use self::event::Event;
pub use self::executor::{Executor, PreparedStep};
pub use self::files::{Files, OutputFile};
pub use self::flow::{Flow, FlowOptions};
pub use self::gate::{Decision, Gate, Question, Rule};
pub use self::import::ImportRequest;
pub use self::mcp_servers::McpServers;
pub use self::options::RunOptions;
pub use self::overrides::{Answer, Stubs, Test};
pub use self::record::{Argument, Call, Mode, Record, Status, StepRecord, Usage, Warning};
pub use self::service::{Code, Service, StepRequest, Wording};
pub use self::session::Session;
pub use self::settings::{Settings, SettingsError};
pub use self::step::Step;
pub use self::store::{Interaction, RunState, Store, StoreError, StoredRun};
pub use self::target::Target;
pub use self::testkit::{CaseOutcome, CaseReport, Difference, Replay, SavedCase, StepInputs, TestReport, Unreached};
pub use self::tool_spec::ToolSpec;
pub use self::tools::{Tool, Tools};
pub use self::validate::{Diagnostic, Severity};
pub use self::variables::Variables;
pub use self::workspace::{Catalog, LoadError, Workspace};
#[doc(hidden)] // For the front ends.
pub use self::{arrivals::Arrival, imports::Survey, workspace::Requirements};
