//! How `mtlc` is linked on Linux.

use std::{env, error::Error, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_OS")? == "linux" {
        // The cache tells builds of mtlc apart by their build id, which not every linker adds.
        println!("cargo::rustc-link-arg-bins=-Wl,--build-id");
        prefer_static_cpp_library()?;
    }
    Ok(())
}

/// Loading `libstdc++.so` would add to every start. Other crates ask for
/// `-lstdc++`, so the archive goes where the linker looks first, if the system has one.
fn prefer_static_cpp_library() -> Result<(), Box<dyn Error>> {
    let mut compiler = cc::Build::new().cpp(true).try_get_compiler()?.to_command();
    let found = String::from_utf8(compiler.arg("-print-file-name=libstdc++.a").output()?.stdout)?;
    let archive = Path::new(found.trim());
    if archive.is_absolute() {
        let out = env::var("OUT_DIR")?;
        fs::write(Path::new(&out).join("libstdc++.a"), fs::read(archive)?)?;
        println!("cargo::rustc-link-search=native={out}");
        // A GPU's driver may load the shared library, and must not get parts of this one.
        println!("cargo::rustc-link-arg-bins=-Wl,--exclude-libs,ALL");
    }
    Ok(())
}
