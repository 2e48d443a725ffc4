//! A kernel reduced to its control flow, its barriers and its accesses to threadgroup memory.

use std::collections::HashMap;

use mtlc_ir::{Block, Op, Value, conventions::ITERATION};

use super::overwrites::Prover;
use crate::{
    frames::Arrays,
    lower::memory::{self, Access},
};

pub(super) enum Node {
    /// Accesses with no barrier among them. `needed` is for liveness to fill: the arrays whose
    /// contents may be read afterwards.
    Accesses {
        reads: Arrays,
        writes: Arrays,
        needed: Arrays,
    },
    /// A barrier in the block with this number.
    Barrier {
        block: u64,
        needed: Arrays,
    },
    /// Nothing after this reads what these arrays held before.
    Discard(Arrays),
    /// Each thread takes one of the arms.
    Branch(Vec<Vec<Node>>),
    Loop {
        body: Vec<Node>,
        always_runs: bool,
    },
}

/// The flow of `kernel`, in which array `n` is `roots[n]`. Given the size of the threadgroup, it
/// also looks for stores that overwrite a whole array.
pub(super) fn of(kernel: Op, roots: &[Value], threads: Option<[u32; 3]>) -> Vec<Node> {
    let numbers = roots.iter().copied().zip(0..).collect();
    let mut reader = Reader { roots, numbers, blocks: 0, prover: threads.map(Prover::new) };
    reader.block(kernel.body())
}

struct Reader<'a> {
    roots: &'a [Value],
    numbers: HashMap<Value, usize>,
    /// How many blocks have been entered.
    blocks: u64,
    prover: Option<Prover>,
}

impl Reader<'_> {
    fn block(&mut self, block: Block) -> Vec<Node> {
        let (number, ops) = (self.blocks, block.ops());
        self.blocks += 1;
        let is_barrier =
            |op: &Op| op.is("gpu.barrier") && !op.has_attr(mtlc_ir::conventions::FENCE);
        // If one thread runs a block that has a barrier, all do.
        let all_threads_run = ops.iter().any(is_barrier);
        let mut nodes = Vec::new();
        for (position, stretch) in ops.split(is_barrier).enumerate() {
            if position > 0 {
                nodes.push(Node::Barrier { block: number, needed: Arrays::new() });
            }
            if let Some(prover) = self.prover.as_mut().filter(|_| all_threads_run) {
                for root in prover.overwritten(stretch) {
                    nodes.push(Node::Discard(
                        self.numbers.get(&root).copied().into_iter().collect(),
                    ));
                }
            }
            stretch.iter().for_each(|&op| self.op(op, &mut nodes));
        }
        nodes
    }

    fn op(&mut self, op: Op, nodes: &mut Vec<Node>) {
        if let Some(access) = Access::of(op) {
            let Some(&array) = self.numbers.get(&memory::root_of(access.memory())) else { return };
            if !matches!(nodes.last(), Some(Node::Accesses { .. })) {
                let [reads, writes, needed] = Default::default();
                nodes.push(Node::Accesses { reads, writes, needed });
            }
            if let Some(Node::Accesses { reads, writes, .. }) = nodes.last_mut() {
                reads.extend(access.reads().then_some(array));
                writes.extend(access.writes().then_some(array));
            }
            return;
        }
        let regions = op.regions().into_iter().map(|region| region.entry());
        let arms: Vec<Vec<Node>> =
            regions.map(|block| block.map(|block| self.block(block)).unwrap_or_default()).collect();
        if arms.iter().all(Vec::is_empty) {
            return;
        }
        if !matches!(op.name(), "scf.for" | "scf.while") {
            return nodes.push(Node::Branch(arms));
        }
        let mut arms = arms.into_iter();
        let mut body = vec![Node::Discard(self.allocated_in(op))];
        body.extend(arms.next().into_iter().flatten());
        // The last round of an `scf.while` skips its second region.
        body.extend(arms.map(|second| Node::Branch(vec![second, Vec::new()])));
        nodes.push(Node::Loop { body, always_runs: op.is("scf.while") || has_an_iteration(op) });
    }

    /// The arrays that the source allocated anew in each iteration of a loop.
    fn allocated_in(&self, op: Op) -> Arrays {
        let Some(id) = op.attr(ITERATION) else { return Arrays::new() };
        let id_of = |array: usize| self.roots[array].defining_op()?.attr(ITERATION);
        (0..self.roots.len()).filter(|&array| id_of(array) == Some(id)).collect()
    }
}

fn has_an_iteration(for_loop: Op) -> bool {
    let bounds = for_loop.operand(0).constant_int().zip(for_loop.operand(1).constant_int());
    bounds.is_some_and(|(lower, upper)| (0..upper).contains(&lower))
}
