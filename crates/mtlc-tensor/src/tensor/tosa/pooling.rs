//! `avg_pool2d` and `max_pool2d`.

use mtlc_ir::{Builder, Result, Value};

use super::{
    convolution::Window, element::Element, node::Node, reduction::extreme, tensor::Tensor,
};
use crate::tensor::build::{dims, loop_counter};

pub fn maximum(node: &Node) -> Result<Tensor> {
    let (at, [input]) = (node.at, node.ranked([4])?);
    let (kernel, window, sizes) = geometry(node, input)?;
    let (combiner, start) = extreme(node, true);
    let operands = [window.over(at, input, start, 4, 3), Tensor::loops(at, 4, &kernel)];
    let starts = Tensor::filled(at, input.element, &sizes, start);
    Ok(starts.fold(at, (6, dims(0..4)), &operands, combiner, |_, x| x[0]))
}

pub fn average(node: &Node) -> Result<Tensor> {
    let (at, [input]) = (node.at, node.ranked([4])?);
    let (kernel, window, sizes) = geometry(node, input)?;
    let (element, word) = (input.element, Element::integer(at, 32));
    if !element.is_float() && element.range()[1] > word.range()[1] {
        return Err(super::elementwise::wrong_type(node));
    }
    let sum = if element.is_float() { element.computed() } else { word };
    let centered = input.centered(at, &node.inputs[1], sum);
    let operands =
        [window.over(at, &centered, at.zero(sum.ty), 4, 3), Tensor::loops(at, 4, &kernel)];
    let sums = Tensor::sums(at, sum, &sizes, 2, &operands, |_, x| x[0]);
    Ok(Tensor::map(at, element, &sizes, &[sums.each()], |at, x| {
        // The padding does not count.
        let covered = |axis: usize| {
            let [before, after] = window.padding[axis + 1];
            if [before, after].iter().all(|side| side.constant_int() == Some(0)) {
                return kernel[axis];
            }
            let start = at.mul(loop_counter(at, axis + 1), at.index(window.strides[axis]));
            let end = [at.add(start, kernel[axis]), at.add(before, input.sizes[axis + 1])];
            at.sub(at.apply("arith.minsi", &end), at.apply("arith.maxsi", &[start, before]))
        };
        let count = at.value("arith.index_cast", &[at.mul(covered(0), covered(1))], word.ty);
        if element.is_float() {
            return sum.cast(
                at,
                at.apply("arith.divf", &[x[0], word.cast(at, count, sum)]),
                element,
            );
        }
        let mean = divide(at, x[0], count);
        let center = node.inputs[2].signed_as(element).only(at, Element::of(mean.ty()));
        element.saturate(at, at.add(mean, center))
    }))
}

/// The size of the window, how it slides, and the sizes of the result.
fn geometry(node: &Node, input: &Tensor) -> Result<(Vec<Value>, Window, Vec<Value>)> {
    let kernel: Vec<Value> = node.op.ints("kernel").into_iter().map(|n| node.at.index(n)).collect();
    let window = Window::new(node, input, &kernel)?;
    let sizes = [&input.sizes[..1], &window.sizes, &input.sizes[3..]].concat();
    Ok((kernel, window, sizes))
}

/// TOSA's division of two `i32`s, as an `i64`: it multiplies by a reciprocal of 31 bits.
fn divide(at: Builder, sum: Value, count: Value) -> Value {
    let (word, wide) = (Element::integer(at, 32), Element::integer(at, 64));
    let zeros = at.apply("math.ctlz", &[at.sub(count, word.constant(at, 1))]);
    let bits = word.cast(at, at.sub(word.constant(at, 32), zeros), wide);
    let numerator = at.apply("arith.shli", &[wide.constant(at, (1 << 30) + 1), bits]);
    let reciprocal = at.apply("arith.divui", &[numerator, word.cast(at, count, wide)]);
    let product = at.mul(word.cast(at, sum, wide), reciprocal);
    wide.shift_right_rounding(at, product, at.add(bits, wide.constant(at, 30)))
}
