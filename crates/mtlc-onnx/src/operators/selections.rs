//! Operators that choose among elements by their values. For all but `TopK`, the host waits to learn
//! how many there are.

use mtlc_ir::{Builder, Compare, Result, Value};

use super::{
    Operator,
    gathers::{counters, gather},
};
use crate::{
    element::Element,
    node::Node,
    size::Size,
    tensor::{Tensor, build, dims, indices_at},
};

pub const OPERATORS: &[Operator] =
    &[("TopK", 1, top), ("NonZero", 9, nonzero), ("Compress", 9, compress), ("Unique", 11, unique)];

fn top(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, input) = (node.at, node.input(0)?);
    let axis = node.axis(node.int_or("axis", -1)?, input.rank())?;
    let count = match node.opset {
        ..10 => node.required("k", Node::int)?.into(),
        _ => node.size_in(node.input(1)?)?,
    };
    let problem = format!("k must lie between 0 and the size of axis {axis} of {input}");
    node.at_most(0, count, &problem)?;
    node.at_most(count, input.sizes[axis], &problem)?;
    let [values, positions] = input.top(at, axis, count, node.flag("largest", true)?);
    Ok(vec![values, positions.cast(at, Element::I64)])
}

fn nonzero(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, input) = (node.at, node.input(0)?);
    let found = input.cast(at, Element::Bool).reshape(at, &[input.count()]).true_positions(at);
    let sizes = [(input.rank() as i64).into(), found.sizes[0]];
    Ok(vec![Tensor::map(at, Element::I64, &sizes, &[found.along([1])], |at, x| {
        coordinate(at, x[0], &input.sizes, build::loop_counter(at, 0))
    })])
}

/// The index along `axis` of the element at the row-major `offset` in a tensor of `sizes`.
pub fn coordinate(at: Builder, offset: Value, sizes: &[Size], axis: Value) -> Value {
    let indices = indices_at(at, offset, sizes);
    Element::I64.of_index(at, at.pick(axis, 0..sizes.len(), at.index(0), |axis| indices[axis]))
}

/// The input and its `axis`. Without that attribute, all elements are one vector.
fn with_axis(node: &Node<'_>) -> Result<(Tensor, usize)> {
    let input = node.input(0)?;
    Ok(match node.int("axis")? {
        Some(axis) => (input.clone(), node.axis(axis, input.rank())?),
        None => (input.reshape(node.at, &[input.count()]), 0),
    })
}

fn compress(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let ((input, axis), truths) = (with_axis(node)?, node.ranked(1, 1)?);
    node.expect_truths(truths)?;
    let used = truths.narrow(node.at, 0, Size::ZERO, truths.sizes[0].min(input.sizes[axis]));
    Ok(vec![gather(node, &input, &used.true_positions(node.at), axis)?])
}

/// The distinct slices, the first place of each, which of them each slice is, and how often each occurs.
fn unique(node: &Node<'_>) -> Result<Vec<Tensor>> {
    let (at, (input, axis), word) = (node.at, with_axis(node)?, Element::I32);
    let others = Vec::from_iter((0..input.rank()).filter(|&other| other != axis));
    let (count, width) =
        (input.sizes[axis], others.iter().map(|&other| input.sizes[other]).product());
    let rows = input.transpose(at, &[&[axis], &others[..]].concat());
    let rows = rows.reshape(at, &[count, width]);
    let order = order_of_rows(at, &rows);
    let is_new = starts_of_runs(at, &rows, &order);

    let starts = is_new.true_positions(at);
    let mut firsts = gather(node, &order, &starts, 0)?;
    let total = word.of_index(at, count.value(at));
    let ends = starts.padded(at, &[[Size::ZERO, Size::ONE]], |_| total).narrow(
        at,
        0,
        Size::ONE,
        starts.sizes[0],
    );
    let mut counts = node.broadcast(&[&ends, &starts], word, |at, x| at.sub(x[0], x[1]))?;
    let runs = is_new.cast(at, word).scan(at, (0, None), |at, a, b| at.add(a, b));
    let runs = runs.apply(at, word, |at, run| at.sub(run, word.constant(at, 1.0)));
    let mut kinds = placed(at, &runs, &order);
    if !node.flag("sorted", true)? {
        let [sorted, order] = firsts.top(at, 0, firsts.sizes[0], false);
        let renumbered = placed(at, &positions(at, firsts.sizes[0]), &order);
        (firsts, counts) = (sorted, gather(node, &counts, &order, 0)?);
        kinds = gather(node, &renumbered, &kinds, 0)?;
    }
    let mut outputs = vec![gather(node, &input, &firsts, axis)?];
    outputs.extend([firsts, kinds, counts].map(|numbers| numbers.cast(at, Element::I64)));
    Ok(outputs)
}

fn positions(at: Builder, count: Size) -> Tensor {
    Tensor::generate(at, Element::I32, &[count], |at, indices| {
        Element::I32.of_index(at, indices[0])
    })
}

/// The vector that has each of `values` at its one of `places`, which are a permutation.
fn placed(at: Builder, values: &Tensor, places: &Tensor) -> Tensor {
    Tensor::splat(at, values.element, &values.sizes, 0.0).scatter(
        at,
        (places, values),
        |_, _, new| new,
    )
}

/// The numbers of the rows of a matrix in lexical order: by the last column first, and so on.
fn order_of_rows(at: Builder, rows: &Tensor) -> Tensor {
    let (count, width) = (rows.sizes[0], rows.sizes[1]);
    if width == 1 {
        let [_, order] = rows.reshape(at, &[count]).top(at, 0, count, false);
        return order;
    }
    let start = positions(at, count);
    let bounds = [at.index(0), width.value(at), at.index(1)];
    let sorts = at.for_loop(bounds, &[start.value], |at, done, carried| {
        let order = Tensor { value: carried[0], ..start.clone() };
        let column = at.sub((width - 1).value(at), done);
        let keys =
            order.apply(at, rows.element, |at, row| rows.read(at, &[at.as_index(row), column]));
        let [_, moves] = keys.top(at, 0, count, false);
        vec![moves.apply(at, order.element, |at, from| order.read(at, &[at.as_index(from)])).value]
    });
    Tensor { value: sorts.result(0), ..start }
}

/// Whether each row, in `order`, differs from the one before. As in NumPy, NaN equals NaN.
fn starts_of_runs(at: Builder, rows: &Tensor, order: &Tensor) -> Tensor {
    let is_first = Tensor::generate(at, Element::Bool, &order.sizes, |at, indices| {
        at.compare(Compare::Eq, indices[0], at.index(0))
    });
    let operands = [order.each(), Tensor::loops(at, 1, &rows.sizes[1..])];
    is_first.fold(at, (2, dims([0])), &operands, |at, differs, x| {
        let (loops, one) = (counters(at, 0..2), at.index(1));
        let before = order.read(at, &[at.sub(at.apply("arith.maxui", &[loops[0], one]), one)]);
        let [a, b] = [x[0], before].map(|row| rows.read(at, &[at.as_index(row), loops[1]]));
        let is_other = match rows.element.is_float() {
            true => {
                let [a_is_number, b_is_number] = [a, b].map(|it| at.compare_floats("ord", it, it));
                let has_number = at.apply("arith.ori", &[a_is_number, b_is_number]);
                at.all([at.compare_floats("une", a, b), has_number])
            }
            false => at.compare(Compare::Ne, a, b),
        };
        at.apply("arith.ori", &[differs, is_other])
    })
}
