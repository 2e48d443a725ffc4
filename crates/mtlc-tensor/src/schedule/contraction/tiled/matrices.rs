//! Multiplying slabs with `simdgroup_matrix`. Each SIMD group has a grid of 8x8 accumulators.

use mtlc_ir::{Compare, Value, conventions::MATRIX_SIZE};

use super::{Accumulators, Run, Tiled, Visit, slab::Slab};
use crate::{
    analysis::Index,
    schedule::{
        Writer,
        contraction::shape::{BLOCKS_IN_SIMD_GROUP, SIMD_WIDTH},
        writer::Scratch,
    },
};

pub struct Matrices<'a> {
    tiled: &'a Tiled<'a>,
    /// The matrices along each side of the SIMD group's part of the tile.
    counts: [i64; 2],
    /// Where that part starts.
    corner: [Index; 2],
    /// The SIMD group's number, and the thread's in it.
    group: Index,
    lane: Index,
    /// Room for two matrices of each SIMD group, which is a vector for each thread.
    exchange: Scratch,
}

impl<'a> Matrices<'a> {
    pub fn new(tiled: &'a Tiled<'a>, exchange: Scratch, writer: &mut Writer<'_>) -> Self {
        writer.require_simd_width(SIMD_WIDTH);
        let part = [0, 1].map(|side| tiled.shape.block[side] * BLOCKS_IN_SIMD_GROUP[side]);
        let [rows, columns] = [0, 1].map(|side| tiled.shape.tile[side] / part[side]);
        let sizes = [rows, columns, SIMD_WIDTH].map(Index::from);
        let [row, column, lane] = writer.coordinates(&writer.thread.clone(), sizes);
        Self {
            tiled,
            counts: part.map(|size| size / MATRIX_SIZE),
            group: &row * columns + &column,
            corner: [row * part[0], column * part[1]],
            lane,
            exchange,
        }
    }
}

impl Accumulators for Matrices<'_> {
    /// The grid is in row-major order.
    fn zeros(&self, writer: &mut Writer<'_>) -> Vec<Value> {
        vec![writer.zero_matrix(); (self.counts[0] * self.counts[1]) as usize]
    }

    fn multiply(
        &self,
        writer: &mut Writer<'_>,
        slabs: &[Slab<'_>; 2],
        totals: &[Value],
    ) -> Vec<Value> {
        writer.unrolled_loop(
            self.tiled.shape.depth / MATRIX_SIZE,
            totals,
            |writer, step, totals| {
                let [rows, columns]: [Vec<Value>; 2] = [0, 1].map(|side| {
                    let slab = &slabs[side];
                    // The left factor's rows run along the depth, and the right one's along its side.
                    let is_transposed = slab.runs_along_depth == (side == 1);
                    let pitch = self.tiled.shape.pitch(self.tiled.product, side);
                    let read = |matrix| {
                        let at = [&self.corner[side] + matrix * MATRIX_SIZE, &step * MATRIX_SIZE];
                        let offset = slab.offset(writer, at);
                        writer.read_matrix(slab.memory, &offset, pitch, is_transposed, side)
                    };
                    (0..self.counts[side]).map(read).collect()
                });
                let pairs =
                    rows.iter().flat_map(|&row| columns.iter().map(move |&column| [row, column]));
                pairs
                    .zip(totals)
                    .map(|(pair, &total)| writer.multiply_matrices(pair, total))
                    .collect()
            },
        )
    }

    /// Metal does not say which thread holds which of a matrix's elements, so they go through
    /// threadgroup memory, two matrices at a time.
    fn drain(&self, writer: &mut Writer<'_>, totals: &[Value], visit: &mut Visit<'_>) {
        const PITCH: i64 = 2 * MATRIX_SIZE;
        let (width, start) = (self.tiled.width, &self.group * (MATRIX_SIZE * PITCH));
        let pairs = [self.counts[0], self.counts[1] / 2];
        writer.count_loop(&(pairs[0] * pairs[1]).into(), &[], |writer, pair, _| {
            for (number, matrices) in (0i64..).zip(totals.chunks(2)) {
                let [this, due] = [&pair, &number.into()].map(|index| writer.index(index));
                writer.when(Some(writer.builder.compare(Compare::Eq, this, due)), |writer| {
                    for (offset, &matrix) in [0, MATRIX_SIZE].into_iter().zip(matrices) {
                        writer.write_matrix(self.exchange, &(&start + offset), PITCH, matrix);
                    }
                });
            }
            writer.builder.barrier();
            let [pair_row, pair_column] = writer.coordinates(&pair, pairs.map(Index::from));
            writer.count_loop(&(4 / width).into(), &[], |writer, round, _| {
                let run = &round * SIMD_WIDTH + &self.lane;
                let [row, column] =
                    writer.coordinates(&run, [MATRIX_SIZE, PITCH / width].map(Index::from));
                let left = writer
                    .analysis
                    .algebra
                    .divide(&(&self.corner[1] + pair_column * PITCH), &width.into());
                let in_tile = [&self.corner[0] + pair_row * MATRIX_SIZE + row, left + column];
                let totals = writer.read_lanes(
                    self.exchange,
                    &(&start + Writer::lane_of(&run, width)),
                    width,
                );
                visit(writer, Run { number: &pair * (4 / width) + round, in_tile, totals });
                Vec::new()
            });
            writer.builder.barrier();
            Vec::new()
        });
    }
}
