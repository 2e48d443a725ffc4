//! Matrix products and convolutions, tiled in threadgroup memory and in registers.
//!
//! A threadgroup computes one tile of the result. In each step along the depth it copies a slab of
//! both factors to threadgroup memory, and each thread multiplies them into a block of accumulators.
//! The next slabs are fetched before the multiplication, which hides their latency.
//!
//! Rows, columns and depth may each be several loops, walked as one. That makes a convolution a
//! matrix product whose slab is gathered, with padding and other producers computed on the way.

mod long_sums;
mod matrices;
mod shape;
mod slab;

use std::rc::Rc;

use mtlc_format::target::Target;
use mtlc_ir::{Result, Type, Value};

use self::{long_sums::LongSums, matrices::Matrices, shape::TileShape, slab::Slab};
use super::{Dispatch, Knobs, Schedule, Writer, writer::Scratch};
use crate::analysis::{Analysis, Contraction, Fold, Generic, Index, Place};

pub struct Tiled {
    root: Rc<Generic>,
    fold: Fold,
    contraction: Contraction,
    /// The type of the slabs and the accumulators.
    wide: Type,
    shape: TileShape,
}

/// A thread's place in the work. Each pair is for rows and then for columns.
struct Seat {
    batch: Place,
    /// The size of the whole product.
    extents: [Index; 2],
    /// The threadgroup's tile.
    tile: [Index; 2],
    /// The thread's position among the threads along that side.
    thread: [Index; 2],
}

impl Tiled {
    /// The schedule, if the dispatch is one contraction and what follows from each of its elements.
    pub fn new(dispatch: &Dispatch, target: &Target, knobs: &mut Knobs) -> Result<Option<Self>> {
        let [root] = &dispatch.roots[..] else { return Ok(None) };
        let contraction = Contraction::of(root)
            .filter(|_| dispatch.outputs.iter().all(|output| !output.is_per_term));
        let (Some(contraction), Some(&[fold])) = (contraction, root.folds().as_deref()) else {
            return Ok(None);
        };
        let wide = match fold.wide_type().integer_width() {
            Some(width) => root.op.context().integer(if width <= 32 { 32 } else { 64 }),
            None => fold.wide_type(),
        };
        let sizes = [&contraction.batch, &contraction.rows, &contraction.columns, &root.reduced]
            .map(|loops| root.static_size(loops));
        let shape = TileShape::new(sizes, wide, target, knobs)?;
        Ok(Some(Self { root: root.clone(), fold, contraction, wide, shape }))
    }

    fn side_loops(&self, side: usize) -> &[usize] {
        [&self.contraction.rows, &self.contraction.columns][side]
    }

    /// The grid: batches, tiles of rows, tiles of columns.
    fn grid(&self, analysis: &mut Analysis) -> [Index; 3] {
        let [rows, columns] = [0, 1].map(|side| {
            let extent = analysis.loop_count(&self.root, self.side_loops(side));
            analysis.algebra.divide_up(&extent, self.shape.tile[side])
        });
        [analysis.loop_count(&self.root, &self.contraction.batch), rows, columns]
    }

    fn write_tile(
        &self,
        dispatch: &Dispatch,
        writer: &mut Writer<'_>,
        memory: [Scratch; 2],
        spill: Scratch,
    ) {
        let (grid, group, thread) =
            (self.grid(writer.analysis), writer.group.clone(), writer.thread.clone());
        let batches = grid[0].clone();
        let [batch, row_tile, column_tile] = writer.coordinates(&group, grid);
        let seat = Seat {
            batch: Analysis::flat_place(batch, batches),
            extents: [0, 1]
                .map(|side| writer.analysis.loop_count(&self.root, self.side_loops(side))),
            tile: [row_tile, column_tile],
            thread: writer
                .coordinates(&thread, [0, 1].map(|side| self.shape.threads_along(side).into())),
        };
        let slabs = [0, 1].map(|side| Slab::new(self, &seat, side, memory[side], writer));
        let depth = writer.analysis.loop_count(&self.root, &self.root.reduced);
        let steps = writer.analysis.algebra.divide_up(&depth, self.shape.depth);

        let first = slabs.each_ref().map(|slab| slab.fetch(writer, &0.into()));
        slabs.iter().zip(&first).for_each(|(slab, values)| slab.put(writer, values));
        writer.builder.barrier();
        let matrices = self.shape.uses_matrices.then(|| Matrices::new(self, writer));
        let zeros = match &matrices {
            Some(matrices) => matrices.zeros(writer),
            None => self.zeros(writer),
        };
        let multiply = |writer: &mut Writer<'_>, totals: &[Value]| match &matrices {
            Some(matrices) => matrices.multiply(writer, &slabs, totals),
            None => self.multiply(writer, &seat, &slabs, totals),
        };
        let step = |writer: &mut Writer<'_>, step: Index, totals: &[Value]| {
            if steps.is(1) {
                return multiply(writer, totals);
            }
            // Without a ragged end to test for, the last step fetches its own slabs again.
            let next = if depth.exactly_over(self.shape.depth).is_some()
                && depth.as_constant().is_some()
            {
                writer.clamp(&(step + 1), &steps)
            } else {
                step + 1
            };
            let fetched = slabs.each_ref().map(|slab| slab.fetch(writer, &next));
            let totals = multiply(writer, totals);
            writer.builder.barrier();
            slabs.iter().zip(&fetched).for_each(|(slab, values)| slab.put(writer, values));
            writer.builder.barrier();
            totals
        };
        let put_away = |writer: &mut Writer<'_>, totals: Vec<Value>| match &matrices {
            Some(matrices) => matrices.spill(writer, totals, spill),
            None => (0..).zip(totals).for_each(|(index, total)| {
                writer.write(spill, &(index * self.lanes()).into(), total)
            }),
        };
        let long_sums = LongSums::new(self, writer, &steps);
        let totals = match &long_sums {
            Some(sums) => sums.run(writer, &steps, &zeros, step, |writer, totals| {
                put_away(writer, totals.to_vec());
                let elements = 0..self.shape.block.iter().product();
                let read = |element: i64| {
                    let [_, _, slot] = self.locate(writer, &seat, element.into(), 1);
                    writer.read(spill, &slot)
                };
                elements.map(read).collect()
            }),
            None => writer.count_loop(&steps, &zeros, step),
        };
        put_away(writer, totals);
        self.finish(dispatch, writer, &seat, spill, long_sums.as_ref());
    }

    fn zeros(&self, writer: &mut Writer<'_>) -> Vec<Value> {
        let accumulator = if self.wide.is_float() { self.wide.vector(&[4]) } else { self.wide };
        vec![
            writer.builder.zero(accumulator);
            (self.shape.block[0] * self.shape.block[1] / self.lanes()) as usize
        ]
    }

    /// The elements in one accumulator. Vectors keep the code short; integers have no vector form.
    fn lanes(&self) -> i64 {
        if self.wide.is_float() { 4 } else { 1 }
    }

    /// Where vector `vector` of the thread's block starts along one side of the tile. A thread's
    /// vectors are spread out, so that neighbouring threads hold neighbouring ones.
    fn vector_in_tile(&self, seat: &Seat, side: usize, vector: Index) -> Index {
        vector * self.shape.threads_along(side) + &seat.thread[side]
    }

    /// Adds the product of the slabs to the thread's block, which is in row-major order.
    fn multiply(
        &self,
        writer: &mut Writer<'_>,
        seat: &Seat,
        slabs: &[Slab<'_>; 2],
        totals: &[Value],
    ) -> Vec<Value> {
        writer.unrolled_loop(self.shape.depth, totals, |writer, level, totals| {
            let [rows, columns]: [Vec<Value>; 2] = [0, 1].map(|side| {
                let read = |vector: i64| {
                    slabs[side].read(
                        writer,
                        &level,
                        &self.vector_in_tile(seat, side, vector.into()),
                    )
                };
                (0..self.shape.block[side] / 4).map(read).collect()
            });
            let mut scalars = |vectors: &[Value]| -> Vec<Value> {
                vectors
                    .iter()
                    .flat_map(|&vector| (0..4).map(move |lane| (vector, lane)))
                    .map(|(vector, lane)| writer.component(vector, lane))
                    .collect()
            };
            let (rows, columns) =
                (scalars(&rows), if self.wide.is_float() { columns } else { scalars(&columns) });
            let builder = writer.builder;
            let mut next = Vec::new();
            for (row, totals) in rows.into_iter().zip(totals.chunks(columns.len())) {
                let row = if self.wide.is_float() {
                    builder.value("vector.broadcast", &[row], columns[0].ty())
                } else {
                    row
                };
                next.extend(columns.iter().zip(totals).map(|(&column, &total)| {
                    match self.wide.is_float() {
                        true => builder.apply("math.fma", &[row, column, total]),
                        false => builder.add(total, builder.mul(row, column)),
                    }
                }));
            }
            next
        })
    }

    /// For part `round` of the thread's block, in parts of `width` elements: its row and column in
    /// the tile, and its place among the accumulators that were put away.
    fn locate(&self, writer: &mut Writer<'_>, seat: &Seat, round: Index, width: i64) -> [Index; 3] {
        let [rows, columns] = self.shape.block;
        let sizes = [rows / 4, 4, columns / 4, 4 / width].map(Index::from);
        let [row_vector, row_lane, column_vector, column_lane] = writer.coordinates(&round, sizes);
        let row = self.vector_in_tile(seat, 0, row_vector) * 4 + row_lane;
        let column = self.vector_in_tile(seat, 1, column_vector) * (4 / width) + column_lane;
        let in_tile = &row * (self.shape.tile[1] / width) + &column;
        [row, column, if self.shape.uses_matrices { in_tile } else { round }]
    }

    /// Computes and stores the outputs. This is a loop over a copy of the accumulators, so that a
    /// long epilogue is written once, not once for each accumulator.
    fn finish(
        &self,
        dispatch: &Dispatch,
        writer: &mut Writer<'_>,
        seat: &Seat,
        spill: Scratch,
        long_sums: Option<&LongSums>,
    ) {
        let [rows, columns] = self.shape.block;
        let width = if seat.extents[1].exactly_over(4).is_some() { 4 } else { 1 };
        writer.unrolled_loop(rows * columns / width, &[], |writer, round, _| {
            let [row, column, slot] = self.locate(writer, seat, round.clone(), width);
            let tile_width = self.shape.tile[1] / width;
            let (row, column) =
                (&seat.tile[0] * self.shape.tile[0] + row, &seat.tile[1] * tile_width + column);
            let column_count = writer.analysis.algebra.divide(&seat.extents[1], &width.into());
            let inside =
                [writer.is_less(&row, &seat.extents[0]), writer.is_less(&column, &column_count)];
            let inside = writer.all(&inside);
            writer.when(inside, |writer| {
                let row = writer.place(&row, &seat.extents[0]);
                let column = Analysis::flat_place(
                    Writer::lane_of(&writer.bounded(&column, column_count), width),
                    seat.extents[1].clone(),
                );
                let parts = [
                    (&self.contraction.batch[..], &seat.batch),
                    (self.side_loops(0), &row),
                    (self.side_loops(1), &column),
                ];
                let loops = writer.analysis.iteration(&self.root, &parts);
                let place = writer.analysis.result_place(&self.root, &loops);
                let lanes = writer.for_lanes(width, |writer| {
                    let total = writer.read(spill, &Writer::lane_of(&slot, width));
                    let position = Writer::lane_of(&round, width);
                    let total =
                        long_sums.map_or(total, |sums| sums.add_to(writer, &position, total));
                    let initial = writer.initial_values(&self.root, &loops)[0];
                    let total = match total.ty().is_float() {
                        true => total,
                        false => writer.builder.cast("arith.trunci", total, initial.ty()),
                    };
                    let result = writer.finish_fold(self.fold, initial, total);
                    writer.held.insert(self.root.op.result(0), result);
                    dispatch
                        .outputs
                        .iter()
                        .map(|output| writer.element_at(output.tensor, &place))
                        .collect::<Vec<_>>()
                });
                for (index, &output) in dispatch.outputs.iter().enumerate() {
                    writer.store(
                        output,
                        &place.offset(),
                        &lanes.iter().map(|values| values[index]).collect::<Vec<_>>(),
                    );
                }
            });
            Vec::new()
        });
    }
}

impl Schedule for Tiled {
    fn name(&self) -> &'static str {
        let has_window = self
            .root
            .maps
            .iter()
            .flatten()
            .any(|index| matches!(index, mtlc_ir::AffineExpr::Binary(..)));
        match has_window {
            _ if self.root.op.has_attr(mtlc_ir::conventions::PARTIAL) => "partial_contraction",
            true => "convolution",
            false => "contraction",
        }
    }

    fn threads(&self) -> i64 {
        self.shape.threads()
    }

    fn uses_matrices(&self) -> bool {
        self.shape.uses_matrices
    }

    fn threadgroups(&self, _: &Dispatch, analysis: &mut Analysis) -> Index {
        self.grid(analysis).iter().product()
    }

    fn write(&self, dispatch: &Dispatch, writer: &mut Writer<'_>) {
        let memory =
            [0, 1].map(|side| writer.threadgroup_array(self.wide, self.shape.slab_size(side)));
        let spill = match self.shape.uses_matrices {
            true => writer.threadgroup_array(self.wide, self.shape.tile.iter().product()),
            false => writer.private_array(self.wide, self.shape.block.iter().product()),
        };
        let (memory, spill) =
            (memory.map(|slab| writer.holds_vectors(slab)), writer.holds_vectors(spill));
        let sizes = writer.row_lengths();
        writer.specialize(&sizes, |writer| self.write_tile(dispatch, writer, memory, spill));
    }
}
