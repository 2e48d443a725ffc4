//! Subgroup operations that promise more than the SIMD-group functions of the same names.

use mtlc_spirv::{
    program::{Kind, Numeric, id},
    rewriter::Rewriter,
};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{BuiltIn, Op, Word},
};

use super::floats::{compute_in_float, is_half};

const U32: Numeric = Numeric::U32;
const BOOL: Numeric = Numeric::BOOL;

pub(super) fn mend(rewriter: &mut Rewriter, instruction: &Instruction) {
    match instruction.class.opcode {
        Op::GroupNonUniformShuffleXor
        | Op::GroupNonUniformShuffleUp
        | Op::GroupNonUniformShuffleDown
            if rewriter.program.bits(id(instruction, 2)).is_none() =>
        {
            shuffle_by_lane(rewriter, instruction);
        }
        Op::GroupNonUniformBallot | Op::SubgroupBallotKHR => mask_ballot(rewriter, instruction),
        // AMD's GPUs get these wrong for an infinite `half`.
        Op::GroupNonUniformFMin | Op::GroupNonUniformFMax
            if is_half(rewriter, id(instruction, 2)) =>
        {
            compute_in_float(rewriter, instruction, |_, operands| operands);
        }
        _ => {}
    }
}

/// Metal's relative shuffles need the same operand in all lanes, and `simd_shuffle` does not.
/// A lane whose partner is outside the group keeps its value.
fn shuffle_by_lane(rewriter: &mut Rewriter, instruction: &Instruction) {
    let Some(ty) = instruction.result_type else { return };
    let mut operand = rewriter.cast(id(instruction, 2), Kind::Unsigned);
    if rewriter.type_of(operand).width != 32 {
        operand = rewriter.emit(Op::UConvert, U32, &[operand]);
    }
    let op = match instruction.class.opcode {
        Op::GroupNonUniformShuffleXor => Op::BitwiseXor,
        Op::GroupNonUniformShuffleUp => Op::ISub,
        _ => Op::IAdd,
    };
    let lane = rewriter.builtin(BuiltIn::SubgroupLocalInvocationId, 1);
    let size = rewriter.builtin(BuiltIn::SubgroupSize, 1);
    let partner = rewriter.emit(op, U32, &[lane, operand]);
    let exists = rewriter.emit(Op::ULessThan, BOOL, &[partner, size]);
    let mut operands = instruction.operands.clone();
    operands[2] = Operand::IdRef(rewriter.emit(Op::Select, U32, &[exists, partner, lane]));
    rewriter.emit_with(Op::GroupNonUniformShuffle, ty, operands);
}

/// Metal leaves undefined the bits of a ballot beyond the group's width, which is at most 64.
fn mask_ballot(rewriter: &mut Rewriter, instruction: &Instruction) {
    let Some(ty) = rewriter.result(instruction) else { return };
    let ballot = rewriter.emit_with(instruction.class.opcode, ty, instruction.operands.clone());
    let size = rewriter.builtin(BuiltIn::SubgroupSize, 1);
    let [zero, word, ones] = [0, 32, u32::MAX].map(|bits| rewriter.number(bits));
    let is_wide = rewriter.emit(Op::UGreaterThan, BOOL, &[size, word]);
    let spare = rewriter.emit(Op::ISub, U32, &[word, size]);
    let spare = rewriter.emit(Op::Select, U32, &[is_wide, zero, spare]);
    let low = rewriter.emit(Op::ShiftRightLogical, U32, &[ones, spare]);
    let high = rewriter.emit(Op::Select, U32, &[is_wide, ones, zero]);
    let words: [Word; 4] = [low, high, zero, zero];
    let mask = rewriter.emit(Op::CompositeConstruct, U32.with_lanes(4), &words);
    rewriter.emit(Op::BitwiseAnd, ty, &[ballot, mask]);
}
