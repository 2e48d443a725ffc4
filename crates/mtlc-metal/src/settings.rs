//! The flags that concern a `.metal` file.

use std::path::PathBuf;

use mtlc_format::target::{MslVersion, Target};

pub struct Settings<'a> {
    pub target: Target,
    /// The version to which the target's may rise.
    pub newest_version: MslVersion,
    pub defines: &'a [String],
    pub include_folders: &'a [PathBuf],
    pub kernels: &'a [String],
    pub specializations: &'a [(String, String)],
    pub threadgroup_sizes: &'a [(String, [u32; 3])],
    pub default_threadgroup_size: Option<[u32; 3]>,
    /// The kernel, the argument's name or position, and the bytes.
    pub local_memory: &'a [(String, String, u32)],
}

/// Whether `name` fits `pattern`, in which `*` stands for any text.
pub fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    let after = |rest: &'_ str, part: &str| Some(rest.find(part)? + part.len());
    inner.is_some_and(|inner| {
        middle.split('*').try_fold(0, |at, part| Some(at + after(&inner[at..], part)?)).is_some()
    })
}

/// How closely a pattern names what it matches. The closest flag counts, and of those the last.
pub fn closeness(pattern: &str) -> (bool, usize) {
    (!pattern.contains('*'), pattern.len())
}
