//! What a compilation gives.

use std::{path::PathBuf, time::Duration};

use mtlc_format::{
    executable::Executable,
    manifest::{self, Manifest},
    target::Target,
    tuning::Site,
};
use mtlc_interface::Validated;
use serde::{Deserialize, Serialize};

use crate::{Diagnostic, Error, MslVersion, weights::WeightsFile};

/// A compiled executable and all that belongs to it, in memory. [`write`](Self::write) saves it.
pub struct Compilation {
    pub(crate) products: Products,
    pub(crate) executable: Vec<u8>,
    pub(crate) target: Target,
    pub(crate) min_os: String,
    pub(crate) input_files: Vec<PathBuf>,
    pub(crate) included_files: Vec<PathBuf>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// The text of each of `diagnostics`.
    pub(crate) warnings: Vec<String>,
    pub(crate) timing: Vec<(&'static str, Duration)>,
    pub(crate) cached_libraries: usize,
}

/// What follows from the options and from the names and contents of the files that were read.
#[derive(Serialize, Deserialize)]
pub(crate) struct Products {
    pub executable: Executable,
    /// Without the hashes, which are those of the files.
    pub manifest: Manifest,
    pub msl_version: MslVersion,
    pub weights: Option<WeightsFile>,
    /// For each pipeline that has any.
    pub spirv: Vec<Option<Validated>>,
    /// For each library, a name that is safe in a path.
    pub library_names: Vec<String>,
    pub ir: Option<String>,
    pub warnings: Vec<mtlc_support::Diagnostic>,
    pub sites: Vec<Site>,
}

impl Compilation {
    /// The contents of `OUT.mtl1`.
    pub fn executable(&self) -> &[u8] {
        &self.executable
    }

    /// The contents of `OUT.mtl1.json`.
    pub fn manifest(&self) -> String {
        self.manifest_with_hashes().to_json()
    }

    /// The contents of `OUT.mtl1.safetensors`, if there are weights. This copies those of a model into
    /// memory, which [`write`](Self::write) does not.
    pub fn weights(&self) -> Option<&[u8]> {
        self.products.weights.as_ref().map(WeightsFile::joined)
    }

    /// For each kernel in export order, the contents of its `.spv` file. Those of hand-written Metal
    /// are empty.
    pub fn spirv(&self) -> Result<Vec<Vec<u8>>, Error> {
        let modules = self.products.spirv.iter().zip(&self.products.executable.pipelines);
        let files = modules.map(|(module, pipeline)| match module {
            Some(module) => Ok(module.with_entry_point(&pipeline.entry_point)?.to_bytes()),
            None => Ok(Vec::new()),
        });
        let files = files.collect::<Result<_, _>>();
        files.map_err(|error: mtlc_spirv::Error| Error::Internal(error.to_string()))
    }

    /// For each library, its MSL. IREE's container holds none for MSL that its loader cannot compile.
    pub fn msl(&self) -> impl Iterator<Item = Option<&str>> {
        let libraries = self.products.executable.libraries.iter();
        libraries.map(|library| Some(library.source.as_ref()?.code.as_str()))
    }

    /// For each library, its metallib, if Apple's tools have run.
    pub fn metallibs(&self) -> impl Iterator<Item = Option<&[u8]>> {
        self.products.executable.libraries.iter().map(|library| library.metallib.as_deref())
    }

    /// The partitioned IR, with [`Options::keep_ir`](crate::Options::keep_ir).
    pub fn ir(&self) -> Option<&str> {
        self.products.ir.as_deref()
    }

    /// For `mtlc tune`: what can be tuned.
    #[doc(hidden)]
    pub fn sites(&self) -> &[Site] {
        &self.products.sites
    }

    /// Warnings and notes.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// The text of each of those, ready to print and ending in a newline.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The time spent in each stage, summed over workers. The stages may change in any release.
    pub fn timing(&self) -> &[(&'static str, Duration)] {
        &self.timing
    }

    /// How many partitions came from the cache, and how many there are.
    pub fn cached_partitions(&self) -> (usize, usize) {
        (self.cached_libraries, self.products.executable.libraries.len())
    }

    /// The manifest, tied to the executable and the weights by their hashes.
    pub(crate) fn manifest_with_hashes(&self) -> Manifest {
        Manifest {
            executable_hash: manifest::hash(&self.executable),
            weights_hash: self.products.weights.as_ref().map(|weights| weights.hash().to_owned()),
            ..self.products.manifest.clone()
        }
    }
}
