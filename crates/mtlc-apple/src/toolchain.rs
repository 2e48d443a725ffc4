//! From MSL to a metallib.

use std::{fs, io, path::Path, time::Duration};

use mtlc_support::{cleanup::TempFolder, process};

use crate::{
    launcher::{Error, Launcher},
    options::Options,
    unavailable::{Fault, Unavailable},
};

const SOURCE: &str = "library.metal";
const OBJECT: &str = "library.air";
const LIBRARY: &str = "library.metallib";
const SYMBOLS: &str = "library.metallibsym";

/// SPIRV-Cross leaves variables and functions that nothing uses. Users did not write them, and
/// could do nothing about a warning.
const NO_UNUSED: &str = "-Wno-unused";

const PROBE: &str = "#include <metal_stdlib>\nkernel void mtlc_probe() {}\n";
/// How long each step may take for the probe, so that tools that hang hold up no build for long.
const PROBE_LIMIT: Duration = Duration::from_secs(60);

/// Apple's tools, seen to work with one set of options. Threads may share it.
#[derive(Clone, Debug)]
pub struct Toolchain {
    launcher: Launcher,
    options: Options,
    version: String,
}

/// What the tools made of one MSL text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compiled {
    pub metallib: Vec<u8>,
    /// Present if the options ask for symbols.
    pub metallibsym: Option<Vec<u8>>,
    /// All that the tools printed; usually empty. Places in it are lines of the MSL.
    pub warnings: String,
}

impl Toolchain {
    /// Finds the tools and has them compile an empty kernel, since every Mac has an `xcrun`
    /// whether or not `metal` is behind it. Where `PATH` has no tools, nothing is started.
    pub fn find(options: &Options) -> Result<Self, Unavailable> {
        let launcher = Launcher::find().ok_or(Unavailable { fault: Fault::Absent, probe: None })?;
        let mut toolchain = Self { launcher, options: *options, version: String::new() };
        toolchain.compile_within(PROBE, PROBE_LIMIT)?;
        let banner = toolchain.launcher.run(
            options.sdk(),
            "metal",
            &["--version"],
            Path::new("."),
            PROBE_LIMIT,
        )?;
        // `xcrun` may print warnings of its own first.
        let line = banner.lines().find(|line| line.contains("version"));
        toolchain.version = line.unwrap_or(&banner).to_owned();
        Ok(toolchain)
    }

    /// `xcrun`, or `metal.exe` on Windows.
    pub fn program(&self) -> &Path {
        self.launcher.program()
    }

    /// The line in which the compiler names its version. With the options and the MSL, it decides
    /// the output.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// Compiles and links one library.
    pub fn compile(&self, msl: &str) -> Result<Compiled, Error> {
        self.compile_within(msl, process::patience())
    }

    fn compile_within(&self, msl: &str, limit: Duration) -> Result<Compiled, Error> {
        let folder = TempFolder::new("mtlc-metal-").map_err(Error::Temporary)?;
        fs::write(folder.path().join(SOURCE), msl).map_err(Error::Temporary)?;

        let [language, min_os] = self.options.target_flags();
        let target = [language.as_str(), &min_os];
        let math = self.options.math_flags();
        let (compile, link) = ([NO_UNUSED, "-c", SOURCE, "-o", OBJECT], [OBJECT, "-o", LIBRARY]);
        let steps = if self.options.symbols() {
            let record = ["-frecord-sources"];
            vec![
                ("metal", [&target, math, &record, &compile].concat()),
                ("metal", [&target[..], &record, &link].concat()),
                ("metal-dsymutil", vec!["-flat", "-remove-source", LIBRARY]),
            ]
        } else {
            vec![("metal", [&target, math, &compile].concat()), ("metallib", link.to_vec())]
        };
        let mut printed = Vec::new();
        for (tool, args) in steps {
            printed.push(self.launcher.run(
                self.options.sdk(),
                tool,
                &args,
                folder.path(),
                limit,
            )?);
        }
        printed.retain(|text| !text.is_empty());

        let read = |name| read_output(folder.path(), name);
        Ok(Compiled {
            metallib: read(LIBRARY)?,
            metallibsym: self.options.symbols().then(|| read(SYMBOLS)).transpose()?,
            warnings: printed.join("\n"),
        })
    }
}

fn read_output(folder: &Path, name: &'static str) -> Result<Vec<u8>, Error> {
    match fs::read(folder.join(name)) {
        Ok(bytes) if !bytes.is_empty() => Ok(bytes),
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::Temporary(error)),
        _ => Err(Error::NoOutput(name)),
    }
}
