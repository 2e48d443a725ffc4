//! Building the tools, and showing them at work.

use anyhow::Result;

use crate::{
    process::{CommandExt, command},
    setup::Llvm,
    target,
};

/// Leaves the tools in target/release.
pub fn build(llvm: &Llvm) -> Result<()> {
    llvm.cargo("build").run()?;
    prelink_runtime()
}

/// Makes `libmtlc.a` quick to link. Each build by cargo puts its own archive back.
pub fn prelink_runtime() -> Result<()> {
    command("sh").arg("crates/mtlc-capi/prelink.sh").arg(target("release/libmtlc.a")).run()
}

/// From a fresh checkout to a computed result.
pub fn demo() -> Result<()> {
    build(&Llvm::install()?)?;
    let mtlc = || command(target("release/mtlc"));
    let executable = "target/softmax.mtl1";
    mtlc().args(["compile", "docs/examples/softmax.mlir", "-o", executable]).run()?;
    mtlc().args(["run", executable, "--input", "2x4xf32=1,2,3,4,0,0,0,0"]).run()
}
