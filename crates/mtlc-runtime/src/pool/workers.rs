//! The threads that run a device's started commands.

use std::{
    collections::VecDeque,
    io, mem,
    sync::{Arc, Condvar, Mutex, PoisonError},
    thread::{self, JoinHandle},
};

use super::queues::MOST_QUEUES;
use crate::{Error, sync::lock};

type Job = Box<dyn FnOnce() + Send>;

/// There are none until a command is started, and they end when this is dropped.
#[derive(Default)]
pub struct Workers {
    shared: Arc<Shared>,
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
    is_closed: bool,
}

impl Workers {
    /// Makes sure that there is a thread, so that [`Self::run`] cannot fail.
    pub fn open(&self) -> Result<(), Error> {
        let mut state = lock(&self.shared.state);
        if state.threads.is_empty() {
            self.add_thread(&mut state).map_err(Error::Thread)?;
        }
        Ok(())
    }

    /// Has a thread run `job`, which does not panic.
    pub fn run(&self, job: impl FnOnce() + Send + 'static) {
        let mut state = lock(&self.shared.state);
        state.jobs.push_back(Box::new(job));
        if state.jobs.len() > state.idle && state.threads.len() < MOST_QUEUES {
            // Without another thread, the job waits for one of those that there are.
            let _ = self.add_thread(&mut state);
        }
        self.shared.changed.notify_one();
    }

    fn add_thread(&self, state: &mut State) -> io::Result<()> {
        let (shared, builder) = (Arc::clone(&self.shared), thread::Builder::new());
        state.threads.push(builder.name("mtlc-commands".into()).spawn(move || shared.work())?);
        state.idle += 1;
        Ok(())
    }
}

impl Shared {
    fn work(&self) {
        let mut state = lock(&self.state);
        loop {
            if let Some(job) = state.jobs.pop_front() {
                state.idle -= 1;
                drop(state);
                job();
                state = lock(&self.state);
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
