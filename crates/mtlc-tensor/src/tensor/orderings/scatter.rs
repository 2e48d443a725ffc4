//! Scatters. Updates of one element take effect in their order, even where the op promises that
//! there are none: torch-mlir makes that promise for every `index_put`.

use mtlc_ir::{AffineExpr, Block, Builder, Compare, Op, Result, Value};
use mtlc_kernel::faults::{Check, OUT_OF_BOUNDS};

use super::{
    Operands,
    runs::{Rows, Sorted},
};
use crate::{
    analysis::{Generic, Ordering},
    globals::Global,
    tensor::{
        before_reshapes,
        build::{self, dims},
    },
};

struct Scatter {
    target: Value,
    updates: Value,
    /// Its last axis holds coordinates. The others are the first axes of `updates`.
    coordinates: Value,
    /// The axis of `target` for each coordinate.
    indexed: Vec<usize>,
    /// The axis of `target` along which each of the other axes of `updates` runs.
    spanned: Vec<usize>,
    /// It takes an update and the element so far. Without it, the update replaces that.
    combiner: Option<Block>,
}

pub fn of_tensor_dialect(builder: Builder, op: Op) -> Value {
    let [updates, target, coordinates] = [0, 1, 2].map(|position| op.operand(position));
    let indexed = Vec::from_iter(op.ints("scatter_dims").into_iter().map(|axis| axis as usize));
    let batch = coordinates.ty().rank() - 1;
    let keeps_axes = updates.ty().rank() == batch + target.ty().rank();
    let spanned = (0..target.ty().rank()).filter(|axis| keeps_axes || !indexed.contains(axis));
    let spanned: Vec<usize> = spanned.collect();
    let spans =
        spanned.iter().map(|&axis| (!indexed.contains(&axis)).then(|| builder.size(target, axis)));
    let wanted = builder.sizes(coordinates).into_iter().take(batch).map(Some).chain(spans);
    for (size, wanted) in builder.sizes(updates).into_iter().zip(wanted) {
        let agrees = builder.compare(Compare::Eq, size, wanted.unwrap_or(size));
        builder.assert(agrees, "the sizes of this op's operands do not agree");
    }
    Scatter { target, updates, coordinates, indexed, spanned, combiner: None }.write(builder)
}

pub fn rewrite(builder: Builder, op: &Operands) -> Result<Vec<Value>> {
    let (&[updates, coordinates], &[target]) = (&op.inputs[..], &op.outputs[..]) else {
        return Err(op.error("takes updates and indices, and has one output"));
    };
    let (rank, element) = (target.ty().rank(), target.ty().element());
    let indexed = Vec::from_iter(op.op.ints("dimension_map").into_iter().map(|axis| axis as usize));
    let is_new_axis =
        |(number, axis): (usize, &usize)| *axis < rank && !indexed[..number].contains(axis);
    op.require(
        indexed.iter().enumerate().all(is_new_axis),
        "needs a `dimension_map` of distinct axes",
    )?;
    let has_rows =
        matches!(coordinates.ty().shape()[..], [_, Some(depth)] if depth == indexed.len() as i64);
    let are_integers = coordinates.ty().element().integer_width().is_some_and(|width| width <= 64);
    op.require(
        has_rows && are_integers,
        "needs indices with an integer for each update and each entry of `dimension_map`",
    )?;
    let first = (rank + 1).checked_sub(updates.ty().rank()).filter(|&first| first <= rank);
    let first = first.filter(|&first| (0..first).all(|axis| indexed.contains(&axis)));
    let first = first.ok_or_else(|| {
        op.error("needs an index or an axis of the updates for each axis of its output")
    })?;
    op.require(updates.ty().element() == element, "needs updates of the output's element type")?;
    op.agree(builder, &[builder.size(updates, 0)], &[builder.size(coordinates, 0)])?;
    for axis in (first..rank).filter(|axis| !indexed.contains(axis)) {
        let sizes = [builder.size(updates, axis + 1 - first), builder.size(target, axis)];
        op.relate(builder, Compare::Ule, sizes)?;
    }
    let (spanned, combiner) = ((first..rank).collect(), Some(op.region(&[element; 2], element)?));
    Ok(vec![Scatter { target, updates, coordinates, indexed, spanned, combiner }.write(builder)])
}

impl Scatter {
    /// Call the last axes of the target that no coordinate moves a row. The updates become a list of
    /// rows, each with the number of the row that it changes.
    fn write(&self, builder: Builder) -> Value {
        let rank = self.target.ty().rank();
        let inner = (0..rank).rev().take_while(|axis| !self.indexed.contains(axis)).count();
        let outer = self.updates.ty().rank() - inner;
        let numbers = listed(builder, self.row_numbers(builder, outer, rank - inner), outer);
        let updates = listed(builder, self.updates, outer);
        let count = builder.size(updates, 0);
        if self.target.ty().element_count() == Some(0) {
            let is_empty = builder.compare(
                Compare::Eq,
                builder.product(&builder.sizes(updates)),
                builder.index(0),
            );
            builder.assert(is_empty, OUT_OF_BOUNDS);
            return self.target;
        }

        let target = writable(builder, self.target);
        let scatter =
            |ordering: Ordering, numbers: Value, body: &dyn Fn(Builder, &[Value]) -> Value| {
                let inputs = [(numbers, dims([0])), (updates, dims(0..=inner))];
                let init = (target, vec![AffineExpr::Constant(0); rank]);
                super::generic(builder, (ordering, 1 + inner), &inputs, init, body)
            };
        let combine = |at: Builder, update: Value, old: Value| {
            self.combiner.map_or(update, |combiner| at.inline(combiner, &[update, old])[0])
        };
        let is_single = count.constant_int().is_some_and(|count| count <= 1);
        let ordering = if is_single { Ordering::DistinctScatter } else { Ordering::Scatter };
        let direct = scatter(ordering, numbers, &|at, x| combine(at, x[1], x[2]));
        let is_free = |it: Generic| !it.accumulators()[0].is_used() || it.atomic_fold().is_some();
        if is_single || Generic::of(direct).is_some_and(is_free) {
            return direct.result(0);
        }
        direct.erase();

        // Sorted by their rows, the updates of each are together, and the first does them all.
        let rows = Rows { batch: Vec::new(), length: count };
        let sorted = Sorted::by(builder, &rows, None, &|at, _, update| {
            build::extract(at, numbers, &[update])
        });
        let firsts = build::generate_like(builder, numbers, |at, place| {
            let one = at.index(1);
            let earlier = at.sub(at.apply("arith.maxui", &[place[0], one]), one);
            let [own, other] = [place[0], earlier].map(|place| sorted.at(at, &[], place)[0]);
            let repeats = at.all([
                at.compare(Compare::Eq, own, other),
                at.compare(Compare::Ne, place[0], earlier),
            ]);
            at.select(repeats, at.int(own.ty(), -1), own)
        });
        let combine_all = |at: Builder, x: &[Value]| {
            let loops = Vec::from_iter((0..=inner).map(|dim| build::loop_counter(at, dim)));
            let goes_on = |at: Builder, carried: &[Value]| {
                let place = at.apply("arith.minui", &[carried[0], at.sub(count, at.index(1))]);
                let is_alike = at.compare(Compare::Eq, sorted.at(at, &[], place)[0], x[0]);
                at.all([is_alike, at.compare(Compare::Eq, place, carried[0])])
            };
            let step = |at: Builder, carried: &[Value]| {
                let indices = [&sorted.at(at, &[], carried[0])[1..], &loops[1..]].concat();
                let update = build::extract(at, updates, &indices);
                vec![at.add(carried[0], at.index(1)), combine(at, update, carried[1])]
            };
            at.while_loop(&[loops[0], x[2]], goes_on, step).result(1)
        };
        scatter(Ordering::DistinctScatter, firsts, &combine_all).result(0)
    }

    /// For each index of the first `outer` axes of the updates, its row-major position in the first
    /// `leading` axes of the target. One that lies outside is a fault, and gets -1.
    fn row_numbers(&self, builder: Builder, outer: usize, leading: usize) -> Value {
        let (context, batch) = (builder.context(), self.coordinates.ty().rank() - 1);
        let (sizes, bounds) =
            (&builder.sizes(self.updates)[..outer], &builder.sizes(self.target)[..leading]);
        let (word, wide) = (context.integer(32), context.integer(64));
        build::generate(builder, build::tensor_type(word, sizes), sizes, |at, indices| {
            let widen = |number: Value| match number.ty().is_index() {
                true => at.value("arith.index_cast", &[number], wide),
                false => at.resize(number, wide, true),
            };
            let mut place = vec![at.zero(wide); leading];
            for (&axis, &index) in self.spanned.iter().zip(&indices[batch..]) {
                place[axis] = widen(index);
            }
            for (&axis, number) in self.indexed.iter().zip(0..) {
                let coordinate = build::extract(
                    at,
                    self.coordinates,
                    &[&indices[..batch], &[at.index(number)]].concat(),
                );
                place[axis] = at.add(place[axis], widen(coordinate));
            }
            let is_inside =
                |&axis: &usize| at.compare(Compare::Ult, place[axis], widen(bounds[axis]));
            let is_inside = at.all(self.indexed.iter().map(is_inside));
            let narrow = |number: Value| at.resize(number, word, true);
            let nest = |outer: Value, (&index, &size): (&Value, &Value)| {
                at.add(at.mul(outer, narrow(widen(size))), narrow(index))
            };
            let number = place.iter().zip(bounds).fold(at.zero(word), nest);
            at.select(
                Check::build(at, is_inside, is_inside, OUT_OF_BOUNDS),
                number,
                at.int(word, -1),
            )
        })
    }
}

/// `tensor`, or a copy if it is the caller's. The launch plan would make that too, but a device's
/// command for it can be several times as slow as a kernel.
fn writable(builder: Builder, tensor: Value) -> Value {
    let source = before_reshapes(tensor);
    let host =
        source.block().parent().filter(|op| op.is("func.func") && source.defining_op().is_none());
    let is_given =
        |host: Op| source.number() + Global::counts(host).0 < host.body().arguments().len();
    if !host.is_some_and(is_given) {
        return tensor;
    }
    let input = (tensor, dims(0..tensor.ty().rank()));
    build::map(builder, tensor.ty(), &builder.sizes(tensor), &[input], |_, elements| elements[0])
}

/// `tensor` with its first `count` axes as one.
fn listed(builder: Builder, tensor: Value, count: usize) -> Value {
    if count == 0 {
        let sizes = [vec![builder.index(1)], builder.sizes(tensor)].concat();
        return build::reshape(
            builder,
            tensor,
            build::tensor_type(tensor.ty().element(), &sizes),
            &sizes,
        );
    }
    let others = (count..tensor.ty().rank()).map(|axis| vec![axis]);
    build::collapse(
        builder,
        tensor,
        &Vec::from_iter([(0..count).collect()].into_iter().chain(others)),
    )
}
