//! What the glue says about a function. `request.c` writes it.

use crate::refusal::Refusal;

const MALFORMED: Refusal = Refusal("the request is malformed");
const MAX_VARIABLES: u32 = 256;
/// The code of each rare path grows with the depth of the operand stack.
const MAX_STACK_SIZE: u32 = 64;
const NO_DIRECT_CALLS: u32 = u32::MAX;

pub(super) struct Request<'a> {
    pub(super) addresses: Addresses,
    pub(super) traits: Traits,
    /// The number of parameters, if all are positional and a call runs the function to its end.
    pub(super) direct_arity: Option<u32>,
    pub(super) variable_count: u32,
    pub(super) stack_size: u32,
    pub(super) constants: Vec<Literal>,
    /// As in `co_code`, except that the first cache entry of an instruction may hold a hint.
    pub(super) bytecode: &'a [u8],
}

/// Static data of the interpreter, which is the same in every run.
pub(super) struct Addresses {
    pub(super) thread: u32,
    /// The shared integer 0. The others lie around it.
    pub(super) zero: u32,
    pub(super) ascii_strings: u32,
    pub(super) none: u32,
    pub(super) true_: u32,
    pub(super) false_: u32,
    pub(super) int_type: u32,
    pub(super) float_type: u32,
    pub(super) str_type: u32,
    pub(super) list_type: u32,
    pub(super) tuple_type: u32,
    pub(super) dict_type: u32,
    pub(super) function_type: u32,
    pub(super) list_iterator_type: u32,
    pub(super) range_iterator_type: u32,
    /// A word for each `Intrinsic`.
    pub(super) intrinsics: u32,
    /// Where a helper leaves the bits of an unboxed result.
    pub(super) unboxed_result: u32,
    /// Holds the depth from which frames are interpreted. That is 0 once a tracer may be watching.
    pub(super) max_compiled_depth: u32,
}

/// Which inline paths are worth their code. They hold for the whole function, so that few requests differ.
pub(super) struct Traits {
    pub(super) uses_floats: bool,
    /// Those of two digits, such as a hash of 32 bits.
    pub(super) uses_wide_integers: bool,
    pub(super) indexes_strings: bool,
    pub(super) indexes_tuples: bool,
    pub(super) compares_strings: bool,
    /// It mostly gives an object new attributes.
    pub(super) is_initializer: bool,
}

/// What is known of a constant.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Literal {
    Other,
    Integer(i64),
    Float(f64),
    Text,
    None,
    Bool(bool),
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn bytes<const N: usize>(&mut self) -> Result<[u8; N], Refusal> {
        let (bytes, rest) = self.0.split_first_chunk().ok_or(MALFORMED)?;
        self.0 = rest;
        Ok(*bytes)
    }

    fn word(&mut self) -> Result<u32, Refusal> {
        self.bytes().map(u32::from_le_bytes)
    }

    fn slot_count(&mut self, most: u32) -> Result<u32, Refusal> {
        Some(self.word()?).filter(|count| *count <= most).ok_or(Refusal("the frame is too large"))
    }

    fn addresses(&mut self) -> Result<Addresses, Refusal> {
        Ok(Addresses {
            thread: self.word()?,
            zero: self.word()?,
            ascii_strings: self.word()?,
            none: self.word()?,
            true_: self.word()?,
            false_: self.word()?,
            int_type: self.word()?,
            float_type: self.word()?,
            str_type: self.word()?,
            list_type: self.word()?,
            tuple_type: self.word()?,
            dict_type: self.word()?,
            function_type: self.word()?,
            list_iterator_type: self.word()?,
            range_iterator_type: self.word()?,
            intrinsics: self.word()?,
            unboxed_result: self.word()?,
            max_compiled_depth: self.word()?,
        })
    }

    fn traits(&mut self) -> Result<Traits, Refusal> {
        let [uses_floats, uses_wide_integers, indexes_strings, indexes_tuples, compares_strings, is_initializer] =
            self.bytes()?.map(|byte| byte != 0);
        Ok(Traits {
            uses_floats,
            uses_wide_integers,
            indexes_strings,
            indexes_tuples,
            compares_strings,
            is_initializer,
        })
    }

    fn literal(&mut self) -> Result<Literal, Refusal> {
        let (kind, bits) = (self.word()?, self.bytes()?);
        Ok(match kind {
            0 => Literal::Other,
            1 => Literal::Integer(i64::from_le_bytes(bits)),
            2 => Literal::Float(f64::from_le_bytes(bits)),
            3 => Literal::Text,
            4 => Literal::None,
            5 => Literal::Bool(bits != [0; 8]),
            _ => return Err(MALFORMED),
        })
    }
}

impl<'a> Request<'a> {
    pub(super) fn read(bytes: &'a [u8]) -> Result<Self, Refusal> {
        let mut reader = Reader(bytes);
        let (addresses, traits) = (reader.addresses()?, reader.traits()?);
        let direct_arity = Some(reader.word()?).filter(|arity| *arity != NO_DIRECT_CALLS);
        let (variable_count, stack_size) = (reader.slot_count(MAX_VARIABLES)?, reader.slot_count(MAX_STACK_SIZE)?);
        if direct_arity.is_some_and(|arity| arity > variable_count) {
            return Err(MALFORMED);
        }
        let constants = (0..reader.word()?).map(|_| reader.literal()).collect::<Result<_, _>>()?;
        Ok(Self { addresses, traits, direct_arity, variable_count, stack_size, constants, bytecode: reader.0 })
    }
}
