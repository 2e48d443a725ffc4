//! Lets calls take turns at the buffers that they share.

use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::Storage;
use crate::{Device, Error, sync::lock};

/// Memory that the caller keeps between calls.
pub struct Kept {
    /// Taken when the caller gives it up.
    storage: Mutex<Option<Storage>>,
    pub size: usize,
    access: RwLock<()>,
    pub device: Device,
}

impl Kept {
    pub fn new(storage: Storage, device: Device) -> Self {
        let (size, access) = (storage.len(), RwLock::default());
        Self { storage: Some(storage).into(), size, access, device }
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
}

/// The buffers of one call, each once and with whether the call may write it. They are in the
/// order of their addresses, so that no two calls wait for each other.
#[derive(Default)]
pub struct Uses(Vec<(Arc<Kept>, bool)>);

/// The right to use the buffers of a [`Uses`].
pub type Turn<'a> = (Vec<RwLockReadGuard<'a, ()>>, Vec<RwLockWriteGuard<'a, ()>>);

impl Uses {
    pub fn of(buffer: &Arc<Kept>, writes: bool) -> Self {
        Self(vec![(Arc::clone(buffer), writes)])
    }

    /// Adds a buffer for a call on `device`, or says what is wrong with it.
    pub fn add(&mut self, device: &Device, buffer: &Arc<Kept>, writes: bool) -> Result<(), String> {
        if !device.is(&buffer.device) {
            return Err("its buffer belongs to another device".into());
        }
        match self.0.binary_search_by_key(&Arc::as_ptr(buffer), |(one, _)| Arc::as_ptr(one)) {
            Ok(index) => self.0[index].1 |= writes,
            Err(index) => self.0.insert(index, (buffer.clone(), writes)),
        }
        Ok(())
    }

    /// The memory that the call may write.
    pub fn written(&self) -> impl Iterator<Item = Storage> {
        self.0.iter().filter(|(_, writes)| *writes).flat_map(|(buffer, _)| buffer.storage())
    }

    pub fn wait(&self) -> Turn<'_> {
        let (mut shared, mut sole) = Turn::default();
        for (buffer, writes) in &self.0 {
            if *writes {
                sole.push(buffer.access.write().unwrap_or_else(PoisonError::into_inner));
            } else {
                shared.push(buffer.access.read().unwrap_or_else(PoisonError::into_inner));
            }
        }
        (shared, sole)
    }
}
