//! The mtlc compiler as a library.
//!
//! [`compile`] gives the bytes of every output, and its errors and warnings in parts. Nothing but the
//! cache is written until [`Compilation::write`].
//!
//! ```no_run
//! use mtlc_driver::{Options, Outputs, Source, compile};
//!
//! let source = Source::read("kernels.mlir")?;
//! let compilation = compile(vec![source], &Options::default())?;
//! for warning in compilation.diagnostics() {
//!     eprintln!("line {:?}: {}", warning.remark.line, warning.remark.message);
//! }
//! println!("the executable has {} bytes", compilation.executable().len());
//! compilation.write(&Outputs::new("kernels.mtl1"))?;
//! # Ok::<(), mtlc_driver::Error>(())
//! ```

mod build;
mod cache;
mod compilation;
mod compile;
mod diagnostic;
mod error;
mod front;
mod hand_written;
mod language;
mod library;
mod link;
mod opencl_program;
mod options;
mod outputs;
mod places;
mod report;
mod source;
mod source_maps;
mod timing;
mod toolchains;
mod tuning;
mod unbuildable;
mod unit;
mod weights;
mod workers;

pub use compilation::Compilation;
pub use compile::{compile, compile_with_progress};
pub use diagnostic::{Diagnostic, Remark, Severity};
pub use error::Error;
pub use language::Language;
pub use mtlc_format::image::{Format as ImageFormat, Sampler};
pub use mtlc_format::target::{Container, GpuFamily, MathMode, MslVersion, Partitioning, Platform};
#[doc(hidden)]
pub use opencl_program::build_opencl_program;
pub use options::{Metallib, Options};
pub use outputs::Outputs;
pub use source::Source;
pub use tuning::Tuning;
