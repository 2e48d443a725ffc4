//! `mtlc-generalize`.

mod check;
mod extremes;
mod in_place;
mod linalg;
mod shifts;
mod sums;
mod tensor;
mod trim;

use mtlc_ir::{
    Builder, Op, PassContext, Result, Type, conventions::SCHEDULE, retype::retype, upstream,
};
use mtlc_kernel::faults::Check;

pub(super) use self::{check::check_counts, tensor::concat, trim::with_results};
use super::{checks, generics, host_blocks, orderings, tensor_hosts};

/// Rewrites every op on tensors as a `linalg.generic`, so that later passes know only that op,
/// reshapes, `tensor.empty`, `tensor.extract`, `tensor.dim`, constants and updates [`in_place`]. An op
/// that moves elements becomes a generic that reads them with `tensor.extract`. The source's own
/// bodies get [checks].
pub fn generalize(module: Op, _: &mut PassContext<'_>) -> Result {
    for host in tensor_hosts(module) {
        for dialect in ["linalg", "tensor"] {
            module.context().load_dialect(dialect);
        }
        retype(host, &signless)?;
        simplify_around_lookups(host);
        check::check_types(host)?;
        let mut written = Vec::new();
        let ops = Vec::from_iter(host_blocks(host).into_iter().flat_map(|block| block.ops()));
        let updates = in_place::choose(&ops);
        for op in ops {
            let builder = Builder::before(op);
            let replacement = if updates.contains(&op) {
                in_place::rewrite(builder, op)
            } else if op.dialect() == "linalg" {
                linalg::rewrite(builder, op)?
            } else if orderings::is_ordering(op) {
                Some(orderings::rewrite(builder, op)?)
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
            values.iter().flat_map(|it| it.defining_op()).for_each(|it| it.inherit(SCHEDULE, op));
            op.replace(&values);
        }
        for op in generics(host) {
            check::check_body(op)?;
            shifts::inline_tables(op);
            shifts::saturate(op);
            sums::spell_as_folds(op);
        }
        checks::add_checks(host, written)?;
        generics(host).into_iter().for_each(extremes::spell_as_folds);
        generics(host).into_iter().rev().for_each(trim::trim);
    }
    Ok(())
}

/// MLIR folds a lookup in a splat to its element, whatever the index, so it must not see the tensor.
fn simplify_around_lookups(host: Op) {
    let may_fail = |op: Op| match op.name() {
        "tensor.extract" => {
            op.operands()[1..].iter().zip(op.operand(0).ty().shape()).any(|(index, size)| {
                !index
                    .constant_int()
                    .zip(size)
                    .is_some_and(|(index, size)| (0..size).contains(&index))
            })
        }
        name => name == "tensor.gather",
    };
    for lookup in host.descendants().into_iter().filter(|&op| may_fail(op)) {
        let builder = Builder::before(lookup);
        let always = builder.int(host.context().integer(1), 1);
        lookup.set_operand(0, Check::tie(builder, always, lookup.operand(0)));
    }
    upstream::simplify(host);
    Check::all(host).into_iter().for_each(|tie| tie.0.replace(&[tie.value()]));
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
fn signless(ty: Type) -> Option<Type> {
    let signless = ty.context().integer(ty.element().integer_width()?);
    (signless != ty.element()).then_some(signless)
}
