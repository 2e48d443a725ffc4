//! How much one dispatch may take, given the kernel ABI's bindings and constants.

use mtlc_format::target::{MAX_BINDINGS, MAX_CONSTANTS};
use mtlc_ir::Value;

/// Two bindings are kept: for the tensor that packs scalars, and for the word that records faults.
const MOST_TENSORS: usize = MAX_BINDINGS - 2;
/// Each may take two constants: as a size of its binding, and as an `index` argument.
pub const MOST_DYNAMIC_SIZES: usize = MAX_CONSTANTS / 2 - 4;

/// Whether a dispatch that reads and writes `tensors` has room left for its scalars.
pub fn can_bind(tensors: impl IntoIterator<Item = Value>) -> bool {
    let add = |(count, sizes), tensor| (count + 1, sizes + dynamic_sizes(tensor));
    let (count, sizes) = tensors.into_iter().fold((0, 0), add);
    count <= MOST_TENSORS && sizes <= MOST_DYNAMIC_SIZES
}

/// Whether the ABI can pass `arguments`, tensors and scalars, beside what checks need.
pub fn fits(arguments: &[Value], has_checks: bool) -> bool {
    left_over(arguments, has_checks).is_some()
}

/// How many arrays of one dynamic size the ABI can pass after `arguments`.
pub fn spare_bindings(arguments: &[Value], has_checks: bool) -> usize {
    left_over(arguments, has_checks).map_or(0, |(bindings, constants)| bindings.min(constants))
}

/// The bindings and the constants that `arguments` leave.
fn left_over(arguments: &[Value], has_checks: bool) -> Option<(usize, usize)> {
    let taken = usize::from(has_checks);
    let words = |&argument: &Value| match argument.ty() {
        ty if ty.is_shaped() => dynamic_sizes(argument),
        ty => 1 + usize::from(ty.integer_width() == Some(64)),
    };
    let bindings = arguments.iter().filter(|argument| argument.ty().is_shaped()).count();
    let constants: usize = arguments.iter().map(words).sum();
    MAX_BINDINGS.checked_sub(bindings + taken).zip(MAX_CONSTANTS.checked_sub(constants + taken))
}

/// The number of `?`s in the type of `tensor`.
pub fn dynamic_sizes(tensor: Value) -> usize {
    tensor.ty().shape().into_iter().filter(Option::is_none).count()
}

/// The number of elements of `tensor` where each of its dynamic sizes is one.
pub fn fixed_count(tensor: Value) -> i64 {
    tensor.ty().shape().into_iter().flatten().fold(1, i64::saturating_mul)
}
