//! Waiting for commands.

use std::{
    ffi::{c_int, c_void},
    sync::{Mutex, PoisonError},
    time::Duration,
};

use mtlc_runtime::{Error, Pending, Trigger, Value};

use crate::{
    call::Results,
    handles::Device,
    options::duration,
    pointer::{give, release, required, store},
    status::{Failure, Status, guard},
};

pub struct Event {
    pub inner: mtlc_runtime::Event,
    /// A command has this until its results are taken.
    command: Mutex<Option<Pending<Vec<Value>>>>,
    /// An event of the host's has this until it is signalled.
    trigger: Mutex<Option<Trigger>>,
}

pub type Callback = unsafe extern "C" fn(Status, *mut c_void);

/// A pointer that the caller has given for use on another thread.
pub struct Lent(*mut c_void);

// SAFETY: The header says of each such pointer that another thread uses it.
unsafe impl Send for Lent {}

impl Lent {
    pub fn new(pointer: *mut c_void) -> Self {
        Self(pointer)
    }

    pub fn get(self) -> *mut c_void {
        self.0
    }
}

impl Event {
    pub fn of(command: Pending<Vec<Value>>) -> Self {
        let inner = command.event().clone();
        Self { inner, command: Some(command).into(), trigger: Mutex::default() }
    }
}

fn take<T>(place: &Mutex<Option<T>>, refusal: &str) -> Result<T, Failure> {
    let taken = place.lock().unwrap_or_else(PoisonError::into_inner).take();
    taken.ok_or_else(|| Failure::usage(refusal.into()))
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_event_wait(event: Option<&Event>) -> Status {
    guard(|| Ok(required(event, "event")?.inner.wait()?))
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_event_results(
    event: Option<&Event>,
    results: Option<&mut *mut Results>,
) -> Status {
    give(results, "results", || {
        let Event { inner, command, .. } = required(event, "event")?;
        inner.wait()?;
        let refusal = "the event's results have been taken, or it is no command's";
        Ok(Results::new(take(command, refusal)?.wait()?))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_event_poll(
    event: Option<&Event>,
    seconds: f64,
    has_ended: *mut c_int,
) -> Status {
    guard(|| {
        let found = required(event, "event")?.inner.ends_within(duration(seconds, "seconds")?);
        // SAFETY: The crate's contract.
        unsafe { store(has_ended, found.into(), "has_ended") }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_event_times(
    event: Option<&Event>,
    waited: *mut f64,
    ran: *mut f64,
) -> Status {
    guard(|| {
        let event = &required(event, "event")?.inner;
        event.ends_within(Duration::MAX);
        let times = event.times().expect("it has ended");
        // SAFETY: The crate's contract.
        unsafe {
            store(waited, (times.began - times.queued).as_secs_f64(), "waited")?;
            store(ran, (times.ended - times.began).as_secs_f64(), "ran")
        }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_event_on_done(
    event: Option<&Event>,
    callback: Option<Callback>,
    context: *mut c_void,
) -> Status {
    guard(|| {
        let (callback, context) = (required(callback, "callback")?, Lent::new(context));
        // The callback may release the handle.
        required(event, "event")?.inner.clone().on_done(move |outcome| {
            let status = guard(|| Ok(outcome?));
            // SAFETY: The crate's contract.
            unsafe { callback(status, context.get()) };
        });
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_event_create(event: Option<&mut *mut Event>) -> Status {
    give(event, "event", || {
        let (inner, trigger) = mtlc_runtime::Event::manual();
        Ok(Event { inner, command: Mutex::default(), trigger: Some(trigger).into() })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_event_signal(event: Option<&Event>, succeeded: c_int) -> Status {
    guard(|| {
        let refusal = "the event has been signalled, or is not from mtlc_event_create";
        let trigger = take(&required(event, "event")?.trigger, refusal)?;
        trigger.end(if succeeded != 0 { Ok(()) } else { Err(Error::Interrupted) });
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_event_release(event: Option<Box<Event>>) {
    release(event);
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_device_finish(device: Option<&Device>) -> Status {
    guard(|| Ok(required(device, "device")?.inner.finish()?))
}
