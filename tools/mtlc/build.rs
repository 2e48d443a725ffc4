//! How `mtlc` and `mtlc-opt`, which have LLVM in them, are linked.

use std::{
    env,
    error::Error,
    fs,
    path::{Path, PathBuf},
};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../mtlc/build.rs");
    let system = env::var("CARGO_CFG_TARGET_OS")?;
    if system == "macos" {
        prefer_static_zstd()?;
    } else if system == "linux" {
        // The cache tells builds of mtlc apart by their build id, which not every linker adds.
        println!("cargo::rustc-link-arg-bins=-Wl,--build-id");
        prefer_static_cpp_library()?;
    }
    Ok(())
}

/// Other crates ask for a library by its name, so its archive goes where the linker looks first.
fn prefer(archive: &Path) -> Result<(), Box<dyn Error>> {
    let (out, name) = (env::var("OUT_DIR")?, archive.file_name().ok_or("an archive has no name")?);
    fs::write(Path::new(&out).join(name), fs::read(archive)?)?;
    println!("cargo::rustc-link-search=native={out}");
    Ok(())
}

/// Homebrew's LLVM needs Homebrew's zstd, which the Mac of a user may lack.
fn prefer_static_zstd() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=LIBRARY_PATH");
    let given = env::var_os("LIBRARY_PATH").unwrap_or_default();
    let folders =
        env::split_paths(&given).chain(["/opt/homebrew/lib", "/usr/local/lib"].map(PathBuf::from));
    let mut archives = folders.map(|folder| folder.join("libzstd.a"));
    archives.find(|archive| archive.is_file()).map_or(Ok(()), |archive| prefer(&archive))
}

/// Loading `libstdc++.so` would add to every start.
fn prefer_static_cpp_library() -> Result<(), Box<dyn Error>> {
    let mut compiler = cc::Build::new().cpp(true).try_get_compiler()?.to_command();
    let found = String::from_utf8(compiler.arg("-print-file-name=libstdc++.a").output()?.stdout)?;
    let archive = Path::new(found.trim());
    if archive.is_absolute() {
        prefer(archive)?;
        // A GPU's driver may load the shared library, and must not get parts of this one.
        println!("cargo::rustc-link-arg-bins=-Wl,--exclude-libs,ALL");
    }
    Ok(())
}
