//! The known ways in which particular drivers would give wrong results.

use std::collections::{HashMap, HashSet};

use rspirv::{
    dr::{Instruction, Module, Operand},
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
pub fn separate_read_only_blocks(module: &mut Module) {
    let read_only: HashSet<Word> = (module.annotations.iter())
        .filter(|annotation| annotation.operands.get(1) == Some(&Decoration::NonWritable.into()))
        .filter_map(target)
        .collect();
    let definitions: HashMap<Word, Instruction> = (module.types_global_values.iter())
        .filter_map(|global| Some((global.result_id?, global.clone())))
        .collect();
    // A variable's id, and the definitions of its pointer type and its block type.
    let types =
        |global: &Instruction| {
            let pointer = definitions.get(&global.result_type?)?;
            let block = definitions.get(&pointer.operands.get(1)?.id_ref_any()?)?;
            (global.class.opcode == Op::Variable && block.class.opcode == Op::TypeStruct)
                .then_some((global.result_id?, pointer, block))
        };
    let writable_blocks: HashSet<_> = (module.types_global_values.iter().filter_map(types))
        .filter(|(variable, ..)| !read_only.contains(variable))
        .map(|(_, _, block)| block.result_id)
        .collect();

    let Some(header) = &mut module.header else { return };
    let mut copied_pointers = HashMap::new();
    for mut global in std::mem::take(&mut module.types_global_values) {
        if let Some((variable, pointer, block)) = types(&global)
            && read_only.contains(&variable)
            && writable_blocks.contains(&block.result_id)
            && module
                .functions
                .iter()
                .flat_map(|f| f.all_inst_iter())
                .all(|i| ignores_type(i, variable))
        {
            let copy = copied_pointers.entry(pointer.result_id).or_insert_with(|| {
                let (block_id, pointer_id) = (header.bound, header.bound + 1);
                header.bound += 2;
                let mut annotations = module.annotations.clone();
                annotations.retain(|annotation| target(annotation) == block.result_id);
                annotations.iter_mut().for_each(|copy| copy.operands[0] = Operand::IdRef(block_id));
                module.annotations.extend(annotations);
                let operands = vec![pointer.operands[0].clone(), Operand::IdRef(block_id)];
                module.types_global_values.extend([
                    Instruction { result_id: Some(block_id), ..block.clone() },
                    Instruction::new(Op::TypePointer, None, Some(pointer_id), operands),
                ]);
                pointer_id
            });
            global.result_type = Some(*copy);
        }
        module.types_global_values.push(global);
    }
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
    use rspirv::{dr::Builder, spirv::StorageClass};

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
        let mut module = builder.module();
        separate_read_only_blocks(&mut module);

        let find = |id| module.types_global_values.iter().find(|g| g.result_id == Some(id));
        let block_of = |variable| {
            find(find(variable).unwrap().result_type.unwrap()).unwrap().operands[1].unwrap_id_ref()
        };
        let layout = |id| -> Vec<_> {
            let own = module.annotations.iter().filter(|annotation| target(annotation) == Some(id));
            own.map(|annotation| &annotation.operands[1..]).collect()
        };
        assert_eq!([block_of(written), block_of(loaded_whole)], [block; 2]);
        assert_ne!(block_of(first), block);
        assert_eq!(block_of(first), block_of(second));
        assert_eq!(layout(block_of(first)), layout(block));
    }
}
