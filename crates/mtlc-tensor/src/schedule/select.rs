//! `mtlc-select-schedules`.

use mtlc_ir::{
    AffineExpr, AffineOperator, Op, PassContext, Result, Value,
    conventions::{SCHEDULE, set_threadgroup_size},
};

use super::{Dispatch, Knobs, choose, dispatches};
use crate::analysis::{Algebra, Analysis, Index, Source};

/// Chooses each dispatch's schedule, and records in `mtlc.schedule` its name, its parameters and
/// the number of threadgroups as a function of [`size_symbols`].
pub fn select_schedules(module: Op, context: &mut PassContext<'_>) -> Result {
    let attributes = module.context();
    for kernel in dispatches(module) {
        let mut analysis = Analysis::new(kernel.body());
        let dispatch = Dispatch::of(kernel, &mut analysis)?;
        let mut knobs = Knobs::of(kernel);
        let schedule = choose(&dispatch, &mut analysis, &context.options.target, &mut knobs)?;
        let limit = context.options.target.max_threads();
        if schedule.threads() > limit.into() {
            return Err(knobs.error(format!(
                "the parameters ask for {} threads, and Metal's limit is {limit}",
                schedule.threads()
            )));
        }

        let symbols = size_symbols(&kernel.body().arguments());
        let count = schedule.threadgroups(&dispatch, &mut analysis);
        let count = to_affine(&count, &analysis.algebra, &symbols);
        let count = count.ok_or_else(|| {
            kernel.internal("the grid depends on a value that the host does not have")
        })?;
        let mut entries = vec![
            ("name", attributes.string_attr(schedule.name())),
            ("threadgroups", attributes.affine_map(0, symbols.len(), &[count]).attr()),
        ];
        entries.extend(
            knobs
                .finish(schedule.name())?
                .into_iter()
                .map(|(name, value)| (name, attributes.int_attr(value))),
        );
        kernel.set_attr(SCHEDULE, attributes.dictionary_attr(&entries));
        set_threadgroup_size(kernel, [schedule.threads() as u32, 1, 1]);
    }
    Ok(())
}

/// What the symbols of a dispatch's `threadgroups` map stand for: each of `arguments` that is an
/// `index`, and each dynamic axis of the others.
pub fn size_symbols(arguments: &[Value]) -> Vec<(Value, Option<usize>)> {
    let mut symbols = Vec::new();
    for &argument in arguments {
        if argument.ty().is_index() {
            symbols.push((argument, None));
        }
        let dynamic =
            argument.ty().shape().into_iter().enumerate().filter(|(_, size)| size.is_none());
        symbols.extend(dynamic.map(|(axis, _)| (argument, Some(axis))));
    }
    symbols
}

fn to_affine(
    index: &Index,
    algebra: &Algebra,
    symbols: &[(Value, Option<usize>)],
) -> Option<AffineExpr> {
    let symbol =
        |wanted| symbols.iter().position(|&symbol| symbol == wanted).map(AffineExpr::Symbol);
    index.terms().iter().try_fold(AffineExpr::Constant(0), |sum, term| {
        let product = term.atoms.iter().try_fold(
            AffineExpr::Constant(term.coefficient),
            |product, &atom| {
                let factor = match algebra.source(atom) {
                    Source::Scalar(value) => symbol((*value, None))?,
                    Source::Size(tensor, axis) => symbol((*tensor, Some(*axis)))?,
                    Source::Quotient(dividend, divisor) => to_affine(dividend, algebra, symbols)?
                        .binary(AffineOperator::FloorDiv, to_affine(divisor, algebra, symbols)?),
                    _ => return None,
                };
                Some(product.binary(AffineOperator::Mul, factor))
            },
        )?;
        Some(sum.binary(AffineOperator::Add, product))
    })
}
