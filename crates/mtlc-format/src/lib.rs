//! The files that mtlc writes: executables, their manifests, and cache entries.
//!
//! Internal to mtlc: this crate's API may change in any release. The file formats may not.

pub mod clang;
pub mod cleanup;
pub mod container;
pub mod effects;
pub mod element;
pub mod entry;
pub mod executable;
pub mod files;
pub mod json;
pub mod loader;
pub mod manifest;
pub mod opencl;
pub mod plan;
pub mod process;
pub mod source_type;
pub mod target;

mod decode;
mod encode;
#[rustfmt::skip]
#[allow(clippy::all, clippy::undocumented_unsafe_blocks, unsafe_op_in_unsafe_fn, unused)]
#[path = "executable_generated.rs"]
mod schema;
