//! Repairs of invalid modules whose meaning is clear. Nothing here may assume validity, beyond
//! each instruction having the operands of its grammar.

use std::collections::HashSet;

use mtlc_interface::support::CAPABILITIES;
use mtlc_spirv::{
    program::{Kind, Program, copy_as, id, ids, is_atomic, statement},
    rewriter,
};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{BuiltIn, Capability, Decoration, MemorySemantics as Semantics, Op, Word},
};

use super::{extract, phis, threadgroup, values};

/// Returns the entry functions that had no threadgroup size, and now have a placeholder.
pub(super) fn repair(program: &mut Program) -> Vec<Word> {
    if let Some(header) = program.module.header.as_mut().filter(|h| h.version() < (1, 3)) {
        header.set_version(1, 3);
    }
    program.module.functions.iter_mut().for_each(phis::mend);
    complete_memory_semantics(program);
    remove_needless_layouts(program);
    replace_size_variables(program);
    let unsized_functions = add_placeholder_sizes(program);
    for index in 0..program.module.entry_points.len() {
        extract::list_interface(program, index);
    }
    declare_capabilities(program);
    unsized_functions
}

/// Vulkan wants an order and the memory that it applies to, or neither. MLIR gives its atomics an
/// order alone, which orders nothing; a barrier with half of the pair gets the widest other half.
fn complete_memory_semantics(program: &mut Program) {
    let orders = Semantics::ACQUIRE | Semantics::RELEASE | Semantics::ACQUIRE_RELEASE;
    let memories = Semantics::UNIFORM_MEMORY | Semantics::WORKGROUP_MEMORY;
    rewriter::replace(program, |rewriter, mut instruction| {
        let is_atomic = is_atomic(&instruction);
        for operand in &mut instruction.operands {
            let Operand::IdMemorySemantics(constant) = operand else { continue };
            let Some(bits) = rewriter.program.bits(*constant) else { continue };
            let mut semantics = Semantics::from_bits_retain(bits as u32);
            if semantics.contains(Semantics::SEQUENTIALLY_CONSISTENT) {
                semantics.remove(Semantics::SEQUENTIALLY_CONSISTENT | orders);
                semantics |= Semantics::ACQUIRE_RELEASE;
            }
            if semantics.contains(Semantics::CROSS_WORKGROUP_MEMORY) {
                semantics |= Semantics::UNIFORM_MEMORY;
            }
            match (semantics.intersects(orders), semantics.intersects(memories)) {
                (true, false) | (false, true) if is_atomic => semantics = Semantics::empty(),
                (true, false) => semantics |= memories,
                (false, true) => semantics |= Semantics::ACQUIRE_RELEASE,
                _ => {}
            }
            *constant = rewriter.number(semantics.bits());
        }
        rewriter.keep(instruction);
    });
}

/// Vulkan forbids strides and offsets on types that no buffer holds.
fn remove_needless_layouts(program: &mut Program) {
    let mut laid_out = HashSet::new();
    // A type comes after its parts, so one pass from the end reaches them all.
    for ty in program.module.types_global_values.iter().rev() {
        let is_buffer = ty.class.opcode == Op::TypePointer
            && values::is_buffer(ty.operands[0].unwrap_storage_class());
        if is_buffer || ty.result_id.is_some_and(|ty| laid_out.contains(&ty)) {
            laid_out.extend(ids(ty).chain(ty.result_id));
        }
    }
    let is_layout = |operand: &Operand| {
        use Decoration::{ArrayStride, MatrixStride, Offset};
        matches!(operand, Operand::Decoration(ArrayStride | MatrixStride | Offset))
    };
    let annotations = &mut program.module.annotations;
    annotations.retain(|a| !a.operands.iter().any(is_layout) || laid_out.contains(&id(a, 0)));
}

/// MLIR reads the threadgroup size from an input variable, and Vulkan has it only as a constant.
/// Loads become a marked constant, which is filled in when the size is settled.
fn replace_size_variables(program: &mut Program) {
    for variable in Vec::from_iter(program.builtins(BuiltIn::WorkgroupSize)) {
        let Some(ty) = program.pointee(variable) else { continue };
        let placeholder = threadgroup::add_placeholder(program, ty);
        for instruction in program.module.all_inst_iter_mut() {
            if instruction.class.opcode == Op::Load && id(instruction, 0) == variable {
                *instruction = copy_as(instruction, placeholder);
            }
        }
        program.module.types_global_values.retain(|global| global.result_id != Some(variable));
        program.index_globals();
        extract::remove_dangling_annotations(program);
    }
}

fn add_placeholder_sizes(program: &mut Program) -> Vec<Word> {
    let functions = program.module.entry_points.iter().map(|entry_point| id(entry_point, 1));
    let functions: Vec<Word> =
        functions.filter(|&function| !threadgroup::is_declared(program, function)).collect();
    let modes = functions.iter().map(|&function| threadgroup::local_size(function, [1; 3]));
    program.module.execution_modes.extend(modes);
    functions
}

/// Adds the capabilities and extensions in use, and removes those that only OpenCL allows.
fn declare_capabilities(program: &mut Program) {
    use Capability::*;
    let mut declared: Vec<Capability> =
        program.module.capabilities.iter().map(|c| c.operands[0].unwrap_capability()).collect();
    declared
        .retain(|c| !matches!(c, Kernel | Addresses | Linkage | Vector16 | Groups | Float16Buffer));
    let mut require = |any_of: &[Capability]| {
        if !any_of.iter().any(|capability| declared.contains(capability)) {
            let supported = CAPABILITIES.iter().map(|entry| entry.0).find(|c| any_of.contains(c));
            declared.extend(supported.or(any_of.first().copied()));
        }
    };
    require(&[Shader]);
    for instruction in program.module.all_inst_iter() {
        if matches!(instruction.class.opcode, Op::Capability | Op::Extension) {
            continue;
        }
        require(instruction.class.capabilities);
        instruction.operands.iter().for_each(|operand| require(&operand.required_capabilities()));
        needs_of_types(program, instruction).iter().for_each(|&capability| require(&[capability]));
    }

    let module = &mut program.module;
    module.capabilities = declared.iter().map(|&c| statement(Op::Capability, [c.into()])).collect();
    let needed = CAPABILITIES.iter().filter(|entry| declared.contains(&entry.0));
    for extension in needed.filter_map(|entry| entry.1) {
        let extension = statement(Op::Extension, [extension.into()]);
        if !module.extensions.contains(&extension) {
            module.extensions.push(extension);
        }
    }
}

/// The capabilities that depend on a type's width, which the grammar does not list.
fn needs_of_types(program: &Program, instruction: &Instruction) -> &'static [Capability] {
    use Capability::*;
    if is_atomic(instruction) {
        let ty = program.pointee(id(instruction, 0)).and_then(|ty| program.numeric(ty));
        return if ty.is_some_and(|ty| ty.width == 64) { &[Int64Atomics] } else { &[] };
    }
    match instruction.result_id.and_then(|ty| program.numeric(ty)).map(|ty| (ty.kind, ty.width)) {
        Some((Kind::Float, 64)) => &[Float64],
        Some((Kind::Float, 16)) => {
            &[Float16, UniformAndStorageBuffer16BitAccess, StoragePushConstant16]
        }
        Some((_, 64)) => &[Int64],
        Some((_, 16)) => &[Int16, UniformAndStorageBuffer16BitAccess, StoragePushConstant16],
        Some((_, 8)) => &[Int8, UniformAndStorageBuffer8BitAccess, StoragePushConstant8],
        _ => &[],
    }
}
