//! An executable for programs in C: as a HAT package, or as a header that embeds it.
//! docs/reference/hat.md describes both.
//!
//! Internal to mtlc: this crate's API may change in any release. What it writes may not.

mod array;
mod description;
mod device;
mod elf;
mod embedding;
mod host;
mod library;
mod names;
mod signature;
mod text;

use mtlc_format::{executable::Executable, manifest::Manifest, target::Target};

pub use self::{
    embedding::c_header,
    library::{Error, Library, Linker, WriteWeights},
    names::check_prefix,
};

/// What a compilation gave.
#[derive(Clone, Copy)]
pub struct Contents<'a> {
    pub executable: &'a Executable,
    /// The executable's file.
    pub bytes: &'a [u8],
    /// With the hashes of `bytes` and `weights`.
    pub manifest: &'a Manifest,
    /// The size of the weights file, if there is one.
    pub weights_size: Option<usize>,
    pub target: Target,
    pub min_os: &'a str,
}

/// The texts of a HAT package.
pub struct Package {
    /// `NAME.hat`.
    pub hat: String,
    /// The host functions, in C.
    pub source: String,
    pub source_file: String,
    /// The name of the copy of the weights file that `source` includes, if there are weights.
    pub weights_file: String,
    weights_size: Option<usize>,
    /// The name of the library that is made of `source`.
    pub library_file: String,
}

impl Package {
    /// The package whose file is `NAME.hat`. Each host function's name starts with `prefix`.
    pub fn new(name: &str, prefix: &str, contents: Contents<'_>) -> Self {
        let interface = signature::Interface::new(name, prefix, contents);
        let library_file = format!("lib{name}{}", std::env::consts::DLL_SUFFIX);
        // Not `NAME.c`, which may well be the user's.
        let source_file = format!("{name}.hat.c");
        Self {
            hat: description::hat_file(&interface, contents, &library_file, &source_file),
            source: host::source(&interface, contents),
            weights_file: format!("{source_file}.weights"),
            weights_size: contents.weights_size,
            source_file,
            library_file,
        }
    }
}
