//! The OpenCL tests of piglit, from Debian's package.

use std::{fs, process::Stdio};

use anyhow::{Context, Result, ensure};

use super::packages;
use crate::{
    process::{CommandExt, command, on_path},
    skip, target,
};

/// Unpacks them in target/piglit, where apt has them. The whole package would take 2 GB.
pub fn install() -> Result<()> {
    if target("piglit/bin").exists() {
        return Ok(());
    }
    if on_path("apt-get").is_none() {
        return skip("without apt, piglit's OpenCL tests are not installed");
    }
    unpack().or_else(|error| skip(&format!("cannot install piglit's OpenCL tests: {error:#}")))
}

fn unpack() -> Result<()> {
    let partial = target("piglit.partial");
    for folder in [&partial, &target("piglit")].into_iter().filter(|folder| folder.exists()) {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(partial.join("tests"))?;
    let package = packages::apt_download("piglit", &partial)?;

    let mut reader = command("dpkg-deb");
    let mut reader = reader.arg("--fsys-tarfile").arg(package).stdout(Stdio::piped()).spawn()?;
    let mut tar = command("tar");
    // The paths start with ./usr/lib/ARCHITECTURE/piglit.
    tar.args(["--extract", "--strip-components=5", "--directory"]).arg(partial.join("tests"));
    tar.args(["--wildcards", "*/piglit/tests/cl/program/*", "*/piglit/generated_tests/cl/*"]);
    tar.args(["*/piglit/tests/cl.xml.gz", "*/piglit/bin/cl-*"]);
    tar.args(["*/piglit/lib/libpiglitutil.so.0", "*/piglit/lib/libpiglitutil_cl.so.0"]);
    let extracted = tar.stdin(reader.stdout.take().context("dpkg-deb has no output")?).run();
    drop(tar);
    let status = reader.wait()?;
    extracted?;
    ensure!(status.success(), "`dpkg-deb` failed ({status})");

    fs::rename(partial.join("tests"), target("piglit"))?;
    Ok(fs::remove_dir_all(partial)?)
}
