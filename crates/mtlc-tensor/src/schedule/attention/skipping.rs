//! Skips the tiles of keys that a mask hides, without changing any result.
//!
//! A tile is put off if its corners look masked. Afterwards the threadgroup proves that those tiles
//! add nothing: their keys and values are finite, and no score that such keys allow would lift a
//! logit near its row's largest. If that fails, it computes them after all. So any mask may skip,
//! computed or stored, and NaN and rows without a visible key come out as they would otherwise.

use mtlc_ir::{Builder, Value};

use super::{
    product::{Shape, Slab},
    task::{Clamped, Task},
};
use crate::{
    analysis::Index,
    schedule::{Writer, team::Team},
};

/// A logit of at most this for a score of zero looks masked.
const MASKED: f64 = -1000.0;
/// `exp` of anything less is zero in `f32`.
const UNDERFLOW: f64 = -105.0;
/// What rounding may add to a score, or take from its bound.
const MARGIN: f64 = 1.02;

pub struct Skipping<'a> {
    task: &'a Task<'a>,
    shape: &'a Shape,
    slabs: &'a [Slab<'a>; 3],
    /// All threads.
    group: Team,
    extremes: &'static [f64],
}

impl<'a> Skipping<'a> {
    /// `None` where there is no mask, or too few keys to gain anything.
    pub fn new(
        task: &'a Task<'a>,
        shape: &'a Shape,
        slabs: &'a [Slab<'a>; 3],
        group: Team,
    ) -> Option<Self> {
        let is_long = task.sizes.keys.as_constant().is_none_or(|keys| keys > 2 * shape.tile[1]);
        let extremes = task.problem.attention.extremes.filter(|_| is_long)?;
        Some(Self { task, shape, slabs, group, extremes })
    }

    /// Calls `round` for each tile that counts. The state starts with `rows` largest logits.
    pub fn run(
        &self,
        writer: &mut Writer<'_>,
        initial: &[Value],
        rows: usize,
        round: impl Fn(&mut Writer<'_>, Index, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let boolean = writer.builder.context().integer(1);
        let start = [initial, &[writer.builder.int(boolean, 1)]].concat();
        let mut state = writer.count_loop(&2.into(), &start, |writer, pass, carried| {
            let is_first = writer.is_zero(&pass).expect("there are two passes");
            update(writer, carried[initial.len()], carried, |writer| {
                let state = &carried[..initial.len()];
                let state = self.each_tile(writer, Some(is_first), state, &round);
                let done = [writer.builder.int(boolean, 0)];
                let goes_on = update(writer, is_first, &done, |writer| {
                    vec![self.may_matter(writer, &state[..rows])]
                });
                [state, goes_on].concat()
            })
        });
        state.pop();
        state
    }

    /// Calls `body` for the tiles that look masked, or for the others if `takes_visible` holds.
    fn each_tile(
        &self,
        writer: &mut Writer<'_>,
        takes_visible: Option<Value>,
        initial: &[Value],
        body: impl FnOnce(&mut Writer<'_>, Index, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        self.task.each_round(writer, self.shape.tile[1], initial, |writer, tile, state| {
            let is_masked = self.looks_masked(writer, &tile);
            let other = |visible| writer.builder.apply("arith.xori", &[is_masked, visible]);
            let is_taken = takes_visible.map_or(is_masked, other);
            update(writer, is_taken, state, |writer| body(writer, tile, state))
        })
    }

    fn looks_masked(&self, writer: &mut Writer<'_>, tile: &Index) -> Value {
        let (builder, task, [rows, keys]) = (writer.builder, self.task, self.shape.tile);
        let zero = builder.zero(builder.context().f32());
        let corners =
            [[0, 0], [0, keys - 1], [rows - 1, 0], [rows - 1, keys - 1]].map(|[row, key]| {
                let row = writer.clamp(&(&task.corner[0] + row), &task.sizes.rows);
                let key = writer.clamp(&(tile * keys + key), &task.sizes.keys);
                let logit = writer.forgetting(|writer| task.logit(writer, &row, &key, zero));
                builder.compare_floats("ole", logit, builder.float(zero.ty(), MASKED))
            });
        builder.all(corners)
    }

    /// Whether a tile that was put off may change a result, given each row's `largest` logit.
    fn may_matter(&self, writer: &mut Writer<'_>, largest: &[Value]) -> Value {
        let (builder, [queries, keys, values]) = (writer.builder, self.slabs);
        let (task, length) = (self.task, self.shape.tile[1]);
        let number = |number: f64| builder.float(largest[0].ty(), number);
        let depth = writer.analysis.algebra.divide_up(&task.sizes.depth, self.shape.depth);
        let start = [number(0.0)];
        let of_keys = self.each_tile(writer, None, &start, |writer, tile, before| {
            let first = tile * length;
            let of_keys = self.squares(writer, keys, [&first, &0.into()], &depth);
            let steps = (length / self.shape.depth).into();
            let of_values = self.squares(writer, values, [&task.corner[1], &first], &steps);
            let builder = writer.builder;
            let both = unless_infinite(
                builder,
                of_keys,
                builder.apply("arith.addf", &[of_keys, of_values]),
            );
            vec![builder.apply("arith.maxnumf", &[before[0], both])]
        });
        let of_queries = self.squares(writer, queries, [&task.corner[0], &0.into()], &depth);
        let least = largest.iter().copied().reduce(|a, b| builder.apply("arith.minnumf", &[a, b]));
        let negated = builder.apply("arith.negf", &[least.expect("a block has rows")]);
        let own = [of_keys[0], unless_infinite(builder, of_queries, of_queries), negated];
        let all = self.group.combine(writer, "arith.maxnumf", &own);

        // No score exceeds the length of its query times that of its key.
        let lengths = [all[0], all[1]].map(|square| builder.apply("math.sqrt", &[square]));
        let shares = number(((queries.sharers * keys.sharers) as f64).sqrt() * MARGIN);
        let bound = builder
            .apply("math.fma", &[builder.apply("arith.mulf", &lengths), shares, number(1.0)]);
        let is_finite = builder.compare_floats("olt", bound, number(f64::INFINITY));
        let is_safe = self.each_tile(writer, None, &[is_finite], |writer, tile, is_safe| {
            self.stays_low(writer, &(tile * length), [bound, all[2]], is_safe)
        });
        let own = builder.select(is_safe[0], number(0.0), number(1.0));
        let any = self.group.combine(writer, "arith.maxnumf", &[own]);
        builder.compare_floats("ogt", any[0], number(0.0))
    }

    /// The sum of the squares of what the thread would fetch in `steps` steps from `corner` on.
    fn squares(
        &self,
        writer: &mut Writer<'_>,
        slab: &Slab<'_>,
        corner: [&Index; 2],
        steps: &Index,
    ) -> Value {
        let zero = writer.builder.zero(writer.builder.context().f32());
        let step = |writer: &mut Writer<'_>, step: Index, total: &[Value]| {
            let values = slab.fetch(writer, [corner[0], &(corner[1] + step * self.shape.depth)]);
            let builder = writer.builder;
            let wide = values.into_iter().map(|value| builder.convert_float(value, zero.ty()));
            vec![wide.fold(total[0], |total, it| builder.apply("math.fma", &[it, it, total]))]
        };
        match steps.as_constant() {
            Some(steps @ ..=4) => writer.unrolled_loop(steps, &[zero], step)[0],
            _ => writer.count_loop(steps, &[zero], step)[0],
        }
    }

    /// Whether `so_far` holds, and the thread's share of the tile at `first` has only logits that
    /// vanish for every score up to `bound`. `lift` is the least of the largest logits, negated.
    fn stays_low(
        &self,
        writer: &mut Writer<'_>,
        first: &Index,
        [bound, lift]: [Value; 2],
        so_far: &[Value],
    ) -> Vec<Value> {
        let (task, [rows, keys], thread) = (self.task, self.shape.tile, writer.thread.clone());
        let width = if task.sizes.keys.exactly_over(4).is_some() { 4 } else { 1 };
        let runs = rows * keys / width;
        let all = writer.stride_loop(
            [&thread, &runs.into()],
            self.group.threads,
            so_far,
            |writer, run, so_far| {
                let [row, key] = writer.coordinates(&run, [rows, keys / width].map(Into::into));
                let row = writer.clamp(&(&task.corner[0] + row), &task.sizes.rows);
                let key = writer.analysis.algebra.divide(first, &width.into()) + key;
                let key = Clamped::new(writer, &key, width, &task.sizes.keys).index;
                let (builder, mut conditions) = (writer.builder, so_far.to_vec());
                for &sign in self.extremes {
                    let score =
                        builder.apply("arith.mulf", &[bound, builder.float(bound.ty(), sign)]);
                    let logits = writer.forgetting(|writer| {
                        writer.for_lanes(width, |writer| task.logit(writer, &row, &key, score))
                    });
                    conditions.extend(logits.into_iter().map(|logit| {
                        let gap = builder.apply("arith.addf", &[logit, lift]);
                        builder.compare_floats("olt", gap, builder.float(gap.ty(), UNDERFLOW))
                    }));
                }
                vec![builder.all(conditions)]
            },
        );
        all.results()
    }
}

/// What `change` gives if `condition` holds, and else `state`.
fn update(
    writer: &mut Writer<'_>,
    condition: Value,
    state: &[Value],
    change: impl FnOnce(&mut Writer<'_>) -> Vec<Value>,
) -> Vec<Value> {
    let (types, mut change) = (Vec::from_iter(state.iter().map(|it| it.ty())), Some(change));
    writer.branch(condition, &types, |writer, holds| match change.take_if(|_| holds) {
        Some(change) => change(writer),
        None => state.to_vec(),
    })
}

/// `value` if `squares` is finite, and else infinity, which a maximum keeps.
fn unless_infinite(builder: Builder, value: Value, squares: Value) -> Value {
    let infinity = builder.float(value.ty(), f64::INFINITY);
    builder.select(builder.compare_floats("olt", squares, infinity), value, infinity)
}
