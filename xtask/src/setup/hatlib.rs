//! HAT's own reader, which needs an older Python than the other tests.

use std::fs;

use anyhow::Result;

use super::packages;
use crate::{
    process::{CommandExt, command},
    skip, target,
};

/// hatlib does not import on Python 3.11.
const PYTHON: &str = "python=3.10";
const PINS: [&str; 4] = ["hatlib==0.0.41", "numpy==2.2.6", "pandas==2.3.3", "tomlkit==0.15.3"];

/// Installs it in target/hatlib, with a Python from conda-forge.
pub fn install() -> Result<()> {
    let stamp = target("hatlib/installed.txt");
    let wanted = format!("{} {PYTHON} {}", target("hatlib").display(), PINS.join(" "));
    if fs::read_to_string(&stamp).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    let installed = packages::conda_create("hatlib", &[PYTHON, "pip"]).and_then(|()| {
        let mut pip = command(target("hatlib/bin/python"));
        pip.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]);
        pip.arg("--root-user-action=ignore").args(PINS).run()?;
        Ok(fs::write(stamp, wanted)?)
    });
    installed.or_else(|error| skip(&format!("cannot install hatlib: {error:#}")))
}
