//! Checks that a plan computes the same with its arena as without.
//!
//! The packer reasons backwards from uses. This knows nothing of liveness: it runs the plan forwards
//! on places instead of values. An `allocate` step spoils each variable that may refer to any of its
//! bytes, an alias passes that on, and no path may use a spoiled variable.
//!
//! A step takes logarithmic time. A branch copies the state, and a loop is run again only while its
//! head learns something new.

use std::{
    collections::{BTreeSet, HashMap},
    ptr,
};

use super::{Arena, Buffer, Function, Output, Step};

/// A variable that a plan may use after its bytes in the arena went to another array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("buffer {} is used after its place in the arena was allocated again", .0.0)]
pub struct Overwritten(pub Buffer);

impl Function {
    /// Whether the arrays that share bytes of the arena are never needed at the same time.
    pub fn verify_frame(&self) -> Result<(), Overwritten> {
        if self.frame.is_empty() {
            return Ok(());
        }
        let (numbers, heads) = Default::default();
        let mut checker = Checker { places: places(&self.frame), numbers, heads };
        let mut state = State::default();
        checker.run(&self.steps, &mut state)?;
        self.results.iter().try_for_each(|output| match *output {
            Output::Array { buffer, .. } => checker.uses(&[buffer], &state),
            Output::Scalar { .. } => Ok(()),
        })
    }
}

/// Bytes of the arena. Places sort by `class` first, so that those which reach a byte are easily found.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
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

/// What may be true of the variables on some path.
#[derive(Clone, Default)]
struct State {
    /// Each variable with each place that it may refer to.
    by_variable: BTreeSet<(usize, Place)>,
    /// The same pairs.
    by_place: BTreeSet<(Place, usize)>,
    /// Variables past its end are not.
    spoiled: Vec<bool>,
}

impl State {
    fn places_of(&self, variable: usize) -> Vec<Place> {
        let pairs = (variable, Place::default())..(variable + 1, Place::default());
        self.by_variable.range(pairs).map(|&(_, place)| place).collect()
    }

    fn is_spoiled(&self, variable: usize) -> bool {
        self.spoiled.get(variable) == Some(&true)
    }

    fn assign(&mut self, variable: usize, places: &[Place], is_spoiled: bool) {
        for place in self.places_of(variable) {
            self.by_variable.remove(&(variable, place));
            self.by_place.remove(&(place, variable));
        }
        self.by_variable.extend(places.iter().map(|&place| (variable, place)));
        self.by_place.extend(places.iter().map(|&place| (place, variable)));
        self.spoiled.resize(self.spoiled.len().max(variable + 1), false);
        self.spoiled[variable] = is_spoiled;
    }

    /// Spoils the variables that may refer to a byte of `taken`.
    fn overwrite(&mut self, taken: Place) {
        let largest = self.by_place.last().map_or(0, |(place, _)| place.class);
        for class in 1..=largest {
            let from = |start| (Place { class, start, end: 0 }, 0);
            let reach = u64::MAX >> (u64::BITS - class);
            let near =
                self.by_place.range(from(taken.start.saturating_sub(reach))..from(taken.end));
            let hit: Vec<_> = near.filter(|(place, _)| place.end > taken.start).copied().collect();
            for (_, variable) in hit {
                self.assign(variable, &[], true);
            }
        }
    }

    /// Adds the paths of `other`, and tells whether that changed anything.
    fn join(&mut self, other: &Self) -> bool {
        let count = self.by_variable.len();
        self.by_variable.extend(&other.by_variable);
        self.by_place.extend(&other.by_place);
        self.spoiled.resize(self.spoiled.len().max(other.spoiled.len()), false);
        let mut has_grown = self.by_variable.len() > count;
        for (own, &theirs) in self.spoiled.iter_mut().zip(&other.spoiled) {
            has_grown |= theirs & !*own;
            *own |= theirs;
        }
        has_grown
    }
}

struct Checker {
    places: HashMap<Buffer, Place>,
    /// A small number for each variable.
    numbers: HashMap<Buffer, usize>,
    /// The states at the heads of the loops in the outermost one that is running. If an inner loop
    /// began anew in each round of an outer one, the time would be exponential in their depth.
    heads: HashMap<*const Step, State>,
}

impl Checker {
    fn number(&mut self, buffer: Buffer) -> usize {
        let next = self.numbers.len();
        *self.numbers.entry(buffer).or_insert(next)
    }

    fn uses(&mut self, buffers: &[Buffer], state: &State) -> Result<(), Overwritten> {
        let spoiled = buffers.iter().find(|&&buffer| state.is_spoiled(self.number(buffer)));
        spoiled.map_or(Ok(()), |&buffer| Err(Overwritten(buffer)))
    }

    fn run(&mut self, steps: &[Step], state: &mut State) -> Result<(), Overwritten> {
        for step in steps {
            match *step {
                Step::Let { .. } | Step::Assert { .. } => {}
                Step::Allocate { buffer, .. } => {
                    let place = self.places.get(&buffer).copied();
                    place.into_iter().for_each(|place| state.overwrite(place));
                    state.assign(self.number(buffer), place.as_slice(), false);
                }
                Step::Literal { buffer, .. }
                | Step::Weight { buffer, .. }
                | Step::Release { buffer } => state.assign(self.number(buffer), &[], false),
                Step::Alias { buffer, source } => {
                    let source = self.number(source);
                    let (places, is_spoiled) = (state.places_of(source), state.is_spoiled(source));
                    state.assign(self.number(buffer), &places, is_spoiled);
                }
                Step::Fill { buffer, .. }
                | Step::Read { buffer, .. }
                | Step::Write { buffer, .. } => self.uses(&[buffer], state)?,
                Step::Copy { source, target, .. } => self.uses(&[source, target], state)?,
                Step::Dispatch { ref bindings, .. } => self.uses(bindings, state)?,
                Step::If { ref then, ref otherwise, .. } => {
                    let mut other = state.clone();
                    self.run(then, state)?;
                    self.run(otherwise, &mut other)?;
                    state.join(&other);
                }
                Step::While { ref before, ref body, .. } => {
                    *state = self.repeat(ptr::from_ref(step), before, body, state)?;
                }
            }
        }
        Ok(())
    }

    /// The state after a loop that is entered with `entry`.
    fn repeat(
        &mut self,
        step: *const Step,
        before: &[Step],
        body: &[Step],
        entry: &State,
    ) -> Result<State, Overwritten> {
        let is_outermost = self.heads.is_empty();
        let mut head = self.heads.insert(step, State::default()).unwrap_or_default();
        head.join(entry);
        let exit = loop {
            let mut state = head.clone();
            self.run(before, &mut state)?;
            let exit = state.clone();
            self.run(body, &mut state)?;
            if !head.join(&state) {
                break exit;
            }
        };
        self.heads.insert(step, head);
        if is_outermost {
            self.heads.clear();
        }
        Ok(exit)
    }
}
