//! The types and constants that the GPU cannot hold.

use mtlc_ir::{Attribute, Builder, Diagnostic, Op, Result, Type, Value};

use crate::kernel::{expand_math::RoundingMode, formula::is_supported};

/// Folds each `arith.truncf` of an `f64` constant, and refuses what else Metal has no type for.
pub fn fold_or_refuse(kernel: Op) -> Result {
    if kernel.descendants().into_iter().chain([kernel]).all(|op| check(op).is_ok()) {
        return Ok(());
    }
    fold_double_constants(kernel);
    // Constants come last: folding may have merged them and lost their locations.
    let (constants, others): (Vec<Op>, Vec<Op>) =
        kernel.descendants().into_iter().partition(|op| op.is("arith.constant"));
    others.into_iter().chain(constants).chain([kernel]).try_for_each(check)
}

/// Folds each `arith.truncf` of an `f64` constant. MLIR folds only those that round nothing.
pub fn fold_double_constants(kernel: Op) {
    for op in kernel.descendants() {
        if let Some(folded) = fold_truncation(op) {
            op.replace(&[Builder::before(op).constant(folded)]);
        }
    }
    kernel.erase_dead_ops();
}

fn check(op: Op) -> Result {
    let arguments = op.blocks().into_iter().flat_map(|block| block.arguments());
    for value in op.operands().into_iter().chain(op.results()).chain(arguments) {
        let ty = value.ty().element().element();
        if (ty.is_float() || ty.integer_width().is_some()) && !is_supported(ty) {
            return Err(refuse_type(op, ty));
        }
        if let Some(number) = oversized_index(value) {
            let error = op.over_limit(format!("the index {number} does not fit in 32 bits"));
            return Err(error.help("`index` is 32 bits wide on the GPU; compute this value in i64"));
        }
    }
    Ok(())
}

fn oversized_index(value: Value) -> Option<i64> {
    let number = value.ty().is_index().then(|| value.constant_int())??;
    (i32::try_from(number).is_err() && u32::try_from(number).is_err()).then_some(number)
}

/// The error for an op on the scalar type `ty`, which Metal lacks.
pub fn refuse_type(op: Op, ty: Type) -> Diagnostic {
    let name = op.name();
    if ty.is_f64() {
        op.unsupported(format!("`{name}` uses f64, and Metal has no double")).help(
            "compute in f32; only an f64 constant that goes straight to `arith.truncf` is allowed",
        )
    } else if ty.is_float() {
        op.unsupported(format!("`{name}` uses {ty}, and Metal has no such type"))
            .help("use f16, bf16 or f32")
    } else {
        op.unsupported(format!("`{name}` uses {ty}, and Metal has no such type"))
            .help("use integers of 1 to 64 bits")
    }
}

/// The result of `op`, if it rounds an `f64` constant to a type that Metal has.
fn fold_truncation(op: Op) -> Option<Attribute> {
    if !op.is("arith.truncf") || !op.operand(0).ty().element().is_f64() {
        return None;
    }
    let (constant, to) = (op.operand(0).constant()?, op.result(0).ty());
    if !is_supported(to.element()) {
        return None;
    }
    let mode = RoundingMode::of(op).unwrap_or(RoundingMode::NearestEven);
    let fold = |element: Attribute| round(element.as_float()?, to.element(), mode);
    if !to.is_vector() {
        return fold(constant);
    }
    let elements = constant.as_splat().map(|splat| vec![splat]).or_else(|| constant.as_dense())?;
    Some(to.dense_attr(&elements.into_iter().map(fold).collect::<Option<Vec<_>>>()?))
}

fn round(exact: f64, to: Type, mode: RoundingMode) -> Option<Attribute> {
    let nearest = to.float_attr(exact);
    let (got, bits) = (nearest.as_float()?.abs(), nearest.as_bits()?);
    if exact.is_nan() || got == exact.abs() {
        return Some(nearest);
    }
    let inner = bits - u64::from(got > exact.abs());
    let (inner, outer) = (to.bits_attr(inner), to.bits_attr(inner + 1));
    let outwards = match mode {
        RoundingMode::NearestAway if exact == inner.as_float()?.midpoint(outer.as_float()?) => true,
        RoundingMode::NearestEven | RoundingMode::NearestAway => return Some(nearest),
        RoundingMode::Downward => exact < 0.0,
        RoundingMode::Upward => exact > 0.0,
        RoundingMode::TowardZero => false,
    };
    Some(if outwards { outer } else { inner })
}
