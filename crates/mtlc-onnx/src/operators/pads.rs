//! `Pad` and `CenterCropPad`.

use mtlc_ir::{Builder, Result, Value};

use super::Operator;
use crate::{node::Node, size::Size, tensor::Tensor};

pub const OPERATORS: &[Operator] = &[("Pad", 1, pad), ("CenterCropPad", 18, center)];

fn pad(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, input) = (node.at, node.input(0)?);
    let amounts = node.required_list(1, if node.opset < 2 { "paddings" } else { "pads" })?;
    let axes = node.axes_or_first(3, input.rank(), input.rank())?;
    node.check(amounts.len() == 2 * axes.count(), || {
        format!("expected {} amounts of padding, but found {}", 2 * axes.count(), amounts.len())
    })?;
    let (before, after) = amounts.split_at(axes.count());
    let sides = |axis| [before, after].map(|amounts| axes.value_for(axis, amounts, 0));
    let padding = Vec::from_iter((0..input.rank()).map(sides));
    for (&size, &[before, after]) in input.sizes.iter().zip(&padding) {
        node.at_most(0, size + before + after, "negative padding removes more than there is")?;
    }
    let mode = node.case("mode", &["constant", "reflect", "edge", "wrap"])?;
    if mode != "constant" {
        return Ok(vec![repeat_borders(node, input, &padding, mode)?]);
    }
    let filler = match node.optional(2)?.filter(|filler| filler.count() != 0) {
        Some(filler) => node.scalar(filler)?,
        None => Tensor::splat(at, input.element, &[], node.float_or("value", 0.0)?),
    };
    node.same_element(&[input, &filler])?;
    Ok(vec![input.padded(at, &padding, |at| filler.first(at))])
}

/// Negative amounts are cut off first, and what is left is repeated.
fn repeat_borders(
    node: &Node<'_>,
    input: &Tensor,
    padding: &[[Size; 2]],
    mode: &str,
) -> Result<Tensor> {
    let (mut sizes, mut rests) = (Vec::new(), Vec::new());
    for (&size, &[before, after]) in input.sizes.iter().zip(padding) {
        let (rest, padded) = (size + before.min(0) + after.min(0), size + before + after);
        let has_source = Size::ZERO.less(rest).or(padded.equals(0));
        node.require(
            has_source,
            &format!("an axis without elements cannot be padded in mode `{mode}`"),
        )?;
        sizes.push(padded);
        rests.push(rest);
    }
    Ok(Tensor::generate(node.at, input.element, &sizes, |at, indices| {
        let source = |(axis, &index): (usize, &Value)| {
            let [before, after] = padding[axis];
            let grows = !(before.is_at_most(0) && after.is_at_most(0));
            let inside =
                if grows { folded_in(at, index, before.max(0), rests[axis], mode) } else { index };
            at.add(inside, (-before).max(0).value(at))
        };
        input.read(at, &Vec::from_iter(indices.iter().enumerate().map(source)))
    }))
}

/// The element of an axis of `size` that stands at `index` when `before` more come in front.
fn folded_in(at: Builder, index: Value, before: Size, size: Size, mode: &str) -> Value {
    let last = size - 1;
    if mode == "edge" {
        let raised = at.apply("arith.maxsi", &[at.sub(index, before.value(at)), at.index(0)]);
        return at.apply("arith.minsi", &[raised, last.value(at)]);
    }
    let period = if mode == "wrap" { size } else { last * 2 }.max(1);
    let phase = before.ceil_div(period) * period - before;
    let within = at.apply("arith.remui", &[at.add(index, phase.value(at)), period.value(at)]);
    if mode == "wrap" {
        return within;
    }
    at.apply("arith.minui", &[within, at.sub(period.value(at), within)])
}

fn center(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (input, wanted) = (node.input(0)?, node.counts_in(node.input(1)?)?);
    let axes = node.axes_or_first(2, input.rank(), input.rank())?;
    node.check(wanted.len() == axes.count(), || format!("expected {} sizes", axes.count()))?;
    let sides = |(axis, &size): (usize, &Size)| {
        let growth = axes.value_for(axis, &wanted, size) - size;
        let before = growth.less(0).select(growth.ceil_div(2), growth.floor_div(2));
        [before, growth - before]
    };
    let padding = Vec::from_iter(input.sizes.iter().enumerate().map(sides));
    Ok(vec![input.padded(node.at, &padding, |at| input.element.constant(at, 0.0))])
}
