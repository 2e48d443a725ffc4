//! The names of the files beside an executable.

use std::path::{Path, PathBuf};

/// `OUT.mtl1.json` for `OUT.mtl1`.
pub fn manifest_path(executable: &Path) -> PathBuf {
    executable.with_added_extension("json")
}

/// `OUT.mtl1.safetensors` for `OUT.mtl1`.
pub fn weights_path(executable: &Path) -> PathBuf {
    executable.with_added_extension("safetensors")
}
