//! Copies and fills of any bytes of memory that has been written whole.

use std::ops::Range;

use super::{Session, Storage};
use crate::Error;

/// Metal copies from and to multiples of this only.
const WORD: usize = 4;
/// The most bytes of a copy that are on the host at a time.
const CHUNK: usize = 4 << 20;
/// A fill sends about this many bytes, and the device copies them over the rest.
const SEED: usize = 64 << 10;

impl Session<'_> {
    /// New memory with these bytes of `storage`.
    pub fn extract(&self, storage: &Storage, bytes: Range<usize>) -> Result<Storage, Error> {
        let copy = self.allocate(bytes.len())?;
        copy.will_be_overwritten();
        self.copy_range(storage, bytes, &copy, 0)?;
        Ok(copy)
    }

    /// Copies `bytes` of `source` to `to` in `target`. The two ranges are in bounds, and may overlap.
    pub fn copy_range(
        &self,
        source: &Storage,
        bytes: Range<usize>,
        target: &Storage,
        to: usize,
    ) -> Result<(), Error> {
        let (from, len) = (bytes.start, bytes.len());
        if source.is(target) && from.abs_diff(to) < len {
            return self.copy_range(&self.extract(source, bytes)?, 0..len, target, to);
        }
        if (from | to).is_multiple_of(WORD) {
            return self.copy(&source.part(bytes), &target.part(to..to + len), len);
        }
        (0..len).step_by(CHUNK).try_for_each(|done| {
            self.write(target, to + done, &self.read(source, from + done, CHUNK.min(len - done))?)
        })
    }

    /// Repeats `pattern`, which is not empty, through these bytes of `storage`.
    pub fn fill_range(
        &self,
        storage: &Storage,
        Range { start, end }: Range<usize>,
        pattern: &[u8],
    ) -> Result<(), Error> {
        let first_word = start.next_multiple_of(WORD);
        let mut filled = end.min(first_word + SEED.next_multiple_of(WORD * pattern.len()));
        let seed = pattern.repeat((filled - start).div_ceil(pattern.len()));
        self.write(storage, start, &seed[..filled - start])?;
        while filled < end {
            let len = (filled - first_word).min(end - filled);
            self.copy_range(storage, first_word..first_word + len, storage, filled)?;
            filled += len;
        }
        Ok(())
    }
}
