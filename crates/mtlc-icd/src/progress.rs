//! How far one command or user event has come.

use std::sync::{Condvar, Mutex, PoisonError};

use opencl_sys::{CL_COMPLETE, CL_QUEUED, cl_int};

use crate::{ffi::lock, system};

type Listener = Box<dyn FnOnce(cl_int) + Send>;

pub struct Progress {
    state: Mutex<State>,
    ended: Condvar,
}

struct State {
    /// It counts down from `CL_QUEUED` to `CL_COMPLETE`, or below that for an error.
    status: cl_int,
    /// When it reached each status, in that order.
    times: [u64; 4],
    /// Each with the status that it waits for.
    listeners: Vec<(cl_int, Listener)>,
    is_awaited: bool,
}

impl Progress {
    pub fn new(status: cl_int) -> Self {
        let times = [system::now(); 4];
        let state = State { status, times, listeners: Vec::new(), is_awaited: false };
        Self { state: state.into(), ended: Condvar::new() }
    }

    pub fn status(&self) -> cl_int {
        lock(&self.state).status
    }

    /// When it was queued, submitted, started and ended.
    pub fn times(&self) -> [u64; 4] {
        lock(&self.state).times
    }

    /// Says that the device itself took only this many nanoseconds since the start.
    pub fn took(&self, nanoseconds: u64) {
        let start = &mut lock(&self.state).times[2];
        *start = system::now().saturating_sub(nanoseconds).max(*start);
    }

    /// Moves on to `status` and calls the listeners, unless it has ended. Says whether it had not.
    pub fn advance(&self, status: cl_int) -> bool {
        let mut state = lock(&self.state);
        if state.status <= CL_COMPLETE {
            return false;
        }
        let place = |status: cl_int| (CL_QUEUED - status.max(CL_COMPLETE)) as usize;
        let reached = place(state.status);
        state.times[reached + 1..].fill(system::now());
        state.status = status;
        let mut due = Vec::from_iter(state.listeners.extract_if(.., |it| status <= it.0));
        let wakes = status <= CL_COMPLETE && state.is_awaited;
        drop(state);
        due.sort_by_key(|(wanted, _)| place(*wanted));
        if wakes {
            self.ended.notify_all();
        }
        due.into_iter().for_each(|(wanted, listener)| listener(reported(wanted, status)));
        true
    }

    /// Calls `listener` once it has reached `wanted`, which may be now.
    pub fn listen(&self, wanted: cl_int, listener: impl FnOnce(cl_int) + Send + 'static) {
        let mut state = lock(&self.state);
        if state.status > wanted {
            return state.listeners.push((wanted, Box::new(listener)));
        }
        let status = state.status;
        drop(state);
        listener(reported(wanted, status));
    }

    pub fn has_listeners(&self) -> bool {
        !lock(&self.state).listeners.is_empty()
    }

    /// Waits for the end, and gives the last status.
    pub fn wait(&self) -> cl_int {
        let mut state = lock(&self.state);
        state.is_awaited = true;
        let state = self.ended.wait_while(state, |state| state.status > CL_COMPLETE);
        state.unwrap_or_else(PoisonError::into_inner).status
    }
}

/// A listener is told the status that it asked for, or else the error.
fn reported(wanted: cl_int, status: cl_int) -> cl_int {
    if status < CL_COMPLETE { status } else { wanted }
}
