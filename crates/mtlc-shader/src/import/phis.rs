//! Mends the predecessors that MLIR's serializer names in `OpPhi`.
//!
//! One MLIR block becomes several SPIR-V blocks when it holds a loop or selection. The serializer
//! sometimes names the first of them where control really arrives from the last.

use std::collections::{HashMap, HashSet};

use mtlc_spirv::program::{id, ids};
use rspirv::{
    dr::{Function, Operand},
    spirv::{Op, Word},
};

/// Replaces each named block that is no predecessor by the one unnamed predecessor that it leads
/// to. A phi for which that is ambiguous is left for the validator to report.
pub(super) fn mend(function: &mut Function) {
    let mut successors: HashMap<Word, Vec<Word>> = HashMap::new();
    for block in &function.blocks {
        if let (Some(label), Some(end)) = (block.label_id(), block.instructions.last()) {
            let targets = match end.class.opcode {
                Op::Branch => ids(end).collect(),
                Op::BranchConditional | Op::Switch => ids(end).skip(1).collect(),
                _ => Vec::new(),
            };
            successors.insert(label, targets);
        }
    }
    for block in &mut function.blocks {
        let Some(label) = block.label_id() else { continue };
        let is_predecessor = |from: Word| successors.get(&from).is_some_and(|s| s.contains(&label));
        for phi in block.instructions.iter_mut().filter(|i| i.class.opcode == Op::Phi) {
            let places = (1..phi.operands.len()).step_by(2);
            let mut named: Vec<Word> = places.clone().map(|place| id(phi, place)).collect();
            for place in places {
                if is_predecessor(id(phi, place)) {
                    continue;
                }
                let reached = reachable(&successors, id(phi, place), label).into_iter();
                let candidates: Vec<Word> =
                    reached.filter(|&b| is_predecessor(b) && !named.contains(&b)).collect();
                if let [predecessor] = candidates[..] {
                    phi.operands[place] = Operand::IdRef(predecessor);
                    named.push(predecessor);
                }
            }
        }
    }
}

/// The blocks that control can reach from `start` without entering `stop`.
fn reachable(successors: &HashMap<Word, Vec<Word>>, start: Word, stop: Word) -> HashSet<Word> {
    let mut seen = HashSet::new();
    let mut pending = vec![start];
    while let Some(block) = pending.pop() {
        let next = successors.get(&block).into_iter().flatten();
        pending.extend(next.filter(|&&next| next != stop && seen.insert(next)));
    }
    seen
}
