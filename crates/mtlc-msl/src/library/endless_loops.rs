//! Gives an exit to each loop that may have none.
//!
//! C++ lets a compiler assume that every loop ends. From one that does not, Apple's may conclude
//! anything, and drop the code and the bounds checks around it. So each thread counts the turns of
//! such loops, and leaves them after about 2^64.

use std::collections::{HashMap, HashSet};

use mtlc_ranges::Analysis;
use mtlc_spirv::{
    graph::find,
    program::{Numeric, Program, id, statement},
};
use rspirv::{
    dr::{Block, Instruction, Operand},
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
/// other such loops are taken to end, as in C++, unless their counter can step over its bound.
pub(super) fn find_all(program: &Program, is_lowered: bool) -> HashSet<Word> {
    let mut found = HashSet::new();
    for function in &program.module.functions {
        let mut prover = None;
        let counting = function.blocks.iter().filter(|block| find(block, Op::Store).is_some());
        let counting: HashMap<Word, &Block> =
            counting.flat_map(|block| block.label_id().zip(Some(block))).collect();
        for (block, test) in function.blocks.iter().zip(function.blocks.iter().skip(1)) {
            let Some((header, merge)) = block.label_id().zip(find(block, Op::LoopMerge)) else {
                continue;
            };
            let is_for = is_lowered
                && counting
                    .get(&id(merge, 1))
                    .is_some_and(|step| !tests_equality(test) || is_odd(program, step));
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

fn tests_equality(block: &Block) -> bool {
    let condition = find(block, Op::BranchConditional).map(|branch| id(branch, 0));
    block.instructions.iter().any(|each| {
        each.result_id == condition && matches!(each.class.opcode, Op::IEqual | Op::INotEqual)
    })
}

/// Whether all that a continue block computes is an odd step, which reaches every value in time.
fn is_odd(program: &Program, step: &Block) -> bool {
    let computes = |each: &&Instruction| each.result_id.is_some() && each.class.opcode != Op::Load;
    let arithmetic: Vec<_> = step.instructions.iter().filter(computes).collect();
    matches!(arithmetic[..], [sum] if matches!(sum.class.opcode, Op::IAdd | Op::ISub)
        && program.bits(id(sum, 1)).is_some_and(|bits| bits % 2 == 1))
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
