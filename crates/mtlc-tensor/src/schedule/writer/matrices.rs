//! The 8x8 matrices that a SIMD group holds together. Factors are `f16` or `f32`, and sums `f32`.

use mtlc_ir::{Type, Value, conventions::MATRIX_SIZE};
use mtlc_kernel::lower::memory::{MATRIX_LOAD, MATRIX_STORE};

use super::{Writer, memory::Scratch};
use crate::analysis::Index;

impl Writer<'_> {
    /// A sum of no products.
    pub fn zero_matrix(&mut self) -> Value {
        let element = self.builder.context().f32();
        let zero = [self.builder.zero(element)];
        self.builder.value("gpu.subgroup_mma_constant_matrix", &zero, matrix_type(element, "COp"))
    }

    /// Reads the left factor of a product if `side` is 0, and else the right one. Its rows, or its
    /// columns if it is transposed, are `pitch` apart.
    pub fn read_matrix(
        &mut self,
        array: Scratch,
        offset: &Index,
        pitch: i64,
        is_transposed: bool,
        side: usize,
    ) -> Value {
        let (offset, context) = (self.offset(array.0, offset, true), self.builder.context());
        let load = self.builder.op(MATRIX_LOAD).operands(&[array.0, offset]);
        let load = load.attr("leadDimension", context.index().int_attr(pitch));
        let load = if is_transposed { load.attr("transpose", context.unit_attr()) } else { load };
        load.value(matrix_type(array.0.ty().element(), ["AOp", "BOp"][side]))
    }

    /// `total + left * right`.
    pub fn multiply_matrices(&mut self, [left, right]: [Value; 2], total: Value) -> Value {
        self.builder.value("gpu.subgroup_mma_compute", &[left, right, total], total.ty())
    }

    /// Writes a sum in rows that are `pitch` apart.
    pub fn write_matrix(&mut self, array: Scratch, offset: &Index, pitch: i64, matrix: Value) {
        let operands = [matrix, array.0, self.offset(array.0, offset, true)];
        let pitch = self.builder.context().index().int_attr(pitch);
        self.builder.op(MATRIX_STORE).operands(&operands).attr("leadDimension", pitch).build();
    }
}

fn matrix_type(element: Type, role: &str) -> Type {
    let text = format!("!gpu.mma_matrix<{MATRIX_SIZE}x{MATRIX_SIZE}x{element}, \"{role}\">");
    element.context().parse_type(&text)
}
