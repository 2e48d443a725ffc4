//! What outlasts a call: the state of one instance of a module, and the constants of all.

use std::{cell::Cell, collections::HashMap};

use crate::{Error, Number, session::Storage};

/// The value of one global.
#[derive(Clone)]
pub enum Content {
    Scalar(Number),
    /// No other global, and no buffer of the caller, has its memory.
    Array {
        storage: Storage,
        shape: Vec<u64>,
        /// Its bytes, if the host is to read them.
        known: Option<Box<[u8]>>,
    },
}

/// The values of the mutable globals.
#[derive(Default)]
pub struct State {
    /// By the name of their initializer, once that has run.
    pub contents: HashMap<String, Vec<Content>>,
    /// Set while a call has overwritten some of them and has not succeeded.
    pub is_overwritten: Cell<bool>,
    /// Why that call failed.
    cause: Option<String>,
}

impl State {
    pub fn holding(contents: HashMap<String, Vec<Content>>) -> Self {
        Self { contents, ..Self::default() }
    }

    /// Refuses state that is lost.
    pub fn check(&self) -> Result<(), Error> {
        let cause = || self.cause.clone().unwrap_or_else(|| "it was interrupted".into());
        if self.is_overwritten.get() { Err(Error::StateLost { cause: cause() }) } else { Ok(()) }
    }

    /// What to report of a call that failed with `error`.
    pub fn after_failure(&mut self, error: Error) -> Error {
        if self.is_overwritten.get() {
            self.cause = Some(error.to_string());
        }
        self.check().err().unwrap_or(error)
    }
}
