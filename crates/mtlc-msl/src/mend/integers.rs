//! Integer arithmetic that means something else in C++.

use mtlc_spirv::{
    program::{Kind, Numeric, ids},
    rewriter::Rewriter,
};
use rspirv::{
    dr::Instruction,
    spirv::{Op, Word},
};

pub(super) fn mend(rewriter: &mut Rewriter, instruction: &Instruction) {
    let op = instruction.class.opcode;
    if matches!(op, Op::IAdd | Op::ISub | Op::IMul | Op::SNegate | Op::ShiftLeftLogical)
        && let Some(result) = rewriter.result(instruction)
    {
        wrap(rewriter, instruction, result);
    }
}

/// SPIR-V's arithmetic wraps. In C++ signed overflow is undefined, and that includes the product
/// of two `ushort`s, which are promoted to `int`.
fn wrap(rewriter: &mut Rewriter, instruction: &Instruction, result: Numeric) {
    let op = instruction.class.opcode;
    let overflows_int = op == Op::IMul && result.width == 16 && result.lanes == 1;
    let is_unsigned = |operand| rewriter.type_of(operand).kind == Kind::Unsigned;
    if !overflows_int && result.kind == Kind::Unsigned && ids(instruction).all(is_unsigned) {
        return;
    }
    let unsigned = result.with_kind(Kind::Unsigned);
    let operands: Vec<_> = ids(instruction).map(|it| rewriter.cast(it, Kind::Unsigned)).collect();
    let value = if overflows_int {
        let widen = |&operand: &Word| rewriter.emit(Op::UConvert, Numeric::U32, &[operand]);
        let operands: Vec<Word> = operands.iter().map(widen).collect();
        let product = rewriter.emit(op, Numeric::U32, &operands);
        rewriter.emit(Op::UConvert, unsigned, &[product])
    } else {
        rewriter.emit(op, unsigned, &operands)
    };
    rewriter.cast(value, result.kind);
}
