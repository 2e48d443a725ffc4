//! The memory that a plan's variables refer to, and when an update may overwrite it.
//!
//! The compiler ends each reference as early as it can, and the count of those that are left decides.
//! So a reference that it keeps by mistake costs a copy, and never a wrong result.

use std::{borrow::Cow, cell::Cell, rc::Rc};

use mtlc_format::plan::{self, LITERAL_BYTES};

use super::Run;
use crate::{Error, log, session::Storage};

/// What a variable refers to.
#[derive(Clone)]
pub(super) enum Reference<'a> {
    /// Memory that the caller has and the call only reads. Weights may be hundreds of arguments,
    /// which this spares an allocation each before the device can start.
    Lent(&'a Storage),
    Counted(Rc<Held<'a>>),
}

impl<'a> Reference<'a> {
    pub fn storage(&self) -> &Storage {
        match self {
            Self::Lent(storage) => storage,
            Self::Counted(held) => &held.storage,
        }
    }

    pub fn held(&self) -> Cow<'_, Rc<Held<'a>>> {
        match self {
            Self::Lent(storage) => {
                Cow::Owned(Rc::new(Held::new(Storage::clone(storage), Owner::Other)))
            }
            Self::Counted(held) => Cow::Borrowed(held),
        }
    }
}

impl<'a> From<Held<'a>> for Reference<'a> {
    fn from(held: Held<'a>) -> Self {
        Self::Counted(Rc::new(held))
    }
}

/// One array. All variables that refer to it share one `Rc`.
pub(super) struct Held<'a> {
    pub storage: Storage,
    pub owner: Owner<'a>,
    /// The bytes of a small tensor that the host has too, so that it need not wait to read them.
    pub known: Option<Box<[u8]>>,
}

#[derive(Clone, Copy)]
pub(super) enum Owner<'a> {
    /// Nothing outside the call will look at it again.
    Call,
    /// The call is to replace this state. If it fails, the first `len` bytes are the state still,
    /// unless they were overwritten.
    State { len: usize, is_overwritten: &'a Cell<bool> },
    /// The caller or the module.
    Other,
}

impl<'a> Held<'a> {
    pub fn new(storage: Storage, owner: Owner<'a>) -> Self {
        Self { storage, owner, known: None }
    }

    /// Notes that it is a tensor which holds `bytes`.
    pub fn with_bytes(self, bytes: &[u8]) -> Self {
        let is_kept = bytes.len() == self.storage.len() && bytes.len() <= LITERAL_BYTES;
        Self { known: is_kept.then(|| bytes.into()), ..self }
    }

    /// Whether whoever has this reference may do anything with the memory.
    pub fn is_free(self: &Rc<Self>) -> bool {
        Rc::strong_count(self) == 1 && !matches!(self.owner, Owner::Other)
    }
}

impl Run<'_> {
    /// Gives `buffer` memory of `len` bytes that may be overwritten after the first `kept`.
    pub(super) fn update(
        &mut self,
        buffer: plan::Buffer,
        len: usize,
        kept: usize,
    ) -> Result<(), Error> {
        let old = self.held(buffer)?;
        self.session.clear_stale(&old.storage)?;
        let new = match old.storage.resized(len).filter(|_| old.is_free()) {
            Some(storage) => {
                if let Owner::State { len, is_overwritten } = old.owner {
                    is_overwritten.set(is_overwritten.get() || kept < len);
                }
                Held::new(storage, old.owner)
            }
            None => {
                log::trace(format_args!("copying {} bytes for an update", old.storage.len()));
                let storage = match len == old.storage.len() {
                    true => self.session.duplicate(&old.storage)?,
                    false => self.session.with_room(&old.storage, len)?,
                };
                Held::new(storage, Owner::Call)
            }
        };
        self.hold(buffer, new);
        Ok(())
    }
}
