//! Where each block goes in a nest of `if`s and loops.
//!
//! A block that one branch leads to goes into the arm of that branch. One that several lead to
//! follows the code of its immediate dominator. One that a loop is left for follows the loop, unless
//! it is code before a `break` or `return`.

use std::iter::successors;

use mtlc_ir::{Block, Op, conventions};
use mtlc_support::dominators;

use super::{graph::Graph, tidy::destination};

pub(super) struct Layout {
    pub graph: Graph,
    /// For the first block of a loop, the blocks that lead back to it.
    pub latches: Vec<Vec<usize>>,
    /// Whether a block goes where the one branch to it stands.
    pub is_in_arm: Vec<bool>,
    /// The blocks that follow the branch of each block, in order.
    pub after_branch: Vec<Vec<usize>>,
    /// The blocks that follow the loop that each block starts, in order.
    pub after_loop: Vec<Vec<usize>>,
}

/// What [`Layout::of`] knows of each block.
struct Facts {
    /// Without those that close a loop.
    predecessors: Vec<Vec<usize>>,
    dominators: Vec<usize>,
    /// The first block of the innermost loop around it, apart from the one that it starts.
    loops: Vec<Option<usize>>,
    /// How many blocks it dominates.
    sizes: Vec<usize>,
    /// Whether threads may meet in one of those, which they must not do in different turns of a loop.
    meets: Vec<bool>,
}

impl Layout {
    /// `None` if a cycle has several entries.
    pub fn of(graph: Graph) -> Option<Self> {
        let count = graph.blocks.len();
        let mut latches = vec![Vec::new(); count];
        graph.back_edges().for_each(|(from, to)| latches[to].push(from));
        let facts = Facts::of(&graph, &latches)?;
        let ends = facts.loop_ends(&graph, &latches);
        let none = vec![Vec::new(); count];
        let (mut after_branch, mut after_loop) = (none.clone(), none);
        let mut is_in_arm = vec![false; count];
        // The innermost loop that each block is put in, which may be the one that it starts.
        let mut homes: Vec<Option<usize>> = vec![None; count];
        let mut outer_homes = homes.clone();
        for block in 1..count {
            let (dominator, predecessors) = (facts.dominators[block], &facts.predecessors[block]);
            let mut home = homes[dominator];
            let is_left = |header: &usize| {
                facts.contains(*header, dominator) && !facts.contains(*header, block)
            };
            let is_inside = |header: usize, other: usize| {
                successors(homes[other], |&it| outer_homes[it]).any(|it| it == header)
            };
            let may_stay = |header: usize| {
                ends[header] != Some(block)
                    && !facts.meets[block]
                    && predecessors.iter().all(|&from| is_inside(header, from))
            };
            let mut left = None;
            if !home.is_some_and(may_stay) {
                while let Some(header) = home.filter(is_left) {
                    (left, home) = (Some(header), outer_homes[header]);
                }
            }
            match left {
                Some(header) => after_loop[header].push(block),
                None if predecessors.len() == 1 => is_in_arm[block] = true,
                None => after_branch[dominator].push(block),
            }
            outer_homes[block] = home;
            homes[block] = if latches[block].is_empty() { home } else { Some(block) };
        }
        Some(Self { graph, latches, is_in_arm, after_branch, after_loop })
    }
}

impl Facts {
    fn of(graph: &Graph, latches: &[Vec<usize>]) -> Option<Self> {
        let count = graph.blocks.len();
        let mut predecessors = vec![Vec::new(); count];
        for (from, targets) in graph.successors.iter().enumerate() {
            targets.iter().filter(|&&to| to > from).for_each(|&to| predecessors[to].push(from));
        }
        // Inner loops come later, and each is one block to the search for the loop around it.
        let (mut loops, mut outermost) = (vec![None; count], Vec::from_iter(0..count));
        for header in (0..count).rev() {
            let mut pending = latches[header].clone();
            while let Some(mut block) = pending.pop() {
                while outermost[block] != block {
                    outermost[block] = outermost[outermost[block]];
                    block = outermost[block];
                }
                if block < header {
                    return None;
                } else if block != header {
                    (loops[block], outermost[block]) = (Some(header), header);
                    pending.extend(&predecessors[block]);
                }
            }
        }
        let dominators: Vec<usize> =
            dominators::immediate(&graph.successors).into_iter().flatten().collect();
        let has_loops = latches.iter().any(|latches| !latches.is_empty());
        let mut meets: Vec<bool> =
            graph.blocks.iter().map(|&it| has_loops && may_meet(it)).collect();
        let mut sizes = vec![1; count];
        for block in (1..count).rev() {
            sizes[dominators[block]] += sizes[block];
            meets[dominators[block]] |= meets[block];
        }
        Some(Self { predecessors, dominators, loops, sizes, meets })
    }

    fn contains(&self, header: usize, block: usize) -> bool {
        let around = successors(Some(block), |&it| self.loops[it]);
        around.take_while(|&it| it >= header).any(|it| it == header)
    }

    /// For each loop, the block that a `break` goes to: where the test at its top leads, or else
    /// where ways out meet, or else the start of the most code.
    fn loop_ends(&self, graph: &Graph, latches: &[Vec<usize>]) -> Vec<Option<usize>> {
        let mut ends: Vec<Option<usize>> = vec![None; latches.len()];
        let weight = |block: usize| (self.predecessors[block].len() > 1, self.sizes[block]);
        for (block, &dominator) in self.dominators.iter().enumerate() {
            let innermost =
                if latches[dominator].is_empty() { self.loops[dominator] } else { Some(dominator) };
            if let Some(header) = innermost.filter(|&header| !self.contains(header, block))
                && ends[header].is_none_or(|other| weight(other) <= weight(block))
            {
                ends[header] = Some(block);
            }
        }
        for header in (0..latches.len()).filter(|&header| !latches[header].is_empty()) {
            let mut ways = graph.successors[header].iter();
            if let Some(&way) = ways.find(|&&way| !self.contains(header, way)) {
                let beyond = graph.numbers.get(&destination(graph.blocks[way]).0).copied();
                ends[header] = beyond.map(|it| if self.dominators[it] == way { way } else { it });
            }
        }
        ends
    }
}

fn may_meet(block: Block) -> bool {
    // OpenCL's front end has inlined all but built-in functions.
    let calls_helpers = !block.parent().is_some_and(conventions::is_opencl);
    let meets = |op: Op| match op.name() {
        "func.call" => calls_helpers,
        "gpu.printf" => false,
        name => name == "gpu.barrier" || op.dialect() == "gpu" && !op.operands().is_empty(),
    };
    block.ops().into_iter().any(|op| meets(op) || op.descendants().into_iter().any(meets))
}
