//! f64, which Metal lacks: what can be computed exactly without it, and the error for the rest.

use mtlc_ir::{Attribute, Builder, Compare, Diagnostic, Op, Type, Value, retype::Retype};

use crate::scalar::{RoundingMode, is_supported};

/// What follows the subject of every error about f64.
pub const LACKING: &str = "and Metal has no 64-bit floating point";
/// The help of every error about f64.
pub const REMEDY: &str = "use f32, or pass --demote-f64 to narrow every f64 to f32";

/// The error for an op that needs f64 on the GPU.
pub fn refuse(op: Op) -> Diagnostic {
    op.unsupported(format!("`{}` uses f64, {LACKING}", op.name())).help(REMEDY)
}

/// Whether an operand or a result of `op` is or holds f64.
pub fn is_used_by(op: Op) -> bool {
    op.operands().iter().chain(&op.results()).any(|value| value.ty().element().is_f64())
}

/// f64 to f32, rounded to nearest.
pub struct Demote;

impl Retype for Demote {
    fn element(&self, ty: Type) -> Option<Type> {
        ty.element().is_f64().then(|| ty.context().f32())
    }

    fn bits(&self, old: u64) -> u64 {
        (f64::from_bits(old) as f32).to_bits().into()
    }
}

/// Folds each `arith.truncf` of an f64 constant, of which MLIR folds only those that round nothing,
/// and narrows each comparison of widened values and constants. No result changes.
pub fn fold(root: Op) {
    for op in root.descendants() {
        let folded = fold_truncation(op).map(|constant| Builder::before(op).constant(constant));
        if let Some(value) = folded.or_else(|| narrow_comparison(op)) {
            op.replace(&[value]);
        }
    }
    root.erase_dead_ops();
}

/// torch-mlir compares a tensor with a number by widening the tensor.
fn narrow_comparison(op: Op) -> Option<Value> {
    if !op.is("arith.cmpf") || !op.operand(0).ty().is_f64() {
        return None;
    }
    let (builder, f32) = (Builder::before(op), op.context().f32());
    let predicate = *Compare::OF_FLOATS.get(op.attr("predicate")?.as_int()? as usize)?;
    let side = |position: usize| {
        if let Some(widening) = op.operand(position).defined_by("arith.extf") {
            return Some(builder.convert_float(widening.operand(0), f32));
        }
        // No f32 lies between a constant and its neighbours, so one of them orders all alike.
        let exact = op.operand(position).constant()?.as_float()?;
        let is_upper = matches!(&predicate[1..], "lt" | "ge") == (position == 1);
        let mode = if is_upper { RoundingMode::Upward } else { RoundingMode::Downward };
        let near = round(exact, f32, mode)?;
        let equals_none = !exact.is_nan() && near.as_float() != Some(exact);
        let tests_equality = matches!(&predicate[1..], "eq" | "ne");
        (!(equals_none && tests_equality)).then(|| builder.constant(near))
    };
    let widened = op.operands().into_iter().find_map(|side| side.defined_by("arith.extf"))?;
    let is_narrow =
        |side: &Value| side.constant().is_some() || side.defined_by("arith.extf").is_some();
    if !op.operands().iter().all(is_narrow) {
        return None;
    }
    Some(match side(0).zip(side(1)) {
        Some((lhs, rhs)) => builder.compare_floats(predicate, lhs, rhs),
        None => {
            let x = widened.operand(0);
            match predicate {
                "one" => builder.compare_floats("ord", x, x),
                "ueq" => builder.compare_floats("uno", x, x),
                _ => builder.int(op.result(0).ty(), (predicate == "une").into()),
            }
        }
    })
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
