//! A workaround for lavapipe, which loses what a loop computed in the threads that leave it first.
//!
//! Mesa 22 runs all lanes until the last has left, and masks only what it writes to a phi. A value
//! from the body of a loop with one exit needs no phi, so `do x = *p++; while (x < n);` ends with
//! the `x` of an idle turn. With a second exit at the top, each such variable gets its phi.

use std::collections::HashSet;

use mtlc_spirv::{
    program::{Numeric, Program, id, ids, statement},
    rewriter::Rewriter,
};
use rspirv::{
    dr::{Block, Function, Instruction, Operand},
    spirv::{Op, StorageClass, Word},
};

/// Lets each loop also end when a function has made 2³² − 1 turns, which lavapipe never lets it.
pub fn add_exits(program: &mut Program) {
    program.edit_functions(|program, function| {
        let mut headers: Vec<usize> = (0..function.blocks.len()).collect();
        headers.retain(|&header| can_leave_early(&function.blocks[header..]));
        if !headers.is_empty() {
            count_turns(program, function, &headers);
        }
    });
}

/// Whether the first of `blocks` starts a loop whose later blocks define nothing for the code after it.
fn can_leave_early(blocks: &[Block]) -> bool {
    let Some((body, merge)) = loop_targets(&blocks[0]) else { return false };
    let find = |label| blocks.iter().position(|block| block.label_id() == Some(label));
    let (Some(body @ 1..), Some(merge)) = (find(body), find(merge)) else { return false };
    let has_phi = |block: &Block| block.instructions.iter().any(|it| it.class.opcode == Op::Phi);
    let inside = blocks[1..merge].iter().flat_map(|block| &block.instructions);
    let defined: HashSet<Word> = inside.filter_map(|it| it.result_id).collect();
    let after = blocks[merge..].iter().flat_map(|block| &block.instructions);
    let mut used = after.flat_map(ids);
    !has_phi(&blocks[body]) && !has_phi(&blocks[merge]) && !used.any(|id| defined.contains(&id))
}

/// The first block of the body and the merge block, if `header` only leads into a loop.
fn loop_targets(header: &Block) -> Option<(Word, Word)> {
    let [.., merge, branch] = &header.instructions[..] else { return None };
    let is_loop = (merge.class.opcode, branch.class.opcode) == (Op::LoopMerge, Op::Branch);
    is_loop.then(|| (id(branch, 0), id(merge, 0)))
}

fn count_turns(program: &mut Program, function: &mut Function, headers: &[usize]) {
    let [word, boolean] = [Numeric::U32, Numeric::BOOL].map(|ty| program.type_id(ty));
    let pointer = program.pointer_type(StorageClass::Function, word);
    let [zero, one, most] =
        [0, 1, u32::MAX].map(|bits| program.constant(Numeric::U32, bits.into()));
    let counter = program.new_id(Some(pointer));
    let operands = vec![StorageClass::Function.into(), Operand::IdRef(zero)];
    let variable = Instruction::new(Op::Variable, Some(pointer), Some(counter), operands);
    function.blocks[0].instructions.insert(0, variable);

    for &header in headers.iter().rev() {
        let Some((body, merge)) = loop_targets(&function.blocks[header]) else { continue };
        let label = program.new_id(None);
        function.blocks[header].instructions.pop();
        function.blocks[header].instructions.push(statement(Op::Branch, [Operand::IdRef(label)]));
        let mut test = Rewriter::new(program, label);
        let turns = test.emit(Op::Load, word, &[counter]);
        let next = test.emit(Op::IAdd, word, &[turns, one]);
        test.keep(statement(Op::Store, [counter, next].map(Operand::IdRef)));
        let is_last = test.emit(Op::IEqual, boolean, &[next, most]);
        test.keep(statement(Op::BranchConditional, [is_last, merge, body].map(Operand::IdRef)));
        function.blocks.splice(header + 1..header + 1, test.finish());
    }
}
