//! Moves bytes to, from and between buffers, on a GPU that copies whole words only, and whose
//! memory the host may be unable to reach.

use crate::{Error, backend::Region};

const WORD: usize = 4;

/// A queue's means of copying. Places are a buffer and an offset.
pub trait Blitter {
    type Buffer;

    /// The most bytes that [`stage`](Self::stage) gives. It is a whole number of words.
    const STAGING_BYTES: usize;

    /// Whether the host can reach every buffer, and not only the one for staging.
    fn is_shared(&self) -> bool;

    /// Whether an unfinished command uses `buffer`.
    fn is_busy(&self, buffer: &Self::Buffer) -> bool;

    /// Room that the host can reach and no unfinished command uses, at a whole number of words.
    /// Earlier commands may be finished to make it.
    fn stage(&mut self, len: usize) -> Result<(Self::Buffer, usize), Error>;

    /// Adds a command that copies whole words.
    fn blit(
        &mut self,
        source: (&Self::Buffer, usize),
        target: (&Self::Buffer, usize),
        len: usize,
    ) -> Result<(), Error>;

    /// Waits for every command.
    fn wait(&mut self) -> Result<(), Error>;

    /// # Safety
    ///
    /// The bytes are in bounds, the host can reach them, and no unfinished command writes them.
    unsafe fn peek(&mut self, source: (&Self::Buffer, usize), bytes: &mut [u8]);

    /// # Safety
    ///
    /// The bytes are in bounds, the host can reach them, and no unfinished command uses them.
    unsafe fn poke(&mut self, target: (&Self::Buffer, usize), bytes: &[u8]);
}

/// The range is inside the region's words.
pub fn read<Q: Blitter>(
    queue: &mut Q,
    source: &Region<Q::Buffer>,
    offset: usize,
    bytes: &mut [u8],
) -> Result<(), Error> {
    assert!(offset + bytes.len() <= source.len.next_multiple_of(WORD));
    let mut at = source.offset + offset;
    if queue.is_shared() {
        if queue.is_busy(&source.buffer) {
            queue.wait()?;
        }
        // SAFETY: The buffer is shared and idle.
        unsafe { queue.peek((&source.buffer, at), bytes) };
        return Ok(());
    }
    for chunk in bytes.chunks_mut(Q::STAGING_BYTES - WORD) {
        let skipped = at % WORD;
        let len = (skipped + chunk.len()).next_multiple_of(WORD);
        let (staging, staged) = queue.stage(len)?;
        queue.blit((&source.buffer, at - skipped), (&staging, staged), len)?;
        queue.wait()?;
        // SAFETY: The bytes are among the staged ones, and no command is unfinished.
        unsafe { queue.peek((&staging, staged + skipped), chunk) };
        at += chunk.len();
    }
    Ok(())
}

/// The range is inside the region's words.
pub fn write<Q: Blitter>(
    queue: &mut Q,
    target: &Region<Q::Buffer>,
    offset: usize,
    bytes: &[u8],
) -> Result<(), Error> {
    let end = offset + bytes.len();
    assert!(end <= target.len.next_multiple_of(WORD));
    if queue.is_shared() && !queue.is_busy(&target.buffer) {
        // SAFETY: The buffer is shared and idle.
        unsafe { queue.poke((&target.buffer, target.offset + offset), bytes) };
        return Ok(());
    }
    // A word that is written in part keeps its other bytes, unless those are past the region.
    if !offset.is_multiple_of(WORD) || (!end.is_multiple_of(WORD) && end < target.len) {
        let first = offset - offset % WORD;
        let mut words = vec![0; end.next_multiple_of(WORD) - first];
        read(queue, target, first, &mut words)?;
        words[offset - first..end - first].copy_from_slice(bytes);
        return write(queue, target, first, &words);
    }
    let mut at = target.offset + offset;
    for chunk in bytes.chunks(Q::STAGING_BYTES) {
        let len = chunk.len().next_multiple_of(WORD);
        let (staging, staged) = queue.stage(len)?;
        // SAFETY: `stage` gave these bytes.
        unsafe { queue.poke((&staging, staged), chunk) };
        queue.blit((&staging, staged), (&target.buffer, at), len)?;
        at += len;
    }
    Ok(())
}

/// Copies the first `len` bytes, which both regions have, and which do not overlap.
pub fn copy<Q: Blitter>(
    queue: &mut Q,
    source: &Region<Q::Buffer>,
    target: &Region<Q::Buffer>,
    len: usize,
) -> Result<(), Error> {
    let whole = if len == target.len { len.next_multiple_of(WORD) } else { len - len % WORD };
    if whole > 0 {
        queue.blit((&source.buffer, source.offset), (&target.buffer, target.offset), whole)?;
    }
    if whole < len {
        let rest = &mut [0; WORD][..len - whole];
        read(queue, source, whole, rest)?;
        write(queue, target, whole, rest)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const STAGING: usize = 0;
    const SIZE: usize = 23;

    /// Puts every command off for as long as it may, and panics at any breach of the rules.
    struct Lazy {
        is_shared: bool,
        buffers: [Vec<u8>; 3],
        /// The source, target and length of each.
        commands: Vec<([(usize, usize); 2], usize)>,
        staged: usize,
    }

    impl Lazy {
        fn reach(&mut self, (&buffer, offset): (&usize, usize), len: usize) -> &mut [u8] {
            assert!(self.is_shared || buffer == STAGING);
            for (places, size) in &self.commands {
                for &(used, at) in places {
                    assert!(used != buffer || at + size <= offset || offset + len <= at);
                }
            }
            &mut self.buffers[buffer][offset..][..len]
        }
    }

    impl Blitter for Lazy {
        type Buffer = usize;

        const STAGING_BYTES: usize = 12;

        fn is_shared(&self) -> bool {
            self.is_shared
        }

        fn is_busy(&self, buffer: &usize) -> bool {
            self.commands.iter().flat_map(|(places, _)| places).any(|(used, _)| used == buffer)
        }

        fn stage(&mut self, len: usize) -> Result<(usize, usize), Error> {
            if self.staged + len > Self::STAGING_BYTES {
                self.wait()?;
            }
            self.staged += len;
            Ok((STAGING, self.staged - len))
        }

        fn blit(
            &mut self,
            from: (&usize, usize),
            to: (&usize, usize),
            len: usize,
        ) -> Result<(), Error> {
            assert!(len > 0 && (from.1 | to.1 | len).is_multiple_of(WORD));
            self.commands.push(([(*from.0, from.1), (*to.0, to.1)], len));
            Ok(())
        }

        fn wait(&mut self) -> Result<(), Error> {
            for ([(source, from), (target, to)], len) in self.commands.drain(..) {
                let bytes = self.buffers[source][from..][..len].to_vec();
                self.buffers[target][to..][..len].copy_from_slice(&bytes);
            }
            self.staged = 0;
            Ok(())
        }

        unsafe fn peek(&mut self, source: (&usize, usize), bytes: &mut [u8]) {
            bytes.copy_from_slice(self.reach(source, bytes.len()));
        }

        unsafe fn poke(&mut self, target: (&usize, usize), bytes: &[u8]) {
            self.reach(target, bytes.len()).copy_from_slice(bytes);
        }
    }

    #[test]
    fn every_range_arrives_in_order_and_spares_its_neighbours() {
        let ranges = (0..SIZE).flat_map(|start| (start + 1..=SIZE).map(move |end| start..end));
        let [a, b] = [1, 2].map(|buffer| Region { buffer, offset: 4, len: SIZE });
        for (range, is_shared) in ranges.flat_map(|range| [(range.clone(), false), (range, true)]) {
            let buffers = [12, 32, 32].map(|size| vec![0xee; size]);
            let queue = &mut Lazy { is_shared, buffers, commands: Vec::new(), staged: 0 };
            let first: Vec<u8> = (0..SIZE as u8).collect();
            let second: Vec<u8> = (100..).take(range.len()).collect();
            write(queue, &a, 0, &first).unwrap();
            copy(queue, &a, &b, SIZE).unwrap();
            write(queue, &a, range.start, &second).unwrap();
            copy(queue, &a, &b, range.end - range.len() / 2).unwrap();

            let mut expected = [first.clone(), first];
            expected[0][range.clone()].copy_from_slice(&second);
            let copied = range.len() - range.len() / 2;
            expected[1][range.start..][..copied].copy_from_slice(&second[..copied]);
            for (region, expected) in [&b, &a].into_iter().zip(expected.iter().rev()) {
                let (mut part, mut all) = (vec![0; range.len()], vec![0; SIZE]);
                read(queue, region, range.start, &mut part).unwrap();
                read(queue, region, 0, &mut all).unwrap();
                assert_eq!((&*part, &all), (&expected[range.clone()], expected), "{range:?}");
                let whole = &queue.buffers[region.buffer];
                assert_eq!([&whole[..4], &whole[28..]], [[0xee; 4]; 2]);
            }
        }
    }
}
