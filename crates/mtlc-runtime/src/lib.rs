//! Loads and runs MTL1 executables.
//!
//! ```no_run
//! use mtlc_runtime::{CpuOptions, Device, ElementType, Program, RunOptions, Value};
//!
//! let module = Device::cpu(CpuOptions::default()).load(Program::open("double.mtl1".as_ref())?);
//! let bytes = [1.0f32, 2.0].map(f32::to_le_bytes).concat();
//! let mut arguments = [Value::new(ElementType::F32, vec![2], bytes)?];
//! let outcome = module.call("double", &mut arguments, &RunOptions::default())?;
//! println!("{:?}", outcome.results[0].bytes());
//! # Ok::<(), mtlc_runtime::Error>(())
//! ```
//!
//! `docs/reference/runtime.md` describes the pools and use from many threads. Beside it are the
//! pages on buffers, events and devices.
//!
//! Running an executable runs its code. On the CPU device, that code has all the rights of the
//! process.

#![warn(missing_docs)]

#[allow(missing_docs, reason = "it is public only in `internal`")]
mod backend;
mod benchmark;
mod buffer;
mod call;
mod command;
mod cpu;
mod device;
mod error;
mod event;
mod export;
mod faults;
mod images;
#[cfg(feature = "internal")]
pub mod internal;
mod interrupt;
#[cfg(feature = "internal")]
mod judge;
mod kernel;
mod layout;
mod log;
mod mapping;
#[cfg_attr(
    not(any(target_vendor = "apple", feature = "metal-double")),
    allow(dead_code, unused_imports, reason = "nothing here implements Metal's API")
)]
#[allow(missing_docs, reason = "the test double is public only in `internal`")]
mod metal;
mod module;
mod number;
mod opencl;
mod order;
mod overlap;
mod plan;
mod pool;
mod prepared;
mod printing;
mod program;
mod properties;
mod session;
mod state;
mod sync;
mod types;
mod value;
mod vulkan;
mod weights;

pub use mtlc_cpu::{CpuMode, CpuOptions};
pub use mtlc_format::{
    element::ElementType,
    image,
    source_type::{Float8, SourceType},
};

pub use crate::{
    benchmark::Timing,
    buffer::Buffer,
    call::{Grid, Outcome, RunOptions},
    command::{Command, Finished, Pending},
    device::{Device, DeviceOptions},
    error::{Error, MetalFailure},
    event::{Event, Times, Trigger},
    export::{Export, Passing, Slot},
    interrupt::Interrupt,
    mapping::{MapMode, Mapping},
    metal::MetalOptions,
    module::Module,
    number::Number,
    pool::Statistics,
    prepared::Prepared,
    printing::print_buffer_size,
    program::Program,
    properties::Properties,
    value::Value,
    vulkan::VulkanOptions,
};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/reference/runtime.md")]
#[doc = include_str!("../../../docs/reference/buffers.md")]
struct Manual;
