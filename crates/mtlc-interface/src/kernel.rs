//! What passes from a front end to the back end.

use std::sync::Arc;

use mtlc_format::{
    manifest::{Argument, Checked, Frame, Requirements},
    opencl::Launch,
    printing::Prints,
    source_type::SourceTypes,
    target::MathMode,
};
use mtlc_support::Position;
use serde::{Deserialize, Serialize};

use crate::{Need, Validated};

/// One kernel, in whatever language it was written.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// The name that it is exported under.
    pub name: String,
    pub position: Option<Position>,
    /// The signs and small element types that its code has lost.
    pub source_types: SourceTypes,
    pub math: MathMode,
    /// What it needs beyond the default version of MSL.
    pub need: Option<Need>,
    pub code: Code,
}

/// How far a kernel's code has come, which is where it joins the back end.
#[derive(Clone, Debug)]
pub enum Code {
    /// A function of its partition's module. Lowering makes the [`Interface`] of its signature.
    Mlir {
        symbol: String,
    },
    Spirv(Box<Lowered>),
    Msl(Box<HandWritten>),
}

/// A kernel that was written in MSL, and now follows the ABI.
#[derive(Clone, Debug)]
pub struct HandWritten {
    pub interface: Interface,
    /// Whether it has a barrier or an operation of a SIMD group.
    pub synchronizes: bool,
    /// What all kernels of its file have: includes, pragmas and the braces of namespaces.
    pub frame: Arc<[Piece]>,
    /// Its entry point, and the items of the file that this needs.
    pub pieces: Vec<Piece>,
}

/// Whole lines of a library, in which [`ENTRY_POINT`] stands for the name of the kernel's.
#[derive(Clone, Debug)]
pub struct Piece {
    /// Pieces are sorted by this.
    pub order: usize,
    pub text: Arc<str>,
}

/// No source of a library has this character.
pub const ENTRY_POINT: char = '\u{1}';

/// A kernel that follows the ABI.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lowered {
    pub interface: Interface,
    /// One entry point, with its buffers at dense bindings of set 0.
    pub module: Validated,
}

/// How to call a kernel.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Interface {
    pub threadgroup_size: [u32; 3],
    /// The arguments as the source declared them.
    pub arguments: Vec<Argument>,
    pub opencl: Option<Launch>,
    /// For each binding, whether the kernel never writes it.
    pub immutable_bindings: Vec<bool>,
    /// The number of 32-bit constants, hidden ones included.
    pub constant_count: u32,
    pub requires: Requirements,
    /// The layout of its threadgroup memory, if mtlc chose one.
    pub frame: Option<Frame>,
    /// The copy of it that reports failed assertions, if it has any.
    pub checked: Option<Checked>,
    /// What it writes to its last binding, if it prints.
    pub prints: Option<Prints>,
}
