//! Keeps what the source calls a value, for the MSL.
//!
//! The name arrives as an attribute, since the cache ignores locations. It moves into the location,
//! where it keeps no equal ops apart, and reaches the ops that replace its own.

use mtlc_ir::{Op, conventions};

const PREFIX: &str = "mtlc.value ";

/// Moves the name of a computed value into the location of `op`.
pub fn note_name(op: Op) {
    if let [name] = conventions::names(op)[..]
        && op.regions().is_empty()
        && !op.result_types().iter().all(|ty| ty.is_memref())
    {
        op.remove_attr(conventions::NAMES);
        op.set_location(op.location().named(&format!("{PREFIX}{name}")));
    }
}

/// The name that [`note_name`] left.
pub fn noted_name(op: Op) -> Option<String> {
    Some(op.location().as_name()?.0.strip_prefix(PREFIX)?.to_owned())
}
