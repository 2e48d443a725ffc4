//! Sets of numbers that come in long runs.

use std::{collections::BTreeMap, ops::Range};

/// The end of each run, by its start. No two runs touch.
#[derive(Clone, Default)]
pub struct Spans(BTreeMap<u64, u64>);

impl Spans {
    /// Adds the numbers of `range`.
    pub fn insert(&mut self, Range { mut start, mut end }: Range<u64>) {
        if start == end {
            return;
        }
        while let Some((&from, &to)) = self.0.range(..=end).next_back().filter(|s| *s.1 >= start) {
            self.0.remove(&from);
            (start, end) = (start.min(from), end.max(to));
        }
        self.0.insert(start, end);
    }

    /// The end of the last run that has a number of `range`.
    pub fn end_of_overlap(&self, range: Range<u64>) -> Option<u64> {
        self.0.range(..range.end).next_back().map(|(_, &end)| end).filter(|&end| end > range.start)
    }

    pub fn contains(&self, number: u64) -> bool {
        self.end_of_overlap(number..number + 1).is_some()
    }

    /// The runs, in order.
    pub fn iter(&self) -> impl Iterator<Item = Range<u64>> {
        self.0.iter().map(|(&start, &end)| start..end)
    }
}
