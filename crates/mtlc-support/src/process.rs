//! Runs outside tools, which may hang or die.

use std::{
    env,
    fs::File,
    io::{self, Read, Seek},
    process::{Child, Command, ExitStatus, Output, Stdio},
    sync::atomic::Ordering,
    thread,
    time::{Duration, Instant},
};

use crate::cleanup::{OWN_GROUPS, kill_group, leftovers};

/// The variable that replaces every time limit, in seconds.
const TIMEOUT_VARIABLE: &str = "MTLC_TOOL_TIMEOUT";
const POLL_INTERVAL: Duration = Duration::from_micros(250);

/// Gives each tool a process group, so that what it starts is killed with it. The terminal's
/// signals then miss the tools, so the caller must answer them with
/// [`abandon_work`](crate::cleanup::abandon_work).
pub fn use_own_groups() {
    OWN_GROUPS.store(true, Ordering::Relaxed);
}

/// How long a compiler may take.
pub fn patience() -> Duration {
    Duration::from_secs(600)
}

/// Like [`Command::output`] with no standard input, but the tool is killed after `limit`, or after
/// what `MTLC_TOOL_TIMEOUT` says. The error is then [`io::ErrorKind::TimedOut`].
pub fn output(command: &mut Command, limit: Duration) -> io::Result<Output> {
    output_from(Stdio::null(), command, limit)
}

/// Like [`output`], with `input` as the tool's standard input.
pub fn output_from(input: Stdio, command: &mut Command, limit: Duration) -> io::Result<Output> {
    let limit = chosen_limit()?.unwrap_or(limit);
    // Pipes would stay open for as long as any process that the tool started.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(input).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    #[cfg(unix)]
    if OWN_GROUPS.load(Ordering::Relaxed) {
        std::os::unix::process::CommandExt::process_group(command, 0);
    }
    let child = {
        let mut leftovers = leftovers();
        command.spawn().inspect(|child| leftovers.children.push(child.id()))?
    };
    let status = wait(child, limit)?;
    Ok(Output { status, stdout: contents(stdout)?, stderr: contents(stderr)? })
}

fn chosen_limit() -> io::Result<Option<Duration>> {
    let Some(text) = env::var_os(TIMEOUT_VARIABLE).filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    let seconds = text.to_str().and_then(|text| text.parse().ok()).filter(|&time| time > 0.0);
    let limit = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.map(Some).ok_or_else(|| {
        io::Error::other(format!("{TIMEOUT_VARIABLE} must be a positive number of seconds"))
    })
}

/// Polls, so that the list never holds the id of a process that has been waited for.
fn wait(mut child: Child, limit: Duration) -> io::Result<ExitStatus> {
    let start = Instant::now();
    loop {
        let mut leftovers = leftovers();
        let outcome = match child.try_wait().transpose() {
            None if start.elapsed() >= limit => Some(Err(io::Error::new(
                io::ErrorKind::TimedOut,
                format!(
                    "it was still running after {} s, and was stopped; {TIMEOUT_VARIABLE} sets \
                     this limit",
                    limit.as_secs_f64()
                ),
            ))),
            outcome => outcome,
        };
        if let Some(outcome) = outcome {
            leftovers.children.retain(|&id| id != child.id());
            // Its id may already be another process's, so nothing is killed.
            if outcome.as_ref().is_err_and(|error| error.raw_os_error() == Some(libc::ECHILD)) {
                return Err(io::Error::other(
                    "its exit status is lost, because this process ignores SIGCHLD or waits for \
                     every child",
                ));
            } else if !outcome.as_ref().is_ok_and(ExitStatus::success) {
                kill_group(child.id());
                let _ = child.kill().and_then(|()| child.wait());
            }
            return outcome;
        }
        drop(leftovers);
        thread::sleep((start.elapsed() / 64).min(Duration::from_millis(20)).max(POLL_INTERVAL));
    }
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
}
