//! The activations that other operators apply by name, and onnxruntime's fused forms of GELU.

use mtlc_ir::Result;

use super::formulas::{Float, compute, floats, plus, split_axis, working_type};
use crate::{
    node::Node,
    operators::{
        Operator,
        functions::{
            elu, gelu, hard_sigmoid, hard_swish, leaky_relu, rough_gelu, sigmoid, softplus,
            softsign, swish,
        },
    },
    tensor::Tensor,
};

pub const OPERATORS: &[Operator] = &[
    ("com.microsoft.Gelu", 1, |node| after_bias(node, gelu)),
    ("com.microsoft.BiasGelu", 1, |node| after_bias(node, gelu)),
    ("com.microsoft.FastGelu", 1, |node| after_bias(node, rough_gelu)),
    ("com.microsoft.QuickGelu", 1, |node| {
        let alpha = node.float_or("alpha", 1.702)? as f32;
        after_bias(node, |x| swish(x, alpha))
    }),
    ("com.microsoft.BiasSplitGelu", 1, |node| {
        let (at, x) = (node.at, floats(node, 0, 1)?);
        let (sum, last) = (with_bias(node, x)?, x.rank() - 1);
        let halves = split_axis(node, &sum, last, 2, "channels")?;
        let [left, right] = [0, 1].map(|half| halves.row(at, last, half.into()));
        Ok(vec![compute(node, &[&left, &right], x.element, |x| x[0] * gelu(x[1]))?])
    }),
    ("com.microsoft.BiasAdd", 1, |node| {
        Ok(vec![plus(node, floats(node, 0, 0)?, &[node.optional(1)?, node.optional(2)?])?])
    }),
];

/// A function of an element and two parameters, with the defaults of those that it has.
type Formula = (&'static str, &'static [f32], fn(Float, f32, f32) -> Float);

const FORMULAS: [Formula; 13] = [
    ("Relu", &[], |x, _, _| x.at_least(0.0)),
    ("Tanh", &[], |x, _, _| x.unary("math.tanh")),
    ("Sigmoid", &[], |x, _, _| sigmoid(x)),
    ("Affine", &[1.0, 0.0], |x, alpha, beta| x * alpha + beta),
    ("LeakyRelu", &[0.01], |x, alpha, _| leaky_relu(x, alpha)),
    ("ThresholdedRelu", &[1.0], |x, alpha, _| x.is("ole", alpha).select(0.0, x)),
    ("ScaledTanh", &[1.0, 1.0], |x, alpha, beta| (x * beta).unary("math.tanh") * alpha),
    ("HardSigmoid", &[0.2, 0.5], hard_sigmoid),
    ("HardSwish", &[], |x, _, _| hard_swish(x)),
    ("Elu", &[1.0], |x, alpha, _| elu(x, alpha)),
    ("Softsign", &[], |x, _, _| softsign(x)),
    ("Softplus", &[], |x, _, _| softplus(x)),
    ("Clip", &[f32::MIN, f32::MAX], |x, low, high| x.at_least(low).at_most(high)),
];

#[derive(Clone, Copy, PartialEq)]
pub struct Activation {
    formula: usize,
    parameters: [f32; 2],
}

impl Activation {
    /// `given` supplies the first or the second parameter, and is asked only for those that it has.
    pub fn named(
        node: &Node<'_>,
        name: &str,
        mut given: impl FnMut(usize) -> Option<f64>,
    ) -> Result<Self> {
        let found = FORMULAS.iter().position(|formula| formula.0.eq_ignore_ascii_case(name));
        let formula =
            found.ok_or_else(|| node.unsupported(format!("mtlc lacks the activation {name:?}")))?;
        let mut parameters = [0.0; 2];
        for (place, &default) in FORMULAS[formula].1.iter().enumerate() {
            parameters[place] = given(place).map_or(default, |number| number as f32);
        }
        Ok(Self { formula, parameters })
    }

    pub fn of(self, x: Float) -> Float {
        FORMULAS[self.formula].2(x, self.parameters[0], self.parameters[1])
    }
}

/// `x` after the activation that the node's attribute `activation` names, if it has one.
pub fn fused(node: &Node<'_>, x: Tensor, parameters: &[Option<f64>]) -> Result<Tensor> {
    let Some(name) = node.string("activation")?.filter(|name| !name.is_empty()) else {
        return Ok(x);
    };
    let activation = Activation::named(node, name, |place| *parameters.get(place)?)?;
    compute(node, &[&x], x.element, |x| activation.of(x[0]))
}

pub fn silu(x: Float) -> Float {
    x * sigmoid(x)
}

fn with_bias(node: &Node<'_>, x: &Tensor) -> Result<Tensor> {
    plus(node, &x.cast(node.at, working_type(&[x])), &[node.optional(1)?])
}

fn after_bias(node: &Node<'_>, function: impl FnOnce(Float) -> Float) -> Result<Vec<Tensor>> {
    let x = floats(node, 0, 0)?;
    Ok(vec![compute(node, &[&with_bias(node, x)?], x.element, |x| function(x[0]))?])
}
