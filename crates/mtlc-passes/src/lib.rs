//! The passes that take MLIR to SPIR-V and to launch plans.
//!
//! Internal to mtlc. Passes do no I/O. [`pipeline`] lists them in order.

mod analysis;
mod builtins;
pub mod conventions;
mod double;
mod faults;
mod frames;
mod index_dialect;
pub mod kernel;
pub mod module;
mod options;
pub mod pipeline;
pub mod plan;
mod ranges;
mod retype;
mod schedule;
mod shaped;
pub mod spirv;
mod symbols;
mod tensor;

pub use options::{Options, PassContext};
