//! Compiles compute kernels from a build script, by running the `mtlc` program.
//!
//! ```no_run
//! // In build.rs:
//! mtlc_build::Build::new().file("kernels/blur.cl").define("RADIUS", "3").compile("blur")?;
//! # Ok::<(), mtlc_build::Error>(())
//! ```
//!
//! `include!(concat!(env!("OUT_DIR"), "/blur.rs"))` then defines the contents of the three files:
//! `EXECUTABLE: &[u8]`, `MANIFEST: &[u8]` and `WEIGHTS: Option<&[u8]>`.

#![warn(missing_docs)]

mod depfile;

use std::{
    env,
    ffi::{OsStr, OsString},
    fmt, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

/// The inputs and flags of one executable.
#[derive(Clone, Debug, Default)]
pub struct Build {
    files: Vec<PathBuf>,
    flags: Vec<OsString>,
}

impl Build {
    /// No inputs and no flags.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an input. A relative path starts at the package's folder.
    pub fn file(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.files.push(path.as_ref().into());
        self
    }

    /// Adds a folder in which `#include` looks.
    pub fn include(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.flag("-I").flag(Path::new(".").join(folder))
    }

    /// Defines a macro for OpenCL C or GLSL.
    pub fn define(&mut self, name: &str, value: &str) -> &mut Self {
        self.flag(format!("-D{name}={value}"))
    }

    /// Uses the schedules in a file that `mtlc tune` wrote.
    pub fn tuning(&mut self, file: impl AsRef<Path>) -> &mut Self {
        self.flag("--tuning").flag(Path::new(".").join(file))
    }

    /// Adds one argument of `mtlc compile`, such as `--math=fast`.
    pub fn flag(&mut self, flag: impl AsRef<OsStr>) -> &mut Self {
        self.flags.push(flag.as_ref().into());
        self
    }

    /// Writes `NAME.mtl1`, its companions and `NAME.rs` into `OUT_DIR`, and returns the path of the
    /// first. Cargo is told mtlc's warnings, and every file whose change needs another run.
    ///
    /// The program is the one that the variable `MTLC` names, or else `mtlc` on `PATH`. Unless a
    /// flag says otherwise, the platform is that of Cargo's target if it is Apple's, or else macOS.
    pub fn compile(&self, name: &str) -> Result<PathBuf, Error> {
        let folder = env::var_os("OUT_DIR")
            .ok_or_else(|| Error("OUT_DIR is not set; call this from a build script".into()))?;
        if Path::new(name).file_name() != Some(name.as_ref()) {
            return Err(Error(format!("{name:?} is not the name of a file")));
        }
        let output = |ending: &str| Path::new(&folder).join(format!("{name}.{ending}"));
        let program = find_program()?;

        let mut command = Command::new(&program);
        command.arg("compile").arg("-o").arg(output("mtl1")).arg("--depfile").arg(output("d"));
        command.args(self.default_flags()).args(&self.flags).arg("--").args(&self.files);
        let ran = command.stdin(Stdio::null()).output();
        let ran =
            ran.map_err(|error| Error(format!("cannot run {}: {error}", program.display())))?;
        let messages = String::from_utf8_lossy(&ran.stderr);
        if !ran.status.success() {
            return Err(Error(format!("mtlc failed ({})\n{}", ran.status, messages.trim_end())));
        }
        messages.lines().for_each(|line| println!("cargo::warning={line}"));

        let rule = fs::read(output("d")).map_err(|error| Error::io("read", &output("d"), error))?;
        for input in depfile::inputs(&String::from_utf8_lossy(&rule)) {
            println!("cargo::rerun-if-changed={input}");
        }
        println!("cargo::rerun-if-changed={}", program.display());
        for variable in ["MTLC", "MTLC_CLANG", "DEVELOPER_DIR"] {
            println!("cargo::rerun-if-env-changed={variable}");
        }

        let constants = constants(name, output("mtl1.safetensors").exists());
        fs::write(output("rs"), constants)
            .map_err(|error| Error::io("write", &output("rs"), error))?;
        Ok(output("mtl1"))
    }

    fn default_flags(&self) -> Vec<String> {
        let lacks = |flag: &str| {
            let mut given = self.flags.iter().map(|given| given.to_string_lossy());
            !given.any(|given| given.split('=').next() == Some(flag))
        };
        let mut flags = Vec::new();
        // Away from a Mac, it is no news that Apple's tools are missing.
        if !cfg!(target_os = "macos") && lacks("--quiet") && lacks("-q") {
            flags.push("--quiet".into());
        }
        let target = |key| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
        if let Some(platform) = platform(&target("OS"), &target("ABI"), &target("ARCH"))
            && lacks("--platform")
        {
            flags.push(format!("--platform={platform}"));
        }
        flags
    }
}

/// The value of `--platform` for a Rust target, unless that is the default.
fn platform<'a>(system: &'a str, abi: &str, architecture: &str) -> Option<&'a str> {
    match system {
        "ios" if abi == "macabi" => None,
        "ios" if abi == "sim" || architecture == "x86_64" => Some("ios-simulator"),
        "ios" | "tvos" | "visionos" => Some(system),
        _ => None,
    }
}

fn find_program() -> Result<PathBuf, Error> {
    let chosen = env::var_os("MTLC").filter(|name| !name.is_empty()).map(PathBuf::from);
    let name = chosen.as_deref().unwrap_or("mtlc".as_ref());
    let found = if name.components().count() > 1 {
        Some(name.to_owned()).filter(|path| path.is_file())
    } else {
        let folders = env::var_os("PATH").unwrap_or_default();
        env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file())
    };
    found.ok_or_else(|| match &chosen {
        Some(path) => Error(format!("MTLC is `{}`, which is not a program", path.display())),
        None => Error("mtlc is not on PATH; install it, or set MTLC to its path".into()),
    })
}

/// The text of `NAME.rs`. Its paths start at its own folder.
fn constants(name: &str, has_weights: bool) -> String {
    let [executable, manifest, weights] =
        ["", ".json", ".safetensors"].map(|ending| format!("{name}.mtl1{ending}"));
    let weights =
        if has_weights { format!("Some(include_bytes!({weights:?}))") } else { "None".into() };
    format!(
        "/// The MTL1 executable.\n\
         #[allow(dead_code)]\n\
         pub static EXECUTABLE: &[u8] = include_bytes!({executable:?});\n\
         /// Its manifest.\n\
         #[allow(dead_code)]\n\
         pub static MANIFEST: &[u8] = include_bytes!({manifest:?});\n\
         /// Its weights, if it has any.\n\
         #[allow(dead_code)]\n\
         pub static WEIGHTS: Option<&[u8]> = {weights};\n"
    )
}

/// Why there is no executable. `Debug` prints the same text as `Display`, so that mtlc's messages
/// stay readable when `main` returns one.
pub struct Error(String);

impl Error {
    fn io(action: &str, path: &Path, error: std::io::Error) -> Self {
        Self(format!("cannot {action} {}: {error}", path.display()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_platform_follows_the_target() {
        assert_eq!(platform("ios", "", "aarch64"), Some("ios"));
        assert_eq!(platform("ios", "sim", "aarch64"), Some("ios-simulator"));
        assert_eq!(platform("ios", "macabi", "x86_64"), None);
        assert_eq!(platform("visionos", "", "aarch64"), Some("visionos"));
        assert_eq!(platform("linux", "", "x86_64"), None);
    }
}
