//! The steps of optimizers. Each takes a rate and the count of steps so far, and then lists of equal
//! length: the weights, their gradients, and what the optimizer keeps.

use mtlc_ir::Result;
use mtlc_kernel::lower::formula::Float;

use super::Operator;
use crate::{node::Node, tensor::Tensor};

pub const OPERATORS: &[Operator] = &[
    ("ai.onnx.preview.training.Adagrad", 1, adagrad),
    ("ai.onnx.preview.training.Adam", 1, adam),
    ("ai.onnx.preview.training.Momentum", 1, momentum),
];

/// `rule` gets the rate, the count, a weight, its gradient with the pull towards zero, and what is
/// kept. It gives the new weight, and what is kept then.
fn step<const RESULTS: usize>(
    node: &Node<'_>,
    rule: impl Fn([Float; 4], &[Float]) -> [Float; RESULTS],
) -> Result<Vec<Tensor>> {
    let (inputs, pull) = (node.inputs()?, node.float_or("norm_coefficient", 0.0)? as f32);
    let count = inputs.len().saturating_sub(2) / (RESULTS + 1);
    node.check(count > 0 && inputs.len() == 2 + count * (RESULTS + 1), || {
        format!("expected a rate, a count, and {} lists of equal length", RESULTS + 1)
    })?;
    let output = |number: usize| {
        let own = inputs[2 + number % count..].iter().step_by(count).copied();
        let element = inputs[2 + number % count].element;
        let shared =
            [node.scalar(inputs[0])?, node.scalar(inputs[1])?].map(|it| it.cast(node.at, element));
        node.formula(&Vec::from_iter(shared.iter().chain(own)), |x| {
            rule([x[0], x[1], x[2], x[2] * pull + x[3]], &x[4..])[number / count]
        })
    };
    (0..count * RESULTS).map(output).collect()
}

fn adagrad(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (decay, epsilon) =
        (node.float_or("decay_factor", 0.0)? as f32, node.float_or("epsilon", 1e-6)? as f32);
    step(node, |[rate, count, weight, gradient], kept| {
        let squares = kept[0] + gradient * gradient;
        [
            weight
                - rate / (count * decay + 1.0) * gradient / (squares.unary("math.sqrt") + epsilon),
            squares,
        ]
    })
}

fn adam(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (alpha, beta) = (node.float_or("alpha", 0.9)? as f32, node.float_or("beta", 0.999)? as f32);
    let (epsilon, shrinking) =
        (node.float_or("epsilon", 1e-6)?, node.float_or("norm_coefficient_post", 0.0)?);
    step(node, |[rate, count, weight, gradient], kept| {
        let mean = kept[0] * alpha + gradient * (1.0 - alpha);
        let squares = kept[1] * beta + gradient * gradient * (1.0 - beta);
        let lack = |decay: f32| -(count * f64::from(decay).ln() as f32).unary("math.expm1");
        let rate =
            count.is("ogt", 0.0).select(rate * lack(beta).unary("math.sqrt") / lack(alpha), rate);
        let moved = weight - rate * mean / (squares.unary("math.sqrt") + epsilon as f32);
        [moved * (1.0 - shrinking) as f32, mean, squares]
    })
}

fn momentum(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (alpha, beta) =
        (node.required("alpha", Node::float)? as f32, node.required("beta", Node::float)? as f32);
    let looks_ahead = node.case("mode", &["standard", "nesterov"])? == "nesterov";
    step(node, |[rate, count, weight, gradient], kept| {
        let velocity = kept[0] * alpha + count.is("ogt", 0.0).select(gradient * beta, gradient);
        [weight - rate * if looks_ahead { gradient + velocity * alpha } else { velocity }, velocity]
    })
}
