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
    if !overflows_int && has_only(rewriter, instruction, result, Kind::Unsigned) {
        return;
    }
    let unsigned = result.with_kind(Kind::Unsigned);
    let operands = cast_operands(rewriter, instruction, Kind::Unsigned);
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

fn has_only(rewriter: &Rewriter, instruction: &Instruction, result: Numeric, kind: Kind) -> bool {
    result.kind == kind && ids(instruction).all(|operand| rewriter.type_of(operand).kind == kind)
}

fn cast_operands(rewriter: &mut Rewriter, instruction: &Instruction, kind: Kind) -> Vec<Word> {
    ids(instruction).map(|operand| rewriter.cast(operand, kind)).collect()
}
