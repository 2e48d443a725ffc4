//! Work that is started, and runs on a thread of the device's while the caller goes on.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::{Arc, Mutex},
};

use crate::{
    Buffer, Device, Error, Event, Grid, Module, Outcome, RunOptions, Trigger, Value,
    event::Failure,
    order::{self, Claims, IS_IN_COMMAND, Predecessors},
    sync::lock,
};

/// Any work on a device, with what it uses and what it waits for.
///
/// Commands that share a buffer or a module's state run in the order of their starts, unless both
/// only read. A method that waits, such as [`Buffer::read`], comes after them in the same way. Other
/// commands may run at once.
///
/// If one fails, those that follow it by an event are skipped, with [`Error::Skipped`]. So is
/// whatever uses what it may have written, until the caller has been given the error.
///
/// ```
/// use mtlc_runtime::{Buffer, Command, Device};
///
/// let device = Device::open("cpu")?;
/// let (source, target) = (Buffer::with_bytes(&device, &[1, 2])?, Buffer::zeroed(&device, 2)?);
/// let command = Command::new(&device).reading(&source).writing(&target);
/// let copied = command.start(move || target.copy_from(&source))?;
/// copied.wait()?;
/// # Ok::<(), mtlc_runtime::Error>(())
/// ```
#[must_use]
pub struct Command {
    device: Device,
    claims: Claims,
    after: Vec<Event>,
}

/// A command that was started, and what it will give. Dropping it stops nothing.
pub struct Pending<T> {
    event: Event,
    output: Arc<Mutex<Option<T>>>,
}

/// What a call that was started gives: its outcome, and its arguments as it left them.
pub type Finished = (Outcome, Vec<Value>);

impl Command {
    /// A command that uses nothing and waits for nothing.
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), claims: Claims::default(), after: Vec::new() }
    }

    /// Also waits for these events, which may be of any device.
    pub fn after(mut self, events: &[Event]) -> Self {
        self.after.extend_from_slice(events);
        self
    }

    /// Also reads `buffer`.
    pub fn reading(mut self, buffer: &Buffer) -> Self {
        self.claims.add(&buffer.kept.line, false);
        self
    }

    /// Also writes `buffer`, and may read it.
    pub fn writing(mut self, buffer: &Buffer) -> Self {
        self.claims.add(&buffer.kept.line, true);
        self
    }

    /// Also uses what [`Module::call`] uses with these arguments.
    pub fn calling(
        mut self,
        module: &Module,
        function: &str,
        arguments: &[Value],
    ) -> Result<Self, Error> {
        module.claim_for_call(module.program().function(function)?, arguments, &mut self.claims);
        Ok(self)
    }

    /// Also uses what [`Module::dispatch`] uses with these arguments.
    pub fn dispatching(
        mut self,
        module: &Module,
        kernel: &str,
        arguments: &[Value],
    ) -> Result<Self, Error> {
        let index = module.program().kernel_index(kernel)?;
        module.claim_for_dispatch(index, arguments, &mut self.claims);
        Ok(self)
    }

    /// Returns at once, and has `work` run when its turn has come. It may use the runtime's methods
    /// that wait, on the buffers and modules that this command names.
    pub fn start<T: Send + 'static>(
        self,
        work: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> Result<Pending<T>, Error> {
        let Self { device, claims, after } = self;
        device.workers().open()?;
        let (event, trigger) = Event::manual();
        let before = claims.enter(&event, &after);
        lock(device.started()).add(&event);

        let output = Arc::new(Mutex::new(None));
        let place = Arc::clone(&output);
        let work = Box::new(move || work().map(|value| *lock(&place) = Some(value)));
        let awaited = Vec::from_iter(before.events().filter(|it| !it.is_done()).cloned());
        let waiting = Arc::new(Waiting(Some(Job { device, before, work, trigger }).into()));
        for earlier in awaited {
            let waiting = Arc::clone(&waiting);
            earlier.precede(move || drop(waiting));
        }
        Ok(Pending { event, output })
    }
}

struct Job {
    device: Device,
    before: Predecessors,
    work: Box<dyn FnOnce() -> Result<(), Error> + Send>,
    trigger: Trigger,
}

/// Each predecessor holds a reference until it ends, and the last one hands the job to a thread.
struct Waiting(Mutex<Option<Job>>);

impl Drop for Waiting {
    fn drop(&mut self) {
        if let Some(job) = lock(&self.0).take() {
            job.device.clone().workers().run(move || job.run());
        }
    }
}

impl Job {
    fn run(self) -> (Trigger, Option<Failure>) {
        let Self { device, before, work, trigger } = self;
        trigger.begin();
        IS_IN_COMMAND.set(true);
        let attempt = move || before.failure().or_else(|| work().err().map(Failure::new));
        let failure = panic::catch_unwind(AssertUnwindSafe(attempt))
            .unwrap_or_else(|panic| Some(Failure::new(Error::from_panic(&*panic))));
        IS_IN_COMMAND.set(false);
        // Whoever sees the end finds the command's memory and device released.
        drop(device);
        (trigger, failure)
    }
}

impl<T> Pending<T> {
    /// The command's end.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Waits for the command, and gives what it gave.
    pub fn wait(self) -> Result<T, Error> {
        self.event.wait()?;
        Ok(lock(&self.output).take().expect("a command that succeeds has an output"))
    }
}

impl Module {
    /// Starts [`call`](Self::call) as a [`Command`] that also waits for the events `after`. Only an
    /// unknown name is an error at once.
    pub fn start_call(
        &self,
        function: &str,
        mut arguments: Vec<Value>,
        options: &RunOptions,
        after: &[Event],
    ) -> Result<Pending<Finished>, Error> {
        let command = Command::new(self.device()).calling(self, function, &arguments)?;
        let (module, function, options) = (self.clone(), function.to_owned(), options.clone());
        let call = move || Ok((module.call(&function, &mut arguments, &options)?, arguments));
        command.after(after).start(call)
    }

    /// Likewise for [`dispatch`](Self::dispatch).
    pub fn start_dispatch(
        &self,
        kernel: &str,
        mut arguments: Vec<Value>,
        grid: Grid,
        options: &RunOptions,
        after: &[Event],
    ) -> Result<Pending<Finished>, Error> {
        let command = Command::new(self.device()).dispatching(self, kernel, &arguments)?;
        let (module, kernel, options) = (self.clone(), kernel.to_owned(), options.clone());
        let run =
            move || Ok((module.dispatch(&kernel, &mut arguments, grid, &options)?, arguments));
        command.after(after).start(run)
    }
}

impl Device {
    /// Waits for every command that has been started, and gives the first error among them that the
    /// caller has not been given yet. A command must not call this.
    pub fn finish(&self) -> Result<(), Error> {
        let (events, mut outcome) = (lock(self.started()).events(), Ok(()));
        for event in events {
            event.wait_quietly(None)?;
            if order::is_unreported(&event) {
                outcome = outcome.and(event.wait());
            }
        }
        outcome
    }
}
