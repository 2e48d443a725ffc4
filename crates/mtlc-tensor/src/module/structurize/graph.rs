//! The blocks of a region as a graph.

use std::collections::HashMap;

use mtlc_ir::{Block, Region};
use mtlc_support::dominators;

/// The reachable blocks, numbered so that only the edges that close a cycle lead backwards.
pub(super) struct Graph {
    pub blocks: Vec<Block>,
    pub numbers: HashMap<Block, usize>,
    /// Without the blocks that only leave the region.
    pub successors: Vec<Vec<usize>>,
}

impl Graph {
    pub fn of(region: Region) -> Self {
        let listed = Self::with(region.blocks());
        let order = dominators::reverse_postorder(&listed.successors);
        Self::with(order.into_iter().map(|number| listed.blocks[number]).collect())
    }

    fn with(blocks: Vec<Block>) -> Self {
        let numbers: HashMap<Block, usize> = blocks.iter().copied().zip(0..).collect();
        let targets = |block: &Block| {
            let targets = block.successors().into_iter().filter(|&target| !only_leaves(target));
            targets.map(|target| numbers[&target]).collect()
        };
        Self { successors: blocks.iter().map(targets).collect(), blocks, numbers }
    }

    /// Each edge that leads backwards.
    pub fn back_edges(&self) -> impl Iterator<Item = (usize, usize)> {
        self.successors.iter().enumerate().flat_map(|(from, targets)| {
            targets.iter().filter(move |&&to| to <= from).map(move |&to| (from, to))
        })
    }

    /// For each block, the first other that all paths from it reach, unless that is the way out.
    pub fn postdominators(&self) -> Vec<Option<usize>> {
        // Node 0 is the way out, and block `n` is node `n + 1`.
        let targets = |(block, targets): (&Block, &Vec<usize>)| {
            let leaves = targets.is_empty() || targets.len() < block.successors().len();
            targets.iter().map(|target| target + 1).chain(leaves.then_some(0)).collect()
        };
        let nodes = self.blocks.iter().zip(&self.successors).map(targets);
        let graph: Vec<Vec<usize>> = [Vec::new()].into_iter().chain(nodes).collect();
        let parents = dominators::immediate(&dominators::reversed(&graph));
        parents[1..].iter().map(|&parent| parent?.checked_sub(1)).collect()
    }
}

/// Whether `block` is a bare `return`, so that a branch to it is as good as one.
pub(super) fn only_leaves(block: Block) -> bool {
    let end = block.terminator();
    block.first_op() == Some(end)
        && block.successors().is_empty()
        && block.arguments().is_empty()
        && end.operands().is_empty()
}
