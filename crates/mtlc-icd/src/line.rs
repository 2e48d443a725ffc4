//! The commands of one queue, which take effect in order.
//!
//! A thread of the queue's runs them. A caller that would wait anyway runs them itself, which spares waking
//! two threads. After the device has failed, commands are skipped until the application has been
//! told, so that it never takes what a failed kernel left for a result.

use std::{
    collections::VecDeque,
    mem,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    thread,
};

use mtlc_runtime::{Error, Prepared};
use opencl_sys::*;

use crate::{
    context::Context,
    ffi::{Result, ensure, guard, lock},
    handle::Ref,
    memory::Memory,
    progress::Progress,
};

/// The most launches that share one wait for a GPU.
const MOST_TOGETHER: usize = 1024;

pub enum Work {
    Nothing,
    Host(Box<dyn FnOnce() -> std::result::Result<(), Error> + Send>),
    /// With the memory objects that it keeps alive.
    Launch(Prepared, Vec<Ref<Memory>>),
}

pub struct Command {
    pub work: Work,
    pub after: Vec<Arc<Progress>>,
    /// Absent if nothing can ask.
    pub progress: Option<Arc<Progress>>,
}

pub struct Line {
    context: Ref<Context>,
    is_profiled: bool,
    state: Mutex<State>,
    wake: Condvar,
}

#[derive(Default)]
struct State {
    pending: VecDeque<Command>,
    /// Whether a thread is running commands.
    is_busy: bool,
    has_thread: bool,
    is_asleep: bool,
    is_closed: bool,
    /// The code of the last failure, and whether the application has yet to be told.
    failure: cl_int,
    is_untold: bool,
    /// How many of the pending commands came before it was told.
    doomed: usize,
}

impl State {
    fn skips(&self) -> bool {
        self.is_untold || self.doomed > 0
    }
}

impl Work {
    pub fn host(work: impl FnOnce() -> std::result::Result<(), Error> + Send + 'static) -> Self {
        Self::Host(Box::new(work))
    }
}

impl Line {
    pub fn new(context: Ref<Context>, is_profiled: bool) -> Self {
        Self { context, is_profiled, state: Mutex::default(), wake: Condvar::new() }
    }

    pub fn submit(self: &Arc<Self>, command: Command) -> Result {
        let mut state = lock(&self.state);
        self.start_thread(&mut state)?;
        state.pending.push_back(command);
        self.rouse(state);
        Ok(())
    }

    /// Submits `command`, and waits for it.
    pub fn complete(self: &Arc<Self>, mut command: Command) -> Result {
        let progress = command.progress.get_or_insert_with(|| Progress::new(CL_QUEUED).into());
        let (progress, mut state) = (Arc::clone(progress), lock(&self.state));
        if state.is_busy {
            self.start_thread(&mut state)?;
        }
        state.pending.push_back(command);
        self.work_towards(&progress, state);
        let status = progress.wait();
        if status != CL_COMPLETE {
            self.note_told();
        }
        // A host that is told of a lack of resources may try again, and the queue now works again.
        ensure(status == CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    }

    /// Waits for one of the queue's commands, and gives its last status.
    pub fn wait(&self, progress: &Progress) -> cl_int {
        self.work_towards(progress, lock(&self.state));
        progress.wait()
    }

    /// Says that the application has seen a failure, so that the commands which it adds will run.
    pub fn note_told(&self) {
        let mut state = lock(&self.state);
        if mem::take(&mut state.is_untold) {
            state.doomed = state.pending.len();
        }
    }

    /// Lets the thread end once it has run all commands.
    pub fn close(&self) {
        let mut state = lock(&self.state);
        state.is_closed = true;
        self.rouse(state);
    }

    fn start_thread(self: &Arc<Self>, state: &mut State) -> Result {
        if !state.has_thread {
            let line = Arc::clone(self);
            let started =
                thread::Builder::new().name("mtlc-queue".into()).spawn(move || line.serve());
            started.map_err(|_| CL_OUT_OF_HOST_MEMORY)?;
            state.has_thread = true;
        }
        Ok(())
    }

    /// Runs commands until `goal` has ended, unless another thread is at it. Those with callbacks are
    /// left to the queue's thread, since the caller may hold a lock that they take.
    fn work_towards<'a>(&'a self, goal: &Progress, mut state: MutexGuard<'a, State>) {
        let is_quiet = |it: &&Command| !it.progress.as_deref().is_some_and(Progress::has_listeners);
        while !state.is_busy && goal.status() > CL_COMPLETE {
            let next = state.pending.iter().take(self.count_together(&state));
            match next.take_while(is_quiet).count() {
                0 => break,
                count => state = self.run_next(count, state),
            }
        }
        if state.is_closed || !state.pending.is_empty() {
            self.rouse(state);
        }
    }

    /// Waking is a system call, which most commands of a burst can do without.
    fn rouse(&self, mut state: MutexGuard<'_, State>) {
        let was_asleep = mem::take(&mut state.is_asleep);
        drop(state);
        if was_asleep {
            self.wake.notify_one();
        }
    }

    fn serve(&self) {
        let mut state = lock(&self.state);
        while !(state.is_closed && state.pending.is_empty()) {
            state = if state.is_busy || state.pending.is_empty() {
                state.is_asleep = true;
                self.wake.wait(state).unwrap_or_else(PoisonError::into_inner)
            } else {
                self.run_next(self.count_together(&state), state)
            };
        }
    }

    /// Runs the first `count` commands.
    fn run_next<'a>(
        &'a self,
        count: usize,
        mut state: MutexGuard<'a, State>,
    ) -> MutexGuard<'a, State> {
        let outcome = ensure(!state.skips(), state.failure);
        state.doomed = state.doomed.saturating_sub(1);
        state.is_busy = true;
        let commands = Vec::from_iter(state.pending.drain(..count));
        drop(state);

        let watched = Vec::from_iter(commands.iter().filter_map(|it| it.progress.clone()));
        let advance = |status| watched.iter().for_each(|progress| _ = progress.advance(status));
        let failed = commands[0].after.iter().filter(|earlier| earlier.wait() != CL_COMPLETE);
        let is_free = ensure(failed.count() == 0, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        let outcome = is_free.and(outcome).and_then(|()| {
            advance(CL_SUBMITTED);
            advance(CL_RUNNING);
            guard(|| self.perform(commands).map_err(|error| self.context.report(&error)))
                .inspect_err(|&code| {
                    let mut state = lock(&self.state);
                    (state.failure, state.is_untold) = (code, true);
                })
        });
        advance(outcome.err().unwrap_or(CL_COMPLETE));
        // Dropping the last reference to an object calls the application, so no lock may be held.
        drop(watched);
        let mut state = lock(&self.state);
        state.is_busy = false;
        state
    }

    /// The first command, with the launches that can share its wait. On the CPU device a wait costs
    /// nothing, and each event can end at once.
    fn count_together(&self, state: &State) -> usize {
        let is_ready = |command: &&Command| {
            matches!(command.work, Work::Launch(..))
                && !self.is_timed(command)
                && command.after.iter().all(|earlier| earlier.status() == CL_COMPLETE)
        };
        let most =
            if state.skips() || self.context.device.kind == "cpu" { 0 } else { MOST_TOGETHER };
        state.pending.iter().take(most).take_while(is_ready).count().max(1)
    }

    fn is_timed(&self, command: &Command) -> bool {
        self.is_profiled && command.progress.is_some()
    }

    fn perform(&self, commands: Vec<Command>) -> std::result::Result<(), Error> {
        let timed = commands[0].progress.clone().filter(|_| self.is_profiled);
        let (mut dispatches, mut kept) = (Vec::new(), Vec::new());
        for command in commands {
            match command.work {
                Work::Nothing => {}
                Work::Host(work) => work()?,
                Work::Launch(dispatch, memories) => {
                    dispatches.push(dispatch);
                    kept.push(memories);
                }
            }
        }
        let device = &self.context.device.runtime;
        match timed {
            _ if dispatches.is_empty() => Ok(()),
            None => device.dispatch_all(&dispatches),
            Some(progress) => {
                device.time_all(&dispatches).map(|time| progress.took(time.as_nanos() as u64))
            }
        }
    }
}
