//! Loops that SPIRV-Cross would print as something other than C++, or crash on.

use std::{
    collections::{HashMap, HashSet},
    mem,
};

use mtlc_spirv::program::{Numeric, Program, block, id, is_chain, rename_predecessor, statement};
use rspirv::{
    dr::{Block, Instruction, Operand},
    spirv::{Op, SelectionControl, Word},
};

pub(super) fn mend(program: &mut Program) {
    copy_rotated_phis(program);
    keep_exchanges_out_of_for_clauses(program);
    repeat_chains_in_continue_blocks(program);
}

/// When a phi takes the old value of an earlier one in its block, SPIRV-Cross saves that value in a
/// variable which it declares once. But it prints a continue construct again at each `continue`,
/// along with any loop in it. An explicit copy is declared each time.
fn copy_rotated_phis(program: &mut Program) {
    program.edit_blocks(|program, block| {
        let code = &mut block.instructions;
        let count = code.iter().take_while(|i| i.class.opcode == Op::Phi).count();
        let (mut copies, mut earlier) = (Vec::new(), HashSet::new());
        for phi in &mut code[..count] {
            let ty = phi.result_type;
            for value in phi.operands.iter_mut().filter_map(Operand::id_ref_any_mut) {
                // SPIRV-Cross would not really copy a pointer.
                if earlier.contains(value) && program.pointee(*value).is_none() {
                    let operands = vec![Operand::IdRef(mem::replace(value, program.new_id(ty)))];
                    copies.push(Instruction::new(Op::CopyObject, ty, Some(*value), operands));
                }
            }
            earlier.extend(phi.result_id);
        }
        code.splice(count..count, copies);
    });
}

/// SPIRV-Cross may fail an assertion if a continue block uses an access chain from before its loop,
/// as it does after an optimizer has merged equal ones. So that block makes its own.
fn repeat_chains_in_continue_blocks(program: &mut Program) {
    program.edit_functions(|program, function| {
        let merges = function.all_inst_iter().filter(|each| each.class.opcode == Op::LoopMerge);
        let continues: HashSet<Word> = merges.map(|merge| id(merge, 1)).collect();
        // Those of earlier blocks, among which are all that dominate the next.
        let mut chains = HashMap::new();
        for block in function.blocks.iter_mut().filter(|_| !continues.is_empty()) {
            if block.label_id().is_some_and(|label| continues.contains(&label)) {
                for instruction in mem::take(&mut block.instructions) {
                    push_with_chains(program, &chains, instruction, &mut block.instructions);
                }
            }
            let own = block.instructions.iter().filter(|each| is_chain(each));
            chains.extend(own.filter_map(|chain| Some((chain.result_id?, chain.clone()))));
        }
    });
}

/// Adds `instruction` to `code`, after new copies of the `chains` that it uses.
fn push_with_chains(
    program: &mut Program,
    chains: &HashMap<Word, Instruction>,
    mut instruction: Instruction,
    code: &mut Vec<Instruction>,
) {
    if instruction.class.opcode != Op::Phi {
        for used in instruction.operands.iter_mut().filter_map(Operand::id_ref_any_mut) {
            if let Some(chain) = chains.get(used) {
                *used = program.new_id(chain.result_type);
                let copy = Instruction { result_id: Some(*used), ..chain.clone() };
                push_with_chains(program, chains, copy, code);
            }
        }
    }
    code.push(instruction);
}

/// SPIRV-Cross joins the statements of a continue construct without branches into the last clause
/// of a `for`, with commas. A compare-exchange is a `do` loop, which cannot stand there. A branch at
/// the start of the construct moves it into the loop's body.
fn keep_exchanges_out_of_for_clauses(program: &mut Program) {
    if !program.code().any(is_compare_exchange) {
        return;
    }
    program.edit_functions(|program, function| {
        let loops = function.blocks.iter().filter_map(|block| {
            let merge = block.instructions.iter().find(|i| i.class.opcode == Op::LoopMerge)?;
            Some((block.label_id()?, id(merge, 1)))
        });
        let affected =
            loops.filter(|&(header, start)| has_exchange(&function.blocks, start, header));
        for (_, start) in affected.collect::<Vec<_>>() {
            add_branch(program, &mut function.blocks, start);
        }
    });
}

/// Whether there is a compare-exchange between `start` and the first choice or loop on the way back
/// to `header`.
fn has_exchange(blocks: &[Block], start: Word, header: Word) -> bool {
    let find =
        |label| blocks.iter().find(|block| label != header && block.label_id() == Some(label));
    let has = |block: &Block, op| block.instructions.iter().any(|i| i.class.opcode == op);
    let next = |block: &&Block| {
        let end = block.instructions.last().filter(|end| end.class.opcode == Op::Branch)?;
        find(id(end, 0))
    };
    std::iter::successors(find(start), next)
        .take_while(|block| !has(block, Op::LoopMerge))
        .any(|block| block.instructions.iter().any(is_compare_exchange))
}

/// Splits the block `label` after its phis, and puts an empty `if` between the halves.
fn add_branch(program: &mut Program, blocks: &mut Vec<Block>, label: Word) {
    let Some(place) = blocks.iter().position(|block| block.label_id() == Some(label)) else {
        return;
    };
    let [empty, rest] = [(); 2].map(|()| program.new_id(None));
    let code = blocks.iter_mut().flat_map(|block| &mut block.instructions);
    code.for_each(|instruction| rename_predecessor(instruction, label, rest));

    let always = program.constant(Numeric::BOOL, 1);
    let code = &mut blocks[place].instructions;
    let tail = code.split_off(code.iter().take_while(|i| i.class.opcode == Op::Phi).count());
    code.push(statement(Op::SelectionMerge, [Operand::IdRef(rest), SelectionControl::NONE.into()]));
    code.push(statement(Op::BranchConditional, [always, empty, rest].map(Operand::IdRef)));
    let jump = statement(Op::Branch, [Operand::IdRef(rest)]);
    blocks.splice(place + 1..place + 1, [block(empty, vec![jump]), block(rest, tail)]);
}

fn is_compare_exchange(instruction: &Instruction) -> bool {
    instruction.class.opcode == Op::AtomicCompareExchange
}
