//! Memory in a kernel whose memrefs are flat.
//!
//! A *root* is a memref of scalars with one dimension: an argument, a `memref.alloc` in threadgroup
//! memory, or a `memref.alloca`. Each access names a root or a *typed view* of one, which is a
//! `builtin.unrealized_conversion_cast` to another element type.

use mtlc_ir::{Attribute, Builder, Op, Type, Value};

use super::bits;

pub(super) const TYPED_VIEW: &str = "builtin.unrealized_conversion_cast";

/// The ops that move a `simdgroup_matrix`.
pub const MATRIX_LOAD: &str = "gpu.subgroup_mma_load_matrix";
pub const MATRIX_STORE: &str = "gpu.subgroup_mma_store_matrix";

/// The lanes of the longest vectors that are loaded and stored in one access. The others have two.
pub const VECTOR_LANES: i64 = 4;

/// Where memory lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Device,
    Threadgroup,
    Private,
}

impl Space {
    /// The space that a memref type names, in any dialect's spelling. With none it is `Device`.
    pub fn of_type(memref: Type) -> Option<Self> {
        let Some(space) = memref.memory_space() else { return Some(Self::Device) };
        let word = space.as_int().map_or_else(|| space.enum_case(), |number| number.to_string());
        match word.as_str() {
            "0" | "1" | "4" | "global" | "StorageBuffer" | "CrossWorkgroup" | "Uniform" => {
                Some(Self::Device)
            }
            "3" | "workgroup" | "Workgroup" => Some(Self::Threadgroup),
            "5" | "private" | "Function" | "Private" => Some(Self::Private),
            _ => None,
        }
    }

    /// The space of a root.
    pub fn of_root(root: Value) -> Self {
        match root.defining_op() {
            None => Self::Device,
            Some(op) if op.is("memref.alloc") => Self::Threadgroup,
            Some(_) => Self::Private,
        }
    }
}

/// An op that reads or writes a flat memref.
#[derive(Clone, Copy)]
pub struct Access {
    pub op: Op,
    /// The position of the memref among the operands. The indices follow it.
    pub position: usize,
}

impl Access {
    /// `op` as an access, if it is one.
    pub fn of(op: Op) -> Option<Self> {
        match op.name() {
            "memref.load" | "vector.load" | "memref.generic_atomic_rmw" | MATRIX_LOAD => {
                Some(Self { op, position: 0 })
            }
            "memref.store" | "vector.store" | "memref.atomic_rmw" | MATRIX_STORE => {
                Some(Self { op, position: 1 })
            }
            _ => None,
        }
    }

    /// All accesses to a root, through typed views too.
    pub fn all(root: Value) -> Vec<Self> {
        let of_user = |(user, _): (Op, usize)| match user.name() {
            TYPED_VIEW => Self::all(user.result(0)),
            _ => Self::of(user).into_iter().collect(),
        };
        root.uses().into_iter().flat_map(of_user).collect()
    }

    /// The root or typed view.
    pub fn memory(self) -> Value {
        self.op.operand(self.position)
    }

    /// The index, counted in scalars of [`Self::element`].
    pub fn index(self) -> Value {
        self.op.operand(self.position + 1)
    }

    /// The type of scalar that is accessed.
    pub fn element(self) -> Type {
        self.memory().ty().element()
    }

    /// Whether the access looks at what memory holds.
    pub fn reads(self) -> bool {
        !matches!(self.op.name(), "memref.store" | "vector.store" | MATRIX_STORE)
    }

    /// Whether the access may change memory.
    pub fn writes(self) -> bool {
        !matches!(self.op.name(), "memref.load" | "vector.load" | MATRIX_LOAD)
    }

    /// Whether it is an atomic update.
    pub fn is_atomic(self) -> bool {
        matches!(self.op.name(), "memref.atomic_rmw" | "memref.generic_atomic_rmw")
    }

    /// Whether a SIMD group moves a matrix, whose rows start at vectors.
    pub fn is_matrix(self) -> bool {
        matches!(self.op.name(), MATRIX_LOAD | MATRIX_STORE)
    }

    /// The lanes of the vectors that it moves, or 1.
    pub fn lanes(self) -> i64 {
        match self.op.name() {
            "vector.load" => self.op.result(0).ty().element_count().unwrap_or(1),
            "vector.store" => self.op.operand(0).ty().element_count().unwrap_or(1),
            MATRIX_LOAD | MATRIX_STORE => VECTOR_LANES,
            _ => 1,
        }
    }

    /// Whether it moves whole vectors.
    pub fn is_vector(self) -> bool {
        self.op.dialect() == "vector" || self.is_matrix()
    }
}

/// The roots that a kernel allocates, in order.
pub fn arrays(kernel: Op) -> Vec<Value> {
    let mut ops = kernel.body().ops();
    ops.retain(|op| matches!(op.name(), "memref.alloc" | "memref.alloca"));
    ops.into_iter().map(|op| op.result(0)).filter(|root| root.ty().rank() == 1).collect()
}

/// Those of [`arrays`] that are in threadgroup memory.
pub fn threadgroup_arrays(kernel: Op) -> Vec<Value> {
    arrays(kernel).into_iter().filter(|&root| Space::of_root(root) == Space::Threadgroup).collect()
}

/// The lanes of the elements that an allocated root is declared with: those of its widest access.
pub fn lanes_of_array(root: Value) -> i64 {
    Access::all(root).into_iter().map(Access::lanes).max().unwrap_or(1)
}

/// The root behind a root or typed view.
pub fn root_of(memory: Value) -> Value {
    memory.defined_by(TYPED_VIEW).map_or(memory, |view| root_of(view.operand(0)))
}

/// The root of `memory`, seen as an array of `element`.
pub fn typed_view(builder: Builder, memory: Value, element: Type) -> Value {
    let root = root_of(memory);
    if root.ty().element() == element {
        return root;
    }
    builder.value(TYPED_VIEW, &[root], element.memref(&[None], root.ty().memory_space()))
}

/// The bytes of a root in threadgroup or private memory.
pub fn byte_size(root: Value) -> u64 {
    let count = root.ty().element_count().unwrap_or_default() as u64;
    count.saturating_mul(u64::from(bits::stored_width(root.ty().element()) / 8))
}

/// Loads a scalar.
pub fn load(builder: Builder, memory: Value, index: Value) -> Value {
    builder.value("memref.load", &[memory, index], memory.ty().element())
}

/// Stores a scalar.
pub fn store(builder: Builder, value: Value, memory: Value, index: Value) {
    builder.op("memref.store").operands(&[value, memory, index]).build();
}

/// Allocates `count` scalars in threadgroup or private memory.
pub fn allocate(builder: Builder, space: Space, element: Type, count: i64) -> Value {
    let (name, space) = match space {
        Space::Threadgroup => {
            ("memref.alloc", Some(mtlc_ir::conventions::threadgroup_space(builder.context())))
        }
        Space::Private | Space::Device => ("memref.alloca", None),
    };
    builder.op(name).segments(&[&[], &[]]).value(element.memref(&[Some(count)], space))
}

/// Where scalar `index`, of `bits` bits, lies among 32-bit words: the word's index, and the number
/// of its lowest bit as an `i32`.
pub fn containing_word(builder: Builder, index: Value, bits: u32) -> (Value, Value) {
    let per_word = i64::from(32 / bits);
    let word = bits::with_constant(builder, "arith.shrui", index, per_word.ilog2().into());
    let part = bits::with_constant(builder, "arith.andi", index, per_word - 1);
    let part = bits::to_integer(builder, part, 32);
    (word, bits::with_constant(builder, "arith.muli", part, bits.into()))
}

/// The scalars of a vector, in row-major order.
pub fn lanes_of(builder: Builder, vector: Value) -> Vec<Value> {
    if let Some(made) = vector.defined_by("vector.from_elements") {
        return made.operands();
    }
    if let Some(lanes) = vector.constant().and_then(Attribute::as_dense) {
        return lanes.into_iter().map(|lane| builder.constant(lane)).collect();
    }
    builder.split_lanes(vector)
}

/// `index` as `lanes * vectors + rest`, as far as its ops show that. A shift of the whole sum would hide
/// from the GPU's compiler that neighbouring accesses differ by a constant.
pub fn split_vectors(index: Value, lanes: i64) -> (Option<Value>, Option<Value>) {
    let factor = |value: Value| {
        let product = value.defined_by("arith.muli")?;
        (product.operand(1).constant_int() == Some(lanes)).then(|| product.operand(0))
    };
    let sum = || {
        index
            .defined_by("arith.addi")
            .and_then(|sum| Some((factor(sum.operand(0))?, sum.operand(1))))
    };
    match (factor(index), sum()) {
        (Some(vectors), _) => (Some(vectors), None),
        (None, Some((vectors, rest))) => (Some(vectors), Some(rest)),
        (None, None) => (None, Some(index)),
    }
}
