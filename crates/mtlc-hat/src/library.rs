//! Building a package's shared library with the system's C compiler.

use std::{
    env,
    fs::{self, File},
    io::{self, BufWriter, Seek, SeekFrom, Write},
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
/// their own. It is never unloaded, because the runtime has threads and signal handlers. A build id
/// would take time, and miss the weights.
const LINKER_FLAGS: &str = if cfg!(target_os = "macos") {
    "-Wl,-dead_strip,-S,-x,-unexported_symbol,_mtlc_*,-unexported_symbol,__*"
} else {
    "-Wl,--gc-sections,--strip-all,--exclude-libs,ALL,--build-id=none,-z,defs,-z,nodelete"
};

/// Whether linkers give large data a segment of its own, after all others.
const HAS_LARGE_DATA: bool = cfg!(all(target_os = "linux", target_arch = "x86_64"));

/// The C compiler or the runtime library is missing, or the compiler failed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// The weights file.
#[derive(Clone, Copy)]
pub struct Weights<'a> {
    pub size: usize,
    pub write: &'a (dyn Fn(&mut dyn Write) -> io::Result<()> + Sync),
}

impl Weights<'_> {
    fn write_at(self, file: &File, offset: usize) -> io::Result<()> {
        let mut writer = BufWriter::new(file);
        writer.seek(SeekFrom::Start(offset as u64))?;
        (self.write)(&mut writer)?;
        writer.flush()
    }
}

/// What [`Linker::link`] gives for [`Linker::finish_file`].
pub struct Library(Parts);

enum Parts {
    /// All of it is in this folder.
    Linked(TempFolder),
    /// The weights come after these bytes.
    BeforeWeights(Vec<u8>),
}

/// Makes the library of a package, with a C compiler and the runtime's static library.
pub struct Linker<'a> {
    compiler: PathBuf,
    /// The further words of `CC`.
    flags: Vec<String>,
    runtime: PathBuf,
    weights: Option<Weights<'a>>,
    /// Where the weights start in the file, if they are written before the rest is linked.
    early_offset: Option<usize>,
}

impl<'a> Linker<'a> {
    /// The compiler is `CC`, or else the first of `cc`, `clang` and `gcc`. The runtime is
    /// `MTLC_RUNTIME`, or else beside this program, as in a checkout, or in `../lib`.
    pub fn find(weights: Option<Weights<'a>>) -> Result<Self, Error> {
        let (compiler, flags) = find_compiler()?;
        let runtime = find_runtime()?;
        // Linked, the runtime is at most half its archive, which leaves room for the package's code.
        // The rest of that room is lost, so it must be little beside the weights.
        let room = fs::metadata(&runtime).map_err(failed)?.len() as usize;
        let is_worth_it = HAS_LARGE_DATA && weights.is_some_and(|it| it.size / 8 >= room);
        let early_offset = is_worth_it.then(|| room.next_multiple_of(elf::PAGE));
        Ok(Self { compiler, flags, runtime, weights, early_offset })
    }

    /// The runtime library, which a package depends on.
    pub fn runtime(&self) -> &Path {
        &self.runtime
    }

    /// Writes what need not wait for [`link`](Self::link) into the library's empty file.
    pub fn start_file(&self, file: &File) -> io::Result<()> {
        let early = self.weights.zip(self.early_offset);
        early.map_or(Ok(()), |(weights, offset)| weights.write_at(file, offset))
    }

    /// Runs the C compiler.
    pub fn link(&self, package: &Package) -> Result<Library, Error> {
        if let Some(weights) = self.weights.filter(|_| HAS_LARGE_DATA) {
            let folder = self.build(package, |file| file.write_all(elf::PLACEHOLDER))?;
            let small = fs::read(folder.path().join("library")).map_err(failed)?;
            if let Some(bytes) = elf::make_room(small, weights.size, self.early_offset.unwrap_or(0))
            {
                return Ok(Library(Parts::BeforeWeights(bytes)));
            }
        }
        let weights = |file: &mut File| self.weights.map_or(Ok(()), |it| it.write_at(file, 0));
        Ok(Library(Parts::Linked(self.build(package, weights)?)))
    }

    /// Completes the file that [`start_file`](Self::start_file) got.
    pub fn finish_file(&self, mut file: &File, library: &Library) -> io::Result<()> {
        file.rewind()?;
        match &library.0 {
            Parts::Linked(folder) => {
                let size = io::copy(&mut File::open(folder.path().join("library"))?, &mut file)?;
                file.set_len(size)
            }
            Parts::BeforeWeights(bytes) => {
                file.write_all(bytes)?;
                let missing = self.weights.filter(|_| self.early_offset != Some(bytes.len()));
                missing.map_or(Ok(()), |weights| weights.write_at(file, bytes.len()))
            }
        }
    }

    /// Gives a folder with the file `library`.
    fn build(
        &self,
        package: &Package,
        weights: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<TempFolder, Error> {
        let folder = TempFolder::new("mtlc-hat-").map_err(failed)?;
        let file = File::create(folder.path().join("host.c.weights"));
        file.and_then(|mut file| weights(&mut file)).map_err(failed)?;
        fs::write(folder.path().join("mtlc.h"), RUNTIME_HEADER).map_err(failed)?;
        fs::write(folder.path().join("host.c"), &package.source).map_err(failed)?;

        let file = &package.files.library;
        let (flag, name) = if cfg!(target_os = "macos") {
            ("-install_name", format!("@rpath/{file}"))
        } else {
            ("-soname", file.clone())
        };
        // The names are relative and fixed, so that no folder's name gets into the library. The
        // source only passes calls on, and is not worth the time to optimize it.
        let mut command = Command::new(&self.compiler);
        command.args(&self.flags).args([
            "-O0",
            "-pipe",
            "-fPIC",
            "-shared",
            "-I.",
            "-olibrary",
            "host.c",
        ]);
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
