//! LLVM IR as clang prints it for OpenCL C before any optimization.
//!
//! That is a small and regular part of the language. Reading it here keeps LLVM's libraries, whose
//! static initializers would run at the start of every compilation, out of the binary.

mod instructions;
pub mod mangling;
mod metadata;
mod operands;
mod parse;
mod tokens;
mod types;

use std::collections::HashMap;

pub use metadata::{Metadata, Unroll};
pub use parse::parse;
pub use tokens::unescape_text;
pub use types::{Scalar, Space, Type};

/// One translation unit.
#[derive(Default)]
pub struct Unit<'a> {
    pub globals: HashMap<&'a str, Global<'a>>,
    /// Those that have a body, in order.
    pub functions: Vec<Function<'a>>,
    pub metadata: Metadata<'a>,
}

/// A variable in `__constant` or `__local` memory.
pub struct Global<'a> {
    pub space: Space,
    pub ty: Type,
    /// Absent for one that is only declared.
    pub contents: Option<Operand<'a>>,
}

pub struct Function<'a> {
    pub name: &'a str,
    pub is_kernel: bool,
    pub result: Type,
    pub parameters: Vec<Parameter<'a>>,
    pub blocks: Vec<Block<'a>>,
    /// The metadata nodes by their kinds, such as `dbg`.
    pub attachments: HashMap<&'a str, &'a str>,
}

pub struct Parameter<'a> {
    pub name: &'a str,
    pub ty: Type,
    /// The struct that the pointer stands for. The callee gets a copy of it.
    pub by_value: Option<Type>,
}

pub struct Block<'a> {
    pub label: &'a str,
    pub instructions: Vec<Instruction<'a>>,
}

pub struct Instruction<'a> {
    pub result: Option<&'a str>,
    pub operation: Operation<'a>,
    /// The metadata node of its place in the source.
    pub location: Option<&'a str>,
    /// That of the loop which it closes.
    pub loop_hints: Option<&'a str>,
}

/// What an instruction or a constant expression does.
pub enum Operation<'a> {
    Alloca(Type),
    Load(Type, Operand<'a>, Access),
    /// The value, and the pointer.
    Store(Operand<'a>, Operand<'a>, Access),
    /// `getelementptr`: the base is the first operand.
    Element(Type, Vec<Operand<'a>>),
    Cast(&'a str, Operand<'a>, Type),
    /// `icmp` or `fcmp`, with its predicate.
    Compare(&'a str, Operand<'a>, Operand<'a>),
    /// Any opcode that has nothing but operands, such as `fadd`, `select` or `shufflevector`.
    Plain(&'a str, Vec<Operand<'a>>),
    /// Each value comes with the label of its predecessor.
    Phi(Type, Vec<(Operand<'a>, &'a str)>),
    Call(Call<'a>),
    /// Goes to the label of the case that equals the selector, or else to the default.
    Branch {
        selector: Option<Operand<'a>>,
        default: &'a str,
        cases: Vec<(u64, &'a str)>,
    },
    Return(Option<Operand<'a>>),
    Unreachable,
    /// An opcode, or a form of one, that OpenCL C does not lead to.
    Unknown(&'a str),
}

pub struct Call<'a> {
    pub result: Type,
    pub callee: &'a str,
    pub arguments: Vec<Operand<'a>>,
    /// The least alignment that its pointer arguments state.
    pub alignment: u64,
}

/// What a load or store promises and asks for.
#[derive(Clone, Copy)]
pub struct Access {
    pub alignment: u64,
    pub is_volatile: bool,
}

pub struct Operand<'a> {
    pub ty: Type,
    pub value: Value<'a>,
}

pub enum Value<'a> {
    Local(&'a str),
    Global(&'a str),
    /// An integer or a float.
    Bits(u64),
    /// A `long long`.
    Halves([u64; 2]),
    /// Of any type; also the null pointer.
    Zero,
    Undefined,
    Aggregate(Vec<Operand<'a>>),
    Splat(Box<Operand<'a>>),
    Bytes(Vec<u8>),
    Expression(Box<Operation<'a>>),
}

impl Access {
    /// An ordinary access.
    pub fn aligned(alignment: u64) -> Self {
        Self { alignment, is_volatile: false }
    }
}

impl<'a> Block<'a> {
    /// The labels to which it may branch.
    pub fn successors(&self) -> Vec<&'a str> {
        match self.instructions.last().map(|last| &last.operation) {
            Some(Operation::Branch { default, cases, .. }) => {
                [*default].into_iter().chain(cases.iter().map(|&(_, label)| label)).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Function<'_> {
    /// The name in the source. clang gives the body of a kernel a second one, which others call.
    pub fn source_name(&self) -> String {
        let name = self.name.strip_prefix("__clang_ocl_kern_imp_").unwrap_or(self.name);
        unescape_text(mangling::name(name))
    }
}
