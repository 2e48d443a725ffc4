//! The part of a manifest that leads from a kernel's MSL back to its source.

use serde::{Deserialize, Serialize};

/// Where a kernel's accesses to memory and its barriers came from, and what the source calls things.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceMap {
    pub files: Vec<String>,
    /// The name of each binding, if it has one.
    pub bindings: Vec<Option<String>>,
    pub arrays: Vec<Array>,
    /// In the order of the MSL.
    pub lines: Vec<Line>,
}

/// An array in threadgroup or private memory. Several may lie in one variable of the MSL.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Array {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// In bytes, from the start of the variable.
    pub offset: u64,
    pub size: u64,
    pub element_size: u64,
}

/// Describes a line of the library's MSL, and those after it that have no entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    pub msl: u32,
    /// An index into the files, a line and a column. The column is 0 if it is unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<[u32; 3]>,
    /// The index of the array that it accesses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub array: Option<u32>,
}

impl SourceMap {
    /// The entry for a line of the MSL.
    pub fn at(&self, msl: u32) -> Option<&Line> {
        self.lines[..self.lines.partition_point(|line| line.msl <= msl)].last()
    }
}
