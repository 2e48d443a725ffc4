//! Checks that a plan computes the same with its arena and its updates in place as without.
//!
//! The compiler reasons backwards from uses. This knows nothing of liveness: it runs the plan
//! forwards on places instead of values. An `allocate` step spoils each variable that may refer to
//! any of its bytes, and a `release` spoils its own, since an `update` may then overwrite the memory.
//! An alias passes that on, and no path may use a spoiled variable.
//!
//! A step takes logarithmic time. A branch or a loop pays only for the variables that it changes,
//! and a loop is run again only while its head learns something new.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ptr,
};

use super::{Arena, Buffer, Function, Output, Step};

/// A variable that a plan may use after its bytes went to another array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("buffer {} is used after its memory was given up", .0.0)]
pub struct Overwritten(pub Buffer);

impl Function {
    /// Whether the arrays that share bytes are never needed at the same time.
    pub fn verify_frame(&self) -> Result<(), Overwritten> {
        let (state, heads) = Default::default();
        let mut checker = Checker { places: places(&self.frame), state, heads };
        checker.run(&self.steps)?;
        checker.uses(&Vec::from_iter(self.outputs().filter_map(Output::buffer)))
    }
}

/// Bytes of the arena. Places sort by `class` first, so that those which reach a byte are easily found.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    /// The bits that it takes to write the size.
    class: u32,
    start: u64,
    end: u64,
}

/// Slots lie behind the fields, and count as one byte each.
fn places(arena: &Arena) -> HashMap<Buffer, Place> {
    let place = |start: u64, size: u64| Place {
        class: u64::BITS - size.leading_zeros(),
        start,
        end: start.saturating_add(size),
    };
    let fields = arena.fields.iter().map(|field| (field.buffer, place(field.offset, field.size)));
    let slots = (0..).zip(&arena.slots).flat_map(|(number, slot)| {
        slot.iter().map(move |field| (field.buffer, place(arena.size.saturating_add(number), 1)))
    });
    fields.chain(slots).collect()
}

/// What may be true of one variable on some path.
#[derive(Clone, PartialEq)]
enum Fact {
    RefersTo(BTreeSet<Place>),
    Spoiled,
}

const NOWHERE: Fact = Fact::RefersTo(BTreeSet::new());

impl Fact {
    fn join(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::RefersTo(own), Self::RefersTo(theirs)) => Self::RefersTo(own | theirs),
            _ => Self::Spoiled,
        }
    }

    fn places(&self) -> impl Iterator<Item = Place> {
        let places = if let Self::RefersTo(places) = self { Some(places) } else { None };
        places.into_iter().flatten().copied()
    }
}

/// Facts by the numbers of their variables.
type Facts = BTreeMap<u32, Fact>;

#[derive(Default)]
struct State {
    facts: Facts,
    /// The variables that may refer to each place.
    by_place: BTreeMap<Place, BTreeSet<u32>>,
    /// Each assignment so far, with the fact that it replaced.
    journal: Vec<(u32, Fact)>,
}

impl State {
    fn get(&self, variable: u32) -> &Fact {
        self.facts.get(&variable).unwrap_or(const { &NOWHERE })
    }

    fn replace(&mut self, variable: u32, fact: Fact) -> Fact {
        let old = self.facts.remove(&variable).unwrap_or(NOWHERE);
        for place in old.places() {
            let holders = self.by_place.entry(place).or_default();
            if holders.remove(&variable) && holders.is_empty() {
                self.by_place.remove(&place);
            }
        }
        fact.places()
            .for_each(|place| _ = self.by_place.entry(place).or_default().insert(variable));
        self.facts.insert(variable, fact);
        old
    }

    /// Tells whether that changed anything.
    fn assign(&mut self, variable: u32, fact: Fact) -> bool {
        let is_new = *self.get(variable) != fact;
        if is_new {
            let old = self.replace(variable, fact);
            self.journal.push((variable, old));
        }
        is_new
    }

    /// Adds paths on which `facts` hold, and tells whether that changed anything.
    fn join(&mut self, facts: &Facts) -> bool {
        facts.iter().fold(false, |has_grown, (&variable, fact)| {
            self.assign(variable, self.get(variable).join(fact)) | has_grown
        })
    }

    /// What holds now of the variables that were assigned since the journal had `length` entries.
    fn changes(&self, length: usize) -> Facts {
        let variables = self.journal[length..].iter().map(|&(variable, _)| variable);
        let variables: BTreeSet<u32> = variables.collect();
        variables.into_iter().map(|variable| (variable, self.get(variable).clone())).collect()
    }

    /// Goes back to when the journal had `length` entries.
    fn undo(&mut self, length: usize) {
        for (variable, old) in self.journal.split_off(length).into_iter().rev() {
            self.replace(variable, old);
        }
    }

    /// Spoils the variables that may refer to a byte of `taken`.
    fn overwrite(&mut self, taken: Place) {
        let largest = self.by_place.last_key_value().map_or(0, |(place, _)| place.class);
        for class in 1..=largest {
            let from = |start| Place { class, start, end: 0 };
            let reach = u64::MAX >> (u64::BITS - class);
            let near =
                self.by_place.range(from(taken.start.saturating_sub(reach))..from(taken.end));
            let hit = near.filter(|(place, _)| place.end > taken.start).flat_map(|(_, all)| all);
            for variable in hit.copied().collect::<Vec<_>>() {
                self.assign(variable, Fact::Spoiled);
            }
        }
    }
}

struct Checker {
    places: HashMap<Buffer, Place>,
    state: State,
    /// What each loop has brought back to its head. If an inner loop began anew in each round of an
    /// outer one, the time would be exponential in their depth.
    heads: HashMap<*const Step, Facts>,
}

impl Checker {
    fn uses(&self, buffers: &[Buffer]) -> Result<(), Overwritten> {
        let spoiled = buffers.iter().find(|buffer| *self.state.get(buffer.0) == Fact::Spoiled);
        spoiled.map_or(Ok(()), |&buffer| Err(Overwritten(buffer)))
    }

    fn run(&mut self, steps: &[Step]) -> Result<(), Overwritten> {
        for step in steps {
            match *step {
                Step::Let { .. } | Step::Assert { .. } => {}
                Step::Allocate { buffer, .. } => {
                    let place = self.places.get(&buffer).copied();
                    place.into_iter().for_each(|place| self.state.overwrite(place));
                    self.state.assign(buffer.0, Fact::RefersTo(place.into_iter().collect()));
                }
                Step::Literal { buffer, .. } | Step::Weight { buffer, .. } => {
                    self.state.assign(buffer.0, NOWHERE);
                }
                Step::Release { buffer } => _ = self.state.assign(buffer.0, Fact::Spoiled),
                Step::Alias { buffer, source } | Step::Borrow { buffer, source } => {
                    self.state.assign(buffer.0, self.state.get(source.0).clone());
                }
                Step::Fill { buffer, .. }
                | Step::Update { buffer, .. }
                | Step::Read { buffer, .. }
                | Step::Write { buffer, .. } => self.uses(&[buffer])?,
                Step::Multiply(ref product) => self.uses(&product.buffers())?,
                Step::Copy { source, target, .. } => self.uses(&[source, target])?,
                Step::Dispatch { ref bindings, .. } => self.uses(bindings)?,
                Step::If { .. } | Step::Choose { .. } => self.branch(step.lists())?,
                Step::While { ref before, ref body, .. } => {
                    self.repeat(ptr::from_ref(step), before, body)?;
                }
            }
        }
        Ok(())
    }

    fn branch<'a>(&mut self, arms: impl Iterator<Item = &'a [Step]>) -> Result<(), Overwritten> {
        let (start, mut count) = (self.state.journal.len(), 0);
        // For each variable that an arm assigns: what may hold after those that do, and their number.
        let mut assigned: BTreeMap<u32, (Fact, usize)> = BTreeMap::new();
        for arm in arms {
            self.run(arm)?;
            for (variable, fact) in self.state.changes(start) {
                let (joined, arms) = assigned.entry(variable).or_insert((NOWHERE, 0));
                (*joined, *arms) = (joined.join(&fact), *arms + 1);
            }
            self.state.undo(start);
            count += 1;
        }
        for (variable, (fact, arms)) in assigned {
            let fact = if arms == count { fact } else { fact.join(self.state.get(variable)) };
            self.state.assign(variable, fact);
        }
        Ok(())
    }

    fn repeat(
        &mut self,
        step: *const Step,
        before: &[Step],
        body: &[Step],
    ) -> Result<(), Overwritten> {
        let entry = self.state.journal.len();
        self.state.join(&self.heads.remove(&step).unwrap_or_default());
        loop {
            let head = self.state.journal.len();
            self.run(before)?;
            let exit = self.state.changes(head);
            self.run(body)?;
            let brought_back = self.state.changes(head);
            self.state.undo(head);
            if !self.state.join(&brought_back) {
                self.heads.insert(step, self.state.changes(entry));
                exit.into_iter().for_each(|(variable, fact)| _ = self.state.assign(variable, fact));
                return Ok(());
            }
        }
    }
}
