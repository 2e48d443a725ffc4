//! Floating-point operations that SPIRV-Cross gets wrong or Metal has no overload for.

use mtlc_format::target::MathMode;
use mtlc_spirv::{
    program::{Kind, Numeric, id, ids},
    rewriter::Rewriter,
};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{GlslStd450Op as Glsl, Op, Word},
};

/// From here on, `tanh` rounds to one in single precision.
const TANH_SATURATES: f32 = 10.0;

pub(super) fn mend(rewriter: &mut Rewriter, instruction: &Instruction, math: MathMode) {
    let is_strict = math == MathMode::Strict;
    match instruction.class.opcode {
        Op::FOrdNotEqual => order_inequality(rewriter, instruction),
        // `OpFMod` divides, which divisions.rs does not trust `half` with.
        Op::FRem | Op::FMod if is_strict && is_half(rewriter, id(instruction, 0)) => {
            compute_in_float(rewriter, instruction, |_, operands| operands);
        }
        Op::ExtInst => {
            let number = instruction.operands[1].unwrap_literal_ext_inst_integer();
            let Some(function) = Glsl::from_u32(number) else { return };
            let is_half = is_half(rewriter, id(instruction, 2));
            match function {
                Glsl::FrexpStruct => sign_frexp(rewriter, instruction),
                Glsl::Ldexp => compute_in_float(rewriter, instruction, sign_exponent),
                Glsl::Tanh if !is_strict => compute_in_float(rewriter, instruction, clamp_tanh),
                // These are `precise::` in fast math too.
                Glsl::Atan2 | Glsl::Asinh | Glsl::Acosh | Glsl::Atanh if is_half => {
                    compute_in_float(rewriter, instruction, |_, operands| operands);
                }
                _ if is_strict && is_half && has_precise_form(function) => {
                    compute_in_float(rewriter, instruction, |_, operands| operands);
                }
                _ => {}
            }
        }
        _ => {}
    }
}

/// Whether strict math prints `function` with `precise::`, which has no overloads for `half`.
/// Those that would change meaning in `float`, such as `fract`, are left out.
fn has_precise_form(function: Glsl) -> bool {
    use Glsl::*;
    (Sin as u32..=InverseSqrt as u32).contains(&(function as u32))
        || matches!(function, Round | RoundEven | Trunc | Floor | Ceil)
        || matches!(function, FMin | FMax | FClamp | NMin | NMax | NClamp)
        || matches!(function, Length | Distance | Normalize)
}

/// SPIRV-Cross prints `!=`, which is true for NaN.
fn order_inequality(rewriter: &mut Rewriter, instruction: &Instruction) {
    let operands = [id(instruction, 0), id(instruction, 1)];
    let truth = rewriter.type_of(operands[0]).with_kind(Kind::Bool);
    let less = rewriter.emit(Op::FOrdLessThan, truth, &operands);
    let greater = rewriter.emit(Op::FOrdGreaterThan, truth, &operands);
    rewriter.emit(Op::LogicalOr, truth, &[less, greater]);
}

/// Emits `instruction` with `float` in place of `half`, and with the operands that `adjust` gives.
pub(super) fn compute_in_float(
    rewriter: &mut Rewriter,
    instruction: &Instruction,
    adjust: impl FnOnce(&mut Rewriter, Vec<Operand>) -> Vec<Operand>,
) {
    let Some(result) = rewriter.result(instruction) else { return };
    let mut operands = instruction.operands.clone();
    for value in operands.iter_mut().filter_map(Operand::id_ref_any_mut) {
        if is_half(rewriter, *value) {
            let wide = rewriter.type_of(*value).with_width(32);
            *value = rewriter.emit(Op::FConvert, wide, &[*value]);
        }
    }
    let operands = adjust(rewriter, operands);
    let value = rewriter.emit_with(instruction.class.opcode, result.with_width(32), operands);
    if result.width == 16 {
        rewriter.emit(Op::FConvert, result, &[value]);
    }
}

/// Fast `tanh` divides two exponentials, and gives NaN once they overflow.
fn clamp_tanh(rewriter: &mut Rewriter, mut operands: Vec<Operand>) -> Vec<Operand> {
    let ty = rewriter.type_of(operands[2].unwrap_id_ref());
    let bounds = [-TANH_SATURATES, TANH_SATURATES]
        .map(|bound| Operand::IdRef(rewriter.program.constant(ty, bound.to_bits().into())));
    let mut clamp = operands.clone();
    clamp[1] = Operand::LiteralExtInstInteger(Glsl::FClamp as u32);
    clamp.extend(bounds);
    operands[2] = Operand::IdRef(rewriter.emit_with(Op::ExtInst, ty, clamp));
    operands
}

/// Metal's `ldexp` takes `int` alone.
fn sign_exponent(rewriter: &mut Rewriter, mut operands: Vec<Operand>) -> Vec<Operand> {
    let mut exponent = rewriter.cast(operands[3].unwrap_id_ref(), Kind::Signed);
    let ty = rewriter.type_of(exponent);
    if ty.width != 32 {
        exponent = rewriter.emit(Op::SConvert, ty.with_width(32), &[exponent]);
    }
    operands[3] = Operand::IdRef(exponent);
    operands
}

/// Metal's `frexp` writes to `int` alone.
fn sign_frexp(rewriter: &mut Rewriter, instruction: &Instruction) {
    let Some(pair) = instruction.result_type else { return };
    let program = &*rewriter.program;
    let members = program.global(pair).into_iter().flat_map(ids);
    let members: Vec<Numeric> = members.filter_map(|member| program.numeric(member)).collect();
    let [fraction, exponent @ Numeric { kind: Kind::Unsigned, .. }] = members[..] else { return };

    let signed = exponent.with_kind(Kind::Signed);
    let members = [fraction, signed].map(|ty| Operand::IdRef(rewriter.program.type_id(ty)));
    let signed_pair = rewriter.program.intern(Op::TypeStruct, None, members.to_vec());
    let parts = rewriter.emit_with(Op::ExtInst, signed_pair, instruction.operands.clone());
    let fraction = rewriter.extract(fraction, parts, 0);
    let exponent = rewriter.extract(signed, parts, 1);
    let exponent = rewriter.cast(exponent, Kind::Unsigned);
    rewriter.emit(Op::CompositeConstruct, pair, &[fraction, exponent]);
}

pub(super) fn is_half(rewriter: &Rewriter, value: Word) -> bool {
    matches!(rewriter.program.numeric_of(value), Some(Numeric { kind: Kind::Float, width: 16, .. }))
}
