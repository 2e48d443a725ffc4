//! Gives an exit to each loop that may have none.
//!
//! C++ lets a compiler assume that every loop ends. From one that does not, Apple's may conclude
//! anything, and drop the code and the bounds checks around it. So each thread counts the turns of
//! such loops, and leaves them after about 2^64.

use std::collections::HashSet;

use mtlc_ranges::Analysis;
use mtlc_spirv::{
    graph::find,
    program::{Numeric, Program, id, statement},
};
use rspirv::{
    dr::Operand,
    spirv::{Op, Word},
};

use crate::termination::Prover;

const COUNTER: Numeric = Numeric { lanes: 2, ..Numeric::U32 };
/// What a mark assigns to the counter.
const MARK: u64 = 1;

pub(super) const HELPER: &str = "\
inline bool spvOutOfTurns(thread uint2& turns)
{
    turns.x += 1u;
    if (turns.x != 0u)
    {
        return false;
    }
    turns.y += 1u;
    return turns.y == 4294967295u;
}";

/// The first blocks of the loops that are not known to end. In a module that mtlc has `lowered`,
/// only a counted loop stores in its continue block. The emitter keeps an `scf.for` from wrapping, and
/// other such loops come from languages that let a compiler assume their end, as C++ does.
pub(super) fn find_all(program: &Program, is_lowered: bool) -> HashSet<Word> {
    let mut found = HashSet::new();
    for function in &program.module.functions {
        let mut prover = None;
        let counting = function.blocks.iter().filter(|block| find(block, Op::Store).is_some());
        let counting: HashSet<Word> = counting.flat_map(|block| block.label_id()).collect();
        for block in &function.blocks {
            let Some((header, merge)) = block.label_id().zip(find(block, Op::LoopMerge)) else {
                continue;
            };
            let is_for = is_lowered && counting.contains(&id(merge, 1));
            if !is_for
                && !prover
                    .get_or_insert_with(|| Prover::new(program, function))
                    .ends(header, id(merge, 0))
            {
                found.insert(header);
            }
        }
    }
    if !found.is_empty() {
        let ranges = Analysis::of(program);
        found.retain(|&header| !ranges.ends(header));
    }
    found
}

/// Starts each of the loops with an assignment to a new counter, whose name this returns. A branch
/// would break the rules of SPIR-V for values that are used after the loop.
pub(super) fn mark(program: &mut Program, headers: &HashSet<Word>) -> Option<String> {
    if headers.is_empty() {
        return None;
    }
    let counter = program.add_private(COUNTER, "turns");
    let [start, mark] = [0, MARK].map(|bits| {
        statement(Op::Store, [counter, program.constant(COUNTER, bits)].map(Operand::IdRef))
    });
    for block in program.module.functions.iter_mut().flat_map(|function| &mut function.blocks) {
        if block.label_id().is_some_and(|label| headers.contains(&label)) {
            let phis = block.instructions.iter().take_while(|i| i.class.opcode == Op::Phi).count();
            block.instructions.insert(phis, mark.clone());
        }
    }
    program.prepend(vec![start]);
    program.name(counter).map(str::to_owned)
}

/// Turns the marks into exits.
pub(super) fn expand(code: &str, counter: &str) -> String {
    let mark = format!(" {counter} = uint2({MARK}u);");
    code.replace(&mark, &format!(" if (spvOutOfTurns({counter})) break;"))
}
