//! OpenCL's functions. The specification documents them.

pub mod absent;
pub mod buffer;
pub mod build;
pub mod context;
pub mod device;
pub mod event;
pub mod image;
pub mod image_transfer;
pub mod kernel;
pub mod launch;
pub mod map;
pub mod platform;
pub mod program;
pub mod queue;
pub mod sampler;
pub mod sub_group;
pub mod transfer;
