//! A workaround for lavapipe, which misjudges an integer that was sign-extended to 64 bits.
//!
//! Mesa 22 narrows its comparison with a constant, and then finds `(long)x < 1` false for every `x`.

use mtlc_spirv::{
    program::{Program, id},
    rewriter::rewrite,
};
use rspirv::spirv::Op;

/// Extends with zeros, and then carries the sign by arithmetic.
pub fn spell_out(program: &mut Program) {
    rewrite(program, |code, instruction| {
        if instruction.class.opcode == Op::SConvert
            && let Some(wide) = code.result(instruction).filter(|ty| ty.width == 64)
        {
            let value = id(instruction, 0);
            let sign = 1 << (code.type_of(value).width - 1);
            let (sign, extended) =
                (code.program.constant(wide, sign), code.resize(value, 64, false));
            let biased = code.emit(Op::BitwiseXor, wide, &[extended, sign]);
            code.emit(Op::ISub, wide, &[biased, sign]);
        }
    });
}
