//! How the totals of a team's threads become elements of the outputs.

use mtlc_ir::Value;

use super::{Product, Streamed};
use crate::{
    analysis::Index,
    schedule::{Dispatch, Writer, writer::Scratch},
};

/// The most totals that one thread collects from a team.
const MOST_COLLECTED: i64 = 32;
/// The most reads behind the outputs that start before the product.
const MOST_EARLY_READS: usize = 8;

/// An element of the tile, and its batch, row and column. Past the edge, those are a neighbour's.
pub struct Seat {
    element: Index,
    at: [Index; 3],
    is_inside: Option<Value>,
}

impl Streamed<'_> {
    /// Where a member of a team leaves its total for an element of the tile.
    fn slot(&self, member: &Index, element: &Index) -> Index {
        member * self.shape.exchange_pitch() + element
    }

    /// Leaves the thread's totals for its team.
    pub(super) fn hand_in(&self, writer: &mut Writer<'_>, exchange: Scratch, totals: &[Value]) {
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

    /// Where an element of the tile lies among the tiles of both sides. It may be past their ends.
    fn position_of(&self, writer: &mut Writer<'_>, element: &Index) -> [Index; 2] {
        let tile = self.shape.tile();
        let in_tile = writer.coordinates(element, tile.map(Index::from));
        [0, 1].map(|side| &self.task.tile[side] * tile[side] + &in_tile[side])
    }

    fn seat(&self, writer: &mut Writer<'_>, element: Index) -> Seat {
        let (position, sides) = (self.position_of(writer, &element), &self.task.extents.sides);
        let [row, column] = [0, 1].map(|side| {
            let position = writer.clamp(&position[side], &sides[side]);
            self.run_at(writer, side, &position, 1)
        });
        let inside = [0, 1].map(|side| writer.is_less(&position[side], &sides[side]));
        Seat { element, at: [self.task.batch.clone(), row, column], is_inside: writer.all(&inside) }
    }

    /// The one element that the thread will deliver, if the product has one vector. Starts the loads
    /// that the outputs need there beside `products`, such as that of a residual.
    pub(super) fn take_seat(
        &self,
        dispatch: &Dispatch,
        writer: &mut Writer<'_>,
        products: &[Product],
    ) -> Option<Seat> {
        let elements: i64 = self.shape.tile().iter().product();
        if self.task.parts > 1 || elements > self.shape.threads || !self.has_one_vector() {
            return None;
        }
        let element = writer.clamp(&writer.thread.clone(), &elements.into());
        let seat = self.seat(writer, element);
        let loops = self.product.result_iteration(writer.analysis, seat.at.clone());
        let place = writer.analysis.result_place(&self.product.root, &loops);
        let is_stored = |tensor| {
            Dispatch::is_argument(tensor)
                || products.iter().any(|it| it.root.op.result(0) == tensor)
        };
        let mut reads = Vec::new();
        for output in &dispatch.outputs {
            let indices = writer.analysis.indices_at(output.tensor, &place);
            reads.extend(writer.analysis.element_accesses(output.tensor, indices, &is_stored));
        }
        reads.retain(|read| Dispatch::is_argument(read.tensor));
        reads.truncate(MOST_EARLY_READS);
        writer.prefetch(&reads, 1);
        Some(seat)
    }

    /// Sums the totals of each team, and delivers them. Each of `products` has its exchange.
    pub(super) fn collect(
        &self,
        dispatch: &Dispatch,
        writer: &mut Writer<'_>,
        exchanges: &[Scratch],
        products: &[Product],
        seat: Option<Seat>,
    ) {
        let (shape, elements) = (self.shape, self.shape.tile().iter().product::<i64>());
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
        let totals =
            |writer: &mut Writer<'_>, element: &Index| sum(writer, element, &0.into(), members, 1);
        each_below(writer, elements, shape.threads, |writer, element| {
            if self.task.parts > 1 {
                let (totals, at) = (totals(writer, &element), self.position_of(writer, &element));
                return self.product.deliver(dispatch, writer, &self.task, at, &totals);
            }
            let seat = seat.unwrap_or_else(|| self.seat(writer, element));
            writer.when(seat.is_inside, |writer| {
                self.deliver(dispatch, writer, products, seat, totals);
            });
        });
    }

    /// Computes and stores the outputs at `seat`. `totals` gives those of an element of the tile.
    fn deliver(
        &self,
        dispatch: &Dispatch,
        writer: &mut Writer<'_>,
        products: &[Product],
        Seat { element, at, .. }: Seat,
        totals: impl Fn(&mut Writer<'_>, &Index) -> Vec<Value>,
    ) {
        let hold = |writer: &mut Writer<'_>, at: &[Index; 3], totals: &[Value], from: usize| {
            for (product, &total) in products.iter().zip(totals).skip(from) {
                let loops = product.result_iteration(writer.analysis, at.clone());
                product.hold(writer, &loops, total);
            }
        };
        let (own, mut partners) = (totals(writer, &element), Vec::new());
        if let Some(pairs) = self.pairs {
            let partner = pairs.partner(&mut writer.analysis.algebra, &element);
            let partner = writer.bounded(&partner, self.shape.tile().iter().product::<i64>());
            let (others, seat) = (totals(writer, &partner), self.seat(writer, partner));
            hold(writer, &seat.at, &others, 0);
            let results = products.iter().map(|product| product.root.op.result(0));
            partners.extend(results.map(|result| (result, writer.held[&result])));
        }
        hold(writer, &at, &own, 1);
        let loops = self.product.result_iteration(writer.analysis, at.clone());
        let offset = writer.analysis.result_place(&self.product.root, &loops).offset();
        writer.with_partners(offset, partners, |writer| {
            self.product.finish(dispatch, writer, at, &own[..1]);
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
