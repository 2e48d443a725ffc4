//! Runs `mlir-tblgen` on the dialect's definition and compiles the C++ beside it.

use std::{
    env,
    error::Error,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

const GENERATED: [(&str, &str); 4] = [
    ("--gen-dialect-decls", "NativeDialect.h.inc"),
    ("--gen-dialect-defs", "NativeDialect.cpp.inc"),
    ("--gen-attrdef-decls", "NativeAttributes.h.inc"),
    ("--gen-attrdef-defs", "NativeAttributes.cpp.inc"),
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=Native.td");
    println!("cargo::rerun-if-changed=cpp");
    println!("cargo::rerun-if-env-changed=MLIR_SYS_220_PREFIX");
    // Clippy has a build folder of its own for this, and links nothing.
    if cfg!(clippy) {
        return Ok(());
    }

    let llvm_config = match env::var_os("MLIR_SYS_220_PREFIX") {
        Some(prefix) => Path::new(&prefix).join("bin/llvm-config"),
        None => "llvm-config".into(),
    };
    let include = run(&llvm_config, ["--includedir"])?;
    let tblgen = Path::new(&run(&llvm_config, ["--bindir"])?).join("mlir-tblgen");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for (action, file) in GENERATED {
        fs::write(out.join(file), run(&tblgen, [action, "-I", &include, "Native.td"])?)?;
    }

    let mut build = cc::Build::new();
    // Nearly all of the time goes into MLIR's headers, and this code is only glue.
    build.cpp(true).opt_level(1).debug(false).warnings(false).include(&out);
    // MLIR's headers must be read as its libraries were built.
    if run(&llvm_config, ["--assertion-mode"])? == "OFF" {
        build.define("NDEBUG", None);
    }
    for flag in run(&llvm_config, ["--cxxflags"])?.split_whitespace() {
        build.flag(flag);
    }
    let mut sources: Vec<_> = fs::read_dir("cpp")?.flatten().map(|entry| entry.path()).collect();
    sources.retain(|path| path.extension().is_some_and(|extension| extension == "cpp"));
    sources.sort();
    build.files(sources).try_compile("mtlc_native")?;
    Ok(())
}

fn run(
    program: &Path,
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Result<String, Box<dyn Error>> {
    let name = program.display();
    let output = Command::new(program).args(arguments).output().map_err(|error| {
        format!("cannot run {name}: {error}; `cargo xtask setup` installs MLIR 22")
    })?;
    if !output.status.success() {
        return Err(format!("{name} failed: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}
