//! Mends the predecessors that MLIR's serializer names in `OpPhi`.
//!
//! One MLIR block becomes several SPIR-V blocks when it holds a loop or selection. The serializer
//! sometimes names the first of them where control really arrives from the last.

use mtlc_spirv::{
    graph::{Graph, successors},
    program::id,
};
use rspirv::{
    dr::{Block, Function, Operand},
    spirv::{Op, Word},
};

/// Replaces each named block that is no predecessor by the one unnamed predecessor that it leads
/// to. A phi for which that is ambiguous is left for the validator to report.
pub(super) fn mend(function: &mut Function) {
    let blocks = function.blocks.clone();
    let graph = Graph::new(&blocks);
    for block in &mut function.blocks {
        let Some(label) = block.label_id() else { continue };
        let is_predecessor =
            |from: Word| graph.block(from).into_iter().flat_map(successors).any(|to| to == label);
        for phi in block.instructions.iter_mut().filter(|i| i.class.opcode == Op::Phi) {
            let places = (1..phi.operands.len()).step_by(2);
            let mut named: Vec<Word> = places.clone().map(|place| id(phi, place)).collect();
            for place in places {
                if is_predecessor(id(phi, place)) {
                    continue;
                }
                let reached =
                    graph.reach(id(phi, place), &[label]).into_iter().flat_map(Block::label_id);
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
