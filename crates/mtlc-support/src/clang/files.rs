//! The files that a source includes, and their names in outputs.

use std::{
    collections::{BTreeSet, HashMap},
    ffi::OsString,
    io::{self, Seek, Write},
    os::unix::ffi::OsStringExt,
    path::{self, Component, Path, PathBuf},
    process::{Command, Output},
};

use memchr::memmem;

use crate::{
    input::{Includes, InputFile},
    outside, process,
};

/// What makes clang's output depend on more than the files that it lists.
const UNLISTED: [&str; 5] = ["__has_include", "__has_embed", "#embed", "__DATE__", "__TIME"];

/// clang runs in the folder of the source, and names files from there.
pub struct Files<'a> {
    source: &'a InputFile,
    /// Each `-I` folder as it was written, and as clang gets it.
    include_folders: Vec<(&'a Path, PathBuf)>,
    /// The [`InputFile::name`] of each included file, by its canonical path.
    names: HashMap<PathBuf, String>,
    /// Each file as clang has listed it.
    listed: BTreeSet<PathBuf>,
}

impl<'a> Files<'a> {
    pub fn new(source: &'a InputFile, include_folders: &'a [PathBuf]) -> Self {
        let folders = include_folders.iter();
        let include_folders = folders.filter_map(|it| Some((&**it, path::absolute(it).ok()?)));
        Self {
            source,
            include_folders: include_folders.collect(),
            names: HashMap::new(),
            listed: BTreeSet::new(),
        }
    }

    /// Runs `clang` on `prelude` and the source. It reads the text that mtlc has, from the source's
    /// folder, so that no path gets into its output and the source need not be a file.
    pub fn run(&self, clang: &mut Command, prelude: &str) -> io::Result<Output> {
        let mut input = tempfile::tempfile()?;
        input.write_all(prelude.as_bytes())?;
        writeln!(input, "#line 1 \"{}\"", quoted_name(self.source))?;
        input.write_all(&self.source.bytes)?;
        input.rewind()?;
        for variable in ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS"] {
            clang.env_remove(variable);
        }
        clang.args(self.flags()).args(["-o", "-", "-"]).current_dir(self.folder());
        let run = || process::output_from(input.into(), clang, process::patience());
        outside::measure("in clang", run)
    }

    /// Adds to `includes` all that the result depends on, given the files that were `included`.
    pub fn record(&self, included: Vec<InputFile>, defines: &[String], includes: &mut Includes) {
        includes.absent.extend(self.absent());
        let texts = included.iter().chain([self.source]).map(|file| &file.bytes[..]);
        includes.is_incomplete |=
            texts.chain(defines.iter().map(String::as_bytes)).any(depends_on_more);
        for included in included {
            let is_known =
                |known: &InputFile| known.name == included.name && known.path == included.path;
            if !includes.files.iter().any(is_known) {
                includes.files.push(included);
            }
        }
    }

    /// Where clang runs.
    fn folder(&self) -> &'a Path {
        let folder = self.source.path.parent().filter(|_| self.source.is_file);
        folder.filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    /// Those that tell clang where to look, and to list what it finds.
    fn flags(&self) -> Vec<OsString> {
        let folders = self.include_folders.iter().flat_map(|(_, it)| ["-I".into(), it.into()]);
        folders.chain(["-H".into(), "-fshow-skipped-includes".into()]).collect()
    }

    /// Reads the files that clang has listed among its messages.
    pub fn add_included(&mut self, messages: &[u8]) -> Vec<InputFile> {
        let lines = messages.split(|&byte| byte == b'\n');
        lines.filter_map(listed_file).filter_map(|file| self.add(&file)).collect()
    }

    /// The places where clang may have looked for an included file in vain. It does not say how an
    /// `#include` was spelled, so this takes every spelling from every folder that is searched.
    fn absent(&self) -> Vec<PathBuf> {
        let beside = self.listed.iter().filter_map(|file| file.parent());
        let given = self.include_folders.iter().map(|(_, whole)| &**whole);
        let folders: BTreeSet<&Path> = beside.chain(given).chain([Path::new(".")]).collect();
        let spellings = self.listed.iter().flat_map(|file| {
            folders.iter().filter_map(move |folder| file.strip_prefix(folder).ok())
        });
        let spellings: BTreeSet<&Path> = spellings.collect();
        let written = self.include_folders.iter().map(|(written, _)| written.to_path_buf());
        let folders = folders.iter().map(|folder| self.folder().join(folder)).chain(written);
        let places = folders.flat_map(|folder| spellings.iter().map(move |it| folder.join(it)));
        places.filter(|place| !place.is_file()).collect()
    }

    /// The name for locations of a file that clang mentions.
    pub fn name(&self, file: &str) -> String {
        if file == own_name(self.source) || file == "<stdin>" {
            return self.source.name.clone();
        }
        let known = self.folder().join(file).canonicalize().ok();
        known.and_then(|path| self.names.get(&path).cloned()).unwrap_or_else(|| file.to_owned())
    }

    /// A file is named from the source's folder, or else from the `-I` folder that holds it, so that
    /// outputs do not depend on where either lies.
    fn add(&mut self, file: &Path) -> Option<InputFile> {
        self.listed.insert(file.to_owned());
        let canonical = self.folder().join(file).canonicalize().ok()?;
        if self.names.contains_key(&canonical) {
            return None;
        }
        let mut folders = self.include_folders.iter();
        let (path, name) = if file.is_relative() {
            let own = Path::new(&self.source.name).parent().filter(|_| self.source.is_file);
            (self.folder().join(file), own.unwrap_or(Path::new("")).join(file))
        } else if let Some((written, rest)) =
            folders.find_map(|(written, whole)| Some((written, file.strip_prefix(whole).ok()?)))
        {
            (written.join(rest), rest.to_owned())
        } else {
            (file.to_owned(), file.file_name()?.into())
        };
        let mut name = without_dots(&name).to_string_lossy().into_owned();
        while name == self.source.name || self.names.values().any(|other| *other == name) {
            name.insert_str(0, "include/");
        }
        self.names.insert(canonical, name.clone());
        InputFile::read(&without_dots(&path), &name).ok()
    }
}

fn depends_on_more(text: &[u8]) -> bool {
    let packed: Vec<u8> = text.iter().copied().filter(|byte| !b" \t".contains(byte)).collect();
    UNLISTED.iter().any(|word| memmem::find(&packed, word.as_bytes()).is_some())
}

/// The file in a line of `-H`: a dot for each level, a space, and the path with the escapes of C.
fn listed_file(line: &[u8]) -> Option<PathBuf> {
    let depth = line.iter().position(|&byte| byte != b'.').filter(|&depth| depth > 0)?;
    let (mut rest, mut path) = (line[depth..].strip_prefix(b" ")?.iter(), Vec::new());
    while let Some(&byte) = rest.next() {
        path.push(match byte {
            b'\\' => rest.next().map(|&next| if next == b'n' { b'\n' } else { next })?,
            _ => byte,
        });
    }
    Some(OsString::from_vec(path).into())
}

/// What clang calls the source, as a string of C holds it.
fn quoted_name(source: &InputFile) -> String {
    own_name(source).replace('\\', "\\\\").replace('"', "\\\"")
}

fn own_name(source: &InputFile) -> String {
    let name = source.path.file_name().unwrap_or(source.path.as_os_str());
    name.to_string_lossy().replace(char::is_control, "_")
}

fn without_dots(path: &Path) -> PathBuf {
    path.components().filter(|&part| part != Component::CurDir).collect()
}
