//! Products in tiles, for factors whose elements are each used many times.
//!
//! A threadgroup computes one tile of the result. In each step along the depth it copies a slab of
//! both factors to threadgroup memory, and multiplies them into its accumulators. The next slabs are
//! fetched before the multiplication, which hides their latency.
//!
//! Rows, columns and depth may each be several loops, walked as one. That makes a convolution a
//! matrix product whose slab is gathered, with padding and other producers computed on the way.

mod blocks;
mod long_sums;
mod matrices;
mod slab;

use mtlc_ir::Value;

use self::{blocks::Blocks, long_sums::LongSums, matrices::Matrices, slab::Slab};
use super::{
    product::{Product, Task},
    shape::TileShape,
};
use crate::{
    analysis::Index,
    schedule::{Dispatch, Writer, writer::Scratch},
};

/// One kernel in the writing.
struct Tiled<'a> {
    product: &'a Product,
    shape: &'a TileShape,
    task: Task,
    /// The elements of the result that a thread handles at once.
    width: i64,
}

/// Totals of neighbours in a row, which have left the accumulators.
struct Run {
    /// Its number among the thread's runs.
    number: Index,
    /// Its row and column in the tile. The column counts in runs.
    in_tile: [Index; 2],
    totals: Vec<Value>,
}

type Visit<'a> = dyn FnMut(&mut Writer<'_>, Run) + 'a;

/// What holds a tile's totals while they grow.
trait Accumulators {
    fn zeros(&self, writer: &mut Writer<'_>) -> Vec<Value>;

    /// Adds the product of the slabs.
    fn multiply(
        &self,
        writer: &mut Writer<'_>,
        slabs: &[Slab<'_>; 2],
        totals: &[Value],
    ) -> Vec<Value>;

    /// Hands each thread its runs. This is a loop over a copy of the accumulators, so that a long
    /// epilogue is written once.
    fn drain(&self, writer: &mut Writer<'_>, totals: &[Value], visit: &mut Visit<'_>);
}

/// Writes the kernel's body.
pub fn write(
    product: &Product,
    shape: &TileShape,
    parts: i64,
    dispatch: &Dispatch,
    writer: &mut Writer<'_>,
) {
    let mut shared = |element, count| {
        let array = writer.threadgroup_array(element, count);
        writer.holds_vectors(array)
    };
    let slabs =
        [0, 1].map(|side| shared(shape.slab_type(product, side), shape.slab_size(product, side)));
    let exchange = shape.exchange_size().map(|count| shared(product.wide, count));
    let sizes = writer.row_lengths();
    writer.specialize(&sizes, |writer| {
        let task = product.task(writer, shape.tile, parts, 1);
        let tiled = Tiled { product, shape, width: product.store_width(&task.extents), task };
        match exchange.filter(|_| shape.uses_matrices) {
            Some(exchange) => {
                let matrices = Matrices::new(&tiled, exchange, writer);
                tiled.accumulate(writer, slabs, &matrices, &mut |writer, run| {
                    tiled.deliver(dispatch, writer, run)
                });
            }
            None => tiled.write_in_blocks(dispatch, writer, slabs, exchange),
        }
    });
}

impl Tiled<'_> {
    /// With an `exchange`, several slices of the threadgroup each have a total for every element.
    fn write_in_blocks(
        &self,
        dispatch: &Dispatch,
        writer: &mut Writer<'_>,
        slabs: [Scratch; 2],
        exchange: Option<Scratch>,
    ) {
        let blocks = Blocks::new(self, writer);
        let Some(exchange) = exchange else {
            return self.accumulate(writer, slabs, &blocks, &mut |writer, run| {
                self.deliver(dispatch, writer, run)
            });
        };
        let (width, threads) = (self.width, self.shape.threads());
        let runs = [self.shape.tile[0], self.shape.tile[1] / width];
        let slot = |slice: &Index, run: &Index| {
            Writer::lane_of(&(slice * (runs[0] * runs[1]) + run), width)
        };
        self.accumulate(
            writer,
            slabs,
            &blocks,
            &mut |writer, Run { in_tile: [row, column], totals, .. }| {
                writer.write_lanes(
                    exchange,
                    &slot(&blocks.slice, &(row * runs[1] + column)),
                    &totals,
                );
            },
        );
        writer.builder.barrier();
        writer.unrolled_loop(runs[0] * runs[1] / threads, &[], |writer, number, _| {
            let run = &number * threads + &writer.thread;
            let slices = (0..self.shape.slices)
                .map(|slice| writer.read_lanes(exchange, &slot(&slice.into(), &run), width));
            let slices = Vec::from_iter(slices);
            let totals = self.product.sum_lanes(writer, &slices);
            let in_tile = writer.coordinates(&run, runs.map(Index::from));
            self.deliver(dispatch, writer, Run { number, in_tile, totals });
            Vec::new()
        });
    }

    /// Goes through the threadgroup's part of the depth, and shows `visit` the totals.
    fn accumulate(
        &self,
        writer: &mut Writer<'_>,
        memory: [Scratch; 2],
        accumulators: &dyn Accumulators,
        visit: &mut Visit<'_>,
    ) {
        let (shape, Task { extents, part, parts, .. }) = (self.shape, &self.task);
        let slabs = [0, 1].map(|side| Slab::new(self, side, memory[side], writer));
        let all_steps = writer.analysis.algebra.divide_up(&extents.depth, shape.depth);
        let steps = writer.analysis.algebra.divide_up(&all_steps, *parts);
        let start = part * &steps;
        let is_even =
            extents.depth.as_constant().is_some_and(|depth| depth % (shape.depth * parts) == 0);

        let first = slabs.each_ref().map(|slab| slab.fetch(writer, &start));
        slabs.iter().zip(&first).for_each(|(slab, values)| slab.put(writer, values));
        writer.builder.barrier();
        let step = |writer: &mut Writer<'_>, step: Index, totals: &[Value]| {
            if steps.is(1) {
                let totals = accumulators.multiply(writer, &slabs, totals);
                // The exchange may now take the slabs' memory.
                shape.exchange_size().inspect(|_| writer.builder.barrier());
                return totals;
            }
            // Without a ragged end to test for, the last step fetches its own slabs again.
            let next = &start + step + 1;
            let next = if is_even { writer.clamp(&next, &all_steps) } else { next };
            let fetched = slabs.each_ref().map(|slab| slab.fetch(writer, &next));
            let totals = accumulators.multiply(writer, &slabs, totals);
            writer.builder.barrier();
            slabs.iter().zip(&fetched).for_each(|(slab, values)| slab.put(writer, values));
            writer.builder.barrier();
            totals
        };
        let zeros = accumulators.zeros(writer);
        let Some(sums) = LongSums::new(self, writer, &steps) else {
            let totals = writer.count_loop(&steps, &zeros, step);
            return accumulators.drain(writer, &totals, visit);
        };
        let totals = sums.run(writer, &steps, &zeros, step, accumulators);
        accumulators.drain(writer, &totals, &mut |writer, run| {
            let totals = sums.add_to(writer, &run);
            visit(writer, Run { totals, ..run });
        });
    }

    fn deliver(&self, dispatch: &Dispatch, writer: &mut Writer<'_>, run: Run) {
        let sizes = [self.shape.tile[0], self.shape.tile[1] / self.width];
        let at = [0, 1].map(|side| &self.task.tile[side] * sizes[side] + &run.in_tile[side]);
        self.product.deliver(dispatch, writer, &self.task, at, &run.totals);
    }
}
