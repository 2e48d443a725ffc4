//! Operators that look elements up by their indices.

use mtlc_ir::{Builder, Compare, Result, Value};

use super::{Operator, slices::from_start};
use crate::{
    node::Node,
    size::Size,
    tensor::{Tensor, build::loop_counter},
};

pub const OPERATORS: &[Operator] = &[
    ("Gather", 1, |node| {
        let data = node.input(0)?;
        Ok(vec![gather(
            node,
            data,
            node.indices(1)?,
            node.axis(node.int_or("axis", 0)?, data.rank())?,
        )?])
    }),
    ("GatherElements", 11, gather_elements),
    ("GatherND", 11, gather_tuples),
    ("ReverseSequence", 10, reverse_sequences),
    ("ai.onnx.ml.ArrayFeatureExtractor", 1, |node| {
        let (at, data, indices) = (node.at, node.input(0)?, node.indices(1)?);
        let data = if data.rank() == 1 { data.unsqueeze(at, &[0]) } else { data.clone() };
        let (indices, axis) =
            (indices.reshape(at, &[indices.count()]), node.axis(-1, data.rank())?);
        Ok(vec![gather(node, &data, &indices, axis)?])
    }),
];

/// The signed integer `number` as an index into an axis of `size`. A negative one counts from the end.
pub fn position(at: Builder, number: Value, size: Size) -> Value {
    let index = at.as_index(number);
    at.select(at.compare(Compare::Slt, index, at.index(0)), at.add(index, size.value(at)), index)
}

/// The counters of `loops`, in the body of an op.
pub fn counters(at: Builder, loops: impl IntoIterator<Item = usize>) -> Vec<Value> {
    loops.into_iter().map(|dim| loop_counter(at, dim)).collect()
}

/// `data` with the axes of `indices` in place of `axis`.
pub fn gather(node: &Node<'_>, data: &Tensor, indices: &Tensor, axis: usize) -> Result<Tensor> {
    let (at, size, end) = (node.at, data.sizes[axis], axis + indices.rank());
    let sizes = [&data.sizes[..axis], &indices.sizes, &data.sizes[axis + 1..]].concat();
    let known = indices.known().map(|all| Vec::from_iter(all.iter().filter_map(|it| it.int())));
    for &index in
        known.iter().flatten().filter(|index| index.fixed().is_some() && size.fixed().is_some())
    {
        let is_inside = index.less(size).and(index.less(-size).negated());
        node.require(is_inside, &format!("axis {axis} of {data} has no index {index}"))?;
    }
    if let Some(&[index]) = known.as_deref() {
        return Ok(data.narrow(at, axis, from_start(index, size), Size::ONE).reshape(at, &sizes));
    }
    Ok(Tensor::map(at, data.element, &sizes, &[indices.along(axis..end)], |at, x| {
        let mut place = counters(at, (0..axis).chain(end..sizes.len()));
        place.insert(axis, position(at, x[0], size));
        data.read(at, &place)
    }))
}

fn gather_elements(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (data, indices) = (node.input(0)?, node.indices(1)?);
    node.ranked(1, data.rank())?;
    let axis = node.axis(node.int_or("axis", 0)?, data.rank())?;
    Ok(vec![indices.apply(node.at, data.element, |at, index| {
        let mut place = counters(at, 0..data.rank());
        place[axis] = position(at, index, data.sizes[axis]);
        data.read(at, &place)
    })])
}

/// The other sizes of `indices`, whose last axis holds tuples, and the length of those.
pub fn tuples<'a>(
    node: &Node<'_>,
    indices: &'a Tensor,
    most: usize,
) -> Result<(&'a [Size], usize)> {
    let Some((length, outer)) = indices.sizes.split_last() else {
        return Err(node.invalid("the indices must have at least one axis"));
    };
    let length = length.fixed().ok_or_else(|| {
        node.unsupported(format!("the last size of {indices} must be known when compiling"))
            .help("if it follows from a size of an input, fix that with `--dim NAME=N`")
    })?;
    node.check(length as usize <= most, || {
        format!("{length} indices are too many for {most} axes")
    })?;
    Ok((outer, length as usize))
}

fn gather_tuples(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (data, indices, batch) = (node.input(0)?, node.indices(1)?, node.int_or("batch_dims", 0)?);
    let is_valid = (0..data.rank().min(indices.rank()) as i64).contains(&batch);
    node.check(is_valid, || format!("{data} and {indices} cannot share {batch} axes"))?;
    let batch = batch as usize;
    let (outer, length) = tuples(node, indices, data.rank() - batch)?;
    for (&own, &other) in outer.iter().zip(&data.sizes[..batch]) {
        node.agree(own, other, "the sizes of the batch")?;
    }
    let sizes = [outer, &data.sizes[batch + length..]].concat();
    Ok(vec![Tensor::generate(node.at, data.element, &sizes, |at, loops| {
        let (tuple, within) = loops.split_at(outer.len());
        let component = |number: usize| {
            let index = indices.read(at, &[tuple, &[at.index(number as i64)]].concat());
            position(at, index, data.sizes[batch + number])
        };
        data.read(
            at,
            &[&tuple[..batch], &Vec::from_iter((0..length).map(component)), within].concat(),
        )
    })])
}

fn reverse_sequences(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (input, axes) =
        (node.input(0)?, [node.int_or("batch_axis", 1)?, node.int_or("time_axis", 0)?]);
    let axes = node.axes(&axes, input.rank())?;
    let (batch, time) = (axes[0], axes[1]);
    node.indices(1)?;
    let lengths = node.shaped(1, &[input.sizes[batch]])?;
    Ok(vec![Tensor::map(
        node.at,
        input.element,
        &input.sizes,
        &[lengths.along([batch])],
        |at, x| {
            let (mut place, length) = (counters(at, 0..input.rank()), at.as_index(x[0]));
            let mirrored = at.sub(at.sub(length, at.index(1)), place[time]);
            // A negative length leads out of bounds, and so fails the call.
            place[time] =
                at.select(at.compare(Compare::Ult, place[time], length), mirrored, place[time]);
            input.read(at, &place)
        },
    )])
}
