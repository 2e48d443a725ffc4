//! Attention for a few queries, whose time is that of reading the keys and values.
//!
//! Both go from device memory straight to registers, and serve all rows there. A round has three
//! steps, each with its own way of sharing the work: teams multiply keys, a team for each row takes
//! the softmax, and each thread adds some columns of some values.

use mtlc_format::target::Target;
use mtlc_ir::{Result, Type, Value};

use super::{
    layout::Sizes,
    parts::Row,
    task::{Clamped, Operand, Run, Task},
};
use crate::{
    analysis::Index,
    schedule::{Knobs, Writer, power_of_two_above, team::Team, writer::Scratch},
};

/// The threads that share a key.
const KEY_TEAM: i64 = 8;
/// The most elements of queries that are kept in threadgroup memory.
const MOST_KEPT: i64 = 1024;
/// The most sums that pass through threadgroup memory at once.
const MOST_EXCHANGED: i64 = 2048;

#[derive(Clone, Copy)]
pub struct FewRows {
    pub threads: i64,
    pub rows: i64,
    pub columns: i64,
    /// The keys of one round.
    pub keys: i64,
    /// Whether a thread has the registers to load its values together with its keys.
    loads_values_early: bool,
    /// The threads that take the softmax of one row.
    row_team: Team,
}

/// The threadgroup's memory.
struct Shared {
    /// Row by row, as `f32`, with the distance between rows.
    queries: Option<(Scratch, i64)>,
    /// Each thread's share of each score, and in the end its sums.
    shares: Scratch,
    /// For each key the weight in each row; then the factor for each row's sums so far.
    weights: Scratch,
}

impl FewRows {
    pub fn new(sizes: &Sizes, value: Type, target: &Target, knobs: &mut Knobs) -> Result<Self> {
        let [all_rows, columns, depth] =
            [&sizes.rows, &sizes.columns, &sizes.depth].map(Index::as_constant);
        // Rows that one threadgroup cannot hold are shared evenly.
        let most = knobs.power_of_two("tile_m", 4, [1, 8])?;
        let rows = all_rows.map_or(most, |rows| {
            let tiles = (rows + most - 1) / most;
            (rows + tiles - 1) / tiles
        });
        let threads = knobs.power_of_two("threads", 128, [64, 256])?;
        let columns = power_of_two_above(columns.unwrap_or(64)).clamp(16, 128);
        let longest = power_of_two_above(depth.unwrap_or(64)).max(columns);
        let room = MOST_EXCHANGED / KEY_TEAM / power_of_two_above(rows);
        let least = threads / 4.max(columns / 4).min(KEY_TEAM);
        if least > room {
            return Err(knobs.error("there are too many threads for so many rows".to_owned()));
        }
        // A thread holds 32 registers of values of the type `value`, if an M1 has room beside its sums.
        let held = if value.is_f32() || rows * longest > 256 { 32 } else { 64 };
        let keys =
            knobs.power_of_two("tile_n", threads * held / longest, [least, room.min(128)])?;
        let row_team =
            Team::new((threads / power_of_two_above(rows)).min(keys).min(32), threads, target);
        let loads_values_early = held == 64 && rows < 4 && keys * longest <= 32 * threads;
        Ok(Self { threads, rows, columns, keys, loads_values_early, row_team })
    }

    pub fn write(&self, task: &Task<'_>, writer: &mut Writer<'_>) {
        let f32 = writer.builder.context().f32();
        let mut array = |count| {
            let array = writer.threadgroup_array(f32, count);
            writer.holds_vectors(array)
        };
        let pitch = task.sizes.depth.as_constant().map(|depth| (depth + 3) / 4 * 4);
        let pitch = pitch.filter(|pitch| pitch * self.rows <= MOST_KEPT);
        let shared = Shared {
            queries: pitch.map(|pitch| (array(pitch * self.rows), pitch)),
            shares: array(
                (self.rows * self.keys * KEY_TEAM).max(self.exchanged_rows() * self.threads * 4),
            ),
            weights: array((self.keys + 2) * self.pitch()),
        };
        self.keep_queries(task, writer, &shared);

        let width = task.run_along(writer.analysis, Operand::Values, 0).width();
        let across = (self.columns / width).min(self.threads);
        let (thread, runs) = (writer.thread.clone(), self.columns / width / across);
        let [slot, lane] =
            writer.coordinates(&thread, [self.threads / across, across].map(Into::into));
        let first = writer.analysis.algebra.divide(&task.corner[1], &width.into());
        let column = |run| {
            Clamped::new(writer, &(&first + &lane + run * across), width, &task.sizes.columns)
        };
        let columns: Vec<Clamped> = (0..runs).map(column).collect();
        let own_keys: Vec<Index> =
            (0..self.keys).step_by((self.threads / across) as usize).map(|at| &slot + at).collect();

        let Row { largest, sum } = Row::start(writer.builder);
        let initial = [vec![largest], vec![sum; (1 + self.rows * runs * width) as usize]].concat();
        let state = task.each_round(writer, self.keys, &initial, |writer, round, state| {
            let first = round * self.keys;
            let clamp = |key| Clamped::new(writer, &(&first + key), 1, &task.sizes.keys);
            let keys: Vec<Clamped> = own_keys.iter().map(clamp).collect();
            let places =
                || keys.iter().flat_map(|key| columns.iter().map(|it| [&it.index, &key.index]));
            if self.loads_values_early {
                places().for_each(|at| task.prefetch(writer, Operand::Values, at, width));
            }
            self.multiply_keys(task, writer, &shared, &first);
            // The values are on their way during the softmax.
            let fetch = |at| writer.for_lanes(width, |it| task.element(it, Operand::Values, at));
            let values: Vec<Value> = places().flat_map(fetch).collect();
            writer.builder.barrier();
            let before = Row { largest: state[0], sum: state[1] };
            let after = self.softmax(task, writer, &shared, &first, before);
            writer.builder.barrier();

            writer.postpone(&values);
            let (builder, each) = (writer.builder, (runs * width) as usize);
            let scales = self.read_rows(writer, &shared, &self.keys.into());
            let scale = |(at, &total)| builder.apply("arith.mulf", &[total, scales[at / each]]);
            let mut totals: Vec<Value> = state[2..].iter().enumerate().map(scale).collect();
            for ((own, key), values) in own_keys.iter().zip(&keys).zip(values.chunks(each)) {
                let values: Vec<Value> =
                    values.iter().map(|&it| key.or(builder, it, 0.0)).collect();
                let weights = self.read_rows(writer, &shared, own);
                for (at, total) in totals.iter_mut().enumerate() {
                    let terms = [weights[at / each], values[at % each], *total];
                    *total = builder.apply("math.fma", &terms);
                }
            }
            [vec![after.largest, after.sum], totals].concat()
        });

        let sum = self.row_team.combine(writer, "arith.addf", &state[1..2])[0];
        let (row, _, leads) = self.softmax_seat(writer);
        writer.builder.barrier();
        writer.when(leads, |writer| {
            writer.write(shared.weights, &row, state[0]);
            writer.write(shared.weights, &(&row + self.pitch()), sum);
        });
        let totals: Vec<&[Value]> = state[2..].chunks((runs * width) as usize).collect();
        let step = MOST_EXCHANGED / (self.threads * runs * width);
        let step = step.min(self.exchanged_rows()) as usize;
        for (first_row, totals) in (0..).step_by(step).zip(totals.chunks(step)) {
            for (row, totals) in (0..).zip(totals) {
                for (run, totals) in (0..).zip(totals.chunks(width as usize)) {
                    let start = (&slot + row * (self.threads / across)) * self.columns;
                    let at = start + Writer::lane_of(&(&lane + run * across), width);
                    writer.write_lanes(shared.shares, &at, totals);
                }
            }
            writer.builder.barrier();
            self.finish(
                task,
                writer,
                &shared,
                [first_row, totals.len() as i64],
                self.threads / across,
            );
            writer.builder.barrier();
        }
    }

    /// The rows whose sums pass through threadgroup memory together.
    fn exchanged_rows(&self) -> i64 {
        self.rows.min(MOST_EXCHANGED / (self.threads * 4))
    }

    /// The distance between the weights of two keys.
    fn pitch(&self) -> i64 {
        (self.rows + 3) / 4 * 4
    }

    /// The row whose softmax the thread shares, its place in that team, and whether it leads it.
    fn softmax_seat(&self, writer: &mut Writer<'_>) -> (Index, Index, Option<Value>) {
        let (thread, size) = (writer.thread.clone(), self.row_team.size);
        let [row, member] =
            writer.coordinates(&thread, [self.threads / size, size].map(Into::into));
        let conditions = [writer.is_less(&row, &self.rows.into()), writer.is_zero(&member)];
        (row, member, writer.all(&conditions))
    }

    fn row(&self, task: &Task<'_>, writer: &mut Writer<'_>, row: &Index) -> Index {
        writer.clamp(&(&task.corner[0] + row), &task.sizes.rows)
    }

    fn keep_queries(&self, task: &Task<'_>, writer: &mut Writer<'_>, shared: &Shared) {
        let Some((memory, pitch)) = shared.queries else { return };
        let (thread, count) = (writer.thread.clone(), &task.sizes.depth * self.rows);
        let fetch = |writer: &mut Writer<'_>, position: &Index| {
            let sizes = [self.rows.into(), task.sizes.depth.clone()];
            let [row, level] = writer.coordinates(position, sizes);
            let own = self.row(task, writer, &row);
            let query = task.element(writer, Operand::Queries, [&own, &level]);
            (row * pitch + level, writer.builder.convert_float(query, query.ty().context().f32()))
        };
        // All loads come before the first store, so that they are in flight together.
        let firsts = (0..count.as_constant().unwrap_or(0)).step_by(self.threads as usize);
        let load = |first: i64| {
            let position = Clamped::new(writer, &(&thread + first), 1, &count);
            (fetch(writer, &position.index), position.exists)
        };
        for ((slot, query), exists) in Vec::from_iter(firsts.map(load)) {
            writer.when(exists, |writer| writer.write(memory, &slot, query));
        }
        writer.builder.barrier();
    }

    /// Leaves each thread's share of the scores of the keys from `first` on in threadgroup memory.
    fn multiply_keys(
        &self,
        task: &Task<'_>,
        writer: &mut Writer<'_>,
        shared: &Shared,
        first: &Index,
    ) {
        let [along_keys, along_depth] =
            [0, 1].map(|direction| task.run_along(writer.analysis, Operand::Keys, direction));
        let (thread, slots, width) =
            (writer.thread.clone(), self.threads / KEY_TEAM, along_depth.width());
        let [slot, member] = if along_depth == Run::Apart && along_keys != Run::Apart {
            let [member, slot] = writer.coordinates(&thread, [KEY_TEAM, slots].map(Into::into));
            [slot, member]
        } else {
            writer.coordinates(&thread, [slots, KEY_TEAM].map(Into::into))
        };
        let own: Vec<Index> = (0..self.keys).step_by(slots as usize).map(|at| &slot + at).collect();
        let keys: Vec<Index> =
            own.iter().map(|key| writer.clamp(&(first + key), &task.sizes.keys)).collect();

        let step = |writer: &mut Writer<'_>, step: Index, totals: &[Value]| {
            let level =
                Clamped::new(writer, &(step * KEY_TEAM + &member), width, &task.sizes.depth);
            let fetch = |writer: &mut Writer<'_>, operand, row: &Index| {
                writer.for_lanes(width, |writer| {
                    let element = task.element(writer, operand, [row, &level.index]);
                    level.or(writer.builder, element, 0.0)
                })
            };
            let keys: Vec<_> = keys.iter().map(|key| fetch(writer, Operand::Keys, key)).collect();
            let mut next = Vec::new();
            for row in 0..self.rows {
                let query = match shared.queries {
                    Some((memory, pitch)) => {
                        let lanes = writer.read_lanes(memory, &(&level.index + row * pitch), width);
                        lanes.into_iter().map(|it| level.or(writer.builder, it, 0.0)).collect()
                    }
                    None => {
                        let row = self.row(task, writer, &row.into());
                        fetch(writer, Operand::Queries, &row)
                    }
                };
                for key in &keys {
                    let add = |total, (&a, &b)| writer.builder.apply("math.fma", &[a, b, total]);
                    next.push(query.iter().zip(key).fold(totals[next.len()], add));
                }
            }
            next
        };
        let zero = writer.builder.zero(writer.builder.context().f32());
        let zeros = vec![zero; self.rows as usize * own.len()];
        let steps = writer.analysis.algebra.divide_up(&task.sizes.depth, KEY_TEAM * width);
        let totals = match steps.as_constant() {
            Some(steps @ ..=8) => writer.unrolled_loop(steps, &zeros, step),
            _ => writer.count_loop(&steps, &zeros, step),
        };
        for (row, totals) in (0..).zip(totals.chunks(own.len())) {
            for (key, &total) in own.iter().zip(totals) {
                writer.write(shared.shares, &((key + row * self.keys) * KEY_TEAM + &member), total);
            }
        }
    }

    /// Turns the shares into weights. The sum is the thread's own part of its row's.
    fn softmax(
        &self,
        task: &Task<'_>,
        writer: &mut Writer<'_>,
        shared: &Shared,
        first: &Index,
        before: Row,
    ) -> Row {
        let (builder, team, (seat, member, leads)) =
            (writer.builder, self.row_team, self.softmax_seat(writer));
        let in_tile = Clamped::new(writer, &seat, 1, &self.rows.into());
        let row = self.row(task, writer, &in_tile.index);
        let mut logit = |at: i64| {
            let own = &member + at;
            let start = (&in_tile.index * self.keys + &own) * KEY_TEAM;
            let vectors =
                (0..KEY_TEAM / 4).map(|vector| &start + Writer::lane_of(&vector.into(), 4));
            let shares = vectors.flat_map(|at| writer.read_lanes(shared.shares, &at, 4));
            let total = shares.reduce(|a, b| builder.apply("arith.addf", &[a, b]));
            let key = Clamped::new(writer, &(first + &own), 1, &task.sizes.keys);
            let logit = task.logit(writer, &row, &key.index, total.expect("a team has threads"));
            (own, key.or(builder, logit, f64::NEG_INFINITY), key)
        };
        let logits: Vec<_> = (0..self.keys).step_by(team.size as usize).map(&mut logit).collect();
        let larger =
            |a, (_, b, _): &(Index, Value, Clamped)| builder.apply("arith.maxnumf", &[a, *b]);
        let largest = logits.iter().fold(before.largest, larger);
        let largest = team.combine(writer, "arith.maxnumf", &[largest])[0];

        let scale = Row::power(builder, before.largest, largest);
        let mut sum = builder.apply("arith.mulf", &[before.sum, scale]);
        for (own, logit, key) in logits {
            let power = Row::power(builder, logit, largest);
            sum = builder.apply("arith.addf", &[sum, power]);
            let weight = task.weight(writer, &row, &key.index, power);
            writer.when(in_tile.exists, |writer| {
                writer.write(shared.weights, &(own * self.pitch() + &seat), weight);
            });
        }
        writer.when(leads, |writer| {
            let scale = task.defined(writer.builder, scale);
            writer.write(shared.weights, &(&seat + self.keys * self.pitch()), scale);
        });
        Row { largest, sum }
    }

    /// Each row's number for one key.
    fn read_rows(&self, writer: &mut Writer<'_>, shared: &Shared, key: &Index) -> Vec<Value> {
        let (start, whole) = (key * self.pitch(), self.rows / 4);
        let vectors = (0..whole).map(|vector| (Writer::lane_of(&vector.into(), 4), 4));
        let scalars = (whole * 4..self.rows).map(|row| (row.into(), 1));
        let read =
            |(at, width): (Index, i64)| writer.read_lanes(shared.weights, &(&start + at), width);
        vectors.chain(scalars).flat_map(read).collect()
    }

    /// Adds up what `slots` threads have for each column of `count` rows.
    fn finish(
        &self,
        task: &Task<'_>,
        writer: &mut Writer<'_>,
        shared: &Shared,
        [first, count]: [i64; 2],
        slots: i64,
    ) {
        let (thread, elements) = (writer.thread.clone(), (count * self.columns).into());
        writer.stride_loop([&thread, &elements], self.threads, &[], |writer, position, _| {
            let [row, column] =
                writer.coordinates(&position, [count, self.columns].map(Into::into));
            let zero = writer.builder.zero(writer.builder.context().f32());
            let total = writer.unrolled_loop(slots, &[zero], |writer, slot, total| {
                let at = (&row * slots + slot) * self.columns + &column;
                let share = writer.read(shared.shares, &at);
                vec![writer.builder.apply("arith.addf", &[total[0], share])]
            });
            let row = row + first;
            let [largest, sum] =
                [0, self.pitch()].map(|at| writer.read(shared.weights, &(&row + at)));
            let row = Clamped::new(writer, &(&task.corner[0] + row), 1, &task.sizes.rows);
            let column = Clamped::new(writer, &(&task.corner[1] + column), 1, &task.sizes.columns);
            let is_inside = writer.all(&[row.exists, column.exists]);
            writer.when(is_inside, |writer| {
                task.finish(writer, [&row.index, &column.index], Row { largest, sum }, &total);
            });
            Vec::new()
        });
    }
}
