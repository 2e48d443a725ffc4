//! How the commands end when a signal arrives. The libraries handle none of these.
//!
//! A handler may do next to nothing, so it only wakes a thread that does the rest.

use std::{
    io::{self, PipeReader, Read},
    mem,
    os::fd::IntoRawFd,
    ptr,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicI32, Ordering},
    },
    thread,
};

use libc::c_int;
use mtlc_support::{cleanup, process};

const REQUESTS_TO_END: [c_int; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];
const CRASHES: [(c_int, &str); 6] = [
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGABRT, "SIGABRT"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGTRAP, "SIGTRAP"),
];
/// How long a crashed thread waits for the report, which may need a lock that it holds.
const REPORT_SECONDS: u32 = 60;

type Report = Box<dyn FnOnce(&str) + Send>;

/// The pipe that wakes the thread.
static WAKE: AtomicI32 = AtomicI32::new(-1);
static REPORT: Mutex<Option<Report>> = Mutex::new(None);

/// Has Ctrl-C and its like remove temporary files and kill tools before they end the process, and
/// makes a limit on file size an ordinary failure to write.
pub fn clean_up_at_signals() {
    // SAFETY: Neither setting runs code.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        // A parent that ignores this passes that on, and no tool's exit status would be kept.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
    }
    let Ok((reader, writer)) = io::pipe() else { return };
    // A crash signal that another process sends must not stop the thread that would report it.
    if blocking_crashes(|| thread::Builder::new().spawn(move || watch(reader))).is_err() {
        return;
    }
    WAKE.store(writer.into_raw_fd(), Ordering::SeqCst);
    for signal in REQUESTS_TO_END {
        let previous = install(signal, wake);
        // `nohup`, and a shell that runs a command in the background, ask for this.
        if previous.sa_sigaction == libc::SIG_IGN {
            restore(signal, &previous);
        }
    }
    process::use_own_groups();
}

/// Runs `work`. If any thread crashes meanwhile, `report` gets the signal's name, and the process
/// cleans up and ends with status 1. It needs [`clean_up_at_signals`].
pub fn reporting_crashes<T>(
    report: impl FnOnce(&str) + Send + 'static,
    work: impl FnOnce() -> T,
) -> T {
    if WAKE.load(Ordering::SeqCst) < 0 {
        return work();
    }
    *REPORT.lock().unwrap_or_else(PoisonError::into_inner) = Some(Box::new(report));
    let previous = CRASHES.map(|(signal, _)| (signal, install(signal, crashed)));
    let result = work();
    previous.iter().for_each(|(signal, action)| restore(*signal, action));
    // While a report is being made, this waits for the end of the process.
    *REPORT.lock().unwrap_or_else(PoisonError::into_inner) = None;
    result
}

/// Runs `work` with the crash signals blocked, as they then stay in any thread that it starts.
fn blocking_crashes<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: All zeros is a valid `sigset_t`, and the calls write only to these two.
    unsafe {
        let (mut crashes, mut previous): (libc::sigset_t, libc::sigset_t) = mem::zeroed();
        libc::sigemptyset(&mut crashes);
        for (signal, _) in CRASHES {
            libc::sigaddset(&mut crashes, signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &crashes, &mut previous);
        let result = work();
        libc::pthread_sigmask(libc::SIG_SETMASK, &previous, ptr::null_mut());
        result
    }
}

fn watch(mut pipe: PipeReader) {
    let mut byte = [0];
    let Ok(()) = pipe.read_exact(&mut byte) else { return };
    let signal = c_int::from(byte[0]);
    let mut report = REPORT.lock().unwrap_or_else(PoisonError::into_inner);
    let crash = CRASHES.iter().find(|(crash, _)| *crash == signal);
    if let Some(((_, name), report)) = crash.zip(report.take()) {
        report(name);
    }
    cleanup::abandon_work();
    // SAFETY: These calls touch no memory.
    unsafe {
        if crash.is_none() {
            // A shell stops its script only if the command died of the signal.
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
        libc::_exit(1);
    }
}

extern "C" fn wake(signal: c_int) {
    let byte = signal as u8;
    // SAFETY: The byte is readable, and a handler may call `write`.
    unsafe { libc::write(WAKE.load(Ordering::SeqCst), ptr::from_ref(&byte).cast(), 1) };
}

extern "C" fn crashed(signal: c_int) {
    const LAST_WORDS: &str = "internal compiler error: mtlc crashed, and could not say more\n";
    wake(signal);
    // SAFETY: The text is readable, and a handler may call these functions.
    unsafe {
        libc::sleep(REPORT_SECONDS);
        libc::write(libc::STDERR_FILENO, LAST_WORDS.as_ptr().cast(), LAST_WORDS.len());
        libc::_exit(1);
    }
}

/// Gives the action that was there before.
fn install(signal: c_int, handler: extern "C" fn(c_int)) -> libc::sigaction {
    // SAFETY: All zeros is a valid `sigaction`, and `handler` has the type for these flags.
    unsafe {
        let (mut action, mut previous): (libc::sigaction, libc::sigaction) = mem::zeroed();
        action.sa_sigaction = handler as *const () as usize;
        // Rust gives each thread a second stack, for the case that its own has overflowed.
        action.sa_flags = libc::SA_ONSTACK | libc::SA_RESTART;
        libc::sigfillset(&mut action.sa_mask);
        libc::sigaction(signal, &action, &mut previous);
        previous
    }
}

fn restore(signal: c_int, action: &libc::sigaction) {
    // SAFETY: The action is one that the system gave.
    unsafe { libc::sigaction(signal, action, ptr::null_mut()) };
}
