//! Element-wise functions of one input, and the activations that are made of them.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use mtlc_ir::{Builder, Result, Value};
use mtlc_kernel::lower::formula::{Flag, Float};

use super::Operator;
use crate::{element::Element, node::Node, tensor::Tensor};

pub const OPERATORS: &[Operator] = &[
    ("Acos", 7, |node| call(node, "math.acos")),
    ("Acosh", 9, |node| call(node, "math.acosh")),
    ("Asin", 7, |node| call(node, "math.asin")),
    ("Asinh", 9, |node| call(node, "math.asinh")),
    ("Atan", 7, |node| call(node, "math.atan")),
    ("Atanh", 9, |node| call(node, "math.atanh")),
    ("Ceil", 1, |node| call(node, "math.ceil")),
    ("Cos", 7, |node| call(node, "math.cos")),
    ("Cosh", 9, |node| call(node, "math.cosh")),
    ("Erf", 9, |node| call(node, "math.erf")),
    ("Exp", 1, |node| call(node, "math.exp")),
    ("Expm1", 29, |node| call(node, "math.expm1")),
    ("Floor", 1, |node| call(node, "math.floor")),
    ("Log", 1, |node| call_on_totals(node, "math.log")),
    ("Log1p", 29, |node| call(node, "math.log1p")),
    ("Round", 11, |node| call(node, "math.roundeven")),
    ("Sin", 7, |node| call(node, "math.sin")),
    ("Sinh", 9, |node| call(node, "math.sinh")),
    ("Sqrt", 1, |node| call_on_totals(node, "math.sqrt")),
    ("Tan", 7, |node| call(node, "math.tan")),
    ("Tanh", 1, |node| call(node, "math.tanh")),
    ("Reciprocal", 1, |node| of_float(node, Float::reciprocal)),
    ("Abs", 1, |node| of_number(node, Element::abs)),
    ("Neg", 1, |node| of_number(node, negative)),
    ("Sign", 9, |node| of_number(node, sign)),
    ("Not", 1, complement),
    ("BitwiseNot", 18, complement),
    ("IsNaN", 9, |node| test(node, |x| x.is("uno", x))),
    ("IsInf", 10, is_infinite),
    ("Relu", 1, |node| of_number(node, |it, at, x| it.max(at, x, it.constant(at, 0.0)))),
    ("Sigmoid", 1, |node| of_float(node, sigmoid)),
    ("Softplus", 1, |node| of_float(node, softplus)),
    ("Softsign", 1, |node| of_float(node, softsign)),
    ("Mish", 18, |node| of_float(node, |x| x * softplus(x).unary("math.tanh"))),
    ("HardSwish", 14, |node| of_float(node, hard_swish)),
    ("HardSigmoid", 1, |node| {
        let (alpha, beta) = (number(node, "alpha", 0.2)?, number(node, "beta", 0.5)?);
        of_float(node, |x| hard_sigmoid(x, alpha, beta))
    }),
    ("LeakyRelu", 1, |node| {
        let alpha = number(node, "alpha", 0.01)?;
        of_float(node, |x| leaky_relu(x, alpha))
    }),
    ("ThresholdedRelu", 10, |node| {
        let alpha = number(node, "alpha", 1.0)?;
        of_float(node, |x| x.is("ogt", alpha).select(x, x.number(0.0)))
    }),
    ("Elu", 1, |node| {
        let alpha = number(node, "alpha", 1.0)?;
        of_float(node, |x| elu(x, alpha))
    }),
    ("Selu", 1, |node| {
        let [alpha, gamma] =
            if node.opset < 6 { [1.6732, 1.0507] } else { [1.673_263_2, 1.050_701] };
        let (alpha, gamma) = (number(node, "alpha", alpha)?, number(node, "gamma", gamma)?);
        of_float(node, |x| elu(x, alpha) * gamma)
    }),
    ("Celu", 12, |node| {
        let alpha = number(node, "alpha", 1.0)?;
        of_float(node, |x| x.is("olt", 0.0).select((x / alpha).unary("math.expm1") * alpha, x))
    }),
    ("Shrink", 9, shrink),
    ("Gelu", 20, |node| of_float(node, gelu_of(node)?)),
    ("GeGLU", 29, |node| gated(node, gelu_of(node)?)),
    ("Swish", 24, |node| of_float(node, swish_of(node)?)),
    ("SwiGLU", 28, |node| gated(node, swish_of(node)?)),
    ("ai.onnx.ml.Binarizer", 1, |node| {
        let threshold = node.float_or("threshold", 0.0)?;
        of_number(node, |element, at, x| {
            let bound = element
                .constant(at, element.choose(threshold, threshold.floor(), threshold.floor()));
            Element::Bool.cast(at, element.less(at, bound, x), element)
        })
    }),
];

fn number(node: &Node<'_>, name: &str, default: f32) -> Result<f32> {
    Ok(node.float_or(name, default.into())? as f32)
}

fn of_float(node: &Node<'_>, function: impl FnOnce(Float) -> Float) -> Result<Vec<Tensor>> {
    Ok(vec![node.formula(&[node.input(0)?], |x| function(x[0]))?])
}

fn call(node: &Node<'_>, name: &'static str) -> Result<Vec<Tensor>> {
    of_float(node, |x| x.unary(name))
}

/// With the reduction before it, this is one such as `ReduceLogSum` or `ReduceL2`, and is rounded once.
fn call_on_totals(node: &Node<'_>, name: &'static str) -> Result<Vec<Tensor>> {
    let input = node.input(0)?;
    let Some(totals) = node.unrounded(input) else { return call(node, name) };
    Ok(vec![totals.apply(node.at, input.element, |at, total| {
        totals.element.cast(at, at.apply(name, &[total]), input.element)
    })])
}

fn of_number(
    node: &Node<'_>,
    function: impl FnOnce(Element, Builder, Value) -> Value,
) -> Result<Vec<Tensor>> {
    let input = node.input(0)?;
    Ok(vec![input.apply(node.at, input.element, |at, x| function(input.element, at, x))])
}

fn negative(element: Element, at: Builder, x: Value) -> Value {
    if element.is_float() { at.apply("arith.negf", &[x]) } else { at.sub(at.zero(x.ty()), x) }
}

fn sign(element: Element, at: Builder, x: Value) -> Value {
    let [below, zero, above] = [-1.0, 0.0, 1.0].map(|number| element.constant(at, number));
    let not_above = at.select(element.less(at, x, zero), below, x);
    at.select(element.less(at, zero, x), above, not_above)
}

fn complement(node: &Node<'_>) -> Result<Vec<Tensor>> {
    node.expect_integers(node.input(0)?)?;
    of_number(node, |_, at, x| at.apply("arith.xori", &[x, at.int(x.ty(), -1)]))
}

fn test(node: &Node<'_>, holds: impl FnOnce(Float) -> Flag) -> Result<Vec<Tensor>> {
    let input = node.input(0)?;
    node.expect_floats(input)?;
    Ok(vec![input.apply(node.at, Element::Bool, |at, x| {
        holds(Float { at, value: input.element.cast(at, x, input.element.computed()) }).value
    })])
}

fn is_infinite(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let signs = (node.flag("detect_negative", true)?, node.flag("detect_positive", true)?);
    test(node, |x| match signs {
        (true, true) => x.abs().is("oeq", f32::INFINITY),
        (true, false) => x.is("oeq", f32::NEG_INFINITY),
        (false, true) => x.is("oeq", f32::INFINITY),
        (false, false) => x.is("olt", x),
    })
}

pub fn sigmoid(x: Float) -> Float {
    ((-x).unary("math.exp") + 1.0).reciprocal()
}

/// `log(1 + exp(x))`, without overflow.
pub fn softplus(x: Float) -> Float {
    x.binary("arith.maximumf", 0.0) + (-x.abs()).unary("math.exp").unary("math.log1p")
}

pub fn gelu(x: Float) -> Float {
    x * 0.5 * ((x * FRAC_1_SQRT_2).unary("math.erf") + 1.0)
}

/// The approximation by `tanh`. `(1 + tanh(u)) / 2` is the sigmoid of `2u`, which does not cancel.
pub fn rough_gelu(x: Float) -> Float {
    x * sigmoid((x + x * x * x * 0.044_715) * (2.0 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2))
}

fn unit_clamped(x: Float) -> Float {
    x.binary("arith.maximumf", 0.0).binary("arith.minimumf", 1.0)
}

pub fn hard_sigmoid(x: Float, alpha: f32, beta: f32) -> Float {
    unit_clamped(x * alpha + beta)
}

pub fn hard_swish(x: Float) -> Float {
    x * unit_clamped(x / 6.0 + 0.5)
}

pub fn softsign(x: Float) -> Float {
    x / (x.abs() + 1.0)
}

pub fn swish(x: Float, alpha: f32) -> Float {
    x * sigmoid(x * alpha)
}

pub fn leaky_relu(x: Float, alpha: f32) -> Float {
    x.is("olt", 0.0).select(x * alpha, x)
}

pub fn elu(x: Float, alpha: f32) -> Float {
    x.is("olt", 0.0).select(x.unary("math.expm1") * alpha, x)
}

fn gelu_of(node: &Node<'_>) -> Result<fn(Float) -> Float> {
    Ok(if node.case("approximate", &["none", "tanh"])? == "none" { gelu } else { rough_gelu })
}

fn swish_of(node: &Node<'_>) -> Result<impl FnOnce(Float) -> Float + use<>> {
    let alpha = number(node, "alpha", 1.0)?;
    Ok(move |x| swish(x, alpha))
}

fn gated(node: &Node<'_>, activation: impl FnOnce(Float) -> Float) -> Result<Vec<Tensor>> {
    let gate = node.input(0)?;
    let value = node.shaped(1, &gate.sizes)?;
    Ok(vec![node.formula(&[gate, &value], |x| activation(x[0]) * x[1])?])
}

fn shrink(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (bias, width) = (number(node, "bias", 0.0)?, number(node, "lambd", 0.5)?);
    of_number(node, |element, at, value| {
        let wide = if element.is_float() { element.computed() } else { Element::F32 };
        let x = Float { at, value: element.cast(at, value, wide) };
        let [is_below, is_above] = [x.is("olt", -width), x.is("ogt", width)];
        if element.is_integer() && bias.fract() == 0.0 {
            // An `f32` would round a large integer.
            let bias = at.int(value.ty(), bias as i64);
            let not_above = at.select(is_below.value, at.add(value, bias), at.zero(value.ty()));
            return at.select(is_above.value, at.sub(value, bias), not_above);
        }
        let shrunk = is_above.select(x - bias, is_below.select(x + bias, x.number(0.0)));
        wide.cast(at, shrunk.value, element)
    })
}
