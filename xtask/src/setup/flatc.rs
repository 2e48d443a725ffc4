//! The FlatBuffers schema compiler.

use std::{path::PathBuf, process::Command};

use anyhow::Result;

use super::packages;
use crate::{
    process::{CommandExt, command, on_path},
    skip, target,
};

/// The version of the flatbuffers crate. Generated code differs with every other.
const VERSION: &str = "25.12.19";

/// `flatc` in the one right version.
pub struct Flatc(PathBuf);

impl Flatc {
    /// Finds it, or installs it in target/flatc from conda-forge. Debian's is too old and
    /// Homebrew's cannot be pinned, so this may fail, and then says so.
    pub fn install() -> Result<Option<Self>> {
        if let Some(flatc) = Self::find() {
            return Ok(Some(flatc));
        }
        if let Err(error) = packages::conda_create("flatc", &[&format!("flatbuffers={VERSION}")]) {
            eprintln!("warning: {error:#}");
        }
        let flatc = Self::find();
        if flatc.is_none() {
            skip(&format!(
                "flatc {VERSION} is missing, so what needs it cannot run; put it on PATH, or \
                 install micromamba and run `cargo xtask setup`"
            ))?;
        }
        Ok(flatc)
    }

    fn find() -> Option<Self> {
        let candidates = [target("flatc/bin/flatc")].into_iter().chain(on_path("flatc"));
        candidates.map(Self).find(|flatc| {
            flatc.command().arg("--version").read().is_ok_and(|line| line.ends_with(VERSION))
        })
    }

    pub fn command(&self) -> Command {
        command(&self.0)
    }
}
