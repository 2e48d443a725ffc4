//! Lets calls take turns at the buffers that they share, with each other and with the host.

use std::{
    ops::Range,
    sync::{
        Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use super::Storage;
use crate::{Device, Error, order::Line, sync::lock};

/// Memory that the caller keeps between calls.
pub struct Kept {
    /// Taken when the caller gives it up.
    storage: Mutex<Option<Storage>>,
    pub size: usize,
    access: RwLock<()>,
    /// What the host has mapped.
    mapped: Mutex<Vec<Span>>,
    /// Whether it has ever mapped any. The turns order this with the calls that ask.
    was_mapped: AtomicBool,
    pub line: Line,
    pub device: Device,
}

/// One use of some bytes of a buffer.
#[derive(Clone, PartialEq)]
pub struct Span {
    pub bytes: Range<usize>,
    pub writes: bool,
}

impl Span {
    fn conflicts(&self, other: &Self) -> bool {
        (self.writes || other.writes)
            && self.bytes.start.max(other.bytes.start) < self.bytes.end.min(other.bytes.end)
    }

    /// A GPU may write a part of a word by writing all of it.
    fn in_whole_words(&self) -> Self {
        let Range { start, end } = self.bytes;
        let is_widened = self.writes && start < end;
        let bytes = if is_widened { start / 4 * 4..end.next_multiple_of(4) } else { start..end };
        Self { bytes, writes: self.writes }
    }
}

impl Kept {
    pub fn new(storage: Storage, device: Device) -> Self {
        let (size, (access, mapped, was_mapped, line)) = (storage.len(), Default::default());
        Self { storage: Some(storage).into(), size, access, mapped, was_mapped, line, device }
    }

    /// The memory, for a call whose turn it is.
    pub fn storage(&self) -> Result<Storage, Error> {
        let gone = || Error::Value("the buffer was given up to an earlier call".into());
        lock(&self.storage).clone().ok_or_else(gone)
    }

    /// Leaves the memory to a call that has the turn to write it.
    pub fn give_up(&self) {
        lock(&self.storage).take();
    }

    /// Reserves `span` for the host, which has the turn to write.
    pub fn map(&self, span: Span) -> Result<(), Error> {
        self.check_unmapped(&span)?;
        lock(&self.mapped).push(span);
        self.was_mapped.store(true, Relaxed);
        Ok(())
    }

    pub fn unmap(&self, span: &Span) {
        let mut mapped = lock(&self.mapped);
        if let Some(index) = mapped.iter().position(|other| other == span) {
            mapped.swap_remove(index);
        }
    }

    fn check_unmapped(&self, span: &Span) -> Result<(), Error> {
        if !self.was_mapped.load(Relaxed) {
            return Ok(());
        }
        let mapped = lock(&self.mapped);
        let found = mapped.iter().find(|other| other.conflicts(span));
        found
            .map_or(Ok(()), |it| Err(Error::Mapped { offset: it.bytes.start, len: it.bytes.len() }))
    }
}

/// The buffers of one call, with each use of them.
#[derive(Default)]
pub struct Uses(Vec<(Arc<Kept>, Span)>);

/// The right to use the buffers of a [`Uses`].
pub type Turn<'a> = (Vec<RwLockReadGuard<'a, ()>>, Vec<RwLockWriteGuard<'a, ()>>);

impl Uses {
    pub fn of(buffer: &Arc<Kept>, span: Span) -> Self {
        Self(vec![(Arc::clone(buffer), span)])
    }

    pub fn with_capacity(count: usize) -> Self {
        Self(Vec::with_capacity(count))
    }

    /// The turn to write `buffer`, whatever is mapped of it.
    pub fn alone_at(buffer: &Arc<Kept>) -> Self {
        Self::of(buffer, Span { bytes: 0..0, writes: true })
    }

    /// Adds a buffer for a call on `device`, or says what is wrong with it.
    pub fn add(&mut self, device: &Device, buffer: &Arc<Kept>, span: Span) -> Result<(), String> {
        if !device.is(&buffer.device) {
            return Err("its buffer belongs to another device".into());
        }
        self.0.push((Arc::clone(buffer), span));
        Ok(())
    }

    /// The memory that the call may write, and which bytes of it.
    pub fn written(&self) -> impl Iterator<Item = (Storage, Range<usize>)> {
        let written = self.0.iter().filter(|(_, span)| span.writes);
        written.filter_map(|(buffer, span)| Some((buffer.storage().ok()?, span.bytes.clone())))
    }

    /// Waits for the buffers, and refuses those that the host has mapped.
    pub fn wait(&self) -> Result<Turn<'_>, Error> {
        // Calls take buffers in the order of their addresses, so that no two wait for each other.
        let mut ordered = Vec::from_iter(&self.0);
        ordered.sort_by_key(|(buffer, _)| Arc::as_ptr(buffer));
        let (mut shared, mut sole) = (Vec::with_capacity(ordered.len()), Vec::new());
        for uses in ordered.chunk_by(|(a, _), (b, _)| Arc::ptr_eq(a, b)) {
            let buffer = &uses[0].0;
            if uses.iter().any(|(_, span)| span.writes) {
                sole.push(buffer.access.write().unwrap_or_else(PoisonError::into_inner));
            } else {
                shared.push(buffer.access.read().unwrap_or_else(PoisonError::into_inner));
            }
            uses.iter().try_for_each(|(_, span)| buffer.check_unmapped(&span.in_whole_words()))?;
        }
        Ok((shared, sole))
    }
}
