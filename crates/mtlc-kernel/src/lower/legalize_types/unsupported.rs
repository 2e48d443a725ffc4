//! The types that the GPU cannot hold.

use mtlc_ir::{Diagnostic, Op, Result, Type};

use crate::{double, scalar::is_supported};

/// Folds each `arith.truncf` of an `f64` constant, and refuses what else Metal has no type for.
pub fn fold_or_refuse(kernel: Op) -> Result {
    if kernel.descendants().into_iter().chain([kernel]).all(|op| check(op).is_ok()) {
        return Ok(());
    }
    double::fold(kernel);
    // Constants come last: folding may have merged them and lost their locations.
    let (constants, others): (Vec<Op>, Vec<Op>) =
        kernel.descendants().into_iter().partition(|op| op.is("arith.constant"));
    others.into_iter().chain(constants).chain([kernel]).try_for_each(check)
}

fn check(op: Op) -> Result {
    let arguments = op.blocks().into_iter().flat_map(|block| block.arguments());
    for value in op.operands().into_iter().chain(op.results()).chain(arguments) {
        let ty = value.ty().element().element();
        if (ty.is_float() || ty.integer_width().is_some()) && !is_supported(ty) {
            return Err(refuse_type(op, ty));
        }
    }
    Ok(())
}

/// The error for an op on the scalar type `ty`, which Metal lacks.
pub fn refuse_type(op: Op, ty: Type) -> Diagnostic {
    let name = op.name();
    if ty.is_f64() {
        return double::refuse(op);
    }
    let help = if ty.is_float() { "use f16, bf16 or f32" } else { "use integers of 1 to 64 bits" };
    op.unsupported(format!("`{name}` uses {ty}, and Metal has no such type")).help(help)
}
