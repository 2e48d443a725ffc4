//! Runs the threads of one threadgroup, switching between them where they wait.

use std::cmp::Ordering;

use crate::{
    SIMD_WIDTH,
    check::Checker,
    fiber::{Exchange, Fault, Fiber, Shared, Stop},
};

/// A set of the lanes of one SIMD group.
type Lanes = u32;

/// Runs every thread to its end. Running `backwards` shows the races that running forwards hides.
pub fn run(fibers: &mut [Fiber], shared: &Shared, backwards: bool) -> Result<(), Fault> {
    shared.with_checker(Checker::start_group);
    let mut groups: Vec<SimdGroup> = fibers
        .chunks_mut(SIMD_WIDTH)
        .map(|fibers| SimdGroup { live: Lanes::MAX >> (SIMD_WIDTH - fibers.len()), fibers })
        .collect();
    if backwards {
        groups.reverse();
    }
    // Each round takes every thread to its next barrier. One that has returned holds none up.
    while !groups.is_empty() {
        for group in &mut groups {
            group.run_to_barrier(&shared.exchange, backwards)?;
        }
        shared.with_checker(Checker::end_round);
        groups.retain(|group| group.live != 0);
    }
    Ok(())
}

struct SimdGroup<'a, 'f> {
    fibers: &'a mut [Fiber<'f>],
    /// The lanes that have not returned.
    live: Lanes,
}

impl SimdGroup<'_, '_> {
    fn run_to_barrier(&mut self, exchange: &Exchange, backwards: bool) -> Result<(), Fault> {
        let (mut ready, mut waiting) = (self.live, 0);
        loop {
            for lane in members(ready, backwards) {
                exchange.lane.set(lane as u32);
                match self.fibers[lane].resume() {
                    Stop::Barrier => {}
                    Stop::Finished => self.live &= !(1 << lane),
                    Stop::Exchange => waiting |= 1 << lane,
                    Stop::Failed(fault) => return Err(fault),
                }
            }
            if waiting == 0 {
                return Ok(());
            }
            ready = self.earliest(waiting);
            waiting &= !ready;
            exchange.active.set(ready);
            for lane in members(ready, false) {
                exchange.values[lane].set(self.fibers[lane].contribution());
            }
        }
    }

    /// Those of `waiting` that are furthest behind. They go first, so that lanes which took
    /// different branches meet again where the branches end.
    fn earliest(&self, waiting: Lanes) -> Lanes {
        let mut first = waiting.trailing_zeros() as usize;
        let mut found = 0;
        for lane in members(waiting, false) {
            match self.fibers[lane].compare_progress(&self.fibers[first]) {
                Ordering::Less => (first, found) = (lane, 1 << lane),
                Ordering::Equal => found |= 1 << lane,
                Ordering::Greater => {}
            }
        }
        found
    }
}

fn members(mut lanes: Lanes, backwards: bool) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let highest = lanes.checked_ilog2()?;
        let lane = if backwards { highest } else { lanes.trailing_zeros() };
        lanes &= !(1 << lane);
        Some(lane as usize)
    })
}
