//! What a compilation gives.

use std::{path::PathBuf, time::Duration};

use mtlc_format::{executable::Executable, manifest::Manifest, target::Target};
use mtlc_ir::Diagnostic;
use mtlc_msl::{EntryPointName, Validated};
use serde::{Deserialize, Serialize};

use crate::{Container, message::Message};

/// A compiled executable and all that belongs to it, in memory. [`write`](Self::write) saves it.
pub struct Compilation {
    pub(crate) products: Products,
    pub(crate) container: Container,
    pub(crate) target: Target,
    pub(crate) min_os: String,
    pub(crate) input_files: Vec<PathBuf>,
    pub(crate) included_files: Vec<PathBuf>,
    pub(crate) messages: Vec<Message>,
    /// The text of each of `messages`.
    pub(crate) warnings: Vec<String>,
    pub(crate) timing: Vec<(&'static str, Duration)>,
    pub(crate) cached_libraries: usize,
}

/// What follows from the options and from the names and contents of the sources alone.
#[derive(Serialize, Deserialize)]
pub(crate) struct Products {
    pub executable: Executable,
    /// Without the hashes, which are those of the files.
    pub manifest: Manifest,
    /// A safetensors file.
    #[serde(with = "serde_bytes")]
    pub weights: Option<Vec<u8>>,
    /// For each pipeline.
    pub spirv: Vec<(EntryPointName, Validated)>,
    /// For each library, a name that is safe in a path.
    pub library_names: Vec<String>,
    pub ir: Option<String>,
    pub warnings: Vec<Diagnostic>,
}

impl Compilation {
    /// Warnings and notes, each ready to print and ending in a newline.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The same in parts, for mtlc's own tools.
    #[doc(hidden)]
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// The time spent in each stage, summed over workers. The stages may change in any release.
    pub fn timing(&self) -> &[(&'static str, Duration)] {
        &self.timing
    }

    /// How many partitions came from the cache, and how many there are.
    pub fn cached_partitions(&self) -> (usize, usize) {
        (self.cached_libraries, self.products.executable.libraries.len())
    }

    /// The executable, the manifest, the weights and each kernel's SPIR-V, for mtlc's own tools.
    #[doc(hidden)]
    pub fn into_parts(self) -> (Executable, Manifest, Option<Vec<u8>>, Vec<Vec<u32>>) {
        let Products { executable, manifest, weights, spirv, .. } = self.products;
        let spirv = spirv.iter().map(|(_, module)| module.words().to_vec()).collect();
        (executable, manifest, weights, spirv)
    }
}
