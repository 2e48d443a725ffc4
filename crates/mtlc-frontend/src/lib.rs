//! Input that is not MLIR.

pub mod shader;
