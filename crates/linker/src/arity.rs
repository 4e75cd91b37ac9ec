//! Lets CPython call a package's function that is declared with too few parameters, or too many.
//!
//! That is common for methods and getters, and harmless on other platforms and in Pyodide, but it traps in Wasm.
//! So where CPython calls through a pointer into a package, an adapter first looks up what that function takes.

use wasm_encoder::{BlockType, InstructionSink, MemArg};
use wasmparser::{FuncType, ValType};

/// The most parameters that an adapter passes on. Missing ones are null.
const MOST_PARAMETERS: usize = 3;
/// In the list of arities, a function whose type is of another form.
pub(crate) const OTHER: u8 = u8::MAX;

/// The type of a function that takes `arity` pointers and returns one.
pub(crate) fn type_with(arity: usize) -> FuncType {
    FuncType::new(vec![ValType::I32; arity], [ValType::I32])
}

pub(crate) fn arity_of(ty: &FuncType) -> u8 {
    let arity = ty.params().len();
    if arity <= MOST_PARAMETERS && *ty == type_with(arity) { arity as u8 } else { OTHER }
}

/// The number of arguments, if calls of this type go through an adapter: those of methods, getters and setters.
pub(crate) fn adapted(ty: &FuncType) -> Option<usize> {
    Some(usize::from(arity_of(ty))).filter(|arity| (2..=MOST_PARAMETERS).contains(arity))
}

/// A function that takes `given` arguments and then a table slot. The byte at `arities` plus that slot is its arity.
pub(crate) fn adapter(given: usize, arities: u32, mut number: impl FnMut(&FuncType) -> u32) -> wasm_encoder::Function {
    let mut body = wasm_encoder::Function::new([]);
    let (code, slot) = (&mut body.instructions(), given as u32);
    let mut call = |code: &mut InstructionSink<'_>, arity: usize| {
        for position in 0..arity {
            if position < given {
                code.local_get(position as u32)
            } else {
                code.i32_const(0)
            };
        }
        code.local_get(slot).call_indirect(0, number(&type_with(arity)));
    };
    for arity in (0..=MOST_PARAMETERS).filter(|arity| *arity != given) {
        code.local_get(slot).i32_load8_u(MemArg { offset: arities.into(), align: 0, memory_index: 0 });
        code.i32_const(arity as i32).i32_eq().if_(BlockType::Empty);
        call(code, arity);
        code.return_().end();
    }
    call(code, given);
    code.end();
    body
}
