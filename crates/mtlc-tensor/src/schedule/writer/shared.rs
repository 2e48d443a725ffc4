//! Small tensors that a threadgroup computes once, and then reads from its memory.

use mtlc_ir::Value;

use super::{Key, Scratch, Writer};
use crate::analysis::{Index, limits::fixed_count};

/// After this many elements come four of padding, so that threads which each read a long run use
/// different banks.
const RUN: i64 = 32;

impl Writer<'_> {
    /// Room for `tensor`, none of whose dynamic sizes may be over one.
    pub fn share(&mut self, tensor: Value) -> Scratch {
        let count = fixed_count(tensor);
        let array =
            self.threadgroup_array(tensor.ty().element(), (count + 3) / 4 * 4 + count / RUN * 4);
        self.holds_vectors(array)
    }

    /// Writes a value for each lane of the row-major position `offset`.
    pub fn write_shared(&mut self, array: Scratch, offset: &Index, values: &[Value]) {
        let slot = self.padded(offset);
        self.write_lanes(array, &slot, values);
    }

    /// Waits for `array` to be written. The elements of `tensor` then come from there.
    pub fn publish(&mut self, tensor: Value, array: Scratch) {
        self.builder.barrier();
        self.shared.insert(tensor, array);
    }

    pub(super) fn read_shared(&mut self, tensor: Value, array: Scratch, offset: &Index) -> Value {
        let slot = self.padded(offset);
        match self.analysis.algebra.vector_start(&slot).filter(|_| self.lanes_agree) {
            Some(start) => {
                let key = Key::Vector(tensor, start.clone());
                let vector = self.once(key, |writer| writer.read_vector(array, &start));
                self.component(vector, self.lane)
            }
            None => self.read(array, &slot),
        }
    }

    fn padded(&mut self, offset: &Index) -> Index {
        let first = self.analysis.algebra.vector_start(offset).unwrap_or_else(|| offset.clone());
        offset + self.analysis.algebra.divide(&first, &RUN.into()) * 4
    }
}
