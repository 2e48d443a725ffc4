//! The commands that need no MLIR, shared by `mtlc` and `mtlc-run`.
//!
//! Internal to mtlc: this crate's API may change in any release.

pub mod cache;
mod grid;
pub mod inspect;
pub mod run;
pub mod signals;
pub mod tune;

pub use grid::parse_grid;
