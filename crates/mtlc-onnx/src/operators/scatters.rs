//! Operators that change elements by their indices.

use mtlc_ir::{Builder, Compare, Result, Value};

use super::{
    Operator,
    gathers::{counters, position, tuples},
};
use crate::{
    element::Element,
    node::Node,
    size::Size,
    tensor::{Tensor, build},
};

pub const OPERATORS: &[Operator] = &[
    ("Scatter", 9, scatter_elements),
    ("ScatterElements", 11, scatter_elements),
    ("ScatterND", 11, scatter_tuples),
    ("TensorScatter", 24, update_cache),
];

fn scatter_elements(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, data, indices) = (node.at, node.input(0)?, node.indices(1)?);
    node.ranked(1, data.rank())?;
    let (updates, axis) = (node.shaped(2, &indices.sizes)?, node.int_or("axis", 0)?);
    let axis = node.axis(axis, data.rank())?;
    for other in (0..data.rank()).filter(|&other| other != axis) {
        node.at_most(
            indices.sizes[other],
            data.sizes[other],
            &format!("{indices} is larger than {data}"),
        )?;
    }
    let places = indices.apply(at, Element::I32, |at, index| {
        let (mut place, sizes) = (counters(at, 0..data.rank()), Size::values(at, &data.sizes));
        place[axis] = position(at, index, data.sizes[axis]);
        let offset = Element::I32.of_index(at, build::linearize(at, &place, &sizes));
        // The scatter itself reports the place that stands in for one outside.
        at.select(
            at.compare(Compare::Ult, place[axis], sizes[axis]),
            offset,
            at.int(offset.ty(), -1),
        )
    });
    let [flat, updates] = [data, &updates].map(|tensor| tensor.reshape(at, &[tensor.count()]));
    Ok(vec![reduce_into(node, &flat, &places, &updates)?.reshape(at, &data.sizes)])
}

fn scatter_tuples(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, data, indices) = (node.at, node.input(0)?, node.indices(1)?);
    let (outer, length) = tuples(node, indices, data.rank())?;
    let (count, slice) = (outer.iter().product::<Size>(), &data.sizes[length..]);
    let updates =
        node.shaped(2, &[outer, slice].concat())?.reshape(at, &[&[count], slice].concat());
    if length == 0 {
        let places = Tensor::splat(at, Element::I32, &[count], 0.0);
        let changed = reduce_into(node, &data.unsqueeze(at, &[0]), &places, &updates)?;
        return Ok(vec![changed.reshape(at, &data.sizes)]);
    }
    let places = indices.apply(at, indices.element, |at, index| {
        let size = |axis: usize| indices.element.of_index(at, data.sizes[axis].value(at));
        let size = at.pick(build::loop_counter(at, outer.len()), 1..length, size(0), size);
        at.select(at.compare(Compare::Slt, index, at.zero(index.ty())), at.add(index, size), index)
    });
    Ok(vec![reduce_into(node, data, &places, &updates)?])
}

/// `data` with `updates` at `places`, combined as the node says.
fn reduce_into(
    node: &Node<'_>,
    data: &Tensor,
    places: &Tensor,
    updates: &Tensor,
) -> Result<Tensor> {
    let element = node.same_element(&[data, updates])?;
    let combine: fn(Element, Builder, Value, Value) -> Value =
        match node.case("reduction", &["none", "add", "mul", "max", "min", "mean"])? {
            "none" => |_, _, _, update| update,
            "add" if element == Element::Bool => Element::max,
            "add" => |_, at, a, b| at.add(a, b),
            "mul" => |_, at, a, b| at.mul(a, b),
            "max" => Element::max,
            "min" => Element::min,
            _ => return Ok(mean_into(node.at, data, places, updates)),
        };
    Ok(data
        .scatter(node.at, (places, updates), |at, old, update| combine(element, at, old, update)))
}

/// The mean of each element and its updates. That of integers is rounded down.
fn mean_into(at: Builder, data: &Tensor, places: &Tensor, updates: &Tensor) -> Tensor {
    let element = data.element;
    let wide = element.choose(element.computed(), Element::I64, Element::U64);
    let sum = |to: Element, term: &dyn Fn(Builder, Value) -> Value| {
        let [data, updates] = [data, updates].map(|tensor| tensor.apply(at, to, term));
        data.scatter(at, (places, &updates), |at, sum, term| at.add(sum, term))
    };
    let counts = sum(Element::I32, &|at, _| Element::I32.constant(at, 1.0));
    let mean = |sums: &[&Tensor], body: &dyn Fn(Builder, Value, &[Value]) -> Value| {
        let operands = Vec::from_iter([&counts].iter().chain(sums).map(|tensor| tensor.each()));
        Tensor::map(at, element, &data.sizes, &operands, |at, x| {
            wide.cast(at, body(at, Element::I32.cast(at, x[0], wide), &x[1..]), element)
        })
    };
    let widen = |at: Builder, x: Value| element.cast(at, x, wide);
    let divide = |at: Builder, sum: Value, count: Value| {
        at.apply(wide.choose("arith.divf", "arith.floordivsi", "arith.divui"), &[sum, count])
    };
    if element.is_float() || element.bits() < 64 {
        return mean(&[&sum(wide, &widen)], &|at, count, x| divide(at, x[0], count));
    }
    // The sums of the halves of 64-bit integers cannot overflow.
    let half = |at: Builder| at.int(wide.ty(at), 32);
    let shift = wide.choose("", "arith.shrsi", "arith.shrui");
    let highs = sum(wide, &|at, x| at.apply(shift, &[x, half(at)]));
    let lows = sum(wide, &|at, x| at.apply("arith.andi", &[x, at.int(x.ty(), u32::MAX.into())]));
    mean(&[&highs, &lows], &|at, count, x| {
        let raise = |number: Value| at.apply("arith.shli", &[number, half(at)]);
        let high = divide(at, x[0], count);
        let rest = at.add(raise(at.sub(x[0], at.mul(high, count))), x[1]);
        at.add(raise(high), at.apply("arith.divui", &[rest, count]))
    })
}

/// Writes each batch's new rows into a cache of fixed length.
fn update_cache(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, cache) = (node.at, node.input(0)?);
    let axis = node.axis(node.int_or("axis", -2)?, cache.rank())?;
    node.check(axis > 0, || "the sequence cannot lie along the axis of the batch")?;
    let (room, length) = (cache.sizes[axis], node.ranked(1, cache.rank())?.sizes[axis]);
    let mut sizes = cache.sizes.clone();
    sizes[axis] = length;
    let update = node.shaped(1, &sizes)?;
    node.same_element(&[cache, &update])?;
    node.at_most(length, room, "the update is longer than the cache")?;
    let is_circular = node.case("mode", &["linear", "circular"])? == "circular";
    if node.optional(2)?.is_none() {
        return Ok(vec![cache.with_part(at, &vec![Size::ZERO; cache.rank()], &update)]);
    }
    node.indices(2)?;
    let starts = node.shaped(2, &sizes[..1])?;
    let tuples = [&sizes[..=axis], &[(axis as i64 + 1).into()]].concat();
    let places = Tensor::map(at, Element::I64, &tuples, &[starts.along([0])], |at, x| {
        let counter = |dim| Element::I64.of_index(at, build::loop_counter(at, dim));
        let mut row = at.add(starts.element.cast(at, x[0], Element::I64), counter(axis));
        if is_circular {
            let room = Element::I64.of_index(at, room.max(1).value(at));
            row = at.sub(row, at.mul(at.apply("arith.floordivsi", &[row, room]), room));
        }
        at.pick(build::loop_counter(at, axis + 1), 0..axis, row, counter)
    });
    let rows =
        update.reshape(at, &[&[sizes[..=axis].iter().product()], &sizes[axis + 1..]].concat());
    Ok(vec![cache.scatter(at, (&places, &rows), |_, _, new| new)])
}
