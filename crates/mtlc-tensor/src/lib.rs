//! From a whole module to partitioned kernels and launch plans: fusion, placement in memory and
//! schedules.
//!
//! Internal to mtlc. Passes do no I/O. [`pipeline`] lists them in order.

mod analysis;
pub mod certify;
mod globals;
mod index_dialect;
pub mod module;
pub mod pipeline;
pub mod plan;
mod schedule;
mod tensor;

pub use tensor::build;
