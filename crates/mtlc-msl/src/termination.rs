//! Which loops are sure to end.

use std::collections::{HashMap, HashSet};

use rspirv::{
    dr::{Block, Function, Instruction},
    spirv::{Op, Word},
};

use crate::{
    graph::{Graph, find},
    program::{Program, id, ids, sign_extend, zero_extend},
};

/// What the proofs need to know of one function.
pub(crate) struct Prover<'a> {
    program: &'a Program,
    graph: Graph<'a>,
    definitions: HashMap<Word, &'a Instruction>,
    /// The local variables that are only loaded and stored whole.
    plain_variables: HashSet<Word>,
}

/// The parts of one loop.
struct Loop<'a> {
    header: &'a Block,
    exit: Word,
    code: Vec<&'a Instruction>,
    /// The straight runs of blocks at its start and at its continue target. Every turn has both.
    head: Vec<&'a Block>,
    tail: Vec<&'a Block>,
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
        let definitions = code().filter_map(|each| Some((each.result_id?, each))).collect();
        Self { program, graph: Graph::new(&function.blocks), definitions, plain_variables }
    }

    /// Whether the loop that starts with `header` never repeats, or tests in every turn a counter
    /// which must come to a value that ends it.
    pub(crate) fn ends(&self, header: &'a Block) -> bool {
        let (Some(label), Some(merge)) = (header.label_id(), find(header, Op::LoopMerge)) else {
            return true;
        };
        let (exit, continuing) = (id(merge, 0), id(merge, 1));
        let blocks = self.graph.reach(label, &[exit]);
        if !blocks.iter().any(|block| block.label_id() == Some(continuing)) {
            return true;
        }
        let parts = Loop {
            header,
            exit,
            code: blocks.iter().flat_map(|block| &block.instructions).collect(),
            head: self.straight_run(label, [label, exit]),
            tail: self.straight_run(continuing, [label, exit]),
        };
        let mut tests = parts.head.last().into_iter().chain(parts.tail.last());
        tests.any(|test| self.must_leave(&parts, test).unwrap_or(false))
    }

    /// The blocks from `start` up to the first choice, inner loop or one of `stops`.
    fn straight_run(&self, start: Word, stops: [Word; 2]) -> Vec<&'a Block> {
        let next = |block: &&'a Block| {
            let target = Some(id(find(block, Op::Branch)?, 0)).filter(|to| !stops.contains(to));
            self.graph.block(target?).filter(|next| find(next, Op::LoopMerge).is_none())
        };
        std::iter::successors(self.graph.block(start), next).collect()
    }

    fn must_leave(&self, parts: &Loop, test: &Block) -> Option<bool> {
        let branch = find(test, Op::BranchConditional)?;
        let leaves = |arm| {
            let run = self.straight_run(id(branch, arm), [parts.header.label_id()?, parts.exit]);
            let target = || Some(id(find(run.last()?, Op::Branch)?, 0));
            Some(id(branch, arm) == parts.exit || target() == Some(parts.exit))
        };
        let mut leaves_if =
            [true, false].into_iter().find(|&on| leaves(2 - usize::from(on)) == Some(true))?;
        let mut condition = self.origin(id(branch, 0))?;
        if condition.class.opcode == Op::LogicalNot {
            (condition, leaves_if) = (self.origin(id(condition, 0))?, !leaves_if);
        }
        if let Some(bits) = condition.result_id.and_then(|value| self.program.bits(value)) {
            return Some((bits == 1) == leaves_if);
        }
        let (is_signed, holds_if_less, holds_if_equal) = match condition.class.opcode {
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
        let (side, step) =
            (0..2).find_map(|side| Some((side, self.step(parts, id(condition, side))?)))?;
        let width = self.program.numeric_of(id(condition, side))?.width;
        // The bound's place in the order of its type, if it is known.
        let bound = self.constant(id(condition, 1 - side)).map(|bits| match is_signed {
            true => zero_extend(sign_extend(bits, width) as u64 ^ 1 << (width - 1), width),
            false => zero_extend(bits, width),
        });
        let leaves_below = (holds_if_less == (side == 0)) == leaves_if;
        let beyond = bound.map_or(0, |at| if leaves_below { at } else { zero_extend(!at, width) });
        let ending_values = beyond.saturating_add((holds_if_equal == leaves_if).into());
        // Even if it wraps, the counter meets any run of values as long as the even part of its step.
        Some(step != 0 && ending_values >= 1 << step.trailing_zeros())
    }

    /// The constant that each turn adds to `value` or takes from it.
    fn step(&self, parts: &Loop, value: Word) -> Option<u64> {
        let is_inside = |each: &Instruction| parts.code.iter().any(|own| std::ptr::eq(*own, each));
        let counter = self.origin(value).filter(|counter| is_inside(counter))?;
        let next = match counter.class.opcode {
            Op::Phi if parts.header.instructions.iter().any(|own| std::ptr::eq(own, counter)) => {
                let values = ids(counter).step_by(2).map(|value| self.origin(value));
                let mut inner = values.flatten().filter(|value| is_inside(value));
                inner.next().filter(|_| inner.next().is_none())?
            }
            Op::Load if self.plain_variables.contains(&id(counter, 0)) => {
                let assigns = |each: &&Instruction| {
                    each.class.opcode == Op::Store && id(each, 0) == id(counter, 0)
                };
                let store =
                    parts.tail.iter().flat_map(|block| &block.instructions).find(assigns)?;
                let is_alone = parts.code.iter().copied().filter(assigns).count() == 1;
                self.origin(id(store, 1)).filter(|_| is_alone)?
            }
            _ => return None,
        };
        let is_counter = |value: &Instruction| match counter.class.opcode {
            Op::Load => {
                value.class.opcode == Op::Load && id(value, 0) == id(counter, 0) && is_inside(value)
            }
            _ => std::ptr::eq(value, counter),
        };
        let is_step = matches!(next.class.opcode, Op::IAdd | Op::ISub)
            && self.origin(id(next, 0)).is_some_and(is_counter);
        is_step.then(|| self.constant(id(next, 1)))?
    }

    fn constant(&self, value: Word) -> Option<u64> {
        self.program.bits(self.origin(value)?.result_id?)
    }

    /// The instruction that gives `value` its bits.
    fn origin(&self, mut value: Word) -> Option<&'a Instruction> {
        loop {
            let found = self.definitions.get(&value).copied().or(self.program.global(value))?;
            if !matches!(found.class.opcode, Op::CopyObject | Op::Bitcast) {
                return Some(found);
            }
            value = id(found, 0);
        }
    }
}
