//! Compares an access that is in bounds with those before it.

use std::{ops::Range, ptr};

use super::{
    Checker, How, Object, Site,
    findings::{Access, Fault, Problem},
    order::Space,
    shadow::{self, Record},
};

/// An access that is in bounds.
pub(super) struct Touch {
    pub thread: usize,
    pub memory: usize,
    pub how: How,
    pub site: Site,
    /// The array of the source, if the object is storage for one or more.
    pub array: Option<u16>,
    /// The offset in that array, or else in the object.
    pub inside: i64,
}

/// A store that races with another, unless it turns out to leave the same bytes.
pub(super) struct Overwrite {
    address: usize,
    before: Vec<u8>,
    access: Access,
    problem: Problem,
}

impl Checker {
    /// Looks for races and missing values, and remembers the access.
    pub(super) fn watch(&mut self, touch: &Touch, shadow: usize, addresses: Range<usize>) {
        let &Touch { thread, memory, how, site, array, inside } = touch;
        let (object, order) = (self.memories[memory].object, &self.order);
        let space = match object {
            Object::Binding(_) => Space::Device,
            Object::Variable(_) => Space::Threadgroup,
        };
        let (stamp, is_atomic) = (order.stamp(thread), how.is_atomic());
        let (time, line) = (stamp.time, site.line);
        let new = Record { time, thread: stamp.thread, object: memory as u16, line, is_atomic };
        let races = |old: &&Record| {
            !((old.is_atomic && is_atomic) || order.precedes(old.stamp(), thread, space))
        };
        let (mut race, mut overwrite) = (None, None::<(Record, Range<usize>)>);
        let (mut unwritten, mut written) = (None, false);
        let (memories, subject) = (&self.memories, &self.subject);
        let hiding_binding = |access: &Record| {
            let object = memories[usize::from(access.object)].object;
            (!access.is_atomic && !subject.is_coherent(object)).then_some(object)
        };
        let mut hidden = None;
        self.shadows[shadow].visit(addresses.clone(), |cell, part| {
            let is_foreign = |old: &&Record| old.time != 0 && !order.is_in_this_group(old.stamp());
            for old in cell.writes.iter().filter(is_foreign).filter(|_| space == Space::Device) {
                if let Some(binding) = hiding_binding(old).or_else(|| hiding_binding(&new))
                    && !races(&old)
                {
                    hidden.get_or_insert((*old, binding, part.start));
                }
            }
            for &old in cell.writes.iter().filter(races) {
                if how == How::Store && !old.is_atomic {
                    overwrite.get_or_insert((old, part.clone())).1.end = part.end;
                } else {
                    race.get_or_insert((old, true, part.start));
                }
            }
            let has_value = space == Space::Device
                || (cell.array == array
                    && cell.writes.iter().any(|old| order.is_in_this_group(old.stamp())));
            written |= has_value;
            unwritten = unwritten.or((!has_value).then_some(part.start));
            if how.writes() {
                race = race.or(cell.reads.iter().find(races).map(|&old| (old, false, part.start)));
                shadow::remember(&mut cell.writes, new, order, space);
                cell.array = array;
            } else {
                shadow::remember(&mut cell.reads, new, order, space);
            }
        });
        if is_atomic {
            self.order.atomic(thread, addresses.start, how != How::AtomicStore, how.writes());
        }

        let unwritten = unwritten.filter(|_| match how {
            How::Load | How::AtomicLoad | How::AtomicUpdate => true,
            // The arrays that a source map describes have no padding.
            How::Copy => !written || array.is_some(),
            How::Store | How::AtomicStore | How::AtomicMask => false,
        });
        if race.is_none() && overwrite.is_none() && unwritten.is_none() && hidden.is_none() {
            return;
        }
        let access = self.describe(thread, Some(object), how, site);
        let at = |address: usize, fault: Fault| Problem::Bytes {
            offset: inside + (address - addresses.start) as i64,
            bytes: addresses.end - address,
            fault,
        };
        if let Some((old, writes, address)) = race {
            self.findings.add(access, at(address, Fault::Race(self.recall(old, writes))));
        } else if let Some((old, part)) = overwrite {
            let (address, problem) =
                (part.start, at(part.start, Fault::Race(self.recall(old, true))));
            self.overwrite = Some(Overwrite { address, before: contents(part), access, problem });
        } else if let Some(address) = unwritten {
            self.findings.add(access, at(address, Fault::Unwritten));
        } else if let Some((old, binding, address)) = hidden {
            let write = self.recall(old, true);
            self.findings.add(access, at(address, Fault::Incoherent { write, binding }));
        }
    }

    fn recall(&self, old: Record, writes: bool) -> Access {
        Access {
            group: self.order.group_of(old.stamp()),
            thread: old.thread.into(),
            object: Some(self.memories[usize::from(old.object)].object),
            writes,
            is_atomic: old.is_atomic,
            site: Site { line: old.line, column: 0 },
        }
    }

    /// To be called before any other write can follow the last.
    pub(super) fn settle_overwrite(&mut self) {
        if let Some(Overwrite { address, before, access, problem }) = self.overwrite.take()
            && contents(address..address + before.len()) != before
        {
            self.findings.add(access, problem);
        }
    }
}

fn contents(addresses: Range<usize>) -> Vec<u8> {
    let start = ptr::with_exposed_provenance::<u8>(addresses.start);
    // SAFETY: The range is in a binding or a threadgroup variable, which only this worker uses.
    unsafe { std::slice::from_raw_parts(start, addresses.len()) }.to_vec()
}
