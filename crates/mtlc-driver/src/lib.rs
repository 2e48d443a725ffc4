//! The mtlc compiler as a library.
//!
//! ```no_run
//! use mtlc_driver::{Options, Outputs, Source, compile};
//!
//! let source = Source::read("kernels.mlir")?;
//! let compilation = compile(vec![source], &Options::default())?;
//! for warning in compilation.warnings() {
//!     eprint!("{warning}");
//! }
//! compilation.write(&Outputs::new("kernels.mtl1"))?;
//! # Ok::<(), mtlc_driver::Error>(())
//! ```

mod cache;
mod compilation;
mod compile;
mod depfile;
mod design;
mod error;
mod foreign;
mod language;
mod library;
mod link;
#[doc(hidden)]
pub mod message;
mod nesting;
mod options;
mod outputs;
mod package;
mod raise;
mod read;
mod report;
mod source;
mod source_maps;
mod timing;
mod unbuildable;
mod workers;

pub use compilation::Compilation;
#[doc(hidden)]
pub use compile::compile_for_tool;
pub use compile::{compile, compile_with_progress};
pub use error::Error;
pub use language::Language;
pub use mtlc_format::target::{Container, GpuFamily, MathMode, MslVersion, Partitioning, Platform};
pub use options::{Metallib, Options};
pub use outputs::Outputs;
pub use source::Source;
