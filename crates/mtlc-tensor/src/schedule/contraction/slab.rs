//! One factor's way from device memory to threadgroup memory.

use std::collections::HashMap;

use mtlc_ir::Value;

use super::{Seat, Tiled};
use crate::{
    analysis::{Access, Analysis, Index, Source},
    schedule::{Dispatch, Writer, writer::Scratch},
};

/// The part of a factor that one step needs: some levels of the depth, along one side of the tile.
/// In threadgroup memory it is stored level by level.
pub struct Slab<'a> {
    tiled: &'a Tiled,
    seat: &'a Seat,
    side: usize,
    pub memory: Scratch,
    /// Whether the factor's neighbouring elements are along the depth rather than along the side.
    runs_along_depth: bool,
    /// The elements that a thread fetches at once.
    width: i64,
    pieces: Vec<Piece>,
}

/// One fetch of one thread. In the direction in which the factor runs, it counts in vectors.
struct Piece {
    level: Index,
    in_tile: Index,
    /// The position along the whole side; past the edge, the last one.
    along_side: Index,
}

impl<'a> Slab<'a> {
    pub fn new(
        tiled: &'a Tiled,
        seat: &'a Seat,
        side: usize,
        memory: Scratch,
        writer: &mut Writer<'_>,
    ) -> Self {
        let mut slab = Self {
            tiled,
            seat,
            side,
            memory,
            runs_along_depth: false,
            width: 1,
            pieces: Vec::new(),
        };
        let (shape, threads) = (&tiled.shape, tiled.shape.threads());
        let elements = shape.tile[side] * shape.depth;
        slab.runs_along_depth = !slab.runs_along_side(writer.analysis);
        if elements >= 4 * threads && slab.has_vectors(writer.analysis) {
            slab.width = 4;
        }

        let [levels, breadth] =
            [shape.depth / slab.depth_width(), shape.tile[side] / slab.side_width()];
        let extent = writer.analysis.algebra.divide(&seat.extents[side], &slab.side_width().into());
        let (thread, inner) = (
            writer.thread.clone(),
            if slab.runs_along_depth { levels } else { breadth }.min(threads),
        );
        let [outer_start, inner_start] =
            writer.coordinates(&thread, [(threads / inner).into(), inner.into()]);
        let rounds_inside = if slab.runs_along_depth { levels } else { breadth } / inner;
        let mut clamped: HashMap<Index, Index> = HashMap::new();
        for round in 0..elements / slab.width / threads {
            let (outer, inner) = (
                &outer_start + round / rounds_inside * (threads / inner),
                &inner_start + round % rounds_inside * inner,
            );
            let (level, in_tile) =
                if slab.runs_along_depth { (inner, outer) } else { (outer, inner) };
            let clamp = || writer.clamp(&(&seat.tile[side] * breadth + &in_tile), &extent);
            let along_side = clamped.entry(in_tile.clone()).or_insert_with(clamp).clone();
            slab.pieces.push(Piece { level, in_tile, along_side });
        }
        slab
    }

    /// The thread's elements of the slab for step `step`. Past the end of the depth they are zero.
    pub fn fetch(&self, writer: &mut Writer<'_>, step: &Index) -> Vec<Value> {
        let depth = self.depth(writer.analysis);
        let levels = writer.analysis.algebra.divide(&depth, &self.depth_width().into());
        let mut values = Vec::new();
        // Pieces of one level share its test.
        for pieces in self.pieces.chunk_by(|a, b| a.level == b.level) {
            let level = step * (self.tiled.shape.depth / self.depth_width()) + &pieces[0].level;
            let fetch = |writer: &mut Writer<'_>, level: &Index| -> Vec<Value> {
                pieces
                    .iter()
                    .flat_map(|piece| self.elements(writer, &piece.along_side, level))
                    .collect()
            };
            values.extend(match writer.is_less(&level, &levels) {
                None => fetch(writer, &level),
                Some(exists) => {
                    let types = vec![self.tiled.wide; pieces.len() * self.width as usize];
                    writer.branch(exists, &types, |writer, exists| match exists {
                        true => {
                            let level = writer.bounded(&level, &levels);
                            fetch(writer, &level)
                        }
                        false => vec![writer.builder.zero(self.tiled.wide); types.len()],
                    })
                }
            });
        }
        values
    }

    /// Puts what [`fetch`](Self::fetch) gave into threadgroup memory.
    pub fn put(&self, writer: &mut Writer<'_>, values: &[Value]) {
        for (piece, values) in self.pieces.iter().zip(values.chunks(self.width as usize)) {
            let level = Writer::lane_of(&piece.level, self.depth_width());
            let offset = level * self.tiled.shape.pitch(self.side)
                + Writer::lane_of(&piece.in_tile, self.side_width());
            writer.write_lanes(self.memory, &offset, values);
        }
    }

    /// Vector number `vector` of one level in threadgroup memory.
    pub fn read(&self, writer: &mut Writer<'_>, level: &Index, vector: &Index) -> Value {
        writer.read_vector(self.memory, &(level * self.tiled.shape.pitch(self.side) + vector * 4))
    }

    fn depth_width(&self) -> i64 {
        if self.runs_along_depth { self.width } else { 1 }
    }

    fn side_width(&self) -> i64 {
        self.width / self.depth_width()
    }

    fn depth(&self, analysis: &mut Analysis) -> Index {
        analysis.loop_count(&self.tiled.root, &self.tiled.root.reduced)
    }

    fn iteration(&self, analysis: &mut Analysis, along_side: Index, level: Index) -> Vec<Index> {
        let (tiled, depth) = (self.tiled, self.depth(analysis));
        let (along_side, level) = (
            Analysis::flat_place(along_side, self.seat.extents[self.side].clone()),
            Analysis::flat_place(level, depth),
        );
        let parts = [
            (&tiled.contraction.batch[..], &self.seat.batch),
            (tiled.side_loops(self.side), &along_side),
            (&tiled.root.reduced, &level),
        ];
        analysis.iteration(&tiled.root, &parts)
    }

    fn elements(&self, writer: &mut Writer<'_>, along_side: &Index, level: &Index) -> Vec<Value> {
        let loops = self.iteration(
            writer.analysis,
            Writer::lane_of(along_side, self.side_width()),
            Writer::lane_of(level, self.depth_width()),
        );
        let wide = self.tiled.wide;
        writer.for_lanes(self.width, |writer| {
            let [factor] = writer.body_values(
                &self.tiled.root,
                &loops,
                [self.tiled.contraction.factors[self.side]],
            );
            match wide.is_float() {
                true => writer.builder.convert_float(factor, wide),
                false => writer.builder.cast("arith.extui", factor, wide),
            }
        })
    }

    fn main_read(&self, analysis: &mut Analysis, loops: &[Index]) -> Option<Access> {
        let factor = self.tiled.contraction.factors[self.side];
        Dispatch::main_read(analysis, &self.tiled.root, loops, &[factor])
    }

    fn runs_along_side(&self, analysis: &mut Analysis) -> bool {
        let root = &self.tiled.root;
        let sizes = analysis.all_loop_sizes(root);
        let loops = analysis.any_place(sizes).indices;
        let innermost = self
            .tiled
            .side_loops(self.side)
            .iter()
            .filter_map(|&dim| loops[dim].as_atom())
            .next_back();
        let stride = self
            .main_read(analysis, &loops)
            .zip(innermost)
            .and_then(|(read, atom)| analysis.algebra.stride(&read.offset, atom));
        matches!(stride, Some(-3..=3))
    }

    /// Whether four neighbours in the factor's direction are an aligned vector in memory.
    fn has_vectors(&self, analysis: &mut Analysis) -> bool {
        let mut extents = [self.seat.extents[self.side].clone(), self.depth(analysis)];
        let direction = usize::from(self.runs_along_depth);
        let Some(vectors) = extents[direction].exactly_over(4) else { return false };
        extents[direction] = vectors;
        let mut position = extents.map(|extent| analysis.algebra.below(Source::Unknown, extent));
        position[direction] = Writer::lane_of(&position[direction], 4);
        let [along_side, level] = position;
        let loops = self.iteration(analysis, along_side, level);
        self.main_read(analysis, &loops).is_some_and(|read| {
            !read.is_guarded && analysis.algebra.vector_start(&read.offset).is_some()
        })
    }
}
