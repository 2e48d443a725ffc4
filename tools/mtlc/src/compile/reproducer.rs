//! An archive with what it takes to repeat an internal error.

use std::{
    env,
    ffi::OsString,
    fs, io,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use mtlc_cli::signals;
use mtlc_driver::{
    Error,
    message::{Failure, Message, Remark},
};

use crate::{console, response};

/// A larger input is left out.
const MAX_INPUT_BYTES: u64 = 256 << 20;
/// Standard input is copied before anything has gone wrong, so less of it is kept.
const MAX_STDIN_BYTES: usize = 16 << 20;

static STDIN: OnceLock<Vec<u8>> = OnceLock::new();

/// Keeps what was read from standard input, which cannot be read again.
pub fn keep_stdin(bytes: &[u8]) {
    if bytes.len() <= MAX_STDIN_BYTES {
        STDIN.get_or_init(|| bytes.to_vec());
    }
}

/// Runs a compilation of `inputs`. An internal error gets a reproducer, and a crash is reported as
/// one before the process ends.
pub fn guard<T>(
    inputs: &[PathBuf],
    compile: impl FnOnce() -> Result<T, Failure>,
) -> Result<T, Failure> {
    let owned = inputs.to_vec();
    let report = move |signal: &str| {
        let mut failure = Failure::from(Error::Internal(format!("mtlc crashed with {signal}")));
        attach(&mut failure.message, &owned);
        console::report(&failure.message);
    };
    let mut outcome = signals::reporting_crashes(report, compile);
    if let Err(Failure { message, .. }) = &mut outcome
        && message.kind == "internal"
    {
        attach(message, inputs);
    }
    outcome
}

fn attach(message: &mut Message, inputs: &[PathBuf]) {
    let note = match write(&message.rendered, inputs) {
        Ok(path) => format!("the inputs and the command are saved in {}", path.display()),
        Err(error) => format!("cannot save a reproducer in {}: {error}", env::temp_dir().display()),
    };
    message.rendered += &format!("note: {note}\n");
    message.notes.push(Remark { message: note, ..Remark::default() });
}

fn write(error: &str, inputs: &[PathBuf]) -> io::Result<PathBuf> {
    let file = tempfile::Builder::new().prefix("mtlc-crash-").suffix(".tar").tempfile()?;
    let mut archive = tar::Builder::new(file);
    let mut add = |name: &Path, bytes: &[u8]| {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, Path::new("mtlc-crash").join(name), bytes)
    };

    let mut arguments = response::expand(env::args_os()).arguments.split_off(1);
    let mut script = format!("# mtlc {} said:\n", env!("CARGO_PKG_VERSION"));
    script.extend(error.lines().flat_map(|line| ["# ", line, "\n"]));
    let mut redirection = String::new();
    for (index, input) in inputs.iter().enumerate() {
        let name = Path::new(&format!("input-{index}")).join(input.file_name().unwrap_or_default());
        let is_small = |file: fs::Metadata| file.is_file() && file.len() <= MAX_INPUT_BYTES;
        if let Some(bytes) = STDIN.get().filter(|_| input == "-") {
            add(&name, bytes)?;
            redirection = format!(" < {}", quote(&name.into()));
        } else if input != "-" && fs::metadata(input).is_ok_and(is_small) {
            add(&name, &fs::read(input)?)?;
            let uses = arguments.iter_mut().filter(|argument| *argument == input.as_os_str());
            uses.for_each(|argument| *argument = name.clone().into());
        } else {
            script += &format!("# Not saved, being too large or a stream: {input:?}\n");
        }
    }
    let arguments: Vec<String> = arguments.iter().map(quote).collect();
    script += &format!("cd \"$(dirname \"$0\")\" && mtlc {}{redirection}\n", arguments.join(" "));
    add(Path::new("reproduce.sh"), script.as_bytes())?;
    Ok(archive.into_inner()?.keep()?.1)
}

fn quote(argument: &OsString) -> String {
    // An argument has no NUL, the one character that cannot be quoted.
    shlex::try_quote(&argument.to_string_lossy()).unwrap_or_default().into_owned()
}
