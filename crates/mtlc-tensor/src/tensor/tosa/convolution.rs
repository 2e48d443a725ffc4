//! Sums of products.

use mtlc_ir::{AffineExpr, AffineOperator, Builder, Compare, Result, Value};

use super::{element::Element, node::Node, tensor::Tensor};
use crate::tensor::build::{self, Mapped, dims, loop_counter};

/// A window that slides over the axes between the first and the last.
pub struct Window {
    /// The sizes of the result along those axes.
    pub sizes: Vec<Value>,
    pub strides: Vec<i64>,
    /// For each axis of the input.
    pub padding: Vec<[Value; 2]>,
    dilations: Vec<i64>,
}

impl Window {
    pub fn new(node: &Node, input: &Tensor, kernel: &[Value]) -> Result<Self> {
        let (at, one) = (node.at, node.at.index(1));
        let (strides, mut dilations) = (node.op.ints("stride"), node.op.ints("dilation"));
        dilations.resize(kernel.len(), 1);
        let sides: Vec<Value> = node.op.ints("pad").into_iter().map(|n| at.index(n)).collect();
        let none = [[at.index(0); 2]];
        let padding = [&none, sides.as_chunks().0, &none].concat();
        let size = |axis: usize| {
            let [before, after] = padding[axis + 1];
            let padded = at.add(input.sizes[axis + 1], at.add(before, after));
            let span = at.add(at.mul(at.sub(kernel[axis], one), at.index(dilations[axis])), one);
            node.at_most(one, at.index(strides[axis]), "a stride is not positive")?;
            node.at_most(span, padded, "the window is larger than the padded input")?;
            let excess = at.sub(at.add(before, after), span);
            Ok(match (strides[axis], excess.constant_int()) {
                (1, Some(-1)) => input.sizes[axis + 1],
                (stride, _) => at.add(node.divide(at.sub(padded, span), at.index(stride)), one),
            })
        };
        let sizes = (0..kernel.len()).map(size).collect::<Result<_>>()?;
        Ok(Self { sizes, strides, padding, dilations })
    }

    /// The padded `input` as an operand. The loops over the window start at `first`.
    pub fn over(
        &self,
        at: Builder,
        input: &Tensor,
        filler: Value,
        first: usize,
        channel: usize,
    ) -> Mapped {
        let scaled =
            |dim, by| AffineExpr::Dim(dim).binary(AffineOperator::Mul, AffineExpr::Constant(by));
        let slide = (0..self.sizes.len()).map(|axis| {
            let within = scaled(first + axis, self.dilations[axis]);
            scaled(1 + axis, self.strides[axis]).binary(AffineOperator::Add, within)
        });
        let map = dims([0]).into_iter().chain(slide).chain(dims([channel])).collect();
        (input.padded(at, &self.padding, |_| filler).value, map)
    }
}

/// `conv2d` and `conv3d`.
pub fn dense(node: &Node, axes: usize) -> Result<Tensor> {
    let (at, rank) = (node.at, axes + 2);
    let [input, weights] = factors(node, rank)?;
    node.agree(input.sizes[rank - 1], weights.sizes[rank - 1])?;
    let window = Window::new(node, &input, &weights.sizes[1..=axes])?;
    let sizes = [&input.sizes[..1], &window.sizes, &weights.sizes[..1]].concat();
    let image = window.over(at, &input, at.zero(input.element.ty), rank, rank + axes);
    let filter = (weights.value, dims(rank - 1..=rank + axes));
    add_bias(node, contract(at, input.element, &sizes, axes + 1, [image, filter]))
}

pub fn depthwise(node: &Node) -> Result<Tensor> {
    let (at, [input, weights]) = (node.at, factors(node, 4)?);
    let (channels, multiplier) = (input.sizes[3], weights.sizes[3]);
    node.agree(channels, weights.sizes[2])?;
    let window = Window::new(node, &input, &weights.sizes[..2])?;
    let mut sizes = [&input.sizes[..1], &window.sizes, &[channels]].concat();
    let zero = at.zero(input.element.ty);
    if multiplier.constant_int() == Some(1) {
        let filter = (weights.value, [dims([4, 5, 3]), vec![AffineExpr::Constant(0)]].concat());
        let image = window.over(at, &input, zero, 4, 3);
        return add_bias(node, contract(at, input.element, &sizes, 2, [image, filter]));
    }
    let operands = [window.over(at, &input, zero, 5, 3), (weights.value, dims([5, 6, 3, 4]))];
    let sums = contract(at, input.element, &[&sizes[..], &[multiplier]].concat(), 2, operands);
    sizes[3] = at.mul(channels, multiplier);
    let value = build::collapse(at, sums.value, &[vec![0], vec![1], vec![2], vec![3, 4]]);
    add_bias(node, Tensor { value, element: sums.element, sizes })
}

/// Multiplies each pixel by each tap, and then has each result add up those that land on it. So no
/// zeros are inserted, which would cost time and make NaN of an infinity.
pub fn transposed(node: &Node) -> Result<Tensor> {
    let (at, one, [input, weights]) = (node.at, node.at.index(1), factors(node, 4)?);
    let (element, kernel) = (input.element, &weights.sizes[1..3]);
    node.agree(input.sizes[3], weights.sizes[3])?;
    let indices = |name| node.op.ints(name).into_iter().map(|n| at.index(n)).collect::<Vec<_>>();
    let (strides, padding) = (indices("stride"), indices("out_pad"));
    let (mut sizes, mut taps) = ([&input.sizes[..3], &weights.sizes[..1]].concat(), Vec::new());
    for axis in 0..2 {
        node.at_most(one, strides[axis], "a stride is not positive")?;
        let last = at.mul(at.sub(input.sizes[axis + 1], one), strides[axis]);
        let rest = at.add(kernel[axis], at.add(padding[2 * axis], padding[2 * axis + 1]));
        sizes[axis + 1] = at.add(last, rest);
        node.at_most(one, sizes[axis + 1], "the result has no elements")?;
        taps.push(node.divide(at.add(kernel[axis], at.sub(strides[axis], one)), strides[axis]));
    }

    let operands = [(input.value, dims([0, 1, 2, 6])), (weights.value, dims([5, 3, 4, 6]))];
    let each_tap = [&input.sizes[..3], kernel, &weights.sizes[..1]].concat();
    let products = contract(at, element, &each_tap, 1, operands);
    let sums = Tensor::sums(at, element, &sizes, 2, &[Tensor::loops(at, 4, &taps)], |at, _| {
        let mut place: Vec<Value> = [0, 1, 2, 4, 5, 3].map(|dim| loop_counter(at, dim)).into();
        let mut conditions = Vec::new();
        for axis in 0..2 {
            let (target, tap) = (at.sub(place[1 + axis], padding[2 * axis]), place[3 + axis]);
            let positive = [at.apply("arith.maxsi", &[target, at.index(0)]), strides[axis]];
            place[1 + axis] = at.sub(at.apply("arith.divui", &positive), tap);
            place[3 + axis] =
                at.add(at.apply("arith.remui", &positive), at.mul(tap, strides[axis]));
            conditions.extend([
                at.compare(Compare::Sge, target, at.index(0)),
                at.compare(Compare::Ult, place[1 + axis], input.sizes[1 + axis]),
                at.compare(Compare::Ult, place[3 + axis], kernel[axis]),
            ]);
        }
        at.either(at.all(conditions), element.ty, |at, lands| {
            if lands { products.read(at, &place) } else { at.zero(element.ty) }
        })
    });
    add_bias(node, sums)
}

pub fn matmul(node: &Node) -> Result<Tensor> {
    let (at, [a, b]) = (node.at, factors(node, 3)?);
    node.agree(a.sizes[0], b.sizes[0])?;
    node.agree(a.sizes[2], b.sizes[1])?;
    let operands = [(a.value, dims([0, 1, 3])), (b.value, dims([0, 3, 2]))];
    let sums = contract(at, a.element, &[a.sizes[0], a.sizes[1], b.sizes[2]], 1, operands);
    Ok(sums.cast(at, node.result()))
}

/// The first two inputs in the type of their sum, less the zero points that are the last two.
fn factors(node: &Node, rank: usize) -> Result<[Tensor; 2]> {
    let (inputs, points) = (node.ranked([rank; 2])?, &node.inputs[node.inputs.len() - 2..]);
    let sum = node.result().computed();
    Ok([0, 1].map(|side| inputs[side].centered(node.at, &points[side], sum)))
}

fn contract(
    at: Builder,
    sum: Element,
    sizes: &[Value],
    reduced: usize,
    operands: [Mapped; 2],
) -> Tensor {
    Tensor::sums(at, sum, sizes, reduced, &operands, |at, x| at.mul(x[0], x[1]))
}

fn add_bias(node: &Node, sums: Tensor) -> Result<Tensor> {
    let (bias, sum, result) = (&node.inputs[2], sums.element, node.result());
    node.broadcast(&[sums, bias.clone()], result, |at, x| {
        sum.cast(at, at.add(x[0], bias.element.cast(at, x[1], sum)), result)
    })
}
