//! Columns that come in pairs, so that what follows a product can mix the two of each, as a rotary
//! embedding does. The columns are taken in an order that puts both of a pair into one tile.

use crate::analysis::{Algebra, Index};

/// Runs of `distance` columns alternate between the first and the second of their pairs. In the new
/// order, the runs have `run` columns.
#[derive(Clone, Copy)]
pub struct Pairs {
    distance: i64,
    run: i64,
}

impl Pairs {
    /// For tiles of `columns`, which is a power of two and not one.
    pub fn new(distance: i64, columns: i64) -> Self {
        Self { distance, run: (1 << distance.trailing_zeros()).min(columns / 2) }
    }

    /// Whether each aligned `width` columns stay together.
    pub fn keeps(self, width: i64) -> bool {
        self.run == self.distance || self.run % width == 0
    }

    /// The column at `position` in the new order. Both count in a `width` that the order keeps.
    pub fn column(self, algebra: &mut Algebra, position: &Index, width: i64) -> Index {
        if self.run == self.distance {
            return position.clone();
        }
        let (distance, run) = (self.distance / width, self.run / width);
        let [runs, twins, spans] =
            [run, 2 * run, 2 * distance].map(|size| algebra.divide(position, &size.into()));
        let (half, within) = (&runs - &twins * 2, position - runs * run);
        (spans + half) * distance + twins * run + within
    }

    /// The position of the other one of a pair, in the new order.
    pub fn partner(self, algebra: &mut Algebra, position: &Index) -> Index {
        let [runs, twins] =
            [1, 2].map(|count| algebra.divide(position, &(count * self.run).into()));
        position + self.run - (runs - twins * 2) * (2 * self.run)
    }
}
