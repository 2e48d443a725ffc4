//! What it costs when the consumers of a generic compute its elements.

use std::collections::HashSet;

use mtlc_ir::{Op, Value, conventions::CHEAP, shaped::is_tensor_reshape};
use mtlc_kernel::faults::Check;

use super::{Fuser, must_inline};
use crate::{
    analysis::{Form, Ordering},
    tensor::before_reshapes,
};

/// The most work for one element that may be done again rather than stored.
const MOST_REPEATED_WORK: usize = 2;
/// The most work in all that is done again to spare a dispatch: a few microseconds of a small GPU.
const WORK_OF_A_DISPATCH: i64 = 1 << 24;
/// A tensor counts as broadcast where each element is read this often.
const LEAST_BROADCAST: i64 = 16;

/// What computing one element of a tensor takes, with everything inlined that will be.
#[derive(Clone, Default)]
pub(super) struct Effort {
    pub sources: Vec<Value>,
    pub work: usize,
    pub ops: usize,
}

impl Fuser<'_> {
    pub(super) fn effort(&self, tensors: &[Value]) -> Effort {
        let mut total = Effort::default();
        let (mut seen, mut listed) = (HashSet::new(), HashSet::new());
        for tensor in tensors
            .iter()
            .map(|&tensor| before_reshapes(tensor))
            .filter(|&tensor| seen.insert(tensor))
        {
            let stored = Effort { sources: vec![tensor], ..Effort::default() };
            let part = match tensor.defining_op() {
                Some(op) if op.is("tensor.empty") => continue,
                producer => producer.and_then(|op| self.efforts.get(&op)).unwrap_or(&stored),
            };
            total.sources.extend(part.sources.iter().filter(|&&source| listed.insert(source)));
            total.work += part.work;
            total.ops += part.ops;
        }
        total
    }

    /// Of the ops that are inlined by choice into a reader of `tensors`, one that brings the most
    /// stored tensors along, if that is more than its own result would be.
    pub(super) fn widest_inlined(&self, tensors: &[Value]) -> Option<Op> {
        let (mut pending, mut seen, mut chosen) = (tensors.to_vec(), HashSet::new(), Vec::new());
        pending.reverse();
        while let Some(tensor) = pending.pop() {
            let Some(op) = before_reshapes(tensor).defining_op() else { continue };
            match self.efforts.get(&op).filter(|_| seen.insert(op)) {
                Some(_) if must_inline(op) => {
                    pending.extend(op.used_values().filter(|value| value.ty().is_tensor()));
                }
                Some(effort) => chosen.push((op, effort.sources.len())),
                None => {}
            }
        }
        let widest = chosen.into_iter().max_by_key(|&(_, sources)| sources);
        widest.filter(|&(_, sources)| sources > 1).map(|(op, _)| op)
    }

    /// Computes the effort of each inlined op behind `tensors` anew, after one was stored.
    pub(super) fn update_efforts(&mut self, tensors: &[Value], seen: &mut HashSet<Op>) {
        for op in tensors.iter().filter_map(|&tensor| before_reshapes(tensor).defining_op()) {
            if must_inline(op) && self.efforts.contains_key(&op) && seen.insert(op) {
                let own: Vec<Value> = op.used_values().filter(|it| it.ty().is_tensor()).collect();
                self.update_efforts(&own, seen);
                let sources = self.effort(&own).sources;
                self.efforts.entry(op).and_modify(|effort| effort.sources = sources);
            }
        }
    }

    /// How often each element of `op` is needed, with 2 for anything more than once. `None` if a
    /// user cannot compute it.
    pub(super) fn reads_per_element(&mut self, op: Op) -> Option<usize> {
        let (mut pending, mut reads) = (op.results(), HashSet::new());
        let mut is_repeated = false;
        while let Some(tensor) = pending.pop() {
            for (user, position) in tensor.uses() {
                let in_block = user
                    .ancestors()
                    .find(|op| op.parent().is_some() && op.block() == self.block)?;
                if user == in_block && is_tensor_reshape(user) {
                    pending.push(user.result(0));
                    continue;
                }
                let consumer = self.analysis.generic(in_block)?;
                if user == in_block {
                    // A scatter changes its initial value in memory.
                    if position >= consumer.input_count
                        && Ordering::of(user).is_some_and(Ordering::is_scatter)
                    {
                        return None;
                    }
                    let is_covered = |dim| {
                        consumer.static_loop_size(dim) == Some(1)
                            || consumer.maps[position]
                                .iter()
                                .any(|index| index.as_dim() == Some(dim))
                    };
                    // An initial value is read once, whatever the loops do.
                    is_repeated |= position < consumer.input_count
                        && !(0..consumer.loop_count).all(is_covered);
                    reads.insert((
                        user,
                        consumer
                            .op
                            .context()
                            .affine_map(consumer.loop_count, 0, &consumer.maps[position])
                            .attr(),
                    ));
                } else {
                    let iterations =
                        consumer.static_size(&(0..consumer.loop_count).collect::<Vec<_>>());
                    is_repeated |= iterations
                        .zip(tensor.ty().element_count())
                        .is_some_and(|(iterations, count)| iterations / 2 > count);
                    reads.insert((user, user.context().unit_attr()));
                }
            }
        }
        Some(if is_repeated { 2 } else { reads.len().min(2) })
    }

    /// Whether computing the elements of `op` several times costs less than storing them.
    pub(super) fn is_cheap(&mut self, op: Op, effort: &Effort) -> bool {
        op.has_attr(CHEAP)
            || effort.sources.len() <= 1
                && (effort.work <= MOST_REPEATED_WORK || self.is_small_broadcast(op, effort.work))
    }

    /// Whether `op` is like a batch norm's scale: a few elements that one map computes on, so that
    /// repeating its `effort` there costs less than a dispatch.
    fn is_small_broadcast(&mut self, op: Op, effort: usize) -> bool {
        let users: Vec<Op> = self.final_users(op.result(0)).take(2).collect();
        let [user] = users[..] else { return false };
        let Some(consumer) = self.analysis.generic(user) else { return false };
        let counts =
            op.result(0).ty().element_count().zip(consumer.static_size(&consumer.parallel));
        op.results().len() == 1
            && consumer.form == Form::Map
            && work(user) > 0
            && counts.is_some_and(|(elements, reads)| {
                reads / LEAST_BROADCAST >= elements && reads <= WORK_OF_A_DISPATCH / effort as i64
            })
    }
}

/// A rough count of instructions for one iteration, without those that compute indices.
pub(super) fn work(generic: Op) -> usize {
    let cost = |op: Op| match op.name() {
        _ if op.results().iter().all(|result| result.ty().is_index()) => 0,
        "arith.cmpi" | "arith.andi" if op.result(0).ty().integer_width() == Some(1) => 0,
        _ if Check::of(op).is_some() => 0,
        "arith.constant" | "tensor.extract" | "scf.if" => 0,
        name if op.dialect() == "math"
            || op.dialect() == "scf"
            || name.contains("div")
            || name.contains("rem") =>
        {
            8
        }
        _ => 1,
    };
    generic.descendants().into_iter().map(cost).sum()
}
