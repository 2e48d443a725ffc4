//! The test double's queues and command buffers, which run only when the host waits for them.

use std::{
    cell::Cell,
    collections::{HashMap, VecDeque},
    mem,
    ops::Range,
    sync::{
        Arc, LazyLock, Mutex, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::Instant,
};

use super::{
    memory::{Heap, Memory, Span, User, new_number},
    role::Role,
    validation::{in_pool, require},
};
use crate::{metal::api::Failure, sync::lock};

const MOST_UNFINISHED: usize = 64;

/// One command. It gives up at the time that it is given.
pub type Command = Box<dyn FnOnce(Instant) -> Result<(), Failure> + Send>;

/// What stands for an `MTLCommandQueue`.
pub struct Queue {
    pub role: Arc<Role>,
    pub heap: Arc<Heap>,
    number: usize,
    unfinished: AtomicUsize,
    committed: Mutex<VecDeque<Arc<Shared>>>,
    running: Mutex<()>,
}

/// What stands for an `MTLCommandBuffer`.
pub struct Commands {
    shared: Arc<Shared>,
    is_polled: Cell<bool>,
}

struct Shared {
    queue: Arc<Queue>,
    user: User,
    recording: Mutex<Recording>,
    outcome: OnceLock<Outcome>,
}

#[derive(Default)]
struct Recording {
    is_committed: bool,
    has_encoder: bool,
    /// The commands of each group may run in any order.
    groups: Vec<Vec<Command>>,
    claimed: HashMap<usize, Arc<Memory>>,
    bytes: usize,
}

#[derive(Clone)]
pub struct Outcome {
    pub failure: Option<Failure>,
    pub time: Range<f64>,
}

/// What every kind of encoder has.
pub struct Encoder {
    shared: Arc<Shared>,
    has_ended: Cell<bool>,
}

impl Queue {
    pub fn new(role: &Arc<Role>, heap: &Arc<Heap>) -> Arc<Self> {
        let (role, heap, number) = (Arc::clone(role), Arc::clone(heap), new_number());
        let (unfinished, committed, running) = Default::default();
        Arc::new(Self { role, heap, number, unfinished, committed, running })
    }
}

impl Commands {
    pub fn new(queue: &Arc<Queue>) -> Self {
        let unfinished = queue.unfinished.fetch_add(1, Ordering::Relaxed);
        require!(
            unfinished < MOST_UNFINISHED,
            "a queue with {unfinished} unfinished command buffers blocks"
        );
        let user = User { commands: new_number(), queue: queue.number };
        let (recording, outcome) = Default::default();
        let shared = Arc::new(Shared { queue: Arc::clone(queue), user, recording, outcome });
        Self { shared, is_polled: false.into() }
    }

    pub fn begin_encoder(&self) -> Encoder {
        in_pool("an encoder");
        let mut recording = lock(&self.shared.recording);
        require!(!recording.is_committed, "a command buffer is encoded after its commit");
        require!(!recording.has_encoder, "an encoder is begun before the last has ended");
        recording.has_encoder = true;
        recording.groups.push(Vec::new());
        Encoder { shared: Arc::clone(&self.shared), has_ended: false.into() }
    }

    pub fn commit(&self) {
        let mut recording = lock(&self.shared.recording);
        require!(!recording.has_encoder, "a command buffer is committed with an open encoder");
        require!(!recording.is_committed, "a command buffer is committed twice");
        recording.is_committed = true;
        lock(&self.shared.queue.committed).push_back(Arc::clone(&self.shared));
    }

    /// Whether it has ended. A host that asks is waiting, so the first time starts it.
    pub fn poll(&self) -> bool {
        let has_ended = self.shared.outcome.get().is_some();
        if !has_ended && !self.is_polled.replace(true) {
            let shared = Arc::clone(&self.shared);
            thread::spawn(move || shared.run_in_turn());
        }
        has_ended
    }

    pub fn wait(&self) {
        let is_committed = lock(&self.shared.recording).is_committed;
        require!(is_committed, "the host waits for a command buffer that was not committed");
        self.shared.run_in_turn();
    }

    pub fn outcome(&self) -> Outcome {
        let outcome = self.shared.outcome.get();
        require!(outcome.is_some(), "the outcome of a command buffer is asked before its end");
        outcome.cloned().unwrap_or(Outcome { failure: None, time: 0.0..0.0 })
    }
}

impl Drop for Commands {
    fn drop(&mut self) {
        if !lock(&self.shared.recording).is_committed {
            self.shared.retire();
        }
    }
}

impl Shared {
    /// Runs the queue's command buffers up to this one.
    fn run_in_turn(&self) {
        let _running = lock(&self.queue.running);
        let next = || lock(&self.queue.committed).pop_front();
        while self.outcome.get().is_none()
            && let Some(first) = next()
        {
            first.run();
        }
    }

    fn run(&self) {
        static BOOT: LazyLock<Instant> = LazyLock::new(Instant::now);
        let (role, start) = (&self.queue.role, BOOT.elapsed().as_secs_f64());
        let (groups, bytes) = {
            let mut recording = lock(&self.recording);
            (mem::take(&mut recording.groups), recording.bytes)
        };
        let failure = if bytes > role.watchdog_bytes {
            let message = "Impacting Interactivity \
                           (0000000e:kIOGPUCommandBufferCallbackErrorImpactingInteractivity)";
            Some(Failure { code: 1, message: message.into() })
        } else {
            let deadline = Instant::now() + role.watchdog_time;
            let mut commands = groups.into_iter().flat_map(|group| group.into_iter().rev());
            commands.try_for_each(|command| command(deadline)).err()
        };
        self.retire();
        self.outcome.get_or_init(|| Outcome { failure, time: start..BOOT.elapsed().as_secs_f64() });
    }

    fn retire(&self) {
        let claimed = mem::take(&mut lock(&self.recording).claimed);
        claimed.values().for_each(|memory| memory.release(self.user));
        self.queue.unfinished.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Encoder {
    pub fn queue(&self) -> &Queue {
        &self.shared.queue
    }

    pub fn check_open(&self) {
        require!(!self.has_ended.get(), "an encoder is used after its end");
    }

    /// Adds a command that uses `spans`.
    pub fn add(&self, spans: &[Span], command: Command) {
        self.check_open();
        let mut recording = lock(&self.shared.recording);
        for span in spans {
            recording.claimed.insert(span.memory.number, Arc::clone(&span.memory));
            recording.bytes += span.range.len();
            span.claim(self.shared.user);
        }
        recording.groups.last_mut().expect("an encoder begins a group").push(command);
    }

    pub fn barrier(&self) {
        self.check_open();
        lock(&self.shared.recording).groups.push(Vec::new());
    }

    pub fn end(&self) {
        self.check_open();
        self.has_ended.set(true);
        lock(&self.shared.recording).has_encoder = false;
    }
}

impl Drop for Encoder {
    fn drop(&mut self) {
        require!(self.has_ended.get(), "an encoder is released before its end");
    }
}
