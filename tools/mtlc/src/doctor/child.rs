//! Runs mtlc itself. Each step of the self-test is a process, since Metal answers some mistakes by
//! ending one.

use std::{
    env,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, bail};

/// Runs this program in `folder`, with a cache there, so that nothing cached hides a broken tool.
/// Gives its standard output.
pub fn mtlc<'a>(folder: &Path, arguments: impl IntoIterator<Item = &'a str>) -> Result<String> {
    let mut command = Command::new(env::current_exe()?);
    command.args(arguments).arg("--cache-dir=cache").current_dir(folder).stdin(Stdio::null());
    // The path may be relative to the folder that is being left.
    if let Ok(clang) = mtlc_support::clang::find() {
        command.env("MTLC_CLANG", clang);
    }
    let output = command.output().context("cannot start mtlc")?;
    let messages = String::from_utf8_lossy(&output.stderr);
    // The runtime warns when Metal refuses a metallib, and then runs the source instead.
    if output.status.success() && !messages.contains("mtlc: warning:") {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    match output.status.code() {
        Some(_) => bail!("{}", messages.trim_end()),
        None => bail!("{messages}mtlc ended with {}", output.status),
    }
}
