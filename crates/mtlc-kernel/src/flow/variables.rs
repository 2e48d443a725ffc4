//! Gives each value that control flow merges a variable.
//!
//! A value takes over the variable of one that it is copied from or to, if nothing needs what that
//! holds any more. The copy then goes away, and `if (c) s += x;` is written just so.

use std::collections::{HashMap, HashSet};

use mtlc_ir::{Op, Value, conventions};

use super::tree::{Aliases, Choice, Loop, Node, Sequence, Source};

/// How many merged values are asked for a variable to take over.
const MAX_RELATIVES: usize = 16;

#[derive(Default)]
pub(crate) struct Variables {
    /// The number of each value's variable.
    pub numbers: HashMap<Value, usize>,
    /// The name of each variable in the source, or nothing.
    pub names: Vec<&'static str>,
}

/// A sequence. Statements have increasing places.
struct Scope {
    start: usize,
    end: usize,
    /// The node that holds it.
    owner: Option<Op>,
    repeats: bool,
}

/// Where values are defined and used.
#[derive(Default)]
struct Places {
    next: usize,
    scopes: Vec<Scope>,
    /// For each node with sequences, the scope around it and its last place.
    nodes: HashMap<Op, (usize, usize)>,
    definitions: HashMap<Value, usize>,
    uses: HashMap<Value, Vec<usize>>,
    /// What each merged value is copied from, and to.
    sources: HashMap<Value, Vec<Value>>,
    destinations: HashMap<Value, Vec<Value>>,
}

struct Assigner {
    places: Places,
    variables: Variables,
    /// The value that each variable was last given on the way here.
    holders: Vec<Option<Value>>,
    earlier_holders: Vec<(usize, Option<Value>)>,
}

pub(super) fn assign(body: &Sequence, aliases: &Aliases) -> Variables {
    let mut places = Places::default();
    places.sequence(body, (None, false), &[], aliases);
    let (variables, holders, earlier_holders) = Default::default();
    let mut assigner = Assigner { places, variables, holders, earlier_holders };
    assigner.sequence(body);
    assigner.variables
}

impl Places {
    /// The sequence ends by using `last_inputs`.
    fn sequence(
        &mut self,
        sequence: &Sequence,
        (owner, repeats): (Option<Op>, bool),
        last_inputs: &[Value],
        aliases: &Aliases,
    ) {
        let scope = self.scopes.len();
        self.next += 1;
        self.scopes.push(Scope { start: self.next, end: 0, owner, repeats });
        for node in &sequence.nodes {
            let op = match node {
                Node::Op(op) => {
                    self.read(aliases.inputs(*op));
                    continue;
                }
                Node::Exchange(op, body) => {
                    let inputs = Vec::from_iter(aliases.inputs(*op));
                    self.sequence(body, (Some(*op), true), &inputs, aliases);
                    *op
                }
                Node::Choice(choice) => {
                    self.read(aliases.resolve(choice.op.operand(0)).value());
                    self.define(choice.results.iter().copied(), self.next);
                    for arm in &choice.arms {
                        self.sequence(arm, (Some(choice.op), false), &[], aliases);
                    }
                    choice.op
                }
                Node::Loop(whole) => {
                    self.copies(&whole.initial);
                    self.define(whole.results.iter().copied(), self.next);
                    self.define(whole.initial.iter().map(|it| it.0), self.next + 1);
                    self.link(&whole.at_end);
                    // What does not change is copied before the first turn.
                    let kept = whole.at_end.iter().flat_map(|it| it.1.value());
                    let kept = kept.filter(|it| self.definitions.get(it) != Some(&(self.next + 1)));
                    let inputs = [whole.clause_inputs(aliases), kept.collect()].concat();
                    self.sequence(&whole.body, (Some(whole.op), true), &inputs, aliases);
                    whole.op
                }
            };
            self.nodes.insert(op, (scope, self.next));
        }
        self.copies(&sequence.end.copies);
        self.read(last_inputs.iter().copied());
        self.scopes[scope].end = self.next;
    }

    fn define(&mut self, values: impl Iterator<Item = Value>, place: usize) {
        self.definitions.extend(values.map(|value| (value, place)));
    }

    /// A statement that uses `values`.
    fn read(&mut self, values: impl IntoIterator<Item = Value>) {
        self.next += 1;
        for value in values.into_iter().filter(|value| self.definitions.contains_key(value)) {
            self.uses.entry(value).or_default().push(self.next);
        }
    }

    fn copies(&mut self, copies: &[(Value, Source)]) {
        self.read(copies.iter().flat_map(|(_, source)| source.value()));
        self.link(copies);
    }

    fn link(&mut self, copies: &[(Value, Source)]) {
        for &(value, source) in copies {
            if let Some(source) = source.value().filter(|it| self.definitions.contains_key(it)) {
                self.sources.entry(value).or_default().push(source);
                self.destinations.entry(source).or_default().push(value);
            }
        }
    }

    fn is_used_within(&self, value: Value, after: usize, last: usize) -> bool {
        let uses = self.uses.get(&value).map_or(&[][..], Vec::as_slice);
        uses.get(uses.partition_point(|&place| place <= after)).is_some_and(|&place| place <= last)
    }

    /// Whether `value` may be used once `node` has ended. Jumps only cut such paths short.
    fn outlives(&self, value: Value, node: Op) -> bool {
        let (mut scope, mut after) = self.nodes[&node];
        loop {
            let Scope { start, end, owner, repeats } = self.scopes[scope];
            let is_own = self.definitions[&value] >= start;
            if self.is_used_within(value, if repeats && !is_own { start } else { after }, end) {
                return true;
            }
            let Some(owner) = owner.filter(|_| !is_own) else { return false };
            (scope, after) = self.nodes[&owner];
        }
    }
}

impl Assigner {
    fn sequence(&mut self, sequence: &Sequence) {
        let mark = self.earlier_holders.len();
        for node in &sequence.nodes {
            match node {
                Node::Op(_) => {}
                Node::Exchange(_, body) => self.sequence(body),
                Node::Choice(choice) => self.choice(choice),
                Node::Loop(whole) => self.repeat(whole),
            }
        }
        for (variable, holder) in self.earlier_holders.drain(mark..).rev() {
            self.holders[variable] = holder;
        }
    }

    fn choice(&mut self, choice: &Choice) {
        let (names, mut taken) = (conventions::names(choice.op), HashSet::new());
        for &result in &choice.results {
            let is_free = |variable: &usize| {
                !taken.contains(variable)
                    && self.holders[*variable].is_none_or(|it| !self.places.outlives(it, choice.op))
            };
            let found = self.related_variables(result).into_iter().find(is_free);
            taken.insert(self.give(result, found, &names));
        }
        choice.arms.iter().for_each(|arm| self.sequence(arm));
        choice.results.iter().for_each(|&result| self.hold(result));
    }

    fn repeat(&mut self, whole: &Loop) {
        let (names, mut taken) = (conventions::names(whole.op), HashSet::new());
        let (_, end) = self.places.nodes[&whole.op];
        let counter = whole.step.as_ref().map(|step| step.0);
        for &(value, _) in &whole.initial {
            let start = self.places.definitions[&value];
            let is_idle = |it| {
                !self.places.is_used_within(it, start, end) && !self.places.outlives(it, whole.op)
            };
            let is_free = |it: &usize| !taken.contains(it) && self.holders[*it].is_none_or(is_idle);
            // A `for` clause declares its counter.
            let found = self.related_variables(value).into_iter().find(is_free);
            let found = found.filter(|_| Some(value) != counter);
            taken.insert(self.give(value, found, &names[..]));
        }
        whole.initial.iter().for_each(|&(value, _)| self.hold(value));

        let mut free: HashMap<Value, usize> = whole
            .initial
            .iter()
            .map(|&(value, _)| (value, self.variables.numbers[&value]))
            .collect();
        for &(result, source) in &whole.at_end {
            let shared = source.value().and_then(|value| free.remove(&value));
            self.give(result, shared, &[]);
            if shared.is_none() {
                self.hold(result);
            }
        }
        for &result in &whole.results {
            if !self.variables.numbers.contains_key(&result) {
                let mut sources = self.places.sources.get(&result).into_iter().flatten();
                let shared = sources.find_map(|source| free.remove(source));
                self.give(result, shared, &[]);
            }
        }
        self.sequence(&whole.body);
        whole.results.iter().for_each(|&result| self.hold(result));
    }

    /// The variables of the values that `value` is copied from or to, directly or by way of some
    /// that have none yet. SPIRV-Cross would read a part of a vector or matrix too late.
    fn related_variables(&self, value: Value) -> Vec<usize> {
        let (ty, mut found) = (value.ty(), Vec::new());
        if !ty.is_float() && !ty.is_index() && ty.integer_width().is_none() {
            return found;
        }
        for links in [&self.places.sources, &self.places.destinations] {
            let mut pending = vec![value];
            for _ in 0..MAX_RELATIVES {
                let Some(next) = pending.pop() else { break };
                for relative in links.get(&next).into_iter().flatten().take(MAX_RELATIVES) {
                    match self.variables.numbers.get(relative) {
                        Some(&variable) => found.push(variable),
                        None => pending.push(*relative),
                    }
                }
            }
        }
        found
    }

    /// `names` are those of the values of its op.
    fn give(&mut self, value: Value, variable: Option<usize>, names: &[&'static str]) -> usize {
        let variable = variable.unwrap_or_else(|| {
            self.holders.push(None);
            self.variables.names.push("");
            self.holders.len() - 1
        });
        let counters = value.defining_op().is_none()
            && value.block().parent().is_some_and(|op| op.is("scf.for"));
        if self.variables.names[variable].is_empty() {
            let name = names.get(value.number() - usize::from(counters));
            self.variables.names[variable] = name.copied().unwrap_or_default();
        }
        self.variables.numbers.insert(value, variable);
        variable
    }

    fn hold(&mut self, value: Value) {
        let variable = self.variables.numbers[&value];
        self.earlier_holders.push((variable, self.holders[variable].replace(value)));
    }
}
