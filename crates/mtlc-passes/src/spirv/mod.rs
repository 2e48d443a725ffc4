//! Writes a lowered kernel as SPIR-V.

use mtlc_format::manifest::{Argument, Requirements};

/// One kernel as a SPIR-V module with the entry point `main`, and how to call it.
#[derive(Clone, Debug)]
pub struct EmittedKernel {
    pub words: Vec<u32>,
    pub threadgroup_size: [u32; 3],
    /// The arguments as the source declared them.
    pub arguments: Vec<Argument>,
    /// For each binding, whether the kernel never writes it.
    pub immutable_bindings: Vec<bool>,
    /// The number of 32-bit constants, hidden ones included.
    pub constant_count: u32,
    pub requires: Requirements,
}
