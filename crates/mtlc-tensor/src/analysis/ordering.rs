//! Generics whose iterations relate to their result in a way that no indexing map can state.

use mtlc_ir::{Op, conventions::ORDERING};

/// The most keys that one threadgroup sorts, and the fewest that it takes as a run.
pub const LONGEST_RUN: i64 = 1024;
pub const SHORTEST_RUN: i64 = 8;

/// What [`ORDERING`] says of a generic with one result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ordering {
    /// The first iteration of the last loop gives the element of the first input. Each other one
    /// runs the body, with what the one before it gave as the accumulator.
    Scan,
    /// The last loop yields a run of unsigned keys, whose length is a power of two. The result's last
    /// axis has the least of them, in order.
    Sort,
    /// The same for runs of [`LONGEST_RUN`] keys that rise and then fall.
    Merge,
    /// The loops after the first run along the result's last axes. The first input is the row-major
    /// position in its other axes, or -1 for none. The body updates that element, in the order of
    /// the iterations. It ignores the accumulator or is an [atomic fold](super::Generic::atomic_fold).
    Scatter,
    /// The same with any body, where no position occurs twice.
    DistinctScatter,
}

impl Ordering {
    pub fn of(op: Op) -> Option<Self> {
        let name = op.attr(ORDERING)?.as_str()?;
        let all = [Self::Scan, Self::Sort, Self::Merge, Self::Scatter, Self::DistinctScatter];
        all.into_iter().find(|ordering| ordering.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Scan => "scan",
            Self::Sort => "sort",
            Self::Merge => "merge",
            Self::Scatter => "scatter",
            Self::DistinctScatter => "distinct_scatter",
        }
    }

    /// Whether the result is the initial value, changed in memory.
    pub fn is_scatter(self) -> bool {
        matches!(self, Self::Scatter | Self::DistinctScatter)
    }
}
