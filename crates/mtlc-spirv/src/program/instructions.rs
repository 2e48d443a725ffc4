//! Making and reading single instructions.

use std::collections::HashMap;

use rspirv::{
    dr::{self, Instruction, Operand},
    spirv::{Op, Word},
};

/// An instruction without a result.
pub fn statement(op: Op, operands: impl IntoIterator<Item = Operand>) -> Instruction {
    Instruction::new(op, None, None, operands.into_iter().collect())
}

/// Defines the result of `replaced` as a copy of `value`.
pub fn copy_as(replaced: &Instruction, value: Word) -> Instruction {
    let operands = vec![Operand::IdRef(value)];
    Instruction::new(Op::CopyObject, replaced.result_type, replaced.result_id, operands)
}

pub fn replace_ids(instruction: &mut Instruction, replacements: &HashMap<Word, Word>) {
    for used in instruction.operands.iter_mut().filter_map(Operand::id_ref_any_mut) {
        *used = *replacements.get(used).unwrap_or(used);
    }
}

pub fn block(label: Word, instructions: Vec<Instruction>) -> dr::Block {
    let label = Instruction::new(Op::Label, None, Some(label), Vec::new());
    dr::Block { label: Some(label), instructions }
}

/// Makes `instruction`, if it is a phi, expect control from the block `new` in place of `old`.
pub fn rename_predecessor(instruction: &mut Instruction, old: Word, new: Word) {
    if instruction.class.opcode == Op::Phi {
        let labels = instruction.operands.iter_mut().filter_map(Operand::id_ref_any_mut);
        labels.filter(|label| **label == old).for_each(|label| *label = new);
    }
}

/// The operand at `index`, which the grammar makes an id.
pub fn id(instruction: &Instruction, index: usize) -> Word {
    instruction.operands[index].id_ref_any().expect("the grammar has an id here")
}

/// The operands that are ids.
pub fn ids(instruction: &Instruction) -> impl Iterator<Item = Word> {
    instruction.operands.iter().filter_map(Operand::id_ref_any)
}

pub fn is_atomic(instruction: &Instruction) -> bool {
    instruction.class.opname.starts_with("Atomic")
}

pub fn is_chain(instruction: &Instruction) -> bool {
    matches!(instruction.class.opcode, Op::AccessChain | Op::InBoundsAccessChain)
}
