//! Input that is not MLIR.
