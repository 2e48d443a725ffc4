//! Validated SPIR-V to checked MSL.
//!
//! - [`validate`] makes the [`Validated`] that everything else takes.
//! - [`ReadyModule`] splits SPIR-V from another compiler into kernels that follow the kernel ABI.
//! - [`entry_point_names`] chooses the MSL name of each kernel in an executable.
//! - [`Library`] translates kernels and merges them into one MSL text.
//!
//! SPIRV-Cross does the translation. It can report success and print MSL that is wrong or does not
//! compile, so a module is checked and mended on the way in, and the text on the way out. Nothing
//! here does I/O, and equal inputs give equal bytes.

mod cross;
mod error;
mod graph;
mod import;
mod library;
mod lines;
mod load;
mod mend;
mod names;
mod program;
mod support;
mod termination;
mod usage;
mod validate;

pub use error::{Error, NewerFeature, SourceLine};
pub use import::{ImportedKernel, Origin, ReadyModule, ThreadgroupSize};
pub use library::Library;
pub use lines::Lines;
pub use names::{EntryPointName, entry_point_names};
pub use validate::{Validated, validate};
