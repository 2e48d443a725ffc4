//! Quantized tensors, which take less time to unpack again and again than to store.

use mtlc_ir::{Op, Type, conventions::element_type};

use super::inlining::Effort;

/// The most work that unpacking an element takes: shifts, masks, a zero point and a scale.
const MOST_WORK: usize = 48;
/// What an unknown size is taken to be.
const TYPICAL_SIZE: i64 = 1 << 10;

/// Whether the elements of `op` come from integers that take less memory, with at most the help of
/// smaller tensors, such as scales and zero points.
pub(super) fn unpacks(op: Op, effort: &Effort) -> bool {
    let count = |ty: Type| {
        ty.shape().iter().fold(1i64, |all, size| all.saturating_mul(size.unwrap_or(TYPICAL_SIZE)))
    };
    let size = |ty: Type| element_type(ty.element()).map_or(0, |element| element.size());
    let sources = || effort.sources.iter().map(|source| source.ty());
    let is_packed = |ty: &Type| ty.element().integer_width().is_some_and(|width| width >= 8);
    let ([result], Some(packed)) =
        (&op.result_types()[..], sources().filter(is_packed).max_by_key(|&ty| count(ty)))
    else {
        return false;
    };
    let is_smaller = |ty: Type| {
        count(ty) < count(packed) || (count(ty) == count(packed) && ty.element_count().is_none())
    };
    let in_each = count(*result) / count(packed).max(1);
    let grows = (2..=8 * size(packed) as i64).contains(&in_each)
        || (size(packed) == 1 && size(*result) > 1);
    grows && effort.work <= MOST_WORK && sources().all(|ty| is_packed(&ty) || is_smaller(ty))
}
