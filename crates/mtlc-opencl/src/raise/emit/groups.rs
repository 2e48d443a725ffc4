//! The steps of sub-group and work-group functions, as ops of the gpu dialect.

use mtlc_ir::{Builder, Diagnostic, DiagnosticKind, Result, Value, conventions};

use super::{Emitter, work_items::GLOBAL_FENCE};
use crate::raise::{
    flat::Step,
    groups::{Group, Reduction, Span},
};

impl Emitter<'_> {
    pub(super) fn group(&self, at: Builder, group: Group, step: &Step) -> Result<Vec<Value>> {
        let (context, operand) = (self.context, |number| self.value(at, step.operands[number]));
        let ask = |name| {
            let index = at.value(name, &[], context.index());
            at.value("arith.index_cast", &[index], context.integer(32))
        };
        Ok(vec![match group {
            Group::Lane => ask("gpu.lane_id"),
            Group::Id => ask("gpu.subgroup_id"),
            Group::Count => ask("gpu.num_subgroups"),
            Group::Width => ask("gpu.subgroup_size"),
            Group::Shuffle(mode) => {
                let operands = [operand(0), operand(1), ask("gpu.subgroup_size")];
                let mode = context.parse_attr(&format!("#gpu<shuffle_mode {mode}>"));
                let shuffle = at.op("gpu.shuffle").operands(&operands).attr("mode", mode);
                shuffle.results(&[operands[0].ty(), context.integer(1)]).build().result(0)
            }
            Group::Reduce(reduction) => self.reduce(at, reduction, step)?,
            Group::Barrier => {
                let flags = self.body.bits(step.operands[0]);
                let barrier = at.op("gpu.barrier").build();
                barrier.set_attr(conventions::FENCE, context.unit_attr());
                barrier.set_attr(conventions::SIMD_BARRIER, context.unit_attr());
                if flags.is_some_and(|flags| flags & GLOBAL_FENCE == 0) {
                    barrier.set_attr(conventions::THREADGROUP_ONLY, context.unit_attr());
                }
                return Ok(Vec::new());
            }
        }])
    }

    fn reduce(&self, at: Builder, reduction: Reduction, step: &Step) -> Result<Value> {
        let (context, value) = (self.context, self.value(at, step.operands[0]));
        let op = match reduction.span {
            Span::WorkGroup => at.op("gpu.all_reduce").regions(1),
            Span::SubGroup => at.op("gpu.subgroup_reduce"),
            Span::Cluster => {
                let size = self.body.bits(step.operands[1]).filter(|size| size.is_power_of_two());
                let size = size.ok_or_else(|| {
                    let message = "the size of a cluster must be a constant power of two";
                    Diagnostic::new(DiagnosticKind::Invalid, step.location.position(), message)
                })?;
                at.op("gpu.subgroup_reduce")
                    .attr("cluster_size", context.integer(32).bits_attr(size))
            }
        };
        let kind = context.parse_attr(&format!("#gpu<all_reduce_op {}>", reduction.kind));
        let op = op.operands(&[value]).attr("op", kind).results(&[value.ty()]).build();
        if let Some(scan) = reduction.scan {
            op.set_attr(conventions::SCAN, context.string_attr(scan));
        }
        Ok(op.result(0))
    }
}
