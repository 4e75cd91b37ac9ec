//! Writes the Wasm of a function. Each module adds the methods for its subject to [`Translator`].
//!
//! A method whose name starts with `load` leaves a value on Wasm's own stack. `push`, `pop` and `peek` are about the
//! operand stack of the bytecode.

mod arithmetic;
mod boxing;
mod builtins;
mod calls;
mod conditions;
mod elements;
mod exits;
mod frames;
mod instructions;
mod iteration;
mod jumps;
mod properties;
mod stack;
mod translator;
mod variables;

use self::translator::{Knowledge, Translator};
use super::blocks::Blocks;
use super::request::Function;
use crate::refusal::Refusal;

/// Each pass learns what one more round of the loops does.
const MAX_PASSES: usize = 24;
/// Of a function with more instructions, only the loops are compiled, if it has any. Cranelift's time grows with size.
const LONGEST_COMPILED_WHOLE: usize = 700;

pub(super) fn translate(function: &Function, blocks: &Blocks) -> Result<Vec<u8>, Refusal> {
    if function.is_coroutine && !blocks.has_entries() {
        return Err(Refusal("the coroutine has no loop to enter"));
    }
    let mut knowledge = settled_knowledge(function, blocks)?;
    let only_loops =
        function.is_coroutine || (blocks.has_entries() && function.instructions.len() > LONGEST_COMPILED_WHOLE);
    let mut translator = Translator::new(function, blocks, &mut knowledge);
    translator.function_body(only_loops)?;
    translator.write_exits();
    translator.wasm.finish()
}

fn settled_knowledge(function: &Function, blocks: &Blocks) -> Result<Knowledge, Refusal> {
    let mut knowledge = Knowledge::new(blocks);
    for _ in 0..MAX_PASSES {
        Translator::new(function, blocks, &mut knowledge).function_body(false)?;
        let is_settled = !std::mem::take(&mut knowledge.has_changed);
        if is_settled && !(function.guesses && knowledge.guess_floats()) {
            return Ok(knowledge);
        }
    }
    Err(Refusal("the function's types do not settle"))
}
