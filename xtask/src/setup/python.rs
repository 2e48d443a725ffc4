//! The Python environment in target/venv.

use std::{fs, path::PathBuf, process::Command};

use anyhow::{Context, Result, ensure};

use super::packages;
use crate::{
    process::{CommandExt, command, on_path},
    root, skip, target,
};

const REQUIREMENTS: &str = "test/requirements.txt";
/// What the pinned NumPy needs.
const VERSION_CHECK: &str = "import sys; sys.exit(sys.version_info < (3, 11))";
const INTERPRETERS: [&str; 5] = ["python3", "python3.14", "python3.13", "python3.12", "python3.11"];

/// A virtual environment with the packages of test/requirements.txt, or all that would install.
pub struct Venv {
    python: PathBuf,
}

impl Venv {
    /// Creates the environment, or brings it up to date.
    pub fn install() -> Result<Self> {
        let requirements = fs::read_to_string(root().join(REQUIREMENTS))?;
        // Scripts in an environment hold its path, so one that was moved is made again.
        let wanted = format!("{}\n{requirements}", target("venv").display());
        let stamp = target("venv/installed.txt");
        let installed = fs::read_to_string(&stamp).unwrap_or_default();
        if let Ok(venv) = Self::find()
            && installed == wanted
        {
            return Ok(venv);
        }

        let pins: Vec<_> = requirements.lines().filter(|line| line.contains("==")).collect();
        eprintln!("Installing with pip, in target/venv: {}", pins.join(" "));
        if Self::find().is_err() || installed.lines().next() != wanted.lines().next() {
            command(interpreter()?).args(["-m", "venv", "--clear"]).arg(target("venv")).run()?;
        }
        let venv = Self::find()?;
        let pip = |arguments: &[&str]| {
            let flags = ["install", "--quiet", "--disable-pip-version-check"];
            venv.module("pip").args(flags).args(arguments).run()
        };
        if pip(&["--requirement", REQUIREMENTS]).is_ok() {
            fs::write(stamp, wanted)?;
            return Ok(venv);
        }
        // Not every package has a build for every machine.
        for pin in pins {
            if pip(&[pin]).is_err() {
                skip(&format!("pip cannot install {pin}, so what needs it cannot run"))?;
            }
        }
        // The path alone: the next set-up keeps what is there and tries the rest again.
        fs::write(stamp, wanted.lines().next().unwrap_or_default())?;
        Ok(venv)
    }

    /// Installs nothing.
    pub fn find() -> Result<Self> {
        let python = target("venv/bin/python");
        ensure!(python.is_file(), "there is no target/venv; run `cargo xtask setup`");
        Ok(Self { python })
    }

    /// Runs the environment's Python.
    pub fn python(&self) -> Command {
        command(&self.python)
    }

    /// Runs `python -m name`.
    pub fn module(&self, name: &str) -> Command {
        let mut python = self.python();
        python.args(["-m", name]);
        python
    }

    /// The program that a package installed, if it did.
    pub fn program(&self, name: &str) -> Option<PathBuf> {
        Some(self.python.with_file_name(name)).filter(|program| program.is_file())
    }
}

/// A Python that is new enough and can make environments, installed if need be.
pub fn interpreter() -> Result<&'static str> {
    let check = format!("import ensurepip; {VERSION_CHECK}");
    let find =
        || INTERPRETERS.into_iter().find(|name| command(name).args(["-c", &check]).read().is_ok());
    if let Some(python) = find() {
        return Ok(python);
    }
    if cfg!(target_os = "macos") {
        packages::brew_install("python@3.13")?;
    } else if on_path("apt-get").is_some() {
        packages::apt_install(&["python3-venv"])?;
    }
    find().context("this needs Python 3.11 or later, with its venv module, on PATH")
}
