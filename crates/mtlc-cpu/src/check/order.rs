//! Which earlier accesses are sure to come before what a thread does now.
//!
//! Threadgroups run one after another, and one clock ticks at each start of one, barrier and fence.
//! An access is known by its thread and the time. Most knowledge is then a single time: all that
//! the group, or one of its threads, did before it.

use std::collections::{HashMap, HashSet};

use crate::SIMD_WIDTH;

/// Memory that threads share. Each has a bit of MSL's `mem_flags`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Device,
    Threadgroup,
}

impl Space {
    fn named_by(flags: u32) -> impl Iterator<Item = usize> {
        (0..2).filter(move |space| flags >> space & 1 == 1)
    }
}

/// When and by whom memory was accessed. No access has the time 0.
#[derive(Clone, Copy, Default)]
pub struct Stamp {
    pub time: u32,
    pub thread: u16,
}

#[derive(Default)]
pub struct Order {
    now: u32,
    /// When each threadgroup so far started.
    starts: Vec<u32>,
    /// For each space, the time of the last barrier that ordered it.
    barriers: [u32; 2],
    threads: Vec<Thread>,
    /// What barriers have passed from some thread to all.
    group: Knowledge,
    releases: Vec<Release>,
    /// The release that each atomic variable carries.
    carried: HashMap<usize, usize>,
}

#[derive(Clone, Default)]
struct Thread {
    /// For each space and lane of its SIMD group, the time up to which it has caught up with that.
    lanes: [[u32; SIMD_WIDTH]; 2],
    /// Its last fence.
    release: Option<usize>,
    knowledge: Knowledge,
}

/// Releases, by their indices.
#[derive(Clone, Default)]
struct Knowledge {
    /// Those that atomics have seen, and that the next fence acquires.
    observed: Vec<usize>,
    acquired: Vec<usize>,
}

/// What an atomic can pass on: the accesses before a fence, and other releases.
#[derive(Default)]
struct Release {
    stamp: Stamp,
    group_start: u32,
    barriers: [u32; 2],
    /// No flags, if it only joins its parents.
    flags: u32,
    is_device_wide: bool,
    parents: Vec<usize>,
}

impl Order {
    pub fn new(threads: usize) -> Self {
        Self { threads: vec![Thread::default(); threads], ..Self::default() }
    }

    pub fn stamp(&self, thread: usize) -> Stamp {
        Stamp { time: self.now, thread: thread as u16 }
    }

    /// The number of the threadgroup that made an access.
    pub fn group_of(&self, stamp: Stamp) -> usize {
        self.starts.partition_point(|&start| start <= stamp.time) - 1
    }

    pub fn is_in_this_group(&self, stamp: Stamp) -> bool {
        stamp.time >= self.group_start()
    }

    /// Times left from earlier groups are all before this one's start, so they order nothing.
    pub fn start_group(&mut self) {
        self.now += 1;
        self.starts.push(self.now);
        if !self.releases.is_empty() {
            self.group = Knowledge::default();
            for thread in &mut self.threads {
                (thread.release, thread.knowledge) = Default::default();
            }
        }
    }

    pub fn threadgroup_barrier(&mut self, flags: u32) {
        self.now += 1;
        Space::named_by(flags).for_each(|space| self.barriers[space] = self.now);
        if flags != 0 && !self.releases.is_empty() {
            for Thread { knowledge, .. } in &mut self.threads {
                self.group.observed.append(&mut knowledge.observed);
                self.group.acquired.append(&mut knowledge.acquired);
            }
        }
    }

    /// A barrier among the `active` lanes of the SIMD group that starts with thread `first`.
    pub fn simdgroup_barrier(&mut self, first: usize, active: u32, flags: u32) {
        self.now += 1;
        let members = || (0..SIMD_WIDTH).filter(|lane| active >> lane & 1 == 1);
        for space in Space::named_by(flags) {
            let known = std::array::from_fn(|lane| match active >> lane & 1 {
                1 => self.now,
                _ => members()
                    .map(|member| self.threads[first + member].lanes[space][lane])
                    .fold(0, u32::max),
            });
            members().for_each(|member| self.threads[first + member].lanes[space] = known);
        }
    }

    /// A fence, which both acquires and releases.
    pub fn fence(&mut self, thread: usize, flags: u32, is_device_wide: bool) {
        self.now += 1;
        let (stamp, group_start) = (self.stamp(thread), self.group_start());
        let Thread { release, knowledge, .. } = &mut self.threads[thread];
        let observed = knowledge.observed.drain(..).chain(self.group.observed.iter().copied());
        let in_scope =
            |&seen: &usize| is_device_wide || self.releases[seen].stamp.time >= group_start;
        knowledge.acquired.extend(observed.filter(in_scope));
        knowledge.acquired.sort_unstable();
        knowledge.acquired.dedup();
        let parents = [&knowledge.acquired[..], &self.group.acquired].concat();
        *release = Some(self.releases.len());
        let barriers = self.barriers;
        self.releases.push(Release {
            stamp,
            group_start,
            barriers,
            flags,
            is_device_wide,
            parents,
        });
    }

    /// An atomic access to the variable at `address`.
    pub fn atomic(&mut self, thread: usize, address: usize, reads: bool, writes: bool) {
        if self.releases.is_empty() {
            return;
        }
        let seen = self.carried.get(&address).copied().filter(|_| reads);
        let Thread { release, knowledge, .. } = &mut self.threads[thread];
        knowledge.observed.extend(seen.filter(|seen| knowledge.observed.last() != Some(seen)));
        match (seen, *release) {
            _ if !writes => {}
            (None, None) => _ = self.carried.remove(&address),
            (None, Some(own)) => _ = self.carried.insert(address, own),
            (Some(seen), Some(own)) if self.releases[seen].parents.last() != Some(&own) => {
                self.carried.insert(address, self.releases.len());
                let (stamp, parents) = (self.stamp(thread), vec![seen, own]);
                self.releases.push(Release { stamp, parents, ..Release::default() });
            }
            (Some(_), _) => {}
        }
    }

    /// Whether the access at `earlier` comes before all that `thread` does from now on.
    pub fn precedes(&self, earlier: Stamp, thread: usize, space: Space) -> bool {
        let other = usize::from(earlier.thread);
        if self.is_in_this_group(earlier) {
            let lanes = &self.threads[thread].lanes[space as usize];
            if other == thread
                || earlier.time < self.barriers[space as usize]
                || (other / SIMD_WIDTH == thread / SIMD_WIDTH
                    && earlier.time < lanes[other % SIMD_WIDTH])
            {
                return true;
            }
        } else if earlier.time == 0 || space == Space::Threadgroup {
            return true;
        }
        !self.releases.is_empty() && self.was_acquired(earlier, thread, space)
    }

    fn was_acquired(&self, earlier: Stamp, thread: usize, space: Space) -> bool {
        let group_start = self.starts[self.group_of(earlier)];
        let mut pending =
            [&self.group.acquired[..], &self.threads[thread].knowledge.acquired].concat();
        let mut visited = HashSet::new();
        while let Some(index) = pending.pop() {
            let release = &self.releases[index];
            if release.stamp.time <= earlier.time || !visited.insert(index) {
                continue;
            }
            if release.group_start == group_start
                && release.flags >> space as u32 & 1 == 1
                && (release.is_device_wide || self.is_in_this_group(earlier))
                && (release.stamp.thread == earlier.thread
                    || earlier.time < release.barriers[space as usize])
            {
                return true;
            }
            pending.extend(&release.parents);
        }
        false
    }

    fn group_start(&self) -> u32 {
        self.starts.last().copied().unwrap_or(0)
    }
}
