//! The faults of one dispatch, each kept once, and the words for them.

use std::{collections::HashMap, sync::Arc};

use super::{
    Hazard, Object, Site,
    subject::{Place, Subject},
};
use crate::Error;

/// The dispatch ends at this many different faults.
const MAX_FINDINGS: usize = 20;
/// It also ends at this many in all, since a loop that reads out of bounds may never end.
const MAX_OCCURRENCES: u64 = 1_000_000;

/// What one thread did.
#[derive(Clone, Copy)]
pub(super) struct Access {
    /// The threadgroup's number, counted along x first.
    pub group: usize,
    pub thread: usize,
    pub object: Option<Object>,
    pub writes: bool,
    pub is_atomic: bool,
    pub site: Site,
}

/// What is wrong with it.
pub(super) enum Problem {
    /// It concerns these bytes of the object.
    Bytes {
        offset: i64,
        bytes: usize,
        fault: Fault,
    },
    /// An array that is private, or is part of an object, has no such element.
    Subscript {
        index: i64,
        count: u64,
        stride: u64,
    },
    /// The pointer is so far off that its object is unknown.
    Stray,
    /// Only `arrived` threads wait here; `other` does not.
    Barrier {
        other: usize,
        waits_at: Option<Site>,
        arrived: usize,
    },
    Hazard(Hazard),
}

#[derive(Clone, Copy)]
pub(super) enum Fault {
    Outside {
        size: u64,
    },
    Immutable,
    Unwritten,
    /// With this earlier access.
    Race(Access),
    /// This earlier write of another threadgroup comes first, but `binding` may hide it.
    Incoherent {
        write: Access,
        binding: Object,
    },
}

impl Problem {
    fn title(&self) -> &'static str {
        match self {
            Self::Bytes { fault: Fault::Immutable, .. } => "write to an immutable binding",
            Self::Bytes { fault: Fault::Unwritten, .. } => UNINITIALISED,
            Self::Bytes { fault: Fault::Race(_), .. } => RACE,
            Self::Bytes { fault: Fault::Incoherent { .. }, .. } => "incoherent buffer",
            Self::Hazard(_) => "miscompiled on a Mac",
            Self::Barrier { .. } => "divergent barrier",
            _ => "out of bounds",
        }
    }
}

const RACE: &str = "data race";
const UNINITIALISED: &str = "uninitialised read";

/// What makes two faults one. A race has two places, in either order.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    title: &'static str,
    object: Option<Object>,
    places: [Place; 2],
}

struct Finding {
    key: Key,
    access: Access,
    problem: Problem,
    count: u64,
}

pub(super) struct Findings {
    subject: Arc<Subject>,
    grid: [u32; 3],
    list: Vec<Finding>,
    indices: HashMap<Key, usize>,
    occurrences: u64,
}

impl Findings {
    pub fn new(subject: Arc<Subject>, grid: [u32; 3]) -> Self {
        Self { subject, grid, list: Vec::new(), indices: HashMap::new(), occurrences: 0 }
    }

    pub fn is_full(&self) -> bool {
        self.list.len() >= MAX_FINDINGS || self.occurrences >= MAX_OCCURRENCES
    }

    pub fn are_unwritten_reads(&self) -> bool {
        self.list.iter().all(|finding| finding.key.title == UNINITIALISED)
    }

    pub fn add(&mut self, access: Access, problem: Problem) {
        let other = match problem {
            Problem::Bytes { fault: Fault::Race(other), .. } => other,
            _ => access,
        };
        let mut places = [access, other].map(|each| self.subject.place(each.site));
        places.sort();
        let key = Key { title: problem.title(), object: access.object.min(other.object), places };
        let index = *self.indices.entry(key).or_insert_with_key(|key| {
            self.list.push(Finding { key: key.clone(), access, problem, count: 0 });
            self.list.len() - 1
        });
        self.list[index].count += 1;
        // Hand-written kernels may do this harmlessly in every threadgroup.
        let may_be_harmless =
            self.subject.is_hand_written() && self.list[index].key.title == UNINITIALISED;
        self.occurrences += u64::from(!may_be_harmless);
    }

    pub fn verdict(&self) -> Result<(), Error> {
        if self.list.is_empty() {
            return Ok(());
        }
        // A read that lacks a barrier finds no value only because of the order in which threads run.
        let is_race = |read: &Key| {
            let mut races = self.list.iter().filter(|found| found.key.title == RACE);
            races.any(|race| {
                race.key.object == read.object && race.key.places.contains(&read.places[0])
            })
        };
        let shown = self
            .list
            .iter()
            .filter(|found| found.key.title != UNINITIALISED || !is_race(&found.key));
        let mut report: Vec<String> = shown.map(|finding| self.describe(finding)).collect();
        report.extend(self.is_full().then(|| "note: the check stopped early".to_owned()));
        report.extend(self.subject.advice().map(|advice| format!("help: {advice}")));
        Err(Error::Check { kernel: self.subject.pipeline.name.clone(), report: report.join("\n") })
    }

    fn describe(&self, Finding { key, access, problem, count }: &Finding) -> String {
        let (subject, who) = (&self.subject, self.who(access.group, access.thread));
        let (name, element_size) = subject.name(access.object, access.site);
        let (message, note) = match *problem {
            Problem::Bytes { offset, bytes, fault } => {
                let part = part(offset, bytes, element_size);
                let did = format!("{who} {} {part} of {name}", verb(access));
                match fault {
                    Fault::Outside { size } => {
                        (format!("{did}, which has {}", amount(size, element_size)), None)
                    }
                    Fault::Immutable => (did, None),
                    Fault::Unwritten => (format!("{did}, which no thread has written"), None),
                    Fault::Race(other) => (did, Some((other.site, self.rival(access, &other)))),
                    Fault::Incoherent { write, binding } => {
                        let note = format!(
                            "{} {} it here, and no fence shows that to another threadgroup unless {} \
                             is `coherent(device)`",
                            self.who(write.group, write.thread),
                            verb(&write),
                            subject.name(Some(binding), write.site).0
                        );
                        (did, Some((write.site, note)))
                    }
                }
            }
            Problem::Subscript { index, count, stride } => {
                // An array of scalars may be stored as one of vectors.
                let scale = element_size.map_or(1, |size| (stride / size).max(1));
                let index = signed(index.saturating_mul(scale as i64));
                let array =
                    if access.object.is_some() { format!("an array in {name}") } else { name };
                let size = amount(count * scale, Some(1));
                (format!("{who} accesses element {index} of {array}, which has {size}"), None)
            }
            Problem::Hazard(hazard) => (format!("{who} {}", deed(hazard)), None),
            Problem::Stray => (format!("{who} {} memory far from any buffer", verb(access)), None),
            Problem::Barrier { other, waits_at, arrived } => {
                let threads: u32 = subject.pipeline.threadgroup_size.iter().product();
                let other =
                    format!("thread {:?}", position(other, subject.pipeline.threadgroup_size));
                let waits = format!("{who} waits here, as {arrived} of {threads} threads do");
                match waits_at {
                    None => (format!("{waits}; {other} has returned"), None),
                    Some(site) if subject.place(site) == key.places[0] => {
                        (format!("{waits}; {other} is in another iteration or call"), None)
                    }
                    Some(site) => (waits, Some((site, format!("{other} waits here instead")))),
                }
            }
        };
        let repeats =
            if *count > 1 { format!(" ({} more like it)", count - 1) } else { String::new() };
        let error =
            subject.paragraph(access.site, "error", &format!("{}: {message}{repeats}", key.title));
        let note = note.map(|(site, note)| format!("\n{}", subject.paragraph(site, "note", &note)));
        error + &note.unwrap_or_default()
    }

    /// The other half of a race.
    fn rival(&self, access: &Access, other: &Access) -> String {
        let alias = match other.object == access.object {
            true => String::new(),
            false => format!(" through {}", self.subject.name(other.object, other.site).0),
        };
        let reason = match access.object {
            _ if other.group != access.group => "threadgroups run in any order",
            Some(Object::Binding(_)) => "no barrier between the two orders device memory",
            _ => "no barrier between the two orders threadgroup memory",
        };
        let who = self.who(other.group, other.thread);
        format!("{who} {} it here{alias}, and {reason}", verb(other))
    }

    fn who(&self, group: usize, thread: usize) -> String {
        let thread = position(thread, self.subject.pipeline.threadgroup_size);
        format!("thread {thread:?} of threadgroup {:?}", position(group, self.grid))
    }
}

fn deed(hazard: Hazard) -> &'static str {
    match hazard {
        Hazard::IntegerDivision => {
            "divides the upper half of a `uint` by a constant; add a zero that the compiler cannot \
             see to the dividend"
        }
        Hazard::HalfDivision => {
            "divides a `half` by a constant; divide in `float`, by a value that the compiler cannot see"
        }
        Hazard::SmallPipeline => {
            "waits at a barrier, and the pipeline declares at most 32 threads; declare 64"
        }
    }
}

fn verb(access: &Access) -> &'static str {
    match (access.is_atomic, access.writes) {
        (false, false) => "reads",
        (false, true) => "writes",
        (true, false) => "atomically reads",
        (true, true) => "atomically updates",
    }
}

fn position(index: usize, [width, height, _]: [u32; 3]) -> [usize; 3] {
    let (width, height) = (width as usize, height as usize);
    [index % width, index / width % height, index / width / height]
}

/// An index as the source meant it: MSL counts with unsigned words.
fn signed(index: i64) -> i64 {
    u32::try_from(index).map_or(index, |word| word.cast_signed().into())
}

fn part(offset: i64, bytes: usize, element_size: Option<u64>) -> String {
    let (unit, size) = element_size.map_or(("byte", 1), |size| ("element", size as i64));
    // Where only bytes are known, the access is taken to be of one element.
    let stride = element_size.map_or(bytes.max(1) as i64, |size| size as i64);
    let offset = signed(offset.div_euclid(stride)) * stride + offset.rem_euclid(stride);
    match [offset, offset + bytes as i64 - 1].map(|byte| byte.div_euclid(size)) {
        [first, last] if first >= last => format!("{unit} {first}"),
        [first, last] => format!("{unit}s {first} to {last}"),
    }
}

fn amount(bytes: u64, element_size: Option<u64>) -> String {
    let (count, unit) = element_size.map_or((bytes, "byte"), |size| (bytes / size, "element"));
    format!("{count} {unit}{}", if count == 1 { "" } else { "s" })
}
