//! The end of a command that was started, and what waits for it.

use std::{
    fmt, mem,
    panic::{self, AssertUnwindSafe},
    sync::{
        Arc, Condvar, Mutex, PoisonError,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use crate::{Error, Interrupt, interrupt::LOOK_INTERVAL, sync::lock};

/// The end of a [`Command`](crate::Command), or of something that the host does. Its clones are the
/// same event. Dropping it stops nothing.
#[derive(Clone)]
pub struct Event(Arc<Shared>);

struct Shared {
    created: Instant,
    progress: Mutex<Progress>,
    ended: Condvar,
}

pub type Action = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct Progress {
    began: Option<Instant>,
    end: Option<(Instant, Option<Failure>)>,
    /// These release the commands that follow. They come first, since a callback may wait for one.
    successors: Vec<Action>,
    callbacks: Vec<Action>,
}

/// When a command went through its stages, by the host's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Times {
    /// When it was started.
    pub queued: Instant,
    /// When all that it waited for had ended.
    pub began: Instant,
    /// When it ended.
    pub ended: Instant,
}

/// A point in the one order of all starts and reports.
#[derive(Clone, Copy)]
pub struct Moment(u64);

impl Moment {
    pub fn now() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, SeqCst))
    }
}

/// Why a command failed.
#[derive(Clone)]
pub struct Failure {
    cause: Arc<Cause>,
    /// Whether the cause is that of an earlier command.
    is_inherited: bool,
}

struct Cause {
    error: Error,
    /// The moment at which the caller first learned of it.
    reported: AtomicU64,
}

impl Failure {
    pub fn new(error: Error) -> Self {
        Self { cause: Arc::new(Cause { error, reported: u64::MAX.into() }), is_inherited: false }
    }

    /// The failure of a command that is skipped because of this one.
    pub fn inherited(self) -> Self {
        Self { is_inherited: true, ..self }
    }

    pub fn was_reported_before(&self, moment: Moment) -> bool {
        self.cause.reported.load(SeqCst) < moment.0
    }

    /// The error, for the caller.
    pub fn report(&self) -> Error {
        self.cause.reported.fetch_min(Moment::now().0, SeqCst);
        match self.is_inherited {
            true => Error::Skipped { cause: self.cause.error.to_string() },
            false => self.cause.error.clone(),
        }
    }
}

impl Event {
    /// An event that ends when the host says so. Commands can wait for it like any other.
    pub fn manual() -> (Self, Trigger) {
        let (progress, ended) = Default::default();
        let event = Self(Arc::new(Shared { created: Instant::now(), progress, ended }));
        (event.clone(), Trigger(event))
    }

    /// Whether it has ended, well or not.
    pub fn is_done(&self) -> bool {
        lock(&self.0.progress).end.is_some()
    }

    /// Waits for the end, and gives the command's error if it failed.
    pub fn wait(&self) -> Result<(), Error> {
        self.wait_quietly(None)?;
        self.outcome()
    }

    /// Likewise, but gives `None` if it has not ended after `timeout`. The command goes on.
    pub fn wait_timeout(&self, timeout: Duration) -> Option<Result<(), Error>> {
        self.ends_within(timeout).then(|| self.outcome())
    }

    /// Calls `callback` with the outcome: now if it has ended, and otherwise on the thread that ends
    /// it. Those who wait for the event do not wait for the callback. It should not wait for commands,
    /// since it holds up one of the threads that run them.
    pub fn on_done(&self, callback: impl FnOnce(Result<(), Error>) + Send + 'static) {
        let event = self.clone();
        self.at_end(|progress| &mut progress.callbacks, move || callback(event.outcome()));
    }

    /// The times of its stages, once it has ended.
    pub fn times(&self) -> Option<Times> {
        let progress = lock(&self.0.progress);
        let ended = progress.end.as_ref()?.0;
        Some(Times { queued: self.0.created, began: progress.began.unwrap_or(ended), ended })
    }

    /// Waits for the end, and reports nothing of it.
    pub(crate) fn wait_quietly(&self, interrupt: Option<&Interrupt>) -> Result<(), Error> {
        let patience = if interrupt.is_some() { LOOK_INTERVAL } else { Duration::MAX };
        while !self.ends_within(patience) {
            Interrupt::check(interrupt)?;
        }
        Ok(())
    }

    pub(crate) fn failure(&self) -> Option<Failure> {
        lock(&self.0.progress).end.as_ref()?.1.clone()
    }

    /// Has `release` called at the end, before any callback. It must not wait.
    pub(crate) fn precede(&self, release: impl FnOnce() + Send + 'static) {
        self.at_end(|progress| &mut progress.successors, release);
    }

    fn at_end(
        &self,
        list: fn(&mut Progress) -> &mut Vec<Action>,
        action: impl FnOnce() + Send + 'static,
    ) {
        let mut progress = lock(&self.0.progress);
        if progress.end.is_none() {
            return list(&mut progress).push(Box::new(action));
        }
        drop(progress);
        action();
    }

    /// Waits for at most `timeout`, and says whether it has ended.
    pub fn ends_within(&self, timeout: Duration) -> bool {
        let is_running = |progress: &mut Progress| progress.end.is_none();
        let waited = self.0.ended.wait_timeout_while(lock(&self.0.progress), timeout, is_running);
        waited.unwrap_or_else(PoisonError::into_inner).0.end.is_some()
    }

    fn outcome(&self) -> Result<(), Error> {
        self.failure().map_or(Ok(()), |failure| Err(failure.report()))
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event").field("is_done", &self.is_done()).finish()
    }
}

/// The right to end an [`Event::manual`]. Dropping it ends the event with [`Error::Interrupted`], so
/// that nothing waits for ever.
#[derive(Debug)]
pub struct Trigger(Event);

impl Trigger {
    /// Ends the event. After an error, the commands that wait for it are skipped.
    pub fn end(self, outcome: Result<(), Error>) {
        call_all(self.settle(outcome.err().map(Failure::new)));
    }

    pub(crate) fn begin(&self) {
        lock(&self.0.0.progress).began = Some(Instant::now());
    }

    /// Ends the event and releases its successors. Gives the callbacks, which are then due.
    pub(crate) fn settle(&self, failure: Option<Failure>) -> Vec<Action> {
        let Shared { progress, ended, .. } = &*self.0.0;
        let [successors, callbacks] = {
            let mut progress = lock(progress);
            progress.end = Some((Instant::now(), failure));
            [mem::take(&mut progress.successors), mem::take(&mut progress.callbacks)]
        };
        ended.notify_all();
        call_all(successors);
        callbacks
    }
}

pub fn call_all(actions: Vec<Action>) {
    for action in actions {
        // The panic's message has been printed, and the others are still due.
        let _ = panic::catch_unwind(AssertUnwindSafe(action));
    }
}

impl Drop for Trigger {
    fn drop(&mut self) {
        if !self.0.is_done() {
            call_all(self.settle(Some(Failure::new(Error::Interrupted))));
        }
    }
}
