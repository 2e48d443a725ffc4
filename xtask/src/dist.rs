//! The archive that installs mtlc wherever it is unpacked.

use std::{
    env::consts::{ARCH, DLL_SUFFIX, OS},
    fs,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use crate::{
    process::{CommandExt, command},
    root,
    setup::Llvm,
    target, tools, wheel,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const PROGRAMS: [&str; 3] = ["mtlc", "mtlc-opt", "mtlc-run"];
/// From the repository to the archive.
const COPIED: [(&str, &str); 5] = [
    ("tools/opencl/mtlc.icd", "etc/OpenCL/vendors/mtlc.icd"),
    ("crates/mtlc-capi/include/mtlc.h", "include/mtlc.h"),
    ("tools/cmake/mtlcConfig.cmake", "lib/cmake/mtlc/mtlcConfig.cmake"),
    ("LICENSE", "share/doc/mtlc/LICENSE"),
    ("README.md", "share/doc/mtlc/README.md"),
];
/// Folders that are copied with all that they hold.
const COPIED_FOLDERS: [(&str, &str); 4] = [
    ("docs", "share/doc/mtlc/docs"),
    ("schemas", "share/doc/mtlc/schemas"),
    ("tools/bazel/rules", "bazel"),
    ("tools/bazel/top", ""),
];
const EXAMPLES_BUILD_IN: [&str; 2] = ["build", "target"];
/// What `mtlc` prints for the archive, and where it goes.
const PRINTED: [(&[&str], &str); 4] = [
    (&["man"], "share/man/man1/mtlc.1"),
    (&["completions", "bash"], "share/bash-completion/completions/mtlc"),
    (&["completions", "zsh"], "share/zsh/site-functions/_mtlc"),
    (&["completions", "fish"], "share/fish/vendor_completions.d/mtlc.fish"),
];
/// How the libraries start that every Linux or macOS has.
const SYSTEM_LIBRARIES: [&str; 12] = [
    "/System/Library/",
    "/usr/lib/",
    "@rpath/libmtlc",
    "ld-linux",
    "libc.",
    "libdl.",
    "libgcc_s.",
    "libm.",
    "libpthread.",
    "librt.",
    "libstdc++.",
    "libz.",
];

#[derive(clap::Args)]
pub struct Options {
    /// The folder that gets the archive and the wheel [default: target/dist]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Pack the tools as they were last built, and make no wheel
    #[arg(long)]
    no_build: bool,
    /// Write a .tar, not a .tar.gz
    #[arg(long)]
    no_compress: bool,
}

/// Writes the archive and prints its path, and then builds the wheel.
pub fn run(options: &Options) -> Result<()> {
    if !options.no_build {
        tools::build(&Llvm::install()?)?;
    }
    let out = path::absolute(options.out.clone().unwrap_or_else(|| target("dist")))?;
    let name = format!("mtlc-{VERSION}-{ARCH}-{OS}");
    let staging = out.join(".mtlc-staging");
    if staging.exists() {
        fs::remove_dir_all(&staging)?;
    }
    stage(&staging.join(&name))?;

    let file = format!("{name}.tar{}", if options.no_compress { "" } else { ".gz" });
    let mut tar = command("tar");
    tar.current_dir(&staging).arg(if options.no_compress { "-cf" } else { "-czf" }).arg(&file);
    let owner = if OS == "macos" { ["--uid=0", "--gid=0"] } else { ["--owner=0", "--group=0"] };
    tar.args(owner).arg("--numeric-owner").arg(&name).env("COPYFILE_DISABLE", "1").run()?;
    fs::rename(staging.join(&file), out.join(&file))?;
    fs::remove_dir_all(staging)?;
    println!("{}", out.join(file).display());
    if options.no_build { Ok(()) } else { wheel::build(&Llvm::find()?, &out) }
}

fn stage(top: &Path) -> Result<()> {
    let place = |path: &str| -> Result<PathBuf> {
        let path = top.join(path);
        fs::create_dir_all(path.parent().expect("it lies in the archive"))?;
        Ok(path)
    };
    let copy = |from: &Path, to: &str| -> Result<PathBuf> {
        let to = place(to)?;
        fs::copy(from, &to).with_context(|| format!("cannot copy {}", from.display()))?;
        Ok(to)
    };
    let built = |file: &str| target("release").join(file);

    let shared = ["libmtlc", "libmtlc_opencl"].map(|name| format!("{name}{DLL_SUFFIX}"));
    let libraries = shared.iter().map(|file| ("lib", file.as_str()));
    let binaries = PROGRAMS.map(|program| ("bin", program)).into_iter().chain(libraries);
    for (folder, file) in binaries {
        let binary = copy(&built(file), &format!("{folder}/{file}"))?;
        check_libraries(&binary)?;
        command("strip").arg("-x").arg(&binary).read()?;
    }
    copy(&built("libmtlc.a"), "lib/libmtlc.a")?;
    for (from, to) in COPIED {
        copy(&root().join(from), to)?;
    }
    for (from, to) in COPIED_FOLDERS {
        let from = root().join(from);
        let mut pending = vec![from.clone()];
        while let Some(path) = pending.pop() {
            // Bazel leaves links to its outputs in an example.
            if path.is_symlink() || EXAMPLES_BUILD_IN.iter().any(|folder| path.ends_with(folder)) {
                continue;
            }
            if path.is_file() {
                copy(&path, &Path::new(to).join(path.strip_prefix(&from)?).to_string_lossy())?;
            } else {
                pending.extend(fs::read_dir(path)?.flatten().map(|entry| entry.path()));
            }
        }
    }
    let versions = fs::read_to_string(root().join("tools/cmake/mtlcConfigVersion.cmake.in"))?;
    let versions = versions.replace("@VERSION@", VERSION);
    fs::write(place("lib/cmake/mtlc/mtlcConfigVersion.cmake")?, versions)?;
    for (arguments, path) in PRINTED {
        fs::write(place(path)?, command(top.join("bin/mtlc")).args(arguments).read()? + "\n")?;
    }
    Ok(())
}

/// Refuses a binary that loads a library which a user's machine may lack, such as LLVM's.
fn check_libraries(binary: &Path) -> Result<()> {
    let listing = match OS {
        "macos" => command("otool").arg("-LX").arg(binary).read()?,
        _ => command("objdump").arg("-p").arg(binary).read()?,
    };
    let foreign = foreign_libraries(&listing);
    ensure!(
        foreign.is_empty(),
        "{} needs {}, which a system without LLVM may lack; build against static libraries",
        binary.display(),
        foreign.join(" and ")
    );
    Ok(())
}

/// `listing` is that of `objdump -p` or `otool -L`.
fn foreign_libraries(listing: &str) -> Vec<&str> {
    let needed = listing.lines().map(str::trim).filter_map(|line| {
        line.strip_prefix("NEEDED").or_else(|| Some(line.split_once(" (compatibility")?.0))
    });
    let is_foreign = |name: &&str| !SYSTEM_LIBRARIES.iter().any(|start| name.starts_with(start));
    needed.map(str::trim).filter(is_foreign).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn libraries_outside_the_system_are_found() {
        let listing = "  NEEDED   libc.so.6\n  NEEDED   libLLVM.so.22.1\n  SONAME   libmtlc.so\n\
                       \t/usr/lib/libc++.1.dylib (compatibility version 1.0.0)\n\
                       \t/opt/homebrew/lib/libzstd.dylib (compatibility version 1.0.0)";
        let foreign = ["libLLVM.so.22.1", "/opt/homebrew/lib/libzstd.dylib"];
        assert_eq!(super::foreign_libraries(listing), foreign);
    }
}
