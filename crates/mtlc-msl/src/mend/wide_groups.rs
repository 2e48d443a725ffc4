//! Subgroup operations on 64-bit integers, which Metal's SIMD-group functions do not take.

use mtlc_spirv::{
    Error,
    program::{Kind, Numeric},
    rewriter::Rewriter,
};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{Op, Word},
};

const U32: Numeric = Numeric::U32;
const U64: Numeric = Numeric { width: 64, ..U32 };
const HALVES: Numeric = Numeric { lanes: 2, ..U32 };

pub(super) fn mend(rewriter: &mut Rewriter, instruction: &Instruction) -> Result<(), Error> {
    let name = instruction.class.opname;
    if !name.starts_with("GroupNonUniform") && !name.starts_with("Subgroup") {
        return Ok(());
    }
    // The scope is not an `IdRef`, so the value is the first that is.
    let mut operands = instruction.operands.iter().enumerate();
    let Some((position, &Operand::IdRef(value))) =
        operands.find(|(_, operand)| matches!(operand, Operand::IdRef(_)))
    else {
        return Ok(());
    };
    let Some(ty) = rewriter.program.numeric_of(value).filter(|ty| ty.width == 64) else {
        return Ok(());
    };

    let group = Group { instruction, position };
    let scalar = ty.with_lanes(1);
    let mut results = Vec::new();
    for index in 0..ty.lanes {
        let lane = if ty.lanes == 1 { value } else { rewriter.extract(scalar, value, index) };
        results.push(group.on_scalar(rewriter, lane, scalar)?);
    }
    if ty.lanes > 1 {
        if group.is_vote() {
            let votes = rewriter.emit(Op::CompositeConstruct, ty.with_kind(Kind::Bool), &results);
            rewriter.emit(Op::All, scalar.with_kind(Kind::Bool), &[votes]);
        } else {
            rewriter.emit(Op::CompositeConstruct, ty, &results);
        }
    }
    Ok(())
}

/// A subgroup operation whose value operand is at `position`.
struct Group<'a> {
    instruction: &'a Instruction,
    position: usize,
}

impl Group<'_> {
    fn is_vote(&self) -> bool {
        let op = self.instruction.class.opcode;
        matches!(op, Op::GroupNonUniformAllEqual | Op::SubgroupAllEqualKHR)
    }

    /// Emits `op` over the same threads, on another value.
    fn apply(&self, rewriter: &mut Rewriter, op: Op, ty: Numeric, value: Word) -> Word {
        let mut operands = self.instruction.operands.clone();
        operands[self.position] = Operand::IdRef(value);
        rewriter.emit_with(op, ty, operands)
    }

    fn on_scalar(&self, rewriter: &mut Rewriter, value: Word, ty: Numeric) -> Result<Word, Error> {
        let op = self.instruction.class.opcode;
        let halves = rewriter.emit(Op::Bitcast, HALVES, &[value]);
        let halves = match op {
            Op::GroupNonUniformIMul => {
                let advice = "Metal's SIMD-group functions take at most 32 bits; use shuffles";
                return Err(Error::unsupported("subgroup product of 64-bit integers", advice));
            }
            _ if self.is_vote() => {
                return Ok(self.apply(rewriter, op, Numeric::BOOL, halves));
            }
            Op::GroupNonUniformIAdd => {
                let sum = self.sum(rewriter, halves);
                return Ok(rewriter.cast(sum, ty.kind));
            }
            Op::GroupNonUniformUMin | Op::GroupNonUniformSMin => {
                self.extreme(rewriter, halves, Op::GroupNonUniformUMin, u32::MAX)
            }
            Op::GroupNonUniformUMax | Op::GroupNonUniformSMax => {
                self.extreme(rewriter, halves, Op::GroupNonUniformUMax, 0)
            }
            // Shuffles, broadcasts and bitwise reductions treat each bit alone.
            _ => self.apply(rewriter, op, HALVES, halves),
        };
        Ok(rewriter.emit(Op::Bitcast, ty, &[halves]))
    }

    /// Sums 16-bit digits in 32 bits, where no carry is lost, and then adds the digits up.
    fn sum(&self, rewriter: &mut Rewriter, halves: Word) -> Word {
        let digits = rewriter.emit(Op::Bitcast, U32.with_width(16).with_lanes(4), &[halves]);
        let digits = rewriter.emit(Op::UConvert, U32.with_lanes(4), &[digits]);
        let sums = self.apply(rewriter, Op::GroupNonUniformIAdd, U32.with_lanes(4), digits);
        let mut total = rewriter.program.constant(U64, 0);
        for index in 0..4 {
            let sum = rewriter.extract(U32, sums, index);
            let sum = rewriter.emit(Op::UConvert, U64, &[sum]);
            let shift = rewriter.program.constant(U64, u64::from(16 * index));
            let term = rewriter.emit(Op::ShiftLeftLogical, U64, &[sum, shift]);
            total = rewriter.emit(Op::IAdd, U64, &[total, term]);
        }
        total
    }

    /// Finds the extreme high half, then the extreme low half among the threads that hold it.
    fn extreme(&self, rewriter: &mut Rewriter, halves: Word, low_op: Op, neutral: u32) -> Word {
        let low = rewriter.extract(U32, halves, 0);
        let high = rewriter.extract(U32, halves, 1);
        let best_high = self.apply(rewriter, self.instruction.class.opcode, U32, high);
        let holds_it = rewriter.emit(Op::IEqual, Numeric::BOOL, &[high, best_high]);
        let neutral = rewriter.program.constant(U32, neutral.into());
        let candidate = rewriter.emit(Op::Select, U32, &[holds_it, low, neutral]);
        let best_low = self.apply(rewriter, low_op, U32, candidate);
        rewriter.emit(Op::CompositeConstruct, HALVES, &[best_low, best_high])
    }
}
