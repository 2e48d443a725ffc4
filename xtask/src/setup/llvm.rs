//! LLVM, MLIR and clang 22.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use super::packages;
use crate::{
    process::{CommandExt, command, on_path},
    target,
};

const PREFIX_VARIABLE: &str = "MLIR_SYS_220_PREFIX";
/// Cargo passes this from .cargo/config.toml when the user sets no prefix.
const DEBIAN_PREFIX: &str = "/usr/lib/llvm-22";
const DEBIAN_PACKAGES: [&str; 13] = [
    "g++",
    "clang-22",
    "libclang-22-dev",
    "libmlir-22-dev",
    "libpolly-22-dev",
    "libxml2-dev",
    "libz3-dev",
    "libzstd-dev",
    "lld-22",
    "llvm-22-dev",
    "llvm-22-tools",
    "mlir-22-tools",
    "zlib1g-dev",
];
const LLVM_APT: &str = "if the system's archive lacks them, as Ubuntu 24.04's may, add LLVM's own \
                        as https://apt.llvm.org describes for version 22, and run this again";
const FORMULA: &str = "llvm@22";
const OTHERWISE: &str = "to use MLIR 22 from another source, set MLIR_SYS_220_PREFIX to its prefix";

/// An installation of LLVM 22 that includes MLIR.
pub struct Llvm {
    prefix: PathBuf,
    /// Homebrew's libraries, such as zstd, which the linker does not search by itself.
    libraries: Option<PathBuf>,
}

impl Llvm {
    /// Installs the system's packages, unless the user names a prefix.
    pub fn install() -> Result<Self> {
        let installed = match chosen_prefix() {
            None if cfg!(target_os = "macos") => packages::brew_install(FORMULA),
            None if on_path("apt-get").is_some() => packages::apt_install(&DEBIAN_PACKAGES)
                .with_context(|| {
                    let names = DEBIAN_PACKAGES.into_iter().filter(|name| name.contains("-22"));
                    format!("apt needs a source of {}: {LLVM_APT}", Vec::from_iter(names).join(" "))
                }),
            _ => Ok(()),
        };
        installed.with_context(|| format!("cannot install MLIR 22 ({OTHERWISE})"))?;
        Self::find()
    }

    /// Installs nothing.
    pub fn find() -> Result<Self> {
        let llvm = match chosen_prefix() {
            Some(prefix) => Self { prefix, libraries: None },
            None if cfg!(target_os = "macos") => {
                let brew = PathBuf::from(command("brew").arg("--prefix").read()?);
                Self { prefix: brew.join("opt").join(FORMULA), libraries: Some(brew.join("lib")) }
            }
            None => Self { prefix: DEBIAN_PREFIX.into(), libraries: None },
        };
        let version = command(llvm.prefix.join("bin/llvm-config")).arg("--version").read();
        ensure!(
            version.is_ok_and(|version| version.starts_with("22."))
                && llvm.prefix.join("include/mlir-c").is_dir(),
            "there is no MLIR 22 in {}; `cargo xtask setup` installs it with apt or Homebrew; \
             {OTHERWISE}",
            llvm.prefix.display()
        );
        Ok(llvm)
    }

    /// One of LLVM's programs.
    pub fn program(&self, name: &str) -> PathBuf {
        self.prefix.join("bin").join(name)
    }

    /// Tells `command`, and what it starts, where LLVM is.
    pub fn export(&self, command: &mut Command) {
        command.env(PREFIX_VARIABLE, &self.prefix);
        if let Some(libraries) = &self.libraries {
            command.env("LIBRARY_PATH", libraries).env("LIBCLANG_PATH", self.prefix.join("lib"));
        }
    }

    /// A cargo command over the whole workspace, in the release profile. Any other selection of
    /// packages or profile would build the C++ dependencies a second time.
    pub fn cargo(&self, subcommand: &str) -> Command {
        let mut cargo = command("cargo");
        cargo.args([subcommand, "--workspace", "--release"]).env("CARGO_TARGET_DIR", target(""));
        self.export(&mut cargo);
        cargo
    }
}

fn chosen_prefix() -> Option<PathBuf> {
    env::var_os(PREFIX_VARIABLE).map(PathBuf::from).filter(|path| path != Path::new(DEBIAN_PREFIX))
}
