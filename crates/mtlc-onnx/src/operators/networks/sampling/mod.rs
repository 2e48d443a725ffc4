//! The operators that read an image between its pixels. Coordinates are `f32`, as in onnxruntime.

pub mod grids;
pub mod regions;
pub mod resize;
pub mod taps;
