//! Gives the array arguments of a call their memory, also where they overlap.
//!
//! Arrays that are used in place overlap as they are. Of those that are copied, the ones that start
//! at one place get one copy. A tensor keeps the value that it had when the call began. Any other
//! overlap with a written array is refused.

use std::borrow::Cow;

use crate::{
    Error, Value,
    session::{Session, Storage},
};

/// One array argument.
pub struct Array<'a> {
    /// Its place among the arguments.
    pub index: usize,
    pub given: &'a Value,
    /// What the device gets of an array of the host.
    pub contents: Cow<'a, [u8]>,
    /// Whether those are the caller's bytes, in their order.
    pub is_verbatim: bool,
    pub is_tensor: bool,
}

/// Where an array's memory comes from.
#[derive(Clone, Copy)]
enum Source {
    /// Its buffer if it is in place, or else a copy.
    Own,
    /// A copy of its buffer, which the call writes through another argument.
    Snapshot,
    /// The start of the copy of the array at this position.
    Shared(usize),
}

pub struct Arrays<'a>(Vec<(Array<'a>, Source)>);

impl<'a> Arrays<'a> {
    /// `is_written` says whether the call may write the argument at an index, and `keeps_order`
    /// whether it is right with memory that two memrefs share. Both are asked only of an overlap.
    pub fn new(
        name: &str,
        arrays: Vec<Array<'a>>,
        is_written: impl Fn(usize) -> bool,
        keeps_order: impl Fn() -> bool,
    ) -> Result<Self, Error> {
        let mut sources = vec![Source::Own; arrays.len()];
        for target in arrays.iter().filter(|array| !array.is_tensor && array.given.shows_writes()) {
            let overlapping = arrays.iter().enumerate();
            let group: Vec<_> =
                overlapping.filter(|(_, other)| other.given.overlaps(target.given)).collect();
            if group.len() < 2 || !is_written(target.index) {
                continue;
            }
            let memrefs = || group.iter().filter(|(_, array)| !array.is_tensor);
            let longest = memrefs().max_by_key(|(_, array)| array.given.size());
            for &(position, other) in &group {
                let is_in_place = other.given.is_in_place();
                if other.is_tensor {
                    sources[position] = if is_in_place { Source::Snapshot } else { Source::Own };
                    continue;
                }
                if other.index != target.index {
                    check_sharing(target, other, &keeps_order).map_err(|problem| {
                        Error::Argument { name: name.into(), index: other.index, problem }
                    })?;
                }
                if let Some(&(longest, _)) = longest.filter(|_| !is_in_place) {
                    sources[position] = Source::Shared(longest);
                }
            }
        }
        Ok(Self(arrays.into_iter().zip(sources).collect()))
    }

    /// The memory of each array, in order.
    pub fn load(self, session: &Session<'_>) -> Result<Vec<Storage>, Error> {
        let mut copies: Vec<Option<Storage>> = vec![None; self.0.len()];
        let mut load =
            |(position, (array, source)): (usize, &(Array<'_>, Source))| -> Result<_, Error> {
                let owner = match (array.given.buffer(), *source) {
                    (Some(buffer), Source::Own) if array.given.is_in_place() => {
                        let (storage, start) = (buffer.kept.storage()?, buffer.bytes.start);
                        return Ok(match buffer.is_whole() {
                            true => storage.into_prefix(array.len()),
                            false => storage.part(start..start + array.len()),
                        });
                    }
                    (_, Source::Shared(owner)) => owner,
                    _ => position,
                };
                let storage =
                    copies[owner].take().map_or_else(|| self.0[owner].0.copy(session), Ok)?;
                Ok(copies[owner].insert(storage).prefix(array.len()))
            };
        let mut memories = Vec::with_capacity(self.0.len());
        for array in self.0.iter().enumerate() {
            memories.push(load(array)?);
        }
        Ok(memories)
    }
}

impl Array<'_> {
    /// The bytes that it takes on the device.
    fn len(&self) -> usize {
        if self.given.buffer().is_some() { self.given.size() } else { self.contents.len() }
    }

    fn copy(&self, session: &Session<'_>) -> Result<Storage, Error> {
        let Some(buffer) = self.given.buffer() else { return session.upload(&self.contents) };
        let start = buffer.bytes.start;
        session.extract(&buffer.kept.storage()?, start..start + self.len())
    }
}

/// Puts what a call left in `memory` into the buffer of `given`, if the call had a copy of that.
pub fn write_back(session: &Session<'_>, given: &Value, memory: &Storage) -> Result<(), Error> {
    let Some(buffer) = given.buffer().filter(|_| !given.is_in_place()) else { return Ok(()) };
    session.copy_range(memory, 0..memory.len(), &buffer.kept.storage()?, buffer.bytes.start)
}

/// Says why `other` cannot be the memory of `target`, which it overlaps and which is written.
fn check_sharing(
    target: &Array<'_>,
    other: &Array<'_>,
    keeps_order: impl Fn() -> bool,
) -> Result<(), String> {
    let reason = if !keeps_order() {
        "the function was compiled for memrefs that do not overlap"
    } else if other.given.is_in_place() && target.given.is_in_place() {
        return Ok(());
    } else if other.given.address() != target.given.address() {
        match target.given.buffer() {
            Some(_) => "the two do not both start at a multiple of 256 bytes",
            None => "the two start at different addresses",
        }
    } else if !other.is_verbatim || !target.is_verbatim {
        "one of the two is converted for the device"
    } else {
        return Ok(());
    };
    Err(format!("it overlaps input {}, which is written, and {reason}; pass a copy", target.index))
}
