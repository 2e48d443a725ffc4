//! Multiplying slabs with plain arithmetic. Each thread has a block of accumulators.

use mtlc_ir::Value;

use super::{Accumulators, Run, Tiled, Visit, slab::Slab};
use crate::{
    analysis::Index,
    schedule::{Writer, contraction::product::Product, writer::Scratch},
};

pub struct Blocks<'a> {
    tiled: &'a Tiled<'a>,
    /// Which share of each slab's levels the thread multiplies.
    pub slice: Index,
    /// The thread's position among those of its slice, along each side.
    seat: [Index; 2],
    /// Where its accumulators go at the end.
    copy: Scratch,
}

impl<'a> Blocks<'a> {
    pub fn new(tiled: &'a Tiled<'a>, writer: &mut Writer<'_>) -> Self {
        let shape = tiled.shape;
        let [rows, columns] = [0, 1].map(|side| shape.threads_along(side));
        // Four neighbours form a square, so that each vector which they read serves two of them.
        let pair = rows.min(2);
        let sizes = [shape.slices, rows / pair, columns, pair].map(Index::from);
        let [slice, row, column, in_pair] = writer.coordinates(&writer.thread.clone(), sizes);
        let copy = writer.private_array(tiled.product.wide, shape.block.iter().product());
        Self {
            tiled,
            slice,
            seat: [row * pair + in_pair, column],
            copy: writer.holds_vectors(copy),
        }
    }

    /// The elements in one accumulator. Vectors keep the code short; integers have no vector form.
    fn lanes(&self) -> i64 {
        if self.tiled.product.wide.is_float() { 4 } else { 1 }
    }

    /// Where vector `vector` of the thread's block starts along one side of the tile. A thread's
    /// vectors are spread out, so that neighbouring threads hold neighbouring ones.
    fn vector_in_tile(&self, side: usize, vector: Index) -> Index {
        vector * self.tiled.shape.threads_along(side) + &self.seat[side]
    }
}

impl Accumulators for Blocks<'_> {
    /// The block is in row-major order.
    fn zeros(&self, writer: &mut Writer<'_>) -> Vec<Value> {
        let (wide, [rows, columns]) = (self.tiled.product.wide, self.tiled.shape.block);
        let accumulator = if wide.is_float() { wide.vector(&[4]) } else { wide };
        vec![writer.builder.zero(accumulator); (rows * columns / self.lanes()) as usize]
    }

    fn multiply(
        &self,
        writer: &mut Writer<'_>,
        slabs: &[Slab<'_>; 2],
        totals: &[Value],
    ) -> Vec<Value> {
        let (shape, is_float) = (self.tiled.shape, self.tiled.product.wide.is_float());
        let levels = shape.depth / shape.slices;
        writer.unrolled_loop(levels, totals, |writer, level, totals| {
            let level = &self.slice * levels + level;
            let [rows, columns]: [Vec<Value>; 2] = [0, 1].map(|side| {
                let read = |vector: i64| {
                    let start = self.vector_in_tile(side, vector.into()) * 4;
                    let offset = slabs[side].offset(writer, [start, level.clone()]);
                    writer.read_vector(slabs[side].memory, &offset)
                };
                (0..shape.block[side] / 4).map(read).collect()
            });
            let mut scalars = |vectors: &[Value]| -> Vec<Value> {
                let lanes =
                    vectors.iter().flat_map(|&vector| (0..4).map(move |lane| (vector, lane)));
                let widened = |(vector, lane)| {
                    let factor = writer.component(vector, lane);
                    Product::widen(writer, factor, self.tiled.product.wide)
                };
                lanes.map(widened).collect()
            };
            let (rows, columns) =
                (scalars(&rows), if is_float { columns } else { scalars(&columns) });
            let mut next = Vec::new();
            for (mut row, totals) in rows.into_iter().zip(totals.chunks(columns.len())) {
                if is_float {
                    row = writer.builder.value("vector.broadcast", &[row], columns[0].ty());
                }
                let add = |(&column, &total)| {
                    self.tiled.product.add_product(writer, [row, column], total)
                };
                next.extend(columns.iter().zip(totals).map(add));
            }
            next
        })
    }

    fn drain(&self, writer: &mut Writer<'_>, totals: &[Value], visit: &mut Visit<'_>) {
        for (index, &total) in (0..).zip(totals) {
            writer.write(self.copy, &(index * self.lanes()).into(), total);
        }
        let ([rows, columns], width) = (self.tiled.shape.block, self.tiled.width);
        writer.unrolled_loop(rows * columns / width, &[], |writer, number, _| {
            let sizes = [rows / 4, 4, columns / 4, 4 / width].map(Index::from);
            let [row_vector, row_lane, column_vector, column_lane] =
                writer.coordinates(&number, sizes);
            let row = self.vector_in_tile(0, row_vector) * 4 + row_lane;
            let column = self.vector_in_tile(1, column_vector) * (4 / width) + column_lane;
            let totals = writer.read_lanes(self.copy, &Writer::lane_of(&number, width), width);
            visit(writer, Run { number, in_tile: [row, column], totals });
            Vec::new()
        });
    }
}
