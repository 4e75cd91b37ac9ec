//! Decodes bytecode into instructions.

use super::opcodes::*;
use super::operation::{Comparison, Condition, Generic, Instruction, Intrinsic, Operation, Operator};
use super::request::{Literal, Request};
use crate::refusal::Refusal;

const BAD_ARGUMENT: Refusal = Refusal("an instruction has a bad argument");
/// This keeps the time to make native code under about 200 ms.
const MAX_INSTRUCTIONS: usize = 1200;
/// The glue keeps a bit for each argument of a call. CPython unpacks longer lists from a tuple.
const MAX_CALL_ARGUMENTS: u32 = 30;
/// `BINARY_OP`'s argument for `left[right]`.
const SUBSCRIPT: u32 = 26;
const COMPARE_WANTS_BOOL: u32 = 16;
/// In a hint, the other bits are 0 or one more than the number of an intrinsic.
const HINT_BUILTIN: u8 = 128;

/// An instruction as the bytecode has it.
struct Encoded {
    opcode: u8,
    argument: u32,
    hint: u8,
    /// Just past its cache entries, from where a jump counts.
    end: u32,
}

pub(super) fn decode(request: &Request) -> Result<Vec<Instruction>, Refusal> {
    let units = request.bytecode.as_chunks::<2>().0;
    let mut instructions = Vec::new();
    let (mut start, mut prefix) = (0, 0);
    for (offset, &[opcode, low_byte]) in (0..).zip(units) {
        let argument = u32::from(u16::try_from(prefix << 8 | u32::from(low_byte)).map_err(|_| BAD_ARGUMENT)?);
        match opcode {
            CACHE => {}
            EXTENDED_ARG => prefix = argument,
            _ => {
                let mut caches = units.iter().skip(offset as usize + 1).take_while(|[opcode, _]| *opcode == CACHE);
                let end = offset + 1 + caches.clone().count() as u32;
                let encoded = Encoded { opcode, argument, hint: caches.next().map_or(0, |[_, hint]| *hint), end };
                let operations = encoded.operations(request)?.into_iter();
                instructions.extend(operations.map(|operation| Instruction { operation, start, offset }));
                (start, prefix) = (end, 0);
            }
        }
    }
    if instructions.len() > MAX_INSTRUCTIONS {
        return Err(Refusal("the function is too long"));
    }
    resolve_targets(&mut instructions)?;
    Ok(store_before_jumps(&instructions))
}

/// Has each arm of `x = a if b else c` store its own value, since a number is boxed where paths meet.
fn store_before_jumps(instructions: &[Instruction]) -> Vec<Instruction> {
    let (mut result, mut new_indices) = (Vec::new(), Vec::new());
    for mut instruction in instructions.iter().copied() {
        new_indices.push(result.len());
        if let Operation::Jump { target, is_back_edge: false } = &mut instruction.operation
            && let Some([store @ Instruction { operation: Operation::StoreVariable(_), .. }, _, ..]) =
                instructions.get(*target..)
        {
            result.push(Instruction { start: instruction.start, ..*store });
            *target += 1;
        }
        result.push(instruction);
    }
    for target in result.iter_mut().filter_map(|instruction| instruction.operation.target()) {
        *target = new_indices[*target];
    }
    result
}

/// Turns the targets of jumps from code units into indices.
fn resolve_targets(instructions: &mut [Instruction]) -> Result<(), Refusal> {
    let starts: Vec<_> = instructions.iter().map(|instruction| instruction.start as usize).collect();
    for target in instructions.iter_mut().filter_map(|instruction| instruction.operation.target()) {
        let index = starts.partition_point(|start| start < target);
        if starts.get(index) != Some(target) {
            return Err(Refusal("a jump leads to no instruction"));
        }
        *target = index;
    }
    Ok(())
}

impl Encoded {
    fn operations(&self, request: &Request) -> Result<Vec<Operation>, Refusal> {
        let argument = self.argument;
        let variable = |index| if index < request.variable_count { Ok(index) } else { Err(BAD_ARGUMENT) };
        let load = |index| variable(index).map(|index| Operation::LoadVariable { index, is_borrowed: false });
        let borrow = |index| variable(index).map(|index| Operation::LoadVariable { index, is_borrowed: true });
        let store = |index| variable(index).map(Operation::StoreVariable);
        let (first, second) = (argument >> 4, argument & 15);
        Ok(match self.opcode {
            LOAD_FAST => vec![load(argument)?],
            LOAD_FAST_BORROW => vec![borrow(argument)?],
            LOAD_FAST_CHECK => vec![Operation::CheckVariable(argument), load(argument)?],
            LOAD_FAST_AND_CLEAR => vec![Operation::TakeVariable(variable(argument)?)],
            LOAD_FAST_LOAD_FAST => vec![load(first)?, load(second)?],
            LOAD_FAST_BORROW_LOAD_FAST_BORROW => vec![borrow(first)?, borrow(second)?],
            STORE_FAST => vec![store(argument)?],
            STORE_FAST_LOAD_FAST => vec![store(first)?, load(second)?],
            STORE_FAST_STORE_FAST => vec![store(first)?, store(second)?],
            DELETE_FAST => {
                vec![Operation::CheckVariable(variable(argument)?), Operation::TakeVariable(argument), Operation::Pop]
            }
            COPY_FREE_VARS if self.end != 1 || argument > request.variable_count => return Err(BAD_ARGUMENT),
            COPY_FREE_VARS => vec![Operation::CopyClosure(argument)],
            LOAD_DEREF => vec![Operation::LoadCell(variable(argument)?)],
            STORE_DEREF => vec![Operation::StoreCell(variable(argument)?)],
            LOAD_CONST => vec![Operation::LoadConstant(*request.constants.get(argument as usize).ok_or(BAD_ARGUMENT)?)],
            LOAD_GLOBAL => {
                let is_builtin = self.hint & HINT_BUILTIN != 0;
                let load = Operation::LoadGlobal { name: argument >> 1, is_builtin, intrinsic: self.intrinsic() };
                [load].into_iter().chain((argument & 1 != 0).then_some(Operation::PushNull)).collect()
            }
            _ => vec![self.operation().ok_or(BAD_ARGUMENT)?],
        })
    }

    fn intrinsic(&self) -> Option<Intrinsic> {
        Intrinsic::ALL.get(usize::from(self.hint & !HINT_BUILTIN).checked_sub(1)?).copied()
    }

    fn operation(&self) -> Option<Operation> {
        let argument = self.argument;
        let ahead = (self.end + argument) as usize;
        let branch = |condition| Operation::Branch { condition, target: ahead };
        Some(match self.opcode {
            NOP | NOT_TAKEN => Operation::Nothing,
            // With bit 1 it lies in the loop of an `await` or `yield from`, which is interpreted.
            RESUME if argument & 2 != 0 => Operation::Nothing,
            RESUME => Operation::Resume,
            POP_TOP | POP_ITER => Operation::Pop,
            COPY if argument > 0 => Operation::Copy(argument),
            SWAP if argument > 1 => Operation::Swap(argument),
            PUSH_NULL => Operation::PushNull,
            LOAD_SMALL_INT => Operation::LoadSmallInteger(argument.try_into().ok()?),
            LOAD_COMMON_CONSTANT => Operation::LoadConstant(Literal::Other),
            LOAD_ATTR if argument & 1 != 0 => {
                Operation::LoadMethod { name: argument >> 1, intrinsic: self.intrinsic() }
            }
            LOAD_ATTR => Operation::LoadAttribute { name: argument >> 1, intrinsic: self.intrinsic() },
            STORE_ATTR => Operation::StoreAttribute { name: argument },
            STORE_SUBSCR => Operation::StoreItem,
            LIST_APPEND if argument > 0 => Operation::Append { list_depth: argument },
            UNPACK_SEQUENCE => Operation::Unpack(argument),
            BINARY_OP if argument == SUBSCRIPT => Operation::LoadItem,
            BINARY_OP => {
                let operator = *Operator::ALL.iter().chain(&Operator::ALL).nth(argument as usize)?;
                Operation::Binary { operator, code: argument }
            }
            UNARY_NEGATIVE => Operation::Negate,
            COMPARE_OP => Operation::Compare {
                comparison: *Comparison::ALL.get(argument as usize >> 5)?,
                wants_bool: argument & COMPARE_WANTS_BOOL != 0,
            },
            IS_OP => Operation::Is { is_negated: argument != 0 },
            CONTAINS_OP => Operation::Contains { is_negated: argument != 0 },
            TO_BOOL => Operation::ToBool,
            UNARY_NOT => Operation::Not,
            GET_ITER => Operation::GetIterator,
            // It skips the `END_FOR` there.
            FOR_ITER => Operation::Next { exhausted: ahead + 1 },
            JUMP_FORWARD => Operation::Jump { target: ahead, is_back_edge: false },
            JUMP_BACKWARD | JUMP_BACKWARD_NO_INTERRUPT => Operation::Jump {
                target: self.end.checked_sub(argument)? as usize,
                is_back_edge: self.opcode == JUMP_BACKWARD,
            },
            POP_JUMP_IF_TRUE => branch(Condition::True),
            POP_JUMP_IF_FALSE => branch(Condition::False),
            POP_JUMP_IF_NONE => branch(Condition::None),
            POP_JUMP_IF_NOT_NONE => branch(Condition::NotNone),
            CALL | CALL_KW if argument > MAX_CALL_ARGUMENTS => return None,
            CALL => Operation::Call(argument),
            CALL_KW => Operation::CallWithKeywords(argument),
            CALL_FUNCTION_EX => Operation::CallWithUnpacking,
            RETURN_VALUE => Operation::Return,
            RETURN_GENERATOR => Operation::Suspend { effect: 1 },
            YIELD_VALUE if argument == 0 => Operation::Suspend { effect: 0 },
            SEND => Operation::Interpreted { effect: Some(0), target: Some(ahead) },
            _ => self
                .generic()
                .map_or(Operation::Interpreted { effect: self.effect(), target: None }, Operation::Generic),
        })
    }

    fn generic(&self) -> Option<Generic> {
        let argument = self.argument;
        let (helper, peeks, pops, pushes) = match self.opcode {
            BUILD_TUPLE => ("rt_build_tuple", 0, argument, 1),
            BUILD_LIST => ("rt_build_list", 0, argument, 1),
            BUILD_SET => ("rt_build_set", 0, argument, 1),
            BUILD_MAP => ("rt_build_dict", 0, 2 * argument, 1),
            BUILD_SLICE => ("rt_build_slice", 0, argument, 1),
            BUILD_STRING => ("rt_build_string", 0, argument, 1),
            LIST_EXTEND => ("rt_extend_list", argument, 1, 0),
            SET_ADD => ("rt_add_to_set", argument, 1, 0),
            SET_UPDATE => ("rt_update_set", argument, 1, 0),
            MAP_ADD => ("rt_add_to_dict", argument, 2, 0),
            DICT_UPDATE => ("rt_update_dict", argument, 1, 0),
            DICT_MERGE => ("rt_merge_keywords", argument + 3, 1, 0),
            UNPACK_EX => ("rt_unpack_starred", 0, 1, (argument & 255) + 1 + (argument >> 8)),
            BINARY_SLICE => ("rt_load_slice", 0, 3, 1),
            STORE_SLICE => ("rt_store_slice", 0, 4, 0),
            DELETE_SUBSCR => ("rt_delete_item", 0, 2, 0),
            UNARY_INVERT => ("rt_invert", 0, 1, 1),
            CONVERT_VALUE => ("rt_convert", 0, 1, 1),
            FORMAT_SIMPLE => ("rt_format", 0, 1, 1),
            FORMAT_WITH_SPEC => ("rt_format_with_spec", 0, 2, 1),
            CALL_INTRINSIC_1 => ("rt_unary_intrinsic", 0, 1, 1),
            MAKE_CELL => ("rt_make_cell", 0, 0, 0),
            LOAD_SPECIAL => ("rt_load_special", 0, 1, 2),
            MAKE_FUNCTION => ("rt_make_function", 0, 1, 1),
            SET_FUNCTION_ATTRIBUTE => ("rt_set_function_attribute", 0, 2, 1),
            LOAD_NAME => ("rt_load_name", 0, 0, 1),
            STORE_NAME => ("rt_store_name", 0, 1, 0),
            STORE_GLOBAL => ("rt_store_global", 0, 1, 0),
            LOAD_SUPER_ATTR => ("rt_load_super_attribute", 0, 3, 1 + (argument & 1)),
            GET_LEN => ("rt_subject_length", 1, 0, 1),
            MATCH_SEQUENCE => ("rt_match_sequence", 1, 0, 1),
            MATCH_MAPPING => ("rt_match_mapping", 1, 0, 1),
            MATCH_KEYS => ("rt_match_keys", 2, 0, 1),
            MATCH_CLASS => ("rt_match_class", 0, 3, 1),
            _ => return None,
        };
        Some(Generic { helper, argument, peeks, pops, pushes })
    }

    /// For an instruction that is left to the interpreter. The compiler needs it to know the stack of a later loop.
    fn effect(&self) -> Option<i32> {
        Some(match self.opcode {
            GET_ANEXT | IMPORT_FROM | LOAD_BUILD_CLASS | LOAD_LOCALS => 1,
            DELETE_DEREF | DELETE_GLOBAL | DELETE_NAME | SETUP_ANNOTATIONS | YIELD_VALUE => 0,
            GET_AITER | GET_AWAITABLE | GET_YIELD_FROM_ITER | LOAD_FROM_DICT_OR_DEREF | LOAD_FROM_DICT_OR_GLOBALS => 0,
            BUILD_TEMPLATE | CALL_INTRINSIC_2 | DELETE_ATTR | END_SEND | IMPORT_NAME => -1,
            BUILD_INTERPOLATION => -1 - (self.argument & 1) as i32,
            _ => return None,
        })
    }
}
