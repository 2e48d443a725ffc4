//! Which loops are sure to end.
//!
//! One turn of a loop is followed along its paths, with each integer known as a constant, or as a
//! variable's value at the start of the turn plus a constant. That sees through the flags with which
//! front ends spell `break` and `&&`. The loop ends if every path to the next turn has passed the same
//! test of a counter and added the same step to it, and the counter cannot step over the values that
//! fail the test.

use std::collections::{HashMap, HashSet};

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

/// What the proofs need to know of one function.
pub(crate) struct Prover<'a> {
    program: &'a Program,
    graph: Graph<'a>,
    /// The local variables that are only loaded and stored whole.
    plain_variables: HashSet<Word>,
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
        let code = || function.blocks.iter().flat_map(|block| &block.instructions);
        let variables = code().filter(|each| each.class.opcode == Op::Variable);
        let mut plain_variables: HashSet<Word> =
            variables.flat_map(|each| each.result_id).collect();
        for instruction in code() {
            let is_access = matches!(instruction.class.opcode, Op::Load | Op::Store);
            for used in ids(instruction).skip(is_access.into()) {
                plain_variables.remove(&used);
            }
        }
        Self { program, graph: Graph::new(&function.blocks), plain_variables }
    }

    /// Whether the loop from the block `header` to the block `exit` is sure to end.
    pub(crate) fn ends(&self, header: Word, exit: Word) -> bool {
        let paths = self.paths_to_next_turn(header, exit);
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

    fn paths_to_next_turn(&self, header: Word, exit: Word) -> Vec<Path> {
        let start = |counter| (counter, Value::Count { counter, offset: 0 });
        let values = self.changed_by_loop(header, exit).into_iter().map(start).collect();
        let mut arrivals = HashMap::from([(header, vec![Path { values, passed: Vec::new() }])]);
        for (label, block) in self.graph.in_order(header, exit) {
            let mut paths = join(arrivals.remove(&label).unwrap_or_default());
            // One turn of an inner loop stands for all, if it knows nothing that they change.
            if let Some(merge) = find(block, Op::LoopMerge).filter(|_| label != header) {
                for changed in self.changed_by_loop(label, id(merge, 0)) {
                    paths.iter_mut().for_each(|path| path.set(changed, None));
                }
            }
            for instruction in &block.instructions {
                let forks: Vec<Path> =
                    paths.iter_mut().flat_map(|path| self.run(path, instruction)).collect();
                paths.extend(forks);
            }
            for path in paths {
                for next in self.targets(&path, block) {
                    arrivals.entry(next).or_default().push(self.enter(&path, label, next));
                }
            }
        }
        arrivals.remove(&header).unwrap_or_default()
    }

    /// The plain variables that a loop assigns, and the phis of its header.
    fn changed_by_loop(&self, header: Word, exit: Word) -> Vec<Word> {
        let code =
            self.graph.reach(header, &[exit]).into_iter().flat_map(|block| &block.instructions);
        let stored = code.filter(|each| each.class.opcode == Op::Store).map(|store| id(store, 0));
        let phis = self.phis(header).flat_map(|phi| phi.result_id);
        stored.filter(|variable| self.plain_variables.contains(variable)).chain(phis).collect()
    }

    fn phis(&self, label: Word) -> impl Iterator<Item = &'a Instruction> {
        let code = self.graph.block(label).into_iter().flat_map(|block| &block.instructions);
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
            && self.plain_variables.contains(&id(instruction, 0))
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
