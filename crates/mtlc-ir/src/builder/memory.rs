//! Arrays, vectors, and the threads that share memory.

use crate::{Builder, Type, Value, conventions::THREADGROUP_ONLY};

impl Builder {
    /// One size of a tensor or memref.
    pub fn size(self, array: Value, axis: usize) -> Value {
        let name = if array.ty().is_memref() { "memref.dim" } else { "tensor.dim" };
        match array.ty().shape()[axis] {
            Some(size) => self.index(size),
            None => self.value(name, &[array, self.index(axis as i64)], self.context().index()),
        }
    }

    /// All sizes of a tensor or memref.
    pub fn sizes(self, array: Value) -> Vec<Value> {
        (0..array.ty().rank()).map(|axis| self.size(array, axis)).collect()
    }

    /// A `memref.generic_atomic_rmw` of the element at `index`. It gives the old value.
    pub fn update_atomically(
        self,
        memory: Value,
        index: Value,
        update: impl FnOnce(Builder, Value) -> Value,
    ) -> Value {
        let ty = memory.ty().element();
        let op = self.op("memref.generic_atomic_rmw").operands(&[memory, index]);
        let op = op.results(&[ty]).regions(1).build();
        let block = op.region(0).add_block(&[ty], self.location());
        let inner = Builder::at_end(block, self.location());
        let new = update(inner, block.argument(0));
        inner.op("memref.atomic_yield").operands(&[new]).build();
        op.result(0)
    }

    /// The scalars of a vector, in row-major order. A scalar is its own.
    pub fn split_lanes(self, value: Value) -> Vec<Value> {
        let ty = value.ty();
        if !ty.is_vector() {
            return vec![value];
        }
        let types = vec![ty.element(); ty.element_count().unwrap_or(1) as usize];
        self.op("vector.to_elements").operands(&[value]).results(&types).build().results()
    }

    /// The inverse of [`Self::split_lanes`].
    pub fn join_lanes(self, lanes: &[Value], ty: Type) -> Value {
        if ty.is_vector() { self.value("vector.from_elements", lanes, ty) } else { lanes[0] }
    }

    /// An op such as `gpu.thread_id` along an axis: 0 for x, 1 for y, 2 for z.
    pub fn position(self, name: &'static str, axis: usize) -> Value {
        let axis = self.context().parse_attr(["#gpu<dim x>", "#gpu<dim y>", "#gpu<dim z>"][axis]);
        self.op(name).attr("dimension", axis).value(self.context().index())
    }

    /// Waits for the threadgroup, and for its writes to threadgroup memory.
    pub fn barrier(self) {
        self.op("gpu.barrier").attr(THREADGROUP_ONLY, self.context().unit_attr()).build();
    }
}
