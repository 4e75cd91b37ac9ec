//! The built-in functions that are carried out in place, as long as the step has not replaced them.

use wasm_encoder::ValType;

use super::translator::{Reason, Translator, item_offset};
use crate::javascript::helpers;
use crate::javascript::layout::VALUE_BYTES;
use crate::javascript::value::{Hint, Kind, Place, Value};
use crate::wasm::{Label, Likelihood};

const NOT_OF_MATH: [&str; 5] = ["Math", "push", "values", "next", "charCodeAt"];

impl Translator<'_> {
    /// The built-in with the name that this instruction looks up.
    pub(super) fn named_builtin(&self) -> Option<usize> {
        usize::try_from(self.instruction.operand).ok().filter(|index| *index < self.function.builtins.len())
    }

    pub(super) fn is_builtin(&self, index: Option<usize>, name: &str) -> bool {
        index.and_then(|index| self.function.builtins.get(index)) == Some(&name)
    }

    fn builtin(&self, index: usize) -> Value {
        Value::lasting(Place::Code(item_offset(self.layout.code_builtins, index, VALUE_BYTES)), Hint::Builtin(index))
    }

    pub(super) fn builtin_named(&self, name: &str) -> Value {
        self.builtin(self.function.builtins.iter().position(|known| *known == name).unwrap_or(0))
    }

    /// Guesses that this instruction finds a built-in.
    fn push_builtin(&mut self, index: usize) {
        let (builtin, exit) = (self.builtin(index), self.exit(Reason::WrongGuess));
        self.load_addressed();
        self.load_boxed(builtin);
        self.code().i64_ne();
        self.when(Likelihood::Unlikely, |this| {
            this.load_site();
            this.load_boxed(builtin);
            this.wasm.call(&helpers::FIND_BUILTIN);
            this.code().i32_eqz();
            this.rarely(exit);
        });
        self.push(builtin);
    }

    /// This and the next two tell whether they have dealt with the instruction.
    pub(super) fn push_math(&mut self) -> bool {
        let math = self.named_builtin().filter(|index| self.function.guesses && self.is_builtin(Some(*index), "Math"));
        math.inspect(|index| self.push_builtin(*index)).is_some()
    }

    pub(super) fn push_math_function(&mut self) -> bool {
        let is_of_math = matches!(self.peek(0).hint, Hint::Builtin(object) if self.is_builtin(Some(object), "Math"));
        let is_other = NOT_OF_MATH.iter().any(|name| self.is_builtin(self.named_builtin(), name));
        let function = self.named_builtin().filter(|_| is_of_math && !is_other);
        function.inspect(|index| self.push_builtin(*index)).is_some()
    }

    pub(super) fn call_math(&mut self, count: usize) -> bool {
        let callee = self.peek(count);
        let Hint::Builtin(index) = callee.hint else { return false };
        self.fetch(count);
        let start = self.start_of_top(count);
        let arguments = self.state.stack[start..].to_vec();
        if !arguments.iter().all(|value| value.may_be_number()) {
            return false;
        }
        let other = Some(self.exit(Reason::WrongGuess));
        let result = match (self.function.builtins.get(index).copied().unwrap_or_default(), &arguments[..]) {
            ("min", [_, ..]) => self.extreme(&arguments, true, other),
            ("max", [_, ..]) => self.extreme(&arguments, false, other),
            ("floor" | "ceil" | "trunc" | "round", [value]) if value.kind.is_integer() => *value,
            ("floor", [_]) => self.on_floats(&arguments, other, |code| _ = code.f64_floor()),
            ("ceil", [_]) => self.on_floats(&arguments, other, |code| _ = code.f64_ceil()),
            ("trunc", [_]) => self.on_floats(&arguments, other, |code| _ = code.f64_trunc()),
            ("abs", [_]) => self.on_floats(&arguments, other, |code| _ = code.f64_abs()),
            ("sqrt", [_]) => self.on_floats(&arguments, other, |code| _ = code.f64_sqrt()),
            ("imul", [left, right]) => self.on_bits([*left, *right], other, |code| _ = code.i32_mul()),
            ("pow", [base, exponent]) => self.power([*base, *exponent], other),
            ("round" | "sin" | "cos" | "exp" | "log", [value]) => {
                self.load_boxed(callee);
                self.load_float(*value, other);
                self.wasm.call(&helpers::MATH);
                self.result(Kind::Float)
            }
            _ => return false,
        };
        self.forget(count);
        self.drop_values(2);
        self.push(result);
        true
    }

    fn extreme(&mut self, values: &[Value], is_least: bool, other: Option<Label>) -> Value {
        let of_integers = |this: &mut Self| {
            let best = this.temporary(ValType::I64);
            for (index, value) in values.iter().enumerate() {
                this.load_wide(*value);
                if index > 0 {
                    this.code().local_get(best);
                    this.load_wide(*value);
                    this.code().local_get(best);
                    let mut code = this.code();
                    if is_least {
                        code.i64_lt_s().select()
                    } else {
                        code.i64_gt_s().select()
                    };
                }
                this.code().local_set(best);
            }
            this.code().local_get(best);
            if values.iter().any(|value| value.kind == Kind::Wide) {
                return this.result(Kind::Wide);
            }
            this.code().i32_wrap_i64();
            this.result(Kind::Int)
        };
        // Wasm's two instructions treat NaN and -0 as JavaScript does.
        let of_floats = |this: &mut Self| {
            this.on_floats(values, other, |code| {
                (1..values.len()).for_each(|_| _ = if is_least { code.f64_min() } else { code.f64_max() });
            })
        };
        if values.iter().all(|value| value.kind.is_integer()) {
            of_integers(self)
        } else if values.iter().any(|value| value.kind == Kind::Float) {
            of_floats(self)
        } else {
            let checked = |this: &mut Self, slow| {
                this.expect_integers(values, slow);
                let best = of_integers(this);
                this.load_boxed(best);
            };
            self.integer_or_float(values, other, checked, of_floats)
        }
    }

    /// For a method with one argument. Sets `result`, frees the argument and jumps to `done`, or else goes on.
    pub(super) fn call_known_method(&mut self, result: u32, done: Label) {
        let (object, callee, argument) = (self.peek(2), self.peek(1), self.peek(0));
        let Hint::NamedAs(index) = callee.hint else { return };
        let pushes = self.is_builtin(Some(index), "push");
        if !pushes && !self.is_builtin(Some(index), "charCodeAt") {
            return;
        }
        let other = self.wasm.label();
        self.load_boxed(callee);
        self.load_boxed(self.builtin(index));
        self.code().i64_ne();
        self.rarely(other);
        if pushes {
            self.load_boxed(object);
            self.load_boxed(argument);
            self.wasm.call(&helpers::PUSH);
            self.code().i64_extend_i32_u().local_tee(result).i64_eqz();
            self.rarely(other);
            self.release(argument);
        } else {
            let index = self.index(argument, other);
            self.load_character(object, index, other);
            self.code().i64_extend_i32_u().local_set(result);
        }
        self.wasm.jump(done);
        self.wasm.place(other);
    }
}
