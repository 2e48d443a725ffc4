//! Chooses the loops to unroll. An array of a thread can live in registers only if all its indices
//! become constants, and WGSL has no way to ask for that.

use std::collections::{HashMap, HashSet};

use rspirv::spirv::{LoopControl, Word};

use crate::outline::{Edge, Loop, Node, Outline, Value};

const MAX_TURNS: usize = 64;
/// Beyond this, the source's own hint is dropped: clang would take minutes over thousands of copies.
const MAX_ASKED_TURNS: usize = 1024;
/// The operations of a nest once it is unrolled, about half of which then fold.
const MAX_WEIGHT: usize = 4096;
/// How far the test of a loop is looked for, and how many counters and operations it may have.
const MAX_BLOCKS: usize = 8;
const MAX_COUNTERS: usize = 4;
const MAX_DEPTH: usize = 5;

/// The new controls of loops, by their labels. The short constant ones whose counters index such an
/// array are unrolled, and those around them.
pub fn choose(outline: &Outline) -> HashMap<Word, LoopControl> {
    let (blocks, indexing) = (&outline.blocks, indexing_loops(outline));
    let forward = blocks
        .iter()
        .enumerate()
        .flat_map(|(place, block)| block.edges.iter().filter(move |edge| edge.target > place));
    let entries: HashMap<usize, &Edge> = forward.map(|edge| (edge.target, edge)).collect();
    // For each loop's header, its weight as it will be, and whether it is chosen.
    let mut nests: HashMap<usize, (usize, bool)> = HashMap::new();
    let mut verdicts: HashMap<Word, Option<LoopControl>> = HashMap::new();
    for (header, block) in blocks.iter().enumerate().rev() {
        let Some(repeats) = &block.repeats else { continue };
        let (mut weight, mut helps, mut place) =
            (block.weight, indexing.contains(&header), header + 1);
        while place <= repeats.last {
            let (own, is_chosen) =
                nests.get(&place).copied().unwrap_or((blocks[place].weight, false));
            (weight, helps) = (weight.saturating_add(own), helps || is_chosen);
            place = blocks[place].repeats.as_ref().map_or(place, |inner| inner.last) + 1;
        }
        let entry = entries.get(&header).filter(|_| repeats.unrolls.unwrap_or(helps));
        let most = if repeats.unrolls.is_some() { MAX_ASKED_TURNS } else { MAX_TURNS };
        let turns = entry.and_then(|entry| turns(outline, (header, repeats), entry, most));
        let is_long = turns == Some(usize::MAX);
        let unrolled = turns.filter(|_| !is_long).map(|turns| weight.saturating_mul(turns));
        let unrolled = unrolled.filter(|&it| it <= MAX_WEIGHT || repeats.unrolls.is_some());
        let is_chosen = unrolled.is_some() && repeats.unrolls.is_none();
        nests.insert(header, (unrolled.unwrap_or(weight), is_chosen));
        let verdict = match repeats.unrolls {
            None => is_chosen.then_some(LoopControl::UNROLL),
            Some(_) => is_long.then_some(LoopControl::NONE),
        };
        // The calls of a function must agree to unroll its loop, but one can forbid that.
        let all = verdicts.entry(repeats.label).or_insert(verdict);
        *all = if repeats.unrolls.is_some() { all.or(verdict) } else { all.and(verdict) };
    }
    verdicts.into_iter().filter_map(|(label, verdict)| Some((label, verdict?))).collect()
}

/// The blocks whose phis go into an index of an array of a thread.
fn indexing_loops(outline: &Outline) -> HashSet<usize> {
    let (mut pending, mut seen, mut found) =
        (outline.own_indices.clone(), HashSet::new(), HashSet::new());
    while let Some(value) = pending.pop() {
        match outline.nodes[value] {
            _ if !seen.insert(value) => {}
            Node::Binary(_, a, b) => pending.extend([a, b]),
            Node::Select { condition, then, otherwise } => {
                pending.extend([condition, then, otherwise])
            }
            Node::Phi { block, .. } => found.extend([block]),
            _ => {}
        }
    }
    found
}

/// How many turns a loop makes, if constants decide that at the start or the end of each. It is
/// `usize::MAX` if they keep the loop going after `most`.
fn turns(
    outline: &Outline,
    (header, repeats): (usize, &Loop),
    entry: &Edge,
    most: usize,
) -> Option<usize> {
    let phis = &outline.blocks[header].phis;
    let back = outline.blocks[repeats.last].edges.iter().find(|edge| edge.target == header)?;
    let places = (0..phis.len()).filter(|&at| outline.step_of(phis[at], back.moves[at]).is_some());
    let brought = |edge: &Edge, counters: &[(Value, u32)], at: usize| {
        Some((phis[at], evaluate(outline, counters, edge.moves[at], MAX_DEPTH)?))
    };
    let places: Vec<_> =
        places.filter(|&at| brought(entry, &[], at).is_some()).take(MAX_COUNTERS).collect();
    let mut counters: Vec<_> = places.iter().filter_map(|&at| brought(entry, &[], at)).collect();
    for turn in 0..=most {
        let holds =
            |edge: &Edge| Some(evaluate(outline, &counters, edge.condition, MAX_DEPTH)? != 0);
        let next = |&place: &usize| {
            let edges = &outline.blocks[place].edges;
            Some(edges.iter().find(|edge| holds(edge) == Some(true))?.target)
                .filter(|&it| it > place)
        };
        if std::iter::successors(Some(header), next).take(MAX_BLOCKS).any(|it| it > repeats.last) {
            return Some(turn.max(1));
        } else if holds(back) == Some(false) {
            return Some(turn + 1);
        }
        counters = places.iter().filter_map(|&at| brought(back, &counters, at)).collect();
    }
    let edges = outline.blocks[header..=repeats.last].iter().flat_map(|block| &block.edges);
    let mut exits = edges.filter(|edge| edge.target > repeats.last);
    let is_shut = |edge: &Edge| evaluate(outline, &counters, edge.condition, MAX_DEPTH) == Some(0);
    exits.any(is_shut).then_some(usize::MAX)
}

fn evaluate(
    outline: &Outline,
    counters: &[(Value, u32)],
    value: Value,
    depth: usize,
) -> Option<u32> {
    let operand = |value| evaluate(outline, counters, value, depth.checked_sub(1)?);
    match outline.nodes[value] {
        Node::Constant(bits) => Some(bits),
        Node::Binary(operator, a, b) => Some(operator.apply(operand(a)?, operand(b)?)),
        _ => counters.iter().find(|counter| counter.0 == value).map(|counter| counter.1),
    }
}
