//! Which threadgroup arrays must not share memory.
//!
//! Two arrays conflict if threads may access both between the same two barriers, or if one is
//! accessed while the other holds a value that may still be read. A store changes only some of an
//! array, so nothing but a [`Node::Discard`] ends a value's life before its last read.

use super::flow::Node;
use crate::frames::{Arrays, Conflicts, Site};

/// The conflicts among `count` arrays, and for each barrier the arrays that are live across it.
pub(super) fn analyze(mut nodes: Vec<Node>, count: usize) -> (Conflicts, Vec<Site>) {
    let mut found = Findings { conflicts: Conflicts::new(count), sites: Vec::new() };
    races(&nodes, &mut found.conflicts);
    needed_before(&mut nodes, Arrays::new(), true);
    written_after(&nodes, Arrays::new(), Some(&mut found));
    (found.conflicts, found.sites)
}

struct Findings {
    conflicts: Conflicts,
    sites: Vec<Site>,
}

/// How a piece of code looks to its neighbours.
#[derive(Default)]
struct Edges {
    /// What it may access before its first barrier.
    head: Arrays,
    /// What it may access after its last barrier.
    tail: Arrays,
    /// Whether every path through it has a barrier.
    is_closed: bool,
}

/// Adds the conflicts between accesses that no barrier separates.
fn races(nodes: &[Node], conflicts: &mut Conflicts) -> Edges {
    let mut whole = Edges::default();
    for node in nodes {
        let mut next = edges(node, conflicts);
        conflicts.add(&whole.tail, &next.head);
        if !whole.is_closed {
            whole.head.append(&mut next.head);
        }
        if next.is_closed {
            whole.tail.clear();
            whole.is_closed = true;
        }
        whole.tail.append(&mut next.tail);
    }
    whole
}

fn edges(node: &Node, conflicts: &mut Conflicts) -> Edges {
    match node {
        Node::Accesses { reads, writes, .. } => {
            let all = reads | writes;
            conflicts.add(&all, &all);
            Edges { head: all.clone(), tail: all, is_closed: false }
        }
        Node::Barrier { .. } => Edges { is_closed: true, ..Edges::default() },
        Node::Discard(_) => Edges::default(),
        Node::Branch(arms) => {
            let mut whole = Edges { is_closed: true, ..Edges::default() };
            // Threads may be in different arms at once, except that all take an arm with a barrier.
            let mut at_once = Arrays::new();
            for arm in arms {
                let mut arm = races(arm, conflicts);
                if !arm.is_closed {
                    conflicts.add(&at_once, &arm.head);
                    at_once.extend(&arm.head);
                    whole.is_closed = false;
                }
                whole.head.append(&mut arm.head);
                whole.tail.append(&mut arm.tail);
            }
            whole
        }
        Node::Loop { body, always_runs } => {
            let body = races(body, conflicts);
            conflicts.add(&body.tail, &body.head);
            if !body.is_closed {
                // One thread may be an iteration ahead of another.
                conflicts.add(&body.head, &body.head);
            }
            Edges { is_closed: body.is_closed && *always_runs, ..body }
        }
    }
}

/// The arrays whose contents `nodes`, or what follows them and reads `needed`, may read. If this is
/// the final visit, the nodes keep what is needed after each.
fn needed_before(nodes: &mut [Node], mut needed: Arrays, is_final: bool) -> Arrays {
    for node in nodes.iter_mut().rev() {
        match node {
            Node::Accesses { reads, needed: after, .. } => {
                after.clone_from(&needed);
                needed.extend(&*reads);
            }
            Node::Barrier { needed: after, .. } => after.clone_from(&needed),
            Node::Discard(arrays) => needed = &needed - arrays,
            Node::Branch(arms) => {
                let arms = arms.iter_mut();
                needed =
                    arms.flat_map(|arm| needed_before(arm, needed.clone(), is_final)).collect();
            }
            Node::Loop { body, always_runs } => {
                let again = &needed | &needed_before(body, Arrays::new(), false);
                let first = is_final.then(|| needed_before(body, again.clone(), true));
                needed = first.filter(|_| *always_runs).unwrap_or(again);
            }
        }
    }
    needed
}

/// The arrays that may hold a value after `nodes`, if `written` may before. The final visit adds
/// what is live at each node to `found`.
fn written_after(nodes: &[Node], mut written: Arrays, mut found: Option<&mut Findings>) -> Arrays {
    for node in nodes {
        match node {
            Node::Accesses { reads, writes, needed } => {
                if let Some(found) = &mut found {
                    found.conflicts.add(&(&written & needed), &(reads | writes));
                }
                written.extend(writes);
            }
            Node::Barrier { block, needed } => {
                if let Some(found) = &mut found {
                    found.sites.push(Site { block: *block, live: &written & needed });
                }
            }
            Node::Discard(arrays) => written = &written - arrays,
            Node::Branch(arms) => {
                let after =
                    |arm: &Vec<Node>| written_after(arm, written.clone(), found.as_deref_mut());
                written = arms.iter().flat_map(after).collect();
            }
            Node::Loop { body, .. } => {
                written.append(&mut written_after(body, Arrays::new(), None));
                if let Some(found) = &mut found {
                    written_after(body, written.clone(), Some(found));
                }
            }
        }
    }
    written
}
