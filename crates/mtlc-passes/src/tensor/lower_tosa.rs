//! `mtlc-lower-tosa`.

use mtlc_ir::{Builder, Op, Result, upstream};

use super::build;
use crate::PassContext;

/// Has upstream's passes lower each function that holds TOSA ops.
pub fn lower_tosa(module: Op, _: &mut PassContext<'_>) -> Result {
    if !upstream::may_have_tosa(module) {
        return Ok(());
    }
    let first_tosa_op = |root: Op| root.descendants().into_iter().find(|op| op.dialect() == "tosa");
    let ops = module.descendants();
    if let Some(variable) = ops.iter().find(|op| op.is("tosa.variable")) {
        return Err(crate::module::keeps_state(*variable));
    }
    let has_tosa = |&op: &Op| op.is("func.func") && first_tosa_op(op).is_some();
    for function in ops.into_iter().filter(has_tosa).collect::<Vec<_>>() {
        function.descendants().into_iter().for_each(drop_condition_axes);
        upstream::lower_tosa(function)?;
    }
    match first_tosa_op(module) {
        Some(op) => Err(op.unsupported(format!("MLIR has no lowering for this `{}`", op.name()))),
        None => Ok(()),
    }
}

/// TOSA allows any tensor of one element as a condition, and upstream lowers only those of rank 0.
fn drop_condition_axes(op: Op) {
    let user = match op.name() {
        "tosa.cond_if" => op,
        "tosa.while_loop" => op.body().terminator(),
        _ => return,
    };
    let condition = user.operand(0);
    if !condition.ty().is_unranked() && condition.ty().element_count() == Some(1) {
        op.context().load_dialect("tensor");
        user.set_operand(0, build::collapse(Builder::before(user), condition, &[]));
    }
}
