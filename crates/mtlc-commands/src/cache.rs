//! The flags that place the caches, and `mtlc cache`.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use mtlc_support::cache::Folder;

/// The folder, inside the cache's, of what the compiler made.
pub const COMPILER: &str = "compiler";
/// The folder of the libraries that the CPU device made.
pub const CPU_DEVICE: &str = "cpu";
/// The folder of the Metal device's binary archives.
pub const METAL_DEVICE: &str = "metal";

/// Where a command that fills the caches finds them.
#[derive(Args, Clone, Debug)]
#[command(about = None, long_about = None, next_help_heading = "Caching")]
pub struct CacheFlags {
    /// The cache's folder [default: mtlc in the user's cache folder]
    #[arg(long, value_name = "DIR")]
    cache_dir: Option<PathBuf>,

    /// Neither read nor write the cache
    #[arg(long)]
    no_cache: bool,
}

impl CacheFlags {
    /// The folder of one part of the cache, unless nothing is to be cached.
    pub fn folder(&self, part: &str) -> Option<PathBuf> {
        Some(root(self.cache_dir.as_deref()).filter(|_| !self.no_cache)?.join(part))
    }
}

/// The arguments of `mtlc cache`.
#[derive(Args, Clone, Debug)]
#[command(about = None, long_about = None)]
pub struct CacheArgs {
    #[arg(value_enum, default_value_t = Action::Show)]
    action: Action,

    /// The cache's folder [default: mtlc in the user's cache folder]
    #[arg(long, value_name = "DIR")]
    cache_dir: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Action {
    /// Print the folder and what it holds
    Show,
    /// Remove all entries, and no other file
    Clear,
}

/// Shows or clears the cache.
pub fn run(args: &CacheArgs) -> Result<ExitCode> {
    let root = root(args.cache_dir.as_deref())
        .context("this user has no cache folder; name one with --cache-dir")?;
    let mut text = format!("{}\n", root.display());
    let metal = root.join(METAL_DEVICE).exists().then_some((METAL_DEVICE, "Metal"));
    for (part, label) in
        [(COMPILER, "compiler"), (CPU_DEVICE, "CPU device")].into_iter().chain(metal)
    {
        let folder = root.join(part);
        let files = Folder::entries(&folder)
            .with_context(|| format!("cannot read {}", folder.display()))?;
        let mut verb = "";
        if args.action == Action::Clear {
            files.iter().try_for_each(|(path, _)| remove(path))?;
            verb = "removed ";
        }
        let mebibytes =
            files.iter().map(|(_, file)| file.len() as f64 / 1048576.0).fold(0.0, |a, b| a + b);
        let noun = if files.len() == 1 { "file" } else { "files" };
        text += &format!("  {label:<10}  {verb}{} {noun}, {mebibytes:.1} MiB\n", files.len());
    }
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
        written => written.context("cannot write to standard output")?,
    }
    Ok(ExitCode::SUCCESS)
}

fn root(chosen: Option<&Path>) -> Option<PathBuf> {
    chosen.map(Path::to_owned).or_else(|| Some(dirs::cache_dir()?.join("mtlc")))
}

fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        // A compiler that runs meanwhile has evicted or renamed it.
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot remove {}", path.display())),
    }
}
