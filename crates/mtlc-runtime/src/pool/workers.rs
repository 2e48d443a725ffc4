//! The threads that run a device's started commands.

use std::{
    collections::VecDeque,
    io, mem, process,
    sync::{Arc, Condvar, Mutex, OnceLock, PoisonError},
    thread::{self, JoinHandle},
};

use super::queues::MOST_QUEUES;
use crate::{
    Error, Trigger,
    event::{self, Failure},
    sync::lock,
};

type Job = Box<dyn FnOnce() -> (Trigger, Option<Failure>) + Send>;

/// There are none until a command is started, and they end when this is dropped.
#[derive(Default)]
pub struct Workers {
    shared: Arc<Shared>,
    /// The process that has the threads. `fork` does not copy them.
    home: OnceLock<u32>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    threads: Vec<JoinHandle<()>>,
    idle: usize,
    /// The threads that are ending an event. Each takes a job next, so a chain of commands stays on
    /// one thread and wakes no other.
    ending: usize,
    is_closed: bool,
}

impl Workers {
    /// Makes sure that there is a thread, so that [`Self::run`] cannot fail.
    pub fn open(&self) -> Result<(), Error> {
        if *self.home.get_or_init(process::id) != process::id() {
            return Err(Error::Unsupported(
                "this device's commands run on threads of the parent process; open a new device after `fork`".to_owned(),
            ));
        }
        let mut state = lock(&self.shared.state);
        if state.threads.is_empty() {
            self.shared.add_thread(&mut state).map_err(Error::Thread)?;
        }
        Ok(())
    }

    /// Has a thread run `job`, which does not panic, and then end the event that it gives.
    pub fn run(&self, job: impl FnOnce() -> (Trigger, Option<Failure>) + Send + 'static) {
        let mut state = lock(&self.shared.state);
        state.jobs.push_back(Box::new(job));
        self.shared.wake(&mut state);
    }
}

impl Shared {
    fn add_thread(self: &Arc<Self>, state: &mut State) -> io::Result<()> {
        let (shared, builder) = (Arc::clone(self), thread::Builder::new());
        state.threads.push(builder.name("mtlc-commands".into()).spawn(move || shared.work())?);
        state.idle += 1;
        Ok(())
    }

    /// Finds a thread for one more job.
    fn wake(self: &Arc<Self>, state: &mut State) {
        if state.jobs.len() > state.ending + state.idle && state.threads.len() < MOST_QUEUES {
            // Without another thread, the job waits for one of those that there are.
            let _ = self.add_thread(state);
        }
        if state.jobs.len() > state.ending {
            self.changed.notify_one();
        }
    }

    fn work(self: Arc<Self>) {
        let mut state = lock(&self.state);
        loop {
            if let Some(job) = state.jobs.pop_front() {
                state.idle -= 1;
                drop(state);
                let (trigger, failure) = job();
                lock(&self.state).ending += 1;
                let callbacks = trigger.settle(failure);
                state = lock(&self.state);
                state.ending -= 1;
                if !callbacks.is_empty() {
                    self.wake(&mut state);
                    drop(state);
                    event::call_all(callbacks);
                    state = lock(&self.state);
                }
                state.idle += 1;
            } else if state.is_closed {
                return;
            } else {
                state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
            }
        }
    }
}

impl Drop for Workers {
    /// Each command holds its device, so none is left. The last may have been on this very thread.
    fn drop(&mut self) {
        if self.home.get() != Some(&process::id()) {
            // Either no thread was started, or they are the parent's, whose handles must not be used.
            return mem::forget(self.home.get().map(|_| Arc::clone(&self.shared)));
        }
        let threads = {
            let mut state = lock(&self.shared.state);
            state.is_closed = true;
            mem::take(&mut state.threads)
        };
        self.shared.changed.notify_all();
        let others = threads.into_iter().filter(|it| it.thread().id() != thread::current().id());
        others.for_each(|thread| _ = thread.join());
    }
}
