//! Threadgroup variables whose types have offsets or strides, which Vulkan forbids. naga writes
//! them where a buffer holds the same type.

use std::{collections::HashMap, mem};

use rspirv::{
    dr::{Instruction, Operand},
    spirv::{Decoration, Op, StorageClass, Word},
};

use crate::program::{Program, id, ids};

/// Gives threadgroup memory copies of such types without the layout. Values keep the old types, and
/// are converted where they are loaded or stored whole.
pub(super) fn separate(program: &mut Program) {
    let copies = copy_types(program);
    let old_pointee = |program: &Program, pointer: Word| {
        let ty = program.global(program.type_of(pointer)?)?;
        is_threadgroup_pointer(ty).then(|| copies.get(&id(ty, 1)).copied())?
    };
    let mut converts = false;
    let mut functions = mem::take(&mut program.module.functions);
    for block in functions.iter_mut().flat_map(|function| &mut function.blocks) {
        for mut access in mem::take(&mut block.instructions) {
            let op = access.class.opcode;
            let bare = matches!(op, Op::Load | Op::Store).then(|| id(&access, 0));
            let Some(bare) = bare.and_then(|pointer| old_pointee(program, pointer)) else {
                block.instructions.push(access);
                continue;
            };
            converts = true;
            let between = program.new_id(Some(bare));
            let convert =
                |ty, result, from| Instruction::new(Op::CopyLogical, ty, result, vec![from]);
            if op == Op::Load {
                let (ty, result) =
                    (access.result_type.replace(bare), access.result_id.replace(between));
                block.instructions.extend([access, convert(ty, result, Operand::IdRef(between))]);
            } else {
                let value = mem::replace(&mut access.operands[1], Operand::IdRef(between));
                block.instructions.extend([convert(Some(bare), Some(between), value), access]);
            }
        }
    }
    program.module.functions = functions;

    let mut globals = Vec::new();
    for mut global in mem::take(&mut program.module.types_global_values) {
        if is_threadgroup_pointer(&global) {
            let pointee = id(&global, 1);
            global.operands[1] = Operand::IdRef(*copies.get(&pointee).unwrap_or(&pointee));
        } else if global.class.opcode == Op::Variable
            && let [Operand::StorageClass(StorageClass::Workgroup), Operand::IdRef(zero)] =
                &mut global.operands[..]
            && let Some(&bare) = program.type_of(*zero).and_then(|ty| copies.get(&ty))
        {
            *zero = program.new_id(Some(bare));
            globals.push(Instruction::new(Op::ConstantNull, Some(bare), Some(*zero), Vec::new()));
        }
        globals.push(global);
    }
    program.module.types_global_values = globals;
    program.index_globals();
    if let Some(header) =
        program.module.header.as_mut().filter(|h| converts && h.version() < (1, 4))
    {
        header.set_version(1, 4);
    }
}

/// Puts a copy after each type of threadgroup memory that has a layout in it. Returns their ids.
fn copy_types(program: &mut Program) -> HashMap<Word, Word> {
    let has_layout = |annotation: &&Instruction| {
        let marks = [Decoration::ArrayStride, Decoration::Offset].map(Operand::from);
        annotation.operands.iter().any(|operand| marks.contains(operand))
    };
    let laid_out: Vec<Word> =
        program.module.annotations.iter().filter(has_layout).map(|a| id(a, 0)).collect();
    // A type comes after its parts, so one pass from the end reaches them all.
    let mut needed = Vec::new();
    for ty in program.module.types_global_values.iter().rev() {
        if is_threadgroup_pointer(ty) || ty.result_id.is_some_and(|ty| needed.contains(&ty)) {
            needed.extend(ids(ty));
        }
    }
    let mut copies = HashMap::new();
    for ty in mem::take(&mut program.module.types_global_values) {
        let is_aggregate = matches!(ty.class.opcode, Op::TypeArray | Op::TypeStruct);
        let old = ty.result_id.filter(|old| is_aggregate && needed.contains(old));
        let old = old.filter(|old| {
            laid_out.contains(old) || ids(&ty).any(|part| copies.contains_key(&part))
        });
        let copy = old.map(|old| {
            let mut copy = Instruction { result_id: Some(program.new_id(None)), ..ty.clone() };
            for part in copy.operands.iter_mut().filter_map(Operand::id_ref_any_mut) {
                *part = *copies.get(part).unwrap_or(part);
            }
            copies.extend(copy.result_id.map(|new| (old, new)));
            copy
        });
        program.module.types_global_values.extend([ty].into_iter().chain(copy));
    }
    program.index_globals();
    // Mesa 22 converts only between structs with the same names.
    let renamed = program.module.debug_names.iter().filter_map(|name| {
        let mut name = name.clone();
        name.operands[0] = Operand::IdRef(*copies.get(&id(&name, 0))?);
        Some(name)
    });
    let mut renamed = renamed.collect();
    program.module.debug_names.append(&mut renamed);
    copies
}

fn is_threadgroup_pointer(ty: &Instruction) -> bool {
    ty.class.opcode == Op::TypePointer && ty.operands[0] == StorageClass::Workgroup.into()
}
