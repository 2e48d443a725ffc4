//! A memref as index values, and the ops that derive one view from another.

use mtlc_ir::{
    Builder, Compare, Op, Result, Size, Type, Value,
    shaped::{Mixed, Slice, permutation, reassociation},
};

use crate::lower::{abi::Layout, bits};

/// Where the elements of a memref are. All values are of type `index`.
#[derive(Clone)]
pub(super) struct View {
    /// The numbers of the roots that the memref may lie in.
    pub roots: Vec<usize>,
    /// The number of the root that it does lie in.
    pub selector: Value,
    /// The scalars between the start of the root and what MLIR calls the aligned pointer. Only
    /// `memref.view` moves that pointer.
    pub base: Value,
    pub offset: Value,
    pub sizes: Vec<Value>,
    pub strides: Vec<Value>,
}

impl View {
    /// The view of rank 0 at the start of a root.
    pub fn of_root(builder: Builder, root: usize) -> Self {
        Self {
            roots: vec![root],
            selector: builder.index(root as i64),
            ..Self::nowhere(builder, 0)
        }
    }

    /// A view of no memory: loads give zero and stores do nothing.
    pub fn nowhere(builder: Builder, rank: usize) -> Self {
        let zero = builder.index(0);
        let zeros = vec![zero; rank];
        Self {
            roots: Vec::new(),
            selector: zero,
            base: zero,
            offset: zero,
            sizes: zeros.clone(),
            strides: zeros,
        }
    }

    /// The row-major view with `sizes` at the same aligned pointer.
    pub fn dense(self, builder: Builder, sizes: Vec<Value>) -> Self {
        let strides = strides_within(builder, &sizes, builder.index(1));
        Self { offset: builder.index(0), sizes, strides, ..self }
    }

    /// This view with constants for all that `ty` states.
    pub fn refined(mut self, builder: Builder, user: Op, ty: Type) -> Result<Self> {
        if ty.is_unranked() {
            return Ok(self);
        }
        if ty.rank() != self.sizes.len() {
            let rank = self.sizes.len();
            return Err(user.invalid(format!("a memref of rank {rank} is used as a `{ty}`")));
        }
        for (field, stated) in self.layout_fields().zip(stated_fields(user, ty)?) {
            if let Some(stated) = stated {
                *field = builder.index(stated);
            }
        }
        Ok(self)
    }

    /// The offset, the sizes and the strides.
    pub fn layout_fields(&mut self) -> impl Iterator<Item = &mut Value> {
        [&mut self.offset].into_iter().chain(&mut self.sizes).chain(&mut self.strides)
    }

    /// The size of the dimension whose number is `axis`.
    pub fn size(&self, builder: Builder, axis: Value) -> Value {
        let known = axis.constant_int().and_then(|axis| self.sizes.get(axis as usize));
        let any = || builder.pick(axis, 0..self.sizes.len(), builder.index(0), |at| self.sizes[at]);
        known.copied().unwrap_or_else(any)
    }

    /// The distance in elements from the aligned pointer to the element at `indices`.
    pub fn element_offset(&self, builder: Builder, indices: &[Value]) -> Value {
        let terms = indices.iter().zip(&self.strides);
        terms.fold(self.offset, |sum, (&index, &stride)| {
            builder.add(sum, builder.mul(index, stride))
        })
    }

    pub fn subview(self, op: Op) -> Self {
        let builder = Builder::before(op);
        let slice = Slice::of(op);
        let [offsets, all_sizes, steps] = slice.values(builder);
        // Which of several dimensions of size 1 is dropped makes no difference to addresses.
        let kept = slice.kept_axes(&op.result(0).ty().shape()).into_iter();
        let (sizes, strides) = kept
            .map(|axis| (all_sizes[axis], builder.mul(self.strides[axis], steps[axis])))
            .unzip();
        Self { offset: self.element_offset(builder, &offsets), sizes, strides, ..self }
    }

    pub fn reinterpret(self, op: Op) -> Self {
        let [offsets, sizes, strides] = Slice::of(op).values(Builder::before(op));
        Self { offset: offsets[0], sizes, strides, ..self }
    }

    pub fn expand(self, op: Op) -> Self {
        let builder = Builder::before(op);
        let sizes = builder.indices(&Mixed::list(op, "static_output_shape", &op.operands()[1..]));
        let mut strides = Vec::new();
        for (group, &stride) in reassociation(op).iter().zip(&self.strides) {
            let sizes: Vec<Value> = group.iter().map(|&axis| sizes[axis]).collect();
            strides.extend(strides_within(builder, &sizes, stride));
        }
        // A source of rank 0 has no groups.
        strides.resize(sizes.len(), builder.index(1));
        Self { sizes, strides, ..self }
    }

    pub fn collapse(self, op: Op) -> Self {
        let builder = Builder::before(op);
        let one = builder.index(1);
        let groups = reassociation(op);
        let size = |group: &Vec<usize>| {
            group.iter().fold(one, |size, &axis| builder.mul(size, self.sizes[axis]))
        };
        let sizes = groups.iter().map(size).collect();
        if op.operand(0).ty().has_identity_layout() {
            return self.dense(builder, sizes);
        }
        // A group's stride is that of its innermost dimension with more than one element.
        let stride = |group: &Vec<usize>| {
            group[1..].iter().fold(self.strides[group[0]], |outer, &axis| {
                let is_unit = builder.compare(Compare::Eq, self.sizes[axis], one);
                builder.select(is_unit, outer, self.strides[axis])
            })
        };
        Self { sizes, strides: groups.iter().map(stride).collect(), ..self }
    }

    pub fn transpose(self, op: Op) -> Self {
        let axes = permutation(op).into_iter();
        let (sizes, strides) = axes.map(|axis| (self.sizes[axis], self.strides[axis])).unzip();
        Self { sizes, strides, ..self }
    }

    /// `memref.view`, whose source is an array of bytes.
    pub fn retype(self, op: Op) -> Result<Self> {
        let builder = Builder::before(op);
        let ty = op.result(0).ty();
        let scalar_size = i64::from(bits::stored_width(ty.element().element()) / 8);
        let start = builder.add(self.base, op.operand(1));
        let base = match start.constant_int() {
            Some(start) if start % scalar_size != 0 => {
                return Err(op
                    .unsupported(format!(
                        "this view starts at byte {start}, and Metal cannot access misaligned elements"
                    ))
                    .help(format!("start it at a multiple of {scalar_size}")));
            }
            Some(start) => builder.index(start / scalar_size),
            None => bits::with_constant(builder, "arith.shrui", start, scalar_size.ilog2().into()),
        };
        let sizes = builder.indices(&Mixed::fill(ty.shape(), &op.operands()[2..]));
        Ok(Self { base, ..self }.dense(builder, sizes))
    }
}

/// What a ranked type states about each of [`View::layout_fields`].
pub(super) fn stated_fields(user: Op, ty: Type) -> Result<Vec<Size>> {
    let Layout { offset, sizes, strides } = Layout::of(user, ty)?;
    let strides = strides.unwrap_or_else(|| {
        let product = |sizes: &[Size]| {
            sizes.iter().try_fold(1i64, |product, &size| Some(product.wrapping_mul(size?)))
        };
        (1..=sizes.len()).map(|next| product(&sizes[next..])).collect()
    });
    Ok([vec![offset], sizes, strides].concat())
}

/// The row-major strides of dimensions whose innermost has the stride `innermost`.
fn strides_within(builder: Builder, sizes: &[Value], innermost: Value) -> Vec<Value> {
    let mut strides = vec![innermost; sizes.len()];
    for axis in (1..sizes.len()).rev() {
        strides[axis - 1] = builder.mul(strides[axis], sizes[axis]);
    }
    strides
}
