//! The shape of most instructions: inline paths for common operands, and then a helper for all others.

use super::emitter::Emitter;
use super::values::Value;
use crate::wasm::{Label, Likelihood};

/// Where an inline path goes if an operand is not of its kind.
#[derive(Clone, Copy)]
pub(super) struct Otherwise(pub(super) Label, pub(super) Likelihood);

impl Otherwise {
    pub(super) fn rarely(label: Label) -> Self {
        Self(label, Likelihood::Unlikely)
    }
}

impl Emitter<'_> {
    pub(super) fn divert(&mut self, otherwise: Otherwise) {
        self.wasm.jump_if(otherwise.0, otherwise.1);
    }

    /// Emits an inline path for each of `cases`, and then the general one. They all end here.
    ///
    /// `inline` gets where to go for operands of another case, and the label of the general path. `operands` are
    /// released after it, unless they were unboxed numbers.
    pub(super) fn with_inline_paths<T: Copy>(
        &mut self,
        cases: &[T],
        operands: &[Value],
        mut inline: impl FnMut(&mut Self, T, Otherwise, Label),
        general: impl FnOnce(&mut Self),
    ) {
        let (slow, inlined, done) = (self.wasm.label(), self.wasm.label(), self.wasm.label());
        if let Some((last, others)) = cases.split_last() {
            for case in others {
                let next = self.wasm.label();
                inline(self, *case, Otherwise(next, Likelihood::Unknown), slow);
                self.wasm.jump(inlined);
                self.wasm.place(next);
            }
            inline(self, *last, Otherwise::rarely(slow), slow);
            self.wasm.place(inlined);
            self.release_checked(operands);
            self.wasm.jump(done);
        }
        self.wasm.place(slow);
        self.prepare_for_helper();
        general(self);
        self.wasm.place(done);
    }

    /// `inline` gets the label of the general path, and releases its own operands.
    pub(super) fn with_inline_path(&mut self, inline: impl Fn(&mut Self, Label), general: impl FnOnce(&mut Self)) {
        self.with_optional_path(Some(inline), general);
    }

    pub(super) fn with_optional_path(
        &mut self,
        inline: Option<impl Fn(&mut Self, Label)>,
        general: impl FnOnce(&mut Self),
    ) {
        let paths = inline.as_ref();
        self.with_inline_paths(paths.as_slice(), &[], |this, inline, _, slow| inline(this, slow), general);
    }

    /// Releases the operands of an inline path. It has checked that those which were computed are unboxed.
    pub(super) fn release_checked(&mut self, operands: &[Value]) {
        for operand in operands.iter().filter(|operand| !matches!(operand, Value::Computed(_))) {
            self.release(*operand);
        }
    }

    /// Releases the operands from which `result` was read, and secures it if one of them is freed.
    pub(super) fn release_sources(&mut self, operands: &[Value], result: Value) {
        self.push(result);
        self.release_checked(operands);
        self.stack.pop();
    }
}
