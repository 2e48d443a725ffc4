//! Lists of axes, which a model may compute at run time. Whatever is asked of a constant list has a
//! constant answer, so one translation serves both.

use mtlc_ir::Result;

use super::Node;
use crate::{size::Size, tensor::Tensor};

/// Distinct axes of a tensor, counted from its first.
pub struct Axes(Vec<Size>);

impl Node<'_> {
    /// The integers of input `number`, which older opsets state in the attribute `name`.
    pub fn list(&self, number: usize, name: &str) -> Result<Option<Vec<Size>>> {
        match self.optional(number)? {
            Some(list) => self.sizes_in(list).map(Some),
            None => Ok(self.ints(name)?.map(|list| list.into_iter().map(Size::from).collect())),
        }
    }

    /// Likewise, for a list that must be there.
    pub fn required_list(&self, number: usize, name: &str) -> Result<Vec<Size>> {
        self.list(number, name)?.ok_or_else(|| self.invalid(format!("`{name}` is missing")))
    }

    /// The elements of a list of sizes, none of which may be negative.
    pub fn counts_in(&self, list: &Tensor) -> Result<Vec<Size>> {
        let counts = self.sizes_in(list)?;
        counts.iter().try_for_each(|&count| self.at_most(0, count, "a size is negative"))?;
        Ok(counts)
    }

    /// The `listed` axes of a tensor of `rank`. A negative one counts from the end.
    pub fn listed_axes(&self, listed: &[Size], rank: usize) -> Result<Axes> {
        self.axes(&Vec::from_iter(listed.iter().filter_map(|axis| axis.fixed())), rank)?;
        self.check(listed.len() <= rank, || format!("too many axes for a tensor of rank {rank}"))?;
        let (count, mut axes) = (rank as i64, Axes(Vec::new()));
        for &axis in listed {
            let exists = axis.less(count).and(axis.less(-count).negated());
            self.require(exists, &format!("a tensor of rank {rank} lacks an axis that is listed"))?;
            let axis = axis.less(0).select(axis + count, axis);
            self.require(axes.contains(axis).negated(), "an axis is listed twice")?;
            axes.0.push(axis);
        }
        Ok(axes)
    }

    /// The axes in input `number` or the attribute `axes`, or else the first `usual` ones.
    pub fn axes_or_first(&self, number: usize, usual: usize, rank: usize) -> Result<Axes> {
        let first = || (0..usual as i64).map(Size::from).collect();
        self.listed_axes(&self.list(number, "axes")?.unwrap_or_else(first), rank)
    }
}

impl Axes {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The axes, if they are known now.
    pub fn fixed(&self) -> Option<Vec<usize>> {
        self.0.iter().map(|axis| Some(axis.fixed()? as usize)).collect()
    }

    /// The truth of whether `axis` is among them.
    pub fn contains(&self, axis: impl Into<Size>) -> Size {
        let axis = axis.into();
        self.0.iter().fold(Size::ZERO, |found, listed| found.or(listed.equals(axis)))
    }

    /// How many of them come before `axis`.
    pub fn before(&self, axis: usize) -> Size {
        self.0.iter().map(|listed| listed.less(axis as i64)).sum()
    }

    /// Of `values`, which has one for each of them, that for `axis`.
    pub fn value_for(&self, axis: usize, values: &[Size], default: impl Into<Size>) -> Size {
        let choose = |other, (listed, &value): (&Size, &Size)| {
            listed.equals(axis as i64).select(value, other)
        };
        self.0.iter().zip(values).fold(default.into(), choose)
    }

    /// `sizes` without those of these axes.
    pub fn removed_from(&self, sizes: &[Size]) -> Vec<Size> {
        let marks = Vec::from_iter((0..sizes.len() as i64).map(|axis| self.contains(axis)));
        unmarked(sizes, &marks, self.count())
    }

    /// `sizes` as three: that of all axes before the first of these, its own, and that of all after it.
    pub fn in_the_middle(&self, sizes: &[Size]) -> [Size; 3] {
        let product = |is_part: &dyn Fn(Size) -> Size| {
            let sizes = sizes.iter().zip(0..);
            sizes.map(|(&size, axis)| is_part(Size::from(axis)).select(size, 1)).product()
        };
        let middle = self.0[0];
        [
            product(&|axis| axis.less(middle)),
            product(&|axis| axis.equals(middle)),
            product(&|axis| middle.less(axis)),
        ]
    }
}

/// Those of `sizes` whose truth in `marks` does not hold, given that `count` of them do.
pub fn unmarked(sizes: &[Size], marks: &[Size], count: usize) -> Vec<Size> {
    let size = |place: usize| {
        // Of the axes that have `place` unmarked ones before them, only the last is not marked.
        (1..=count).fold(sizes[place], |earlier, skipped| {
            let marked: Size = marks[..place + skipped].iter().sum();
            marked.equals(skipped as i64).select(sizes[place + skipped], earlier)
        })
    };
    (0..sizes.len() - count).map(size).collect()
}
