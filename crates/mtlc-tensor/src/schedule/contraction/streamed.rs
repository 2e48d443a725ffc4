//! Products with a few rows or columns, which take as long as reading the larger factor does.
//!
//! That factor goes from device memory straight into registers, with several loads in flight. A
//! team of threads shares each block of the result and takes turns along the depth. Teams lie side
//! by side where the factor runs along its side, and else one after another, so that neighbouring
//! threads read neighbouring elements.

mod collect;

use mtlc_ir::Value;

use super::{
    pairs::Pairs,
    product::{Product, Task},
    shape::{StreamShape, size_of},
};
use crate::{
    analysis::Index,
    schedule::{Dispatch, Writer, writer::Scratch},
};

/// The most floats that a thread adds one by one.
const STRETCH: i64 = 2048;
/// The most bytes of the streamed factors that a thread loads before the norm of the other one.
const MOST_EARLY_BYTES: i64 = 128;

/// One kernel in the writing.
struct Streamed<'a> {
    product: &'a Product,
    shape: &'a StreamShape,
    task: Task,
    /// The team's number in the threadgroup, and the thread's in the team.
    team: Index,
    member: Index,
    /// The levels of the depth that a thread takes in its turn.
    levels: i64,
    /// For each side, the elements along it that are read at once.
    widths: [i64; 2],
    pairs: Option<Pairs>,
    /// For each side, where the runs of the thread's block lie.
    positions: [Vec<Index>; 2],
    /// All of the thread's turns, if their loads have been started.
    early_turns: Option<Vec<Turn>>,
}

/// Some levels of the depth. A turn that does not exist repeats the last.
struct Turn {
    number: Index,
    exists: Option<Value>,
}

/// Writes the code that the rows come from.
pub type Prologue<'a> = &'a dyn Fn(&mut Writer<'_>);

/// Writes the kernel's body.
pub fn write(
    product: &Product,
    shape: &StreamShape,
    parts: i64,
    dispatch: &Dispatch,
    writer: &mut Writer<'_>,
) {
    let exchanges = exchanges(writer, product, shape, 1);
    write_bundle(std::slice::from_ref(product), shape, parts, dispatch, writer, &exchanges, None);
}

/// The threadgroup memory for a bundle of `count` products like `product`.
pub fn exchanges(
    writer: &mut Writer<'_>,
    product: &Product,
    shape: &StreamShape,
    count: usize,
) -> Vec<Scratch> {
    (0..count).map(|_| writer.threadgroup_array(product.wide, shape.exchange_size())).collect()
}

/// Writes `products` of the same sizes, so that the outputs may use the same element of each.
/// Their weights are on their way while the `prologue` runs.
pub fn write_bundle(
    products: &[Product],
    shape: &StreamShape,
    parts: i64,
    dispatch: &Dispatch,
    writer: &mut Writer<'_>,
    exchanges: &[Scratch],
    prologue: Option<Prologue<'_>>,
) {
    let sizes = writer.row_lengths();
    writer.specialize(&sizes, |writer| {
        let pairs = dispatch.pair_distance.map(|distance| Pairs::new(distance, shape.tile()[1]));
        let all = products.iter().map(|it| Streamed::new(it, shape, parts, pairs, writer));
        let mut all = Vec::from_iter(all);
        let seat = all[0].take_seat(dispatch, writer, products);
        if let Some(prologue) = prologue {
            let bytes = MOST_EARLY_BYTES / all.len() as i64;
            all.iter_mut().for_each(|streamed| streamed.start_loads(writer, bytes));
            prologue(writer);
        }
        let totals = Vec::from_iter(all.iter().map(|streamed| streamed.accumulate(writer)));
        for ((streamed, totals), &exchange) in all.iter().zip(totals).zip(exchanges) {
            streamed.hand_in(writer, exchange, &totals);
        }
        all[0].collect(dispatch, writer, &exchanges[..all.len()], products, seat);
    });
}

impl<'a> Streamed<'a> {
    fn new(
        product: &'a Product,
        shape: &'a StreamShape,
        parts: i64,
        pairs: Option<Pairs>,
        writer: &mut Writer<'_>,
    ) -> Self {
        let (task, thread) =
            (product.task(writer, shape.tile(), parts, 1 - shape.side), writer.thread.clone());
        let is_along_depth = product.factors[shape.side].runs_along_depth;
        let mut sizes = [shape.teams(), shape.team].map(Index::from);
        let [team, member] = if is_along_depth {
            writer.coordinates(&thread, sizes)
        } else {
            sizes.reverse();
            let [member, team] = writer.coordinates(&thread, sizes);
            [team, member]
        };
        let has_vectors = [0, 1].map(|side| product.reads_vectors(writer.analysis, side));
        let is_in_fours = task.extents.depth.exactly_over(4).is_some();
        let levels =
            if is_in_fours && (has_vectors[shape.side] || !is_along_depth) { shape.run } else { 1 };
        let widths = [0, 1].map(|side| {
            let is_along_side = !product.factors[side].runs_along_depth;
            let width = product.factors[side].in_word[0].min(shape.block[side]).max(4);
            let is_kept = side == 0 || pairs.is_none_or(|pairs| pairs.keeps(width));
            if has_vectors[side] && is_along_side && shape.block[side] % 4 == 0 && is_kept {
                width
            } else {
                1
            }
        });
        let (positions, early_turns) = Default::default();
        let mut new = Self {
            product,
            shape,
            task,
            team,
            member,
            levels,
            widths,
            pairs,
            positions,
            early_turns,
        };
        new.positions = [0, 1].map(|side| new.positions_along(writer, side));
        new
    }

    fn positions_along(&self, writer: &mut Writer<'_>, side: usize) -> Vec<Index> {
        let width = self.widths[side];
        let runs = writer.analysis.algebra.divide(&self.task.extents.sides[side], &width.into());
        let start = &self.task.tile[side] * (self.shape.tile()[side] / width);
        let position = |run| {
            let position = writer.clamp(&(&start + self.in_tile(side, run)), &runs);
            self.run_at(writer, side, &position, width)
        };
        (0..self.shape.block[side] / width).map(position).collect()
    }

    /// Whether a team has only one row or column of the thin side.
    fn has_one_vector(&self) -> bool {
        self.shape.block[1 - self.shape.side] == 1
    }

    /// The run of `width` that lies at `position` among the tiles of a side. It must exist.
    fn run_at(&self, writer: &mut Writer<'_>, side: usize, position: &Index, width: i64) -> Index {
        let Some(pairs) = self.pairs.filter(|_| side == 1) else { return position.clone() };
        let column = pairs.column(&mut writer.analysis.algebra, position, width);
        let runs = writer.analysis.algebra.divide(&self.task.extents.sides[1], &width.into());
        writer.bounded(&column, runs)
    }

    /// Where the elements of the thread's block lie along one side of the tile, in runs of that
    /// side's width.
    fn in_tile(&self, side: usize, run: i64) -> Index {
        if side == self.shape.side { &self.team + run * self.shape.teams() } else { run.into() }
    }

    /// The turns of the whole depth, a thread's steps, and the rounds of each.
    fn pace(&self, writer: &mut Writer<'_>) -> (Index, Index, i64) {
        let (shape, Task { extents, parts, .. }) = (self.shape, &self.task);
        let algebra = &mut writer.analysis.algebra;
        let turns = algebra.divide(&extents.depth, &self.levels.into());
        let all_rounds = algebra.divide_up(&turns, shape.team * parts);
        // Steps of equal length leave the fewest rounds empty.
        let over = |a: i64, b: i64| ((a + b - 1) / b).max(1);
        let rounds =
            all_rounds.as_constant().map_or(shape.rounds, |all| over(all, over(all, shape.rounds)));
        (turns, algebra.divide_up(&all_rounds, rounds), rounds)
    }

    /// The thread's turn in a round, counted over all parts, among `turns`.
    fn turn(&self, writer: &mut Writer<'_>, round: Index, turns: &Index) -> Turn {
        let number = round * self.shape.team + &self.member;
        Turn { exists: writer.is_less(&number, turns), number: writer.clamp(&number, turns) }
    }

    /// Starts to load up to `bytes` of the streamed factor, if the thread has only one step.
    fn start_loads(&mut self, writer: &mut Writer<'_>, bytes: i64) {
        let (side, (turns, steps, rounds)) = (self.shape.side, self.pace(writer));
        let factor = self.product.factors[side];
        let (count, in_word) =
            (self.shape.block[side] * self.levels, factor.in_word[0].max(factor.in_word[1]));
        let each = if in_word > 1 { count * 4 / in_word } else { count * size_of(factor.ty) };
        if !steps.is(1) || !self.has_one_vector() || each > bytes {
            return;
        }
        let first = &self.task.part * rounds;
        let turns = Vec::from_iter((0..rounds).map(|it| self.turn(writer, &first + it, &turns)));
        for turn in turns.iter().take((bytes / each.max(1)) as usize) {
            for levels in Writer::lanes_in_run(&turn.number, self.levels) {
                for position in &self.positions[side] {
                    for (width, at) in self.places(writer, side, position, &levels).concat() {
                        let reads = self.product.reads(writer.analysis, &self.task, side, at);
                        writer.prefetch(&reads, width);
                    }
                }
            }
        }
        self.early_turns = Some(turns);
    }

    /// The thread's totals, in row-major order.
    fn accumulate(&self, writer: &mut Writer<'_>) -> Vec<Value> {
        let count = self.shape.block[0] * self.shape.block[1];
        let zeros = vec![writer.builder.zero(self.product.wide); count as usize];
        if let Some(turns) = &self.early_turns {
            return turns.iter().fold(zeros, |totals, turn| self.multiply(writer, turn, &totals));
        }
        let (turns, steps, rounds) = self.pace(writer);
        let step = |writer: &mut Writer<'_>, step: Index, totals: &[Value]| {
            writer.unrolled_loop(rounds, totals, |writer, round, totals| {
                let round = (&self.task.part * &steps + step) * rounds + round;
                let turn = self.turn(writer, round, &turns);
                self.multiply(writer, &turn, totals)
            })
        };
        let stretch = STRETCH / (rounds * self.levels);
        if !self.product.wide.is_float()
            || steps.as_constant().is_some_and(|steps| steps <= stretch)
        {
            return writer.count_loop(&steps, &zeros, step);
        }
        let stretches =
            writer.stride_loop([&0.into(), &steps], stretch, &zeros, |writer, start, totals| {
                let sums =
                    writer.stretch_loop([&start, &steps], stretch, 1, &zeros, step).results();
                self.product.sum_lanes(writer, &[totals.to_vec(), sums])
            });
        stretches.results()
    }

    /// Adds the terms of one turn to `totals`.
    fn multiply(&self, writer: &mut Writer<'_>, turn: &Turn, totals: &[Value]) -> Vec<Value> {
        // Four levels at a time, so that few factors are alive at once.
        let vectors = Writer::lanes_in_run(&turn.number, self.levels);
        let sums = vectors.iter().fold(totals.to_vec(), |totals, levels| {
            let [rows, columns]: [Vec<Vec<Value>>; 2] = [0, 1].map(|side| {
                let fetch = |position| self.fetch(writer, side, position, levels);
                self.positions[side].iter().flat_map(fetch).collect()
            });
            let pairs = rows.iter().flat_map(|row| columns.iter().map(move |column| (row, column)));
            let add = |total, (&a, &b)| self.product.add_product(writer, [a, b], total);
            pairs
                .zip(totals)
                .map(|((row, column), total)| row.iter().zip(column).fold(total, add))
                .collect()
        });
        let keep =
            |(sum, &total)| turn.exists.map_or(sum, |it| writer.builder.select(it, sum, total));
        sums.into_iter().zip(totals).map(keep).collect()
    }

    /// The places in a factor of the run at `position` along its side for the lanes of `levels`, each
    /// with its number of lanes. Where the run has vectors, each has a list with one place a level.
    fn places(
        &self,
        writer: &Writer<'_>,
        side: usize,
        position: &Index,
        levels: &Index,
    ) -> Vec<Vec<(i64, [Index; 2])>> {
        let count = self.levels.min(4);
        if self.widths[side] == 1 {
            return vec![vec![(count, [position.clone(), levels.clone()])]];
        }
        let each_level = |vector: Index| {
            let level = |lane| (4, [vector.clone(), writer.analysis.algebra.at_lane(levels, lane)]);
            (0..count).map(level).collect()
        };
        Writer::lanes_in_run(position, self.widths[side]).into_iter().map(each_level).collect()
    }

    /// For each element of the run at `position` along a side, its factor for each lane of `levels`.
    fn fetch(
        &self,
        writer: &mut Writer<'_>,
        side: usize,
        position: &Index,
        levels: &Index,
    ) -> Vec<Vec<Value>> {
        let mut elements = Vec::new();
        for places in self.places(writer, side, position, levels) {
            let lanes = |(count, at): (i64, [Index; 2])| {
                writer.for_lanes(count, |writer| {
                    let factor = self.product.factor(writer, &self.task, side, at.clone());
                    Product::widen(writer, factor, self.product.wide)
                })
            };
            let levels = Vec::from_iter(places.into_iter().map(lanes));
            if self.widths[side] == 1 {
                return levels;
            }
            elements.extend((0..4).map(|lane| levels.iter().map(|level| level[lane]).collect()));
        }
        elements
    }
}
