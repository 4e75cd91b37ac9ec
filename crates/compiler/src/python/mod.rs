//! Compiles CPython 3.14's bytecode. `glue/python/compiled` writes the requests and has the helpers.
//!
//! Compiled code runs on the interpreter's own frame, where the variables stay. So it can start at the head of a loop,
//! and leave any instruction to the interpreter. It never speculates: an instruction has inline paths for common
//! operands, and calls a helper for all others. Between two jump targets, the operand stack is in Wasm locals.
//!
//! `request`, `bytecode` and `flow` read the function. `emitter` and `values` hold the state of the translation,
//! `translate` walks the instructions, and each other module adds one subject to the `Emitter`.

mod arithmetic;
mod attributes;
mod bytecode;
mod calls;
mod comparisons;
mod emitter;
mod exits;
mod extremes;
mod flow;
mod frames;
mod helpers;
mod intrinsics;
mod items;
mod iteration;
mod layout;
mod numbers;
mod opcodes;
mod operation;
mod paths;
mod references;
mod request;
mod translate;
mod values;
mod variables;

use crate::refusal::Refusal;

pub(crate) fn compile(request: &[u8]) -> Result<Vec<u8>, Refusal> {
    let request = request::Request::read(request)?;
    let instructions = bytecode::decode(&request)?;
    let places = flow::analyse(&instructions, request.stack_size)?;
    translate::function(&request, &instructions, &places)
}
