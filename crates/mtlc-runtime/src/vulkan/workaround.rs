//! The known ways in which particular drivers would give wrong results.

use std::collections::{HashMap, HashSet};

use mtlc_spirv::program::Program;
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{Capability, Decoration, Op, Word},
};

use super::{context::Context, shader::Shader};

pub fn is_lavapipe(context: &Context) -> bool {
    context.name.starts_with("llvmpipe")
}

/// Whether a kernel with threadgroups of this size would find other SIMD groups than it expects.
///
/// Kernels count on groups that are filled in the order of the threads. Vulkan promises no order,
/// and lavapipe starts a new group with each row.
pub fn splits_simd_groups(context: &Context, shader: &Shader, [x, y, z]: [u32; 3]) -> bool {
    let of_groups = Capability::GroupNonUniform as u32..=Capability::GroupNonUniformQuad as u32;
    is_lavapipe(context)
        && shader.capabilities.iter().any(|&capability| of_groups.contains(&(capability as u32)))
        && y * z > 1
        && !x.is_multiple_of(context.features.subgroup_size)
}

/// Gives read-only buffers a copy of any block type that they share with a writable buffer.
///
/// NVIDIA's driver 580 takes every buffer of a type for read-only if one of them is `NonWritable`.
/// A kernel that then loads what it has stored gets the earlier value.
pub fn separate_read_only_blocks(program: &mut Program) {
    let is_read_only =
        |&buffer: &Word| program.decoration(buffer, Decoration::NonWritable).is_some();
    let (mut read_only, writable): (Vec<_>, Vec<_>) = program.buffers().partition(is_read_only);
    let shared: HashSet<_> = writable.iter().map(|&buffer| program.pointee(buffer)).collect();
    read_only.retain(|&buffer| {
        shared.contains(&program.pointee(buffer)) && program.code().all(|i| ignores_type(i, buffer))
    });
    let mut copies = HashMap::new();
    for buffer in read_only {
        let Some((class, block)) = program.class_of(buffer).zip(program.pointee(buffer)) else {
            continue;
        };
        let Some(copy) = *copies.entry(block).or_insert_with(|| copy_struct(program, block)) else {
            continue;
        };
        // A variable must follow its type.
        let ty = Some(program.pointer_type(class, copy));
        let globals = &mut program.module.types_global_values;
        globals.retain(|global| global.result_id != Some(buffer));
        globals.push(Instruction::new(Op::Variable, ty, Some(buffer), vec![class.into()]));
        program.index();
    }
}

/// A new type with the members and the layout of `ty`.
fn copy_struct(program: &mut Program, ty: Word) -> Option<Word> {
    let members =
        program.global(ty).filter(|it| it.class.opcode == Op::TypeStruct)?.operands.clone();
    let copy = program.add_global(Op::TypeStruct, None, members);
    let mut annotations = program.module.annotations.clone();
    annotations.retain(|annotation| target(annotation) == Some(ty));
    annotations.iter_mut().for_each(|annotation| annotation.operands[0] = Operand::IdRef(copy));
    program.module.annotations.extend(annotations);
    Some(copy)
}

fn target(annotation: &Instruction) -> Option<Word> {
    annotation.operands.first()?.id_ref_any()
}

/// Whether `instruction` stays valid when `variable` gets another block type with the same members.
fn ignores_type(instruction: &Instruction, variable: Word) -> bool {
    let reaches_member = matches!(
        instruction.class.opcode,
        Op::AccessChain | Op::InBoundsAccessChain | Op::ArrayLength
    );
    (reaches_member && instruction.operands.len() > 1)
        || !instruction.operands.contains(&Operand::IdRef(variable))
}

#[cfg(test)]
mod tests {
    use rspirv::{binary::Assemble, dr::Builder, spirv::StorageClass};

    use super::*;

    #[test]
    fn only_read_only_buffers_leave_a_shared_type_and_keep_its_layout() {
        let mut builder = Builder::new();
        let word = builder.type_int(32, 0);
        let block = builder.type_struct([word]);
        builder.decorate(block, Decoration::Block, []);
        builder.member_decorate(block, 0, Decoration::Offset, [Operand::LiteralBit32(4)]);
        let pointer = builder.type_pointer(None, StorageClass::StorageBuffer, block);
        let [first, second, loaded_whole, written] =
            [(); 4].map(|()| builder.variable(pointer, None, StorageClass::StorageBuffer, None));
        for variable in [first, second, loaded_whole] {
            builder.decorate(variable, Decoration::NonWritable, []);
        }
        builder.begin_function(word, None, rspirv::spirv::FunctionControl::NONE, word).unwrap();
        builder.begin_block(None).unwrap();
        builder.load(block, None, loaded_whole, None, []).unwrap();
        builder.ret().unwrap();
        builder.end_function().unwrap();
        let mut program = Program::parse(&builder.module().assemble()).unwrap();
        separate_read_only_blocks(&mut program);

        let block_of = |variable| program.pointee(variable).unwrap();
        let layout = |id| -> Vec<_> {
            let own = program
                .module
                .annotations
                .iter()
                .filter(|annotation| target(annotation) == Some(id));
            own.map(|annotation| &annotation.operands[1..]).collect()
        };
        assert_eq!([block_of(written), block_of(loaded_whole)], [block; 2]);
        assert_ne!(block_of(first), block);
        assert_eq!(block_of(first), block_of(second));
        assert_eq!(layout(block_of(first)), layout(block));
    }
}
