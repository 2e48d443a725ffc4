//! Launch plans: the host's part of a function, as a small program.
//!
//! A plan has two files of numbered variables. A [`Scalar`] holds a number. A [`Buffer`] refers to
//! device memory, which lives for as long as any variable refers to it.

mod verify;

use serde::{Deserialize, Serialize};
pub use verify::Overwritten;

use crate::{
    element::ElementType,
    source_type::{SourceType, SourceTypes},
};

/// The largest constant that stands in the manifest rather than in the weights file.
pub const LITERAL_BYTES: usize = 64;

/// A variable that holds a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Scalar(pub u32);

/// A variable that refers to device memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Buffer(pub u32);

/// A function on tensors, or a host function that launches kernels.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// What the source calls each parameter. Empty if it has no names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parameter_names: Vec<String>,
    /// Likewise for each result.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub result_names: Vec<String>,
    /// What it takes from its module beside the arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub globals: Vec<Global>,
    #[serde(default, skip_serializing_if = "SourceTypes::is_empty")]
    pub source_types: SourceTypes,
    #[serde(default, skip_serializing_if = "Arena::is_empty")]
    pub frame: Arena,
    pub steps: Vec<Step>,
    /// Evaluated after the last step.
    pub results: Vec<Output>,
    /// How many arithmetic operations one call asks of the device, if that is known. Evaluated
    /// after the last step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operations: Option<Expr>,
}

/// A value that outlasts a call: part of an instance's state, or a constant that was computed once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Global {
    /// What the source calls the state. A constant has no name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    /// The initializer whose result at `position` is the first value. The two identify the global.
    pub initializer: String,
    pub position: usize,
    /// The axis of the source's type that is kept as the first, because the state grows along it.
    #[serde(default, skip_serializing_if = "is_first")]
    pub outermost: usize,
    /// What the source says of the state's elements beyond how they are stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_type: Option<SourceType>,
    /// The variables that receive it.
    pub parameter: Parameter,
    /// What the state is once the call has succeeded, if the function may change it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stored: Option<Output>,
}

fn is_first(axis: &usize) -> bool {
    *axis == 0
}

impl Global {
    /// Whether the two are of one kind, and have one initializer.
    pub fn has_source_of(&self, other: &Self) -> bool {
        self.initializer == other.initializer && self.state.is_some() == other.state.is_some()
    }
}

impl Function {
    /// Whether it reads or writes a mutable global.
    pub fn uses_state(&self) -> bool {
        self.globals.iter().any(|global| global.state.is_some())
    }

    /// All that is evaluated after the last step and kept: the results, and then the new state.
    pub fn outputs(&self) -> impl Iterator<Item = &Output> {
        self.results.iter().chain(self.globals.iter().flat_map(|global| &global.stored))
    }

    /// The steps at every depth, in no order.
    pub fn all_steps(&self) -> impl Iterator<Item = &Step> {
        let mut pending = Vec::from_iter(&self.steps);
        std::iter::from_fn(move || {
            let step = pending.pop()?;
            pending.extend(step.lists().flatten());
            Some(step)
        })
    }
}

/// The layout of the one allocation that holds a function's temporaries during a call.
///
/// A [`Step::Allocate`] whose buffer is listed here takes its memory from the arena. Temporaries
/// share bytes only if they are never needed at the same time, so giving each memory of its own
/// computes the same.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Arena {
    /// The bytes that `fields` take together. The slots follow them, in order.
    pub size: u64,
    pub fields: Vec<ArenaField>,
    /// Each slot holds one of its temporaries at a time, and is as large as the largest.
    pub slots: Vec<Vec<SlotField>>,
}

impl Arena {
    /// Every field and slot starts at a multiple of this, which any GPU accepts for a binding.
    pub const ALIGNMENT: u64 = 256;

    /// Whether it holds no temporary.
    pub fn is_empty(&self) -> bool {
        self.fields.is_empty() && self.slots.is_empty()
    }
}

/// A temporary of static size, and its bytes in the arena.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ArenaField {
    pub buffer: Buffer,
    pub offset: u64,
    pub size: u64,
}

/// A temporary that is sized at launch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SlotField {
    pub buffer: Buffer,
    pub element: ElementType,
    /// What the shape of its [`Step::Allocate`] will be, in terms of the parameters' scalars alone.
    /// One that the step would refuse takes no room.
    pub shape: Vec<Expr>,
}

/// One argument of a function, and the variables that receive it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Parameter {
    /// A dense row-major array. Steps write it only if it is `mutable`: a memref, not a tensor.
    Array {
        buffer: Buffer,
        element: ElementType,
        shape: Vec<Extent>,
        mutable: bool,
    },
    Scalar {
        scalar: Scalar,
        element: ElementType,
    },
}

impl Parameter {
    /// Its element and its sizes, with `None` for one that the argument chooses.
    pub fn ty(&self) -> (ElementType, Vec<Option<u64>>) {
        let fixed = |it: &Extent| if let Extent::Fixed(size) = *it { Some(size) } else { None };
        match self {
            Self::Array { element, shape, .. } => (*element, shape.iter().map(fixed).collect()),
            Self::Scalar { element, .. } => (*element, Vec::new()),
        }
    }
}

/// One size of an argument.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Extent {
    /// The argument must have this size.
    Fixed(u64),
    /// The size that the argument has is stored in this variable.
    Into(Scalar),
}

/// One result of a function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Output {
    /// A dense row-major array. It may be the memory of an argument, a weight or another result.
    Array {
        buffer: Buffer,
        element: ElementType,
        shape: Vec<Expr>,
    },
    Scalar {
        value: Expr,
        element: ElementType,
    },
    /// A scalar that is the first element of `buffer`, and is read together with the arrays.
    Element {
        buffer: Buffer,
        element: ElementType,
    },
}

impl Output {
    /// The variable whose memory holds it, if one does.
    pub fn buffer(&self) -> Option<Buffer> {
        match *self {
            Self::Array { buffer, .. } | Self::Element { buffer, .. } => Some(buffer),
            Self::Scalar { .. } => None,
        }
    }

    /// Its element and its sizes.
    pub fn ty(&self) -> (ElementType, &[Expr]) {
        match self {
            Self::Array { element, shape, .. } => (*element, shape),
            Self::Scalar { element, .. } | Self::Element { element, .. } => (*element, &[]),
        }
    }
}

/// One action. Each sees all that the steps before it wrote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Step {
    /// Sets a scalar.
    Let { scalar: Scalar, value: Expr },
    /// Makes `buffer` refer to new memory that holds zeros. A negative size is an error, and so
    /// are more than [`MAX_ELEMENTS`](crate::target::MAX_ELEMENTS) elements.
    Allocate { buffer: Buffer, element: ElementType, shape: Vec<Expr> },
    /// Repeats `bytes` through all of `buffer`.
    Fill { buffer: Buffer, bytes: Vec<u8> },
    /// Makes `buffer` refer to a small constant, which no step writes.
    Literal { buffer: Buffer, bytes: Vec<u8> },
    /// Makes `buffer` refer to a tensor of the weights file, which no step writes.
    Weight { buffer: Buffer, name: String },
    /// Makes `buffer` refer to the same memory as `source`.
    Alias { buffer: Buffer, source: Buffer },
    /// Like `Alias`, but neither `source` nor the memory's owner keeps an `Update` of `buffer` from
    /// being in place. It is for a memref that is about to receive the updated array.
    Borrow { buffer: Buffer, source: Buffer },
    /// Lets later steps overwrite `buffer`, but for its first `kept` elements, and gives it `shape`.
    /// It keeps its memory if that has room, belongs to the call, and has no other variable;
    /// otherwise it gets a copy. Elements beyond the old ones are undefined.
    Update { buffer: Buffer, element: ElementType, shape: Vec<Expr>, kept: Expr },
    /// Makes `buffer` refer to nothing.
    Release { buffer: Buffer },
    /// Runs a kernel, unless a threadgroup count is zero.
    Dispatch {
        /// The pipeline's `name`.
        kernel: String,
        bindings: Vec<Buffer>,
        /// The scalar arguments and then the hidden values.
        constants: Vec<Constant>,
        threadgroups: [Expr; 3],
        /// The message of each check in the kernel. If there are any, the runtime passes a word
        /// before the bindings and a number before the constants. A kernel whose check `n` fails
        /// lowers the word to that number plus `n`, and the call then stops with that message.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        faults: Vec<String>,
    },
    /// Has Metal Performance Shaders multiply matrices. It stands in a variant, which then suits
    /// only a device that they support, and no size of zero.
    Multiply(Product),
    /// Copies the first `bytes` bytes.
    Copy { source: Buffer, target: Buffer, bytes: Expr },
    /// Reads one element, counted from the buffer's start, into a scalar.
    Read { scalar: Scalar, buffer: Buffer, element: ElementType, index: Expr },
    /// Writes one element.
    Write { value: Expr, buffer: Buffer, element: ElementType, index: Expr },
    /// Stops the run with `message` if the condition is zero.
    Assert { condition: Expr, message: String },
    /// Runs one of two lists.
    If { condition: Expr, then: Vec<Step>, otherwise: Vec<Step> },
    /// Runs `before`; while the condition then holds, runs `body` and starts again.
    While { before: Vec<Step>, condition: Expr, body: Vec<Step> },
    /// Runs the first variant that suits the sizes and the device, or else `otherwise`. All give
    /// the same results, but for rounding.
    Choose { variants: Vec<Variant>, otherwise: Vec<Step> },
}

impl Step {
    /// The lists of steps directly inside this one, in order.
    pub fn lists(&self) -> impl Iterator<Item = &[Step]> {
        let (variants, others): (&[Variant], _) = match self {
            Self::If { then: first, otherwise: second, .. }
            | Self::While { before: first, body: second, .. } => (&[], [Some(first), Some(second)]),
            Self::Choose { variants, otherwise } => (variants, [Some(otherwise), None]),
            _ => (&[], [None, None]),
        };
        let variants = variants.iter().map(|variant| &variant.steps);
        variants.chain(others.into_iter().flatten()).map(Vec::as_slice)
    }
}

/// `result = left * right` for each matrix of a batch. All three are dense and row-major.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Product {
    pub left: Buffer,
    pub right: Buffer,
    /// It is written whole, and overlaps neither operand.
    pub result: Buffer,
    /// `f16` or `f32`, of all three.
    pub element: ElementType,
    /// The matrices in the batch, the rows and columns of each result, and the terms of each sum.
    pub sizes: [Expr; 4],
    /// Whether `left` and `right` hold their matrices transposed.
    pub transposed: [bool; 2],
}

impl Product {
    pub fn buffers(&self) -> [Buffer; 3] {
        [self.left, self.right, self.result]
    }
}

/// One way to do the work of a dispatch. It suits a device that can run all of its kernels, and no
/// other device builds them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    /// It suits only sizes for which none of these is zero.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Expr>,
    /// It suits only the device of this name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpu: Option<String>,
    pub steps: Vec<Step>,
}

/// A value passed to a kernel. An `index` that does not fit in 32 signed bits is an error.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Constant {
    pub element: ElementType,
    pub value: Expr,
}

/// A scalar expression. Integers are sign-extended to 64 bits, except `i1`, which is 0 or 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Expr {
    Int(i64),
    /// The bits of an `f64`, because JSON has no NaN or infinity.
    Float(u64),
    Scalar(Scalar),
    /// The result is wrapped or rounded to the type `to`. `from` is the last operand's type.
    Apply {
        op: Operator,
        from: ElementType,
        to: ElementType,
        operands: Vec<Expr>,
    },
}

/// An operation with the meaning of the `arith` or `math` op of that name. Division by zero is an
/// error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[rustfmt::skip]
pub enum Operator {
    AddI, SubI, MulI, DivSI, DivUI, RemSI, RemUI, CeilDivSI, CeilDivUI, FloorDivSI,
    AndI, OrI, XorI, ShlI, ShrSI, ShrUI, MinSI, MaxSI, MinUI, MaxUI, AbsI,
    AddF, SubF, MulF, DivF, RemF, NegF, AbsF, MinimumF, MaximumF, MinNumF, MaxNumF,
    Floor, Ceil, Round, RoundEven, Trunc, Sqrt, Exp, Log, PowF,
    ExtSI, ExtUI, TruncI, ExtF, TruncF, SIToFP, UIToFP, FPToSI, FPToUI, Bitcast,
    Select,
    /// `arith.cmpi`, with the predicate's number.
    CmpI(u8),
    /// `arith.cmpf`, with the predicate's number.
    CmpF(u8),
}

impl Operator {
    /// The operator for the op that MLIR calls `arith.<mnemonic>` or `math.<mnemonic>`.
    pub fn from_mnemonic(mnemonic: &str) -> Option<Self> {
        Self::deserialize(serde::de::value::StrDeserializer::<serde::de::value::Error>::new(
            mnemonic,
        ))
        .ok()
    }
}
