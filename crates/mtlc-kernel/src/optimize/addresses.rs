//! `mtlc-share-addresses`: computes what the indices of accesses have in common once.

use std::collections::HashMap;

use mtlc_ir::{Block, Builder, Op, PassContext, Result, Value, conventions, upstream};

use super::is_loop;
use crate::{
    integers::can_run_anywhere,
    lower::{
        bits::with_constant,
        memory::{self, Access},
    },
};

/// The most terms of a sum that is taken apart, and how many ops deep it is.
const MAX_TERMS: usize = 6;
const MAX_DEPTH: usize = 24;

/// Values times factors, plus a constant. It wraps at 32 bits, as an `index` does by now.
#[derive(Clone, Default)]
struct Sum {
    terms: Vec<(Value, i32)>,
    constant: i32,
}

#[derive(Default)]
struct Rewriter {
    /// Those around the place of the walk, outermost first.
    loops: Vec<Op>,
    /// For each value so far, how many loops are around it, and its place in the walk.
    places: HashMap<Value, (usize, usize)>,
    sums: HashMap<Value, Sum>,
    /// The lanes of the elements of each threadgroup array.
    lanes: HashMap<Value, i64>,
}

/// Rewrites each index as a sum whose terms are added outside all loops that leave them alone, and
/// whose constant comes last. Neighbouring accesses then differ by a constant from one base.
pub fn share_addresses(kernel: Op, _: &mut PassContext<'_>) -> Result {
    if kernel.has_attr(conventions::SCHEDULE) {
        return Ok(());
    }
    let arrays = memory::threadgroup_arrays(kernel).into_iter();
    let lanes = arrays.map(|root| (root, memory::lanes_of_array(root))).collect();
    if (Rewriter { lanes, ..Rewriter::default() }).block(kernel.body()) {
        upstream::simplify(kernel);
    }
    Ok(())
}

impl Rewriter {
    fn define(&mut self, values: Vec<Value>) {
        for value in values {
            self.places.insert(value, (self.loops.len(), self.places.len()));
        }
    }

    fn level(&self, value: Value) -> usize {
        self.places[&value].0
    }

    /// Says whether any index changed.
    fn block(&mut self, block: Block) -> bool {
        self.define(block.arguments());
        let mut has_changed = false;
        for op in block.ops() {
            if let Some(access) = Access::of(op)
                && let Some(index) = self.new_index(access)
            {
                op.set_operand(access.position + 1, index);
                has_changed = true;
            }
            self.loops.extend(is_loop(op).then_some(op));
            op.blocks().into_iter().for_each(|inner| has_changed |= self.block(inner));
            self.loops.pop_if(|last| *last == op);
            self.define(op.results());
        }
        has_changed
    }

    fn new_index(&mut self, access: Access) -> Option<Value> {
        let (at, root) = (Builder::before(access.op), memory::root_of(access.memory()));
        let lanes = self.lanes.get(&root).copied().unwrap_or(access.lanes());
        let whole = memory::split_vectors(access.index(), lanes);
        let (index, scale) = match whole {
            (Some(vectors), None) if access.is_vector() => (vectors, lanes),
            _ if access.is_vector() => return None,
            _ => (access.index(), 1),
        };
        let Sum { terms, constant } = self.sum(index, 0);
        let (Some(&(last, _)), constant) = (terms.last(), i64::from(constant)) else { return None };
        if scale == lanes {
            let is_same = matches!(terms[..], [(_, 1)]) && constant == 0 && last == index;
            let sum = || plus(at, self.add_up(at, &terms), constant);
            return (!is_same).then(|| at.mul(sum(), at.index(scale)));
        }
        // A scalar in an array of vectors. Those are small, so neither part can wrap.
        (constant.abs() < 1 << 20).then_some(())?;
        let outside = self.outside(at, self.level(last));
        let (mut base, mut lane) = (self.add_up(at, &terms), at.index(constant.rem_euclid(lanes)));
        if terms.iter().any(|&(_, factor)| i64::from(factor) % lanes != 0) {
            base = outside.add(base, outside.index(constant.rem_euclid(lanes)));
            lane = with_constant(outside, "arith.andi", base, lanes - 1);
        }
        let vector = with_constant(outside, "arith.shrsi", base, lanes.ilog2().into());
        let far = constant.div_euclid(lanes);
        Some(at.add(at.mul(plus(at, vector, far), at.index(lanes)), lane))
    }

    /// Where what has `level` is computed for a use at `at`.
    fn outside(&self, at: Builder, level: usize) -> Builder {
        self.loops.get(level).map_or(at, |&op| Builder::before(op).located(at.location()))
    }

    fn add_up(&self, at: Builder, terms: &[(Value, i32)]) -> Value {
        let add = |sum: Option<Value>, &(value, factor): &(Value, i32)| {
            let at = self.outside(at, self.level(value));
            let term = |factor: i64| at.mul(at.as_index(value), at.index(factor));
            Some(match sum {
                Some(sum) if factor < 0 => at.sub(sum, term(-i64::from(factor))),
                Some(sum) => at.add(sum, term(factor.into())),
                None => term(factor.into()),
            })
        };
        terms.iter().fold(None, add).unwrap_or_else(|| at.index(0))
    }

    /// `value` in terms that are in the order of their levels. Its op leaves the loops that it can.
    fn sum(&mut self, value: Value, depth: usize) -> Sum {
        if let Some(constant) = value.constant_int() {
            return Sum { terms: Vec::new(), constant: constant as i32 };
        }
        if let Some(sum) = self.sums.get(&value) {
            return sum.clone();
        }
        let is_position = |op: Op| op.dialect() == "gpu" && op.operands().is_empty();
        let op = value.defining_op().filter(|&op| can_run_anywhere(op) || is_position(op));
        let parts = op.filter(|_| depth < MAX_DEPTH).and_then(|op| {
            let operands: Vec<Sum> =
                op.operands().into_iter().map(|it| self.sum(it, depth + 1)).collect();
            let level = op.operands().into_iter().map(|it| self.level(it)).max().unwrap_or(0);
            if level < self.level(value) {
                Builder::before(self.loops[level]).insert(op);
                self.places.entry(value).and_modify(|place| place.0 = level);
            }
            self.combine(op, &operands)
        });
        // Nothing is gained by taking apart what has no constant and one level.
        let is_useful = |sum: &Sum| {
            sum.terms.len() <= MAX_TERMS
                && (sum.constant != 0
                    || sum.terms.iter().any(|it| self.level(it.0) < self.level(value))
                    || matches!(sum.terms[..], [(_, 2..)]))
        };
        let sum = parts.filter(is_useful).unwrap_or(Sum { terms: vec![(value, 1)], constant: 0 });
        self.sums.insert(value, sum.clone());
        sum
    }

    fn combine(&self, op: Op, operands: &[Sum]) -> Option<Sum> {
        let is_word =
            |value: Value| value.ty().is_index() || value.ty().integer_width() == Some(32);
        op.operands().into_iter().chain(op.results()).all(is_word).then_some(())?;
        let parts = match (op.name(), operands) {
            ("arith.index_cast" | "arith.index_castui", [a]) => vec![(a, 1)],
            ("arith.addi", [a, b]) => vec![(a, 1), (b, 1)],
            ("arith.subi", [a, b]) => vec![(a, 1), (b, -1)],
            ("arith.muli", [a, b] | [b, a]) if b.terms.is_empty() => vec![(a, b.constant)],
            ("arith.shli", [a, b]) if b.terms.is_empty() => vec![(a, 1 << (b.constant & 31))],
            _ => return None,
        };
        let mut sum = Sum::default();
        for (part, times) in parts {
            sum.constant = sum.constant.wrapping_add(part.constant.wrapping_mul(times));
            for &(value, factor) in &part.terms {
                match sum.terms.iter_mut().find(|term| term.0 == value) {
                    Some(term) => term.1 = term.1.wrapping_add(factor.wrapping_mul(times)),
                    None => sum.terms.push((value, factor.wrapping_mul(times))),
                }
            }
        }
        sum.terms.retain(|term| term.1 != 0);
        sum.terms
            .sort_by_key(|&(value, factor)| (self.level(value), factor < 0, self.places[&value].1));
        Some(sum)
    }
}

/// MSL would show a negative term as a large unsigned one.
fn plus(at: Builder, value: Value, constant: i64) -> Value {
    if constant < 0 {
        at.sub(value, at.index(-constant))
    } else {
        at.add(value, at.index(constant))
    }
}
