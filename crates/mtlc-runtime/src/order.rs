//! Which of the started commands a later command, or a call that waits, must follow.
//!
//! Commands that share a buffer or state take effect in the order of their starts, unless both only
//! read. One that follows a failed writer is skipped, unless the caller knew of the failure when it
//! started the command. So no one takes what a failed command left for a result.

use std::{
    cell::Cell,
    mem,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use crate::{
    Error, Event, Interrupt,
    event::{Failure, Moment},
    sync::lock,
};

/// Until a command is started, calls have nothing to look for.
static HAS_COMMANDS: AtomicBool = AtomicBool::new(false);
/// Held while a command enters its lines, or two could each be ahead in one.
static ENTERING: Mutex<()> = Mutex::new(());

thread_local! {
    /// Whether this thread runs a command, which has waited for all that it follows. The calls that
    /// it makes must not wait for the commands that follow it.
    pub static IS_IN_COMMAND: Cell<bool> = const { Cell::new(false) };
}

/// The started commands that use one buffer, or one instance's state.
#[derive(Clone, Default)]
pub struct Line(Arc<Mutex<Users>>);

#[derive(Default)]
struct Users {
    writer: Option<Event>,
    /// Those since the writer.
    readers: Vec<Event>,
}

/// What one command or call uses, each with whether it may write it.
#[derive(Default)]
pub struct Claims(Vec<(Line, bool)>);

/// What becomes of a command whose predecessor fails.
#[derive(Clone, Copy)]
enum Bond {
    Runs,
    SkippedUnlessReported,
    Skipped,
}

/// All that must end before one command or call.
pub struct Predecessors {
    events: Vec<(Event, Bond)>,
    start: Moment,
}

/// Waits for the commands that a call must follow. `claim` says what the call uses.
pub fn follow(interrupt: Option<&Interrupt>, claim: impl FnOnce(&mut Claims)) -> Result<(), Error> {
    if !HAS_COMMANDS.load(SeqCst) || IS_IN_COMMAND.get() {
        return Ok(());
    }
    let mut claims = Claims::default();
    claim(&mut claims);
    let before = claims.predecessors(&[]);
    before.events().try_for_each(|event| event.wait_quietly(interrupt))?;
    before.failure().map_or(Ok(()), |failure| Err(failure.report()))
}

impl Line {
    /// Waits for the last writer, whose failure then skips nothing: what it left is discarded.
    pub fn start_afresh(&self) {
        let writer = lock(&self.0).writer.clone().filter(|_| !IS_IN_COMMAND.get());
        if writer.is_some_and(|writer| writer.wait_quietly(None).is_ok()) {
            lock(&self.0).writer.take_if(|writer| writer.is_done());
        }
    }
}

impl Claims {
    pub fn add(&mut self, line: &Line, writes: bool) {
        self.0.push((line.clone(), writes));
    }

    /// Puts the command that ends with `event` last in each line.
    pub fn enter(&self, event: &Event, after: &[Event]) -> Predecessors {
        HAS_COMMANDS.store(true, SeqCst);
        let _entering = lock(&ENTERING);
        let before = self.predecessors(after);
        for (line, writes) in &self.0 {
            let mut users = lock(&line.0);
            if *writes {
                *users = Users { writer: Some(event.clone()), readers: Vec::new() };
            } else {
                push_pruning(&mut users.readers, event, |reader| !reader.is_done());
            }
        }
        before
    }

    fn predecessors(&self, after: &[Event]) -> Predecessors {
        let mut events = Vec::from_iter(after.iter().map(|event| (event.clone(), Bond::Skipped)));
        for (line, writes) in &self.0 {
            let users = lock(&line.0);
            events.extend(users.writer.clone().map(|event| (event, Bond::SkippedUnlessReported)));
            if *writes {
                events.extend(users.readers.iter().map(|event| (event.clone(), Bond::Runs)));
            }
        }
        Predecessors { events, start: Moment::now() }
    }
}

impl Predecessors {
    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.events.iter().map(|(event, _)| event)
    }

    /// Why the command is skipped, if it is. They have all ended.
    pub fn failure(&self) -> Option<Failure> {
        let skips = |(event, bond): &(Event, Bond)| {
            event.failure().filter(|failure| match bond {
                Bond::Runs => false,
                Bond::SkippedUnlessReported => !failure.was_reported_before(self.start),
                Bond::Skipped => true,
            })
        };
        self.events.iter().find_map(skips).map(Failure::inherited)
    }
}

/// The commands of one device that have not ended, and the first failure that no one knows of.
#[derive(Default)]
pub struct Started(Vec<Event>);

impl Started {
    pub fn add(&mut self, event: &Event) {
        let mut has_failure = false;
        push_pruning(&mut self.0, event, |other| {
            !other.is_done() || (is_unreported(other) && !mem::replace(&mut has_failure, true))
        });
    }

    pub fn events(&self) -> Vec<Event> {
        self.0.clone()
    }
}

/// Whether `event` has failed, and the caller has not been told.
pub fn is_unreported(event: &Event) -> bool {
    event.failure().is_some_and(|failure| !failure.was_reported_before(Moment::now()))
}

/// Adds `event`, and drops those that are not kept. That takes constant time on average.
fn push_pruning(events: &mut Vec<Event>, event: &Event, is_kept: impl FnMut(&Event) -> bool) {
    if events.len() == events.capacity() {
        events.retain(is_kept);
        events.reserve(events.len());
    }
    events.push(event.clone());
}
