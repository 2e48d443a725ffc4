//! What the command says on standard error.

use std::{
    env,
    fmt::Display,
    io::{self, Write},
    panic,
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use mtlc_driver::Compilation;

/// A compile that is over sooner shows no progress.
const PATIENCE: Duration = Duration::from_millis(500);

/// Unlike `eprint!`, this does not panic when the reader has gone.
pub fn say(text: impl Display) {
    let _ = write!(io::stderr(), "{text}");
}

/// Shortens Rust's report of a panic to its place, unless a backtrace is asked for. Whoever catches
/// the panic tells the rest.
pub fn shorten_panics() {
    if env::var_os("RUST_BACKTRACE").is_none() {
        panic::set_hook(Box::new(|panic| {
            panic.location().inspect(|place| say(format_args!("note: mtlc failed at {place}\n")));
        }));
    }
}

/// A bar of finished partitions, which only a terminal gets. Dropping it clears it.
pub struct Progress {
    bar: ProgressBar,
    start: Instant,
}

impl Progress {
    pub fn start() -> Self {
        Self { bar: ProgressBar::hidden(), start: Instant::now() }
    }

    pub fn update(&self, done: usize, total: usize) {
        if self.start.elapsed() < PATIENCE {
            return;
        }
        if self.bar.length().is_none() {
            let style = ProgressStyle::with_template("compiling [{bar:30}] {pos}/{len} partitions");
            self.bar.set_style(style.expect("the template is valid").progress_chars("=> "));
            self.bar.set_length(total as u64);
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.set_position(done as u64);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// Prints the table of `--timing`. `more` are stages outside the driver.
pub fn show_timing(compilation: &Compilation, more: &[(&str, Duration)], start: Instant) {
    let total = [("in all, by the clock", start.elapsed())];
    for (stage, time) in compilation.timing().iter().chain(more).chain(&total) {
        say(format_args!("{:10.3} ms  {stage}\n", time.as_secs_f64() * 1e3));
    }
    let (cached, partitions) = compilation.cached_partitions();
    say(format_args!("partitions from the cache: {cached} of {partitions}\n"));
}
