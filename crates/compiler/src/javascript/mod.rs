//! Compiles a function of QuickJS's bytecode. Its runtime is `crates/guests/glue/javascript/compiled`.
//!
//! The code keeps a frame that the interpreter can take over at any instruction, and leaves to it for an exception, an
//! `await`, a rare opcode or a wrong guess. The interpreter enters again at the head of a loop.
//!
//! - Variables are always up to date in the frame. Those known to be integers or floats are in Wasm locals too.
//! - The operand stack exists only while compiling, as a list of [`value::Value`]s that tell what each is, where it is,
//!   and whether it holds a reference of its own. It reaches memory for calls and exits.
//! - What is known at the start of a block is what holds on every jump to it. The function is translated again until
//!   that no longer changes.
//!
//! [`request`], [`operation`] and [`blocks`] read the bytecode, and [`translate`] writes the Wasm.

mod blocks;
mod helpers;
mod layout;
mod operation;
mod operators;
mod request;
mod state;
mod translate;
mod value;

use crate::refusal::Refusal;

pub(crate) fn compile(request: &[u8]) -> Result<Vec<u8>, Refusal> {
    let function = request::parse(request)?;
    translate::translate(&function, &blocks::Blocks::new(&function)?)
}
