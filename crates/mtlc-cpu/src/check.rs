//! Finds the faults of a kernel that do not make it crash.
//!
//! [`instrument`] has the kernel announce each access to the host. Its pointers to bindings
//! and threadgroup variables are not addresses: they hold the object's number above an offset, so
//! that no index leads from one object into another. [`shadow`] remembers accesses, [`order`] knows
//! which of them come first, [`races`] compares them, and [`findings`] puts the faults in the terms
//! of the [`subject`]'s source.

mod findings;
mod influence;
mod instrument;
mod miscompiled;
mod order;
mod races;
mod shadow;
mod subject;

use std::{collections::HashMap, ops::Range, sync::Arc};

pub use influence::Contents;
pub use instrument::instrument;
pub use subject::Subject;

use self::{
    findings::{Access, Fault, Findings, Problem},
    order::Order,
    races::{Overwrite, Touch},
    shadow::Shadow,
};
use crate::{Error, SIMD_WIDTH};

/// The bits of a pointer below the object's number. include/check.h knows this.
const OFFSET_BITS: u32 = 52;
/// What those bits are for an object's first byte.
const ORIGIN: usize = 1 << (OFFSET_BITS - 1);

/// A place in the MSL.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Site {
    line: u32,
    column: u32,
}

impl Site {
    fn to_bits(self) -> u64 {
        u64::from(self.line) << 32 | u64::from(self.column)
    }

    pub fn from_bits(bits: u64) -> Self {
        Self { line: (bits >> 32) as u32, column: bits as u32 }
    }
}

/// The kind of an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum How {
    Load,
    /// A load of a vector or a struct, which may have padding.
    Copy,
    Store,
    AtomicLoad,
    AtomicStore,
    AtomicUpdate,
    /// An `and` or an exchange, which may be how a word gets its first value.
    AtomicMask,
}

impl How {
    fn writes(self) -> bool {
        !matches!(self, Self::Load | Self::Copy | Self::AtomicLoad)
    }

    fn is_atomic(self) -> bool {
        !matches!(self, Self::Load | Self::Copy | Self::Store)
    }
}

/// Valid MSL for which a Mac is reported to give wrong values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Hazard {
    IntegerDivision,
    HalfDivision,
    /// A barrier, in a pipeline that declares at most one SIMD group.
    SmallPipeline,
}

/// Memory that threads share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Object {
    Binding(usize),
    /// A threadgroup variable, by its number in the library.
    Variable(usize),
}

struct Memory {
    object: Object,
    addresses: Range<usize>,
    /// Bindings that overlap have the same. There is none for memory that nothing may write.
    shadow: Option<usize>,
}

/// Where a thread waits.
#[derive(Clone, Copy)]
struct Arrival {
    /// A hash of the calls, and of the iterations of loops, that led there.
    path: u64,
    flags: u32,
    site: Site,
}

#[derive(Clone, Copy)]
#[repr(align(32))]
struct Aligned(#[allow(dead_code, reason = "kernels use the bytes")] [u8; 32]);

/// Watches one dispatch, whose threadgroups run in order on one worker.
pub struct Checker {
    subject: Arc<Subject>,
    memories: Vec<Memory>,
    /// The index in `memories` of each threadgroup variable.
    variables: HashMap<usize, usize>,
    shadows: Vec<Shadow>,
    order: Order,
    arrivals: Vec<Option<Arrival>>,
    /// For each SIMD group, the lanes whose barrier has yet to take effect.
    waiting_lanes: Vec<u32>,
    overwrite: Option<Overwrite>,
    /// Where faulty accesses go.
    scratch: Vec<Aligned>,
    findings: Findings,
}

impl Checker {
    /// `bindings` are addresses, which must stay valid.
    pub fn new(subject: Arc<Subject>, bindings: &[Range<usize>], grid: [u32; 3]) -> Self {
        let mut sorted = bindings.to_vec();
        sorted.sort_by_key(|range| range.start);
        sorted.dedup_by(|next, merged| {
            let overlaps = next.start < merged.end;
            merged.end = if overlaps { merged.end.max(next.end) } else { merged.end };
            overlaps
        });
        let is_written = |range: &Range<usize>| {
            let mut bindings = bindings.iter().zip(&subject.pipeline.immutable_bindings);
            bindings.any(|(binding, immutable)| !immutable && range.contains(&binding.start))
        };
        let shadows: Vec<Shadow> = sorted.into_iter().filter(is_written).map(Shadow::new).collect();
        let memories = bindings.iter().enumerate().map(|(binding, addresses)| Memory {
            object: Object::Binding(binding),
            addresses: addresses.clone(),
            shadow: shadows.iter().position(|shadow| shadow.addresses.contains(&addresses.start)),
        });
        let threads = subject.pipeline.threadgroup_size.iter().product::<u32>() as usize;
        Self {
            memories: memories.collect(),
            variables: HashMap::new(),
            shadows,
            order: Order::new(threads),
            arrivals: vec![None; threads],
            waiting_lanes: vec![0; threads.div_ceil(SIMD_WIDTH)],
            overwrite: None,
            scratch: Vec::new(),
            findings: Findings::new(Arc::clone(&subject), grid),
            subject,
        }
    }

    /// What the kernel gets as the pointer to a binding.
    pub fn pointer_to(binding: usize) -> usize {
        (binding + 1) << OFFSET_BITS | ORIGIN
    }

    /// What the kernel gets as the pointer to the threadgroup variable at `addresses`.
    pub fn pointer_to_variable(&mut self, number: usize, addresses: Range<usize>) -> usize {
        Self::pointer_to(*self.variables.entry(number).or_insert_with(|| {
            let shadow = Some(self.shadows.len());
            self.shadows.push(Shadow::new(addresses.clone()));
            self.memories.push(Memory { object: Object::Variable(number), addresses, shadow });
            self.memories.len() - 1
        }))
    }

    /// The first thread of a threadgroup is about to run.
    pub fn start_group(&mut self) {
        self.order.start_group();
    }

    /// Every thread has reached a barrier or returned.
    pub fn end_round(&mut self) {
        self.settle_overwrite();
        let waiting = || self.arrivals.iter().enumerate().filter_map(|(at, is)| Some((at, (*is)?)));
        let Some((thread, first)) = waiting().next() else { return };
        let is_elsewhere = |other: &Option<Arrival>| other.is_none_or(|at| at.path != first.path);
        if let Some(other) = self.arrivals.iter().position(is_elsewhere) {
            let problem = Problem::Barrier {
                other,
                waits_at: self.arrivals[other].map(|arrival| arrival.site),
                arrived: waiting().filter(|(_, at)| at.path == first.path).count(),
            };
            self.findings.add(self.describe(thread, None, How::Load, first.site), problem);
        }
        self.order.threadgroup_barrier(waiting().fold(!0, |flags, (_, at)| flags & at.flags));
        self.arrivals.fill(None);
    }

    /// The error that lists what was found, if anything was.
    pub fn verdict(&self) -> Result<(), Error> {
        self.findings.verdict()
    }

    /// Whether nothing was found but reads of unwritten memory.
    pub fn has_only_unwritten_reads(&self) -> bool {
        self.findings.are_unwritten_reads()
    }

    pub fn is_full(&self) -> bool {
        self.findings.is_full()
    }

    pub fn arrive(&mut self, thread: usize, path: u64, flags: u32, site: Site) {
        self.arrivals[thread] = Some(Arrival { path, flags, site });
        let declared = self.subject.pipeline.max_threads_per_threadgroup as usize;
        if thread == 0 && self.arrivals.len() > 1 && (1..=SIMD_WIDTH).contains(&declared) {
            self.meet_hazard(thread, Hazard::SmallPipeline, site);
        }
    }

    pub fn meet_hazard(&mut self, thread: usize, hazard: Hazard, site: Site) {
        self.findings.add(self.describe(thread, None, How::Load, site), Problem::Hazard(hazard));
    }

    pub fn arrive_in_simdgroup(&mut self, thread: usize) {
        self.waiting_lanes[thread / SIMD_WIDTH] |= 1 << (thread % SIMD_WIDTH);
    }

    /// The first lane to go on settles the barrier for all.
    pub fn leave_simdgroup(&mut self, thread: usize, active: u32, flags: u32) {
        let (waiting, lane) = (&mut self.waiting_lanes[thread / SIMD_WIDTH], thread % SIMD_WIDTH);
        if *waiting >> lane & 1 == 1 {
            *waiting &= !active;
            self.order.simdgroup_barrier(thread - lane, active, flags);
        }
    }

    pub fn fence(&mut self, thread: usize, flags: u32, is_for_device: bool) {
        self.order.fence(thread, flags, is_for_device);
    }

    /// Whether `pointer` is into a threadgroup variable.
    pub fn is_variable(&self, pointer: usize) -> bool {
        let object = self.resolve(pointer).map(|(index, _)| self.memories[index].object);
        matches!(object, Some(Object::Variable(_)))
    }

    /// The index of the memory that `pointer` is in, and its offset there.
    fn resolve(&self, pointer: usize) -> Option<(usize, i64)> {
        let index =
            (pointer >> OFFSET_BITS).checked_sub(1).filter(|&at| at < self.memories.len())?;
        Some((index, pointer.wrapping_sub(Self::pointer_to(index)) as i64))
    }

    fn describe(&self, thread: usize, object: Option<Object>, how: How, site: Site) -> Access {
        let group = self.order.group_of(self.order.stamp(thread));
        Access { group, thread, object, writes: how.writes(), is_atomic: how.is_atomic(), site }
    }

    /// The index to use instead of one that is not below `count`.
    pub fn subscript(
        &mut self,
        thread: usize,
        array: usize,
        index: i64,
        [count, stride]: [u64; 2],
        site: Site,
    ) -> i64 {
        let memory = self.resolve(array).map(|(at, offset)| (&self.memories[at], offset));
        // An array that is a whole object is left to the access, which says more.
        if let Some((memory, 0)) = memory
            && count * stride >= memory.addresses.len() as u64
            && index.unsigned_abs().saturating_mul(stride) < ORIGIN as u64
        {
            return index;
        }
        let access =
            self.describe(thread, memory.map(|(memory, _)| memory.object), How::Load, site);
        self.findings.add(access, Problem::Subscript { index, count, stride });
        0
    }

    /// The address at which to make an access.
    pub fn access(
        &mut self,
        thread: usize,
        pointer: usize,
        bytes: usize,
        how: How,
        site: Site,
    ) -> usize {
        self.settle_overwrite();
        let Some((index, offset)) = self.resolve(pointer) else {
            self.findings.add(self.describe(thread, None, how, site), Problem::Stray);
            return self.scratch(bytes);
        };
        let Memory { object, ref addresses, shadow } = self.memories[index];
        let array = match object {
            Object::Variable(_) => self.subject.array_at(site),
            Object::Binding(_) => None,
        };
        let (start, size) = array.map_or((0, addresses.len() as u64), |(_, array)| {
            (array.offset, array.size.min((addresses.len() as u64).saturating_sub(array.offset)))
        });
        let inside = offset - start as i64;
        // Metal has atomics on whole words only, so one on the last bytes reaches past them.
        let needed = if how.is_atomic() && bytes == 4 { 1 } else { bytes };
        let fault = match object {
            _ if inside < 0 || inside as u64 + needed as u64 > size => Fault::Outside { size },
            Object::Binding(at) if how.writes() && self.subject.pipeline.immutable_bindings[at] => {
                Fault::Immutable
            }
            _ => {
                let (address, array) = (addresses.start + offset as usize, array.map(|(at, _)| at));
                if let Some(shadow) = shadow {
                    let touch = Touch { thread, memory: index, how, site, array, inside };
                    self.watch(&touch, shadow, address..address + bytes);
                }
                return address;
            }
        };
        let problem = Problem::Bytes { offset: inside, bytes, fault };
        self.findings.add(self.describe(thread, Some(object), how, site), problem);
        self.scratch(bytes)
    }

    /// The address of `bytes` zeros that nothing depends on.
    fn scratch(&mut self, bytes: usize) -> usize {
        self.scratch.clear();
        self.scratch.resize(bytes.div_ceil(size_of::<Aligned>()), Aligned([0; 32]));
        self.scratch.as_mut_ptr().expose_provenance()
    }
}
