//! `Det`, by Gaussian elimination with partial pivoting. The host loops over the columns, and never
//! waits.

use mtlc_ir::{Builder, Compare, Result, Value};
use mtlc_kernel::lower::formula::Float;

use super::{Operator, gathers::counters, reductions::position_of_extreme};
use crate::{node::Node, tensor::Tensor};

pub const OPERATORS: &[Operator] = &[("Det", 11, determinant)];

fn determinant(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, input) = (node.at, node.input(0)?);
    node.expect_floats(input)?;
    let [ref batch @ .., rows, columns] = input.sizes[..] else {
        return Err(node.invalid(format!("expected matrices, but found {input}")));
    };
    let (side, wide) =
        (node.agree(rows, columns, "the sides of the matrix")?, input.element.computed());
    let matrices = input.cast(at, wide).reshape(at, &[batch.iter().product(), side, side]);
    let ones = Tensor::splat(at, wide, &matrices.sizes[..1], 1.0);
    let bounds = [at.index(0), side.value(at), at.index(1)];
    let steps = at.for_loop(bounds, &[matrices.value, ones.value], |at, column, carried| {
        let [matrices, products] = [(&matrices, carried[0]), (&ones, carried[1])]
            .map(|(like, value)| Tensor { value, ..like.clone() });
        eliminate(at, &matrices, &products, column)
    });
    Ok(vec![Tensor { value: steps.result(1), ..ones }.cast(at, input.element).reshape(at, batch)])
}

/// Clears `column` below the diagonal, and multiplies `products` by its pivots. Gives both anew.
fn eliminate(at: Builder, matrices: &Tensor, products: &Tensor, column: Value) -> Vec<Value> {
    let element = matrices.element;
    let read = |at: Builder, place: [Value; 3]| Float { at, value: matrices.read(at, &place) };
    let magnitudes = Tensor::generate(at, element, &matrices.sizes[..2], |at, index| {
        let magnitude = read(at, [index[0], index[1], column]).abs();
        at.select(
            at.compare(Compare::Ult, index[1], column),
            magnitude.number(-1.0).value,
            magnitude.value,
        )
    });
    let pivots = position_of_extreme(at, &magnitudes, 1, (true, false));
    let products =
        Tensor::map(at, element, &products.sizes, &[products.each(), pivots.each()], |at, x| {
            let row = at.as_index(x[1]);
            let product = read(at, [counters(at, [0])[0], row, column]) * Float { at, value: x[0] };
            at.select(at.compare(Compare::Eq, row, column), product.value, (-product).value)
        });
    // The pivot's row is done with, so the row on the diagonal only has to take its place.
    let rest = Tensor::map(at, element, &matrices.sizes, &[pivots.each()], |at, x| {
        let (loops, pivot_row) = (counters(at, 0..3), at.as_index(x[0]));
        let row = at.select(at.compare(Compare::Eq, loops[1], pivot_row), column, loops[1]);
        let [own, above, left, pivot] =
            [[row, loops[2]], [pivot_row, loops[2]], [row, column], [pivot_row, column]]
                .map(|[row, column]| read(at, [loops[0], row, column]));
        pivot.is("oeq", 0.0).select(own, own - left / pivot * above).value
    });
    vec![rest.value, products.value]
}
