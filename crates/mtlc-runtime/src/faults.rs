//! The word in device memory in which the kernels of one call record a failed check.
//!
//! Each dispatch that has checks gets the next few numbers, and a thread lowers the word to the
//! number of its check. So the word names the earliest dispatch that failed, and its first check.

use crate::{
    Error,
    session::{Session, Storage},
};

/// With this many numbers given out, the word is read so that they can start again.
const MOST_NUMBERS: usize = 1 << 20;

#[derive(Clone, Default)]
pub struct Faults<'a> {
    word: Option<Storage>,
    /// The message for each number that was given out since the word was last read.
    messages: Vec<&'a str>,
}

impl<'a> Faults<'a> {
    /// The first binding and the first constant of a dispatch whose checks have `messages`, if it
    /// has any.
    pub fn arguments(
        &mut self,
        session: &Session<'_>,
        messages: &'a [String],
    ) -> Result<Option<(Storage, u32)>, Error> {
        if messages.is_empty() {
            return Ok(None);
        }
        let word = match self.word.clone() {
            Some(word) => word,
            None => self.word.insert(session.upload(&u32::MAX.to_le_bytes())?).clone(),
        };
        let first = self.messages.len() as u32;
        self.messages.extend(messages.iter().map(String::as_str));
        Ok(Some((word, first)))
    }

    /// `outcome`, unless a check has failed before. That is then the cause of any other error.
    pub fn conclude<T>(
        &mut self,
        session: &Session<'_>,
        name: &str,
        outcome: Result<T, Error>,
    ) -> Result<T, Error> {
        match outcome {
            // The device may still be busy.
            Err(error @ Error::Timeout { .. }) => Err(error),
            Err(error) => match self.check(session, name) {
                Err(cause @ Error::Stopped { .. }) => Err(cause),
                _ => Err(error),
            },
            Ok(value) => self.check(session, name).map(|()| value),
        }
    }

    /// Whether a loop has gone on for so long that the word should be read.
    pub fn is_overdue(&self) -> bool {
        self.messages.len() > MOST_NUMBERS
    }

    /// Waits for the dispatches with checks, if there were any, and fails if one of those did.
    pub fn check(&mut self, session: &Session<'_>, name: &str) -> Result<(), Error> {
        let Some(word) = self.word.as_ref().filter(|_| !self.messages.is_empty()) else {
            return Ok(());
        };
        let mut number = [0; 4];
        session.read_into(word, 0, &mut number)?;
        match std::mem::take(&mut self.messages).get(u32::from_le_bytes(number) as usize) {
            Some(message) => Err(Error::assertion(name, message)),
            None => Ok(()),
        }
    }
}
