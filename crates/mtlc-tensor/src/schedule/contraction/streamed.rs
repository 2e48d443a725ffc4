//! Products with a few rows or columns, which take as long as reading the larger factor does.
//!
//! That factor goes from device memory straight into registers, with several loads in flight. A
//! team of threads shares each block of the result and takes turns along the depth. Teams lie side
//! by side where the factor runs along its side, and else one after another, so that neighbouring
//! threads read neighbouring elements.

use mtlc_ir::Value;

use super::{
    product::{Product, Task},
    shape::StreamShape,
};
use crate::{
    analysis::Index,
    schedule::{Dispatch, Writer, writer::Scratch},
};

/// The most floats that a thread adds one by one.
const STRETCH: i64 = 2048;
/// The most totals that one thread collects from a team.
const MOST_COLLECTED: i64 = 32;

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
}

/// Writes the kernel's body.
pub fn write(
    product: &Product,
    shape: &StreamShape,
    parts: i64,
    dispatch: &Dispatch,
    writer: &mut Writer<'_>,
) {
    let exchanges = exchanges(writer, product, shape, 1);
    write_bundle(std::slice::from_ref(product), shape, parts, dispatch, writer, &exchanges);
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
pub fn write_bundle(
    products: &[Product],
    shape: &StreamShape,
    parts: i64,
    dispatch: &Dispatch,
    writer: &mut Writer<'_>,
    exchanges: &[Scratch],
) {
    let sizes = writer.row_lengths();
    writer.specialize(&sizes, |writer| {
        let all = Vec::from_iter(products.iter().map(|it| Streamed::new(it, shape, parts, writer)));
        let totals = Vec::from_iter(all.iter().map(|streamed| streamed.accumulate(writer)));
        for ((streamed, totals), &exchange) in all.iter().zip(totals).zip(exchanges) {
            streamed.hand_in(writer, exchange, &totals);
        }
        all[0].collect(dispatch, writer, &exchanges[..all.len()], &products[1..]);
    });
}

impl<'a> Streamed<'a> {
    fn new(
        product: &'a Product,
        shape: &'a StreamShape,
        parts: i64,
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
            if has_vectors[side] && is_along_side && shape.block[side] % 4 == 0 { width } else { 1 }
        });
        Self { product, shape, task, team, member, levels, widths }
    }

    /// Where the elements of the thread's block lie along one side of the tile, in runs of that
    /// side's width.
    fn in_tile(&self, side: usize, run: i64) -> Index {
        if side == self.shape.side { &self.team + run * self.shape.teams() } else { run.into() }
    }

    /// The thread's totals, in row-major order.
    fn accumulate(&self, writer: &mut Writer<'_>) -> Vec<Value> {
        let (shape, Task { extents, tile, part, parts, .. }) = (self.shape, &self.task);
        let positions: [Vec<Index>; 2] = [0, 1].map(|side| {
            let width = self.widths[side];
            let runs = writer.analysis.algebra.divide(&extents.sides[side], &width.into());
            let start = &tile[side] * (shape.tile()[side] / width);
            let position = |run| writer.clamp(&(&start + self.in_tile(side, run)), &runs);
            (0..shape.block[side] / width).map(position).collect()
        });
        let algebra = &mut writer.analysis.algebra;
        let turns = algebra.divide(&extents.depth, &self.levels.into());
        let all_rounds = algebra.divide_up(&turns, shape.team * parts);
        // Steps of equal length leave the fewest rounds empty.
        let over = |a: i64, b: i64| ((a + b - 1) / b).max(1);
        let rounds =
            all_rounds.as_constant().map_or(shape.rounds, |all| over(all, over(all, shape.rounds)));
        let steps = algebra.divide_up(&all_rounds, rounds);

        let step = |writer: &mut Writer<'_>, step: Index, totals: &[Value]| {
            writer.unrolled_loop(rounds, totals, |writer, round, totals| {
                let turn = ((part * &steps + step) * rounds + round) * shape.team + &self.member;
                let (exists, turn) = (writer.is_less(&turn, &turns), writer.clamp(&turn, &turns));
                let sums = self.multiply(writer, &positions, &turn, totals);
                let keep =
                    |(sum, &total)| exists.map_or(sum, |it| writer.builder.select(it, sum, total));
                sums.into_iter().zip(totals).map(keep).collect()
            })
        };
        let zeros = vec![
            writer.builder.zero(self.product.wide);
            (shape.block[0] * shape.block[1]) as usize
        ];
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
    fn multiply(
        &self,
        writer: &mut Writer<'_>,
        positions: &[Vec<Index>; 2],
        turn: &Index,
        totals: &[Value],
    ) -> Vec<Value> {
        // Four levels at a time, so that few factors are alive at once.
        let vectors = Writer::lanes_in_run(turn, self.levels);
        vectors.iter().fold(totals.to_vec(), |totals, levels| {
            let [rows, columns]: [Vec<Vec<Value>>; 2] = [0, 1].map(|side| {
                let fetch = |position| self.fetch(writer, side, position, levels);
                positions[side].iter().flat_map(fetch).collect()
            });
            let pairs = rows.iter().flat_map(|row| columns.iter().map(move |column| (row, column)));
            let add = |total, (&a, &b)| self.product.add_product(writer, [a, b], total);
            pairs
                .zip(totals)
                .map(|((row, column), total)| row.iter().zip(column).fold(total, add))
                .collect()
        })
    }

    /// For each element of the run at `position` along a side, its factor for each lane of `levels`.
    fn fetch(
        &self,
        writer: &mut Writer<'_>,
        side: usize,
        position: &Index,
        levels: &Index,
    ) -> Vec<Vec<Value>> {
        let count = self.levels.min(4);
        let each_level =
            Vec::from_iter((0..count).map(|lane| writer.analysis.algebra.at_lane(levels, lane)));
        let mut lanes = |count, at: [Index; 2]| {
            writer.for_lanes(count, |writer| {
                let factor = self.product.factor(writer, &self.task, side, at.clone());
                Product::widen(writer, factor, self.product.wide)
            })
        };
        if self.widths[side] == 1 {
            return vec![lanes(count, [position.clone(), levels.clone()])];
        }
        let mut elements = Vec::new();
        for vector in Writer::lanes_in_run(position, self.widths[side]) {
            let levels = Vec::from_iter(
                each_level.iter().map(|level| lanes(4, [vector.clone(), level.clone()])),
            );
            elements.extend((0..4).map(|lane| levels.iter().map(|level| level[lane]).collect()));
        }
        elements
    }

    /// Where a member of a team leaves its total for an element of the tile.
    fn slot(&self, member: &Index, element: &Index) -> Index {
        member * self.shape.exchange_pitch() + element
    }

    /// Leaves the thread's totals for its team.
    fn hand_in(&self, writer: &mut Writer<'_>, exchange: Scratch, totals: &[Value]) {
        let (shape, tile) = (self.shape, self.shape.tile());
        for (index, &total) in (0..).zip(totals) {
            let in_block = [index / shape.block[1], index % shape.block[1]];
            let [row, column] = [0, 1].map(|side| {
                let width = self.widths[side];
                self.in_tile(side, in_block[side] / width) * width + in_block[side] % width
            });
            writer.write(exchange, &self.slot(&self.member, &(row * tile[1] + column)), total);
        }
    }

    /// Sums the totals of each team, and delivers them. The later `exchanges` are those of `others`.
    fn collect(
        &self,
        dispatch: &Dispatch,
        writer: &mut Writer<'_>,
        exchanges: &[Scratch],
        others: &[Product],
    ) {
        let (shape, tile) = (self.shape, self.shape.tile());
        let elements = tile[0] * tile[1];
        writer.builder.barrier();
        // In each exchange, the sum of `count` members from `first` on, `stride` apart.
        let sum =
            |writer: &mut Writer<'_>, element: &Index, first: &Index, count: i64, stride: i64| {
                let zeros = vec![writer.builder.zero(self.product.wide); exchanges.len()];
                writer.unrolled_loop(count, &zeros, |writer, member, totals| {
                    let slot = self.slot(&(first + member * stride), element);
                    let add = |(&exchange, &total)| {
                        let own = writer.read(exchange, &slot);
                        self.product.sum(writer, &[total, own])
                    };
                    exchanges.iter().zip(totals).map(add).collect()
                })
            };
        let mut members = shape.team;
        if members > MOST_COLLECTED && elements < shape.threads {
            let helpers = (shape.threads / elements).min(1 << (members.ilog2() / 2));
            each_below(writer, helpers * elements, shape.threads, |writer, number| {
                let [helper, element] =
                    writer.coordinates(&number, [helpers, elements].map(Index::from));
                let totals = sum(writer, &element, &helper, members / helpers, helpers);
                for (&exchange, total) in exchanges.iter().zip(totals) {
                    writer.write(exchange, &self.slot(&helper, &element), total);
                }
            });
            writer.builder.barrier();
            members = helpers;
        }
        each_below(writer, elements, shape.threads, |writer, element| {
            let totals = sum(writer, &element, &0.into(), members, 1);
            let in_tile = writer.coordinates(&element, tile.map(Index::from));
            let at = [0, 1].map(|side| &self.task.tile[side] * tile[side] + &in_tile[side]);
            for (other, &total) in others.iter().zip(&totals[1..]) {
                let [row, column] =
                    [0, 1].map(|side| writer.clamp(&at[side], &self.task.extents.sides[side]));
                let loops =
                    other.result_iteration(writer.analysis, [self.task.batch.clone(), row, column]);
                other.hold(writer, &loops, total);
            }
            self.product.deliver(dispatch, writer, &self.task, at, &totals[..1]);
        });
    }
}

/// Shares out the numbers below `count` among the threads. Both are powers of two.
fn each_below(
    writer: &mut Writer<'_>,
    count: i64,
    threads: i64,
    visit: impl FnOnce(&mut Writer<'_>, Index),
) {
    let thread = writer.thread.clone();
    let has_work = writer.is_less(&thread, &count.into());
    writer.when(has_work, |writer| {
        writer.count_loop(&(count / threads).max(1).into(), &[], |writer, round, _| {
            let number = writer.bounded(&(round * threads + thread), count);
            visit(writer, number);
            Vec::new()
        });
    });
}
