//! The files that mtlc writes: executables and their manifests.
//!
//! Internal to mtlc: this crate's API may change in any release. The file formats may not.

pub mod container;
pub mod effects;
pub mod element;
pub mod executable;
pub mod image;
pub mod json;
pub mod loader;
pub mod manifest;
pub mod opencl;
pub mod opencl_program;
pub mod paths;
pub mod plan;
pub mod printing;
pub mod source_type;
pub mod target;
pub mod tuning;

mod decode;
mod encode;
#[rustfmt::skip]
#[allow(clippy::all, clippy::undocumented_unsafe_blocks, unsafe_op_in_unsafe_fn, unused)]
#[path = "executable_generated.rs"]
mod schema;
