//! Finds what is known of each value at each place, in a few passes over the whole outline.
//!
//! A pass assumes something of the phis of each loop, and its findings count only if every way back
//! confirms that. So all loops settle together, however deeply they nest.

use std::collections::{HashMap, HashSet};

use rspirv::spirv::Word;

use crate::{
    budget::Budget,
    known::Known,
    outline::{Edge, Loop, Node, Outline, Site, Step, Value},
    range::{
        Operator::*,
        Range,
        Sign::{Signed, Unsigned},
    },
    trie::{Lone, Trie},
};

/// After this many passes, nothing is assumed of any loop.
const MAX_PASSES: usize = 12;
/// After this many, edges that seem impossible are followed too. Otherwise each loop would hide the
/// code after it until it has been widened.
const PRUNING_PASSES: usize = 4;
const MAX_NARROWING_PASSES: usize = 3;
/// Those of one pass, for each step of the outline and in any case.
const STEPS_PER_STEP: usize = 64;
const FREE_STEPS: usize = 100_000;
/// How far a condition is taken apart.
const MAX_CONDITION_DEPTH: usize = 12;
/// How many operations back a value is computed again, from what later tests have shown.
const LOOK_BACK: usize = 3;

/// What holds of an operand whenever its instruction runs.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    /// All numbers, unless it is a 32-bit integer or a vector of those.
    pub range: Range,
    /// Whether it is an index into a runtime array, and below its length.
    pub is_below_length: bool,
}

impl Operand {
    pub(crate) const ANY: Self = Self { range: Range::ALL, is_below_length: false };
}

#[derive(Default)]
pub struct Findings {
    operands: HashMap<Site, Operand>,
    /// The labels of loops' headers.
    pub maybe_endless: HashSet<Word>,
}

impl Findings {
    pub fn operand(&self, site: Site) -> Operand {
        self.operands.get(&site).copied().unwrap_or(Operand::ANY)
    }
}

pub fn find(outline: &Outline) -> Option<Findings> {
    let mut assumed = HashMap::new();
    for number in 0..MAX_PASSES {
        let pass = Pass::run(outline, &assumed, number < PRUNING_PASSES)?;
        if pass.is_confirmed() {
            return Some(narrow(outline, &pass.turns).unwrap_or(pass.findings));
        }
        for (phi, Turn { start, end }) in pass.turns {
            if !start.covers(end) {
                assumed.insert(phi, start.widen(end, !assumed.contains_key(&phi)));
            }
        }
    }
    let headers = outline.blocks.iter().filter(|block| block.repeats.is_some());
    let nothing = headers.flat_map(|block| &block.phis).map(|&phi| (phi, Known::NOTHING));
    Some(Pass::run(outline, &nothing.collect(), true)?.findings)
}

/// Assumes only what the ways back have brought, which is often less, where that is confirmed too.
fn narrow(outline: &Outline, turns: &HashMap<Value, Turn>) -> Option<Findings> {
    let mut assumed: HashMap<_, _> = turns.iter().map(|(&phi, turn)| (phi, turn.end)).collect();
    for _ in (0..MAX_NARROWING_PASSES).take_while(|_| !turns.is_empty()) {
        let pass = Pass::run(outline, &assumed, true)?;
        if pass.is_confirmed() {
            return Some(pass.findings);
        }
        for (phi, _) in pass.turns.iter().filter(|(_, turn)| !turn.start.covers(turn.end)) {
            assumed.insert(*phi, turns.get(phi)?.start);
        }
    }
    None
}

/// What holds at one place. Of a missing value, only what its kind of node says is known.
type Facts = Trie<Known>;

/// What is known of a loop's phi at the start of a turn, and of what the way back brings it.
struct Turn {
    start: Known,
    end: Known,
}

struct Pass<'a> {
    outline: &'a Outline,
    /// For each block, the edges into it that may be taken, with what holds on them.
    arrivals: Vec<Vec<(&'a Edge, Facts)>>,
    turns: HashMap<Value, Turn>,
    findings: Findings,
    budget: Budget,
}

impl<'a> Pass<'a> {
    fn run(outline: &'a Outline, assumed: &HashMap<Value, Known>, prunes: bool) -> Option<Self> {
        let mut pass = Self {
            outline,
            arrivals: vec![Vec::new(); outline.blocks.len()],
            turns: HashMap::new(),
            findings: Findings::default(),
            budget: Budget::new(FREE_STEPS + STEPS_PER_STEP * outline.size()),
        };
        let mut starts = HashMap::new();
        for (place, block) in outline.blocks.iter().enumerate() {
            let arrivals = &pass.arrivals[place];
            let start = (place == 0).then(|| Facts::new(outline.nodes.len()));
            let all = start.into_iter().chain(arrivals.iter().map(|(_, facts)| facts.clone()));
            let Some(mut facts) = pass.join(all) else { continue };
            for (at, &phi) in block.phis.iter().enumerate() {
                let brought = arrivals.iter().map(|(edge, facts)| pass.get(facts, edge.moves[at]));
                let mut known = brought.reduce(Known::join)?;
                if let Some(repeats) = &block.repeats {
                    known = match assumed.get(&phi) {
                        Some(&assumed) => known.join(assumed),
                        None => pass.guess(&facts, repeats, (phi, at), known),
                    };
                    starts.insert(phi, known);
                }
                facts.set(phi, known);
            }
            for step in &block.steps {
                pass.step(&mut facts, step);
                pass.budget.check()?;
            }
            for edge in &block.edges {
                let taken = pass.assume(facts.clone(), edge.condition, true, MAX_CONDITION_DEPTH);
                match taken.or_else(|| (!prunes).then(|| facts.clone())) {
                    Some(facts) if edge.target <= place => pass.go_back(edge, &facts, &starts)?,
                    Some(facts) => pass.arrivals[edge.target].push((edge, facts)),
                    None => {}
                }
                pass.budget.check()?;
            }
        }
        pass.budget.check().map(|()| pass)
    }

    fn is_confirmed(&self) -> bool {
        self.turns.values().all(|turn| turn.start.covers(turn.end))
    }

    fn step(&mut self, facts: &mut Facts, step: &Step) {
        match *step {
            Step::Compute(value) => facts.set(value, self.compute(facts, value, 1)),
            Step::Ask { site, value, length } => {
                let known = self.compute(facts, value, LOOK_BACK);
                let is_below_length = length.is_some_and(|length| {
                    let least = self.get(facts, length).range.limits(Unsigned).0;
                    known.range.is_below(least.cast_unsigned())
                        || matches!(self.outline.nodes[length], Node::Length(it) if known.is_below_length(it))
                });
                let here = Operand { range: known.range, is_below_length };
                let all = self.findings.operands.entry(site).or_insert(here);
                all.range = all.range.join(here.range);
                all.is_below_length &= is_below_length;
            }
            _ => {}
        }
    }

    fn go_back(
        &mut self,
        edge: &Edge,
        facts: &Facts,
        starts: &HashMap<Value, Known>,
    ) -> Option<()> {
        let header = &self.outline.blocks[edge.target];
        let moves = || header.phis.iter().copied().zip(edge.moves.iter().copied());
        for (phi, next) in moves() {
            let end = self.compute(facts, next, 1);
            self.turns.insert(phi, Turn { start: *starts.get(&phi)?, end });
        }
        if !moves().any(|(phi, next)| self.advances(facts, phi, next)) {
            self.findings.maybe_endless.insert(header.repeats.as_ref()?.label);
        }
        Some(())
    }

    /// What to assume of the phi at a place in a loop's moves, which enters the loop as `start`.
    fn guess(
        &self,
        facts: &Facts,
        repeats: &Loop,
        (phi, place): (Value, usize),
        start: Known,
    ) -> Known {
        let mut edges = self.outline.blocks[repeats.last].edges.iter();
        let back = edges.find(|edge| edge.target <= repeats.last);
        let step = back.and_then(|edge| self.outline.step_of(phi, edge.moves[place]));
        step.map_or(start, |(operator, step)| start.counted(operator, self.get(facts, step)))
    }

    /// Whether `next` is always above `counter`, or always below it.
    fn advances(&self, facts: &Facts, counter: Value, next: Value) -> bool {
        let Some((operator, step)) = self.outline.step_of(counter, next) else { return false };
        let (counter, step) = (self.get(facts, counter).range, self.get(facts, step).range);
        [Unsigned, Signed].into_iter().any(|sign| {
            let ((least, most), (floor, ceiling)) = (counter.limits(sign), sign.limits());
            let (small, large) = step.limits(Signed);
            match operator {
                Add | Subtract if step.contains(0) => false,
                Add | Subtract if small < 0 && large > 0 => false,
                Add => least + small >= floor && most + large <= ceiling,
                Subtract => least - large >= floor && most - small <= ceiling,
                Multiply => least > 0 && small > 1 && most * large <= ceiling,
                ShiftLeft => least > 0 && small > 0 && large < 32 && most << large <= ceiling,
                Divide(own) => own == sign && least > 0 && small > 1,
                ShiftRight(own) => own == sign && least > 0 && small > 0 && large < 32,
                _ => false,
            }
        })
    }

    fn get(&self, facts: &Facts, value: Value) -> Known {
        let size = self.outline.threadgroup_size.map(i64::from);
        facts.get(value).unwrap_or_else(|| match self.outline.nodes[value] {
            Node::Constant(bits) => Range::of(bits).into(),
            Node::Thread(Some(axis)) => Range::new(0, size[axis] - 1).into(),
            Node::Thread(None) => {
                Range::new(0, size.into_iter().fold(1, i64::saturating_mul) - 1).into()
            }
            Node::Input { range, .. } | Node::Opaque(range) => range.into(),
            Node::Length(buffer) => Known::length(buffer),
            _ => Known::NOTHING,
        })
    }

    /// What is known of `value`, with `depth` of the operations that lead to it done again.
    fn compute(&self, facts: &Facts, value: Value, depth: usize) -> Known {
        let so_far = self.get(facts, value);
        let computed = match self.outline.nodes[value] {
            _ if depth == 0 => None,
            Node::Binary(operator, a, b) => {
                let [a, b] = [a, b].map(|operand| self.compute(facts, operand, depth - 1));
                Some(Known::result(operator, a, b))
            }
            Node::Select { condition, then, otherwise } => {
                let arm = |(holds, arm)| {
                    let facts =
                        self.assume(facts.clone(), condition, holds, MAX_CONDITION_DEPTH)?;
                    let is_binary = matches!(self.outline.nodes[arm], Node::Binary(..));
                    Some(self.compute(&facts, arm, is_binary.into()))
                };
                [(true, then), (false, otherwise)].into_iter().filter_map(arm).reduce(Known::join)
            }
            _ => None,
        };
        computed.and_then(|it| it.meet(so_far)).unwrap_or(so_far)
    }

    /// What holds if `value` is not zero, or unless `holds`, if it is. Nothing, if that cannot be.
    fn assume(&self, mut facts: Facts, value: Value, holds: bool, depth: usize) -> Option<Facts> {
        let before = self.get(&facts, value);
        let after = if holds { before.without(0) } else { before.meet(Range::of(0).into()) }?;
        self.budget.spend(1);
        if matches!(self.outline.nodes[value], Node::Constant(_)) {
            return Some(facts);
        }
        facts.set(value, after);
        let Some(depth) = depth.checked_sub(1).filter(|_| self.budget.check().is_some()) else {
            return Some(facts);
        };
        match (self.outline.nodes[value], holds) {
            (Node::Binary(Equal, a, b), _) if self.outline.nodes[b] == Node::Constant(0) => {
                return self.assume(facts, a, !holds, depth);
            }
            (Node::Binary(Equal, a, b), true) => {
                let both = self.get(&facts, a).meet(self.get(&facts, b))?;
                [a, b].into_iter().for_each(|it| facts.set(it, both));
            }
            (Node::Binary(Equal, a, b), false) => {
                for (one, other) in [(a, b), (b, a)] {
                    if let Some(bits) = self.get(&facts, other).range.only() {
                        facts.set(one, self.get(&facts, one).without(bits)?);
                    }
                }
            }
            (Node::Binary(And, a, b), true) | (Node::Binary(Or, a, b), false) => {
                return self.assume(self.assume(facts, a, holds, depth)?, b, holds, depth);
            }
            (Node::Binary(Less(sign), a, b), _) => {
                let (low, high) = if holds { (a, b) } else { (b, a) };
                let found =
                    Known::ordered(sign, self.get(&facts, low), self.get(&facts, high), holds)?;
                let difference = self.outline.shared_nodes.get(&Node::Binary(Subtract, high, low));
                for (&value, known) in [&low, &high].into_iter().chain(difference).zip(found) {
                    facts.set(value, self.get(&facts, value).meet(known)?);
                }
            }
            // This is how front ends spell `&&` and `||`.
            (Node::Phi { block, place }, _) if self.outline.blocks[block].repeats.is_none() => {
                let ways = self.arrivals[block].iter();
                let ways = ways.filter_map(|(edge, then)| {
                    self.assume(then.clone(), edge.moves[place], holds, depth / 2)
                });
                return Some(facts.merge(&self.join(ways)?, Lone::Kept, |_, now, then| {
                    self.budget.spend(1);
                    now.meet(then).unwrap_or(now)
                }));
            }
            _ => {}
        }
        Some(facts)
    }

    /// What holds after any of `ways`, if there are any.
    fn join(&self, ways: impl Iterator<Item = Facts>) -> Option<Facts> {
        ways.reduce(|all, way| {
            if self.budget.check().is_none() {
                return Facts::new(self.outline.nodes.len());
            }
            all.merge(&way, Lone::Dropped, |_, a, b| {
                self.budget.spend(1);
                a.join(b)
            })
        })
    }
}
