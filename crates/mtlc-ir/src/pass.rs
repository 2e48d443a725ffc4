//! Passes, and what they may know beside the IR.

use mtlc_format::{
    target::{Partitioning, Target},
    tuning::{Site, Steering},
};

use crate::{Diagnostic, Op, Result};

/// A transformation of a module that `mtlc-opt` offers under `--<flag>`.
#[derive(Clone, Copy)]
pub struct Pass {
    pub flag: &'static str,
    pub summary: &'static str,
    pub run: fn(Op, &mut PassContext<'_>) -> Result,
}

/// The command line, as far as passes depend on it.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub target: Target,
    /// The name under which the input's partitions are recorded.
    pub design: String,
    pub partitioning: Partitioning,
    /// Threadgroup sizes by export name.
    pub threadgroup_sizes: Vec<(String, [u32; 3])>,
    /// The threadgroup size of kernels that get none in another way.
    pub default_threadgroup_size: Option<[u32; 3]>,
    /// If not empty, the only kernels and functions to compile.
    pub only: Vec<String>,
    /// Whether every f64 becomes f32.
    pub demote_f64: bool,
    /// Whether each frame gets a certificate in the IR.
    pub certify: bool,
    pub steering: Steering,
}

impl Options {
    /// The threadgroup size that the command line gives to this kernel by name.
    pub fn threadgroup_size_of(&self, kernel: &str) -> Option<[u32; 3]> {
        self.threadgroup_sizes.iter().rfind(|(name, _)| name == kernel).map(|&(_, size)| size)
    }

    /// Whether the kernel or function called `name` is to be compiled.
    pub fn selects(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|only| only == name)
    }
}

/// A pass's options, and the place for its warnings.
pub struct PassContext<'a> {
    pub options: &'a Options,
    pub warnings: Vec<Diagnostic>,
    /// What can be tuned, if [`Options::steering`] asks for anything.
    pub sites: Vec<Site>,
}

impl<'a> PassContext<'a> {
    /// A context with no warnings yet.
    pub fn new(options: &'a Options) -> Self {
        Self { options, warnings: Vec::new(), sites: Vec::new() }
    }
}
