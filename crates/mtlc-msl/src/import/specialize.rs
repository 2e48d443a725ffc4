//! Specialization constants. The loader sets no function constants, so all are frozen here.

use rspirv::{
    dr::{Instruction, Operand},
    grammar::INSTRUCTION_TABLE,
    spirv::{Decoration, Op, Word},
};

use crate::{
    Error,
    program::{Kind, Numeric, Program, id, ids, scalar_constant, sign_extend, zero_extend},
};

/// Sets the default of each specialization constant whose name or id is `key`.
pub(super) fn set(program: &mut Program, key: &str, text: &str) -> Result<bool, Error> {
    let globals = program.module.types_global_values.iter();
    let matches: Vec<Word> = globals
        .filter(|global| is_settable(global))
        .filter_map(|global| global.result_id)
        .filter(|&constant| {
            let number = program.number(constant, Decoration::SpecId);
            program.name(constant) == Some(key) || number.is_some_and(|n| key.parse() == Ok(n))
        })
        .collect();
    for &constant in &matches {
        let ty = program.numeric_of(constant);
        let bits = ty.and_then(|ty| parse(ty, text)).ok_or_else(|| {
            let expected = match ty.map(|ty| (ty.kind, ty.width)) {
                Some((Kind::Bool, _)) => "true or false".to_owned(),
                Some((Kind::Signed | Kind::Unsigned, width)) => {
                    format!("an integer of {width} bits")
                }
                _ => "an f16 or f32 number".to_owned(),
            };
            Error::BadOption(format!(
                "specialization constant `{key}` takes {expected}, not `{text}`"
            ))
        })?;
        set_bits(program, constant, bits);
    }
    Ok(!matches.is_empty())
}

/// Sets the default of `constant`, if it is a specialization constant.
pub(super) fn set_bits(program: &mut Program, constant: Word, bits: u64) {
    let Some(ty) = program.numeric_of(constant) else { return };
    let mut globals = program.module.types_global_values.iter_mut();
    if let Some(global) = globals.find(|g| g.result_id == Some(constant) && is_settable(g)) {
        let (op, operands) = scalar_constant(ty, bits);
        global.operands = operands;
        global.class = INSTRUCTION_TABLE.get(match op {
            Op::ConstantTrue => Op::SpecConstantTrue,
            Op::ConstantFalse => Op::SpecConstantFalse,
            _ => Op::SpecConstant,
        });
    }
}

/// Turns specialization constants into plain ones, and folds the scalar operations on them. Those
/// on composites stay, and become constant expressions in MSL.
pub(super) fn freeze(program: &mut Program) -> Result<(), Error> {
    program.remove_decorations(&[Decoration::SpecId]);
    for index in 0..program.module.types_global_values.len() {
        let global = &program.module.types_global_values[index];
        let is_frozen = |part| program.global(part).is_some_and(|part| !is_specialized(part));
        let (op, operands) = match global.class.opcode {
            Op::SpecConstantTrue => (Op::ConstantTrue, Vec::new()),
            Op::SpecConstantFalse => (Op::ConstantFalse, Vec::new()),
            Op::SpecConstant => (Op::Constant, global.operands.clone()),
            Op::SpecConstantComposite if ids(global).all(is_frozen) => {
                (Op::ConstantComposite, global.operands.clone())
            }
            Op::SpecConstantOp => {
                let ty = global.result_type.and_then(|ty| program.numeric(ty));
                let Some(ty) = ty.filter(|ty| ty.lanes == 1) else { continue };
                let Some(bits) = fold(program, global)? else { continue };
                scalar_constant(ty, bits)
            }
            _ => continue,
        };
        let global = &mut program.module.types_global_values[index];
        (global.class, global.operands) = (INSTRUCTION_TABLE.get(op), operands);
    }
    Ok(())
}

fn is_settable(global: &Instruction) -> bool {
    matches!(global.class.opcode, Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse)
}

fn is_specialized(global: &Instruction) -> bool {
    global.class.opname.starts_with("SpecConstant")
}

/// Integers of MLIR have no sign, so either reading of the bits is accepted.
fn parse(ty: Numeric, text: &str) -> Option<u64> {
    match (ty.kind, ty.width) {
        (Kind::Bool, _) => match text {
            "true" | "1" => Some(1),
            "false" | "0" => Some(0),
            _ => None,
        },
        (Kind::Float, 16) => Some(half::f16::from_f64(text.parse().ok()?).to_bits().into()),
        (Kind::Float, 32) => Some(text.parse::<f32>().ok()?.to_bits().into()),
        (Kind::Float, _) => None,
        (_, width) => {
            let number = match text.strip_prefix("0x") {
                Some(digits) => i128::from_str_radix(digits, 16).ok()?,
                None => text.parse().ok()?,
            };
            (-(1 << (width - 1))..1 << width).contains(&number).then_some(number as u64)
        }
    }
}

/// The value of a scalar `OpSpecConstantOp`, if its operands have been folded.
fn fold(program: &Program, operation: &Instruction) -> Result<Option<u64>, Error> {
    let op = operation.operands[0].unwrap_literal_spec_constant_op_integer();
    if op == Op::CompositeExtract {
        let part = operation.operands[2..].iter().try_fold(id(operation, 1), |whole, index| {
            let whole =
                program.global(whole).filter(|w| w.class.opcode == Op::ConstantComposite)?;
            whole.operands.get(index.unwrap_literal_bit32() as usize).and_then(Operand::id_ref_any)
        });
        return Ok(part.and_then(|part| program.bits(part)));
    }
    let (mut unsigned, mut signed) = ([0; 3], [0; 3]);
    for (index, operand) in ids(operation).take(3).enumerate() {
        let (Some(bits), Some(ty)) = (program.bits(operand), program.numeric_of(operand)) else {
            return Ok(None);
        };
        (unsigned[index], signed[index]) =
            (zero_extend(bits, ty.width), sign_extend(bits, ty.width));
    }
    let ([a, b, c], [x, y, _]) = (unsigned, signed);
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
