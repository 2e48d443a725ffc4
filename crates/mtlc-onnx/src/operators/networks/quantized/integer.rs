//! Products and convolutions of integers, which are summed exactly in 32 bits.

use mtlc_ir::Result;

use super::linear::{dynamic, level};
use crate::{
    element::Element,
    node::Node,
    operators::{
        Operator,
        networks::{
            formulas::{
                channels_first, channels_last, compute, float, floats, from_axis, plus, with_axes,
            },
            products::{centered_matmul, transposed_if},
            windows::convolution::{centered, with_bias},
        },
    },
    tensor::Tensor,
};

pub const OPERATORS: &[Operator] = &[
    ("MatMulInteger", 10, |node| Ok(vec![product(node, [side(node, 0, 2)?, side(node, 1, 3)?])?])),
    ("ConvInteger", 10, |node| {
        Ok(vec![convolution(node, [side(node, 0, 2)?, side(node, 1, 3)?])?])
    }),
    ("QLinearMatMul", 10, |node| {
        let sums = product(node, [side(node, 0, 2)?, side(node, 3, 5)?])?;
        let scales = [by_row(node, floats(node, 1, 0)?), floats(node, 4, 0)?.clone()];
        Ok(vec![requantized(node, &sums, scales, 1.0, 6)?])
    }),
    ("QLinearConv", 10, quantized_convolution),
    ("com.microsoft.QLinearConv", 1, quantized_convolution),
    ("com.microsoft.QGemm", 1, gemm),
    ("com.microsoft.MatMulIntegerToFloat", 1, |node| {
        let sums = product(node, [side(node, 0, 4)?, side(node, 1, 5)?])?;
        let scales = [&by_row(node, floats(node, 2, 0)?), floats(node, 3, 0)?];
        Ok(vec![rescaled(node, &sums, scales, node.optional(6)?)?])
    }),
    ("com.microsoft.DynamicQuantizeMatMul", 1, |node| {
        let [levels, scale, zero] = dynamic(node, floats(node, 0, 1)?)?;
        let sums = product(node, [(&levels, Some(&zero)), side(node, 1, 3)?])?;
        Ok(vec![rescaled(node, &sums, [&scale, floats(node, 2, 0)?], node.optional(4)?)?])
    }),
];

/// Levels, and their zero point.
type Side<'a> = (&'a Tensor, Option<&'a Tensor>);

pub fn side<'a>(node: &'a Node<'_>, levels: usize, zero: usize) -> Result<Side<'a>> {
    let (levels, zero) = (node.input(levels)?, node.optional(zero)?);
    if !levels.element.is_integer() || levels.element.bits() > 16 {
        return Err(
            node.unsupported(format!("expected integers of up to 16 bits, but found {levels}"))
        );
    }
    node.same_element(&[levels, zero.unwrap_or(levels)])?;
    Ok((levels, zero))
}

/// A vector with a number for each row of a matrix, as a column. One number becomes a scalar.
fn by_row(node: &Node<'_>, parameter: &Tensor) -> Tensor {
    match parameter.rank() {
        1 if parameter.count() != 1 => parameter.unsqueeze(node.at, &[1]),
        _ => plain(node, parameter),
    }
}

fn plain(node: &Node<'_>, parameter: &Tensor) -> Tensor {
    if parameter.count() == 1 { parameter.reshape(node.at, &[]) } else { parameter.clone() }
}

pub fn product(node: &Node<'_>, [(a, a_zero), (b, b_zero)]: [Side<'_>; 2]) -> Result<Tensor> {
    let zeros = [a_zero.map(|zero| by_row(node, zero)), b_zero.map(|zero| plain(node, zero))];
    centered_matmul(node, Element::I32, [(a, zeros[0].as_ref()), (b, zeros[1].as_ref())])
}

fn convolution(node: &Node<'_>, [(x, x_zero), (weights, zero)]: [Side<'_>; 2]) -> Result<Tensor> {
    let zeros =
        [x_zero.map(|zero| node.scalar(zero)).transpose()?, zero.map(|zero| plain(node, zero))];
    centered(node, Element::I32, [(x, zeros[0].as_ref()), (weights, zeros[1].as_ref())])
}

/// `sums` as floats of the scales' type.
pub fn rescaled(
    node: &Node<'_>,
    sums: &Tensor,
    scales: [&Tensor; 2],
    bias: Option<&Tensor>,
) -> Result<Tensor> {
    let [first, second] = scales.map(|scale| plain(node, scale));
    let product = compute(node, &[sums, &first, &second], first.element.computed(), |x| {
        x[0] * (x[1] * x[2])
    })?;
    Ok(plus(node, &product, &[bias])?.cast(node.at, first.element))
}

/// `alpha * sums` as levels with the scale that is input `output`, and the next as its zero point.
fn requantized(
    node: &Node<'_>,
    sums: &Tensor,
    scales: [Tensor; 2],
    alpha: f32,
    output: usize,
) -> Result<Tensor> {
    let (zero, f32) = (node.scalar(node.input(output + 1)?)?, Element::F32);
    node.check(zero.element.is_integer(), || format!("expected integers, but found {zero}"))?;
    let [first, second] = scales.map(|scale| plain(node, &scale));
    let scales = [&first, &second, &node.scalar(floats(node, output, 0)?)?];
    let precision = node.same_element(&scales)?;
    let operands = [sums, &zero].into_iter().chain(scales).map(|it| node.spread(it, &sums.sizes));
    Ok(Tensor::map(
        node.at,
        zero.element,
        &sums.sizes,
        &operands.collect::<Result<Vec<_>>>()?,
        |at, x| {
            let factor = float(at, x[2]) * float(at, x[3]) * alpha / float(at, x[4]);
            let all = [(sums.element, x[0]), (zero.element, x[1]), (precision, factor.value)];
            let [sum, center, factor] =
                all.map(|(element, value)| float(at, element.cast(at, value, f32)));
            level(sum * factor, Some(center), zero.element)
        },
    ))
}

fn quantized_convolution(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, is_last, (_, zero)) = (node.at, node.flag("channels_last", false)?, side(node, 0, 2)?);
    let x = with_axes(node, 0, 3)?;
    let x = if is_last { channels_first(at, x) } else { x.clone() };
    let sums =
        with_bias(node, &convolution(node, [(&x, zero), side(node, 3, 5)?])?, node.optional(8)?)?;
    let scales = [floats(node, 1, 0)?.clone(), from_axis(at, floats(node, 4, 0)?, 1, x.rank())];
    let result = requantized(node, &sums, scales, 1.0, 6)?;
    Ok(vec![if is_last { channels_last(at, &result) } else { result }])
}

fn gemm(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let ((a, a_zero), (b, b_zero)) = (side(node, 0, 2)?, side(node, 3, 5)?);
    let (a, b) = (transposed_if(node, "transA", a)?, transposed_if(node, "transB", b)?);
    let sums = plus(node, &product(node, [(&a, a_zero), (&b, b_zero)])?, &[node.optional(6)?])?;
    let (scales, alpha) =
        ([floats(node, 1, 0)?, floats(node, 4, 0)?], node.float_or("alpha", 1.0)? as f32);
    if node.optional(7)?.is_some() {
        return Ok(vec![requantized(node, &sums, scales.map(Tensor::clone), alpha, 7)?]);
    }
    Ok(vec![compute(node, &[&rescaled(node, &sums, scales, None)?], scales[0].element, |x| {
        x[0] * alpha
    })?])
}
