//! Running sums and products.

use mtlc_ir::{Builder, Result, Value};
use mtlc_kernel::lower::formula::Float;

use super::Operator;
use crate::{element::Element, node::Node, size::Size, tensor::Tensor};

pub const OPERATORS: &[Operator] = &[
    ("CumSum", 11, |node| accumulate(node, 0.0, |_, at, a, b| at.add(a, b))),
    ("CumProd", 26, |node| accumulate(node, 1.0, |_, at, a, b| at.mul(a, b))),
    ("LogCumSumExp", 29, log_sum_exp),
];

fn accumulate(
    node: &Node<'_>,
    identity: f64,
    step: fn(Element, Builder, Value, Value) -> Value,
) -> Result<Vec<Tensor>> {
    let (at, input) = (node.at, node.input(0)?);
    let axes = node.listed_axes(&[node.size_in(node.input(1)?)?], input.rank())?;
    let (terms, axis) = match axes.fixed() {
        Some(axes) => (input.clone(), axes[0]),
        None => (input.reshape(at, &axes.in_the_middle(&input.sizes)), 1),
    };
    let is_reversed = node.flag("reverse", false)?;
    let orient = |tensor: Tensor| if is_reversed { reversed(at, &tensor, axis) } else { tensor };
    let (wide, start) =
        (input.element.computed(), node.flag("exclusive", false)?.then_some(identity));
    let totals =
        orient(terms).cast(at, wide).scan(at, (axis, start), |at, a, b| step(wide, at, a, b));
    Ok(vec![orient(totals).cast(at, input.element).reshape(at, &input.sizes)])
}

fn reversed(at: Builder, tensor: &Tensor, axis: usize) -> Tensor {
    let (mut starts, mut steps) = (vec![Size::ZERO; tensor.rank()], vec![Size::ONE; tensor.rank()]);
    (starts[axis], steps[axis]) = (tensor.sizes[axis] - 1, -Size::ONE);
    tensor.slice(at, &starts, &tensor.sizes, &steps)
}

fn log_sum_exp(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, input) = (node.at, node.input(0)?);
    node.expect_floats(input)?;
    let axis = node.axis(node.int_or("axis", 0)?, input.rank())?;
    let totals = input.cast(at, input.element.computed()).scan(at, (axis, None), |at, a, b| {
        let [a, b] = [a, b].map(|value| Float { at, value });
        // The difference of equal infinities would be NaN.
        let distance = a.is("oeq", b).select(0.0, (a - b).abs());
        (a.binary("arith.maximumf", b) + (-distance).unary("math.exp").unary("math.log1p")).value
    });
    Ok(vec![totals.cast(at, input.element)])
}
