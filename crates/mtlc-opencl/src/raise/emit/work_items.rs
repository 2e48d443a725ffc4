//! Where a work-item is, whether it is within the global size, and how it waits for others.

use mtlc_ir::{Builder, Compare, Result, Value, conventions};

use super::Emitter;
use crate::raise::flat::{Action, Query, Step};

/// `CLK_GLOBAL_MEM_FENCE` and `CLK_IMAGE_MEM_FENCE`, since images are buffers.
pub(super) const GLOBAL_FENCE: u64 = 2 | 4;

impl Emitter<'_> {
    /// Whether this thread is one of the NDRange, and not one that fills up the last threadgroup.
    pub(super) fn is_in_range(&self, at: Builder) -> Value {
        at.all((0..3).map(|axis| {
            at.compare(Compare::Ult, self.position(at, "gpu.global_id", axis), self.hidden[axis])
        }))
    }

    /// Beyond the third dimension, every size is 1 and every position 0.
    pub(super) fn query(&self, at: Builder, query: Query, axis: Value) -> Value {
        let is_size = matches!(query, Query::GlobalSize | Query::LocalSize | Query::GroupCount);
        let beyond = || at.int(axis.ty(), is_size.into());
        match axis.constant_int() {
            Some(axis @ 0..3) => self.along(at, query, axis as usize),
            Some(_) => beyond(),
            None => at.pick(axis, 0..3, beyond(), |axis| self.along(at, query, axis)),
        }
    }

    fn along(&self, at: Builder, query: Query, axis: usize) -> Value {
        let position = |name| self.position(at, name, axis);
        match query {
            Query::GlobalId => at.add(position("gpu.global_id"), self.hidden[3 + axis]),
            Query::GlobalSize => self.hidden[axis],
            Query::GlobalOffset => self.hidden[3 + axis],
            Query::WorkDim => self.hidden[6],
            Query::LocalId => position("gpu.thread_id"),
            Query::LocalSize => position("gpu.block_dim"),
            Query::GroupId => position("gpu.block_id"),
            Query::GroupCount => position("gpu.grid_dim"),
        }
    }

    fn position(&self, at: Builder, name: &'static str, axis: usize) -> Value {
        let index = at.position(name, axis);
        at.value("arith.index_cast", &[index], self.context.integer(32))
    }

    /// The barrier or fence at `position` among the steps of a block.
    pub(super) fn synchronize(&self, at: Builder, steps: &[Step], position: usize) -> Result {
        let step = &steps[position];
        let flags = self.body.bits(step.operands[0]);
        // All threads reach a fence in a block that has a barrier, so it can be a barrier too.
        let all_wait = steps.iter().any(|other| matches!(other.action, Action::Barrier));
        if matches!(step.action, Action::Fence) && flags == Some(0) {
            return Ok(());
        }
        let is_local = flags.is_some_and(|flags| flags & GLOBAL_FENCE == 0);
        let emit = |is_fence| {
            let barrier = at.op("gpu.barrier").build();
            if is_fence {
                barrier.set_attr(conventions::FENCE, self.context.unit_attr());
            }
            if is_local {
                barrier.set_attr(conventions::THREADGROUP_ONLY, self.context.unit_attr());
            }
        };
        // No barrier reaches other threadgroups. Where none listens, the back end joins the two.
        if !all_wait || (matches!(step.action, Action::Fence) && !is_local) {
            emit(true);
        }
        if all_wait {
            emit(false);
        }
        Ok(())
    }
}
