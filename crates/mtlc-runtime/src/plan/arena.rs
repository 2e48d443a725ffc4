//! The one allocation that holds the temporaries of a call.

use mtlc_format::plan;
use rustc_hash::FxHashMap;

use super::Run;
use crate::{Error, session::Storage};

const ALIGNMENT: usize = plan::Arena::ALIGNMENT as usize;

#[derive(Clone)]
pub(super) struct Arena {
    memory: Storage,
    /// For each temporary, its offset and the bytes that it may take.
    places: FxHashMap<plan::Buffer, (usize, usize)>,
}

impl Run<'_> {
    /// Sizes the slots from the arguments, which must have been received, and allocates the arena.
    pub(super) fn open_arena(&self, layout: &plan::Arena) -> Result<Option<Arena>, Error> {
        if layout.is_empty() {
            return Ok(None);
        }
        let grown = |end: usize, bytes: u64| {
            let end = end.checked_add(bytes.try_into().ok()?)?;
            end.checked_next_multiple_of(ALIGNMENT).filter(|&end| isize::try_from(end).is_ok())
        };
        let too_large = || self.damaged("its frame is larger than any memory".into());
        let mut end = grown(0, layout.size).ok_or_else(too_large)?;
        let mut places = FxHashMap::default();
        places.reserve(layout.fields.len() + layout.slots.iter().map(Vec::len).sum::<usize>());
        for &plan::ArenaField { buffer, offset, size } in &layout.fields {
            let is_inside = offset.checked_add(size).is_some_and(|end| end <= layout.size);
            if !is_inside || !offset.is_multiple_of(plan::Arena::ALIGNMENT) {
                let cause = format!("buffer {} is misaligned, or outside the frame", buffer.0);
                return Err(self.damaged(cause));
            }
            places.insert(buffer, (offset as usize, size as usize));
        }
        for slot in &layout.slots {
            // A bad shape is for its step to report, after the assertions that come before it.
            let bytes =
                |field: &plan::SlotField| self.len(field.element, &field.shape).unwrap_or(0);
            let size = slot.iter().map(bytes).max().unwrap_or(0);
            places.extend(slot.iter().map(|field| (field.buffer, (end, size))));
            end = grown(end, size as u64).ok_or_else(too_large)?;
        }
        Ok(Some(Arena { memory: self.session.allocate(end)?, places }))
    }

    /// The memory for an `allocate` step: in the arena, if the frame lists `buffer`.
    pub(super) fn allocate(&self, buffer: plan::Buffer, bytes: usize) -> Result<Storage, Error> {
        match self.arena.as_ref().and_then(|arena| Some((arena, *arena.places.get(&buffer)?))) {
            None => self.session.allocate(bytes),
            Some((arena, (offset, room))) if bytes <= room => {
                self.session.place(&arena.memory, offset, bytes)
            }
            Some((_, (_, room))) => Err(self.damaged(format!(
                "buffer {} needs {bytes} bytes, and its place in the frame has {room}",
                buffer.0
            ))),
        }
    }
}
