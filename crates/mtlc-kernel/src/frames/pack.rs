//! Gives offsets to arrays, so that those which are needed together have no byte in common.

use std::{cmp::Reverse, collections::BTreeSet, iter::successors, ops::Range};

use super::spans::Spans;

/// After this many taken places, the search for a free one goes on where the last ended. After as
/// many again, it takes long strides.
const THOROUGH_TRIES: usize = 64;

/// Arrays, by their numbers.
pub type Arrays = BTreeSet<usize>;

/// For each array, the numbers of arrays with which it must not share memory. It is enough that one
/// of the two lists the other.
pub struct Conflicts(pub Vec<Spans>);

impl Conflicts {
    /// No conflicts among `count` arrays.
    pub fn new(count: usize) -> Self {
        Self(vec![Spans::default(); count])
    }

    /// Keeps each of `these` apart from each of `those`.
    pub fn add(&mut self, these: &Arrays, those: &Arrays) {
        for &array in these {
            those.iter().for_each(|&other| self.0[array].insert(other as u64..other as u64 + 1));
        }
    }

    /// Places `arrays`, the largest first, each at the lowest free multiple of `alignment` from
    /// `start` on. Sets their `offsets`, and gives the aligned end.
    pub fn pack(
        &self,
        mut arrays: Vec<usize>,
        sizes: &[u64],
        (start, alignment): (u64, u64),
        offsets: &mut [u64],
    ) -> u64 {
        arrays.sort_by_key(|&array| Reverse(sizes[array]));
        let mut placed = Placed::new(self);
        let aligned = |offset: u64| Some(offset.max(start).next_multiple_of(alignment));
        for array in arrays {
            let offset = placed.find_room(array, sizes[array], aligned).expect("offsets go on");
            placed.insert(array, offset..(offset + sizes[array]).next_multiple_of(alignment));
            offsets[array] = offset;
        }
        placed.end.max(start)
    }
}

/// The bytes of the arrays that have a place.
///
/// Thousands of arrays may all conflict, so none looks at the others one by one. Two segment trees
/// over the arrays' numbers hold their bytes in merged runs.
pub struct Placed<'a> {
    conflicts: &'a Conflicts,
    /// For each node, the bytes of the arrays under it.
    held: Vec<Spans>,
    /// For each node, the bytes of arrays that list all those under it.
    barred: Vec<Spans>,
    /// Where the latest array starts.
    latest: u64,
    end: u64,
}

impl<'a> Placed<'a> {
    pub fn new(conflicts: &'a Conflicts) -> Self {
        let tree = vec![Spans::default(); 2 * conflicts.0.len()];
        Self { conflicts, held: tree.clone(), barred: tree, latest: 0, end: 0 }
    }

    pub fn insert(&mut self, array: usize, bytes: Range<u64>) {
        self.nodes_above(array).for_each(|node| self.held[node].insert(bytes.clone()));
        for node in self.nodes_listed_by(array) {
            self.barred[node].insert(bytes.clone());
        }
        (self.latest, self.end) = (bytes.start, self.end.max(bytes.end));
    }

    /// The lowest candidate at which `array` has `size` bytes to itself, or a higher one if that
    /// takes too long to find. `next` gives the first candidate from an offset on.
    pub fn find_room(
        &self,
        array: usize,
        size: u64,
        next: impl Fn(u64) -> Option<u64>,
    ) -> Option<u64> {
        let held = self.nodes_listed_by(array).into_iter().map(|node| &self.held[node]);
        let barred = self.nodes_above(array).map(|node| &self.barred[node]);
        let taken: Vec<&Spans> = held.chain(barred).collect();
        let (mut offset, mut tries) = (next(0)?, 0);
        while let Some(end) =
            taken.iter().filter_map(|bytes| bytes.end_of_overlap(offset..offset + size)).max()
        {
            tries += 1;
            let ahead = match tries / THOROUGH_TRIES {
                0 => offset,
                1 => self.latest,
                _ => offset + (self.end - offset) / 8,
            };
            offset = next(end.max(ahead))?;
        }
        Some(offset)
    }

    fn nodes_above(&self, array: usize) -> impl Iterator<Item = usize> + use<> {
        successors(Some(self.conflicts.0.len() + array), |&node| (node > 1).then_some(node / 2))
    }

    /// A few nodes that have under them just the arrays which `array` lists.
    fn nodes_listed_by(&self, array: usize) -> Vec<usize> {
        let mut nodes = Vec::new();
        for span in self.conflicts.0[array].iter() {
            let leaf = |number: u64| self.conflicts.0.len() + number as usize;
            let (mut start, mut end) = (leaf(span.start), leaf(span.end));
            while start < end {
                nodes.extend((start % 2 == 1).then_some(start));
                nodes.extend((end % 2 == 1).then_some(end - 1));
                (start, end) = (start.div_ceil(2), end / 2);
            }
        }
        nodes
    }
}

/// The numbers of the `(offset, size)` ranges, in groups that hang together by common bytes. Each
/// group is in order of offset.
pub fn overlapping(ranges: &[(u64, u64)]) -> Vec<Vec<usize>> {
    let mut order: Vec<usize> = (0..ranges.len()).collect();
    order.sort_by_key(|&number| ranges[number]);
    let (mut groups, mut end) = (Vec::<Vec<usize>>::new(), 0);
    for number in order {
        let (offset, size) = ranges[number];
        match groups.last_mut() {
            Some(group) if offset < end => group.push(number),
            _ => groups.push(vec![number]),
        }
        end = end.max(offset + size);
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Packs arrays of which each conflicts with those that `lives` says, and checks every pair.
    fn packed_size(sizes: &[u64], lives: impl Fn(usize) -> Range<usize>) -> u64 {
        let mut conflicts = Conflicts::new(sizes.len());
        for (array, spans) in conflicts.0.iter_mut().enumerate() {
            spans.insert(lives(array).start as u64..lives(array).end as u64);
        }
        let mut offsets = vec![0; sizes.len()];
        let size = conflicts.pack((0..sizes.len()).collect(), sizes, (0, 4), &mut offsets);
        let end = |array: usize| offsets[array] + sizes[array];
        for a in 0..sizes.len() {
            assert!(offsets[a].is_multiple_of(4) && end(a) <= size);
            assert!(lives(a).all(|b| end(a) <= offsets[b] || end(b) <= offsets[a]), "array {a}");
        }
        size
    }

    #[test]
    fn arrays_that_conflict_have_no_byte_in_common() {
        for count in (1..40).chain([777]) {
            let sizes: Vec<u64> = (0..count as u64).map(|array| array * 37 % 23 + 1).collect();
            packed_size(&sizes, |array| array + 1..count.min(array + 1 + array * 101 % 499));
        }
    }

    #[test]
    fn a_search_that_skips_wastes_little() {
        // Every other array lives to the end, and the rest for half as long.
        let end = |array: usize| if array.is_multiple_of(2) { 2000 } else { 1000 + array / 2 };
        let most_live = (0..2000).map(|at| (0..=at).filter(|&array| end(array) > at).count()).max();
        let size = packed_size(&[4; 2000], |array| array + 1..end(array));
        assert!(size as f64 <= 1.1 * 4.0 * most_live.unwrap() as f64, "{size} for {most_live:?}");
    }
}
