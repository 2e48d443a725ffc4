//! Finding clang, which both the compiler and the CPU device run, and reading a source with it.

mod files;
pub mod messages;

use std::{
    env, fs,
    path::{Path, PathBuf},
};

pub use self::files::Files;

/// The command that installs it.
pub const INSTALL: &str =
    if cfg!(target_os = "macos") { "brew install llvm@22" } else { "apt install clang-22" };

/// There is no clang, or `MTLC_CLANG` is `chosen`, which is not a program.
#[derive(Debug)]
pub struct Missing {
    pub chosen: Option<PathBuf>,
}

/// `MTLC_CLANG`, or else the first of clang 22 on `PATH`, Homebrew's LLVM, and any clang on `PATH`.
pub fn find() -> Result<PathBuf, Missing> {
    if let Some(chosen) = env::var_os("MTLC_CLANG").filter(|name| !name.is_empty()) {
        let chosen = PathBuf::from(chosen);
        return locate(&chosen).ok_or(Missing { chosen: Some(chosen) });
    }
    [
        "clang++-22",
        "clang-22",
        "/usr/lib/llvm-22/bin/clang",
        "/opt/homebrew/opt/llvm@22/bin/clang",
        "/opt/homebrew/opt/llvm/bin/clang",
        "/usr/local/opt/llvm@22/bin/clang",
        "/usr/local/opt/llvm/bin/clang",
        "clang++",
        "clang",
    ]
    .iter()
    .find_map(|name| locate(name.as_ref()))
    .ok_or(Missing { chosen: None })
}

/// The message for a [`Missing`] clang that `user` needs.
pub fn explain(user: &str, chosen: Option<&Path>) -> String {
    let problem = match chosen {
        Some(path) => format!("MTLC_CLANG is `{}`, which is not a program", path.display()),
        None => "none was found".into(),
    };
    format!("{user} needs clang, and {problem}; install it with `{INSTALL}`")
}

/// The absolute path of a program that is named by a path, or else is on `PATH`.
pub fn locate(program: &Path) -> Option<PathBuf> {
    let found = if program.components().count() > 1 {
        Some(program.to_owned()).filter(|path| is_executable(path))
    } else {
        env::split_paths(&env::var_os("PATH")?)
            .map(|folder| folder.join(program))
            .find(|path| is_executable(path))
    };
    std::path::absolute(found?).ok()
}

fn is_executable(path: &Path) -> bool {
    let Ok(file) = fs::metadata(path) else { return false };
    #[cfg(unix)]
    if std::os::unix::fs::PermissionsExt::mode(&file.permissions()) & 0o111 == 0 {
        return false;
    }
    file.is_file()
}
