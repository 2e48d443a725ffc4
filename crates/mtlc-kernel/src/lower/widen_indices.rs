//! `mtlc-widen-indices`.

use mtlc_ir::{Op, PassContext, Result, conventions};

use super::memory::Access;
use crate::ranges::{self, Ranges};

/// Computes in `i64` each `index` of a hand-written kernel for which 32 bits could give another
/// result. From here on, `index` has 32 bits.
pub fn widen_indices(kernel: Op, _: &mut PassContext<'_>) -> Result {
    if !conventions::has_narrow_indices(kernel) {
        kernel.descendants().into_iter().filter_map(Access::of).try_for_each(check_address)?;
        ranges::widen_indices(kernel, &Ranges::of(kernel));
    }
    Ok(())
}

/// An address keeps only its low bits, which would lead this one to another element.
fn check_address(access: Access) -> Result {
    match access.index().constant_int().filter(|&index| i32::try_from(index).is_err()) {
        Some(index) => Err(access.op.over_limit(format!("no buffer has an element {index}"))),
        None => Ok(()),
    }
}
