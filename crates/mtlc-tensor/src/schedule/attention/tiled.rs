//! Attention for many queries. For each tile of keys, a threadgroup multiplies its queries with the
//! keys, takes the softmax in registers, and multiplies that with the values.

use mtlc_format::target::Target;
use mtlc_ir::{Result, Value};

use super::{
    layout::Sizes,
    parts::Row,
    product::{Product, SIMD_WIDTH, Shape, Slab},
    skipping::Skipping,
    task::{Clamped, Operand, Task},
};
use crate::{
    analysis::Index,
    schedule::{Knobs, Writer, power_of_two_above, team::Team},
};

/// With fewer threadgroups than this, smaller tiles gain more in parallelism than they lose in reuse.
const ENOUGH_TILES: i64 = 384;

#[derive(Clone, Copy)]
pub struct Tiled {
    /// The tile's columns are keys in the first product, and elements of values in the second.
    pub shape: Shape,
    /// The threads that have the same rows.
    team: Team,
}

/// What a thread knows of its place.
struct Seat<'a> {
    task: &'a Task<'a>,
    product: &'a Product,
    slabs: &'a [Slab<'a>; 3],
    /// The threads that have the same rows.
    team: Team,
}

impl Tiled {
    pub fn new(
        sizes: &Sizes,
        uses_matrices: bool,
        target: &Target,
        knobs: &mut Knobs,
    ) -> Result<Self> {
        let all_rows = (&sizes.batch * &sizes.rows).as_constant().filter(|_| sizes.are_fixed());
        let room = i64::from(target.max_threadgroup_memory()) / 4;
        let columns = power_of_two_above(sizes.columns.as_constant().unwrap_or(64));
        let columns = knobs.power_of_two("tile_n", columns, [32, 128])?;
        // Blocks of 8 by 8 take all of a thread's registers, and an M1 has room only for 4 by 4.
        let rows = match all_rows {
            _ if uses_matrices || room < 8 << 10 => 2048 / columns,
            Some(rows) if rows >= 128 * ENOUGH_TILES => 128,
            _ => 4096 / columns,
        };
        let rows = rows.min(power_of_two_above(sizes.rows.as_constant().unwrap_or(rows)));
        let tile = [knobs.power_of_two("tile_m", rows, [16, 128])?, columns];
        let area = tile[0] * tile[1];
        let is_long = |least| area >= least && !uses_matrices;
        let block = [
            knobs.power_of_two("block_m", if is_long(4096) { 8 } else { 4 }, [4, 8])?,
            knobs.power_of_two("block_n", if is_long(8192) { 8 } else { 4 }, [4, 8])?,
        ];
        let depth = knobs.power_of_two("tile_k", 16, [8, columns.min(64)])?;
        let shape = Shape { tile, block, depth, uses_matrices };

        let team = Team::new(shape.threads_along(1), shape.threads(), target);
        if shape.memory() + team.words() * block[0] + 3 * team.whole().words() > room {
            return Err(knobs.error("the tile is too large for threadgroup memory".to_owned()));
        }
        let has_simd_parts = tile[0] >= block[0] * 4 && tile[1] >= block[1] * SIMD_WIDTH / 4;
        if !(SIMD_WIDTH..=tile[0].min(tile[1]) * depth).contains(&shape.threads())
            || uses_matrices && !has_simd_parts
        {
            return Err(knobs.error("the blocks do not suit the tile".to_owned()));
        }
        Ok(Self { shape, team })
    }

    pub fn write(&self, task: &Task<'_>, writer: &mut Writer<'_>) {
        let (shape, product) = (&self.shape, Product::new(self.shape, writer));
        let operands = [Operand::Queries, Operand::Keys, Operand::Values];
        let slabs = operands.map(|operand| Slab::new(task, &product, operand, writer));
        let seat = Seat { task, product: &product, slabs: &slabs, team: self.team };

        // The state is each row's largest logit, the thread's part of each row's sum, and its block.
        let (Row { largest, sum }, [rows, columns]) =
            (Row::start(writer.builder), shape.block.map(|size| size as usize));
        let initial = [vec![largest; rows], vec![sum; rows + rows * columns]].concat();
        let round = |writer: &mut Writer<'_>, round: Index, state: &[Value]| {
            seat.round(writer, &(round * shape.tile[1]), state)
        };
        let state = match Skipping::new(task, shape, &slabs, self.team.whole()) {
            Some(skipping) => skipping.run(writer, &initial, rows, round),
            None => task.each_round(writer, shape.tile[1], &initial, round),
        };
        seat.finish(writer, &state);
    }
}

impl Seat<'_> {
    /// Adds the keys from `first` on to `state`.
    fn round(&self, writer: &mut Writer<'_>, first: &Index, state: &[Value]) -> Vec<Value> {
        let (builder, shape, task) = (writer.builder, &self.product.shape, self.task);
        let [rows, columns] = shape.block.map(|size| size as usize);
        let scores = self.scores(writer, first);
        let values = &self.slabs[2];
        let fetch = |writer: &mut Writer<'_>, step: &Index| {
            values.fetch(writer, [&task.corner[1], &(first + step * shape.depth)])
        };
        let fetched = fetch(writer, &0.into());

        let places = self.places(writer, first);
        let mut logits = Vec::new();
        for (row, key, width) in &places {
            writer.for_lanes(*width, |writer| {
                let logit = task.logit(writer, row, &key.index, scores[logits.len()]);
                logits.push(key.or(builder, logit, f64::NEG_INFINITY));
            });
        }
        let larger = |a, &b| builder.apply("arith.maxnumf", &[a, b]);
        let own = logits.chunks(columns).zip(state).map(|(row, &it)| row.iter().fold(it, larger));
        let largest = self.team.combine(writer, "arith.maxnumf", &own.collect::<Vec<_>>());
        let scales: Vec<Value> =
            (0..rows).map(|row| Row::power(builder, state[row], largest[row])).collect();
        let mut sums: Vec<Value> = (0..rows)
            .map(|row| builder.apply("arith.mulf", &[state[rows + row], scales[row]]))
            .collect();
        let mut weights = Vec::new();
        for (row, key, width) in &places {
            writer.for_lanes(*width, |writer| {
                let own = weights.len() / columns;
                let power = Row::power(builder, logits[weights.len()], largest[own]);
                sums[own] = builder.apply("arith.addf", &[sums[own], power]);
                weights.push(task.weight(writer, row, &key.index, power));
            });
        }

        let mut totals = Vec::new();
        for (row, &scale) in state[2 * rows..].chunks(columns).zip(&scales) {
            let scale = task.defined(builder, scale);
            totals.extend(row.iter().map(|&total| builder.apply("arith.mulf", &[total, scale])));
        }
        let put = |writer: &mut Writer<'_>, step: &Index, fetched: &[Value]| {
            values.put(writer, &(first + step * shape.depth), fetched);
            self.put_weights(writer, step, &weights);
        };
        let steps = (shape.tile[1] / shape.depth).into();
        let totals = self.product.add(writer, (&steps, fetched), &totals, fetch, put);
        [largest, sums, totals].concat()
    }

    /// The thread's block of the products with the keys from `first` on.
    fn scores(&self, writer: &mut Writer<'_>, first: &Index) -> Vec<Value> {
        let (shape, [queries, keys, _]) = (&self.product.shape, self.slabs);
        let fetch = |writer: &mut Writer<'_>, step: &Index| {
            let level = step * shape.depth;
            [
                queries.fetch(writer, [&self.task.corner[0], &level]),
                keys.fetch(writer, [first, &level]),
            ]
            .concat()
        };
        let put = |writer: &mut Writer<'_>, step: &Index, fetched: &[Value]| {
            let (level, (of_queries, of_keys)) =
                (step * shape.depth, fetched.split_at(queries.count()));
            queries.put(writer, &level, of_queries);
            keys.put(writer, &level, of_keys);
        };
        let zero = writer.builder.zero(writer.builder.context().f32());
        let zeros = vec![zero; (shape.block[0] * shape.block[1]) as usize];
        let steps = writer.analysis.algebra.divide_up(&self.task.sizes.depth, shape.depth);
        let multiply = |writer: &mut Writer<'_>| {
            let fetched = fetch(writer, &0.into());
            self.product.add(writer, (&steps, fetched), &zeros, fetch, put)
        };
        // Queries and keys without elements cannot be read.
        let may_be_empty = steps.as_constant().is_none();
        match may_be_empty.then(|| writer.is_less(&0.into(), &steps)).flatten() {
            Some(has_terms) => {
                writer.branch(has_terms, &vec![zero.ty(); zeros.len()], |writer, has| {
                    if has { multiply(writer) } else { zeros.clone() }
                })
            }
            None => multiply(writer),
        }
    }

    /// The thread's scores in order, in runs: the row, the keys and their number.
    fn places(&self, writer: &mut Writer<'_>, first: &Index) -> Vec<(Index, Clamped, i64)> {
        let (sizes, [rows, columns]) = (&self.task.sizes, self.product.shape.block);
        let width = if sizes.keys.exactly_over(4).is_some() { 4 } else { 1 };
        let start = writer.analysis.algebra.divide(first, &width.into());
        let mut key = |own: i64| {
            let run = self.product.vector(1, own / 4) * (4 / width) + own % 4;
            Clamped::new(writer, &(&start + run), width, &sizes.keys)
        };
        let keys: Vec<Clamped> = (0..columns).step_by(width as usize).map(&mut key).collect();
        let mut places = Vec::new();
        for own in 0..rows {
            let row = &self.task.corner[0] + self.product.vector(0, own / 4) * 4 + own % 4;
            let row = writer.clamp(&row, &sizes.rows);
            places.extend(keys.iter().map(|key| (row.clone(), key.clone(), width)));
        }
        places
    }

    /// Makes the weights of the keys of `step` the left slab.
    fn put_weights(&self, writer: &mut Writer<'_>, step: &Index, weights: &[Value]) {
        let (shape, [rows, columns]) = (&self.product.shape, self.product.shape.block);
        for own in 0..columns / 4 {
            let in_slab = self.product.vector(1, own) - step * (shape.depth / 4);
            let is_in_slab = writer.is_within(&in_slab, &(shape.depth / 4).into());
            writer.when(Some(is_in_slab), |writer| {
                let first = writer.bounded(&in_slab, shape.depth / 4) * 4;
                for (lane, row) in (0..4).flat_map(|lane| (0..rows / 4).map(move |row| (lane, row)))
                {
                    let weight =
                        |at: i64| weights[((row * 4 + at) * columns + own * 4 + lane) as usize];
                    let along = Writer::lane_of(&self.product.vector(0, row), 4);
                    let slot = shape.slot(0, &along, &(&first + lane));
                    writer.write_lanes(self.product.memory, &slot, &[0, 1, 2, 3].map(weight));
                }
            });
        }
    }

    /// This is a loop over a copy of the state, so that a long epilogue is written once.
    fn finish(&self, writer: &mut Writer<'_>, state: &[Value]) {
        let (task, [rows, columns]) = (self.task, self.product.shape.block);
        let (largest, rest) = state.split_at(rows as usize);
        let (sums, totals) = rest.split_at(rows as usize);
        let sums = self.team.combine(writer, "arith.addf", sums);
        let [largest, sums, totals] = [largest, &sums, totals].map(|values| {
            let array = writer.private_array(values[0].ty(), values.len() as i64);
            (0..).zip(values).for_each(|(at, &value)| writer.write(array, &Index::from(at), value));
            array
        });
        let width = if task.sizes.columns.exactly_over(4).is_some() { 4 } else { 1 };
        writer.unrolled_loop(rows * columns / width, &[], |writer, round, _| {
            let sizes = [rows / 4, 4, columns / 4, 4 / width].map(Index::from);
            let [row_vector, row_lane, column_vector, column_lane] =
                writer.coordinates(&round, sizes);
            let own = &row_vector * 4 + &row_lane;
            let row = &task.corner[0] + self.product.vector(0, row_vector) * 4 + row_lane;
            let first = writer.analysis.algebra.divide(&task.corner[1], &width.into());
            let column = first + self.product.vector(1, column_vector) * (4 / width) + column_lane;
            let row = Clamped::new(writer, &row, 1, &task.sizes.rows);
            let column = Clamped::new(writer, &column, width, &task.sizes.columns);
            let is_inside = writer.all(&[row.exists, column.exists]);
            writer.when(is_inside, |writer| {
                let [largest, sum] = [largest, sums].map(|array| writer.read(array, &own));
                let at = Writer::lane_of(&round, width);
                let totals = writer.for_lanes(width, |writer| writer.read(totals, &at));
                task.finish(writer, [&row.index, &column.index], Row { largest, sum }, &totals);
            });
            Vec::new()
        });
    }
}
