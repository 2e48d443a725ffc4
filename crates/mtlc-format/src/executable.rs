//! An MTL1 executable in memory: the `ExecutableDef` of `schemas/`, as owned values.

use serde::{Deserialize, Serialize};

/// Kernels and the libraries that hold their code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Executable {
    /// The exported kernels, in export order.
    pub pipelines: Vec<Pipeline>,
    pub libraries: Vec<Library>,
    /// Embedded sources, sorted by path.
    pub source_files: Vec<SourceFile>,
}

/// One exported kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pipeline {
    /// The name as the user wrote it.
    pub name: String,
    /// The name of the function in the MSL.
    pub entry_point: String,
    pub library_ordinal: u32,
    pub threadgroup_size: [u32; 3],
    /// Zero leaves the choice to Metal.
    pub max_threads_per_threadgroup: u32,
    /// Whether the threadgroup size is a multiple of the SIMD width.
    pub threadgroup_size_aligned: bool,
    /// The number of 32-bit constants.
    pub constant_count: u32,
    /// For each binding, whether the kernel never writes it.
    pub immutable_bindings: Vec<bool>,
    pub debug_info: Option<DebugInfo>,
}

/// One `MTLLibrary`, as source, precompiled, or both.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Library {
    pub source: Option<MslSource>,
    #[serde(with = "serde_bytes")]
    pub metallib: Option<Vec<u8>>,
    #[serde(with = "serde_bytes")]
    pub metallibsym: Option<Vec<u8>>,
}

/// MSL text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MslSource {
    /// An `MTLLanguageVersion`; zero means the latest.
    pub version: u32,
    pub code: String,
}

/// Where a kernel came from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DebugInfo {
    pub name: String,
    pub location: Option<FileLine>,
    /// The kernel's place in the text of each compiler stage, sorted by stage.
    pub stage_locations: Vec<(String, FileLine)>,
}

/// A line in a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileLine {
    pub filename: String,
    pub line: i32,
}

/// An embedded source file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceFile {
    pub path: String,
    #[serde(with = "serde_bytes")]
    pub content: Vec<u8>,
}
