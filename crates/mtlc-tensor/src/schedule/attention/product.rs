//! A product of two matrices that pass through threadgroup memory in slabs. Both products of a
//! tiled attention have this one shape, and leave each thread a block of the result.

use mtlc_ir::{Value, conventions::MATRIX_SIZE};

use super::task::{Clamped, Operand, Run, Task};
use crate::{
    analysis::Index,
    schedule::{Writer, writer::Scratch},
};

/// The threads that hold a `simdgroup_matrix`.
pub const SIMD_WIDTH: i64 = 32;

/// Each pair is for rows and then for columns.
#[derive(Clone, Copy)]
pub struct Shape {
    pub tile: [i64; 2],
    /// A thread's part of the tile.
    pub block: [i64; 2],
    /// The terms in one step.
    pub depth: i64,
    pub uses_matrices: bool,
}

impl Shape {
    pub fn threads_along(&self, side: usize) -> i64 {
        self.tile[side] / self.block[side]
    }

    pub fn threads(&self) -> i64 {
        self.threads_along(0) * self.threads_along(1)
    }

    /// The elements of threadgroup memory: the slabs, and after them the results of matrices.
    pub fn memory(&self) -> i64 {
        let slabs = self.depth * (self.pitch(0) + self.pitch(1));
        slabs.max(if self.uses_matrices { self.tile[0] * self.pitch(1) } else { 0 })
    }

    /// Where an element of a slab is, which is stored level by level.
    pub fn slot(&self, side: usize, along: &Index, level: &Index) -> Index {
        level * self.pitch(side) + along + side as i64 * self.depth * self.pitch(0)
    }

    /// The padding spreads the levels of a slab over the memory's banks.
    fn pitch(&self, side: usize) -> i64 {
        self.tile[side] + 4
    }
}

pub struct Product {
    pub shape: Shape,
    pub memory: Scratch,
    /// The thread's position along each side.
    seat: [Index; 2],
}

impl Product {
    pub fn new(shape: Shape, writer: &mut Writer<'_>) -> Self {
        let memory = writer.threadgroup_array(writer.builder.context().f32(), shape.memory());
        let (thread, sizes) =
            (writer.thread.clone(), [0, 1].map(|it| shape.threads_along(it).into()));
        Self {
            shape,
            memory: writer.holds_vectors(memory),
            seat: writer.coordinates(&thread, sizes),
        }
    }

    /// Which vector of the tile's side is vector `own` of the thread's block.
    pub fn vector(&self, side: usize, own: impl Into<Index>) -> Index {
        own.into() * self.shape.threads_along(side) + &self.seat[side]
    }

    /// Adds the product to `totals`, the thread's block in row-major order. `fetched` is what
    /// `fetch` gave for the first step, and `put` fills both slabs from what it gave for any.
    pub fn add(
        &self,
        writer: &mut Writer<'_>,
        (steps, fetched): (&Index, Vec<Value>),
        totals: &[Value],
        fetch: impl Fn(&mut Writer<'_>, &Index) -> Vec<Value>,
        put: impl Fn(&mut Writer<'_>, &Index, &[Value]),
    ) -> Vec<Value> {
        let (builder, count) = (writer.builder, fetched.len());
        let vector = totals[0].ty().vector(&[4]);
        let start = match self.shape.uses_matrices {
            true => vec![writer.zero_matrix(); totals.len() / 2],
            false => totals.chunks(4).map(|lanes| builder.join_lanes(lanes, vector)).collect(),
        };
        let carried =
            writer.count_loop(steps, &[fetched, start].concat(), |writer, step, carried| {
                writer.builder.barrier();
                put(writer, &step, &carried[..count]);
                writer.builder.barrier();
                // The last step fetches its own slabs again, which needs no branch.
                let next = writer.clamp(&(step + 1), steps);
                let fetched = fetch(writer, &next);
                let sums = match self.shape.uses_matrices {
                    true => self.multiply_matrices(writer, &carried[count..]),
                    false => self.multiply(writer, &carried[count..]),
                };
                [fetched, sums].concat()
            });
        if !self.shape.uses_matrices {
            return carried[count..]
                .iter()
                .flat_map(|&vector| builder.split_lanes(vector))
                .collect();
        }
        let own = self.to_blocks(writer, &carried[count..]);
        totals.iter().zip(own).map(|(&a, b)| builder.apply("arith.addf", &[a, b])).collect()
    }

    fn multiply(&self, writer: &mut Writer<'_>, totals: &[Value]) -> Vec<Value> {
        writer.unrolled_loop(self.shape.depth, totals, |writer, level, totals| {
            let [rows, columns]: [Vec<Value>; 2] = [0, 1].map(|side| {
                let read = |own: i64| {
                    let start = self.shape.slot(side, &(self.vector(side, own) * 4), &level);
                    writer.read_vector(self.memory, &start)
                };
                (0..self.shape.block[side] / 4).map(read).collect()
            });
            let (builder, mut next) = (writer.builder, Vec::new());
            for row in rows.into_iter().flat_map(|vector| builder.split_lanes(vector)) {
                let row = builder.value("vector.broadcast", &[row], columns[0].ty());
                for &column in &columns {
                    next.push(builder.apply("math.fma", &[row, column, totals[next.len()]]));
                }
            }
            next
        })
    }

    /// The matrices along each side of a SIMD group's part of the tile, and where that starts.
    fn simd_part(&self, writer: &mut Writer<'_>) -> ([i64; 2], [Index; 2]) {
        writer.require_simd_width(SIMD_WIDTH);
        let (shape, thread) = (&self.shape, writer.thread.clone());
        let part = [shape.block[0] * 4, shape.block[1] * SIMD_WIDTH / 4];
        let grid = [shape.tile[0] / part[0], shape.tile[1] / part[1], SIMD_WIDTH];
        let [row, column, _] = writer.coordinates(&thread, grid.map(Into::into));
        (part.map(|size| size / MATRIX_SIZE), [row * part[0], column * part[1]])
    }

    fn multiply_matrices(&self, writer: &mut Writer<'_>, totals: &[Value]) -> Vec<Value> {
        let (shape, (counts, corner)) = (&self.shape, self.simd_part(writer));
        writer.unrolled_loop(shape.depth / MATRIX_SIZE, totals, |writer, step, totals| {
            let [rows, columns]: [Vec<Value>; 2] = [0, 1].map(|side| {
                let read = |number| {
                    let along = &corner[side] + number * MATRIX_SIZE;
                    let start = shape.slot(side, &along, &(&step * MATRIX_SIZE));
                    writer.read_matrix(self.memory, &start, shape.pitch(side), side == 0, side)
                };
                (0..counts[side]).map(read).collect()
            });
            let pairs =
                rows.iter().flat_map(|&row| columns.iter().map(move |&column| [row, column]));
            pairs.zip(totals).map(|(pair, &total)| writer.multiply_matrices(pair, total)).collect()
        })
    }

    /// The thread's block of `matrices`. Metal does not say which thread holds which element.
    fn to_blocks(&self, writer: &mut Writer<'_>, matrices: &[Value]) -> Vec<Value> {
        let (pitch, (counts, corner)) = (self.shape.pitch(1), self.simd_part(writer));
        writer.builder.barrier();
        for (number, &matrix) in (0..).zip(matrices) {
            let [row, column] = [number / counts[1], number % counts[1]].map(|it| it * MATRIX_SIZE);
            let start = (&corner[0] + row) * pitch + &corner[1] + column;
            writer.write_matrix(self.memory, &start, pitch, matrix);
        }
        writer.builder.barrier();
        let mut block = Vec::new();
        for row in (0..self.shape.block[0]).map(|own| self.vector(0, own / 4) * 4 + own % 4) {
            for column in (0..self.shape.block[1] / 4).map(|own| self.vector(1, own)) {
                let at = &row * pitch + Writer::lane_of(&column, 4);
                block.extend(writer.read_lanes(self.memory, &at, 4));
            }
        }
        block
    }
}

/// The way of one operand from device memory to a slab.
pub struct Slab<'a> {
    task: &'a Task<'a>,
    product: &'a Product,
    operand: Operand,
    side: usize,
    /// The elements that a thread fetches at once, along the side and along the depth.
    widths: [i64; 2],
    /// The thread's fetches, in those units.
    pieces: Vec<[Index; 2]>,
    /// The threads that fetch parts of the same row.
    pub sharers: i64,
}

impl<'a> Slab<'a> {
    pub fn new(
        task: &'a Task<'a>,
        product: &'a Product,
        operand: Operand,
        writer: &mut Writer<'_>,
    ) -> Self {
        let (shape, side) = (&product.shape, usize::from(operand != Operand::Queries));
        let runs = [0, 1].map(|direction| task.run_along(writer.analysis, operand, direction));
        let inner =
            usize::from(runs[1] > runs[0] || runs == [Run::Apart; 2] && operand != Operand::Values);
        let (mut counts, mut widths, threads) =
            ([shape.tile[side], shape.depth], [1, 1], shape.threads());
        if counts[0] * counts[1] >= 4 * threads {
            widths[inner] = runs[inner].width();
            counts[inner] /= widths[inner];
        }
        let (thread, across) = (writer.thread.clone(), counts[inner].min(threads));
        let seat = writer.coordinates(&thread, [threads / across, across].map(Into::into));
        let mut pieces = Vec::new();
        for outer in (0..counts[1 - inner]).step_by((threads / across) as usize) {
            for within in (0..counts[inner]).step_by(across as usize) {
                let [outer, within] = [&seat[0] + outer, &seat[1] + within];
                pieces.push(if inner == 1 { [outer, within] } else { [within, outer] });
            }
        }
        let sharers = if inner == 1 { across } else { threads / across };
        Self { task, product, operand, side, widths, pieces, sharers }
    }

    /// The thread's elements of the slab that starts at `corner`, in the operand's own type. Past
    /// either edge they are those of the edge.
    pub fn fetch(&self, writer: &mut Writer<'_>, corner: [&Index; 2]) -> Vec<Value> {
        let mut values = Vec::new();
        for piece in &self.pieces {
            let [along, level] = [0, 1].map(|axis| self.place(writer, corner[axis], piece, axis));
            values.extend(writer.for_lanes(self.width(), |writer| {
                self.task.element(writer, self.operand, [&along.index, &level.index])
            }));
        }
        values
    }

    /// Puts what [`fetch`](Self::fetch) gave for `level` into threadgroup memory.
    pub fn put(&self, writer: &mut Writer<'_>, level: &Index, values: &[Value]) {
        for (piece, values) in self.pieces.iter().zip(values.chunks(self.width() as usize)) {
            let level = self.place(writer, level, piece, 1);
            let values: Vec<Value> =
                values.iter().map(|&it| level.or(writer.builder, it, 0.0)).collect();
            let [along, level] =
                [0, 1].map(|axis| Writer::lane_of(&piece[axis], self.widths[axis]));
            let slot = self.product.shape.slot(self.side, &along, &level);
            writer.write_lanes(self.product.memory, &slot, &values);
        }
    }

    /// The number of values that [`fetch`](Self::fetch) gives.
    pub fn count(&self) -> usize {
        self.pieces.len() * self.width() as usize
    }

    fn width(&self) -> i64 {
        self.widths[0] * self.widths[1]
    }

    fn place(
        &self,
        writer: &mut Writer<'_>,
        start: &Index,
        piece: &[Index; 2],
        axis: usize,
    ) -> Clamped {
        let (width, extent) = (self.widths[axis], self.task.extents(self.operand)[axis]);
        let first = writer.analysis.algebra.divide(start, &width.into());
        Clamped::new(writer, &(first + &piece[axis]), width, extent)
    }
}
