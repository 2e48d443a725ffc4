//! The threads that run kernels. They outlive a dispatch, since starting one costs more than a small kernel.

use std::{
    hint, mem,
    panic::{self, AssertUnwindSafe},
    process,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU32, Ordering::Relaxed},
        mpsc::{self, Receiver, Sender, SyncSender},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use crate::{
    Error, MAX_THREADGROUP_MEMORY,
    memory::{FiberStack, Guarded},
    signals::{self, Protection},
};

/// About what it costs to sleep and be woken, and so how long it pays to poll instead.
const POLLING: Duration = Duration::from_micros(50);
/// Of every `ROUND` misses, the first `TRIES` poll. One try would not do, since it finds the worker asleep.
const TRIES: u32 = 3;
const ROUND: u32 = 64;
/// A signal that arrives between two fibers stops nothing, so it is repeated.
const INTERRUPT_INTERVAL: Duration = Duration::from_millis(2);
/// As many dispatches as a device has queues find their workers waiting.
const MOST_IDLE_PER_CORE: usize = 8;

/// A worker's share of a dispatch. It gets the worker's threadgroup memory.
type Work<'a> = &'a (dyn Fn(&Guarded) + Sync);

struct Job {
    work: *const (dyn Fn(&Guarded) + Sync),
    /// Whether the worker then polls for its next job.
    stays_alert: bool,
    done: SyncSender<thread::Result<()>>,
}

// SAFETY: What `work` points to is `Sync`.
unsafe impl Send for Job {}

struct Worker {
    jobs: Sender<Job>,
    thread: JoinHandle<()>,
}

impl Worker {
    fn start() -> Result<Self, Error> {
        let memory = Guarded::new(MAX_THREADGROUP_MEMORY, 1 << 20)?;
        let (signal_stack, (jobs, inbox)) = (FiberStack::new(0)?, mpsc::channel());
        let builder = thread::Builder::new().name("mtlc-cpu".into());
        let thread = builder.spawn(move || serve(&inbox, &memory, signal_stack));
        Ok(Self { jobs, thread: thread.map_err(Error::Thread)? })
    }

    fn end(self) {
        drop(self.jobs);
        _ = self.thread.join();
    }
}

fn serve(inbox: &Receiver<Job>, memory: &Guarded, mut signal_stack: FiberStack) {
    let _protection = Protection::new(&mut signal_stack);
    let mut is_alert = false;
    while let Some(job) = is_alert.then(|| poll(inbox)).flatten().or_else(|| inbox.recv().ok()) {
        is_alert = job.stays_alert;
        // SAFETY: The job's crew borrows the work, and waits for the message below.
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| unsafe { (*job.work)(memory) }));
        _ = job.done.send(outcome);
    }
}

fn poll<T>(messages: &Receiver<T>) -> Option<T> {
    let start = Instant::now();
    while start.elapsed() < POLLING {
        if let Ok(message) = messages.try_recv() {
            return Some(message);
        }
        hint::spin_loop();
    }
    None
}

/// The workers that have nothing to do. They end when this is dropped.
pub struct Workers {
    cores: usize,
    /// With the process that has them.
    idle: Mutex<(u32, Vec<Worker>)>,
}

impl Workers {
    pub fn new(cores: usize) -> Self {
        Self { cores, idle: Mutex::default() }
    }

    pub fn cores(&self) -> usize {
        self.cores
    }

    /// Gives `lead` a crew, without members yet, that can do `work`. Members that are still busy when
    /// `lead` ends are interrupted, after a call of `cancel`.
    pub fn with_crew<T>(
        &self,
        work: Work<'_>,
        cancel: &dyn Fn(),
        lead: impl FnOnce(&mut Crew<'_>) -> T,
    ) -> T {
        let (done, reports) = mpsc::sync_channel(self.cores);
        lead(&mut Crew { pool: self, work, cancel, members: Vec::new(), busy: 0, done, reports })
    }

    fn idle(&self) -> MutexGuard<'_, (u32, Vec<Worker>)> {
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let process = process::id();
        if idle.0 != process {
            // `fork` does not copy threads, and their handles must not be used.
            mem::forget(mem::replace(&mut *idle, (process, Vec::new())));
        }
        idle
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.idle().1.drain(..).for_each(Worker::end);
    }
}

/// How many dispatches of one kernel there have been since polling last paid.
#[derive(Default)]
pub struct Misses(AtomicU32);

/// The workers of one dispatch.
pub struct Crew<'a> {
    pool: &'a Workers,
    work: Work<'a>,
    cancel: &'a dyn Fn(),
    members: Vec<Worker>,
    /// How many of them have yet to report.
    busy: usize,
    done: SyncSender<thread::Result<()>>,
    reports: Receiver<thread::Result<()>>,
}

impl Crew<'_> {
    /// Sets up to `most` workers to the work, which is at most one for each core.
    ///
    /// One worker is done with a small dispatch before a second could wake, so the caller polls for
    /// that. It is in vain if the dispatch is large or the cores are busy, which `misses` remembers.
    pub fn start(&mut self, most: usize, misses: &Misses) -> Result<(), Error> {
        let polls = self.pool.cores > 1 && misses.0.fetch_add(1, Relaxed) % ROUND < TRIES;
        self.grow(polls)?;
        if polls && self.note(poll(&self.reports)) {
            misses.0.store(0, Relaxed);
            return Ok(());
        }
        (1..most).try_for_each(|_| self.grow(false))
    }

    fn grow(&mut self, stays_alert: bool) -> Result<(), Error> {
        assert!(self.members.len() < self.pool.cores);
        let idle = self.pool.idle().1.pop();
        let worker = idle.map_or_else(Worker::start, Ok)?;
        // SAFETY: This only drops the lifetime, within which `drop` waits for the worker.
        let work = unsafe { mem::transmute::<Work<'_>, Work<'static>>(self.work) };
        let job = Job { work, stays_alert, done: self.done.clone() };
        worker.jobs.send(job).expect("a worker lives until it is ended");
        self.members.push(worker);
        self.busy += 1;
        Ok(())
    }

    /// Whether a member finishes within `time`.
    pub fn wait(&mut self, time: Duration) -> bool {
        self.note(self.reports.recv_timeout(time).ok())
    }

    pub fn is_busy(&self) -> bool {
        self.busy > 0
    }

    fn note(&mut self, report: Option<thread::Result<()>>) -> bool {
        let Some(outcome) = report else { return false };
        self.busy -= 1;
        outcome.unwrap_or_else(|panic| panic::resume_unwind(panic));
        true
    }
}

impl Drop for Crew<'_> {
    fn drop(&mut self) {
        while self.is_busy() {
            (self.cancel)();
            self.members.iter().for_each(|member| signals::interrupt(&member.thread));
            self.busy -= usize::from(self.reports.recv_timeout(INTERRUPT_INTERVAL).is_ok());
        }
        let mut idle = self.pool.idle();
        let room = (MOST_IDLE_PER_CORE * self.pool.cores).saturating_sub(idle.1.len());
        let surplus = self.members.split_off(room.min(self.members.len()));
        // The first, which is alert, is the first again.
        idle.1.extend(self.members.drain(..).rev());
        drop(idle);
        surplus.into_iter().for_each(Worker::end);
    }
}
