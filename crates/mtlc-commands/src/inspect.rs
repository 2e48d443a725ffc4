//! `mtlc inspect`: shows what is in an executable, or extracts one part of it.

pub mod json;
mod page;
mod plan;
pub mod text;

use std::{
    collections::BTreeSet,
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, bail};
use clap::Args;
use mtlc_format::{
    container::{self, Found},
    executable::Library,
    manifest::Manifest,
};
use mtlc_support::files;

/// The arguments of `mtlc inspect`.
#[derive(Args, Clone, Debug)]
#[command(about = None, long_about = None)]
pub struct InspectArgs {
    /// An executable, with or without a header, or an IREE .vmfb; - is standard input
    file: PathBuf,

    /// Print everything as JSON
    #[arg(long, group = "view")]
    json: bool,

    /// Print the MSL of the library that holds this kernel
    #[arg(long, value_name = "NAME", group = "view")]
    msl: Option<String>,

    /// Write the bytes of that library's metallib to standard output
    #[arg(long, value_name = "NAME", group = "view")]
    metallib: Option<String>,

    /// Write the bytes of that library's symbols to standard output
    #[arg(long, value_name = "NAME", group = "view")]
    metallibsym: Option<String>,

    /// Print an embedded source file
    #[arg(long, value_name = "PATH", group = "view")]
    source: Option<String>,
}

/// Writes the view that `args` asks for to standard output.
pub fn run(args: &InspectArgs) -> Result<ExitCode> {
    let bytes = read(&args.file).with_context(|| format!("cannot read {}", args.file.display()))?;
    let output = view(args, &bytes).with_context(|| args.file.display().to_string())?;
    let mut stdout = io::stdout().lock();
    if stdout.is_terminal() && (args.metallib.is_some() || args.metallibsym.is_some()) {
        bail!("these bytes are not text; redirect standard output to a file");
    }
    match stdout.write_all(&output).and_then(|()| stdout.flush()) {
        // The reader, such as `head`, has seen enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
        written => written.context("cannot write to standard output")?,
    }
    Ok(ExitCode::SUCCESS)
}

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    if is_stdin(path) { files::read_stream(io::stdin()) } else { files::read_input(path) }
}

fn view(args: &InspectArgs, bytes: &[u8]) -> Result<Vec<u8>> {
    let found = container::find_executables(bytes)?;
    let lacks = |name, part| format!("the library of kernel `{name}` has no {part}");
    if let Some(name) = &args.msl {
        let source = library_of(&found, name)?.source.clone();
        Ok(source.with_context(|| lacks(name, "source"))?.code.into())
    } else if let Some(name) = &args.metallib {
        library_of(&found, name)?.metallib.clone().with_context(|| lacks(name, "metallib"))
    } else if let Some(name) = &args.metallibsym {
        library_of(&found, name)?.metallibsym.clone().with_context(|| lacks(name, "metallibsym"))
    } else if let Some(path) = &args.source {
        let files = || found.iter().flat_map(|found| &found.executable.source_files);
        match files().find(|file| file.path == *path) {
            Some(file) => Ok(file.content.clone()),
            None => bail!("no file `{path}` is embedded; {}", choices(files().map(|f| &f.path))),
        }
    } else {
        let manifest = manifest_beside(&args.file, bytes);
        let render = if args.json { json::render } else { text::render };
        Ok(render(&found, manifest.as_ref()).into())
    }
}

/// A manifest that does not fit is reported and left out, since the executable can still be shown.
fn manifest_beside(path: &Path, bytes: &[u8]) -> Option<Manifest> {
    if is_stdin(path) {
        return None;
    }
    Manifest::read_beside(path, bytes).unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "warning: {error}");
        None
    })
}

/// The library of the kernel called `name`, or failing that, of the one with that entry point.
fn library_of<'a>(found: &'a [Found], name: &str) -> Result<&'a Library> {
    let kernels = || {
        let executables = found.iter().map(|found| &found.executable);
        executables.flat_map(|owner| owner.pipelines.iter().map(move |kernel| (kernel, owner)))
    };
    let by_name = kernels().find(|(kernel, _)| kernel.name == name);
    let Some((kernel, owner)) = by_name.or_else(|| kernels().find(|(k, _)| k.entry_point == name))
    else {
        bail!("there is no kernel `{name}`; {}", choices(kernels().map(|(k, _)| &k.name)));
    };
    let ordinal = kernel.library_ordinal;
    let library = owner.libraries.get(ordinal as usize);
    library
        .with_context(|| format!("kernel `{name}` is in library {ordinal}, which does not exist"))
}

fn choices<'a>(names: impl Iterator<Item = &'a String>) -> String {
    const SHOWN: usize = 20;
    let names: BTreeSet<_> = names.collect();
    let shown = page::list(names.iter().take(SHOWN).map(|name| format!("`{name}`")));
    match names.len() {
        0 => "it has none".into(),
        1..=SHOWN => format!("it has {shown}"),
        count => format!("it has {shown} and {} more", count - SHOWN),
    }
}
