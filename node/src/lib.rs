//! The native part of the Node package: it carries requests to [`stepbox_bindings`] on other threads, and messages
//! back. `lib/native.js` describes it, and the rest of the package gives it a JavaScript shape.

mod engines;
pub mod messages;
pub mod model;
pub mod objects;
pub mod operations;
mod runtime;
mod wording;
