//! A sum of products as all its schedules see it: where factors come from, and where totals go.

use std::rc::Rc;

use mtlc_ir::{Type, Value};

use crate::{
    analysis::{Access, Analysis, Contraction, Fold, Generic, Index, Place, Source},
    schedule::{Dispatch, Writer},
};

/// A dispatch that is one contraction and what follows from each of its elements. Each pair is for
/// rows and then for columns.
pub struct Product {
    pub root: Rc<Generic>,
    fold: Fold,
    pub contraction: Contraction,
    /// The type of the accumulators.
    pub wide: Type,
    pub factors: [Factor; 2],
}

/// How one factor lies in memory.
#[derive(Clone, Copy)]
pub struct Factor {
    /// The narrowest type that holds its values.
    pub ty: Type,
    /// Whether its neighbouring elements are along the depth rather than along its side.
    pub runs_along_depth: bool,
    /// Whether it is read in vectors, if dynamic sizes are multiples of four.
    pub has_vectors: bool,
    /// How many neighbours come from one word, along its side and along the depth. It is one unless
    /// the factor is made of packed integers.
    pub in_word: [i64; 2],
}

/// The sizes of a product.
pub struct Extents {
    pub batches: Index,
    pub sides: [Index; 2],
    pub depth: Index,
}

impl Extents {
    pub fn results(&self) -> Index {
        &self.batches * &self.sides[0] * &self.sides[1]
    }
}

/// What a threadgroup works on: a tile of one batch, for one of the parts of the depth.
pub struct Task {
    pub extents: Extents,
    pub batch: Index,
    /// The tile's position among the tiles.
    pub tile: [Index; 2],
    pub part: Index,
    /// If there are several, each leaves its totals for a later stage.
    pub parts: i64,
}

impl Product {
    pub fn of(dispatch: &Dispatch, analysis: &mut Analysis) -> Option<Self> {
        let [root] = &dispatch.roots[..] else { return None };
        let contraction = Contraction::of_any_size(root)
            .filter(|_| dispatch.outputs.iter().all(|output| !output.is_per_term))?;
        let fold = root.fold(0)?;
        let wide = match fold.wide_type().integer_width() {
            Some(width) => root.op.context().integer(if width <= 32 { 32 } else { 64 }),
            None => fold.wide_type(),
        };
        let factors = [0, 1].map(|side| Factor {
            ty: analysis.narrowest_type(root, contraction.factors[side]),
            runs_along_depth: !runs_along_side(root, &contraction, side, analysis),
            has_vectors: false,
            in_word: [1, 1],
        });
        let mut product = Self { root: root.clone(), fold, contraction, wide, factors };
        let mut sizes =
            Vec::from_iter(analysis.all_loop_sizes(root).iter().filter_map(Index::as_atom));
        sizes.sort_unstable();
        sizes.dedup();
        let before = analysis.assume_multiples_of_four(&sizes);
        for side in 0..2 {
            let in_word = [0, 1].map(|direction| product.in_word(analysis, side, direction));
            product.factors[side].in_word = in_word;
            product.factors[side].runs_along_depth &= in_word[0] == 1;
            product.factors[side].has_vectors = product.reads_vectors(analysis, side);
        }
        analysis.forget_assumptions(before);
        Some(product)
    }

    pub fn extents(&self, analysis: &mut Analysis) -> Extents {
        let mut count = |loops: &[usize]| analysis.loop_count(&self.root, loops);
        Extents {
            batches: count(&self.contraction.batch),
            sides: [0, 1].map(|side| count(self.contraction.side(side))),
            depth: count(&self.root.reduced),
        }
    }

    /// The threadgroups for tiles of this size: parts, batches, tiles of rows, tiles of columns.
    pub fn grid(&self, analysis: &mut Analysis, tile: [i64; 2], parts: i64) -> [Index; 4] {
        let Extents { batches, sides, .. } = self.extents(analysis);
        let [rows, columns] =
            [0, 1].map(|side| analysis.algebra.divide_up(&sides[side], tile[side]));
        [parts.into(), batches, rows, columns]
    }

    /// This threadgroup's place in the [`grid`](Self::grid). Neighbours lie along the side `inner`.
    pub fn task(&self, writer: &mut Writer<'_>, tile: [i64; 2], parts: i64, inner: usize) -> Task {
        let (mut grid, group) = (self.grid(writer.analysis, tile, parts), writer.group.clone());
        grid.swap(2 + inner, 3);
        let [part, batch, first, second] = writer.coordinates(&group, grid);
        let tile = if inner == 1 { [first, second] } else { [second, first] };
        Task { extents: self.extents(writer.analysis), batch, tile, part, parts }
    }

    /// One factor at a position along its side and a level of the depth, in its narrowest type.
    pub fn factor(
        &self,
        writer: &mut Writer<'_>,
        task: &Task,
        side: usize,
        at: [Index; 2],
    ) -> Value {
        let loops = self.iteration(writer.analysis, &task.batch, side, at);
        let [mut value] = writer.body_values(&self.root, &loops, [self.contraction.factors[side]]);
        let ty = self.factors[side].ty;
        if !ty.is_float() {
            return writer.builder.cast("arith.trunci", value, ty);
        }
        while let Some(extension) = value.defined_by("arith.extf").filter(|_| value.ty() != ty) {
            value = extension.operand(0);
        }
        writer.builder.convert_float(value, ty)
    }

    /// The reads of memory behind that factor.
    pub fn reads(
        &self,
        analysis: &mut Analysis,
        task: &Task,
        side: usize,
        at: [Index; 2],
    ) -> Vec<Access> {
        let loops = self.iteration(analysis, &task.batch, side, at);
        let factor = [self.contraction.factors[side]];
        analysis.accesses(&self.root, &loops, &factor, &Dispatch::is_argument)
    }

    /// A factor in the type `to`, which is its own or that of the accumulators.
    pub fn widen(writer: &Writer<'_>, factor: Value, to: Type) -> Value {
        match to.is_float() {
            true => writer.builder.convert_float(factor, to),
            false => writer.builder.cast("arith.extsi", factor, to),
        }
    }

    /// `total + a * b`.
    pub fn add_product(&self, writer: &Writer<'_>, [a, b]: [Value; 2], total: Value) -> Value {
        match self.wide.is_float() {
            true => writer.builder.apply("math.fma", &[a, b, total]),
            false => writer.builder.add(total, writer.builder.mul(a, b)),
        }
    }

    /// The sum of some totals.
    pub fn sum(&self, writer: &Writer<'_>, totals: &[Value]) -> Value {
        let [_, _, ..] = totals else { return totals[0] };
        let (first, second) = totals.split_at(totals.len() / 2);
        writer
            .builder
            .apply(self.fold.combiner, &[first, second].map(|half| self.sum(writer, half)))
    }

    /// The sum of each lane of some runs.
    pub fn sum_lanes(&self, writer: &Writer<'_>, runs: &[Vec<Value>]) -> Vec<Value> {
        let lane = |lane| self.sum(writer, &Vec::from_iter(runs.iter().map(|run| run[lane])));
        (0..runs[0].len()).map(lane).collect()
    }

    /// Whether four neighbours in a factor's direction are an aligned vector in memory.
    pub fn reads_vectors(&self, analysis: &mut Analysis, side: usize) -> bool {
        let Extents { batches, sides, depth } = self.extents(analysis);
        let (batch, mut extents) =
            (analysis.algebra.below(Source::Unknown, batches), [sides[side].clone(), depth]);
        let direction = usize::from(self.factors[side].runs_along_depth);
        let Some(vectors) = extents[direction].exactly_over(4) else { return false };
        if self.factors[side].in_word[direction] > 1 {
            return true;
        }
        extents[direction] = vectors;
        let mut at = extents.map(|extent| analysis.algebra.below(Source::Unknown, extent));
        at[direction] = Writer::lane_of(&at[direction], 4);
        let loops = self.iteration(analysis, &batch, side, at);
        main_read(&self.root, &self.contraction, side, analysis, &loops).is_some_and(|read| {
            !read.is_guarded && analysis.algebra.vector_start(&read.offset).is_some()
        })
    }

    pub fn has_dynamic_depth(&self) -> bool {
        self.root.static_size(&self.root.reduced).is_none()
    }

    /// The most levels, from 4 to 32, in which the depth can be taken at a time.
    pub fn longest_run(&self) -> i64 {
        let depth = self.root.static_size(&self.root.reduced).unwrap_or(1);
        1 << depth.trailing_zeros().clamp(2, 5)
    }

    /// One of [`Factor::in_word`].
    fn in_word(&self, analysis: &mut Analysis, side: usize, direction: usize) -> i64 {
        let Extents { batches, sides, depth } = self.extents(analysis);
        let (batch, extents) =
            (analysis.algebra.below(Source::Unknown, batches), [&sides[side], &depth]);
        let any = extents.map(|extent| analysis.algebra.below(Source::Unknown, extent));
        Dispatch::neighbours_in_word(analysis, extents[direction], |analysis, position| {
            let mut at = any.clone();
            at[direction] = position;
            let loops = self.iteration(analysis, &batch, side, at);
            main_read(&self.root, &self.contraction, side, analysis, &loops)
        })
    }

    /// The elements of the result that a thread stores at once.
    pub fn store_width(&self, extents: &Extents) -> i64 {
        if extents.sides[1].exactly_over(4).is_some() { 4 } else { 1 }
    }

    /// Takes the totals of one or four neighbours in a row, unless they lie outside the result. The
    /// column counts in such runs.
    pub fn deliver(
        &self,
        dispatch: &Dispatch,
        writer: &mut Writer<'_>,
        task: &Task,
        [row, column]: [Index; 2],
        totals: &[Value],
    ) {
        let (Extents { batches, sides: [rows, columns], .. }, width) =
            (&task.extents, totals.len() as i64);
        let runs = writer.analysis.algebra.divide(columns, &width.into());
        let inside = [writer.is_less(&row, rows), writer.is_less(&column, &runs)];
        let inside = writer.all(&inside);
        writer.when(inside, |writer| {
            let row = writer.bounded(&row, rows);
            let column = Writer::lane_of(&writer.bounded(&column, runs), width);
            if task.parts == 1 {
                return self.finish(dispatch, writer, [task.batch.clone(), row, column], totals);
            }
            let offset = ((&task.part * batches + &task.batch) * rows + row) * columns + column;
            writer.write_lanes(writer.scratch[0], &offset, totals);
        });
    }

    /// Computes and stores the outputs at a batch, a row and a column, with a total for each lane.
    pub fn finish(
        &self,
        dispatch: &Dispatch,
        writer: &mut Writer<'_>,
        at: [Index; 3],
        totals: &[Value],
    ) {
        let loops = self.result_iteration(writer.analysis, at);
        let place = writer.analysis.result_place(&self.root, &loops);
        let mut remaining = totals.iter();
        let lanes = writer.for_lanes(totals.len() as i64, |writer| {
            let total = *remaining.next().expect("each lane has a total");
            self.hold(writer, &loops, total);
            Vec::from_iter(dispatch.outputs.iter().map(|it| writer.element_at(it.tensor, &place)))
        });
        for (index, &output) in dispatch.outputs.iter().enumerate() {
            let values = Vec::from_iter(lanes.iter().map(|values| values[index]));
            writer.store(output, &place.offset(), &values);
        }
    }

    /// The first iteration for the element at a batch, a row and a column.
    pub fn result_iteration(&self, analysis: &mut Analysis, at: [Index; 3]) -> Vec<Index> {
        let dims = [&self.contraction.batch, &self.contraction.rows, &self.contraction.columns];
        self.iteration_at(analysis, dims.map(Vec::as_slice), at)
    }

    /// Has the writer hold the element of the iteration `loops`, whose terms sum to `total`.
    pub fn hold(&self, writer: &mut Writer<'_>, loops: &[Index], total: Value) {
        let initial = writer.initial_values(&self.root, loops)[0];
        let total = match total.ty().is_float() {
            true => total,
            false => writer.builder.cast("arith.trunci", total, initial.ty()),
        };
        let result = writer.finish_fold(self.fold, initial, total);
        writer.held.insert(self.root.op.result(0), result);
    }

    fn iteration(
        &self,
        analysis: &mut Analysis,
        batch: &Index,
        side: usize,
        [along_side, level]: [Index; 2],
    ) -> Vec<Index> {
        let dims = [&self.contraction.batch, self.contraction.side(side), &self.root.reduced];
        self.iteration_at(analysis, dims, [batch.clone(), along_side, level])
    }

    /// The iteration in which each list of loops, walked as one, is at its position.
    fn iteration_at(
        &self,
        analysis: &mut Analysis,
        dims: [&[usize]; 3],
        at: [Index; 3],
    ) -> Vec<Index> {
        let places: [Place; 3] = std::array::from_fn(|list| {
            Analysis::flat_place(at[list].clone(), analysis.loop_count(&self.root, dims[list]))
        });
        analysis.iteration(&self.root, &Vec::from_iter(dims.into_iter().zip(&places)))
    }
}

fn main_read(
    root: &Generic,
    contraction: &Contraction,
    side: usize,
    analysis: &mut Analysis,
    loops: &[Index],
) -> Option<Access> {
    Dispatch::main_read(analysis, root, loops, &[contraction.factors[side]])
}

fn runs_along_side(
    root: &Generic,
    contraction: &Contraction,
    side: usize,
    analysis: &mut Analysis,
) -> bool {
    let sizes = analysis.all_loop_sizes(root);
    let loops = analysis.any_place(sizes).indices;
    let innermost =
        contraction.side(side).iter().filter_map(|&dim| loops[dim].as_atom()).next_back();
    let read = main_read(root, contraction, side, analysis, &loops);
    let stride =
        read.zip(innermost).and_then(|(read, atom)| analysis.algebra.stride(&read.offset, atom));
    matches!(stride, Some(-3..=3))
}
