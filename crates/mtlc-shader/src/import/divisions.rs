//! Gives integer divisions the results that WGSL defines and SPIR-V leaves open.

use mtlc_ranges::Analysis;
use mtlc_spirv::{
    program::{Kind, Numeric, Program, id, zero_extend},
    rewriter::{self, Rewriter},
};
use rspirv::{
    dr::Instruction,
    spirv::{Op, Word},
};

use super::folding;

/// Divides by one in place of zero, and where the quotient would overflow. A remainder takes the sign
/// of the dividend.
pub(super) fn guard(program: &mut Program, analysis: &Analysis) {
    rewriter::rewrite(program, |body, division| {
        let op = division.class.opcode;
        let (Op::UDiv | Op::SDiv | Op::UMod | Op::SRem, Some(ty)) = (op, division.result_type)
        else {
            return;
        };
        let (dividend, divisor) = (id(division, 0), safe_divisor(body, division, analysis));
        // Neither Metal nor Vulkan defines the remainder of a negative number.
        if op == Op::SRem
            && [0, 1].iter().any(|&it| analysis.operand(division, it).range.has_negative())
        {
            let quotient = body.emit(Op::SDiv, ty, &[dividend, divisor]);
            let multiple = body.emit(Op::IMul, ty, &[quotient, divisor]);
            body.emit(Op::ISub, ty, &[dividend, multiple]);
        } else if divisor != id(division, 1) {
            body.emit(op, ty, &[dividend, divisor]);
        }
    });
}

fn safe_divisor(body: &mut Rewriter, division: &Instruction, analysis: &Analysis) -> Word {
    let (dividend, divisor) = (id(division, 0), id(division, 1));
    let Some(ty) = body.program.numeric_of(divisor) else { return divisor };
    let truth = ty.with_kind(Kind::Bool);
    // Of other widths than 32 bits, only constants are known.
    let may_be = |place: usize, bits: u64| match folding::lanes(body.program, id(division, place)) {
        Some(lanes) => lanes.iter().any(|lane| zero_extend(lane ^ bits, ty.width) == 0),
        None => analysis.operand(division, place).range.contains(bits as u32),
    };
    let least = 1 << (ty.width - 1);
    let is_signed = matches!(division.class.opcode, Op::SDiv | Op::SRem);
    let [may_be_zero, may_overflow] =
        [may_be(1, 0), is_signed && may_be(0, least) && may_be(1, u64::MAX)];

    let mut cases = Vec::new();
    if may_be_zero {
        cases.push(equals(body, ty, divisor, 0));
    }
    if may_overflow {
        let both = [equals(body, ty, dividend, least), equals(body, ty, divisor, u64::MAX)];
        cases.push(body.emit(Op::LogicalAnd, truth, &both));
    }
    let is_undefined = cases.into_iter().reduce(|a, b| body.emit(Op::LogicalOr, truth, &[a, b]));
    is_undefined.map_or(divisor, |is_undefined| {
        let one = body.program.constant(ty, 1);
        body.emit(Op::Select, ty, &[is_undefined, one, divisor])
    })
}

fn equals(body: &mut Rewriter, ty: Numeric, value: Word, bits: u64) -> Word {
    let constant = body.program.constant(ty, bits);
    body.emit(Op::IEqual, ty.with_kind(Kind::Bool), &[value, constant])
}
