//! Operators that cut tensors apart and join them.

use mtlc_ir::Result;

use super::Operator;
use crate::{node::Node, size::Size, tensor::Tensor};

pub const OPERATORS: &[Operator] =
    &[("Slice", 1, slice), ("Split", 1, split), ("Concat", 1, concat)];

/// No axis is longer, so a number beyond it acts like it.
const LONGEST: i64 = i32::MAX as i64;

fn slice(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let input = node.input(0)?;
    let (starts, ends) = (node.required_list(1, "starts")?, node.required_list(2, "ends")?);
    let axes = node.axes_or_first(3, starts.len(), input.rank())?;
    let steps = node.list(4, "steps")?.unwrap_or_else(|| vec![Size::ONE; starts.len()]);
    let are_alike = [ends.len(), steps.len(), axes.count()] == [starts.len(); 3];
    node.check(are_alike, || "the starts, ends, axes and steps differ in number")?;
    steps.iter().try_for_each(|step| node.require(step.equals(0).negated(), "a step is zero"))?;

    let (mut firsts, mut counts, mut strides) = (Vec::new(), Vec::new(), Vec::new());
    for (axis, &size) in input.sizes.iter().enumerate() {
        let ends = [axes.value_for(axis, &starts, 0), axes.value_for(axis, &ends, size)];
        let step = axes.value_for(axis, &steps, 1).min(LONGEST).max(-LONGEST);
        let ways = [backward(size, ends, (-step).max(1)), forward(size, ends, step.max(1))];
        let [first, count] = [0, 1].map(|part| step.less(0).select(ways[0][part], ways[1][part]));
        firsts.push(first);
        counts.push(count);
        strides.push(if count == 1 { Size::ONE } else { step });
    }
    if counts.contains(&Size::ZERO) {
        return Ok(vec![Tensor::empty(node.at, input.element, &counts)]);
    }
    Ok(vec![input.slice(node.at, &firsts, &counts, &strides)])
}

/// A negative `index` counts from the end of an axis of `size`.
pub fn from_start(index: Size, size: Size) -> Size {
    index.less(0).select(index + size, index)
}

/// The first index and the count. Both are written so that equal slices get equal sizes: the start
/// is not capped, and `x[1:]` and `x[:-1]` come out alike.
fn forward(size: Size, [start, end]: [Size; 2], step: Size) -> [Size; 2] {
    let (first, end) = (from_start(start, size).max(0), from_start(end, size).min(size));
    let span = match start.fixed() {
        Some(start @ ..0) if end == size => size.min(start.saturating_neg()),
        Some(0..) if end.bounds()[0] >= -LONGEST => (end - first.min(LONGEST)).max(0),
        _ => (end.max(0) - first).max(0),
    };
    [if first.bounds()[1] > 2 * LONGEST { first.min(size) } else { first }, span.ceil_div(step)]
}

fn backward(size: Size, [start, end]: [Size; 2], step: Size) -> [Size; 2] {
    let first = from_start(start, size).max(0).min(size - 1);
    let end = from_start(end, size).max(-1).min(size - 1);
    [first, (first - end).max(0).ceil_div(step)]
}

fn split(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (input, count) = (node.input(0)?, node.output_count() as i64);
    let axis = node.axis(node.int_or("axis", 0)?, input.rank())?;
    let size = input.sizes[axis];
    node.check(
        count > 0 && node.int_or("num_outputs", count)? == count,
        || "`num_outputs` is not the number of outputs",
    )?;
    let lengths =
        node.list(1, "split")?.filter(|lengths| !lengths.is_empty()).unwrap_or_else(|| {
            let mut lengths = vec![size.ceil_div(count); count as usize];
            if node.opset >= 18 {
                lengths[count as usize - 1] = size - lengths[0] * (count - 1);
            }
            lengths
        });
    let problem =
        format!("axis {axis} of {input} cannot be split into {count} parts of {lengths:?}");
    node.check(lengths.len() == count as usize, || &problem)?;
    lengths.iter().try_for_each(|&length| node.at_most(0, length, &problem))?;
    node.require(lengths.iter().sum::<Size>().equals(size), &problem)?;
    let mut start = Size::ZERO;
    let part = |length: Size| {
        start = start + length;
        input.narrow(node.at, axis, start - length, length)
    };
    Ok(lengths.into_iter().map(part).collect())
}

fn concat(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let mut parts = node.inputs()?;
    node.same_element(&parts)?;
    let axis =
        if node.opset < 4 { node.int_or("axis", 1)? } else { node.required("axis", Node::int)? };
    // PyTorch joins an empty vector with anything, and its older exporter keeps that.
    if parts.iter().any(|part| part.rank() > 1) {
        parts.retain(|part| part.sizes != [Size::ZERO]);
    }
    let axis = node.axis(axis, parts[0].rank())?;
    let mut stated = vec![None; parts[0].rank()];
    for part in &parts {
        // Dynamic sizes are left to the launch plan, which lets empty state take any batch.
        let mut sizes = part.sizes.iter().map(|size| size.fixed()).zip(&mut stated).enumerate();
        let fits = sizes.all(|(other, (size, stated))| {
            other == axis || size.is_none_or(|size| *stated.get_or_insert(size) == size)
        });
        node.check(fits && part.rank() == parts[0].rank(), || {
            format!("{part} cannot be joined with the other inputs along axis {axis}")
        })?;
    }
    Ok(vec![Tensor::concat(node.at, axis, &Vec::from_iter(parts.into_iter().cloned()))])
}
