//! Running other programs.

use std::{
    env,
    ffi::OsStr,
    io::{self, BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Command, ExitStatus, Stdio},
};

use anyhow::{Context, Result, ensure};

use crate::root;

/// A command that runs at the top of the repository.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(root());
    command
}

/// The first file called `name` on `PATH`.
pub fn on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join(name)).find(|path| path.is_file())
}

pub trait CommandExt {
    /// Shows the command and runs it. It must succeed.
    fn run(&mut self) -> Result<()>;

    /// Shows the command and runs it, and returns a copy of its standard output.
    fn tee(&mut self) -> Result<(ExitStatus, String)>;

    /// The standard output of a command that must succeed, trimmed. Nothing is shown.
    fn read(&mut self) -> Result<String>;
}

impl CommandExt for Command {
    fn run(&mut self) -> Result<()> {
        let line = announce(self);
        let status = self.status().with_context(|| format!("cannot start `{line}`"))?;
        ensure!(status.success(), "`{line}` failed ({status})");
        Ok(())
    }

    fn tee(&mut self) -> Result<(ExitStatus, String)> {
        let line = announce(self);
        let child = self.stdout(Stdio::piped()).spawn();
        let mut child = child.with_context(|| format!("cannot start `{line}`"))?;
        let mut output = BufReader::new(child.stdout.take().expect("the output is piped"));
        let (mut copy, mut shown) = (Vec::new(), 0);
        while output.read_until(b'\n', &mut copy)? > 0 {
            io::stdout().write_all(&copy[shown..])?;
            shown = copy.len();
        }
        Ok((child.wait()?, String::from_utf8_lossy(&copy).into_owned()))
    }

    fn read(&mut self) -> Result<String> {
        let line = display(self);
        let output = self.output().with_context(|| format!("cannot start `{line}`"))?;
        let errors = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "`{line}` failed ({}): {errors}", output.status);
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}

fn announce(command: &Command) -> String {
    let line = display(command);
    eprintln!("$ {line}");
    line
}

/// The command line, with paths relative to the repository.
fn display(command: &Command) -> String {
    let root = root();
    let words = [command.get_program()].into_iter().chain(command.get_args()).map(Path::new);
    let words = words.map(|word| word.strip_prefix(&root).unwrap_or(word).to_string_lossy());
    words.collect::<Vec<_>>().join(" ")
}
