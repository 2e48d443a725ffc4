//! Which loops of an attention are its batch, its queries and the elements of its values.

use std::cmp::Reverse;

use crate::analysis::{Analysis, Attention, Index, Leaves, Site, Source};

/// The most heads that are tried as one group.
const LARGEST_GROUP: i64 = 256;

/// The loops of the last product, as three flat ranges. All rows of a batch have the same keys and
/// values, so the heads of a group are rows.
pub struct Layout {
    batch: Vec<Axis>,
    /// The longest first: a tile then holds neighbouring tokens of all heads of a group.
    rows: Vec<Axis>,
    columns: Vec<Axis>,
}

/// A loop, or a factor of one.
#[derive(Clone, Copy)]
struct Axis {
    dim: usize,
    /// What one step adds to the loop.
    stride: i64,
    /// `None` for all that the stride leaves.
    size: Option<i64>,
}

/// The extents of the work.
#[derive(Clone)]
pub struct Sizes {
    pub batch: Index,
    pub rows: Index,
    pub columns: Index,
    pub keys: Index,
    /// The terms of a score.
    pub depth: Index,
}

impl Sizes {
    pub fn are_fixed(&self) -> bool {
        let all = [&self.batch, &self.rows, &self.columns, &self.keys, &self.depth];
        all.iter().all(|size| size.as_constant().is_some())
    }
}

impl Layout {
    pub fn of(attention: &Attention, analysis: &mut Analysis) -> Self {
        let root = &*attention.root;
        let mut layout = Self { batch: Vec::new(), rows: Vec::new(), columns: Vec::new() };
        for &dim in &root.parallel {
            let (whole, size) =
                (Axis { dim, stride: 1, size: None }, analysis.loop_count(root, &[dim]));
            if !root.varies_with(attention.probability, dim) {
                layout.columns.push(whole);
            } else if is_shared(attention, analysis, dim, &1.into(), &size) {
                layout.rows.push(whole);
            } else {
                let group = (2..=LARGEST_GROUP).rev().find(|&group| {
                    size.exactly_over(group).is_some_and(|groups| {
                        is_shared(attention, analysis, dim, &groups, &group.into())
                    })
                });
                layout.batch.push(Axis { stride: group.unwrap_or(1), ..whole });
                layout.rows.extend(group.map(|group| Axis { size: Some(group), ..whole }));
            }
        }
        let length = |axis: &Axis| axis.size.or(root.static_loop_size(axis.dim));
        layout.rows.sort_by_key(|axis| Reverse(length(axis).unwrap_or(i64::MAX)));
        layout
    }

    pub fn sizes(&self, attention: &Attention, analysis: &mut Analysis) -> Sizes {
        let (root, scores) = (&attention.root, &attention.scores.generic);
        let [batch, rows, columns] = [&self.batch, &self.rows, &self.columns]
            .map(|axes| shape(attention, analysis, axes).iter().product());
        let [keys, depth] = [root, scores].map(|it| analysis.loop_count(it, &it.reduced));
        Sizes { batch, rows, columns, keys, depth }
    }

    /// The iteration of the last product at a batch, a row, a column and a key.
    pub fn iteration(
        &self,
        attention: &Attention,
        analysis: &mut Analysis,
        [batch, row, column, key]: [&Index; 4],
    ) -> Vec<Index> {
        let root = &*attention.root;
        let key = Analysis::flat_place(key.clone(), analysis.loop_count(root, &root.reduced));
        let mut loops = analysis.iteration(root, &[(&root.reduced, &key)]);
        for (axes, position) in [(&self.batch, batch), (&self.rows, row), (&self.columns, column)] {
            let shape = shape(attention, analysis, axes);
            for (axis, index) in axes.iter().zip(analysis.algebra.delinearize(position, &shape)) {
                loops[axis.dim] = &loops[axis.dim] + index * axis.stride;
            }
        }
        loops
    }
}

fn shape(attention: &Attention, analysis: &mut Analysis, axes: &[Axis]) -> Vec<Index> {
    let size = |axis: &Axis| match axis.size {
        Some(size) => size.into(),
        None => {
            let whole = analysis.loop_count(&attention.root, &[axis.dim]);
            analysis.algebra.divide(&whole, &axis.stride.into())
        }
    };
    axes.iter().map(size).collect()
}

/// Whether keys and values stay the same in each of `runs` stretches of `length` of loop `dim`.
fn is_shared(
    attention: &Attention,
    analysis: &mut Analysis,
    dim: usize,
    runs: &Index,
    length: &Index,
) -> bool {
    let (root, scores) = (&attention.root, &attention.scores);
    let sizes = analysis.all_loop_sizes(root);
    let mut loops = analysis.any_place(sizes).indices;
    let [run, within] = [runs, length].map(|size| analysis.algebra.below(Source::Unknown, size));
    loops[dim] = run * length + &within;

    let mut terms = scores.iteration(analysis, loops.clone());
    let depths = analysis.loop_sizes(&scores.generic, &scores.generic.reduced);
    for (&dim, level) in scores.generic.reduced.iter().zip(analysis.any_place(depths).indices) {
        terms[dim] = level;
    }
    let factors =
        [Site::new(root, loops, attention.value), Site::new(&scores.generic, terms, scores.key)];
    factors.iter().all(|factor| {
        let leaves: Option<Leaves> = analysis.leaves(factor);
        leaves.is_some_and(|leaves| !analysis.changes_with(&leaves, &within))
    })
}
