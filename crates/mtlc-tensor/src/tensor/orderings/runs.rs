//! The stable order of each row by a word of 32 bits.
//!
//! A word joined with its position is a key that no other equals, so any way to sort keys is stable.
//! A threadgroup sorts a run of them. Longer rows then merge their runs in pairs, or, where only the
//! first few keys are wanted, sort the first few of each run again.

use mtlc_ir::{AffineExpr, Builder, Compare, Value, conventions::INLINE};

use crate::{
    analysis::{LONGEST_RUN, Ordering, SHORTEST_RUN},
    tensor::{
        build::{self, dims},
        ranks,
    },
};

/// Gives a value for the indices of a row and a position in it.
pub type InRow<'a> = dyn Fn(Builder, &[Value], Value) -> Value + 'a;

/// Rows of one length.
pub struct Rows {
    /// The sizes of the axes that count the rows.
    pub batch: Vec<Value>,
    pub length: Value,
}

/// The positions of each row in order, or at least the first `wanted` of them.
pub struct Sorted(Value);

impl Sorted {
    pub fn by(builder: Builder, rows: &Rows, wanted: Option<i64>, word: &InRow<'_>) -> Self {
        let kept = wanted.filter(|&wanted| wanted <= LONGEST_RUN / 2).map(|wanted| wanted.max(1));
        let key = |at: Builder, row: &[Value], position: Value| {
            ranks::join(at, [word(at, row, position), ranks::word(at, position)])
        };
        let runs = sort_runs(builder, rows, kept, &key);
        let runs = match kept {
            Some(kept) => keep_first(builder, &rows.batch, runs, kept),
            None => merge_all(builder, &rows.batch, runs),
        };
        Self(joined(builder, runs))
    }

    /// The word and the position that come at `place` in a row.
    pub fn at(&self, builder: Builder, row: &[Value], place: Value) -> [Value; 2] {
        let [word, position] = ranks::halves(builder, read(builder, self.0, row, place));
        [word, builder.as_index(position)]
    }
}

/// Cuts the rows into runs, and sorts those. The result has an axis for the runs, and one for the
/// keys of each: all, or the first `kept`. The highest key fills the last run.
fn sort_runs(builder: Builder, rows: &Rows, kept: Option<i64>, key: &InRow<'_>) -> Value {
    let shortest = (kept.unwrap_or(0).max(SHORTEST_RUN) as u64).next_power_of_two() as i64;
    let lengths = (shortest.ilog2()..LONGEST_RUN.ilog2()).map(|exponent| 1 << exponent);
    let (run, count) = match rows.length.constant_int() {
        Some(length) => {
            let run = lengths.into_iter().find(|&run| length <= run).unwrap_or(LONGEST_RUN);
            (builder.index(run), builder.index((length + run - 1) / run))
        }
        None => {
            let longest = builder.index(LONGEST_RUN);
            let shorten = |run: Value, shorter: i64| {
                let shorter = builder.index(shorter);
                builder.select(builder.compare(Compare::Ule, rows.length, shorter), shorter, run)
            };
            let rounded = builder.add(rows.length, builder.index(LONGEST_RUN - 1));
            (
                lengths.rev().fold(longest, shorten),
                builder.apply("arith.divui", &[rounded, longest]),
            )
        }
    };
    let is_whole = builder
        .mul(run, count)
        .constant_int()
        .is_some_and(|it| Some(it) == rows.length.constant_int());
    let keys = generate_keys(builder, &rows.batch, [count, run], |at, row, [number, place]| {
        let position = at.add(at.mul(number, run), place);
        match is_whole {
            true => key(at, row, position),
            false => or_highest(at, [position, rows.length], |position| key(at, row, position)),
        }
    });
    sort(builder, Ordering::Sort, keys, kept.map_or(run, |kept| builder.index(kept)))
}

/// Sorts the `kept` keys of all `runs` of a row again and again, until it has one run.
fn keep_first(builder: Builder, batch: &[Value], mut runs: Value, kept: i64) -> Value {
    let step = |at: Builder, runs: Value| {
        let keys = joined(at, runs);
        let rows = Rows { batch: batch.to_vec(), length: at.size(keys, batch.len()) };
        sort_runs(at, &rows, Some(kept), &|at, row, position| read(at, keys, row, position))
    };
    while runs.ty().shape()[batch.len()] > Some(1) {
        runs = step(builder, runs);
    }
    if runs.ty().shape()[batch.len()].is_some() {
        return runs;
    }
    let has_several = |at: Builder, runs: &[Value]| {
        at.compare(Compare::Ugt, at.size(runs[0], batch.len()), at.index(1))
    };
    builder.while_loop(&[runs], has_several, |at, runs| vec![step(at, runs[0])]).result(0)
}

/// Merges the `runs` of each row into one. A loop on the host does so with a single kernel.
fn merge_all(builder: Builder, batch: &[Value], runs: Value) -> Value {
    let count = builder.size(runs, batch.len());
    if count.constant_int().is_some_and(|count| count <= 1) {
        return runs;
    }
    let has_several = |at: Builder, carried: &[Value]| at.compare(Compare::Ult, carried[1], count);
    let step = |at: Builder, carried: &[Value]| {
        let merged = merge(at, batch, carried[0], [count, carried[1]]);
        vec![at.cast("tensor.cast", merged, runs.ty()), at.mul(carried[1], at.index(2))]
    };
    builder.while_loop(&[runs, builder.index(1)], has_several, step).result(0)
}

/// Of the `count` runs of a row, each `sorted` many are in order. This puts twice as many in order.
///
/// A search finds how many keys of each half come before a run of the result. Of the keys that follow
/// in one half, and those in the other backwards, the lesser ones are then the keys of that run.
fn merge(builder: Builder, batch: &[Value], runs: Value, [count, sorted]: [Value; 2]) -> Value {
    let (keys, run) = (joined(builder, runs), builder.index(LONGEST_RUN));
    // Where the first half starts, where the second starts, and where that ends.
    let halves = |at: Builder, number: Value| {
        let first = at.sub(number, at.apply("arith.remui", &[number, at.mul(sorted, at.index(2))]));
        let next = |start: Value| at.apply("arith.minui", &[at.add(start, sorted), count]);
        [first, next(first), next(next(first))].map(|number| at.mul(number, run))
    };
    let sizes = [batch, &[count]].concat();
    let ty = build::tensor_type(builder.context().integer(32), &sizes);
    let crossings = build::generate(builder, ty, &sizes, |at, indices| {
        let (row, number) = (&indices[..batch.len()], indices[batch.len()]);
        let ([first, second, end], start) = (halves(at, number), at.mul(number, run));
        // With the first half taken up to `place`, the second is taken up to `sum - place`.
        let sum = at.add(start, second);
        let bounds = [
            at.apply("arith.maxsi", &[first, at.sub(start, at.sub(end, second))]),
            at.apply("arith.minui", &[start, second]),
        ];
        ranks::word(
            at,
            search(at, bounds, |at, place| {
                let other = at.sub(at.sub(sum, place), at.index(1));
                let [own, other] = [place, other].map(|place| read(at, keys, row, place));
                at.compare(Compare::Ule, own, other)
            }),
        )
    });
    crossings
        .defining_op()
        .into_iter()
        .for_each(|op| op.set_attr(INLINE, op.context().unit_attr()));
    let lesser = generate_keys(builder, batch, [count, run], |at, row, [number, place]| {
        let ([_, second, end], crossing) =
            (halves(at, number), at.as_index(read(at, crossings, row, number)));
        let other = at.sub(at.add(at.mul(number, run), second), crossing);
        let backwards = at.add(other, at.sub(at.index(LONGEST_RUN - 1), place));
        let both = [[at.add(crossing, place), second], [backwards, end]];
        at.apply(
            "arith.minui",
            &both.map(|it| or_highest(at, it, |place| read(at, keys, row, place))),
        )
    });
    sort(builder, Ordering::Merge, lesser, run)
}

/// The first place from `low` up to `high` that is not `is_early`. All before it are, and none after.
fn search(
    builder: Builder,
    [low, high]: [Value; 2],
    is_early: impl Fn(Builder, Value) -> Value,
) -> Value {
    // Each round waits for memory once, however many places it tries.
    const SHARES: i64 = 4;
    let goes_on = |at: Builder, ends: &[Value]| at.compare(Compare::Ult, ends[0], ends[1]);
    let narrow = |at: Builder, ends: &[Value]| {
        let (length, shares) = (at.sub(ends[1], ends[0]), at.index(SHARES));
        let (mut low, mut high) = (ends[0], ends[1]);
        for share in 1..SHARES {
            let offset = at.apply("arith.divui", &[at.mul(length, at.index(share)), shares]);
            let place = at.add(ends[0], offset);
            let is_early = is_early(at, place);
            low = at.select(is_early, at.add(place, at.index(1)), low);
            high = at.select(is_early, high, at.apply("arith.minui", &[place, high]));
        }
        vec![low, high]
    };
    builder.while_loop(&[low, high], goes_on, narrow).result(0)
}

/// The first `kept` keys of each run of `keys`, in order.
fn sort(builder: Builder, ordering: Ordering, keys: Value, kept: Value) -> Value {
    let (mut sizes, rank) = (builder.sizes(keys), keys.ty().rank());
    sizes[rank - 1] = kept;
    let result = build::empty(builder, build::tensor_type(keys.ty().element(), &sizes), &sizes);
    let init = (result, [dims(0..rank - 1), vec![AffineExpr::Constant(0)]].concat());
    super::generic(builder, (ordering, rank), &[(keys, dims(0..rank))], init, |_, x| x[0]).result(0)
}

/// For each row, so many runs of so many keys. `key` gets the number of the run and the place in it.
fn generate_keys(
    builder: Builder,
    batch: &[Value],
    runs: [Value; 2],
    key: impl FnOnce(Builder, &[Value], [Value; 2]) -> Value,
) -> Value {
    let (sizes, rank) = ([batch, &runs].concat(), batch.len());
    let ty = build::tensor_type(builder.context().integer(64), &sizes);
    build::generate(builder, ty, &sizes, |at, indices| {
        key(at, &indices[..rank], [indices[rank], indices[rank + 1]])
    })
}

/// The `key` at `position` if that is before `end`, and else the highest. It needs no branch, so
/// that a thread's reads overlap.
fn or_highest(
    builder: Builder,
    [position, end]: [Value; 2],
    key: impl FnOnce(Value) -> Value,
) -> Value {
    let key = key(builder.apply("arith.minui", &[position, builder.sub(end, builder.index(1))]));
    builder.select(builder.compare(Compare::Ult, position, end), key, builder.int(key.ty(), -1))
}

/// The `runs` of each row, one after another.
fn joined(builder: Builder, runs: Value) -> Value {
    let last = runs.ty().rank() - 1;
    let groups = (0..last - 1).map(|axis| vec![axis]).chain([vec![last - 1, last]]);
    build::collapse(builder, runs, &Vec::from_iter(groups))
}

fn read(builder: Builder, tensor: Value, row: &[Value], position: Value) -> Value {
    super::along(builder, (tensor, row.len()), row, position)
}
