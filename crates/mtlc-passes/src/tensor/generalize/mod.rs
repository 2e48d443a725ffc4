//! `mtlc-generalize`.

mod check;
mod linalg;
mod shifts;
mod tensor;
mod trim;

use mtlc_ir::{Builder, Op, Result, Type, upstream};

pub(super) use self::{
    tensor::{all, concat},
    trim::with_results,
};
use super::{checks, generics, host_blocks, tensor_hosts};
use crate::{
    PassContext,
    conventions::SCHEDULE,
    retype::{Retype, retype},
};

/// Rewrites every op on tensors as a `linalg.generic`, so that later passes know only that op,
/// reshapes, `tensor.empty`, `tensor.extract`, `tensor.dim` and constants. An op that moves elements
/// becomes a generic that reads them with `tensor.extract`. The source's own bodies get [checks].
pub fn generalize(module: Op, _: &mut PassContext<'_>) -> Result {
    for host in tensor_hosts(module) {
        for dialect in ["linalg", "tensor"] {
            module.context().load_dialect(dialect);
        }
        retype(host, &Signless)?;
        upstream::simplify(host);
        check::check_types(host)?;
        let mut written = Vec::new();
        for op in host_blocks(host).into_iter().flat_map(|block| block.ops()) {
            let builder = Builder::before(op);
            let replacement = if op.dialect() == "linalg" {
                linalg::rewrite(builder, op)?
            } else {
                tensor::rewrite(builder, op)?
            };
            let Some(values) = replacement else {
                written.extend(op.is("linalg.generic").then_some(op));
                continue;
            };
            if may_need_checks(op) {
                written.extend(values.first().and_then(|value| value.defined_by("linalg.generic")));
            }
            if let Some(schedule) = op.attr(SCHEDULE) {
                values
                    .iter()
                    .flat_map(|value| value.defining_op())
                    .for_each(|new| new.set_attr(SCHEDULE, schedule));
            }
            op.replace(&values);
        }
        for op in generics(host) {
            check::check_body(op)?;
            shifts::saturate(op);
        }
        checks::add_checks(host, written)?;
        generics(host).into_iter().rev().for_each(trim::trim);
    }
    Ok(())
}

/// Whether the generic for `op` has code of the source in it, or indices that nothing else checks.
fn may_need_checks(op: Op) -> bool {
    match op.name() {
        "tensor.pad" => op.body().ops().len() > 1,
        "tensor.generate" | "tensor.gather" => true,
        _ => matches!(op.dialect(), "linalg" | "arith" | "math"),
    }
}

/// `ui8` and `si8` to `i8`. Exporters cast between them at a function's ends, and that then folds.
struct Signless;

impl Retype for Signless {
    fn element(&self, ty: Type) -> Option<Type> {
        let signless = ty.context().integer(ty.element().integer_width()?);
        (signless != ty.element()).then_some(signless)
    }
}
