//! Loads and stores.

use mtlc_ir::{
    AtomicKind, Builder, Type, Value,
    conventions::{element_type, threadgroup_space},
};

use super::{Key, Writer, prefetch::is_input};
use crate::{
    analysis::{Algebra, Index, Place, Term},
    schedule::dispatch::Output,
};

/// An array of one dimension: in threadgroup or private memory, or the buffer of an argument.
#[derive(Clone, Copy)]
pub struct Scratch(pub(super) Value);

impl Writer<'_> {
    /// A new array in threadgroup memory.
    pub fn threadgroup_array(&mut self, element: Type, count: i64) -> Scratch {
        self.allocate(
            "memref.alloc",
            element.memref(&[Some(count)], Some(threadgroup_space(element.context()))),
        )
    }

    /// A new array that belongs to the thread.
    pub fn private_array(&mut self, element: Type, count: i64) -> Scratch {
        self.allocate("memref.alloca", element.memref(&[Some(count)], None))
    }

    /// Says that `array` will be accessed in vectors too.
    pub fn holds_vectors(&mut self, array: Scratch) -> Scratch {
        self.vector_arrays.push(array.0);
        array
    }

    /// Stores one value for each lane of `offset` in an output.
    pub fn store(&mut self, output: Output, offset: &Index, values: &[Value]) {
        let memory = self.flat_array(output.destination);
        let Some(window) = output.window else { return self.write_lanes(memory, offset, values) };
        let shape = self.analysis.shape(output.tensor);
        let indices = self.analysis.algebra.delinearize(offset, &shape);
        let offset = self.analysis.inserted_at(window, &indices);
        self.write_lanes(memory, &offset, values);
    }

    /// Computes `width` lanes of each output at `place`, and stores them if `condition` holds.
    pub fn store_outputs(
        &mut self,
        outputs: &[Output],
        place: &Place,
        width: i64,
        condition: Option<Value>,
    ) {
        for &output in outputs {
            let values = self.for_lanes(width, |writer| writer.element_at(output.tensor, place));
            self.when(condition, |writer| writer.store(output, &place.offset(), &values));
        }
    }

    /// The element at `offset` of an argument, as it is in memory now.
    pub fn load_again(&mut self, tensor: Value, offset: &Index) -> Value {
        let memory = self.flat_array(tensor);
        self.read(memory, offset)
    }

    /// The element at `offset` of an input.
    pub fn load(&mut self, tensor: Value, offset: &Index) -> Value {
        if let Some(element) = self.load_from_words(tensor, offset) {
            return element;
        }
        // With a gathered row, a lane's neighbours need not be its own, but they must exist.
        let is_safe = !self.analysis.algebra.depends_on_data(offset)
            || self.analysis.count(tensor).exactly_over(4).is_some();
        match self.analysis.algebra.vector_start(offset).filter(|_| self.lanes_agree && is_safe) {
            Some(start) => {
                let memory = self.flat_array(tensor);
                let vector = self.once(Key::Vector(tensor, start.clone()), |writer| {
                    writer.read_vector(memory, &start)
                });
                self.component(vector, self.lane)
            }
            None if is_input(tensor) => {
                let lane = self.lane_for(std::slice::from_ref(offset));
                let key = Key::Scalar(tensor, offset.clone(), lane);
                self.once(key, |writer| writer.load_again(tensor, offset))
            }
            None => self.load_again(tensor, offset),
        }
    }

    pub fn component(&mut self, vector: Value, lane: i64) -> Value {
        mtlc_kernel::lower::bits::lane(self.builder, vector, lane)
    }

    fn allocate(&mut self, name: &'static str, ty: Type) -> Scratch {
        Scratch(
            Builder::at_start(self.kernel.body(), self.kernel.location())
                .op(name)
                .segments(&[&[], &[]])
                .value(ty),
        )
    }

    /// The value of `offset`. For memory that may be an array of vectors, it is written as
    /// `4 * vectors + rest`, which the emitter takes apart again.
    pub(super) fn offset(&mut self, memory: Value, offset: &Index, is_vector: bool) -> Value {
        if !is_vector && !self.vector_arrays.contains(&memory) {
            return self.index(offset);
        }
        let lane = self.lane;
        let offset = offset.substitute(|atom| (atom == Algebra::LANE).then(|| lane.into()));
        let (vectors, rest) = offset.split(&Term::from(4));
        let (vectors, rest) = (self.index(&vectors), self.index(&rest));
        self.builder.add(self.builder.mul(vectors, self.builder.index(4)), rest)
    }

    pub fn read(&mut self, Scratch(memory): Scratch, offset: &Index) -> Value {
        let offset = self.offset(memory, offset, false);
        self.builder.value("memref.load", &[memory, offset], memory.ty().element())
    }

    /// The four elements from `offset` on, which is a multiple of four.
    pub fn read_vector(&mut self, Scratch(memory): Scratch, offset: &Index) -> Value {
        let (offset, element) = (self.offset(memory, offset, true), memory.ty().element());
        self.builder
            .op("vector.load")
            .operands(&[memory, offset])
            .attr("alignment", alignment(element))
            .value(element.vector(&[4]))
    }

    /// The element for each of `width` lanes of `offset`.
    pub fn read_lanes(&mut self, memory: Scratch, offset: &Index, width: i64) -> Vec<Value> {
        let Some(start) = self.analysis.algebra.vector_start(offset).filter(|_| width == 4) else {
            return self.for_lanes(width, |writer| writer.read(memory, offset));
        };
        let vector = self.read_vector(memory, &start);
        (0..4).map(|lane| self.component(vector, lane)).collect()
    }

    /// Writes a scalar, or a vector at a multiple of four.
    pub fn write(&mut self, Scratch(memory): Scratch, offset: &Index, value: Value) {
        let operands = [value, memory, self.offset(memory, offset, value.ty().is_vector())];
        let store = match value.ty().is_vector() {
            true => {
                self.builder.op("vector.store").attr("alignment", alignment(value.ty().element()))
            }
            false => self.builder.op("memref.store"),
        };
        store.operands(&operands).build();
    }

    /// Gives the element as it was.
    pub fn update_atomically(
        &mut self,
        Scratch(memory): Scratch,
        offset: &Index,
        kind: AtomicKind,
        value: Value,
    ) -> Value {
        let offset = self.index(offset);
        kind.build(self.builder, value, memory, offset)
    }

    /// Writes one value for each lane of `offset`.
    pub fn write_lanes(&mut self, memory: Scratch, offset: &Index, values: &[Value]) {
        match self.analysis.algebra.vector_start(offset).filter(|_| values.len() == 4) {
            Some(start) => {
                let vector =
                    self.builder.value("vector.from_elements", values, values[0].ty().vector(&[4]));
                self.write(memory, &start, vector);
            }
            None if values.len() == 1
                && !self.analysis.algebra.depends_on(offset, Algebra::LANE) =>
            {
                self.write(memory, offset, values[0])
            }
            None => drop(self.for_lanes(values.len() as i64, |writer| {
                writer.write(memory, offset, values[writer.lane as usize])
            })),
        }
    }

    /// The buffer of an argument, in one dimension.
    pub fn flat_array(&mut self, tensor: Value) -> Scratch {
        let (memory, ty) = (self.arguments[&tensor], tensor.ty());
        if ty.rank() == 1 {
            return Scratch(memory);
        }
        let flat = self.once(Key::Flat(tensor), |writer| {
            let (builder, context, count) = (writer.builder, ty.context(), ty.element_count());
            let sizes =
                (0..ty.rank()).filter(|_| count.is_none()).map(|axis| builder.size(memory, axis));
            let dynamic_count = sizes.reduce(|a, b| builder.mul(a, b));
            builder
                .op("memref.reinterpret_cast")
                .segments(&[&[memory], &[], dynamic_count.as_slice(), &[]])
                .attr("static_offsets", context.sizes_attr(&[Some(0)]))
                .attr("static_sizes", context.sizes_attr(&[count]))
                .attr("static_strides", context.sizes_attr(&[Some(1)]))
                .value(ty.element().memref(&[count], None))
        });
        Scratch(flat)
    }
}

/// The `alignment` of a vector of four.
fn alignment(element: Type) -> mtlc_ir::Attribute {
    element.context().int_attr(4 * element_type(element).map_or(4, |element| element.size() as i64))
}
