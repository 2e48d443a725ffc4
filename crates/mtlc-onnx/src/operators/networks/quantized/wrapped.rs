//! onnxruntime's operators that dequantize their inputs, compute on floats, and quantize the result.

use mtlc_ir::{Builder, Result, Value};

use super::linear::Quantization;
use crate::{
    element::Element::{Bool, F32},
    node::{Item, Node},
    operators::{
        Operator,
        functions::{leaky_relu, sigmoid},
        networks::{
            formulas::{channels_first, channels_last, compute, floats},
            norms,
            softmax::{axes, softmax},
            windows::pooling::{average, global_average},
        },
    },
    tensor::Tensor,
};

pub const OPERATORS: &[Operator] = &[
    ("com.microsoft.QLinearAdd", 1, |node| binary(node, |at, x| at.add(x[0], x[1]))),
    ("com.microsoft.QLinearMul", 1, |node| binary(node, |at, x| at.mul(x[0], x[1]))),
    ("com.microsoft.QLinearSigmoid", 1, |node| {
        unary(node, |x| compute(node, &[x], F32, |x| sigmoid(x[0])))
    }),
    ("com.microsoft.QLinearLeakyRelu", 1, |node| {
        let alpha = node.float_or("alpha", 0.01)? as f32;
        unary(node, |x| compute(node, &[x], F32, |x| leaky_relu(x[0], alpha)))
    }),
    ("com.microsoft.QLinearSoftmax", 1, |node| {
        unary(node, |x| softmax(node, x, &axes(node, x, node.required("opset", Node::int)?)?))
    }),
    ("com.microsoft.QLinearAveragePool", 1, |node| pool(node, average)),
    ("com.microsoft.QLinearGlobalAveragePool", 1, |node| pool(node, global_average)),
    ("com.microsoft.QEmbedLayerNormalization", 1, embedding),
    ("com.microsoft.QLinearWhere", 1, |node| {
        let condition = node.input(0)?.cast(node.at, Bool);
        let inputs = [&condition, &dequantized(node, 1)?, &dequantized(node, 4)?];
        quantized(node, &node.broadcast(&inputs, F32, |at, x| at.select(x[0], x[1], x[2]))?, [1, 7])
    }),
    ("com.microsoft.QLinearConcat", 1, |node| {
        let parts = (2..node.items.len().max(3)).step_by(3).map(|number| dequantized(node, number));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        let axis = node.axis(node.required("axis", Node::int)?, parts[0].rank())?;
        quantized(node, &node.concat(axis, &parts)?, [2, 0])
    }),
];

/// Inputs 2 to 6 are the tables and the norm's parameters. Their scales and zero points come last.
fn embedding(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let mut plain = node.clone();
    plain.items.truncate(8);
    for number in 2..7 {
        let Some(levels) = node.optional(number)? else { continue };
        let (scale, zero) = (floats(node, number + 6, 0)?, node.optional(number + 11)?);
        let quantization = Quantization::new(scale, zero, |it| Ok(node.scalar(it)?.each()))?;
        plain.items[number] = Item::Tensor(quantization.dequantize(node.at, levels, F32));
    }
    norms::embedding(&plain)
}

/// The input whose scale and zero point are the next two.
fn dequantized(node: &Node<'_>, number: usize) -> Result<Tensor> {
    Ok(Quantization::of_inputs(node, number + 1)?.dequantize(node.at, node.input(number)?, F32))
}

/// `x` in the type of input `like`, with input `scale` and the next.
fn quantized(node: &Node<'_>, x: &Tensor, [like, scale]: [usize; 2]) -> Result<Vec<Tensor>> {
    let like = node.input(like)?;
    node.expect_integers(like)?;
    Ok(vec![Quantization::of_inputs(node, scale)?.quantize(node.at, x, like.element)])
}

fn unary(node: &Node<'_>, function: impl FnOnce(&Tensor) -> Result<Tensor>) -> Result<Vec<Tensor>> {
    quantized(node, &function(&dequantized(node, 0)?)?, [0, 3])
}

fn binary(node: &Node<'_>, body: fn(Builder, &[Value]) -> Value) -> Result<Vec<Tensor>> {
    quantized(
        node,
        &node.broadcast(&[&dequantized(node, 0)?, &dequantized(node, 3)?], F32, body)?,
        [0, 6],
    )
}

fn pool(
    node: &Node<'_>,
    function: fn(&Node<'_>, &Tensor) -> Result<Tensor>,
) -> Result<Vec<Tensor>> {
    unary(node, |x| {
        node.check(x.rank() > 2, || format!("{x} is no batch of images"))?;
        match node.flag("channels_last", false)? {
            true => Ok(channels_last(node.at, &function(node, &channels_first(node.at, x))?)),
            false => function(node, x),
        }
    })
}
