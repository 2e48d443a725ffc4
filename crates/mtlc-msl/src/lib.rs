//! Validated SPIR-V to checked MSL.
//!
//! - [`entry_point_names`] chooses the MSL name of each kernel in an executable.
//! - [`Library`] translates kernels and merges them into one MSL text.
//! - [`hand_written_library`] merges kernels that were written in MSL.
//!
//! SPIRV-Cross does the translation. It can report success and print MSL that is wrong or does not
//! compile, so a module is checked and mended on the way in, and the text on the way out. Nothing
//! here does I/O, and equal inputs give equal bytes.

mod cross;
mod hand_written;
mod library;
mod lines;
mod mend;
mod names;
mod termination;

pub use hand_written::{hand_written_head, hand_written_library};
pub use library::Library;
pub use lines::Lines;
pub use names::{EntryPointName, entry_point_names};
