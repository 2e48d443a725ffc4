//! One factor's way from device memory to threadgroup memory.

use std::collections::HashMap;

use mtlc_ir::Value;

use super::Tiled;
use crate::{
    analysis::Index,
    schedule::{
        Writer,
        contraction::product::{Factor, Product},
        writer::Scratch,
    },
};

/// The part of a factor that one step needs: some levels of the depth, along one side of the tile.
pub struct Slab<'a> {
    tiled: &'a Tiled<'a>,
    side: usize,
    pub memory: Scratch,
    /// Whether the factor's neighbouring elements are along the depth rather than along the side.
    pub runs_along_depth: bool,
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
        tiled: &'a Tiled<'a>,
        side: usize,
        memory: Scratch,
        writer: &mut Writer<'_>,
    ) -> Self {
        let Tiled { product, shape, task, .. } = tiled;
        let (threads, elements) = (shape.threads(), shape.tile[side] * shape.depth);
        let has_vectors = elements >= 4 * threads && product.reads_vectors(writer.analysis, side);
        let Factor { runs_along_depth, in_word, .. } = product.factors[side];
        let line = if runs_along_depth { shape.depth } else { shape.tile[side] };
        let packed = in_word[usize::from(runs_along_depth)].min(elements / threads).min(line);
        let width = if has_vectors { packed.max(4) } else { 1 };
        let mut slab = Self { tiled, side, memory, runs_along_depth, width, pieces: Vec::new() };

        let [levels, breadth] =
            [shape.depth / slab.depth_width(), shape.tile[side] / slab.side_width()];
        let extent =
            writer.analysis.algebra.divide(&task.extents.sides[side], &slab.side_width().into());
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
            let clamp = || writer.clamp(&(&task.tile[side] * breadth + &in_tile), &extent);
            let along_side = clamped.entry(in_tile.clone()).or_insert_with(clamp).clone();
            slab.pieces.push(Piece { level, in_tile, along_side });
        }
        slab
    }

    /// The thread's elements of the slab for step `step`. Past the end of the depth they are zero.
    pub fn fetch(&self, writer: &mut Writer<'_>, step: &Index) -> Vec<Value> {
        let (depth, ty) =
            (&self.tiled.task.extents.depth, self.tiled.product.factors[self.side].ty);
        let levels = writer.analysis.algebra.divide(depth, &self.depth_width().into());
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
                    let types = vec![ty; pieces.len() * self.width as usize];
                    writer.branch(exists, &types, |writer, exists| match exists {
                        true => {
                            let level = writer.bounded(&level, &levels);
                            fetch(writer, &level)
                        }
                        false => vec![writer.builder.zero(ty); types.len()],
                    })
                }
            });
        }
        values
    }

    /// Puts what [`fetch`](Self::fetch) gave into threadgroup memory. Widening it any earlier would
    /// wait for the loads.
    pub fn put(&self, writer: &mut Writer<'_>, values: &[Value]) {
        let ty = self.tiled.shape.slab_type(self.tiled.product, self.side);
        if self.tiled.product.factors[self.side].in_word != [1, 1] {
            writer.postpone(values);
        }
        let vectors =
            self.pieces.iter().flat_map(|piece| self.lanes_at(&piece.in_tile, &piece.level));
        for (at, values) in vectors.zip(values.chunks(self.width.min(4) as usize)) {
            let values = Vec::from_iter(values.iter().map(|&it| Product::widen(writer, it, ty)));
            let offset = self.offset(writer, at);
            writer.write_lanes(self.memory, &offset, &values);
        }
    }

    /// Where threadgroup memory has the element at a position in the tile and a level.
    pub fn offset(&self, writer: &mut Writer<'_>, [in_tile, level]: [Index; 2]) -> Index {
        let Tiled { product, shape, .. } = self.tiled;
        let pitch = shape.pitch(product, self.side);
        if shape.keeps_depth_inside(product, self.side) {
            return in_tile * pitch + level;
        }
        if self.depth_width() == 1 {
            return level * pitch + in_tile;
        }
        // Neighbouring threads write levels that are four apart, so the padding goes between those.
        let fours = writer.analysis.algebra.divide(&level, &4.into());
        level * shape.tile[self.side] + fours * (128 / shape.depth).clamp(4, 16) + in_tile
    }

    fn depth_width(&self) -> i64 {
        if self.runs_along_depth { self.width } else { 1 }
    }

    fn side_width(&self) -> i64 {
        self.width / self.depth_width()
    }

    /// For each vector of a piece, the position along the side and the level of its lanes.
    fn lanes_at(&self, along_side: &Index, level: &Index) -> Vec<[Index; 2]> {
        let lanes = Writer::lanes_in_run(
            if self.runs_along_depth { level } else { along_side },
            self.width,
        );
        let at = |lane| {
            if self.runs_along_depth { [along_side.clone(), lane] } else { [lane, level.clone()] }
        };
        lanes.into_iter().map(at).collect()
    }

    fn elements(&self, writer: &mut Writer<'_>, along_side: &Index, level: &Index) -> Vec<Value> {
        let Tiled { product, task, .. } = self.tiled;
        let vector = |at: [Index; 2]| {
            writer.for_lanes(self.width.min(4), |writer| {
                product.factor(writer, task, self.side, at.clone())
            })
        };
        self.lanes_at(along_side, level).into_iter().flat_map(vector).collect()
    }
}
