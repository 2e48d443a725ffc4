//! The values of `OpSpecConstantOp`. In MSL they would be C++'s operators, which overflow and have no
//! `OpSMod`.

use mtlc_spirv::{
    Error,
    program::{Numeric, Program, id, ids, sign_extend, zero_extend},
};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{Op, Word},
};

/// The bits of each lane of a result of type `ty`, if the operands have been folded.
pub(super) fn fold(
    program: &Program,
    operation: &Instruction,
    ty: Numeric,
    is_total: bool,
) -> Result<Option<Vec<u64>>, Error> {
    let op = operation.operands[0].unwrap_literal_spec_constant_op_integer();
    let mut indices = operation.operands.iter().filter_map(|operand| match *operand {
        Operand::LiteralBit32(index) => Some(index as usize),
        _ => None,
    });
    if op == Op::CompositeExtract {
        let part = indices.try_fold(id(operation, 1), |whole, index| {
            ids(program.global(whole).filter(|w| w.class.opcode == Op::ConstantComposite)?)
                .nth(index)
        });
        return Ok(part.and_then(|part| lanes(program, part)));
    }
    let operands =
        ids(operation).map(|it| Some((lanes(program, it)?, program.numeric_of(it)?.width)));
    let Some(operands) = operands.collect::<Option<Vec<_>>>() else { return Ok(None) };
    match (op, &operands[..]) {
        (Op::VectorShuffle, [(first, _), (second, _)]) => {
            let all = [&first[..], second].concat();
            Ok(Some(indices.map(|index| all.get(index).copied().unwrap_or(0)).collect()))
        }
        (Op::CompositeInsert, [(part, _), (whole, _)]) => {
            let target = indices.next();
            let lane = |(index, &old)| if Some(index) == target { part[0] } else { old };
            Ok(Some(whole.iter().enumerate().map(lane).collect()))
        }
        _ => {
            let lane = |lane: usize| {
                let (mut unsigned, mut signed) = ([0; 3], [0; 3]);
                for (index, (lanes, width)) in operands.iter().take(3).enumerate() {
                    let bits = lanes[lane % lanes.len()];
                    (unsigned[index], signed[index]) =
                        (zero_extend(bits, *width), sign_extend(bits, *width));
                }
                let mut op = op;
                if is_total {
                    match op {
                        Op::UDiv | Op::SDiv | Op::UMod | Op::SMod if unsigned[1] == 0 => {
                            (unsigned[1], signed[1]) = (1, 1);
                        }
                        Op::SMod => op = Op::SRem,
                        Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
                            unsigned[1] %= u64::from(ty.width);
                        }
                        _ => {}
                    }
                }
                compute(op, unsigned, signed)
            };
            (0..ty.lanes as usize).map(lane).collect()
        }
    }
}

/// The bits of each lane of a constant.
pub(super) fn lanes(program: &Program, constant: Word) -> Option<Vec<u64>> {
    let (global, ty) = (program.global(constant)?, program.numeric_of(constant)?);
    match global.class.opcode {
        Op::ConstantNull | Op::Undef => Some(vec![0; ty.lanes as usize]),
        Op::ConstantComposite => ids(global).map(|lane| program.bits(lane)).collect(),
        _ => Some(vec![program.bits(constant)?]),
    }
}

/// `op` on operands that are read both without and with a sign.
fn compute(op: Op, [a, b, c]: [u64; 3], [x, y, _]: [i64; 3]) -> Result<Option<u64>, Error> {
    if b == 0 && matches!(op, Op::UDiv | Op::SDiv | Op::UMod | Op::SRem | Op::SMod) {
        let message = "a specialization constant is divided by zero; set the divisor with --spec";
        return Err(Error::BadOption(message.to_owned()));
    }
    Ok(Some(match op {
        Op::UConvert => a,
        Op::SConvert => x as u64,
        Op::SNegate => a.wrapping_neg(),
        Op::Not | Op::LogicalNot => !a,
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::UDiv => a / b,
        Op::UMod => a % b,
        Op::SDiv => x.wrapping_div(y) as u64,
        Op::SRem => x.wrapping_rem(y) as u64,
        Op::SMod => match x.wrapping_rem(y) {
            remainder if remainder != 0 && (remainder < 0) != (y < 0) => (remainder + y) as u64,
            remainder => remainder as u64,
        },
        Op::ShiftLeftLogical => a.wrapping_shl(b as u32),
        Op::ShiftRightLogical => a.wrapping_shr(b as u32),
        Op::ShiftRightArithmetic => x.wrapping_shr(b as u32) as u64,
        Op::BitwiseAnd | Op::LogicalAnd => a & b,
        Op::BitwiseOr | Op::LogicalOr => a | b,
        Op::BitwiseXor => a ^ b,
        Op::IEqual | Op::LogicalEqual => (a == b).into(),
        Op::INotEqual | Op::LogicalNotEqual => (a != b).into(),
        Op::ULessThan => (a < b).into(),
        Op::ULessThanEqual => (a <= b).into(),
        Op::UGreaterThan => (a > b).into(),
        Op::UGreaterThanEqual => (a >= b).into(),
        Op::SLessThan => (x < y).into(),
        Op::SLessThanEqual => (x <= y).into(),
        Op::SGreaterThan => (x > y).into(),
        Op::SGreaterThanEqual => (x >= y).into(),
        Op::Select if a != 0 => b,
        Op::Select => c,
        _ => return Ok(None),
    }))
}
