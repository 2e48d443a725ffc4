//! Convolutions of any rank.

use mtlc_ir::Result;

use super::window::{Slide, Window};
use crate::{
    element::Element,
    node::Node,
    operators::{
        Operator,
        networks::{
            activations::{fused, silu},
            formulas::{
                channels_first, channels_last, compute, expect_sizes, floats, from_axis, join_axes,
                plus, positive, refuse_options, split_axis,
            },
            products::{Factor, contract},
        },
    },
    size::Size,
    tensor::{Tensor, dims},
};

pub const OPERATORS: &[Operator] = &[
    ("Conv", 1, |node| {
        let x = floats(node, 0, 3)?;
        Ok(vec![convolve(node, x, node.input(1)?)?.cast(node.at, x.element)])
    }),
    ("CausalConvWithState", 27, causal),
    ("com.microsoft.CausalConvWithState", 1, |node| {
        refuse_options(node, &["channels_last", "input_channel_offset", "input_channels"])?;
        refuse_options(node, &["state_channels_last", "state_length", "state_window"])?;
        causal(node)
    }),
    ("com.microsoft.FusedConv", 1, |node| {
        let x = floats(node, 0, 3)?;
        let sum = plus(node, &convolve(node, x, node.input(1)?)?, &[node.optional(3)?])?;
        let parameters =
            Vec::from_iter(node.floats("activation_params")?.into_iter().flatten().map(Some));
        Ok(vec![fused(node, sum, &parameters)?.cast(node.at, x.element)])
    }),
    ("com.microsoft.NhwcConv", 1, |node| {
        let [x, weights] =
            [floats(node, 0, 3)?, floats(node, 1, 3)?].map(|it| channels_first(node.at, it));
        Ok(vec![channels_last(node.at, &convolve(node, &x, &weights)?.cast(node.at, x.element))])
    }),
];

/// With the bias, which is the third input, in the type in which it sums.
fn convolve(node: &Node<'_>, x: &Tensor, weights: &Tensor) -> Result<Tensor> {
    let sum = node.same_element(&[x, weights])?.computed();
    with_bias(node, &centered(node, sum, [(x, None), (weights, None)])?, node.optional(2)?)
}

/// `x` plus a number for each channel.
pub fn with_bias(node: &Node<'_>, x: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
    let Some(bias) = bias else { return Ok(x.clone()) };
    expect_sizes(node, bias, &x.sizes[1..2], "the bias")?;
    plus(node, x, &[Some(&from_axis(node.at, bias, 1, x.rank()))])
}

/// The node's convolution of an image and weights, each less its zero point. That of the image is a
/// scalar, and that of the weights may have a number for each filter.
pub fn centered(
    node: &Node<'_>,
    sum: Element,
    sides: [(&Tensor, Option<&Tensor>); 2],
) -> Result<Tensor> {
    let [(x, _), (weights, _)] = sides;
    let window = window_of(node, x, weights)?;
    slide(node, sum, &window, positive(node, "group", Some(1))?, sides)
}

/// The window of `weights` over `x`.
pub fn window_of(node: &Node<'_>, x: &Tensor, weights: &Tensor) -> Result<Window> {
    expect_kernel(node, x, weights)?;
    Window::new(node, &x.sizes[2..], &weights.sizes[2..])
}

pub fn expect_kernel(node: &Node<'_>, x: &Tensor, weights: &Tensor) -> Result {
    let suits = x.rank() == weights.rank() && x.rank() > 2;
    node.check(suits, || {
        format!("the image {x} and the weights {weights} need one rank, of 3 or more")
    })?;
    let Some(stated) = node.ints("kernel_shape")?.filter(|it| !it.is_empty()) else {
        return Ok(());
    };
    let sizes = weights.sizes[..2].iter().copied().chain(stated.into_iter().map(Size::from));
    expect_sizes(node, weights, &Vec::from_iter(sizes), "by `kernel_shape`, the weights")
}

/// The loops are the batch, the group, its filter, the places, the group's channel and the taps.
fn slide(
    node: &Node<'_>,
    sum: Element,
    window: &Window,
    groups: i64,
    [(x, x_zero), (weights, weights_zero)]: [(&Tensor, Option<&Tensor>); 2],
) -> Result<Tensor> {
    let (at, rank) = (node.at, window.slides.len());
    node.agree(
        x.sizes[1],
        weights.sizes[1] * groups,
        "the channels of the image and of the weights",
    )?;
    let image =
        x.reshape(at, &[&[x.sizes[0], groups.into(), weights.sizes[1]], &x.sizes[2..]].concat());
    let filters = split_axis(node, weights, 0, groups, "filters")?;
    let (places, channel) = (3, 3 + rank);

    let filler = |at| x_zero.map_or_else(|| x.element.constant(at, 0.0), |zero| zero.first(at));
    let operand = window.over(at, &image, filler, dims([0, 1, channel]), [places, channel + 1]);
    let left = Factor { element: x.element, operand, zero: x_zero.map(Tensor::each) };
    let mut right = Factor::along(&filters, [1, 2].into_iter().chain(channel..=channel + rank));
    if let Some(zero) = weights_zero {
        let each = node.expand(zero, &weights.sizes[..1])?.reshape(at, &filters.sizes[..2]);
        right.zero = Some(if zero.rank() == 0 { zero.each() } else { each.along([1, 2]) });
    }
    let sizes = [&x.sizes[..1], &filters.sizes[..2], &window.each(|slide| slide.count)].concat();
    Ok(join_axes(at, &contract(at, sum, &sizes, 1 + rank, [left, right]), 1))
}

/// A depthwise convolution over a stream, of which the state holds the latest samples.
fn causal(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, x, weights) = (node.at, node.ranked(0, 3)?, node.ranked(1, 3)?);
    node.expect_floats(x)?;
    let (kernel, dilation) = (weights.sizes[2], positive(node, "dilation", Some(1))?);
    node.at_most(1, kernel, "the kernel is empty")?;
    expect_sizes(node, weights, &[x.sizes[1], Size::ONE, kernel], "the weights")?;
    let (history, length) = ((kernel - 1) * dilation, x.sizes[2]);
    let sizes = [x.sizes[0], x.sizes[1], history];
    let past =
        node.optional(3)?.cloned().unwrap_or_else(|| Tensor::splat(at, x.element, &sizes, 0.0));
    expect_sizes(node, &past, &sizes, "the state")?;
    let element = node.same_element(&[x, weights, &past])?;
    let stream = Tensor::concat(at, 2, &[past, x.clone()]);

    let (size, padding) = (stream.sizes[2], [Size::ZERO; 2]);
    let slides = vec![Slide { size, kernel, stride: 1, dilation, padding, count: length }];
    let window = Window { slides, auto_pad: "VALID" };
    let operand = window.over(at, &stream, |at| element.constant(at, 0.0), dims([0, 1]), [2, 3]);
    let filters = weights.reshape(at, &[weights.sizes[0], kernel]);
    let factors = [Factor { element, operand, zero: None }, Factor::along(&filters, [1, 3])];
    let sums = with_bias(
        node,
        &contract(at, element.computed(), &x.sizes, 1, factors),
        node.optional(2)?,
    )?;
    let result = match node.case("activation", &["none", "silu", "swish"])? {
        "none" => sums.cast(at, element),
        _ => compute(node, &[&sums], element, |x| silu(x[0]))?,
    };
    Ok(vec![result, stream.narrow(at, 2, length, history)])
}
