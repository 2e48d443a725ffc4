//! Input that is not MLIR.

pub mod opencl;
pub mod shader;
