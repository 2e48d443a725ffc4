//! Which loops are sure to end.
//!
//! One turn of a loop is followed along its paths, with each integer known as a constant, or as a
//! variable's value at the start of the turn plus a constant. That sees through the flags with which
//! front ends spell `break` and `&&`. The loop ends if every path to the next turn has passed the same
//! test of a counter and added the same step to it, and the counter cannot step over the values that
//! fail the test.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use mtlc_spirv::{
    graph::{Graph, find, successors},
    program::{Program, id, ids, zero_extend},
};
use rspirv::{
    dr::{Block, Function, Instruction},
    spirv::{Op, Word},
};

/// Beyond this many paths into a block, those that have passed the same tests are joined.
const MAX_PATHS: usize = 16;
/// A path remembers this many tests.
const MAX_TESTS: usize = 3;
/// A path goes into this many loops inside the one that it is about, and skips deeper ones.
const MAX_DEPTH: usize = 3;

/// What the proofs need to know of one function.
pub(crate) struct Prover<'a> {
    program: &'a Program,
    /// Each loop is a run of these, which its exit follows.
    blocks: Vec<(Word, &'a Block)>,
    /// The place of each label in `blocks`.
    places: HashMap<Word, usize>,
    /// The local variables that are only loaded and stored whole, with the places of their stores.
    plain_variables: HashMap<Word, Vec<usize>>,
    /// The place of the last block that needs each value or variable.
    last_uses: HashMap<Word, usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Value {
    Constant(u64),
    /// What the variable or phi `counter` was at the start of the turn, plus `offset`.
    Count {
        counter: Word,
        offset: u64,
    },
}

/// The outcome of a comparison of a [`Value::Count`].
#[derive(Clone, Copy, PartialEq, Eq)]
struct Test {
    comparison: Word,
    holds: bool,
    counter: Word,
    offset: u64,
    /// How many values in a row are sure to give the other outcome.
    failing: u64,
}

#[derive(Clone, Default)]
struct Path {
    /// Of values and variables alike. The others are unknown.
    values: HashMap<Word, Value>,
    passed: Vec<Test>,
}

impl<'a> Prover<'a> {
    pub(crate) fn new(program: &'a Program, function: &'a Function) -> Self {
        let entry = function.blocks.first().and_then(Block::label_id).unwrap_or_default();
        let blocks = Graph::new(&function.blocks).in_order(entry);
        let places: HashMap<Word, usize> = blocks.iter().map(|block| block.0).zip(0..).collect();
        let (mut plain_variables, mut last_uses) = (HashMap::new(), HashMap::new());
        for (place, (_, block)) in blocks.iter().enumerate() {
            for instruction in &block.instructions {
                let op = instruction.class.opcode;
                if op == Op::Variable {
                    plain_variables.extend(instruction.result_id.map(|it| (it, Vec::new())));
                } else if op == Op::Store {
                    plain_variables.entry(id(instruction, 0)).and_modify(|all| all.push(place));
                }
                for used in ids(instruction).skip(matches!(op, Op::Load | Op::Store).into()) {
                    plain_variables.remove(&used);
                }
                // A phi needs its values at the ends of its predecessors, which may come later.
                let sources = ids(instruction).filter(|_| op == Op::Phi);
                let place = sources.filter_map(|it| places.get(&it).copied()).fold(place, Ord::max);
                for used in ids(instruction) {
                    let last = last_uses.entry(used).or_insert(place);
                    *last = place.max(*last);
                }
            }
        }
        Self { program, blocks, places, plain_variables, last_uses }
    }

    /// Whether the loop from the block `header` to the block `exit` is sure to end.
    pub(crate) fn ends(&self, header: Word, exit: Word) -> bool {
        let Some(whole) = self.extent(header, exit) else { return true };
        let paths = self.paths_to_next_turn(whole);
        let Some(first) = paths.first() else { return true };
        first.passed.iter().any(|test| {
            let next = first.values.get(&test.counter);
            let agrees = |path: &Path| path.passed.contains(test) && path.values.get(&test.counter) == next;
            // Even if it wraps, a counter meets any run of values as long as the even part of its step.
            matches!(next, Some(&Value::Count { counter, offset: step })
                if counter == test.counter && step != 0 && test.failing >= 1 << step.trailing_zeros())
                && paths.iter().all(agrees)
        })
    }

    /// The places of a loop's blocks, unless nothing leads there.
    fn extent(&self, header: Word, exit: Word) -> Option<Range<usize>> {
        Some(*self.places.get(&header)?..*self.places.get(&exit)?)
    }

    /// The loop that starts at `place`, if one does.
    fn loop_at(&self, place: usize) -> Option<Range<usize>> {
        let (label, block) = self.blocks[place];
        self.extent(label, id(find(block, Op::LoopMerge)?, 0))
    }

    /// The places in a loop that paths go through, each with whether it stands for a loop that they
    /// skip.
    fn route(&self, whole: Range<usize>) -> Vec<(usize, bool)> {
        let (mut route, mut exits, mut place) = (Vec::new(), Vec::new(), whole.start);
        while place < whole.end {
            exits.retain(|&exit| exit > place);
            exits.extend(self.loop_at(place).map(|inner| inner.end));
            let skipped_to = exits.get(MAX_DEPTH + 1);
            route.push((place, skipped_to.is_some()));
            place = skipped_to.copied().unwrap_or(place + 1);
        }
        route
    }

    /// The phis of a loop's header, and the variables that a turn reads before it assigns them.
    fn counters(&self, whole: &Range<usize>, route: &[(usize, bool)]) -> Vec<Word> {
        let code = route.iter().flat_map(|&(place, _)| &self.blocks[place].1.instructions);
        let mut seen = HashSet::new();
        let read_first = code
            .filter(|each| matches!(each.class.opcode, Op::Load | Op::Store))
            .filter(|access| seen.insert(id(access, 0)) && access.class.opcode == Op::Load);
        let phis = self.phis(self.blocks[whole.start].0).flat_map(|phi| phi.result_id);
        read_first
            .map(|load| id(load, 0))
            .filter(|&it| self.assigns(whole, it))
            .chain(phis)
            .collect()
    }

    fn paths_to_next_turn(&self, whole: Range<usize>) -> Vec<Path> {
        let (header, route) = (self.blocks[whole.start].0, self.route(whole.clone()));
        let start = |counter| (counter, Value::Count { counter, offset: 0 });
        let values = self.counters(&whole, &route).into_iter().map(start).collect();
        let mut arrivals = HashMap::from([(header, vec![Path { values, passed: Vec::new() }])]);
        for (place, is_skipped) in route {
            let (label, block) = self.blocks[place];
            let mut paths = join(arrivals.remove(&label).unwrap_or_default());
            // One turn of an inner loop stands for all, if it knows nothing that they change.
            if let Some(inner) = self.loop_at(place).filter(|_| label != header) {
                for path in &mut paths {
                    path.values.retain(|&name, _| !self.assigns(&inner, name));
                    self.phis(label)
                        .flat_map(|phi| phi.result_id)
                        .for_each(|it| path.set(it, None));
                }
                if is_skipped {
                    arrivals.entry(self.blocks[inner.end].0).or_default().extend(paths);
                    continue;
                }
            }
            for instruction in &block.instructions {
                let forks: Vec<Path> =
                    paths.iter_mut().flat_map(|path| self.run(path, instruction)).collect();
                paths.extend(forks);
            }
            for path in paths {
                for next in self.targets(&path, block) {
                    let mut entered = self.enter(&path, label, next);
                    // Each branch copies a path, so it must not grow with the loop.
                    entered.values.retain(|name, value| {
                        matches!(value, Value::Count { counter, .. } if counter == name)
                            || self.last_uses.get(name) > Some(&place)
                    });
                    arrivals.entry(next).or_default().push(entered);
                }
            }
        }
        arrivals.remove(&header).unwrap_or_default()
    }

    /// Whether `name` is a plain variable that one of `blocks` stores to.
    fn assigns(&self, blocks: &Range<usize>, name: Word) -> bool {
        let stores = self.plain_variables.get(&name).map_or(&[][..], Vec::as_slice);
        let first = stores.get(stores.partition_point(|&place| place < blocks.start));
        first.is_some_and(|&place| place < blocks.end)
    }

    fn phis(&self, label: Word) -> impl Iterator<Item = &'a Instruction> {
        let block = self.places.get(&label).map(|&place| self.blocks[place].1);
        let code = block.into_iter().flat_map(|block| &block.instructions);
        code.take_while(|each| each.class.opcode == Op::Phi)
    }

    fn targets(&self, path: &Path, block: &Block) -> Vec<Word> {
        if let Some(branch) = find(block, Op::BranchConditional)
            && let Some(Value::Constant(holds)) = self.value(path, id(branch, 0))
        {
            return vec![id(branch, if holds == 0 { 2 } else { 1 })];
        }
        successors(block).collect()
    }

    /// `path`, after the phis of the block `to`.
    fn enter(&self, path: &Path, from: Word, to: Word) -> Path {
        let mut entered = path.clone();
        for phi in self.phis(to) {
            let place = (1..phi.operands.len()).step_by(2).find(|&place| id(phi, place) == from);
            let value = place.and_then(|place| self.value(path, id(phi, place - 1)));
            phi.result_id.into_iter().for_each(|result| entered.set(result, value));
        }
        entered
    }

    fn value(&self, path: &Path, value: Word) -> Option<Value> {
        let constant = || {
            let bits = self.program.bits(value)?;
            Some(Value::Constant(zero_extend(bits, self.program.numeric_of(value)?.width)))
        };
        path.values.get(&value).copied().or_else(constant)
    }

    /// Takes `path` past `instruction`. At a test of a counter it takes one outcome, and returns the
    /// path of the other.
    fn run(&self, path: &mut Path, instruction: &Instruction) -> Option<Path> {
        if instruction.class.opcode == Op::Store
            && self.plain_variables.contains_key(&id(instruction, 0))
        {
            path.set(id(instruction, 0), self.value(path, id(instruction, 1)));
        }
        let result = instruction.result_id.filter(|_| instruction.class.opcode != Op::Phi)?;
        let Some(tests) = self.tests(path, instruction).filter(|_| path.passed.len() < MAX_TESTS)
        else {
            path.set(result, self.compute(path, instruction));
            return None;
        };
        let mut other = path.clone();
        for (path, test) in [path, &mut other].into_iter().zip(tests) {
            path.set(result, Some(Value::Constant(test.holds.into())));
            path.passed.push(test);
        }
        Some(other)
    }

    fn compute(&self, path: &Path, instruction: &Instruction) -> Option<Value> {
        use Value::{Constant, Count};
        let ty = self.program.numeric(instruction.result_type?).filter(|ty| ty.lanes == 1)?;
        let operand =
            |index: usize| self.value(path, instruction.operands.get(index)?.id_ref_any()?);
        let wrap = |bits| zero_extend(bits, ty.width);
        Some(match (instruction.class.opcode, operand(0), operand(1)) {
            (Op::Load | Op::CopyObject | Op::Bitcast, value, _) => value?,
            (Op::Select, Some(Constant(holds)), _) => operand(if holds == 0 { 2 } else { 1 })?,
            (Op::IAdd, Some(Count { counter, offset }), Some(Constant(step)))
            | (Op::IAdd, Some(Constant(step)), Some(Count { counter, offset })) => {
                Count { counter, offset: wrap(offset.wrapping_add(step)) }
            }
            (Op::ISub, Some(Count { counter, offset }), Some(Constant(step))) => {
                Count { counter, offset: wrap(offset.wrapping_sub(step)) }
            }
            (Op::LogicalAnd, Some(Constant(0)), _) | (Op::LogicalAnd, _, Some(Constant(0))) => {
                Constant(0)
            }
            (Op::LogicalOr, Some(Constant(1)), _) | (Op::LogicalOr, _, Some(Constant(1))) => {
                Constant(1)
            }
            (Op::LogicalNot, Some(Constant(a)), _) => Constant(a ^ 1),
            (Op::UConvert, Some(Constant(a)), _) => Constant(wrap(a)),
            (op, Some(Constant(a)), Some(Constant(b))) => Constant(match op {
                Op::BitwiseAnd | Op::LogicalAnd => a & b,
                Op::BitwiseOr | Op::LogicalOr => a | b,
                Op::IEqual | Op::LogicalEqual => (a == b).into(),
                Op::INotEqual | Op::LogicalNotEqual => (a != b).into(),
                _ => return None,
            }),
            _ => return None,
        })
    }

    /// Both outcomes of `instruction`, if it orders a counter and a bound.
    fn tests(&self, path: &Path, instruction: &Instruction) -> Option<[Test; 2]> {
        let (is_signed, holds_if_less, holds_if_equal) = match instruction.class.opcode {
            Op::ULessThan => (false, true, false),
            Op::SLessThan => (true, true, false),
            Op::ULessThanEqual => (false, true, true),
            Op::SLessThanEqual => (true, true, true),
            Op::UGreaterThan => (false, false, false),
            Op::SGreaterThan => (true, false, false),
            Op::UGreaterThanEqual => (false, false, true),
            Op::SGreaterThanEqual => (true, false, true),
            _ => return None,
        };
        let width = self.program.numeric_of(id(instruction, 0)).filter(|ty| ty.lanes == 1)?.width;
        let (side, counter, offset) =
            (0..2).find_map(|side| match self.value(path, id(instruction, side))? {
                Value::Count { counter, offset } => Some((side, counter, offset)),
                Value::Constant(_) => None,
            })?;
        // How many values are below the bound and above it, whatever it is.
        let [below, above] = match self.value(path, id(instruction, 1 - side)) {
            Some(Value::Constant(bound)) => {
                let place = bound ^ u64::from(is_signed) << (width - 1);
                [place, zero_extend(!place, width)]
            }
            _ => [0, 0],
        };
        let comparison = instruction.result_id?;
        Some([false, true].map(|holds| {
            let beyond = if (holds_if_less == (side == 0)) == holds { above } else { below };
            let failing = beyond.saturating_add((holds_if_equal != holds).into());
            Test { comparison, holds, counter, offset, failing }
        }))
    }
}

impl Path {
    fn set(&mut self, name: Word, value: Option<Value>) {
        match value {
            Some(value) => self.values.insert(name, value),
            None => self.values.remove(&name),
        };
    }
}

/// Few paths that stand for all of `paths`.
fn join(paths: Vec<Path>) -> Vec<Path> {
    if paths.len() <= MAX_PATHS {
        return paths;
    }
    let mut joined: Vec<Path> = Vec::new();
    for path in paths {
        let is_full = joined.len() == MAX_PATHS;
        let like = joined.iter().position(|other| other.passed == path.passed);
        match like.or(is_full.then_some(MAX_PATHS - 1)) {
            Some(index) => {
                joined[index].values.retain(|name, value| path.values.get(name) == Some(value));
                joined[index].passed.retain(|test| path.passed.contains(test));
            }
            None => joined.push(path),
        }
    }
    joined
}
