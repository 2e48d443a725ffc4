//! Moves arithmetic onto the types that the GPU computes in.

mod bfloat;
mod integer;
mod unsupported;

use mtlc_ir::{Op, PassContext, Result};
pub(super) use unsupported::refuse_type;

/// Computes on narrow integers in `i32` or `i64` and on `bf16` in `f32`, converting around each op,
/// and refuses the types that Metal lacks.
///
/// Values keep their types in memory, in `arith.select` and across control flow. It expects the ops
/// that [`super::expand_math`] leaves.
pub fn legalize_types(kernel: Op, _: &mut PassContext<'_>) -> Result {
    unsupported::fold_or_refuse(kernel)?;
    for op in kernel.descendants() {
        if op.is("scf.for") {
            integer::widen_counter(op);
        } else if op.dialect() == "arith"
            && !op.is("arith.constant")
            && !op.result(0).ty().is_shaped()
            && let Some(value) = bfloat::rewrite(op).or_else(|| integer::rewrite(op))
        {
            op.replace(&[value]);
        }
    }
    kernel.erase_dead_ops();
    Ok(())
}
