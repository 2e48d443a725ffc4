//! Continue constructs in which threads meet.
//!
//! SPIRV-Cross prints a continue construct again at each `continue`, unless it fits the last clause
//! of a `for`. Threads that took different ways through the body would then wait at different
//! copies of a barrier, or miss each other in a SIMD-group function.

use std::{collections::HashSet, mem};

use mtlc_spirv::{
    Error,
    graph::{Graph, find, successors},
    program::{Numeric, Program, block, id, rename_predecessor, statement},
};
use rspirv::{
    dr::{Block, Function, Instruction, Operand},
    spirv::{Op, SelectionControl, Word},
};

/// Puts the body of each such loop in a `switch` with one case. Each `continue` becomes a `break`
/// from that, and one way is left into the construct.
pub(super) fn join_before_meeting(program: &mut Program) -> Result<(), Error> {
    let meeting = functions_that_meet(&program.module.functions);
    let mut functions = mem::take(&mut program.module.functions);
    for function in
        functions.iter_mut().filter(|f| f.def_id().is_some_and(|f| meeting.contains(&f)))
    {
        let graph = Graph::new(&function.blocks);
        let mut affected = Vec::new();
        for header in &function.blocks {
            let (Some(label), Some(merge)) = (header.label_id(), find(header, Op::LoopMerge))
            else {
                continue;
            };
            let (exit, start) = (id(merge, 0), id(merge, 1));
            let construct = graph.reach(start, &[label, exit]);
            let mut code = construct.iter().flat_map(|block| &block.instructions);
            if start == label || !code.any(|each| meets(each, &meeting)) {
                continue;
            }
            let body = graph.reach(label, &[start, exit]);
            let continues = |block: &&Block| successors(block).any(|next| next == start);
            if body.iter().copied().filter(continues).count() < 2 {
                continue;
            }
            for switch in body.iter().filter(|block| find(block, Op::Switch).is_some()) {
                let end = find(switch, Op::SelectionMerge).map_or(exit, |merge| id(merge, 0));
                let cases = graph.reach(switch.label_id().unwrap_or(end), &[end, start, exit]);
                if cases.iter().any(continues) {
                    return Err(Error::unsupported(
                        "`continue` in a `switch`, in a loop whose continuing part has a barrier \
                         or a subgroup operation",
                        "threads would not meet there in MSL; use `if`, or move that to the top of \
                         the loop",
                    ));
                }
            }
            affected.push((label, start, body.iter().filter_map(|b| b.label_id()).collect()));
        }
        // An inner loop comes later. Its new blocks never lead to an outer construct.
        for (header, start, body) in affected {
            wrap_body(program, &mut function.blocks, header, start, &body);
        }
    }
    program.module.functions = functions;
    Ok(())
}

fn wrap_body(
    program: &mut Program,
    blocks: &mut Vec<Block>,
    header: Word,
    start: Word,
    body: &HashSet<Word>,
) {
    let [switch, case, join] = [(); 3].map(|()| program.new_id(None));
    for block in blocks.iter_mut() {
        let is_in_body = block.label_id().is_some_and(|label| body.contains(&label));
        if let Some(end) = block.instructions.last_mut().filter(|_| is_in_body) {
            let targets = end.operands.iter_mut().filter_map(Operand::id_ref_any_mut);
            targets.filter(|target| **target == start).for_each(|target| *target = join);
        }
        block.instructions.iter_mut().for_each(|each| rename_predecessor(each, header, case));
    }
    let place = |blocks: &[Block], label| {
        blocks.iter().position(|block| block.label_id() == Some(label)).expect("the block exists")
    };
    let jump = |target| statement(Op::Branch, [Operand::IdRef(target)]);

    let index = place(blocks, start);
    let code = &mut blocks[index].instructions;
    let count = code.iter().take_while(|each| each.class.opcode == Op::Phi).count();
    let phis = code.drain(..count).chain([jump(start)]).collect();
    blocks.insert(index, block(join, phis));

    let index = place(blocks, header);
    let code = &mut blocks[index].instructions;
    let end = code.pop().into_iter().collect();
    code.push(jump(switch));
    let choice = vec![
        statement(Op::SelectionMerge, [Operand::IdRef(join), SelectionControl::NONE.into()]),
        statement(Op::Switch, [program.constant(Numeric::U32, 0), case].map(Operand::IdRef)),
    ];
    blocks.splice(index + 1..index + 1, [block(switch, choice), block(case, end)]);
}

/// Whether threads wait for each other or exchange values, here or in one of the `functions`.
fn meets(instruction: &Instruction, functions: &HashSet<Word>) -> bool {
    match instruction.class.opcode {
        Op::ControlBarrier => true,
        Op::FunctionCall => functions.contains(&id(instruction, 0)),
        _ => {
            ["GroupNonUniform", "Subgroup"].iter().any(|s| instruction.class.opname.starts_with(s))
        }
    }
}

fn functions_that_meet(functions: &[Function]) -> HashSet<Word> {
    let mut found = HashSet::new();
    loop {
        let before = found.len();
        for function in functions {
            if function.all_inst_iter().any(|each| meets(each, &found)) {
                found.extend(function.def_id());
            }
        }
        if found.len() == before {
            return found;
        }
    }
}
