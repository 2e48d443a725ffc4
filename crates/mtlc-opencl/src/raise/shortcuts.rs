//! Where a block gets a variable's value from, without going through the blocks that leave it alone.
//! Otherwise each of a thousand variables would pass each of a thousand branches.

use std::collections::{BTreeMap, BTreeSet};

use mtlc_support::dominators;

/// `V` names a variable.
pub struct Shortcuts<V> {
    predecessors: Vec<Vec<usize>>,
    dominators: Vec<Option<usize>>,
    /// The place of each block in a preorder of the tree of dominators.
    places: Vec<usize>,
    /// The blocks in which paths from different accesses to a variable meet.
    joins: BTreeSet<(V, usize)>,
    /// For the blocks from a place on, their nearest dominator that is a join or has an access.
    nearest: BTreeMap<(V, usize), usize>,
}

impl<V: Copy + Ord> Shortcuts<V> {
    /// `accesses` has each block with each variable that it loads or stores.
    pub fn new(successors: &[Vec<usize>], accesses: impl Iterator<Item = (usize, V)>) -> Self {
        let order = dominators::reverse_postorder(successors);
        let (predecessors, dominators) =
            (dominators::reversed(successors), dominators::immediate(successors));
        let parent = |block: usize| dominators[block].unwrap_or(0);
        let mut sizes = vec![1; successors.len()];
        order[1..].iter().rev().for_each(|&block| sizes[parent(block)] += sizes[block]);
        let (mut places, mut taken) = (vec![0; successors.len()], vec![1; successors.len()]);
        let mut frontiers = vec![Vec::new(); successors.len()];
        for &block in &order[1..] {
            places[block] = places[parent(block)] + taken[parent(block)];
            taken[parent(block)] += sizes[block];
            for mut from in predecessors[block].iter().copied() {
                while from != parent(block) && frontiers[from].last() != Some(&block) {
                    frontiers[from].push(block);
                    from = parent(from);
                }
            }
        }

        let (mut pending, mut stops, mut joins) =
            (Vec::from_iter(accesses), BTreeSet::new(), BTreeSet::new());
        while let Some((block, variable)) = pending.pop() {
            stops.insert((variable, places[block], block));
            let new = frontiers[block].iter().filter(|&&join| joins.insert((variable, join)));
            pending.extend(new.map(|&join| (join, variable)));
        }
        let mut shortcuts =
            Self { predecessors, dominators, places, joins, nearest: BTreeMap::new() };
        for (variable, place, block) in stops {
            let around = shortcuts.nearest(variable, place);
            shortcuts.nearest.insert((variable, place), block);
            shortcuts.nearest.entry((variable, place + sizes[block])).or_insert(around);
        }
        shortcuts
    }

    /// The blocks at whose ends `variable` has the value with which `block` starts. If there are
    /// several, they are its predecessors.
    pub fn sources(&self, block: usize, variable: V) -> Vec<usize> {
        let is_join = self.joins.contains(&(variable, block));
        match self.dominators[block] {
            Some(parent) if block != 0 && !is_join => {
                vec![self.nearest(variable, self.places[parent])]
            }
            _ => self.predecessors[block].clone(),
        }
    }

    fn nearest(&self, variable: V, place: usize) -> usize {
        let mut earlier = self.nearest.range((variable, 0)..=(variable, place));
        earlier.next_back().map_or(0, |(_, &block)| block)
    }
}
