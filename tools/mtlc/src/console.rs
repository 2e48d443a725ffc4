//! What the command says on standard error.

use std::{
    env,
    ffi::OsString,
    fmt::Display,
    io::{self, IsTerminal, Write},
    panic,
    sync::{
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

use clap::ValueEnum;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use mtlc_driver::{Compilation, Diagnostic, Severity};

/// A compile that is over sooner shows no progress.
const PATIENCE: Duration = Duration::from_millis(500);

/// Whether messages are JSON. The panic hook needs to know too.
static IS_JSON: AtomicBool = AtomicBool::new(false);

/// The values of `--diagnostics`.
#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// As clang writes them
    Text,
    /// One object on each line
    Json,
}

/// Obeys `--diagnostics`. This comes before clap reads the arguments, whose errors it is also about.
pub fn choose_format(arguments: &[OsString]) {
    let flags = arguments.split(|argument| argument == "--").next().unwrap_or_default();
    let is_json = flags.iter().any(|flag| flag == "--diagnostics=json")
        || flags.windows(2).any(|pair| pair == ["--diagnostics", "json"]);
    IS_JSON.store(is_json, Ordering::Relaxed);
}

fn is_json() -> bool {
    IS_JSON.load(Ordering::Relaxed)
}

/// Prints a message in the chosen format.
pub fn report(message: &Diagnostic) {
    if is_json() {
        say(serde_json::to_string(message).expect("a message has only strings as keys") + "\n");
    } else {
        say(&message.rendered);
    }
}

fn report_as(text: String, mut diagnostic: Diagnostic) {
    diagnostic.rendered = text;
    report(&diagnostic);
}

/// Prints why the command line is wrong, or the help that it asks for, and ends the process.
pub fn exit_with(error: &clap::Error) -> ! {
    if !error.use_stderr() || !is_json() {
        error.exit();
    }
    let rendered = error.to_string();
    let cause = rendered.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    let cause = cause.lines().map(str::trim).collect::<Vec<_>>().join(" ");
    report_as(rendered, Diagnostic::new(Severity::Error, "usage", cause));
    std::process::exit(error.exit_code())
}

/// Unlike `eprint!`, this does not panic when the reader has gone.
fn say(text: impl Display) {
    let _ = write!(io::stderr(), "{text}");
}

/// Shortens Rust's report of a panic to its place, unless a backtrace is asked for. Whoever catches
/// the panic tells the rest.
pub fn shorten_panics() {
    if is_json() || env::var_os("RUST_BACKTRACE").is_none() {
        panic::set_hook(Box::new(|panic| {
            if let Some(place) = panic.location() {
                report(&Diagnostic::new(
                    Severity::Note,
                    "internal",
                    format!("mtlc failed at {place}"),
                ));
            }
        }));
    }
}

/// Shows long work on a terminal: the time so far, and then a bar. Dropping it clears it.
pub struct Progress {
    bar: ProgressBar,
    /// The look of the bar, once there is something to count.
    template: &'static str,
    /// The thread that redraws, which ends when the sender is dropped.
    painter: Option<(mpsc::Sender<()>, thread::JoinHandle<()>)>,
}

impl Progress {
    pub fn of_compiling() -> Self {
        Self::start("compiling [{bar:30}] {pos}/{len} partitions", "reading and fusing")
    }

    pub fn of_writing() -> Self {
        Self::start("writing weights [{bar:30}] {bytes}/{total_bytes}", "writing")
    }

    fn start(template: &'static str, before: &'static str) -> Self {
        let bar = ProgressBar::hidden().with_style(style("{msg} {elapsed}")).with_message(before);
        let (stop, stopped) = mpsc::channel();
        let shown = bar.clone();
        let paint = move || {
            let goes_on = |time| stopped.recv_timeout(time) == Err(mpsc::RecvTimeoutError::Timeout);
            if goes_on(PATIENCE) {
                shown.set_draw_target(ProgressDrawTarget::stderr());
                shown.tick();
                while goes_on(PATIENCE / 4) {
                    shown.tick();
                }
            }
        };
        let is_seen = io::stderr().is_terminal() && !is_json();
        let painter = is_seen.then(|| thread::Builder::new().spawn(paint).ok()).flatten();
        Self { bar, template, painter: painter.map(|painter| (stop, painter)) }
    }

    pub fn update(&self, done: usize, total: usize) {
        if self.bar.length().is_none() {
            self.bar.set_length(total as u64);
            self.bar.set_style(style(self.template));
        }
        self.bar.set_position(done as u64);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, painter)) = self.painter.take() {
            drop(stop);
            _ = painter.join();
        }
        self.bar.finish_and_clear();
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid").progress_chars("=> ")
}

/// A bar of the time that a search has used, which only a terminal gets. Dropping it clears it.
pub fn search_bar(limit: Duration) -> ProgressBar {
    let style = style("tuning [{bar:30}] {elapsed} {wide_msg}");
    let length = limit.as_millis().try_into().unwrap_or(u64::MAX);
    ProgressBar::new(length).with_style(style).with_finish(ProgressFinish::AndClear)
}

/// Prints the table of `--timing`. `more` are stages outside the driver.
pub fn show_timing(compilation: &Compilation, more: &[(&str, Duration)], start: Instant) {
    let total = [("in all, by the clock", start.elapsed())];
    let mut table = String::new();
    for (stage, time) in compilation.timing().iter().chain(more).chain(&total) {
        table += &format!("{:10.3} ms  {stage}\n", time.as_secs_f64() * 1e3);
    }
    let (cached, partitions) = compilation.cached_partitions();
    table += &format!("partitions from the cache: {cached} of {partitions}");
    report_as(format!("{table}\n"), Diagnostic::new(Severity::Note, "timing", table));
}
