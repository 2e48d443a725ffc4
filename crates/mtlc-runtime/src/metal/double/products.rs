//! The test double's `MPSMatrix` and `MPSMatrixMultiplication`.

use super::{
    commands::Commands,
    memory::{Buffer, Span},
    validation::require,
};
use crate::{ElementType, Number, backend::Product, metal::api::MatrixLayout};

#[derive(Clone)]
pub struct Matrix {
    span: Span,
    layout: MatrixLayout,
}

impl Matrix {
    pub fn new(buffer: &Buffer, at: usize, layout: MatrixLayout) -> Self {
        let MatrixLayout { element, rows, columns, matrices, row_bytes, matrix_bytes } = layout;
        let size = element.size();
        require!(matches!(element, ElementType::F16 | ElementType::F32), "a matrix of {element}");
        require!(rows * columns * matrices > 0, "a matrix is empty");
        require!(at.is_multiple_of(size), "a matrix at {at} is misaligned");
        require!(
            row_bytes.is_multiple_of(size) && row_bytes >= columns * size,
            "`rowBytes` is {row_bytes} for {columns} columns of {element}"
        );
        require!(
            matrix_bytes.is_multiple_of(row_bytes) && matrix_bytes >= rows * row_bytes,
            "`matrixBytes` is {matrix_bytes} for {rows} rows of {row_bytes} bytes"
        );
        let len = (matrices - 1) * matrix_bytes + (rows - 1) * row_bytes + columns * size;
        Self { span: buffer.span(at, len, false), layout }
    }

    fn offset(&self, matrix: usize, row: usize, column: usize) -> usize {
        let MatrixLayout { element, row_bytes, matrix_bytes, .. } = self.layout;
        matrix * matrix_bytes + row * row_bytes + column * element.size()
    }

    /// The elements, by matrix, row and column after any transposition.
    fn elements(&self, is_transposed: bool) -> impl Fn(usize, usize, usize) -> f32 {
        let (bytes, element) = (self.span.to_vec(), self.layout.element);
        move |matrix, row, column| {
            let (row, column) = if is_transposed { (column, row) } else { (row, column) };
            let bytes = &bytes[self.offset(matrix, row, column)..][..element.size()];
            match Number::from_bytes(element, bytes) {
                Number::Float(float) => float as f32,
                Number::Int(_) => unreachable!("a matrix holds floats"),
            }
        }
    }
}

pub fn encode(product: Product, commands: &Commands, matrices: &[Matrix; 3]) {
    let [left, right, mut result] = matrices.clone();
    result.span.is_written = true;
    let Product { rows, columns, depth, transposed, .. } = product;
    let wanted = [
        ([rows, depth], transposed[0]),
        ([depth, columns], transposed[1]),
        ([rows, columns], false),
    ];
    for (Matrix { layout, .. }, (mut shape, is_transposed)) in matrices.iter().zip(wanted) {
        shape.rotate_left(is_transposed.into());
        require!(
            layout.rows >= shape[0] && layout.columns >= shape[1],
            "a matrix is too small for its product"
        );
        require!(layout.element == result.layout.element, "a product's matrices differ in type");
        require!(layout.matrices == result.layout.matrices, "a product's batches differ in size");
    }
    let spans = [&left, &right, &result].map(|matrix| matrix.span.clone());
    require!(
        !spans[..2].iter().any(|it| it.conflicts(&result.span)),
        "a product overwrites its operand"
    );

    let encoder = commands.begin_encoder();
    encoder.add(
        &spans,
        Box::new(move |_| {
            let (a, b, old) = (
                left.elements(transposed[0]),
                right.elements(transposed[1]),
                result.elements(false),
            );
            let (mut bytes, MatrixLayout { element, matrices, .. }) =
                (result.span.to_vec(), result.layout);
            for index in 0..matrices * rows * columns {
                let (at, row, column) =
                    (index / columns / rows, index / columns % rows, index % columns);
                let sum: f32 = (0..depth).map(|step| a(at, row, step) * b(at, step, column)).sum();
                // Apple gives the formula with the old result in it, so a NaN there may survive.
                let bits =
                    Number::Float((sum + 0.0 * old(at, row, column)).into()).to_bits(element);
                let bits = bits.expect("a matrix holds floats").to_le_bytes();
                bytes[result.offset(at, row, column)..][..element.size()]
                    .copy_from_slice(&bits[..element.size()]);
            }
            result.span.write(&bytes);
            Ok(())
        }),
    );
    encoder.end();
}
