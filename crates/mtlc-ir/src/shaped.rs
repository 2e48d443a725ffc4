//! Reading the ops that tensors and memrefs have in common: reshapes and slices.

use crate::{Attribute, Builder, Op, Value};

/// A size, offset or stride that an op holds either as an attribute or as an operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mixed {
    Static(i64),
    Dynamic(Value),
}

impl Mixed {
    /// The list that `op` holds in `attribute`, with its `?`s taken from `operands`.
    pub fn list(op: Op, attribute: &str, operands: &[Value]) -> Vec<Self> {
        Self::fill(op.attr(attribute).and_then(Attribute::as_sizes).unwrap_or_default(), operands)
    }

    /// `sizes` with its `?`s taken from `operands`.
    pub fn fill(sizes: Vec<Option<i64>>, operands: &[Value]) -> Vec<Self> {
        let mut operands = operands.iter().copied().map(Self::Dynamic);
        sizes
            .into_iter()
            .filter_map(|size| size.map(Self::Static).or_else(|| operands.next()))
            .collect()
    }

    /// The number as an `index` value.
    pub fn value(self, builder: Builder) -> Value {
        match self {
            Self::Static(number) => builder.index(number),
            Self::Dynamic(value) => value,
        }
    }
}

impl Builder {
    /// `numbers` as `index` values.
    pub fn indices(self, numbers: &[Mixed]) -> Vec<Value> {
        numbers.iter().map(|number| number.value(self)).collect()
    }
}

/// The part of its source that a `subview`, `extract_slice` or `insert_slice` addresses.
pub struct Slice {
    pub offsets: Vec<Mixed>,
    pub sizes: Vec<Mixed>,
    pub strides: Vec<Mixed>,
}

impl Slice {
    /// Reads `op`.
    pub fn of(op: Op) -> Self {
        let segments = op.operand_segments();
        let list =
            |name, from_end: usize| Mixed::list(op, name, &segments[segments.len() - from_end]);
        Self {
            offsets: list("static_offsets", 3),
            sizes: list("static_sizes", 2),
            strides: list("static_strides", 1),
        }
    }

    /// The offsets, sizes and strides as `index` values.
    pub fn values(&self, builder: Builder) -> [Vec<Value>; 3] {
        [&self.offsets, &self.sizes, &self.strides].map(|numbers| builder.indices(numbers))
    }

    /// The axes that remain in a tensor of shape `reduced`, which may lack axes of size one.
    pub fn kept_axes(&self, reduced: &[Option<i64>]) -> Vec<usize> {
        let mut wanted = reduced.iter().peekable();
        let size = |axis: usize| {
            if let Mixed::Static(size) = self.sizes[axis] { Some(size) } else { None }
        };
        (0..self.sizes.len())
            .filter(|&axis| wanted.next_if(|&&wanted| wanted == size(axis)).is_some())
            .collect()
    }
}

/// How the sizes of a reshape's result follow from its source. The elements keep their order.
pub enum Reshape {
    /// They are the source's.
    Cast,
    /// Each is the product of these of the source's.
    Collapse(Vec<Vec<usize>>),
    /// The op states them.
    Expand(Vec<Mixed>),
}

impl Reshape {
    /// Reads `op`, if it is a `cast`, `collapse_shape` or `expand_shape` of a tensor or memref.
    pub fn of(op: Op) -> Option<Self> {
        Some(match op.name().strip_prefix("tensor.").or(op.name().strip_prefix("memref."))? {
            "cast" => Self::Cast,
            "collapse_shape" => Self::Collapse(reassociation(op)),
            "expand_shape" => {
                Self::Expand(Mixed::list(op, "static_output_shape", &op.operands()[1..]))
            }
            _ => return None,
        })
    }
}

/// Whether `op` gives its first operand's tensor another shape.
pub fn is_tensor_reshape(op: Op) -> bool {
    matches!(op.name(), "tensor.cast" | "tensor.collapse_shape" | "tensor.expand_shape")
}

/// For each axis of the result of a `memref.transpose`, its axis of the source.
pub fn permutation(op: Op) -> Vec<usize> {
    let map = op.attr("permutation").and_then(Attribute::as_affine_map);
    map.into_iter().flat_map(|map| map.results()).filter_map(|result| result.as_dim()).collect()
}

/// For each axis of the lower rank, its axes of the higher rank.
pub fn reassociation(op: Op) -> Vec<Vec<usize>> {
    let groups = op.attr("reassociation").and_then(Attribute::as_array).unwrap_or_default();
    let axes = |group: Attribute| {
        group.as_ints().unwrap_or_default().into_iter().map(|axis| axis as usize).collect()
    };
    groups.into_iter().map(axes).collect()
}

/// The size of loop `dim` of a linalg op, if the type of an operand states it.
pub fn static_loop_size(op: Op, dim: usize) -> Option<i64> {
    op.operands().into_iter().zip(crate::upstream::indexing_maps(op)?).find_map(|(operand, map)| {
        let mut axes = map.results().into_iter().zip(operand.ty().shape());
        axes.find_map(|(index, size)| size.filter(|_| index.as_dim() == Some(dim)))
    })
}

/// The tensor of which `tensor` is a reshape, or else itself.
pub fn before_reshapes(mut tensor: Value) -> Value {
    while let Some(reshape) = tensor.defining_op().filter(|&op| is_tensor_reshape(op)) {
        tensor = reshape.operand(0);
    }
    tensor
}
