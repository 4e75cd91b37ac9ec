//! The part of the Python and Node packages that knows neither language. All that crosses is JSON text, bytes and
//! opaque [`Handle`]s.
//!
//! A package makes an [`Engine`], has it build [options](Engine::options) from JSON and [`Callbacks`], and then sends
//! [`Request`]s to [`Engine::perform`]. Dropping that future cancels the operation. A run that fails is still `Ok`,
//! with a failed record. An `Err` is a mistake of the caller or a fault, and [`error_json`] gives it the form of a
//! record's `error`.
//!
//! [`Engine::new`], [`Engine::options`], [`load_code`] and [`load_path`] block, and need no runtime.
//!
//! # Operations
//!
//! | Operation | Handle | Request | Output |
//! |---|---|---|---|
//! | `load_code` | | `code`, or else `bytes`; `{language, entrypoint?}` | a target |
//! | `load_path` | | `{path, trusted}` | a target |
//! | `run` | target | the arguments; `files` | a record |
//! | `prepare`, `schema` | target | | the JSON Schema of its arguments. `prepare` also speeds up later runs |
//! | `describe` | target | | its description in the workspace, as a JSON string |
//! | `step` | flow | `{id, …}`, with the fields of `StepPayload` in `targets.rs` | a record |
//! | `batch` | target | `{input, output, …}`, with the fields of `Payload` in `batch.rs` | a summary |
//! | `record`, `cancel` | | `{run_id}` | a record |
//! | `resume` | | `{run_id, from_failed}` | a record |
//! | `interactions` | | `{run_id}` | a list |
//! | `answer` | | `{run_id, interaction, answer: {value, approver, deny}}` | a record |
//! | `open_session` * | | `{language}` | a session |
//! | `turn` | session | `code`; the arguments; `files` | a record |
//! | `fork` | session | | a session |
//! | `save` | session | | one blob |
//! | `restore` | | `bytes` | a session |
//! | `cancelled_turn` * | session | | a record, or `null` |
//! | `close_session` * | session | | `null` |
//! | `code_tool` * | | | a code tool |
//! | `code_tool_spec` | code tool | | `{name, description, input_schema}` |
//! | `call_code_tool` | code tool | the model's arguments | a record |
//! | `end_session` * | code tool | `{name}` | `null` |
//! | `end_sessions` * | code tool | | `null` |
//! | `connect` | | `{"mcpServers": {…}}` | servers, and their warnings as a list |
//! | `connect_file` | | `{path}` | the same |
//! | `close_servers` | servers | | `null` |
//!
//! JSON in the third column is the request's `payload`. The operations with a star neither wait nor read, so
//! [`Engine::perform_now`] offers them without a future too. With a session comes its language, as a JSON string.
//! With a record come the contents of its `files`, as blobs in the same order.
//!
//! # Bytes
//!
//! In JSON, bytes are `{"$bytes": "BASE64"}`. That form is for the arguments of `load_code`'s targets and of turns, and
//! for what a tool returns. `load_path`'s targets take plain base64 text. A record's `result` has plain base64 text
//! too, and [`Output::tagged_result`] has the other form. A tool gets tagged bytes if its settings ask for them.

mod batch;
mod callbacks;
mod config;
mod engine;
mod errors;
mod files;
mod handle;
mod model;
mod options;
mod request;
mod servers;
mod sessions;
mod stored_runs;
mod targets;

pub use self::callbacks::{Callback, Callbacks, Listener, Reply};
pub use self::engine::Engine;
pub use self::errors::error_json;
pub use self::files::{Content, InputFile};
pub use self::handle::Handle;
pub use self::model::{model_text, tool_arguments, tool_spec};
pub use self::request::{Output, Request};
pub use self::targets::{load_code, load_path};
