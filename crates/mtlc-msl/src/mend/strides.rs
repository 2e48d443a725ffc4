//! SPIRV-Cross ignores the stride of an array of one element, and with it those of the arrays inside.
//! `float a[1][3]` in std140 would become dense.

use std::collections::HashMap;

use mtlc_spirv::program::{Program, id, ids, is_chain, replace_ids};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{Decoration, Op, Word},
};

/// Replaces each such array by its element. No value may have its type.
pub(super) fn mend(program: &mut Program) {
    let mut elements: HashMap<Word, Word> = HashMap::new();
    for ty in program.module.types_global_values.iter().filter(|ty| is_wrapper(program, ty)) {
        let element = *elements.get(&id(ty, 0)).unwrap_or(&id(ty, 0));
        elements.extend(ty.result_id.map(|wrapper| (wrapper, element)));
    }
    if elements.is_empty() {
        return;
    }
    // A chain that has no index left gives way to its base.
    let mut bases: HashMap<Word, Word> = HashMap::new();
    program.edit_blocks(|program, block| {
        block.instructions.retain_mut(|instruction| {
            if is_chain(instruction) {
                drop_indices(program, instruction, &elements);
            }
            replace_ids(instruction, &bases);
            let is_needless = is_chain(instruction) && instruction.operands.len() == 1;
            bases.extend(
                instruction.result_id.filter(|_| is_needless).map(|own| (own, id(instruction, 0))),
            );
            !is_needless
        });
    });
    program.module.types_global_values.iter_mut().for_each(|ty| replace_ids(ty, &elements));
}

fn is_wrapper(program: &Program, ty: &Instruction) -> bool {
    let is_array = |ty: &Instruction| ty.class.opcode == Op::TypeArray;
    is_array(ty)
        && program.bits(id(ty, 1)) == Some(1)
        && program.global(id(ty, 0)).is_some_and(is_array)
        && ty.result_id.and_then(|ty| program.number(ty, Decoration::ArrayStride)).is_some()
}

fn drop_indices(program: &Program, chain: &mut Instruction, wrappers: &HashMap<Word, Word>) {
    let (mut ty, mut kept) = (program.pointee(id(chain, 0)), vec![chain.operands[0].clone()]);
    for index in ids(chain).skip(1) {
        if !ty.is_some_and(|ty| wrappers.contains_key(&ty)) {
            kept.push(Operand::IdRef(index));
        }
        ty = ty.and_then(|ty| program.global(ty)).and_then(|outer| match outer.class.opcode {
            Op::TypeStruct => ids(outer).nth(program.bits(index)? as usize),
            _ => ids(outer).next(),
        });
    }
    chain.operands = kept;
}
