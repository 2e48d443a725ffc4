//! The Rust that flatc generates from schemas/.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::{process::CommandExt, root, setup::Flatc, target};

const GENERATED: &str = "crates/mtlc-format/src/executable_generated.rs";

/// Brings the checked-in code up to date.
pub fn write() -> Result<()> {
    let flatc = Flatc::install()?.context("cannot generate code without flatc")?;
    Ok(fs::write(root().join(GENERATED), generate(&flatc)?)?)
}

/// Fails if the checked-in code is not what the schemas give.
pub fn check(flatc: &Flatc) -> Result<()> {
    let current = fs::read(root().join(GENERATED))? == generate(flatc)?;
    ensure!(current, "{GENERATED} does not match schemas/; run `cargo xtask generate`");
    Ok(())
}

fn generate(flatc: &Flatc) -> Result<Vec<u8>> {
    let folder = target("generated");
    flatc
        .command()
        .args(["--rust", "--gen-all", "-o"])
        .arg(&folder)
        .arg("schemas/executable.fbs")
        .run()?;
    Ok(fs::read(folder.join("executable_generated.rs"))?)
}
