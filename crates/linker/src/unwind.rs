//! Turns Wasm's first form of exceptions, which wheels use and Wasmtime does not run, into branches.
//!
//! A throw sets two globals and branches to the nearest landing. Every call that may throw is followed by a
//! test of them. A function's last landing returns zeroes to its caller.
//!
//! ```text
//! try (result T)      block (result T)         the label of the `try`
//!   BODY                block BODY br 1 end    its landing
//! catch TAG             block                  the landing of a catch that does not match
//!   HANDLER               if not TAG br 0; HANDLER; br 1
//!                       end
//! end                   br NEXT_LANDING
//!                     end
//! ```

use anyhow::{Context, Result};
use wasm_encoder::{BlockType, InstructionSink};
use wasmparser::{Operator, ValType};

/// The tag of the exception in flight, or 0.
const THROWN: u32 = 1;
/// The address that was thrown.
const PAYLOAD: u32 = 2;
pub(crate) const GLOBALS: [u32; 2] = [THROWN, PAYLOAD];
/// A handler keeps both, for `rethrow`.
pub(crate) const LOCALS_PER_CATCH: u32 = 2;

pub(crate) fn tag_number(name: &str) -> Option<i32> {
    ["__cpp_exception", "__c_longjmp"].iter().zip(1..).find_map(|(known, number)| (*known == name).then_some(number))
}

/// For after a call in code that exceptions cannot pass through.
pub(crate) fn stop_if_thrown(code: &mut InstructionSink<'_>, uncaught: u32) {
    code.global_get(THROWN).if_(BlockType::Empty).call(uncaught).unreachable().end();
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Plain,
    Trying,
    Catching,
}

/// A block of the input. Levels count the blocks of the output from the outside, and the function's is 0.
#[derive(Clone, Copy)]
struct Frame {
    kind: Kind,
    label: u32,
    /// The level of the block that a throw in here leaves.
    landing: u32,
    /// How many handlers this is inside, counting itself.
    handlers: u32,
}

pub(crate) struct Unwinder<'a> {
    frames: Vec<Frame>,
    first_free_local: u32,
    most_handlers: u32,
    results: &'a [ValType],
    tags: &'a [&'a str],
}

impl<'a> Unwinder<'a> {
    pub(crate) fn new(out: &mut Vec<u8>, first_free_local: u32, results: &'a [ValType], tags: &'a [&'a str]) -> Self {
        InstructionSink::new(out).block(BlockType::Empty);
        let function = Frame { kind: Kind::Trying, label: 0, landing: 1, handlers: 0 };
        Self { frames: vec![function], first_free_local, most_handlers: 0, results, tags }
    }

    pub(crate) fn extra_locals(&self) -> u32 {
        self.most_handlers * LOCALS_PER_CATCH
    }

    fn frame(&self, depth: u32) -> Frame {
        self.frames[self.frames.len() - 1 - depth as usize]
    }

    fn level(&self) -> u32 {
        let Frame { kind, label, .. } = self.frame(0);
        label + u32::from(kind != Kind::Plain)
    }

    fn to_label(&self, depth: u32) -> u32 {
        self.level() - self.frame(depth).label
    }

    fn to_landing(&self) -> u32 {
        self.level() - self.frame(0).landing
    }

    /// The first of the two locals of a handler.
    fn saved(&self, handler: Frame) -> u32 {
        self.first_free_local + (handler.handlers - 1) * LOCALS_PER_CATCH
    }

    fn tag(&self, index: u32) -> Result<i32> {
        tag_number(self.tags[index as usize]).context("an exception is of an unknown kind")
    }

    /// Writes `operator` if it has to change, and says whether it did.
    pub(crate) fn replace(&mut self, operator: &Operator<'_>, out: &mut Vec<u8>) -> Result<bool> {
        let code = &mut InstructionSink::new(out);
        match *operator {
            Operator::Br { relative_depth } => drop(code.br(self.to_label(relative_depth))),
            Operator::BrIf { relative_depth } => drop(code.br_if(self.to_label(relative_depth))),
            Operator::BrTable { ref targets } => {
                let labels = targets.targets().map(|depth| Ok(self.to_label(depth?))).collect::<Result<Vec<_>>>()?;
                code.br_table(labels, self.to_label(targets.default()));
            }
            Operator::Throw { tag_index } => {
                code.global_set(PAYLOAD).i32_const(self.tag(tag_index)?).global_set(THROWN).br(self.to_landing());
            }
            Operator::Rethrow { relative_depth } => {
                let saved = self.saved(self.frame(relative_depth));
                code.local_get(saved).global_set(THROWN).local_get(saved + 1).global_set(PAYLOAD).br(self.to_landing());
            }
            Operator::Catch { tag_index } => self.begin_handler(Some(self.tag(tag_index)?), code),
            Operator::CatchAll => self.begin_handler(None, code),
            Operator::End if self.frames.len() == 1 => self.end_function(code),
            Operator::End => self.end_block(0, code),
            Operator::Delegate { relative_depth } => self.end_block(relative_depth, code),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Adds what must come after an `operator` that was written as it is.
    pub(crate) fn follow(&mut self, operator: &Operator<'_>, may_throw: bool, out: &mut Vec<u8>) {
        let code = &mut InstructionSink::new(out);
        let inner = Frame { kind: Kind::Plain, label: self.level() + 1, ..self.frame(0) };
        match operator {
            Operator::Block { .. } | Operator::Loop { .. } | Operator::If { .. } => self.frames.push(inner),
            Operator::Try { .. } => {
                code.block(BlockType::Empty);
                self.frames.push(Frame { kind: Kind::Trying, landing: inner.label + 1, ..inner });
            }
            _ if may_throw => drop(code.global_get(THROWN).br_if(self.to_landing())),
            _ => {}
        }
    }

    fn begin_handler(&mut self, tag: Option<i32>, code: &mut InstructionSink<'_>) {
        let (outer, label) = (self.frame(1), self.frame(0).label);
        let handler = Frame { kind: Kind::Catching, label, landing: outer.landing, handlers: outer.handlers + 1 };
        self.frames.pop();
        self.frames.push(handler);
        self.most_handlers = self.most_handlers.max(handler.handlers);

        code.br(1).end().block(BlockType::Empty);
        if let Some(tag) = tag {
            code.global_get(THROWN).i32_const(tag).i32_ne().br_if(0).global_get(PAYLOAD);
        }
        let saved = self.saved(handler);
        code.global_get(THROWN).local_set(saved).global_get(PAYLOAD).local_set(saved + 1);
        code.i32_const(0).global_set(THROWN);
    }

    /// What a `try` does not catch goes on as if it were thrown in the block `depth` further out.
    fn end_block(&mut self, depth: u32, code: &mut InstructionSink<'_>) {
        let Frame { kind, label, .. } = self.frame(0);
        self.frames.pop();
        if kind != Kind::Plain {
            code.br(1).end().br(label - self.frame(depth).landing);
        }
        code.end();
    }

    fn end_function(&self, code: &mut InstructionSink<'_>) {
        code.return_().end();
        for result in self.results {
            match result {
                ValType::I64 => code.i64_const(0),
                ValType::F32 => code.f32_const(0.0.into()),
                ValType::F64 => code.f64_const(0.0.into()),
                ValType::V128 => code.v128_const(0),
                // A package's functions return no references.
                ValType::I32 | ValType::Ref(_) => code.i32_const(0),
            };
        }
        code.end();
    }
}
