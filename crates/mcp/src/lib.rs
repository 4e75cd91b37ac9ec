//! A Model Context Protocol server on standard input and output. It translates tool calls for [`stepbox::Service`].
//!
//! This crate is internal to stepbox and makes no promise of stability.

mod actions;
mod approvals;
mod arguments;
mod catalog;
mod files;
mod handler;
mod input;
mod order;
mod replies;
mod server;
mod wording;

pub use self::handler::serve;
pub use self::server::Setup;
