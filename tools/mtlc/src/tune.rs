//! `mtlc tune`: its flags, its time limit and its file.
//!
//! The [`search`] runs on a thread of its own and reports what it finds. This one saves each finding
//! at once, and ends the process when the time is up, whatever a compiler or the device is doing.

mod search;

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use clap::{Args, ValueEnum};
use mtlc_commands::{
    cache::CacheFlags,
    run::{DeviceChoice, seconds},
};
use mtlc_driver::{Diagnostic, Error, Severity, Tuning};
use mtlc_format::tuning::{Entry, TuningFile};
use mtlc_support::{
    cleanup,
    files::{self, FileSet},
};

use self::search::{Event, Request};
use crate::{compile, console, flags::CompilerFlags};

/// How often the bar moves.
const TICK: Duration = Duration::from_millis(100);

#[derive(Args)]
pub struct TuneArgs {
    /// A source file with functions on tensors
    #[arg(value_name = "INPUT")]
    source: PathBuf,

    /// The tuning file. What it holds for other GPUs and other dispatches stays
    #[arg(short = 'o', value_name = "FILE")]
    output: PathBuf,

    /// The function to tune [default: all]
    #[arg(long, value_name = "NAME")]
    function: Option<String>,

    /// The next argument, as for `mtlc run`; or only its type, such as 512x64xf32 [default: made
    /// up, where its sizes are static]
    #[arg(long = "input", value_name = "[NAME=]VALUE")]
    inputs: Vec<String>,

    /// Where kernels run
    #[arg(long, value_enum, default_value_t = DeviceChoice::Auto)]
    device: DeviceChoice,

    /// Stop after this many seconds, compiling included
    #[arg(long, value_name = "S", value_parser = seconds, default_value = "60")]
    seconds: Duration,

    /// The form of the compiler's errors, warnings and notes
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    diagnostics: console::Format,

    #[command(flatten)]
    flags: CompilerFlags,

    #[command(flatten)]
    cache: CacheFlags,
}

pub fn run(args: TuneArgs) -> ExitCode {
    let start = Instant::now();
    let request = match request(&args, start) {
        Ok(request) => request,
        Err(error) => return compile::fail(error),
    };
    let (events, received) = mpsc::channel();
    let deadline = request.deadline;
    let worker = thread::spawn(move || search::run(request, &events));

    let (bar, mut findings) = (console::search_bar(args.seconds), Vec::new());
    let outcome = loop {
        bar.set_position(start.elapsed().as_millis() as u64);
        match received.recv_timeout(TICK.min(deadline.saturating_duration_since(Instant::now()))) {
            Ok(Event::Progress(text)) => bar.set_message(text),
            Ok(Event::Message(message)) => bar.suspend(|| console::report(&message)),
            Ok(Event::Found(entries)) => {
                findings = entries;
                if !files::is_stream(&args.output)
                    && let Err(error) = save(&args.output, &findings)
                {
                    break Err(error);
                }
            }
            // Without a reader, the file is still the result.
            Ok(Event::Summary(line)) => bar.suspend(|| _ = writeln!(io::stdout(), "{line}")),
            Err(RecvTimeoutError::Timeout) if Instant::now() < deadline => {}
            Err(RecvTimeoutError::Timeout) => {
                let text = match findings.is_empty() {
                    true => "the time ran out before one call had ended; pass more --seconds",
                    false => "the time ran out before the whole program was timed again",
                };
                bar.suspend(|| {
                    console::report(&Diagnostic::new(Severity::Warning, "tuning", text))
                });
                break Ok(());
            }
            Err(RecvTimeoutError::Disconnected) => {
                drop(bar);
                let panicked = |_| Err(Error::Internal("the search panicked".into()).into());
                let searched = worker.join().unwrap_or_else(panicked);
                return conclude(searched.and_then(|()| Ok(save(&args.output, &findings)?)));
            }
        }
    };
    drop(bar);
    let is_good =
        conclude(outcome.and_then(|()| save(&args.output, &findings)).map_err(Into::into))
            == ExitCode::SUCCESS;
    cleanup::abandon_work();
    // SAFETY: The call touches no memory. `exit` would run a driver's destructors while it is in use.
    unsafe { libc::_exit(if is_good { 0 } else { 1 }) }
}

fn conclude(outcome: anyhow::Result<()>) -> ExitCode {
    match outcome.map_err(anyhow::Error::downcast::<Error>) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Ok(error)) => compile::fail(error),
        Err(Err(error)) => mtlc_commands::run::report(Err(error)),
    }
}

fn request(args: &TuneArgs, start: Instant) -> Result<Request, Error> {
    let mut options = args.flags.options(&args.cache)?;
    let source = compile::read(&args.source, &args.flags)?;
    let output = &args.output;
    if options.tuning.take().is_some() {
        return Err(Error::Usage(
            "a search starts from what the file of -o holds; leave out --tuning".into(),
        ));
    }
    if !files::is_stream(output) {
        // A file that cannot be written is found out before the search, and nothing is left of this.
        FileSet::new().add(output, &[])?;
        if files::resolve(output).ok() == files::resolve(&args.source).ok() {
            return Err(Error::Usage(format!(
                "{} is both an input and an output",
                output.display()
            )));
        }
    }
    Ok(Request {
        source,
        options,
        function: args.function.clone(),
        inputs: args.inputs.clone(),
        device: args.device.to_possible_value().map(|it| it.get_name().into()).unwrap_or_default(),
        earlier: existing(output)?,
        // An `Instant` cannot be as late as a `Duration` can be long.
        deadline: start + args.seconds.min(Duration::from_secs(u32::MAX.into())),
    })
}

/// What the file at `path` holds now. A file of another kind is an error, and so is not replaced.
fn existing(path: &Path) -> Result<TuningFile, Error> {
    if files::is_stream(path) || !path.exists() {
        return Ok(TuningFile::default());
    }
    Tuning::read(path).map(Tuning::into_file)
}

/// Merges `entries`, which are for one GPU, into the file. It is read again, since the search of
/// another program may have added to it.
fn save(path: &Path, entries: &[Entry]) -> Result<(), Error> {
    let mut files = FileSet::new();
    files.add(path, existing(path)?.merged(entries).as_bytes())?;
    Ok(files.commit()?)
}
