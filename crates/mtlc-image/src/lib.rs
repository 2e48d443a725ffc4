//! The one lowering of images and samplers: to buffers and constants, on SPIR-V.
//!
//! Internal to mtlc. Each operation becomes a call of a function that [`Lowering`] writes. That code
//! is written once, for a format and a sampler that are values; where they are constants, it folds as
//! it is written. [`lower`] takes the operations of mtlc's emitter, and `mtlc-shader` those of shaders.

mod code;
mod fixed;
mod instructions;
mod lowering;
mod memory;
mod sampling;
mod texels;

pub use self::{
    fixed::Fixed,
    instructions::lower,
    lowering::{Declared, Lowering},
    sampling::Sample,
};

/// Whose formulas hold, where the specifications differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rules {
    OpenCl,
    /// Those of WGSL too.
    Vulkan,
}
