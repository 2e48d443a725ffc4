//! `resize`.

use mtlc_ir::{Builder, Compare, Result, Value};

use super::{element::Element, node::Node, tensor::Tensor};

/// Where a result lies along one axis of the input.
struct Position {
    /// The elements before and after it, which are the same one beyond an edge.
    neighbours: [Value; 2],
    /// It lies `part / whole` of the way between them.
    part: Value,
    whole: Value,
}

pub fn resize(node: &Node) -> Result<Tensor> {
    let (at, one, [input]) = (node.at, node.at.index(1), node.ranked([4])?);
    let (scales, offsets, borders) = (node.shape(0, 4)?, node.shape(1, 2)?, node.shape(2, 2)?);
    scales.iter().try_for_each(|&scale| node.at_most(one, scale, "a scale is not positive"))?;
    let mut sizes = input.sizes.clone();
    for axis in 0..2 {
        let (size, [up, down]) = (&mut sizes[axis + 1], scales.as_chunks().0[axis]);
        // MLIR lets one row or column be repeated to any stated size.
        if let (Some(1), Some(stated)) = (size.constant_int(), node.stated_size(axis + 1)) {
            *size = at.index(stated);
            continue;
        }
        let last = at.add(at.mul(at.sub(*size, one), up), at.sub(borders[axis], offsets[axis]));
        node.at_most(at.index(0), last, "the result has no elements")?;
        *size = at.add(node.divide(last, down), one);
    }

    let result = node.result();
    Ok(Tensor::generate(at, result, &sizes, |at, indices| {
        let [row, column] = [0, 1].map(|axis| {
            let [whole, step] = scales.as_chunks().0[axis];
            let fine = at.add(at.mul(indices[axis + 1], step), offsets[axis]);
            let before = at.apply("arith.floordivsi", &[fine, whole]);
            let inside = |index| {
                let raised = at.apply("arith.maxsi", &[index, at.index(0)]);
                at.apply("arith.minsi", &[raised, at.sub(input.sizes[axis + 1], one)])
            };
            let neighbours = [before, at.add(before, one)].map(inside);
            Position { neighbours, part: at.sub(fine, at.mul(before, whole)), whole }
        });
        let read =
            |y, x, to| input.element.cast(at, input.read(at, &[indices[0], y, x, indices[3]]), to);
        if !node.has_case("mode", "BILINEAR") {
            return read(row.nearest(at), column.nearest(at), result);
        }
        let sum = result.computed();
        let (row_weights, column_weights) = (row.weights(at, sum), column.weights(at, sum));
        let term = |y: usize, x: usize| {
            let corner = read(row.neighbours[y], column.neighbours[x], sum);
            at.mul(at.mul(corner, row_weights[y]), column_weights[x])
        };
        let rest = [(0, 1), (1, 0), (1, 1)].into_iter();
        sum.cast(at, rest.fold(term(0, 0), |total, (y, x)| at.add(total, term(y, x))), result)
    }))
}

impl Position {
    fn nearest(&self, at: Builder) -> Value {
        let is_early = at.compare(Compare::Slt, at.add(self.part, self.part), self.whole);
        at.select(is_early, self.neighbours[0], self.neighbours[1])
    }

    /// Those of floats add up to one, and those of integers to `whole`.
    fn weights(&self, at: Builder, sum: Element) -> [Value; 2] {
        let word = Element::integer(at, 32);
        let number = |index| word.cast(at, at.value("arith.index_cast", &[index], word.ty), sum);
        let (mut part, mut whole) = (number(self.part), number(self.whole));
        if sum.is_float() {
            (part, whole) = (at.apply("arith.divf", &[part, whole]), sum.constant(at, 1));
        }
        [at.sub(whole, part), part]
    }
}
