//! Which numbers each integer of a function can be, where `index` has 64 bits.

mod range;
mod transfer;
mod widen;

use std::collections::{HashMap, HashSet};

use mtlc_ir::{
    Block, Op, Value,
    conventions::{self, HOST, KERNEL},
    shaped,
};
pub use range::Range;
pub use widen::widen_indices;

use crate::faults::Check;

/// The ranges in one function, as it was when they were found.
pub struct Ranges {
    function: Op,
    defined: HashMap<Value, Range>,
    /// What the condition of a block's branch or loop adds.
    guards: HashMap<Block, HashMap<Value, Range>>,
    /// The values that any of those is about.
    guarded: HashSet<Value>,
    /// The values that a loop carries and that were seen to outgrow a word.
    growing: HashSet<Value>,
}

impl Ranges {
    pub fn of(function: Op) -> Self {
        let (defined, guards, guarded, growing) = Default::default();
        let mut ranges = Self { function, defined, guards, guarded, growing };
        if function.has_attr(KERNEL) || function.has_attr(HOST) {
            ranges.define_words(function.body().arguments());
        }
        ranges.visit(function.body());
        ranges
    }

    /// The range of `value` where `user` stands.
    pub fn at(&self, user: Op, value: Value) -> Range {
        let range = match (self.defined.get(&value), value.constant_int()) {
            (Some(&range), _) => range,
            (None, Some(number)) if value.ty().integer_width() != Some(1) => {
                return Range::only(number);
            }
            (None, _) => Range::of_type(value.ty()),
        };
        if !self.guarded.contains(&value) {
            return range;
        }
        let around = user.ancestors().take_while(|&op| op != self.function);
        let guards = around.filter_map(|op| self.guards.get(&op.block())?.get(&value));
        guards.fold(range, |all, &one| all.meet(one))
    }

    /// Whether `condition` is a comparison that cannot be false where `user` stands.
    pub fn always_holds(&self, user: Op, condition: Value) -> bool {
        let mut facts = Vec::new();
        transfer::learn(condition, false, &|value| self.at(user, value), &mut facts);
        condition.constant_int() == Some(1) || facts.iter().any(|(_, range)| range.low > range.high)
    }

    fn define(&mut self, value: Value, range: Range) {
        if is_integer(value) {
            let all = Range::of_type(value.ty());
            self.defined.insert(value, if range.is_within(all) { range } else { all });
        }
    }

    /// Notes that each `index` among `values` comes from 32 bits.
    fn define_words(&mut self, values: Vec<Value>) {
        let indices = values.into_iter().filter(|value| value.ty().is_index());
        self.defined.extend(indices.map(|value| (value, Range::WORD)));
    }

    fn visit(&mut self, block: Block) {
        for op in block.ops() {
            match op.name() {
                "arith.constant" => {}
                "scf.if" | "scf.index_switch" => self.visit_branch(op),
                "scf.for" => self.visit_for(op),
                "scf.while" => self.visit_while(op),
                "linalg.generic" => {
                    self.define_words(op.body().arguments());
                    let counters = op.find_all("linalg.index").into_iter();
                    for counter in counters.filter(|_| !op.results().is_empty()) {
                        let dim = counter.int("dim").unwrap_or(0);
                        let size = shaped::static_loop_size(op, dim as usize);
                        self.define(counter.result(0), Range::counter(size));
                    }
                    self.visit(op.body());
                }
                _ => {
                    op.blocks().into_iter().for_each(|block| self.visit(block));
                    match op.results()[..] {
                        [result] if !is_integer(result) => {}
                        [result] if let Some(range) = self.result(op) => self.define(result, range),
                        _ if matches!(op.dialect(), "memref" | "tensor" | "vector") => {
                            self.define_words(op.results());
                        }
                        _ => {}
                    }
                }
            }
        }
    }

    fn result(&self, op: Op) -> Option<Range> {
        if let Some(check) = Check::of(op) {
            return Some(self.at(op, check.value()).join(Range::only(0)));
        }
        // A grid has fewer than 2^32 threads along each axis.
        let width = || conventions::threadgroup_size(self.function);
        let width = || width().map(|size| i128::from(size[conventions::dimension(op)].max(1)));
        let groups = || Range::UNSIGNED_WORD.high / width().unwrap_or(1);
        Some(match op.name() {
            "tensor.dim" | "memref.dim" => Range::SIZE,
            "gpu.thread_id" => Range::new(0, width().unwrap_or(1024) - 1),
            "gpu.block_id" => Range::new(0, groups() - 1),
            "gpu.grid_dim" => Range::new(1, groups()),
            "gpu.global_id" => Range::UNSIGNED_WORD,
            "gpu.block_dim" | "gpu.lane_id" | "gpu.subgroup_id" | "gpu.subgroup_size"
            | "gpu.num_subgroups" => Range::new(0, 1024),
            // Until vectors are scalarized, their lanes may be anything.
            _ if op.dialect() == "vector" && !self.function.has_attr(conventions::SIGNATURE) => {
                Range::of_type(op.result(0).ty())
            }
            _ => return transfer::arithmetic(op, |value| self.at(op, value)),
        })
    }

    /// What `condition` being `holds` says, as seen from `user`.
    fn facts(&self, user: Op, condition: Value, holds: bool) -> HashMap<Value, Range> {
        let (mut facts, mut merged) = (Vec::new(), HashMap::new());
        transfer::learn(condition, holds, &|value| self.at(user, value), &mut facts);
        for (value, fact) in facts {
            let known = merged.entry(value).or_insert_with(|| self.at(user, value));
            *known = known.meet(fact);
        }
        merged
    }

    fn visit_guarded(&mut self, block: Block, facts: HashMap<Value, Range>) {
        self.guarded.extend(facts.keys());
        self.guards.insert(block, facts);
        self.visit(block);
    }

    /// The ranges of the operands of `op`, from the `first` on.
    fn passed(&self, op: Op, first: usize) -> Vec<Range> {
        op.operands()[first..].iter().map(|&value| self.at(op, value)).collect()
    }

    fn visit_branch(&mut self, op: Op) {
        let mut results: Option<Vec<Range>> = None;
        for (number, block) in op.blocks().into_iter().enumerate() {
            let facts = op.is("scf.if").then(|| self.facts(op, op.operand(0), number == 0));
            self.visit_guarded(block, facts.unwrap_or_default());
            let yielded = self.passed(block.terminator(), 0);
            results = Some(match results {
                Some(others) => others.into_iter().zip(yielded).map(|(a, b)| a.join(b)).collect(),
                None => yielded,
            });
        }
        for (result, range) in op.results().into_iter().zip(results.unwrap_or_default()) {
            self.define(result, range);
        }
    }

    fn visit_for(&mut self, op: Op) {
        let (body, bounds) = (op.body(), self.passed(op, 0));
        let counter = Range::new(bounds[0].low, (bounds[1].high - 1).max(bounds[0].low));
        let is_signed = !op.has_attr("unsignedCmp") || bounds[0].join(bounds[1]).low >= 0;
        self.define(
            body.argument(0),
            if is_signed { counter } else { Range::of_type(op.operand(0).ty()) },
        );
        let carried = body.arguments().split_off(1);
        self.settle(&carried, &bounds[3..], |ranges| {
            ranges.visit(body);
            ranges.passed(body.terminator(), 0)
        });
        for (result, value) in op.results().into_iter().zip(carried) {
            self.define(result, self.at(op, value));
        }
    }

    fn visit_while(&mut self, op: Op) {
        let [before, after] = op.blocks()[..] else { return };
        self.settle(&before.arguments(), &self.passed(op, 0), |ranges| {
            ranges.visit(before);
            let exit = before.terminator();
            let facts = ranges.facts(exit, exit.operand(0), true);
            for (number, &value) in exit.operands()[1..].iter().enumerate() {
                let range = ranges.at(exit, value);
                ranges.define(op.result(number), range);
                ranges.define(after.argument(number), *facts.get(&value).unwrap_or(&range));
            }
            ranges.visit_guarded(after, facts);
            ranges.passed(after.terminator(), 0)
        });
    }

    /// Finds ranges for what a loop carries. Each `index` is taken to fit in a word until `round`,
    /// which visits the loop and gives the next values, shows that it may not.
    fn settle(
        &mut self,
        carried: &[Value],
        initial: &[Range],
        mut round: impl FnMut(&mut Self) -> Vec<Range>,
    ) {
        let mut next = initial.to_vec();
        for is_first in std::iter::once(true).chain(std::iter::repeat(false)) {
            let mut has_grown = false;
            for (&value, range) in carried.iter().zip(next).filter(|(v, _)| v.ty().is_index()) {
                has_grown |= !range.is_within(Range::WORD) && self.growing.insert(value);
                let grows = self.growing.contains(&value);
                self.define(value, if grows { Range::of_type(value.ty()) } else { Range::WORD });
            }
            if !is_first && !has_grown {
                return;
            }
            next = round(self);
        }
    }
}

fn is_integer(value: Value) -> bool {
    value.ty().is_index() || value.ty().integer_width().is_some()
}
