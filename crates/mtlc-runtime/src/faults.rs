//! The word in device memory in which the kernels of one call record a failed check.
//!
//! Each dispatch that has checks gets the next few numbers, and a thread lowers the word to the
//! number of its check. So the word names the earliest dispatch that failed, and its first check,
//! in whatever order they run.

use std::sync::Mutex;

use crate::{
    Error,
    session::{Session, Storage},
    sync::lock,
};

/// With this many numbers given out, the word is read so that they can start again.
const MOST_NUMBERS: usize = 1 << 20;

/// Words that no kernel has lowered. A call that takes one need not write it first.
#[derive(Default)]
pub struct CleanWords(Mutex<Vec<Storage>>);

#[derive(Clone)]
pub struct Faults<'a> {
    session: &'a Session<'a>,
    clean_words: &'a CleanWords,
    /// The function or kernel that is called.
    name: &'a str,
    word: Option<Storage>,
    /// The message for each number that was given out since the word was last read.
    messages: Vec<&'a str>,
}

impl<'a> Faults<'a> {
    pub fn new(session: &'a Session<'a>, clean_words: &'a CleanWords, name: &'a str) -> Self {
        Self { session, clean_words, name, word: None, messages: Vec::new() }
    }

    /// The first binding and the first constant of a dispatch whose checks have `messages`, if it
    /// has any.
    pub fn arguments(&mut self, messages: &'a [String]) -> Result<Option<(Storage, u32)>, Error> {
        if messages.is_empty() {
            return Ok(None);
        }
        if self.messages.len() > MOST_NUMBERS {
            self.check()?;
        }
        let known = self.word.take().or_else(|| lock(&self.clean_words.0).pop());
        let upload = || self.session.upload(&[u8::MAX; 4]).map(Storage::combined_atomically);
        let word = known.map_or_else(upload, Ok)?;
        let first = self.messages.len() as u32;
        self.messages.extend(messages.iter().map(String::as_str));
        Ok(Some((self.word.insert(word).clone(), first)))
    }

    /// Reads from each storage at its offset, unless a check has failed. It costs no further wait to
    /// find that out.
    pub fn read<'r>(
        &mut self,
        reads: impl IntoIterator<Item = (&'r Storage, usize, &'r mut [u8])>,
    ) -> Result<(), Error> {
        let Some(word) = self.word.as_ref().filter(|_| !self.messages.is_empty()) else {
            return self.session.read_all(reads);
        };
        let mut number = [0; 4];
        let reads = reads.into_iter().map(|(storage, offset, to)| (storage, offset, &mut *to));
        self.session.read_all(reads.chain([(word, 0, &mut number[..])]))?;
        match std::mem::take(&mut self.messages).get(u32::from_le_bytes(number) as usize) {
            Some(message) => {
                self.word = None;
                Err(Error::assertion(self.name, message))
            }
            None => Ok(()),
        }
    }

    /// `outcome`, unless a check has failed before. That is then the cause of any other error.
    pub fn conclude<T>(&mut self, outcome: Result<T, Error>) -> Result<T, Error> {
        match outcome.and_then(|value| self.check().map(|()| value)) {
            // The device may still be busy.
            Err(error @ Error::Timeout { .. }) => Err(error),
            Err(error) => match self.check() {
                Err(cause @ Error::Stopped { .. }) => Err(cause),
                _ => Err(error),
            },
            Ok(value) => Ok(value),
        }
    }

    /// Keeps the word for another call, once [`conclude`](Self::conclude) has found it clean.
    pub fn release(self) {
        lock(&self.clean_words.0).extend(self.word);
    }

    fn check(&mut self) -> Result<(), Error> {
        self.read([])
    }
}
