//! SPIRV-Cross's helpers for clustered reductions suit unsigned scalars of 32 bits alone. They add
//! and multiply in the operand's type, which may overflow. For an inactive thread they take the least
//! positive float as the identity of a maximum, and the largest finite one as that of a minimum.

use mtlc_spirv::{
    program::{Kind, Numeric, id},
    rewriter::Rewriter,
};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{GroupOperation, Op, Word},
};

const U32: Numeric = Numeric::U32;
const BOOL: Numeric = Numeric::BOOL;
const SIGN: u64 = 1 << 31;
/// The operand that is reduced.
const VALUE: usize = 2;

pub(super) fn mend(rewriter: &mut Rewriter, instruction: &Instruction, ty: Numeric) {
    if instruction.operands.get(1) != Some(&GroupOperation::ClusteredReduce.into())
        || ty.width == 64
    {
        return;
    }
    let (value, scalar) = (id(instruction, VALUE), ty.with_lanes(1));
    if ty.lanes == 1 {
        reduce(rewriter, instruction, value, scalar);
        return;
    }
    let lanes = (0..ty.lanes).map(|index| {
        let lane = rewriter.extract(scalar, value, index);
        reduce(rewriter, instruction, lane, scalar)
    });
    let lanes: Vec<Word> = lanes.collect();
    rewriter.emit(Op::CompositeConstruct, ty, &lanes);
}

fn reduce(rewriter: &mut Rewriter, instruction: &Instruction, value: Word, ty: Numeric) -> Word {
    let apply = |rewriter: &mut Rewriter, op, value| {
        let mut operands = instruction.operands.clone();
        operands[VALUE] = Operand::IdRef(value);
        rewriter.emit_with(op, rewriter.type_of(value), operands)
    };
    match instruction.class.opcode {
        op @ (Op::GroupNonUniformIAdd | Op::GroupNonUniformIMul) => {
            let word = rewriter.resize(value, 32, false);
            let total = apply(rewriter, op, word);
            let total = rewriter.resize(total, ty.width, false);
            rewriter.cast(total, ty.kind)
        }
        op @ (Op::GroupNonUniformFMin | Op::GroupNonUniformFMax) => {
            let (op, identity) = match op {
                Op::GroupNonUniformFMin => (Op::GroupNonUniformUMin, u32::MAX),
                _ => (Op::GroupNonUniformUMax, 0),
            };
            let rank = rank(rewriter, value, identity);
            let extreme = apply(rewriter, op, rank);
            let sign = rewriter.program.constant(U32, SIGN);
            let is_negative = rewriter.emit(Op::ULessThan, BOOL, &[extreme, sign]);
            let bits = flip(rewriter, extreme, is_negative);
            let float = rewriter.cast(bits, Kind::Float);
            if ty.width == 32 { float } else { rewriter.emit(Op::FConvert, ty, &[float]) }
        }
        op => apply(rewriter, op, value),
    }
}

/// An integer that is ordered as the float `value` is. A NaN, which is to lose, gives `identity`.
fn rank(rewriter: &mut Rewriter, mut value: Word, identity: u32) -> Word {
    let ty = rewriter.type_of(value);
    if ty.width != 32 {
        value = rewriter.emit(Op::FConvert, ty.with_width(32), &[value]);
    }
    let bits = rewriter.cast(value, Kind::Unsigned);
    let [sign, identity] = [SIGN, identity.into()].map(|it| rewriter.program.constant(U32, it));
    let is_negative = rewriter.emit(Op::UGreaterThanEqual, BOOL, &[bits, sign]);
    let rank = flip(rewriter, bits, is_negative);
    let is_nan = rewriter.emit(Op::IsNan, BOOL, &[value]);
    rewriter.emit(Op::Select, U32, &[is_nan, identity, rank])
}

/// Inverts all bits of a negative number, and the sign of another.
fn flip(rewriter: &mut Rewriter, bits: Word, is_negative: Word) -> Word {
    let [all, sign] = [u32::MAX.into(), SIGN].map(|it| rewriter.program.constant(U32, it));
    let mask = rewriter.emit(Op::Select, U32, &[is_negative, all, sign]);
    rewriter.emit(Op::BitwiseXor, U32, &[bits, mask])
}
