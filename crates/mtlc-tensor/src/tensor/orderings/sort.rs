//! `tm_tensor.sort` and `tm_tensor.topk`: positions are put in order, and then the operands gathered.

use mtlc_ir::{
    Builder, Compare, Op, Result, Value,
    shaped::{Mixed, Slice},
};

use super::{
    Operands, along,
    comparator::Comparator,
    in_order,
    runs::{InRow, Rows, Sorted},
    with, without,
};
use crate::{
    analysis::{Form, Generic},
    tensor::{
        before_reshapes, build,
        ranks::{self, Ranking},
    },
};

/// The order of each row by several ranks: by the least important word first, and so on.
struct Order(Vec<Sorted>);

impl Order {
    /// Each of `keys` is a number of words, and a rank of that many. The first matters most.
    fn by(
        builder: Builder,
        rows: &Rows,
        wanted: Option<i64>,
        keys: &[(usize, Box<InRow<'_>>)],
    ) -> Self {
        let words = keys.iter().flat_map(|(count, rank)| (0..*count).map(move |word| (word, rank)));
        let mut order = Self(Vec::new());
        for (number, (word, rank)) in Vec::from_iter(words).into_iter().enumerate().rev() {
            let sorted =
                Sorted::by(builder, rows, wanted.filter(|_| number == 0), &|at, row, place| {
                    let rank = rank(at, row, order.position(at, row, place));
                    if rank.ty().integer_width() == Some(32) {
                        rank
                    } else {
                        ranks::halves(at, rank)[word]
                    }
                });
            order.0.push(sorted);
        }
        order
    }

    /// The position of the element that comes at `place`.
    fn position(&self, builder: Builder, row: &[Value], place: Value) -> Value {
        self.0.iter().rfold(place, |place, sorted| sorted.at(builder, row, place)[1])
    }
}

pub fn rewrite_sort(builder: Builder, op: &Operands) -> Result<Vec<Value>> {
    let (&[], tensors @ &[first, ..]) = (&op.inputs[..], &op.outputs[..]) else {
        return Err(op.error("takes no inputs, and at least one output"));
    };
    let (axis, mut sizes) = (op.axis(first)?, builder.sizes(first));
    tensors[1..].iter().try_for_each(|&other| op.agree(builder, &builder.sizes(other), &sizes))?;
    let elements = Vec::from_iter(tensors.iter().flat_map(|tensor| [tensor.ty().element(); 2]));
    let region = op.region(&elements, builder.context().integer(1))?;
    let Some(comparator) = Comparator::of(region) else {
        return Ok(in_order::sort(builder, tensors, axis, region));
    };

    let elements = |at: Builder, row: &[Value], position: Value| {
        Vec::from_iter(tensors.iter().map(|&tensor| along(at, (tensor, axis), row, position)))
    };
    let rows = Rows { batch: without(&sizes, axis), length: sizes[axis] };
    let wanted = wanted_places(op, axis);
    let order = Order::by(builder, &rows, wanted, &keys(&comparator, &elements));
    let mut types = op.op.result_types();
    if let Some(wanted) = wanted {
        sizes[axis] = match sizes[axis].constant_int() {
            Some(length) => builder.index(length.min(wanted)),
            None => builder.apply("arith.minui", &[sizes[axis], builder.index(wanted)]),
        };
        for ty in &mut types {
            *ty = ty.element().tensor(&with(
                &without(&ty.shape(), axis),
                axis,
                sizes[axis].constant_int(),
            ));
        }
    }
    Ok(build::generate_all(builder, &types, &sizes, |at, indices| {
        let row = without(indices, axis);
        elements(at, &row, order.position(at, &row, indices[axis]))
    }))
}

/// The outputs hold the best values so far, and their indices. Of equal values, the one with the
/// lower index is the better.
pub fn rewrite_topk(builder: Builder, op: &Operands) -> Result<Vec<Value>> {
    let (&[values, ref given @ ..], &[best, best_indices]) = (&op.inputs[..], &op.outputs[..])
    else {
        return Err(op.error("takes values and maybe indices, and has two outputs"));
    };
    let (axis, element, index) =
        (op.axis(values)?, values.ty().element(), best_indices.ty().element());
    op.require(best.ty().element() == element, "needs values of one element type")?;
    let are_indices = given.len() < 2 && given.iter().all(|it| it.ty().element() == index);
    let is_wide = index.integer_width().is_some_and(|width| (32..=64).contains(&width));
    op.require(are_indices && is_wide, "needs indices of one type, i32 or i64")?;
    let (sizes, best_sizes) = (builder.sizes(values), builder.sizes(best));
    given.iter().try_for_each(|&indices| op.agree(builder, &builder.sizes(indices), &sizes))?;
    op.agree(builder, &builder.sizes(best_indices), &best_sizes)?;
    let rows = Rows { batch: without(&sizes, axis), length: sizes[axis] };
    let count = best_sizes.get(axis).copied().unwrap_or(rows.length);
    op.agree(builder, &best_sizes, &with(&rows.batch, axis, count))?;
    let region = op.region(&[element; 2], builder.context().integer(1))?;

    let entry = |at: Builder, row: &[Value], position: Value| {
        let index = match given.first() {
            Some(&indices) => along(at, (indices, axis), row, position),
            None => at.value("arith.index_cast", &[position], index),
        };
        vec![along(at, (values, axis), row, position), index]
    };
    let is_plain = |comparator: &Comparator| {
        comparator.is_strict
            && comparator.keys.len() == 1
            && op.outputs.iter().all(|&it| is_uniform(it))
    };
    let Some(comparator) = Comparator::of(region).filter(is_plain) else {
        return Ok(in_order::topk(
            builder,
            [best, best_indices],
            axis,
            (rows.length, &entry),
            region,
        ));
    };
    let value =
        |at: Builder, row: &[Value], position: Value| entry(at, row, position)[..1].to_vec();
    let mut keys = keys(&comparator, &value);
    if !given.is_empty() {
        let ranking = Ranking { is_unsigned: false, is_reversed: false, is_nan_highest: false };
        let rank = move |at: Builder, row: &[Value], position: Value| {
            ranking.rank(at, entry(at, row, position)[1])
        };
        keys.extend(Ranking::words(index).map(|words| (words, Box::new(rank) as _)));
    }
    let order = Order::by(builder, &rows, count.constant_int(), &keys);
    let types = op.op.result_types();
    Ok(build::generate_all(builder, &types, &best_sizes, |at, indices| {
        let (row, place) = (without(indices, axis), indices[axis]);
        let old = [best, best_indices].map(|tensor| build::extract(at, tensor, indices));
        let choose = |at: Builder, has_entry: bool| {
            if !has_entry {
                return old.to_vec();
            }
            let new = entry(at, &row, order.position(at, &row, place));
            let [own, other] = [new[0], old[0]].map(|value| comparator.rank(at, 0, &[value]));
            let is_earlier = at.compare(Compare::Slt, new[1], old[1]);
            let is_equal = at.compare(Compare::Eq, own, other);
            let wins = at.select(is_equal, is_earlier, at.compare(Compare::Ult, own, other));
            new.into_iter().zip(old).map(|(new, old)| at.select(wins, new, old)).collect()
        };
        at.if_else(at.compare(Compare::Ult, place, rows.length), &[element, index], choose)
            .results()
    }))
}

/// The ranks by which `comparator` orders the `elements` at each position.
fn keys<'a>(
    comparator: &'a Comparator,
    elements: &'a impl Fn(Builder, &[Value], Value) -> Vec<Value>,
) -> Vec<(usize, Box<InRow<'a>>)> {
    let key = |(number, (value, _)): (usize, &(Value, Ranking))| {
        let rank = move |at: Builder, row: &[Value], position: Value| {
            comparator.rank(at, number, &elements(at, row, position))
        };
        Some((Ranking::words(value.ty())?, Box::new(rank) as _))
    };
    comparator.keys.iter().enumerate().filter_map(key).collect()
}

/// How many places along `axis` of a sort's results are used, if only slices that end there use
/// them. That is how exporters write top-k. Those who ask for a size get it from the operand.
fn wanted_places(op: &Operands, axis: usize) -> Option<i64> {
    let end = |(user, _): (Op, usize)| {
        let slice = user.is("tensor.extract_slice").then(|| Slice::of(user))?;
        match [slice.offsets[axis], slice.sizes[axis], slice.strides[axis]] {
            [Mixed::Static(offset), Mixed::Static(size), Mixed::Static(1)] => {
                offset.checked_add(size)
            }
            _ => None,
        }
    };
    let mut ends = Vec::new();
    for (result, &operand) in op.op.results().into_iter().zip(&op.outputs) {
        let (sizes, others): (Vec<_>, Vec<_>) =
            result.uses().into_iter().partition(|(user, _)| user.is("tensor.dim"));
        sizes.into_iter().for_each(|(user, _)| user.set_operand(0, operand));
        ends.extend(others.into_iter().map(end));
    }
    ends.into_iter().collect::<Option<Vec<i64>>>()?.into_iter().max()
}

/// Whether all elements of `tensor` are sure to be the same.
fn is_uniform(tensor: Value) -> bool {
    let tensor = before_reshapes(tensor);
    let is_fill = |generic: Generic| {
        let value = generic.yielded()[tensor.number()];
        generic.form == Form::Map
            && (0..generic.loop_count).all(|dim| !generic.varies_with(value, dim))
    };
    tensor
        .defining_op()
        .is_some_and(|op| op.is("tensor.empty") || Generic::of(op).is_some_and(is_fill))
}
