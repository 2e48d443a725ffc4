//! Building a package's shared library with the system's C compiler.

use std::{
    env, fs,
    path::{self, Path, PathBuf},
    process::Command,
};

use mtlc_support::{clang::locate, cleanup::TempFolder, process};

use crate::Package;

const RUNTIME: &str = "libmtlc.a";
const RUNTIME_HEADER: &str = include_str!("../../mtlc-capi/include/mtlc.h");

const INSTALL_COMPILER: &str =
    if cfg!(target_os = "macos") { "xcode-select --install" } else { "apt install gcc" };
const OR_SOURCE: &str = "`--emit hat-source` writes the package without its library";

/// What the runtime needs of the system, as a name and a flag.
pub(crate) const SYSTEM_LIBRARIES: &[(&str, &str)] = if cfg!(target_os = "macos") {
    &[
        ("Metal", "-Wl,-framework,Metal"),
        ("Foundation", "-Wl,-framework,Foundation"),
        ("CoreGraphics", "-Wl,-framework,CoreGraphics"),
        ("objc", "-lobjc"),
        ("iconv", "-liconv"),
    ]
} else {
    &[("pthread", "-lpthread"), ("dl", "-ldl"), ("m", "-lm")]
};

/// The library exports nothing of its runtime, so that packages and applications may each have
/// their own. It is never unloaded, because the runtime has threads and signal handlers.
const LINKER_FLAGS: &str = if cfg!(target_os = "macos") {
    "-Wl,-dead_strip,-S,-x,-unexported_symbol,_mtlc_*,-unexported_symbol,__*"
} else {
    "-Wl,--gc-sections,--strip-all,--exclude-libs,ALL,-z,defs,-z,nodelete"
};

/// The C compiler or the runtime library is missing, or the compiler failed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// A C compiler and the runtime's static library.
pub struct Linker {
    compiler: PathBuf,
    /// The further words of `CC`.
    flags: Vec<String>,
    runtime: PathBuf,
}

impl Linker {
    /// The compiler is `CC`, or else the first of `cc`, `clang` and `gcc`. The runtime is
    /// `MTLC_RUNTIME`, or else beside this program, as in a checkout, or in `../lib`.
    pub fn find() -> Result<Self, Error> {
        let (compiler, flags) = find_compiler()?;
        Ok(Self { compiler, flags, runtime: find_runtime()? })
    }

    /// The runtime library, which a package depends on.
    pub fn runtime(&self) -> &Path {
        &self.runtime
    }

    /// The contents of the package's library.
    pub fn link(&self, package: &Package) -> Result<Vec<u8>, Error> {
        let failed = |error| Error(format!("cannot build the package's library: {error}"));
        let folder = TempFolder::new("mtlc-hat-").map_err(failed)?;
        fs::write(folder.path().join("mtlc.h"), RUNTIME_HEADER).map_err(failed)?;
        fs::write(folder.path().join("host.c"), &package.source).map_err(failed)?;

        let file = &package.library_file;
        let (flag, name) = if cfg!(target_os = "macos") {
            ("-install_name", format!("@rpath/{file}"))
        } else {
            ("-soname", file.clone())
        };
        // The names are relative and fixed, so that no folder's name gets into the library.
        let mut command = Command::new(&self.compiler);
        command.args(&self.flags).args(["-O1", "-fPIC", "-shared", "-I.", "-olibrary", "host.c"]);
        command.arg(&self.runtime).args(SYSTEM_LIBRARIES.iter().map(|(_, flag)| flag));
        command.args([LINKER_FLAGS, "-Xlinker", flag, "-Xlinker", &name]);
        let output = process::output(command.current_dir(folder.path()), process::patience());
        let compiler = self.compiler.display();
        let output = output.map_err(|error| Error(format!("cannot run {compiler}: {error}")))?;
        if !output.status.success() {
            return Err(Error(format!(
                "{compiler} cannot build the package's library with {} ({}):\n{}",
                self.runtime.display(),
                output.status,
                String::from_utf8_lossy(&output.stderr).trim_end()
            )));
        }
        fs::read(folder.path().join("library")).map_err(failed)
    }
}

fn find_compiler() -> Result<(PathBuf, Vec<String>), Error> {
    let locate = |program: &str| locate(program.as_ref());
    let chosen = env::var("CC").ok().filter(|chosen| !chosen.trim().is_empty());
    let found = match &chosen {
        Some(chosen) => locate(chosen).map(|path| (path, Vec::new())).or_else(|| {
            let words = shlex::split(chosen)?;
            let (program, flags) = words.split_first()?;
            Some((locate(program)?, flags.to_vec()))
        }),
        None => ["cc", "clang", "gcc"].into_iter().find_map(locate).map(|path| (path, Vec::new())),
    };
    found.ok_or_else(|| {
        let problem = chosen.map_or("none was found".to_owned(), |chosen| {
            format!("CC is `{chosen}`, which is not a program")
        });
        Error(format!(
            "a HAT package needs a C compiler, and {problem}; install one with \
             `{INSTALL_COMPILER}`. {OR_SOURCE}"
        ))
    })
}

fn find_runtime() -> Result<PathBuf, Error> {
    let places: Vec<PathBuf> = match env::var_os("MTLC_RUNTIME").filter(|path| !path.is_empty()) {
        Some(chosen) => path::absolute(chosen).into_iter().collect(),
        None => {
            let program = env::current_exe().and_then(fs::canonicalize).unwrap_or_default();
            let beside = program.with_file_name(RUNTIME);
            let installed = program.ancestors().nth(2).map(|top| top.join("lib").join(RUNTIME));
            [beside].into_iter().chain(installed).collect()
        }
    };
    places.iter().find(|path| path.is_file()).cloned().ok_or_else(|| {
        Error(format!(
            "a HAT package needs mtlc's runtime library, and there is no {}; take {RUNTIME} from \
             mtlc's archive, or build it in mtlc's source with `cargo build --release --package \
             mtlc-capi`, and put it there or set MTLC_RUNTIME to its path. {OR_SOURCE}",
            crate::text::join(places.iter().map(|path| path.display()), " or ")
        ))
    })
}
