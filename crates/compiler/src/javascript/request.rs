//! Reads the request that the glue's `request.h` writes.

use super::layout::Layout;
use super::operation::{Operation, Scope};
use crate::refusal::Refusal;

pub(super) const MALFORMED: Refusal = Refusal("the request is malformed");
pub(super) const TOO_LARGE: Refusal = Refusal("the function is too large");

const MAX_INSTRUCTIONS: usize = 3500;
const MAX_VARIABLES: usize = 256;

pub(super) struct Function<'a> {
    pub(super) layout: Layout,
    /// The names of the built-ins that the runtime keeps, and of the opcodes.
    pub(super) builtins: Vec<&'a str>,
    opcodes: Vec<&'a str>,
    pub(super) argument_count: usize,
    /// For the arguments and then the local variables, whether a closure can reach each.
    pub(super) is_captured: Vec<bool>,
    pub(super) frame_bytes: u32,
    /// The outer variable that holds the function itself, if it can call itself with its arguments in place.
    pub(super) own_reference: Option<usize>,
    indexed: u32,
    pub(super) is_strict: bool,
    /// Whether it is async or a generator. Then only the interpreter calls it.
    pub(super) is_coroutine: bool,
    pub(super) has_captures: bool,
    /// Whether to assume the usual types, and leave to the interpreter where they are others.
    pub(super) guesses: bool,
    pub(super) instructions: Vec<Instruction>,
}

#[derive(Clone, Copy)]
pub(super) struct Instruction {
    pub(super) operation: Operation,
    pub(super) position: u32,
    pub(super) next_position: u32,
    /// How many values it takes and pushes.
    pub(super) pops: usize,
    pub(super) pushes: usize,
    /// The index of its inline cache or constant, if it has one.
    pub(super) site: u32,
    pub(super) operand: i64,
}

impl Function<'_> {
    pub(super) fn opcode(&self, name: &str) -> i32 {
        self.opcodes.iter().position(|known| *known == name).unwrap_or(0) as i32
    }

    /// Whether the function is thought to index values of this class.
    pub(super) fn indexes(&self, class: u32) -> bool {
        self.indexed >> (class % u32::BITS) & 1 != 0
    }

    pub(super) fn local_count(&self) -> usize {
        self.is_captured.len() - self.argument_count
    }

    pub(super) fn uses_outer_variables(&self) -> bool {
        use Operation::{Get, Put, Set};
        self.instructions
            .iter()
            .any(|it| matches!(it.operation, Get(Scope::Outer, _) | Put(Scope::Outer, _) | Set(Scope::Outer)))
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn bytes(&mut self, count: usize) -> Result<&'a [u8], Refusal> {
        self.0.split_off(..count).ok_or(MALFORMED)
    }

    fn array<const COUNT: usize>(&mut self) -> Result<[u8; COUNT], Refusal> {
        self.bytes(COUNT)?.try_into().map_err(|_| MALFORMED)
    }

    fn number(&mut self) -> Result<u32, Refusal> {
        self.array().map(u32::from_le_bytes)
    }

    fn count(&mut self, most: usize) -> Result<usize, Refusal> {
        Some(self.number()? as usize).filter(|count| *count <= most).ok_or(TOO_LARGE)
    }
}

pub(super) fn parse(request: &[u8]) -> Result<Function<'_>, Refusal> {
    let mut reader = Reader(request);
    let length = reader.count(request.len())?;
    let names = str::from_utf8(reader.bytes(length)?).map_err(|_| MALFORMED)?;
    let mut lines = names.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let (Some(number_names), Some(builtins), Some(opcodes)) = (lines.next(), lines.next(), lines.next()) else {
        return Err(MALFORMED);
    };
    let numbers: Vec<_> = number_names.iter().map(|_| reader.number()).collect::<Result<_, _>>()?;
    let number = |name: &str| numbers.get(number_names.iter().position(|known| *known == name)?).copied();
    let layout = Layout::new(number).filter(|layout| layout.string_length_mask == i32::MAX as u32).ok_or(MALFORMED)?;

    let (argument_count, local_count) = (reader.count(MAX_VARIABLES)?, reader.count(MAX_VARIABLES)?);
    let (frame_bytes, indexed) = (reader.number()?, reader.number()?);
    let own_reference = usize::try_from(reader.number()? as i32).ok();
    let [is_strict, is_coroutine, has_captures, guesses] = reader.array()?.map(|byte| byte != 0);
    let is_captured = reader.bytes(argument_count + local_count)?.iter().map(|byte| *byte != 0).collect();
    let instructions = parse_instructions(reader, &opcodes)?;
    Ok(Function {
        layout,
        builtins,
        opcodes,
        argument_count,
        is_captured,
        frame_bytes,
        own_reference,
        indexed,
        is_strict,
        is_coroutine,
        has_captures,
        guesses,
        instructions,
    })
}

fn parse_instructions(mut reader: Reader, opcodes: &[&str]) -> Result<Vec<Instruction>, Refusal> {
    let (mut instructions, mut position) = (Vec::new(), 0);
    while !reader.0.is_empty() {
        let [opcode, size] = reader.array()?;
        let [pops, pushes, site] = [reader.array()?, reader.array()?, reader.array()?].map(u16::from_le_bytes);
        let operand = i64::from_le_bytes(reader.array()?);
        let operation = Operation::named(opcodes.get(usize::from(opcode)).ok_or(MALFORMED)?);
        let next_position = position + u32::from(size);
        if operation == Operation::Refuse {
            return Err(Refusal("the function looks names up in objects"));
        }
        if instructions.len() == MAX_INSTRUCTIONS || next_position > u32::from(u16::MAX) {
            return Err(TOO_LARGE);
        }
        let (pops, pushes, site) = (pops.into(), pushes.into(), site.into());
        instructions.push(Instruction { operation, position, next_position, pops, pushes, site, operand });
        position = next_position;
    }
    Ok(instructions)
}
