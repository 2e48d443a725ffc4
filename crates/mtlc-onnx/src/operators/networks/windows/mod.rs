//! The operators with a sliding window.

pub mod convolution;
pub mod pooling;
pub mod transposed;
pub mod window;
