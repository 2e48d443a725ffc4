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
    library::{Error, Library, Linker, Weights},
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

/// The names of the files that go beside `NAME.hat`.
pub struct FileNames {
    /// The host functions, in C.
    pub source: String,
    /// The copy of the weights file that the source includes, if there are weights.
    pub weights: String,
    /// What is made of those.
    pub library: String,
}

impl FileNames {
    pub fn new(name: &str) -> Self {
        // Not `NAME.c`, which may well be the user's.
        let source = format!("{name}.hat.c");
        let library = format!("lib{name}{}", std::env::consts::DLL_SUFFIX);
        Self { weights: format!("{source}.weights"), source, library }
    }
}

/// The texts of a HAT package.
pub struct Package {
    /// `NAME.hat`.
    pub hat: String,
    /// The host functions, in C.
    pub source: String,
    files: FileNames,
}

impl Package {
    /// The package whose file is `NAME.hat`. Each host function's name starts with `prefix`. Fails
    /// if an argument has no type in C.
    pub fn new(name: &str, prefix: &str, contents: Contents<'_>) -> Result<Self, String> {
        device::check_images(contents.manifest)?;
        let interface = signature::Interface::new(name, prefix, contents);
        let files = FileNames::new(name);
        Ok(Self {
            hat: description::hat_file(&interface, contents, &files.library, &files.source),
            source: host::source(&interface, contents),
            files,
        })
    }
}
