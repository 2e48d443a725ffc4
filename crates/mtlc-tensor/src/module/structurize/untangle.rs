//! Gives each cycle one entry.

use std::collections::{HashMap, HashSet};

use mtlc_ir::{Block, Builder, Region, Type, Value};
use mtlc_support::dominators;

use super::graph::Graph;

/// Leads all ways into a cycle that has several entries through one new block, which branches on a
/// number. Such entries have the same dominators outside the cycle, so no value loses its own.
pub(super) fn untangle(region: Region) {
    let graph = Graph::of(region);
    let predecessors = dominators::reversed(&graph.successors);
    // Each is a set of blocks, and those among them where it is entered.
    let mut pending = vec![(Vec::from_iter(0..graph.blocks.len()), vec![0])];
    while let Some((members, starts)) = pending.pop() {
        for cycle in cycles(&graph, &members, &starts) {
            let inside: HashSet<usize> = cycle.iter().copied().collect();
            let is_entry = |it: &usize| predecessors[*it].iter().any(|from| !inside.contains(from));
            let entries: Vec<usize> = cycle.iter().copied().filter(is_entry).collect();
            if entries.len() > 1 {
                let blocks =
                    |all: &[usize]| all.iter().map(|&it| graph.blocks[it]).collect::<Vec<_>>();
                let edges = entries.iter().map(|&entry| blocks(&predecessors[entry]));
                join_entries(&blocks(&entries), edges.collect());
            }
            pending.push((cycle, entries));
        }
    }
}

/// The largest cycles among `members` that pass none of `starts`, by Kosaraju's method.
fn cycles(graph: &Graph, members: &[usize], starts: &[usize]) -> Vec<Vec<usize>> {
    // Node 0 leads to the starts, and member `n` is node `n + 1`.
    let mut nodes: HashMap<usize, usize> = members.iter().copied().zip(1..).collect();
    let mut successors = vec![starts.iter().flat_map(|it| nodes.remove(it)).collect::<Vec<_>>()];
    for &member in members {
        successors
            .push(graph.successors[member].iter().flat_map(|it| nodes.get(it)).copied().collect());
    }
    let (mut predecessors, mut found) = (dominators::reversed(&successors), Vec::new());
    let mut is_taken = vec![false; successors.len()];
    for first in dominators::reverse_postorder(&successors) {
        let (mut pending, mut cycle) = (vec![first], Vec::new());
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut is_taken[node], true) {
                cycle.push(node);
                pending.append(&mut predecessors[node]);
            }
        }
        if cycle.len() > 1 {
            found.push(cycle.into_iter().map(|node| members[node - 1]).collect());
        }
    }
    found
}

fn join_entries(entries: &[Block], predecessors: Vec<Vec<Block>>) {
    let (region, location) = (entries[0].region(), entries[0].terminator().location());
    let word = location.context().integer(32);
    let door = region.add_block(&[word], location);
    // The entries share the door's arguments: the `n`th of a type is the same for all.
    let mut shared: HashMap<(Type, usize), Value> = HashMap::new();
    let mut arguments_for = |entry: &Block| {
        let mut counts: HashMap<Type, usize> = HashMap::new();
        let argument = |own: Value| {
            let nth = *counts.entry(own.ty()).and_modify(|count| *count += 1).or_default();
            *shared.entry((own.ty(), nth)).or_insert_with(|| door.add_argument(own.ty(), location))
        };
        entry.arguments().into_iter().map(argument).collect::<Vec<Value>>()
    };
    let passed: Vec<Vec<Value>> = entries.iter().map(&mut arguments_for).collect();
    let mut ways = Vec::new();
    for (number, (&entry, passed)) in entries.iter().zip(&passed).enumerate() {
        let types: Vec<Type> = passed.iter().map(|value| value.ty()).collect();
        for &from in &predecessors[number] {
            let knock = region.add_block(&types, location);
            let edges = from.successors().into_iter().enumerate();
            edges
                .filter(|it| it.1 == entry)
                .for_each(|(index, _)| from.set_successor(index, knock));
            let at = Builder::at_end(knock, location);
            let mut given: HashMap<Value, Value> =
                passed.iter().copied().zip(knock.arguments()).collect();
            given.insert(door.argument(0), at.int(word, number as i64));
            let value = |it: Value| given.get(&it).copied().unwrap_or_else(|| at.poison(it.ty()));
            at.jump(door, &door.arguments().into_iter().map(value).collect::<Vec<_>>());
        }
        let way = region.add_block(&[], location);
        Builder::at_end(way, location).jump(entry, passed);
        ways.push(way);
    }
    let cases: Vec<u64> = (1..entries.len() as u64).collect();
    Builder::at_end(door, location).switch(door.argument(0), &cases, &ways);
}
