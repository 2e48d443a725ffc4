//! HAT's own reader, which needs an older Python than the other tests.

use anyhow::Result;

use super::packages;

/// hatlib does not import on Python 3.11.
const PYTHON: &str = "python=3.10";
const PINS: [&str; 4] = ["hatlib==0.0.41", "numpy==2.2.6", "pandas==2.3.3", "tomlkit==0.15.3"];

/// Installs it in target/hatlib, with a Python from conda-forge.
pub fn install() -> Result<()> {
    packages::python_environment("hatlib", &[PYTHON], &PINS)
}
