//! Starts one of Apple's tools, through `xcrun` or directly.

use std::{
    io,
    path::{Path, PathBuf},
    process::{Command, ExitStatus},
    time::Duration,
};

use mtlc_support::{clang::locate, process};

/// Variables through which an enclosing Xcode build would choose the target for us.
const INHERITED_TARGET: [&str; 5] = [
    "SDKROOT",
    "MACOSX_DEPLOYMENT_TARGET",
    "IPHONEOS_DEPLOYMENT_TARGET",
    "TVOS_DEPLOYMENT_TARGET",
    "XROS_DEPLOYMENT_TARGET",
];

/// A run of Apple's tools that gave no library.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// `output` is all that the tool printed.
    #[error("`{command}` failed ({status}){}{output}", if output.is_empty() { "" } else { ":\n" })]
    Failed { command: String, status: ExitStatus, output: String },
    #[error("`{command}` failed: {error}")]
    Hung { command: String, error: io::Error },
    #[error("cannot start {}: {error}", program.display())]
    NotStarted { program: PathBuf, error: io::Error },
    #[error("Apple's tools reported success but wrote no {0}")]
    NoOutput(&'static str),
    #[error("cannot use a temporary file for Apple's tools: {0}")]
    Temporary(io::Error),
}

/// The way to the tools.
#[derive(Clone, Debug)]
pub enum Launcher {
    Xcrun(PathBuf),
    /// Apple's tools for Windows have no `xcrun`. This is `metal.exe`; the rest lie beside it.
    Windows(PathBuf),
}

impl Launcher {
    /// Searches `PATH`, and starts nothing. The path is absolute, because tools run in another folder.
    pub fn find() -> Option<Self> {
        let on_path = |name: &str| locate(name.as_ref());
        on_path("xcrun").map(Self::Xcrun).or_else(|| on_path("metal.exe").map(Self::Windows))
    }

    pub fn program(&self) -> &Path {
        match self {
            Self::Xcrun(program) | Self::Windows(program) => program,
        }
    }

    /// Runs `tool` in `folder` for at most `limit`, and returns what it printed.
    pub fn run(
        &self,
        sdk: &str,
        tool: &str,
        args: &[&str],
        folder: &Path,
        limit: Duration,
    ) -> Result<String, Error> {
        let (program, args) = match self {
            Self::Xcrun(xcrun) => (xcrun.clone(), [&["-sdk", sdk, tool], args].concat()),
            Self::Windows(metal) => (metal.with_file_name(format!("{tool}.exe")), args.to_vec()),
        };
        let mut command = Command::new(&program);
        command.args(&args).current_dir(folder);
        for variable in INHERITED_TARGET {
            command.env_remove(variable);
        }
        let finished = process::output(&mut command, limit);
        let name = program.file_name().unwrap_or_default().display();
        let command = format!("{name} {}", args.join(" "));
        let finished = match finished {
            Ok(finished) => finished,
            Err(error) if error.kind() == io::ErrorKind::TimedOut => {
                return Err(Error::Hung { command, error });
            }
            Err(error) => return Err(Error::NotStarted { program, error }),
        };
        let output = String::from_utf8_lossy(&[finished.stdout, finished.stderr].concat())
            .trim_end()
            .to_owned();
        if finished.status.success() {
            return Ok(output);
        }
        Err(Error::Failed { command, status: finished.status, output })
    }
}
