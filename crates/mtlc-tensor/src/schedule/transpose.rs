//! Element-wise work whose inputs and outputs run along different axes.
//!
//! A threadgroup reads a square tile along the inputs' axis into threadgroup memory, and writes it
//! out along the outputs' axis. Both sides then touch whole lines of memory.

use mtlc_format::target::Target;
use mtlc_ir::{Result, Value, conventions::element_type};

use super::{Dispatch, Knobs, Schedule, Writer};
use crate::analysis::{Access, Analysis, Index, Place};

/// An axis shorter than this lies within one line of memory anyway.
const SHORTEST_AXIS: i64 = 8;

pub struct Transpose {
    /// The axes of the first output along which the inputs and the outputs run.
    read_axis: usize,
    write_axis: usize,
    /// The inputs that go through threadgroup memory.
    staged: Vec<Value>,
    tile: i64,
    threads: i64,
}

impl Transpose {
    /// The schedule, if some input runs along another axis than the outputs.
    pub fn new(
        dispatch: &Dispatch,
        analysis: &mut Analysis,
        target: &Target,
        knobs: &mut Knobs,
    ) -> Result<Option<Self>> {
        let shape = analysis.shape(dispatch.outputs[0].tensor);
        let is_long =
            |axis: &usize| shape[*axis].as_constant().is_none_or(|size| size >= SHORTEST_AXIS);
        let Some(write_axis) = shape.iter().rposition(|size| !size.is(1)).filter(is_long) else {
            return Ok(None);
        };
        let place = analysis.any_place(shape.clone());
        let reads = dispatch.reads(analysis, &place);
        let stride = |read: &Access, axis: usize| {
            place.indices[axis]
                .as_atom()
                .and_then(|atom| analysis.algebra.stride(&read.offset, atom))
        };
        let crosses = |read: &&Access| {
            let is_only_read =
                reads.iter().filter(|other| other.tensor == read.tensor).count() == 1;
            is_only_read
                && !read.is_guarded
                && !analysis.algebra.depends_on_data(&read.offset)
                && !matches!(stride(read, write_axis), Some(-4..=4))
        };
        let axis_of = |read: &Access| {
            (0..write_axis).filter(is_long).find(|&axis| stride(read, axis) == Some(1))
        };
        let crossing: Vec<(Value, usize)> = reads
            .iter()
            .filter(crosses)
            .filter_map(|read| Some((read.tensor, axis_of(read)?)))
            .collect();
        let Some(&(first, read_axis)) = crossing.first() else { return Ok(None) };

        let size_of = |tensor: Value| {
            element_type(tensor.ty().element()).map_or(4, |element| element.size() as i64)
        };
        let bytes = |tile: i64, tensor| tile * (tile + 1) * size_of(tensor);
        let mut room = i64::from(target.max_threadgroup_memory());
        let tile =
            knobs.power_of_two("tile", 32, [16, if bytes(64, first) <= room { 64 } else { 32 }])?;
        let threads =
            knobs.power_of_two("threads", 128, [tile.max(32), (tile * tile).min(1024)])?;
        let fits = |&tensor: &Value| {
            room -= bytes(tile, tensor);
            room >= 0
        };
        let staged = crossing
            .iter()
            .filter(|(_, axis)| *axis == read_axis)
            .map(|&(tensor, _)| tensor)
            .take_while(fits)
            .collect();
        Ok(Some(Self { read_axis, write_axis, staged, tile, threads }))
    }

    /// The grid: the other axes, and the tiles along the two.
    fn grid(&self, shape: &[Index], analysis: &mut Analysis) -> [Index; 3] {
        let mut tiles = |axis: usize| analysis.algebra.divide_up(&shape[axis], self.tile);
        [self.other_axes(shape).iter().product(), tiles(self.read_axis), tiles(self.write_axis)]
    }

    fn other_axes(&self, shape: &[Index]) -> Vec<Index> {
        let size = |(axis, size): (usize, &Index)| {
            if axis == self.read_axis || axis == self.write_axis { 1.into() } else { size.clone() }
        };
        shape.iter().enumerate().map(size).collect()
    }
}

impl Schedule for Transpose {
    fn name(&self) -> &'static str {
        "transpose"
    }

    fn threads(&self) -> i64 {
        self.threads
    }

    fn threadgroups(&self, dispatch: &Dispatch, analysis: &mut Analysis) -> Index {
        let shape = analysis.shape(dispatch.outputs[0].tensor);
        self.grid(&shape, analysis).iter().product()
    }

    fn write(&self, dispatch: &Dispatch, writer: &mut Writer<'_>) {
        let shape = writer.analysis.shape(dispatch.outputs[0].tensor);
        let (grid, group, thread) =
            (self.grid(&shape, writer.analysis), writer.group.clone(), writer.thread.clone());
        let [other, read_tile, write_tile] = writer.coordinates(&group, grid);
        let rows_at_once = self.threads / self.tile;
        let [first_row, column] =
            writer.coordinates(&thread, [rows_at_once.into(), self.tile.into()]);
        let corner = writer.analysis.algebra.delinearize(&other, &self.other_axes(&shape));
        // One more than the tile, so that a column's elements are in different banks.
        let pitch = self.tile + 1;
        let tiles: Vec<_> = self
            .staged
            .iter()
            .map(|tensor| {
                (*tensor, writer.threadgroup_array(tensor.ty().element(), self.tile * pitch))
            })
            .collect();

        for is_reading in [true, false] {
            writer.unrolled_loop(self.tile / rows_at_once, &[], |writer, round, _| {
                let row = round * rows_at_once + &first_row;
                let (along_read, along_write) =
                    if is_reading { (&column, &row) } else { (&row, &column) };
                let slot = along_write * pitch + along_read;
                let mut place = Place { indices: corner.clone(), shape: shape.clone() };
                place.indices[self.read_axis] = &read_tile * self.tile + along_read;
                place.indices[self.write_axis] = &write_tile * self.tile + along_write;
                let inside = [self.read_axis, self.write_axis]
                    .map(|axis| writer.is_less(&place.indices[axis], &shape[axis]));
                let inside = writer.all(&inside);
                writer.when(inside, |writer| {
                    if is_reading {
                        for read in dispatch.reads(writer.analysis, &place) {
                            if let Some(&(_, tile)) =
                                tiles.iter().find(|(tensor, _)| *tensor == read.tensor)
                            {
                                let value = writer.load(read.tensor, &read.offset);
                                writer.write(tile, &slot, value);
                            }
                        }
                    } else {
                        for &(tensor, tile) in &tiles {
                            let value = writer.read(tile, &slot);
                            writer.held.insert(tensor, value);
                        }
                        writer.store_outputs(&dispatch.outputs, &place, 1, None);
                    }
                });
                Vec::new()
            });
            if is_reading {
                writer.builder.barrier();
            }
        }
    }
}
