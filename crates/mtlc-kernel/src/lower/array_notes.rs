//! Keeps track of the source's arrays when several are merged into one.

use mtlc_format::manifest::source_map::Array;
use mtlc_ir::{Location, Op, Value};

use super::{bits, memory};

/// Notes on `access` that it is to `array`, which is about to become the bytes from `offset` on of
/// a larger one. A location is what all the ops that are made from an op inherit.
pub fn note_array(access: Op, array: Value, offset: u64) {
    let Array { size, element_size, .. } = describe(array);
    let note = array.location().named(&format!("{NOTE} {offset} {size} {element_size}"));
    access.set_location(access.location().called_from(note));
}

const NOTE: &str = "mtlc.array";

/// The array and its declaration, as [`note_array`] left them.
pub fn noted_array(access: Op) -> Option<(Array, Location)> {
    let (note, declaration) = access.location().caller()?.as_name()?;
    let mut numbers = note.strip_prefix(NOTE)?.split_whitespace().flat_map(str::parse);
    let [offset, size, element_size] = [numbers.next()?, numbers.next()?, numbers.next()?];
    Some((Array { name: None, offset, size, element_size }, declaration))
}

/// An array that shares its memory with no other.
pub fn describe(root: Value) -> Array {
    let element_size = u64::from(bits::stored_width(root.ty().element()) / 8);
    Array { name: None, offset: 0, size: memory::byte_size(root), element_size }
}
