//! Settles a kernel's threadgroup size, which SPIR-V can state in three ways.

use mtlc_spirv::{
    Error,
    program::{Numeric, Program, id, ids, scalar_constant, statement},
};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{BuiltIn, Decoration, ExecutionMode, Op, Word},
};

use super::{ThreadgroupSize, specialize};

/// Marks the constants that stand for the threadgroup size until it is settled.
const PLACEHOLDER: &str = "mtlc.threadgroup_size";

/// Adds a value of the vector type `ty` that [`settle_size`] will turn into the size.
pub(super) fn add_placeholder(program: &mut Program, ty: Word) -> Word {
    let value = program.add_global(Op::Undef, Some(ty), Vec::new());
    program.set_name(value, PLACEHOLDER);
    value
}

pub(super) fn is_declared(program: &Program, function: Word) -> bool {
    builtin_constant(program).is_some() || size_mode(program, function).is_some()
}

/// Chooses the size of the entry point at `index`, states it as `LocalSize` alone, makes every
/// constant that holds it agree, and freezes the module's specialization constants.
pub(crate) fn settle_size(
    program: &mut Program,
    index: usize,
    is_declared: bool,
    choice: ThreadgroupSize,
) -> Result<[u32; 3], Error> {
    let function = id(&program.module.entry_points[index], 1);
    let given = match choice {
        ThreadgroupSize::Override(size) => Some(size),
        ThreadgroupSize::DeclaredOr(size) if !is_declared => Some(size),
        ThreadgroupSize::Declared if !is_declared => {
            let advice = "give it a LocalSize execution mode, or pass --threadgroup-size";
            return Err(Error::BadOption(format!("the kernel has no threadgroup size: {advice}")));
        }
        _ => None,
    };
    if let Some(size) = given {
        // Array lengths and the like may be computed from the same specialization constants.
        for (constant, side) in size_constants(program, function).into_iter().zip(size) {
            specialize::set_bits(program, constant, side.into());
        }
    }
    specialize::freeze(program, false)?;
    let size = match given {
        Some(size) => size,
        None => declared_size(program, function).ok_or_else(|| {
            let advice = "it is not a plain constant; pass --threadgroup-size";
            Error::unsupported("threadgroup size", advice)
        })?,
    };
    if size.contains(&0) {
        return Err(Error::BadOption(format!("the threadgroup size {size:?} has no threads")));
    }

    let placeholders = program.globals(Op::Undef).filter_map(|global| global.result_id);
    let placeholders = placeholders.filter(|&value| program.name(value) == Some(PLACEHOLDER));
    for value in placeholders.chain(builtin_constant(program)).collect::<Vec<_>>() {
        fill(program, value, size);
    }
    let builtin = Operand::BuiltIn(BuiltIn::WorkgroupSize);
    program.module.annotations.retain(|annotation| !annotation.operands.contains(&builtin));
    program.module.execution_modes.retain(|mode| !is_size_mode(mode));
    program.module.execution_modes.push(local_size(function, size));
    Ok(size)
}

pub(super) fn local_size(function: Word, size: [u32; 3]) -> Instruction {
    let head = [Operand::IdRef(function), ExecutionMode::LocalSize.into()];
    statement(Op::ExecutionMode, head.into_iter().chain(size.map(Operand::from)))
}

/// The constant decorated `WorkgroupSize`, which overrules the execution modes.
fn builtin_constant(program: &Program) -> Option<Word> {
    let builtin = [Decoration::BuiltIn.into(), Operand::BuiltIn(BuiltIn::WorkgroupSize)];
    let mut annotations = program.module.annotations.iter();
    annotations.find(|annotation| annotation.operands[1..] == builtin).map(|found| id(found, 0))
}

fn is_size_mode(mode: &Instruction) -> bool {
    use ExecutionMode::{LocalSize, LocalSizeId};
    matches!(mode.operands[1], Operand::ExecutionMode(LocalSize | LocalSizeId))
}

fn size_mode(program: &Program, function: Word) -> Option<&Instruction> {
    program.module.execution_modes.iter().find(|mode| id(mode, 0) == function && is_size_mode(mode))
}

/// The three constants that give the size, or none if literals do.
pub(crate) fn size_constants(program: &Program, function: Word) -> Vec<Word> {
    match builtin_constant(program) {
        Some(constant) => program.global(constant).into_iter().flat_map(ids).collect(),
        None => size_mode(program, function).into_iter().flat_map(ids).skip(1).collect(),
    }
}

fn declared_size(program: &Program, function: Word) -> Option<[u32; 3]> {
    let constants = size_constants(program, function);
    let sides: Vec<u32> = if constants.is_empty() {
        let literals = &size_mode(program, function)?.operands[2..];
        literals.iter().map(Operand::unwrap_literal_bit32).collect()
    } else {
        constants.iter().filter_map(|&side| u32::try_from(program.bits(side)?).ok()).collect()
    };
    sides.try_into().ok()
}

/// Redefines the global vector `value` as `size`.
fn fill(program: &mut Program, value: Word, size: [u32; 3]) {
    let Some(lane) = program.numeric_of(value).map(|ty| Numeric { lanes: 1, ..ty }) else { return };
    let (lane_type, vector_type) = (Some(program.type_id(lane)), program.type_of(value));
    let mut definition = Vec::from(size.map(|side| {
        let (op, operands) = scalar_constant(lane, side.into());
        Instruction::new(op, lane_type, Some(program.new_id(lane_type)), operands)
    }));
    let sides = definition.iter().filter_map(|side| side.result_id).map(Operand::IdRef).collect();
    definition.push(Instruction::new(Op::ConstantComposite, vector_type, Some(value), sides));

    let globals = &mut program.module.types_global_values;
    if let Some(place) = globals.iter().position(|global| global.result_id == Some(value)) {
        globals.splice(place..=place, definition);
    }
    program.index_globals();
}
