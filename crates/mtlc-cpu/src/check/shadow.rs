//! What is remembered of the accesses to each part of an object.

use std::ops::Range;

use super::order::{Order, Space, Stamp};
use crate::SIMD_WIDTH;

const PAGE: usize = 1024;
/// The bytes that share a cell, until a narrower access splits the cells of their page.
const WIDEST_CELL: usize = 4;

/// One access.
#[derive(Clone, Copy, Default)]
pub struct Record {
    pub time: u32,
    pub thread: u16,
    /// The binding or variable through which it went.
    pub object: u16,
    /// Its line in the MSL.
    pub line: u32,
    pub is_atomic: bool,
}

impl Record {
    pub fn stamp(self) -> Stamp {
        Stamp { time: self.time, thread: self.thread }
    }
}

/// The accesses with which a later one is likeliest to race. Two of a kind suffice for any later
/// thread to find one that is not its own.
#[derive(Clone, Copy, Default)]
pub struct Cell {
    pub writes: [Record; 2],
    pub reads: [Record; 2],
    /// The array of the source as which the bytes were last written.
    pub array: Option<u16>,
}

/// Puts `new` among `records`, in place of one that it makes needless if there is one.
pub fn remember(records: &mut [Record; 2], new: Record, order: &Order, space: Space) {
    let is_needless = |old: &Record| {
        let is_stale =
            old.time == 0 || (space == Space::Threadgroup && !order.is_in_this_group(old.stamp()));
        // An atomic access does not race with all that a plain one does.
        let is_covered = old.is_atomic || !new.is_atomic;
        is_stale || (is_covered && order.precedes(old.stamp(), new.thread.into(), space))
    };
    let simd_group = |record: Record| usize::from(record.thread) / SIMD_WIDTH;
    let slot = records.iter().position(is_needless).or_else(|| {
        let atomic = records.iter().rposition(|old| old.is_atomic).filter(|_| !new.is_atomic);
        // No one SIMD-group barrier can order accesses from two SIMD groups.
        let is_further = simd_group(new) != simd_group(records[0])
            && order.is_in_this_group(records[1].stamp())
            && (records[1].is_atomic || !new.is_atomic);
        atomic.or(is_further.then_some(1))
    });
    if let Some(slot) = slot {
        records[slot] = new;
    }
}

/// The cells of a range of memory, made as they are needed.
pub struct Shadow {
    pub addresses: Range<usize>,
    pages: Vec<Vec<Cell>>,
}

impl Shadow {
    pub fn new(addresses: Range<usize>) -> Self {
        // An atomic word may reach past the last byte.
        let pages = vec![Vec::new(); (addresses.len() + WIDEST_CELL).div_ceil(PAGE)];
        Self { addresses, pages }
    }

    /// Shows `visit` each cell of the bytes at `addresses`, and the addresses that it stands for.
    pub fn visit(
        &mut self,
        addresses: Range<usize>,
        mut visit: impl FnMut(&mut Cell, Range<usize>),
    ) {
        let base = self.addresses.start;
        let (mut offset, end) = (addresses.start - base, addresses.end - base);
        let needed = PAGE >> (offset | end | WIDEST_CELL).trailing_zeros();
        while offset < end {
            let cells = &mut self.pages[offset / PAGE];
            if cells.is_empty() {
                *cells = vec![Cell::default(); needed];
            } else if cells.len() < needed {
                *cells = (0..needed).map(|index| cells[index * cells.len() / needed]).collect();
            }
            let width = PAGE >> cells.len().trailing_zeros();
            let index = (offset % PAGE) >> width.trailing_zeros();
            visit(&mut cells[index], base + offset..base + offset + width);
            offset += width;
        }
    }
}
