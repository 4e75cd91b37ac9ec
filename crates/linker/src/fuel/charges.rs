//! Places the charges in one function.

use anyhow::{Context, Result, bail};
use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{BlockType, BranchHint, Function, ValType};
use wasmparser::{FunctionBody, Operator};

/// A bulk copy or fill pays one unit for two to this power of bytes.
const BULK_SHIFT: i32 = 3;
/// One of a fixed size up to this counts as an ordinary instruction.
const SMALL_BULK_BYTES: u32 = 256;

/// Untrusted code is charged before any path has run this many instructions unpaid,
const MOST_UNPAID: u32 = 1024;
/// where a call counts as this many, which is what a package's function may leave unpaid when it returns,
const CALL_WEIGHT: u32 = 32;
/// and it pays at least this much. Together they bound the time that a unit of fuel can buy.
const LEAST_UNTRUSTED_CHARGE: u32 = 8;

/// What a charge needs to know of its module.
#[derive(Clone, Copy)]
pub(super) struct Meter {
    /// The indices of the global and the function.
    pub(super) fuel: u32,
    pub(super) refuel: u32,
    pub(super) imported_functions: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Trust<'a> {
    /// `may_recurse` is asked with the callee of a direct call.
    Trusted { may_recurse: &'a dyn Fn(u32) -> bool },
    /// The compiler's instructions, in an order that the sandbox chose.
    Compiled,
    /// Any instructions.
    Untrusted,
}

/// The instructions since the last charge, over all paths to a place.
#[derive(Clone, Copy, Default)]
struct Unpaid {
    least: u32,
    most: u32,
    /// Every path since the start of the function has met a charge.
    has_paid: bool,
}

/// `None` stands for a place that no path reaches.
fn joined(one: Option<Unpaid>, other: Option<Unpaid>) -> Option<Unpaid> {
    let both = one.zip(other).map(|(one, other)| Unpaid {
        least: one.least.min(other.least),
        most: one.most.max(other.most),
        has_paid: one.has_paid && other.has_paid,
    });
    both.or(one).or(other)
}

/// An open block, loop or `if`.
#[derive(Default)]
struct Frame {
    is_loop: bool,
    at_else: Option<Unpaid>,
    at_end: Option<Unpaid>,
}

struct Charger<'a> {
    meter: Meter,
    trust: Trust<'a>,
    length_local: u32,
    frames: Vec<Frame>,
    unpaid: Option<Unpaid>,
    function: Function,
    hints: Vec<BranchHint>,
}

/// The function with charges, and its branch hints.
pub(super) fn charged(
    body: &FunctionBody<'_>,
    parameters: u32,
    hints: &[wasmparser::BranchHint],
    meter: Meter,
    trust: Trust<'_>,
) -> Result<(Function, Vec<BranchHint>)> {
    let mut locals = Vec::new();
    for group in body.get_locals_reader()? {
        let (count, ty) = group?;
        locals.push((count, RoundtripReencoder.val_type(ty)?));
    }
    let length_local = parameters + locals.iter().map(|(count, _)| count).sum::<u32>();
    locals.push((1, ValType::I32));
    let mut charger = Charger {
        meter,
        trust,
        length_local,
        frames: vec![Frame::default()],
        unpaid: Some(Unpaid::default()),
        function: Function::new(locals),
        hints: Vec::new(),
    };

    let (mut reader, origin) = (body.get_operators_reader()?, body.range().start);
    let (mut hints, mut constant) = (hints.iter().peekable(), None);
    while !reader.eof() {
        let (operator, start) = reader.read_with_offset()?;
        charger.meet(&operator, constant)?;
        if let Some(hint) = hints.next_if(|hint| hint.func_offset as usize == start - origin) {
            charger.hint(hint.taken);
        }
        charger.function.raw(body.as_bytes()[start - origin..reader.original_position() - origin].iter().copied());
        constant = if let Operator::I32Const { value } = operator { Some(value as u32) } else { None };
    }
    Ok((charger.function, charger.hints))
}

impl Charger<'_> {
    /// Writes the charge that must come before `operator`, if any. `constant` is what the one before has pushed.
    fn meet(&mut self, operator: &Operator<'_>, constant: Option<u32>) -> Result<()> {
        match operator {
            Operator::Nop | Operator::Drop => {}
            Operator::Unreachable => self.unpaid = None,
            Operator::Return => {
                self.leave();
                self.unpaid = None;
            }
            Operator::Block { .. } => self.frames.push(Frame::default()),
            Operator::Loop { .. } => {
                self.frames.push(Frame { is_loop: true, ..Frame::default() });
                // The paths back to here will have paid.
                self.unpaid = self.unpaid.map(|unpaid| Unpaid { least: 0, ..unpaid });
            }
            Operator::If { .. } => {
                self.count(1);
                // A charge that is nearly due would come in each arm, or in one and again after both.
                self.charge_beyond(MOST_UNPAID * 3 / 4);
                self.frames.push(Frame { at_else: self.unpaid, ..Frame::default() });
            }
            Operator::Else => {
                let frame = self.frames.last_mut().context("an `else` stands alone")?;
                frame.at_end = joined(frame.at_end, self.unpaid);
                self.unpaid = frame.at_else.take();
            }
            Operator::End => {
                if self.frames.len() == 1 {
                    self.leave();
                }
                let frame = self.frames.pop().context("an `end` stands alone")?;
                self.unpaid = joined(self.unpaid, joined(frame.at_else, frame.at_end));
            }
            Operator::BrIf { relative_depth } => self.branch(&[*relative_depth])?,
            Operator::Br { relative_depth } => {
                self.branch(&[*relative_depth])?;
                self.unpaid = None;
            }
            Operator::BrTable { targets } => {
                self.branch(&targets.targets().chain([Ok(targets.default())]).collect::<Result<Vec<_>, _>>()?)?;
                self.unpaid = None;
            }
            Operator::Call { function_index } => self.call(match self.trust {
                Trust::Trusted { may_recurse } => may_recurse(*function_index),
                // The interpreter's functions come back only through the table, and pay for that themselves.
                Trust::Compiled => *function_index >= self.meter.imported_functions,
                Trust::Untrusted => true,
            }),
            Operator::CallIndirect { .. } => self.call(true),
            Operator::MemoryCopy { .. } | Operator::MemoryFill { .. } => {
                self.count(CALL_WEIGHT);
                if constant.is_none_or(|length| length > SMALL_BULK_BYTES) {
                    self.charge_for_length();
                }
            }
            Operator::CallRef { .. }
            | Operator::ReturnCall { .. }
            | Operator::ReturnCallIndirect { .. }
            | Operator::ReturnCallRef { .. }
            | Operator::BrOnNull { .. }
            | Operator::BrOnNonNull { .. }
            | Operator::Try { .. }
            | Operator::TryTable { .. }
            | Operator::MemoryInit { .. }
            | Operator::TableCopy { .. }
            | Operator::TableFill { .. }
            | Operator::TableInit { .. } => bail!("cannot charge fuel for {operator:?}"),
            _ => self.count(1),
        }
        Ok(())
    }

    fn is_trusted(&self) -> bool {
        matches!(self.trust, Trust::Trusted { .. })
    }

    fn count(&mut self, weight: u32) {
        let Some(unpaid) = &mut self.unpaid else { return };
        unpaid.least += 1;
        unpaid.most = unpaid.most.saturating_add(weight);
        self.charge_beyond(MOST_UNPAID);
    }

    fn charge_beyond(&mut self, most: u32) {
        if !self.is_trusted() && self.unpaid.is_some_and(|unpaid| unpaid.most >= most) {
            self.charge();
        }
    }

    fn branch(&mut self, depths: &[u32]) -> Result<()> {
        self.count(1);
        let frame_at = |depth: &u32| self.frames.len().checked_sub(*depth as usize + 1);
        let targets: Vec<_> = depths.iter().map(frame_at).collect::<Option<_>>().context("a branch leads nowhere")?;
        if targets.iter().any(|target| self.frames[*target].is_loop) {
            self.charge();
        } else if targets.contains(&0) {
            self.leave();
        }
        for target in targets {
            let frame = &mut self.frames[target];
            if !frame.is_loop {
                frame.at_end = joined(frame.at_end, self.unpaid);
            }
        }
        Ok(())
    }

    /// One charge in each frame of a recursion is enough.
    fn call(&mut self, may_recurse: bool) {
        self.count(CALL_WEIGHT);
        if may_recurse && self.unpaid.is_some_and(|unpaid| !unpaid.has_paid) {
            self.charge();
        }
    }

    /// Before a return. Without this, each of the calls between two charges could hide a long path.
    fn leave(&mut self) {
        if matches!(self.trust, Trust::Untrusted) && self.unpaid.is_some_and(|unpaid| unpaid.most > CALL_WEIGHT) {
            self.charge();
        }
    }

    fn charge(&mut self) {
        let Some(Unpaid { least, .. }) = self.unpaid else { return };
        let amount = least.max(if self.is_trusted() { 1 } else { LEAST_UNTRUSTED_CHARGE });
        self.function.instructions().global_get(self.meter.fuel).i64_const(amount.into());
        self.subtract_and_check();
        self.unpaid = Some(Unpaid { least: 0, most: 0, has_paid: true });
    }

    /// The length is on top of the stack, and stays there.
    fn charge_for_length(&mut self) {
        let mut code = self.function.instructions();
        code.local_tee(self.length_local).global_get(self.meter.fuel);
        code.local_get(self.length_local).i32_const(BULK_SHIFT).i32_shr_u().i64_extend_i32_u();
        self.subtract_and_check();
    }

    fn subtract_and_check(&mut self) {
        let Meter { fuel, refuel, .. } = self.meter;
        self.function.instructions().i64_sub().global_set(fuel).global_get(fuel).i64_const(0).i64_lt_s();
        self.hint(false);
        self.function.instructions().if_(BlockType::Empty).call(refuel).end();
    }

    /// For the branch that is written next.
    fn hint(&mut self, is_likely: bool) {
        let branch_func_offset = self.function.byte_len() as u32;
        self.hints.push(BranchHint { branch_func_offset, branch_hint_value: is_likely.into() });
    }
}
