//! Matrix products by Metal Performance Shaders.

use std::collections::HashMap;

use super::api::{Api, MatrixLayout};
use crate::backend::{Product, Region};

/// Past this many kernels, all are forgotten. A command buffer keeps what it needs of them.
const MOST_KERNELS: usize = 64;

/// One queue's kernels, which are made for their sizes and may not be shared between threads.
pub struct Multiplier<A: Api>(HashMap<Product, A::Multiplication>);

impl<A: Api> Multiplier<A> {
    pub fn new() -> Self {
        Self(HashMap::new())
    }

    /// MPS makes its own encoders, so `commands` has none open.
    pub fn encode(
        &mut self,
        api: &A,
        commands: &A::Commands,
        product: Product,
        operands: [&Region<A::Buffer>; 3],
    ) {
        let matrices = std::array::from_fn(|index| {
            let (region, [rows, columns]) = (operands[index], product.shapes()[index]);
            let (element, matrices) = (product.element, product.batches);
            let row_bytes = columns * element.size();
            let matrix_bytes = rows * row_bytes;
            let layout = MatrixLayout { element, rows, columns, matrices, row_bytes, matrix_bytes };
            // SAFETY: A backend gets no product that is empty or too large for its operands, and
            // dense arrays have such strides.
            unsafe { A::new_matrix((&region.buffer, region.offset), layout) }
        });
        if self.0.len() == MOST_KERNELS && !self.0.contains_key(&product) {
            self.0.clear();
        }
        let kernel = self.0.entry(product).or_insert_with(|| api.new_multiplication(product));
        // SAFETY: The kernel and the matrices are of one product.
        unsafe { A::multiply(kernel, commands, &matrices) };
    }
}
