//! The iterations of a reduction, seen as rows and columns, or as a product of matrices.

use mtlc_ir::Value;

use super::{Algebra, Analysis, Generic, Index, Source};

/// A position in an array of some shape. Any tensor with as many elements has one element there:
/// the one with the same row-major position.
#[derive(Clone)]
pub struct Place {
    pub indices: Vec<Index>,
    pub shape: Vec<Index>,
}

impl Place {
    /// The row-major position.
    pub fn offset(&self) -> Index {
        Algebra::linearize(&self.indices, &self.shape)
    }

    /// The number of elements in the array.
    pub fn count(&self) -> Index {
        self.shape.iter().product()
    }
}

/// A sum of products whose loops fall into the four kinds of a batched matrix product. A
/// convolution is one: its pixels are rows or columns, and its window is part of the depth.
pub struct Contraction {
    /// The factor that changes with the rows, and the one that changes with the columns.
    pub factors: [Value; 2],
    pub batch: Vec<usize>,
    pub rows: Vec<usize>,
    /// The result's innermost axis is among these, unless it is a batch axis.
    pub columns: Vec<usize>,
}

/// With fewer rows, columns or terms than this, a tile would hold mostly nothing.
const SMALLEST_EXTENT: i64 = 4;
/// A matrix that is multiplied by a vector must be at least this wide and deep to fill a team.
const SMALLEST_MATRIX: i64 = 16;

impl Contraction {
    /// Reads `generic`, if tiles would let it reuse what it loads.
    pub fn of(generic: &Generic) -> Option<Self> {
        Self::read(generic).filter(|it| it.has_tiles(generic))
    }

    /// Like [`of`](Self::of), and also for a matrix times a few vectors.
    pub fn of_any_size(generic: &Generic) -> Option<Self> {
        let is_matrix = |it: &Self| {
            let is_large = |loops: &[usize]| is_at_least(generic, loops, SMALLEST_MATRIX);
            // Neighbours in the result must be neighbours in a tile.
            let innermost =
                generic.parallel.iter().rfind(|&&dim| generic.static_loop_size(dim) != Some(1));
            innermost.is_some_and(|dim| it.columns.contains(dim))
                && (is_large(&it.rows) || is_large(&it.columns))
                && is_large(&generic.reduced)
                && !generic.has_window()
        };
        Self::read(generic).filter(|it| it.has_tiles(generic) || is_matrix(it))
    }

    /// The loops of the rows if `side` is 0, and else of the columns.
    pub fn side(&self, side: usize) -> &[usize] {
        [&self.rows, &self.columns][side]
    }

    fn has_tiles(&self, generic: &Generic) -> bool {
        let lists = [&self.rows, &self.columns, &generic.reduced];
        lists.into_iter().all(|loops| is_at_least(generic, loops, SMALLEST_EXTENT))
    }

    fn read(generic: &Generic) -> Option<Self> {
        let [fold] = generic.folds()?[..] else { return None };
        let factors = fold.factors().filter(|_| !fold.term.ty().is_index())?;
        let mut contraction =
            Self { factors, batch: Vec::new(), rows: Vec::new(), columns: Vec::new() };
        for &dim in &generic.parallel {
            match factors.map(|factor| generic.varies_with(factor, dim)) {
                [true, false] => contraction.rows.push(dim),
                [false, true] => contraction.columns.push(dim),
                _ => contraction.batch.push(dim),
            }
        }
        let innermost =
            generic.parallel.iter().rfind(|&&dim| generic.static_loop_size(dim) != Some(1))?;
        if contraction.rows.contains(innermost) {
            contraction.factors.reverse();
            std::mem::swap(&mut contraction.rows, &mut contraction.columns);
        }
        Some(contraction)
    }
}

/// Whether `loops` may have `least` iterations or more.
fn is_at_least(generic: &Generic, loops: &[usize], least: i64) -> bool {
    generic.static_size(loops).is_none_or(|size| size >= least)
}

impl Analysis {
    /// Any position in an array of `shape`.
    pub fn any_place(&mut self, shape: Vec<Index>) -> Place {
        Place {
            indices: shape.iter().map(|size| self.algebra.below(Source::Unknown, size)).collect(),
            shape,
        }
    }

    /// The position `offset` in an array of `count` elements.
    pub fn flat_place(offset: Index, count: Index) -> Place {
        Place { indices: vec![offset], shape: vec![count] }
    }

    /// The indices of the element of `tensor` at `place`.
    pub fn indices_at(&mut self, tensor: Value, place: &Place) -> Vec<Index> {
        let shape = self.shape(tensor);
        self.algebra.reindex(&place.indices, &place.shape, &shape)
    }

    /// The iteration of `generic` in which each list of loops is at its place. Other loops are zero.
    pub fn iteration(&mut self, generic: &Generic, parts: &[(&[usize], &Place)]) -> Vec<Index> {
        let mut loops = vec![Index::from(0); generic.loop_count];
        for (dims, place) in parts {
            let sizes = self.loop_sizes(generic, dims);
            for (&dim, index) in
                dims.iter().zip(self.algebra.reindex(&place.indices, &place.shape, &sizes))
            {
                loops[dim] = index;
            }
        }
        loops
    }

    /// The iteration of a reduction for one element of its result and one of that element's terms.
    pub fn reduction_iteration(
        &mut self,
        generic: &Generic,
        row: &Place,
        column: &Place,
    ) -> Vec<Index> {
        self.iteration(generic, &[(&generic.parallel, row), (&generic.reduced, column)])
    }

    /// The place of an iteration among all iterations of `generic`.
    pub fn iteration_place(&mut self, generic: &Generic, loops: Vec<Index>) -> Place {
        Place { indices: loops, shape: self.all_loop_sizes(generic) }
    }

    /// The place in the first result of `generic` that an iteration adds to.
    pub fn result_place(&mut self, generic: &Generic, loops: &[Index]) -> Place {
        let indices = generic.parallel.iter().map(|&dim| loops[dim].clone()).collect();
        Place { indices, shape: self.loop_sizes(generic, &generic.parallel) }
    }
}
