//! Stopping a call that is running.

use std::{
    fmt,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use crate::{Error, sync::lock};

/// How often a call that waits looks at its interrupt.
pub const LOOK_INTERVAL: Duration = Duration::from_millis(10);
/// How often it asks the caller, which may have to take a lock to answer.
const ASK_INTERVAL: Duration = Duration::from_millis(50);

/// A flag that stops the calls that have it in their [options](crate::RunOptions::interrupt), with
/// [`Error::Interrupted`]. Its clones are the same flag.
///
/// The CPU device stops in the middle of a kernel. A GPU finishes what it has been given, and stays
/// usable. A call that is nearly done may still succeed.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<Flag>);

#[derive(Default)]
struct Flag {
    is_raised: AtomicBool,
    question: Option<Box<dyn Fn() -> bool + Send + Sync>>,
    /// When to ask next, once a call has looked.
    next: Mutex<Option<Instant>>,
}

impl Interrupt {
    /// A flag that is not raised.
    pub fn new() -> Self {
        Self::default()
    }

    /// A flag that raises itself when `should_stop` says so. A running call asks about every 50 ms,
    /// on its own thread. The answer must not come from a call on the same buffers or state.
    pub fn when(should_stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self(Arc::new(Flag { question: Some(Box::new(should_stop)), ..Flag::default() }))
    }

    /// Stops the calls that are running, and later ones until [`lower`](Self::lower). Any thread may
    /// do this, and so may a signal handler.
    pub fn raise(&self) {
        self.0.is_raised.store(true, SeqCst);
    }

    /// Lets calls run again.
    pub fn lower(&self) {
        self.0.is_raised.store(false, SeqCst);
    }

    /// Whether it is raised.
    pub fn is_raised(&self) -> bool {
        self.0.is_raised.load(SeqCst)
    }

    /// Whether a call must stop now.
    pub(crate) fn is_due(&self) -> bool {
        if let Some(should_stop) = &self.0.question
            && !self.is_raised()
            && self.is_time_to_ask()
            && should_stop()
        {
            self.raise();
        }
        self.is_raised()
    }

    pub(crate) fn check(interrupt: Option<&Self>) -> Result<(), Error> {
        if interrupt.is_some_and(Self::is_due) { Err(Error::Interrupted) } else { Ok(()) }
    }

    fn is_time_to_ask(&self) -> bool {
        let (mut next, now) = (lock(&self.0.next), Instant::now());
        let has_come = now >= *next.get_or_insert(now + ASK_INTERVAL);
        if has_come {
            *next = Some(now + ASK_INTERVAL);
        }
        has_come
    }
}

impl fmt::Debug for Interrupt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Interrupt").field("is_raised", &self.is_raised()).finish()
    }
}
