//! Specialization constants. The loader sets no function constants, so all are frozen here.

use mtlc_spirv::{
    Error,
    program::{Kind, Numeric, Program, ids, scalar_constant},
};
use rspirv::{
    dr::{Instruction, Operand},
    grammar::INSTRUCTION_TABLE,
    spirv::{Decoration, Op, Word},
};

use super::folding;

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
                Some((Kind::Float, width)) => format!("a number in the range of f{width}"),
                None => "no value from the command line".to_owned(),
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
pub(crate) fn set_bits(program: &mut Program, constant: Word, bits: u64) {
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

/// Turns specialization constants into plain ones, and folds the operations on them. Those on
/// floats, arrays and structs stay, and become constant expressions in MSL. With `is_total`,
/// divisions and shifts mean what they do in WGSL.
pub(crate) fn freeze(program: &mut Program, is_total: bool) -> Result<(), Error> {
    program.remove_decorations(&[Decoration::SpecId]);
    let mut next = 0;
    while let Some(global) = program.module.types_global_values.get(next) {
        next += 1;
        let is_frozen = |part| program.global(part).is_some_and(|part| !is_specialized(part));
        let (op, operands) = match global.class.opcode {
            Op::SpecConstantTrue => (Op::ConstantTrue, Vec::new()),
            Op::SpecConstantFalse => (Op::ConstantFalse, Vec::new()),
            Op::SpecConstant => (Op::Constant, global.operands.clone()),
            Op::SpecConstantComposite if ids(global).all(is_frozen) => {
                (Op::ConstantComposite, global.operands.clone())
            }
            Op::SpecConstantOp => {
                let Some(ty) = global.result_type.and_then(|ty| program.numeric(ty)) else {
                    continue;
                };
                let Some(lanes) = folding::fold(program, global, ty, is_total)? else { continue };
                if let [bits] = lanes[..] {
                    scalar_constant(ty, bits)
                } else {
                    let parts = insert_lanes(program, next - 1, ty, &lanes);
                    next += parts.len();
                    (Op::ConstantComposite, parts)
                }
            }
            _ => continue,
        };
        let global = &mut program.module.types_global_values[next - 1];
        (global.class, global.operands) = (INSTRUCTION_TABLE.get(op), operands);
    }
    Ok(())
}

/// Adds a constant for each lane of a vector, before the global at `index`.
fn insert_lanes(program: &mut Program, index: usize, ty: Numeric, lanes: &[u64]) -> Vec<Operand> {
    let scalar = Some(program.type_id(ty.with_lanes(1)));
    let constants = lanes.iter().map(|&bits| {
        let (op, operands) = scalar_constant(ty, bits);
        Operand::IdRef(program.add_global(op, scalar, operands))
    });
    let constants = constants.collect();
    program.module.types_global_values[index..].rotate_right(lanes.len());
    program.index_globals();
    constants
}

fn is_settable(global: &Instruction) -> bool {
    matches!(global.class.opcode, Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse)
}

fn is_specialized(global: &Instruction) -> bool {
    global.class.opname.starts_with("SpecConstant")
}

/// Integers of MLIR have no sign, so either reading of the bits is accepted.
pub(crate) fn parse(ty: Numeric, text: &str) -> Option<u64> {
    // Only `inf` and `nan` may be other than finite.
    let fits = |is_finite| is_finite || !text.contains(|c: char| c.is_ascii_digit());
    match (ty.kind, ty.width) {
        (Kind::Bool, _) => match text {
            "true" | "1" => Some(1),
            "false" | "0" => Some(0),
            _ => None,
        },
        (Kind::Float, 16) => {
            let number = half::f16::from_f64(text.parse().ok()?);
            fits(number.is_finite()).then(|| number.to_bits().into())
        }
        (Kind::Float, 32) => {
            let number: f32 = text.parse().ok()?;
            fits(number.is_finite()).then(|| number.to_bits().into())
        }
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
