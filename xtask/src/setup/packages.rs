//! The system's package managers.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use crate::process::{CommandExt, command, on_path};

/// Installs those of Debian's `packages` that are missing.
pub fn apt_install(packages: &[&str]) -> Result<()> {
    let is_missing = |package: &&str| {
        let status = command("dpkg-query").args(["-W", "-f=${db:Status-Status} ", package]).read();
        !status.is_ok_and(|status| status.split(' ').any(|word| word == "installed"))
    };
    let missing: Vec<_> = packages.iter().copied().filter(is_missing).collect();
    if missing.is_empty() {
        return Ok(());
    }
    eprintln!("Installing with apt: {}", missing.join(" "));
    apt_get()?.arg("update").run()?;
    apt_get()?.args(["install", "--yes"]).args(missing).run()
}

/// Downloads Debian's `package` into `folder`, without installing it, and gives its file.
pub fn apt_download(package: &str, folder: &Path) -> Result<PathBuf> {
    let download =
        || command("apt-get").args(["-q", "download", package]).current_dir(folder).run();
    // Only a machine whose lists are missing or stale needs root for this.
    download().or_else(|_| apt_get()?.arg("update").run().and_then(|()| download()))?;
    let mut files = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
    files.find(|file| file.extension().is_some_and(|end| end == "deb")).context("apt gave no file")
}

fn apt_get() -> Result<Command> {
    let is_root = command("id").arg("-u").read()? == "0";
    ensure!(is_root || on_path("sudo").is_some(), "that needs root, and there is no sudo");
    let mut apt = command(if is_root { "env" } else { "sudo" });
    // Without a terminal, dpkg prints a progress line for every few files.
    apt.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-q", "-o", "Dpkg::Use-Pty=0"]);
    Ok(apt)
}

/// Installs Homebrew's `formula` if it is missing.
pub fn brew_install(formula: &str) -> Result<()> {
    ensure!(on_path("brew").is_some(), "{formula} comes from Homebrew; install that first");
    if command("brew").args(["list", "--versions", formula]).read().is_err() {
        eprintln!("Installing with Homebrew: {formula}");
        command("brew").args(["install", formula]).run()?;
    }
    Ok(())
}

/// Makes an environment in `folder` under target/, with `packages` from conda-forge.
pub fn conda_create(folder: &str, packages: &[&str]) -> Result<()> {
    let installer = ["micromamba", "mamba", "conda"].into_iter().find(|n| on_path(n).is_some());
    let installer = installer.context("that needs micromamba, mamba or conda on PATH")?;
    eprintln!("Installing with {installer}, in target/{folder}: {}", packages.join(" "));
    let mut create = command(installer);
    create.args(["create", "--yes", "--quiet", "--prefix"]).arg(crate::target(folder));
    create.args(["--override-channels", "--channel", "conda-forge"]).args(packages).run()
}

/// Makes such an environment with a Python among `packages`, and adds `pins` with pip. It is left
/// alone if it already has them.
pub fn python_environment(folder: &str, packages: &[&str], pins: &[&str]) -> Result<()> {
    let top = crate::target(folder);
    let stamp = top.join("installed.txt");
    let wanted = format!("{} {} {}", top.display(), packages.join(" "), pins.join(" "));
    if fs::read_to_string(&stamp).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    let installed = conda_create(folder, &[packages, &["pip"]].concat()).and_then(|()| {
        let mut pip = command(top.join("bin/python"));
        pip.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]);
        pip.arg("--root-user-action=ignore").args(pins).run()?;
        Ok(fs::write(stamp, wanted)?)
    });
    installed.or_else(|error| crate::skip(&format!("cannot install {folder}: {error:#}")))
}
