//! Gives offsets to arrays, so that those which are needed together have no byte in common.

use std::{cmp::Reverse, collections::BTreeSet};

/// Arrays, by their numbers.
pub type Arrays = BTreeSet<usize>;

/// For each array, those with which it must not share memory.
pub struct Conflicts(Vec<Arrays>);

impl Conflicts {
    /// No conflicts among `count` arrays.
    pub fn new(count: usize) -> Self {
        Self(vec![Arrays::new(); count])
    }

    /// Keeps each of `these` apart from each of `those`.
    pub fn add(&mut self, these: &Arrays, those: &Arrays) {
        for (from, to) in [(these, those), (those, these)] {
            from.iter().for_each(|&array| self.0[array].extend(to));
        }
    }

    /// The arrays that conflict with `array`, which may be among them.
    pub fn of(&self, array: usize) -> &Arrays {
        &self.0[array]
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
        let (mut placed, mut end) = (Arrays::new(), start);
        for array in arrays {
            let mut taken: Vec<usize> = self.of(array).intersection(&placed).copied().collect();
            taken.sort_by_key(|&other| offsets[other]);
            let mut offset = start;
            for other in taken {
                if offset + sizes[array] > offsets[other] {
                    offset =
                        offset.max((offsets[other] + sizes[other]).next_multiple_of(alignment));
                }
            }
            offsets[array] = offset;
            end = end.max((offset + sizes[array]).next_multiple_of(alignment));
            placed.insert(array);
        }
        end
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
