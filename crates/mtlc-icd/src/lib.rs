//! `libmtlc_opencl`: an OpenCL 3.0 platform on mtlc's runtime. It runs `mtlc` as a child, so neither
//! a crash of the compiler nor its LLVM can harm the application.
//!
//! `api` has OpenCL's functions, which check their arguments and answer queries, and `table` lists them
//! for a loader. The other modules are the objects behind them. All `unsafe` code is in `ffi`, `handle`
//! and `system`.

mod api;
mod arguments;
mod build_options;
mod compiler;
mod context;
mod device;
mod ffi;
mod function;
mod group_size;
mod handle;
mod image;
mod image_creation;
mod info;
mod kernel;
mod line;
mod memory;
mod packing;
mod program;
mod progress;
mod queue;
mod rectangle;
mod sampler;
mod system;
mod table;
mod texel;
mod transfer;
