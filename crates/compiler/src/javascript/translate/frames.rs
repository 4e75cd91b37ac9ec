//! The start and the end of a call, and the entries at loops.

use wasm_encoder::ValType;

use super::translator::{CODE, ENTRY, FRAME, Reason, Role, Translator, at};
use crate::javascript::helpers;
use crate::javascript::layout::{boxed, tag};
use crate::javascript::state::{State, Variable};
use crate::javascript::value::{Hint, Kind, Owner, Value};
use crate::wasm::{Helper, Label, Likelihood};

/// With more variables to free than this, a return calls the runtime.
const MOST_FREED_INLINE: usize = 4;

impl Translator<'_> {
    pub(super) fn prologue(&mut self) {
        let layout = self.layout;
        if self.function.uses_outer_variables() {
            let references = self.local(Role::References, ValType::I32);
            self.code().local_get(FRAME).i32_load(at(layout.frame_closure));
            self.code().i32_load(at(layout.closure_references)).local_set(references);
        }
        self.code().local_get(ENTRY);
        self.when(Likelihood::Unlikely, Self::enter_at_loops);

        let variable = |(index, is_captured): (usize, &bool)| {
            let is_unknown = *is_captured || index < self.function.argument_count;
            if is_unknown { Variable::UNKNOWN } else { Variable { kind: Kind::Plain, is_initialized: true } }
        };
        let variables = self.function.is_captured.iter().enumerate().map(variable).collect();
        self.state = State { variables, stack: Vec::new() };
        if self.function.is_coroutine {
            self.reach(0);
            self.code().unreachable();
        } else {
            self.open_frame();
            self.jump(0);
        }
    }

    pub(super) fn load_runtime(&mut self) {
        let offset = self.layout.code_runtime;
        self.code().local_get(CODE).i32_load(at(offset));
    }

    /// The caller has set the closure, the arguments, `this` and whether it constructs.
    fn open_frame(&mut self) {
        let (layout, is_strict) = (self.layout, self.function.is_strict);
        self.load_runtime();
        let runtime = self.save(ValType::I32);
        self.load_address((FRAME, layout.frame_margin.wrapping_add(self.function.frame_bytes)));
        let limit = self.save(ValType::I32);
        self.code().local_get(limit).local_get(runtime).i32_load(at(layout.runtime_c_stack)).i32_gt_u();
        self.when(Likelihood::Unlikely, |this| {
            this.wasm.call(&helpers::OVERFLOW);
            this.code().return_();
        });
        let mut code = self.code();
        code.local_get(runtime).local_get(limit).i32_store(at(layout.runtime_stack_limit));
        code.local_get(FRAME).i32_const(is_strict.into()).i32_store8(at(layout.frame_is_strict));
        code.local_get(FRAME).i32_const(0).i32_store(at(layout.frame_position));
        code.local_get(FRAME)
            .local_get(runtime)
            .i32_load(at(layout.runtime_frame))
            .i32_store(at(layout.frame_previous));
        code.local_get(runtime).local_get(FRAME).i32_store(at(layout.runtime_frame));
        if self.has_entries {
            let locals = self.local(Role::Locals, ValType::I32);
            self.load_address((FRAME, layout.frame_header));
            self.code().local_set(locals);
        }
        for index in 0..self.function.local_count() {
            let (base, offset) = self.local_address(index);
            self.code().local_get(base).i64_const(boxed(tag::UNDEFINED, 0)).i64_store(at(offset));
        }
        if self.function.has_captures {
            self.call_with_frame(&helpers::OPEN_CAPTURES);
        }
    }

    /// The runtime finds the variables by this field.
    pub(super) fn store_locals_address(&mut self) {
        let (field, address) = (self.layout.frame_variables, self.local_address(0));
        self.code().local_get(FRAME);
        self.load_address(address);
        self.code().i32_store(at(field));
    }

    fn call_with_frame(&mut self, helper: &Helper) {
        self.store_locals_address();
        self.code().local_get(FRAME);
        self.wasm.call(helper);
    }

    fn decline(&mut self, reason: Reason) {
        self.code().i64_const(boxed(tag::EXCEPTION, reason as u32)).return_();
    }

    fn enter_at_loops(&mut self) {
        let (wrong, field) = (self.wasm.label(), self.layout.frame_variables);
        let locals = self.local(Role::Locals, ValType::I32);
        self.code().local_get(FRAME).i32_load(at(field)).local_set(locals);
        for (index, block) in self.blocks.0.iter().enumerate().filter(|(_, block)| block.is_entry) {
            let Some(state) = self.knowledge.states[index].clone() else { continue };
            self.code().local_get(ENTRY).i32_const(block.position as i32 + 1).i32_eq();
            self.when(Likelihood::Unknown, |this| {
                for (index, variable) in state.variables.into_iter().enumerate() {
                    this.busy_temporaries.clear();
                    this.adopt_variable(index, variable, wrong);
                }
                this.wasm.jump(this.labels[index]);
            });
        }
        self.decline(Reason::NoEntry);
        self.wasm.place(wrong);
        self.decline(Reason::WrongEntry);
    }

    /// Jumps to `wrong` unless the interpreter's variable is what the loop expects.
    fn adopt_variable(&mut self, index: usize, expected: Variable, wrong: Label) {
        if expected == Variable::UNKNOWN {
            return;
        }
        let value = self.read_boxed(index);
        match expected.kind {
            Kind::Bool => self.expect_tag(value, tag::BOOL, wrong),
            Kind::Int => self.expect_tag(value, tag::INT, wrong),
            Kind::Wide | Kind::Float | Kind::Number => self.expect_number(value, wrong),
            Kind::Plain => {
                self.load_is_counted(value);
                self.rarely(wrong);
            }
            Kind::Any => {}
        }
        if expected.is_initialized && matches!(expected.kind, Kind::Plain | Kind::Any) {
            self.load_is_uninitialized(value);
            self.rarely(wrong);
        }
        self.keep_unboxed(index, value, expected.kind);
    }

    pub(super) fn push_this(&mut self) {
        self.leave_if_entered();
        let field = self.layout.frame_this;
        self.code().local_get(FRAME).i64_load(at(field));
        let this = Value::lasting(self.result(Kind::Any).place, Hint::None);
        if !self.function.is_strict {
            let exit = self.exit(Reason::Unsupported);
            self.expect_tag(this, tag::OBJECT, exit);
        }
        self.push(this);
    }

    pub(super) fn check_constructor(&mut self) {
        self.leave_if_entered();
        let (field, exit) = (self.layout.frame_is_constructor, self.exit(Reason::Unsupported));
        self.code().local_get(FRAME).i32_load8_u(at(field)).i32_eqz();
        self.rarely(exit);
    }

    /// Returns the top value.
    pub(super) fn epilogue(&mut self) {
        let first_local = self.function.argument_count;
        let is_counted = |index: &usize| self.state.variables[*index].kind == Kind::Any;
        let mut counted: Vec<_> = (first_local..self.state.variables.len()).filter(is_counted).collect();
        let frees_inline = counted.len() <= MOST_FREED_INLINE && !self.function.has_captures;
        match self.peek(0).owner {
            // The variable's reference goes to the caller.
            Owner::Variable(lender) if frees_inline && lender >= first_local => {
                counted.retain(|other| *other != lender)
            }
            _ => _ = self.own(0),
        }
        let result = self.pop();
        if frees_inline {
            for index in counted {
                let value = self.read_boxed(index);
                self.release(value);
            }
        } else {
            self.call_with_frame(&helpers::FREE_VARIABLES);
        }
        self.drop_values(self.depth());

        let layout = self.layout;
        self.load_runtime();
        let runtime = self.save(ValType::I32);
        self.code().local_get(runtime).local_get(FRAME).i32_load(at(layout.frame_previous));
        self.code().i32_store(at(layout.runtime_frame)).local_get(runtime);
        self.load_address((FRAME, layout.frame_margin));
        self.code().i32_store(at(layout.runtime_stack_limit));
        self.load_boxed(result);
        self.code().return_();
    }
}
