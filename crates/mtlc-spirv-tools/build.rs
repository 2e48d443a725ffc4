//! Compiles the core and the validator of SPIRV-Tools, from the sources in `spirv-tools-sys`.
//!
//! That crate can only build everything or nothing, and most of everything is the optimizer.

use std::{
    env,
    error::Error,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A package whose only dependency is the version that the workspace pins. It stands in for that
/// crate's own `cc`, so cargo has nothing to download.
const PROBE: &str = r#"
workspace = {}
package = { name = "cc", version = "1.999.0", edition = "2024" }
lib.path = "none.rs"
features.parallel = []
patch.crates-io.cc.path = "."
dev-dependencies.spirv-tools-sys = "=0.13.3"
"#;
/// Each folder is compiled as one file, which parses the headers once and lets calls be inlined.
const FOLDERS: [&str; 3] = ["source", "source/util", "source/val"];
/// Files that define a name which a neighbour defines too.
const APART: [&str; 1] = ["validate_ray_tracing_reorder.cpp"];
const UNUSED: [&str; 4] =
    ["mimalloc.cpp", "spirv_fuzzer_options.cpp", "spirv_reducer_options.cpp", "timer.cpp"];
const INCLUDED: [&str; 5] = [
    "generated",
    "spirv-headers/include",
    "spirv-headers/include/spirv/unified1",
    "spirv-tools",
    "spirv-tools/include",
];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    // Clippy has a build folder of its own for this, and links nothing.
    if cfg!(clippy) {
        return Ok(());
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let package = find_package(&out)?;

    let mut build = cc::Build::new();
    build.cpp(true).std("c++17").opt_level(2).debug(false).warnings(false);
    build.flags(["-w", "-fno-exceptions", "-fno-rtti", "-fvisibility=hidden"]);
    build.includes(INCLUDED.map(|folder| package.join(folder)));
    for folder in FOLDERS {
        let entries = fs::read_dir(package.join("spirv-tools").join(folder))?;
        let mut names: Vec<_> =
            entries.flatten().flat_map(|e| e.file_name().into_string()).collect();
        names.retain(|name| name.ends_with(".cpp") && !UNUSED.contains(&name.as_str()));
        names.sort();
        let mut text = String::new();
        for name in names {
            if APART.contains(&name.as_str()) {
                build.file(package.join("spirv-tools").join(folder).join(name));
            } else {
                text += &format!("#include <{folder}/{name}>\n");
            }
        }
        let unit = out.join(folder.replace('/', "_") + ".cpp");
        fs::write(&unit, text)?;
        build.file(unit);
    }
    Ok(build.try_compile("mtlc_spirv_tools")?)
}

/// Where cargo unpacked `spirv-tools-sys`. Asked about the workspace, it would download the
/// dependencies of tests and of other systems.
fn find_package(out: &Path) -> Result<PathBuf> {
    let manifest = out.join("Cargo.toml");
    fs::write(&manifest, PROBE)?;
    let arguments = ["metadata", "--offline", "--format-version=1", "--manifest-path"];
    let output = Command::new(env::var("CARGO")?).args(arguments).arg(manifest).output()?;
    if !output.status.success() {
        let reason = String::from_utf8_lossy(&output.stderr);
        return Err(format!("cannot find spirv-tools-sys: {reason}").into());
    }
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let package = packages.find(|package| package["name"] == "spirv-tools-sys");
    let manifest = package.and_then(|package| package["manifest_path"].as_str());
    Ok(Path::new(manifest.ok_or("cargo lists no spirv-tools-sys")?).with_file_name(""))
}
