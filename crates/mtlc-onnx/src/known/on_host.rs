//! Arithmetic on floats that come from sizes. It has no normal form, so the host repeats each op.

use mtlc_ir::{Builder, Op, Type};

use super::Number;
use crate::size::Size;

/// Their results are exactly defined, and launch plans have them.
const REPEATED: [&str; 19] = [
    "sitofp", "uitofp", "fptosi", "fptoui", "extf", "truncf", "addf", "subf", "mulf", "divf",
    "negf", "absf", "floor", "ceil", "sqrt", "minimumf", "maximumf", "cmpf", "select",
];

/// The result of a copy of `op` at `at`, unless all `operands` are constants.
pub fn apply(at: Builder, op: Op, operands: &[Number]) -> Option<Number> {
    let is_constant =
        |it: &Number| it.float().is_some() || it.int().and_then(Size::fixed).is_some();
    let is_plain =
        |ty: Type| ty.is_f32() || ty.is_f64() || matches!(ty.integer_width(), Some(1 | 32 | 64));
    let (sources, ty) = (op.operands(), op.result(0).ty());
    if operands.iter().all(is_constant)
        || !REPEATED.contains(&op.name().split_once('.')?.1)
        || op.has_attr("roundingmode")
        || !sources.iter().map(|source| source.ty()).chain([ty]).all(is_plain)
    {
        return None;
    }
    let values = operands.iter().zip(sources).map(|(number, source)| number.value(at, source.ty()));
    let values = Vec::from_iter(values);
    let result = at.like(op).operands(&values).value(ty);
    Some(match ty.integer_width() {
        None => Number::Computed(result),
        Some(1) => {
            Number::Int(Size::ZERO.less(Size::of(at, at.select(result, at.index(1), at.index(0)))))
        }
        Some(_) => Number::Int(Size::of(at, result)),
    })
}
