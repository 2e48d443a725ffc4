//! Maps that mix the columns of a product in pairs, as a rotary embedding does.

use mtlc_ir::Value;

use super::Fuser;
use crate::analysis::{Analysis, Generic, Source};

impl Fuser<'_> {
    /// The distance at which the map `generic` pairs its elements, if it reads the members of the
    /// group `index` only at its own element and at the other one of its pair. The members are as
    /// large as it is. Pairs are neighbours, or lie in the two halves of the innermost axis.
    pub(super) fn pair_distance(&mut self, index: usize, generic: &Generic) -> Option<i64> {
        let group = &self.fusion.groups[index];
        let count = generic.static_size(&generic.parallel)?;
        let columns = count / group.rows?.count()?;
        let sizes = generic.parallel.iter().filter_map(|&dim| generic.static_loop_size(dim));
        let distances = match group.pair_distance {
            Some(distance) => vec![distance],
            None => vec![1, sizes.rev().find(|&size| size > 1)? / 2],
        };
        let mut distances = distances.into_iter().filter(|it| columns % (2 * it) == 0);
        distances.find(|&distance| self.reads_pairs(index, generic, count, distance))
    }

    fn reads_pairs(&mut self, index: usize, generic: &Generic, count: i64, distance: i64) -> bool {
        let [span, within] = [count / (2 * distance), distance]
            .map(|size| self.analysis.algebra.below(Source::Unknown, size));
        let pair = [0, 1].map(|half| (&span * 2 + half) * distance + &within);
        pair.iter().all(|offset| {
            let place = Analysis::flat_place(offset.clone(), count.into());
            let loops = self.analysis.iteration(generic, &[(&generic.parallel, &place)]);
            let inlined = &self.fusion.inlined;
            let is_stored = |it: Value| it.defining_op().is_none_or(|op| !inlined.contains(&op));
            let reads = self.analysis.possible_accesses(generic, &loops, &is_stored);
            let is_member = |tensor| self.group_computing(tensor) == Some(index);
            reads.iter().all(|read| !is_member(read.tensor) || pair.contains(&read.offset))
        })
    }
}
