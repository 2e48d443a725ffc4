//! Removes the statements and copies that nothing needs.

use std::collections::{HashMap, HashSet};

use mtlc_ir::{Op, Value, conventions};

use super::tree::{Aliases, Node, Sequence, Source, Target};

struct Needs<'a> {
    aliases: &'a Aliases,
    /// What each value that control flow merges depends on.
    inputs: HashMap<Value, Vec<Value>>,
    pending: Vec<Value>,
}

pub(super) fn prune(body: &mut Sequence, aliases: &Aliases) {
    let mut needs = Needs { aliases, inputs: HashMap::new(), pending: Vec::new() };
    needs.sequence(body);
    let mut needed = HashSet::new();
    while let Some(value) = needs.pending.pop() {
        if needed.insert(value) {
            match needs.inputs.remove(&value) {
                Some(inputs) => needs.pending.extend(inputs),
                None => needs
                    .pending
                    .extend(value.defining_op().into_iter().flat_map(|op| aliases.inputs(op))),
            }
        }
    }
    sweep(body, &needed);
}

impl Needs<'_> {
    /// Says whether the sequence does more than compute values.
    fn sequence(&mut self, sequence: &Sequence) -> bool {
        self.copies(&sequence.end.copies);
        let mut has_effect = sequence.end.target != Target::Next;
        for node in &sequence.nodes {
            has_effect |= self.node(node);
        }
        has_effect
    }

    fn copies(&mut self, copies: &[(Value, Source)]) {
        for &(value, source) in copies {
            self.inputs.entry(value).or_default().extend(source.value());
        }
    }

    fn node(&mut self, node: &Node) -> bool {
        match node {
            Node::Op(op) if only_computes(*op) => return false,
            Node::Op(op) => self.pending.extend(self.aliases.inputs(*op)),
            Node::Exchange(op, body) => {
                self.sequence(body);
                self.pending.extend(self.aliases.inputs(*op).chain(op.results()));
            }
            Node::Choice(choice) => {
                let selector = self.aliases.resolve(choice.op.operand(0));
                self.copies(&Vec::from_iter(choice.results.iter().map(|&it| (it, selector))));
                if choice.arms.iter().filter(|arm| self.sequence(arm)).count() == 0 {
                    return false;
                }
                self.pending.extend(selector.value());
            }
            Node::Loop(whole) => {
                self.copies(&whole.initial);
                self.copies(&whole.at_end);
                self.sequence(&whole.body);
                self.pending.extend(whole.clause_inputs(self.aliases));
            }
        }
        true
    }
}

fn only_computes(op: Op) -> bool {
    matches!(op.dialect(), "arith" | "math")
        || op.is("memref.load")
        || op.is("vector.load")
        || op.has_attr(conventions::IMAGE) && !op.results().is_empty()
        || op.dialect() == "vector" && op.is_pure()
}

fn sweep(sequence: &mut Sequence, needed: &HashSet<Value>) {
    let is_needed = |value: &Value| needed.contains(value);
    sequence.end.copies.retain(|(value, _)| is_needed(value));
    sequence.nodes.retain_mut(|node| match node {
        Node::Op(op) => !only_computes(*op) || op.results().iter().any(is_needed),
        Node::Exchange(_, body) => {
            sweep(body, needed);
            true
        }
        Node::Choice(choice) => {
            choice.results.retain(is_needed);
            choice.arms.iter_mut().for_each(|arm| sweep(arm, needed));
            let is_idle = |arm: &Sequence| arm.nodes.is_empty() && arm.end.target == Target::Next;
            !choice.results.is_empty() || !choice.arms.iter().all(is_idle)
        }
        Node::Loop(whole) => {
            whole.results.retain(is_needed);
            whole.initial.retain(|(value, _)| is_needed(value));
            whole.at_end.retain(|(value, _)| is_needed(value));
            sweep(&mut whole.body, needed);
            true
        }
    });
}
