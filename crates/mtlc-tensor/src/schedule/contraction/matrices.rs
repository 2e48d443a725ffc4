//! Multiplying slabs with `simdgroup_matrix`. Each SIMD group has a grid of 8x8 accumulators.

use mtlc_ir::{Type, Value, conventions::MATRIX_SIZE};

use super::{Tiled, slab::Slab};
use crate::{
    analysis::Index,
    schedule::{Writer, writer::Scratch},
};

/// A SIMD group's part of the tile is this many of a thread's blocks high and wide.
pub const BLOCKS_IN_SIMD_GROUP: [i64; 2] = [4, 8];

pub struct Matrices<'a> {
    tiled: &'a Tiled,
    /// The matrices along each side of the SIMD group's part.
    counts: [i64; 2],
    /// Where that part starts in the tile.
    corner: [Index; 2],
    /// The types of the left factor, the right factor and the accumulator.
    types: [Type; 3],
}

impl<'a> Matrices<'a> {
    pub fn new(tiled: &'a Tiled, writer: &mut Writer<'_>) -> Self {
        let (shape, width) = (&tiled.shape, BLOCKS_IN_SIMD_GROUP.iter().product::<i64>());
        writer.require_simd_width(width);
        let part = [0, 1].map(|side| shape.block[side] * BLOCKS_IN_SIMD_GROUP[side]);
        let grid = [shape.tile[0] / part[0], shape.tile[1] / part[1], width].map(Index::from);
        let [row, column, _] = writer.coordinates(&writer.thread.clone(), grid);
        let ty = |role| {
            tiled.wide.context().parse_type(&format!(
                "!gpu.mma_matrix<{MATRIX_SIZE}x{MATRIX_SIZE}xf32, \"{role}\">"
            ))
        };
        Self {
            tiled,
            counts: part.map(|size| size / MATRIX_SIZE),
            corner: [row * part[0], column * part[1]],
            types: ["AOp", "BOp", "COp"].map(ty),
        }
    }

    /// The accumulators at the start, in row-major order.
    pub fn zeros(&self, writer: &mut Writer<'_>) -> Vec<Value> {
        let zero = writer.builder.value(
            "gpu.subgroup_mma_constant_matrix",
            &[writer.builder.zero(self.tiled.wide)],
            self.types[2],
        );
        vec![zero; (self.counts[0] * self.counts[1]) as usize]
    }

    /// Adds the product of the slabs to `totals`.
    pub fn multiply(
        &self,
        writer: &mut Writer<'_>,
        slabs: &[Slab<'_>; 2],
        totals: &[Value],
    ) -> Vec<Value> {
        let shape = &self.tiled.shape;
        writer.unrolled_loop(shape.depth / MATRIX_SIZE, totals, |writer, step, totals| {
            let [rows, columns]: [Vec<Value>; 2] = [0, 1].map(|side| {
                let start = &step * (MATRIX_SIZE * shape.pitch(side)) + &self.corner[side];
                // A slab is stored level by level, so the left factor lies transposed.
                let read = |matrix| {
                    writer.read_matrix(
                        slabs[side].memory,
                        &(&start + matrix * MATRIX_SIZE),
                        shape.pitch(side),
                        side == 0,
                        self.types[side],
                    )
                };
                (0..self.counts[side]).map(read).collect()
            });
            let pairs =
                rows.iter().flat_map(|&row| columns.iter().map(move |&column| (row, column)));
            pairs
                .zip(totals)
                .map(|((row, column), &total)| {
                    writer.builder.value(
                        "gpu.subgroup_mma_compute",
                        &[row, column, total],
                        total.ty(),
                    )
                })
                .collect()
        })
    }

    /// Puts `totals` into `tile`. Metal does not say which thread holds which of a matrix's elements.
    pub fn spill(&self, writer: &mut Writer<'_>, totals: Vec<Value>, tile: Scratch) {
        let pitch = self.tiled.shape.tile[1];
        for (index, total) in (0..).zip(totals) {
            let [row, column] =
                [index / self.counts[1], index % self.counts[1]].map(|matrix| matrix * MATRIX_SIZE);
            writer.write_matrix(
                tile,
                &((&self.corner[0] + row) * pitch + &self.corner[1] + column),
                pitch,
                total,
            );
        }
        writer.builder.barrier();
    }
}
