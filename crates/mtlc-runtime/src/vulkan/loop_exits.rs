//! A workaround for lavapipe, which loses what a loop computed in the threads that leave it first.
//!
//! Mesa 22 runs all lanes until the last has left, and masks only what it writes to a phi. A value
//! from the body of a loop with one exit needs no phi, so `do x = *p++; while (x < n);` ends with
//! the `x` of an idle turn. With a second exit at the top, each such variable gets its phi.

use std::collections::HashSet;

use mtlc_spirv::program::{Kind, Numeric, Program, block, id, ids};
use rspirv::{
    dr::{Block, Function, Instruction, Operand},
    spirv::{Op, StorageClass, Word},
};

/// Lets each loop also end when a function has made 2³² − 1 turns, which lavapipe never lets it.
pub fn add_exits(program: &mut Program) {
    let mut functions = std::mem::take(&mut program.module.functions);
    for function in &mut functions {
        let mut headers: Vec<usize> = (0..function.blocks.len()).collect();
        headers.retain(|&header| can_leave_early(&function.blocks[header..]));
        if !headers.is_empty() {
            count_turns(program, function, &headers);
        }
    }
    program.module.functions = functions;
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
    let [word, boolean] =
        [Kind::Unsigned, Kind::Bool].map(|kind| program.type_id(Numeric::U32.with_kind(kind)));
    let pointer = program.pointer_type(StorageClass::Function, word);
    let [zero, one, most] =
        [0, 1, u32::MAX].map(|bits| program.constant(Numeric::U32, bits.into()));
    let counter = program.new_id(Some(pointer));
    let operands = vec![StorageClass::Function.into(), Operand::IdRef(zero)];
    let variable = Instruction::new(Op::Variable, Some(pointer), Some(counter), operands);
    function.blocks[0].instructions.insert(0, variable);

    let new = |opcode, result: Option<(Word, Word)>, ids: &[Word]| {
        let (ty, id) = result.unzip();
        Instruction::new(opcode, ty, id, ids.iter().copied().map(Operand::IdRef).collect())
    };
    for &header in headers.iter().rev() {
        let Some((body, merge)) = loop_targets(&function.blocks[header]) else { continue };
        let [label, turns, next, is_last] = [(); 4].map(|()| program.new_id(None));
        function.blocks[header].instructions.pop();
        function.blocks[header].instructions.push(new(Op::Branch, None, &[label]));
        let instructions = vec![
            new(Op::Load, Some((word, turns)), &[counter]),
            new(Op::IAdd, Some((word, next)), &[turns, one]),
            new(Op::Store, None, &[counter, next]),
            new(Op::IEqual, Some((boolean, is_last)), &[next, most]),
            new(Op::BranchConditional, None, &[is_last, merge, body]),
        ];
        function.blocks.insert(header + 1, block(label, instructions));
    }
}
