//! Instructions for which SPIRV-Cross calls a helper of its own that overflows a signed integer, or
//! does not compile. What is written here is mended further, like any other code.

use mtlc_spirv::{
    program::{Kind, Numeric, Program, id, ids},
    rewriter::{self, Rewriter},
};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{GlslStd450Op, Op, Word},
};

use super::clusters;

const INVERSE: Operand = Operand::LiteralExtInstInteger(GlslStd450Op::MatrixInverse as u32);

pub(super) fn mend(program: &mut Program) {
    // These two hints are macros, which kernels cannot share.
    for block in program.module.functions.iter_mut().flat_map(|function| &mut function.blocks) {
        block.instructions.retain(|instruction| instruction.class.opcode != Op::AssumeTrueKHR);
    }
    rewriter::rewrite(program, |rewriter, instruction| {
        let (operands, result) = (&instruction.operands, rewriter.result(instruction));
        match (instruction.class.opcode, result) {
            (Op::ExpectKHR, Some(ty)) => {
                _ = rewriter.emit(Op::CopyObject, ty, &[id(instruction, 0)])
            }
            (Op::SMod, Some(ty)) => modulo(rewriter, instruction, ty),
            (Op::SDot | Op::UDot | Op::SUDot, Some(ty)) => dot(rewriter, instruction, ty),
            (Op::SMulExtended | Op::UMulExtended, _) => multiply_extended(rewriter, instruction),
            (Op::ExtInst, _) if operands[1] == INVERSE => invert_in_float(rewriter, instruction),
            (_, Some(ty)) => clusters::mend(rewriter, instruction, ty),
            _ => {}
        }
    });
}

/// The helper adds the divisor to each remainder, and only then chooses. It also takes unsigned
/// types as they are.
fn modulo(rewriter: &mut Rewriter, instruction: &Instruction, result: Numeric) {
    let (ty, truth) = (result.with_kind(Kind::Signed), result.with_kind(Kind::Bool));
    let [dividend, divisor] = [0, 1].map(|index| rewriter.cast(id(instruction, index), ty.kind));
    let zero = rewriter.program.constant(ty, 0);
    let remainder = rewriter.emit(Op::SRem, ty, &[dividend, divisor]);
    let signs = rewriter.emit(Op::BitwiseXor, ty, &[remainder, divisor]);
    let differs = rewriter.emit(Op::SLessThan, truth, &[signs, zero]);
    let remains = rewriter.emit(Op::INotEqual, truth, &[remainder, zero]);
    let is_short = rewriter.emit(Op::LogicalAnd, truth, &[differs, remains]);
    let step = rewriter.emit(Op::Select, ty, &[is_short, divisor, zero]);
    rewriter.emit(Op::IAdd, result, &[remainder, step]);
}

/// The low bits of the sum are the result, and the helper finds them in the result's own type.
fn dot(rewriter: &mut Rewriter, instruction: &Instruction, result: Numeric) {
    let op = instruction.class.opcode;
    let are_signed = [op != Op::UDot, op == Op::SDot];
    let [left, right] = [0, 1].map(|index| {
        let mut vector = id(instruction, index);
        if rewriter.type_of(vector).lanes == 1 {
            vector =
                rewriter.emit(Op::Bitcast, Numeric::U32.with_width(8).with_lanes(4), &[vector]);
        }
        rewriter.resize(vector, result.width, are_signed[index])
    });
    let ty = rewriter.type_of(left);
    let (products, scalar) = (rewriter.emit(Op::IMul, ty, &[left, right]), ty.with_lanes(1));
    let mut sum = rewriter.extract(scalar, products, 0);
    for lane in 1..ty.lanes {
        let product = rewriter.extract(scalar, products, lane);
        sum = rewriter.emit(Op::IAdd, scalar, &[sum, product]);
    }
    rewriter.cast(sum, result.kind);
}

/// The helper's low half is a plain product, which is an `int` for narrow types too.
fn multiply_extended(rewriter: &mut Rewriter, instruction: &Instruction) {
    let is_signed = instruction.class.opcode == Op::SMulExtended;
    let factors = [0, 1].map(|index| id(instruction, index));
    let (Some(pair), result) = (instruction.result_type, rewriter.type_of(factors[0])) else {
        return;
    };
    let ty = result.with_kind(Kind::Unsigned);
    let halves = if ty.width < 32 {
        let wide = ty.with_width(32);
        let factors = factors.map(|factor| rewriter.resize(factor, 32, is_signed));
        let product = rewriter.emit(Op::IMul, wide, &factors);
        let width = rewriter.program.constant(wide, ty.width.into());
        let high = rewriter.emit(Op::ShiftRightLogical, wide, &[product, width]);
        [product, high].map(|half| rewriter.resize(half, ty.width, false))
    } else if is_signed {
        let [a, b] = factors.map(|factor| rewriter.cast(factor, Kind::Unsigned));
        let member = Operand::IdRef(rewriter.program.type_id(ty));
        let unsigned_pair = rewriter.program.add_global(Op::TypeStruct, None, vec![member; 2]);
        let both = rewriter.emit(Op::UMulExtended, unsigned_pair, &[a, b]);
        let [low, mut high] = [0, 1].map(|index| rewriter.extract(ty, both, index));
        // As unsigned, a negative factor is too large by one in the high half.
        let last = rewriter.program.constant(ty, u64::from(ty.width - 1));
        for (factor, other) in [(a, b), (b, a)] {
            let sign = rewriter.emit(Op::ShiftRightArithmetic, ty, &[factor, last]);
            let excess = rewriter.emit(Op::BitwiseAnd, ty, &[sign, other]);
            high = rewriter.emit(Op::ISub, ty, &[high, excess]);
        }
        [low, high]
    } else {
        return;
    };
    let halves = halves.map(|half| rewriter.cast(half, result.kind));
    rewriter.emit(Op::CompositeConstruct, pair, &halves);
}

/// The helpers take `float` matrices alone.
fn invert_in_float(rewriter: &mut Rewriter, instruction: &Instruction) {
    let Some(narrow) = instruction.result_type else { return };
    let column = rewriter.program.global(narrow).and_then(|ty| ids(ty).next());
    let column = column.and_then(|column| rewriter.program.numeric(column));
    let Some(column @ Numeric { width: 16, lanes, .. }) = column else { return };
    let wide_column = Operand::IdRef(rewriter.program.type_id(column.with_width(32)));
    let wide = rewriter.program.intern(Op::TypeMatrix, None, vec![wide_column, lanes.into()]);
    let convert = |rewriter: &mut Rewriter, matrix, [from, to]: [u32; 2], ty: Word| {
        let columns = (0..lanes).map(|index| {
            let old = rewriter.extract(column.with_width(from), matrix, index);
            Operand::IdRef(rewriter.emit(Op::FConvert, column.with_width(to), &[old]))
        });
        let columns = columns.collect();
        rewriter.emit_with(Op::CompositeConstruct, ty, columns)
    };
    let mut operands = instruction.operands.clone();
    operands[2] = Operand::IdRef(convert(rewriter, id(instruction, 2), [16, 32], wide));
    let inverse = rewriter.emit_with(Op::ExtInst, wide, operands);
    convert(rewriter, inverse, [32, 16], narrow);
}
