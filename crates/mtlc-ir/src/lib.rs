//! MLIR for mtlc's passes: contexts, diagnostics, and handles to the IR.
//!
//! Internal to mtlc. Every unsafe call into MLIR is in this crate.
//!
//! [`Op`], [`Value`], [`Type`] and the other handles are `Copy` pointers, as in MLIR's C++ API, and
//! carry the same two rules, which the compiler does not check: a handle must not be used after
//! its op is erased, nor after its [`Context`] is dropped. Everything else that MLIR leaves
//! undefined (an index out of range, an attribute of another kind) is a panic or a `None` here.

#[macro_use]
mod ffi;

mod affine;
mod atomic;
mod attribute;
mod block;
mod builder;
mod context;
pub mod conventions;
mod diagnostic;
mod location;
pub mod native;
mod op;
pub mod opt;
pub mod pass;
pub mod printing;
pub mod retype;
pub mod shaped;
pub mod symbols;
mod text;
mod types;
pub mod upstream;
mod value;

pub use affine::{AffineExpr, AffineMap, AffineOperator};
pub use atomic::AtomicKind;
pub use attribute::{Attribute, little_endian};
pub use block::{Block, Region};
pub use builder::{Builder, Compare, OpState};
pub use context::{Context, ContextRef, Module};
pub use location::Location;
pub use mtlc_support::{Diagnostic, DiagnosticKind, Position, Result};
pub use op::Op;
pub use pass::PassContext;
pub use text::string_length;
pub use types::{Size, Type};
pub use value::Value;
