//! Building a package's shared library with the system's C compiler.

use std::{
    env,
    fs::{self, File},
    io::{self, Write},
    path::{self, Path, PathBuf},
    process::Command,
};

use mtlc_support::{clang::locate, cleanup::TempFolder, process};

use crate::{Package, elf};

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

/// Writes the weights file.
pub type WriteWeights<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

/// A package's library, ready to be written.
pub struct Library(Parts);

enum Parts {
    /// All of it is in this folder.
    Linked(TempFolder),
    /// The weights come after these bytes.
    BeforeWeights(Vec<u8>),
}

impl Library {
    pub fn write(&self, file: &mut dyn Write, weights: WriteWeights<'_>) -> io::Result<()> {
        match &self.0 {
            Parts::Linked(folder) => {
                let linked = File::open(folder.path().join("library"))?;
                io::copy(&mut io::BufReader::with_capacity(1 << 20, linked), file).map(drop)
            }
            Parts::BeforeWeights(bytes) => file.write_all(bytes).and_then(|()| weights(file)),
        }
    }
}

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

    /// Builds the package's library.
    pub fn link(&self, package: &Package, weights: WriteWeights<'_>) -> Result<Library, Error> {
        let has_large_data = cfg!(all(target_os = "linux", target_arch = "x86_64"));
        if let Some(size) = package.weights_size.filter(|_| has_large_data) {
            let folder = self.build(package, &|file| file.write_all(elf::PLACEHOLDER))?;
            let small = fs::read(folder.path().join("library")).map_err(failed)?;
            if let Some(bytes) = elf::make_room(small, size) {
                return Ok(Library(Parts::BeforeWeights(bytes)));
            }
        }
        Ok(Library(Parts::Linked(self.build(package, weights)?)))
    }

    /// Gives a folder with the file `library`.
    fn build(&self, package: &Package, weights: WriteWeights<'_>) -> Result<TempFolder, Error> {
        let folder = TempFolder::new("mtlc-hat-").map_err(failed)?;
        let file = File::create(folder.path().join("host.c.weights"));
        file.and_then(|mut file| weights(&mut file)).map_err(failed)?;
        fs::write(folder.path().join("mtlc.h"), RUNTIME_HEADER).map_err(failed)?;
        fs::write(folder.path().join("host.c"), &package.source).map_err(failed)?;

        let file = &package.library_file;
        let (flag, name) = if cfg!(target_os = "macos") {
            ("-install_name", format!("@rpath/{file}"))
        } else {
            ("-soname", file.clone())
        };
        // The names are relative and fixed, so that no folder's name gets into the library. The
        // source only passes calls on, and is not worth the time to optimize it.
        let mut command = Command::new(&self.compiler);
        command.args(&self.flags).args(["-O0", "-fPIC", "-shared", "-I.", "-olibrary", "host.c"]);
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
        Ok(folder)
    }
}

fn failed(error: io::Error) -> Error {
    Error(format!("cannot build the package's library: {error}"))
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
