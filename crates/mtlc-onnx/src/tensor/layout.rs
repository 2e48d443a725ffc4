//! Tensors that hold the elements of others. Fusion computes them where they are read.

use mtlc_ir::{Builder, Value};

use super::{Tensor, build};
use crate::size::Size;

impl Tensor {
    /// The same elements in `sizes`, whose product must be their number.
    pub fn reshape(&self, at: Builder, sizes: &[Size]) -> Self {
        if self.sizes == sizes {
            return self.clone();
        }
        let (ty, source) = (Self::ty(at, self.element, sizes), self.value);
        let source = mtlc_ir::shaped::before_reshapes(source);
        let value = build::reshape(at, source, ty, &Size::values(at, sizes));
        Self { value, element: self.element, sizes: sizes.to_vec() }
    }

    /// With axes of size one at `axes` of the result, which are distinct.
    pub fn unsqueeze(&self, at: Builder, axes: &[usize]) -> Self {
        let (mut sizes, mut axes) = (self.sizes.clone(), axes.to_vec());
        axes.sort_unstable();
        axes.into_iter().for_each(|axis| sizes.insert(axis, Size::ONE));
        self.reshape(at, &sizes)
    }

    /// The tensor whose axes are these in `order`, a permutation.
    pub fn transpose(&self, at: Builder, order: &[usize]) -> Self {
        if order.is_sorted() {
            return self.clone();
        }
        let mut loops = Vec::from_iter(0..order.len());
        loops.sort_by_key(|&dim| order[dim]);
        let sizes = Vec::from_iter(order.iter().map(|&axis| self.sizes[axis]));
        Self::map(at, self.element, &sizes, &[self.along(loops)], |_, x| x[0])
    }

    /// For each axis, `sizes` elements from `starts` on, `steps` apart. A step may be negative. A
    /// slice that reaches outside fails the call.
    pub fn slice(&self, at: Builder, starts: &[Size], sizes: &[Size], steps: &[Size]) -> Self {
        let is_whole = starts.iter().all(|&it| it == 0) && steps.iter().all(|&it| it == 1);
        if is_whole && self.sizes == sizes {
            return self.clone();
        }
        let (context, ty) = (at.context(), Self::ty(at, self.element, sizes));
        let unknown = context.sizes_attr(&vec![None; self.rank()]);
        let [starts, counts, steps] = [starts, sizes, steps].map(|list| Size::values(at, list));
        let value = at
            .op("tensor.extract_slice")
            .segments(&[&[self.value], &starts, &build::dynamic(ty, &counts), &steps])
            .attr("static_offsets", unknown)
            .attr("static_sizes", context.sizes_attr(&ty.shape()))
            .attr("static_strides", unknown)
            .value(ty);
        Self { value, element: self.element, sizes: sizes.to_vec() }
    }

    /// The `count` elements from `start` on along `axis`.
    pub fn narrow(&self, at: Builder, axis: usize, start: Size, count: Size) -> Self {
        let (mut starts, mut sizes) = (vec![Size::ZERO; self.rank()], self.sizes.clone());
        (starts[axis], sizes[axis]) = (start, count);
        self.slice(at, &starts, &sizes, &vec![Size::ONE; self.rank()])
    }

    /// The elements at `index` along `axis`, without that axis.
    pub fn row(&self, at: Builder, axis: usize, index: Size) -> Self {
        let sizes = [&self.sizes[..axis], &self.sizes[axis + 1..]].concat();
        self.narrow(at, axis, index, Size::ONE).reshape(at, &sizes)
    }

    /// With `part`, which has the same rank, in place of the elements from `starts` on. State and
    /// tensors that a loop carries change in place.
    pub fn with_part(&self, at: Builder, starts: &[Size], part: &Self) -> Self {
        let (starts, sizes) = (Size::values(at, starts), Size::values(at, &part.sizes));
        let steps = vec![at.index(1); self.rank()];
        let value = build::insert_slice(at, part.value, self.value, [&starts, &sizes, &steps]);
        Self { value, ..self.clone() }
    }

    /// `parts` joined along `axis`. They have one type and rank, and the call fails unless their
    /// other sizes agree. A cache that is state grows in place if it is the first part as it came in.
    pub fn concat(at: Builder, axis: usize, parts: &[Self]) -> Self {
        let mut sizes = parts[0].sizes.clone();
        for (other, size) in sizes.iter_mut().enumerate() {
            let all = || parts.iter().map(|part| part.sizes[other]);
            let stated = all().find(|size| size.fixed().is_some());
            // Empty state takes its other sizes from what is added to it.
            *size = if other == axis {
                all().sum()
            } else {
                stated.or(all().next_back()).unwrap_or(*size)
            };
        }
        let filled = parts.iter().filter(|part| part.sizes[axis] != 0).map(|part| part.value);
        let (element, values) = (parts[0].element, Vec::from_iter(filled));
        match values[..] {
            [] => Self::empty(at, element, &sizes),
            [value] => Self::new(at, value, element, &sizes),
            _ => {
                let value = build::joined(at, Self::ty(at, element, &sizes), axis, &values);
                Self { value, element, sizes }
            }
        }
    }

    /// With `[before, after]` more elements along each axis, which `filler` makes.
    pub fn padded(
        &self,
        at: Builder,
        padding: &[[Size; 2]],
        filler: impl FnOnce(Builder) -> Value,
    ) -> Self {
        if padding.iter().flatten().all(|&side| side == 0) {
            return self.clone();
        }
        let grow = |(&size, &[before, after]): (&Size, &[Size; 2])| size + before + after;
        let sizes = Vec::from_iter(self.sizes.iter().zip(padding).map(grow));
        let sides = Vec::from_iter(padding.iter().map(|sides| sides.map(|side| side.value(at))));
        let value = build::pad(at, self.value, Self::ty(at, self.element, &sizes), &sides, filler);
        Self { value, element: self.element, sizes }
    }
}
