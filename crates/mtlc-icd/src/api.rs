//! OpenCL's functions. The specification documents them.

pub mod absent;
pub mod buffer;
pub mod build;
pub mod context;
pub mod device;
pub mod event;
pub mod image;
pub mod kernel;
pub mod launch;
pub mod map;
pub mod platform;
pub mod program;
pub mod queue;
pub mod sub_group;
pub mod transfer;
