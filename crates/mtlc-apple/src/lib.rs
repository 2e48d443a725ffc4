//! Finds and runs Apple's offline Metal tools.
//!
//! Internal to mtlc: this crate's API may change in any release.
//!
//! Tools start without a shell, in a temporary folder, on files with fixed names. No path or name
//! of the user's reaches their command line.

mod launcher;
mod options;
mod toolchain;
mod unavailable;

pub use launcher::Error;
pub use options::{Options, OptionsError, OsVersion, default_msl_version};
pub use toolchain::{Compiled, Toolchain};
pub use unavailable::{Fault, Unavailable};
