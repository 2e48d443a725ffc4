//! What the runtime costs beyond the kernels that it runs.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use anyhow::{Result, ensure};

use super::measure;
use crate::{
    process::{CommandExt, command},
    setup::Llvm,
    target,
};

/// Notes that it was started, and is clang.
const WATCHED_CLANG: &str = "#!/bin/sh\necho >> \"$0.starts\"\nexec \"$REAL_CLANG\" \"$@\"\n";

pub fn measure_all() -> Result<()> {
    let (llvm, folder) = (Llvm::find()?, target("bench/runtime"));
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    let executable = folder.join("program.mtl1");
    let mut mtlc = command(target("release/mtlc"));
    mtlc.args(["compile", "test/runtime/capi/Inputs/program.mlir", "--gpu-family=mac2", "--quiet"]);
    mtlc.arg("--emit=spirv=target/bench/runtime/spirv").arg("-o").arg(&executable).run()?;
    llvm.cargo("build").args(["--example", "overhead"]).run()?;

    let mut overhead = command(target("release/examples/overhead"));
    let pools = overhead.arg(&executable).env("MESA_SHADER_CACHE_DISABLE", "true").run();
    pools.and(first_dispatch(&llvm, &executable))
}

/// Runs a new process twice, with a cache that starts empty.
fn first_dispatch(llvm: &Llvm, executable: &Path) -> Result<()> {
    let clang = executable.with_file_name("clang");
    fs::write(&clang, WATCHED_CLANG)?;
    fs::set_permissions(&clang, fs::Permissions::from_mode(0o755))?;
    let mut run = command(target("release/mtlc-run"));
    run.env("MTLC_CLANG", &clang).env("REAL_CLANG", llvm.program("clang"));
    run.arg(executable).arg("--cache-dir").arg(executable.with_file_name("cache"));
    run.args(["--device=cpu", "--function=axpy.rows", "--threadgroups=1", "--input=f32=2"]);
    run.args(["--input=1x4xf32=3", "--input=1x4xf32=1", "--expect=1x4xf32=7"]);

    println!("\n| A process's first dispatch on the CPU device | ms | Compilers started |");
    println!("|---|--:|--:|");
    let mut count_starts = |cache: &str| -> Result<usize> {
        fs::write(clang.with_extension("starts"), "")?;
        let milliseconds = measure(&mut run)?.milliseconds;
        let starts = fs::read(clang.with_extension("starts"))?.len();
        println!("| {cache} | {milliseconds:.1} | {starts} |");
        Ok(starts)
    };
    ensure!(count_starts("Not cached")? > 0, "the benchmark does not see clang start");
    ensure!(count_starts("Cached")? == 0, "a cached executable must start no compiler");
    Ok(())
}
