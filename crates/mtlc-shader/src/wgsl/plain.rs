//! Spells two things of naga's as other front ends do, so that later compilers recognize them.

use std::collections::{HashMap, HashSet};

use mtlc_spirv::{
    graph::{find, successors},
    program::{Program, id, ids, replace_ids},
};
use rspirv::{
    dr::{Block, Function, Operand},
    grammar::INSTRUCTION_TABLE,
    spirv::{Op, Word},
};

/// Replaces the calls of naga's helpers for a signed `%`. `import` guards it where it must.
pub(super) fn inline_remainders(program: &mut Program) {
    // A function of the user's may have this name, but not a single block.
    let is_helper = |function: &&Function| {
        function.blocks.len() == 1
            && function.def_id().and_then(|it| program.name(it)) == Some("naga_mod")
    };
    let helpers: HashSet<_> =
        program.module.functions.iter().filter(is_helper).flat_map(Function::def_id).collect();
    for call in program.module.all_inst_iter_mut() {
        if call.class.opcode == Op::FunctionCall && helpers.contains(&id(call, 0)) {
            call.class = INSTRUCTION_TABLE.get(Op::SRem);
            call.operands.remove(0);
        }
    }
}

/// A `for` or `while` starts with `if condition {} else { break; }`. That becomes one branch, into
/// the body or out of the loop, which is what SPIRV-Cross prints as a `for`.
pub(super) fn straighten_loops(program: &mut Program) {
    program.edit_functions(|_, function| {
        let blocks = &mut function.blocks;
        let places: HashMap<Word, usize> =
            blocks.iter().flat_map(Block::label_id).zip(0..).collect();
        // For each block that goes, the one that then branches in its stead.
        let mut removed = HashMap::new();
        for header in 0..blocks.len() {
            let Some((test, exit)) = first_test(&blocks[header], |label| &blocks[places[&label]])
            else {
                continue;
            };
            let code = &mut blocks[places[&test]].instructions;
            code.remove(code.len() - 2);
            let branch = code.last_mut().expect("a block ends in a branch");
            removed.insert(id(branch, 2), test);
            branch.operands[2] = Operand::IdRef(exit);
        }
        blocks.retain(|block| block.label_id().is_none_or(|label| !removed.contains_key(&label)));
        let code = blocks.iter_mut().flat_map(|block| &mut block.instructions);
        code.filter(|each| each.class.opcode == Op::Phi).for_each(|phi| replace_ids(phi, &removed));
    });
}

/// The labels of a loop's first block and of its exit, if that block ends in such an `if`.
fn first_test<'a>(header: &Block, block: impl Fn(Word) -> &'a Block) -> Option<(Word, Word)> {
    let (exit, test) = (id(find(header, Op::LoopMerge)?, 0), successors(header).next()?);
    let after = id(find(block(test), Op::SelectionMerge)?, 0);
    let branch = find(block(test), Op::BranchConditional)?;
    let mut otherwise =
        block(id(branch, 2)).instructions.iter().filter(|it| it.class.opcode != Op::Line);
    let breaks =
        otherwise.next().is_some_and(|it| it.class.opcode == Op::Branch && ids(it).eq([exit]));
    (breaks && id(branch, 1) == after && id(branch, 2) != after).then_some((test, exit))
}
