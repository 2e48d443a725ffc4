//! The passes that take MLIR to SPIR-V and to launch plans.
//!
//! Internal to mtlc. Passes do no I/O. [`pipeline`] lists them in order.

pub mod conventions;
pub mod kernel;
pub mod module;
mod options;
pub mod pipeline;
pub mod plan;
mod schedule;
mod shaped;
pub mod spirv;
mod symbols;

pub use options::{Options, PassContext};
