//! Turns private variables into values.

use std::{
    collections::{BTreeMap, HashMap},
    mem,
};

use super::{
    flat::{Action, Body, Definition, Id, Phi, Step},
    llvm::{Scalar, Space},
    shortcuts::Shortcuts,
    simplify::{simplify, table_entry},
};

/// A scalar of a variable: the object and the offset.
type Slot = (usize, u64);

/// Removes each private variable whose address is only ever used to load and store scalars at
/// constant offsets. That may free another, whose address it held, so this repeats.
pub fn promote(body: &mut Body) {
    loop {
        simplify(body);
        let places = Places::of(body);
        let slots = find_slots(body, &places);
        if !Renamer::new(body, &slots).rewrite(&places) {
            return;
        }
    }
}

/// For each pointer that is made by offsets from one object: that, and the offset if it is constant.
struct Places(HashMap<Id, (usize, Option<i64>)>);

impl Places {
    fn of(body: &Body) -> Self {
        let mut places = Self(HashMap::new());
        for step in body.order().into_iter().flat_map(|block| &body.blocks[block].steps) {
            if let Action::Offset(stride) = step.action
                && let Some((object, start)) = places.get(body, step.operands[0])
            {
                let distance = body.signed(step.operands[1]).and_then(|n| n.checked_mul(stride));
                let offset = start.zip(distance).and_then(|(start, more)| start.checked_add(more));
                places.0.insert(step.results[0], (object, offset));
            }
        }
        places
    }

    fn get(&self, body: &Body, pointer: Id) -> Option<(usize, Option<i64>)> {
        match body.values[pointer.0].1 {
            Definition::Address(object) => Some((object, Some(0))),
            _ => self.0.get(&pointer).copied(),
        }
    }

    /// The slot and the value of each lane of a load or store that stays within its object.
    fn lanes(&self, body: &Body, step: &Step) -> Option<Vec<(Slot, Id)>> {
        let lanes = match step.action {
            Action::Load(_) => &step.results[..],
            Action::Store(_) => &step.operands[1..],
            _ => return None,
        };
        let (object, start) = self.get(body, step.operands[0])?;
        let (start, size) = (u64::try_from(start?).ok()?, body.ty(lanes[0]).size());
        let slots = (0..).map(|lane| (object, start + lane * size));
        let is_inside = start + lanes.len() as u64 * size <= body.objects[object].size;
        is_inside.then(|| slots.zip(lanes.iter().copied()).collect())
    }
}

/// The slots of all variables that can become values, each with the type that it will have.
fn find_slots(body: &Body, places: &Places) -> BTreeMap<Slot, Scalar> {
    let mut stays: Vec<bool> = body.objects.iter().map(|it| it.space != Space::Private).collect();
    let mut slots: BTreeMap<Slot, Scalar> = BTreeMap::new();
    let mut escaping: Vec<Id> = Vec::new();
    for block in &body.blocks {
        escaping.extend(block.phis.iter().flat_map(|phi| &phi.incoming).map(|&(_, value)| value));
        for step in block.steps.iter().filter(|step| !matches!(step.action, Action::Offset(_))) {
            let lanes = places.lanes(body, step);
            escaping.extend(&step.operands[usize::from(lanes.is_some())..]);
            for (slot, value) in lanes.into_iter().flatten() {
                let ty = body.ty(value);
                let known = slots.entry(slot).or_insert(ty);
                stays[slot.0] |= known.size() != ty.size();
                if *known != ty && !(known.is_pointer() && ty.is_pointer()) {
                    *known = Scalar::of_size(known.size());
                }
            }
        }
    }
    for (object, _) in escaping.into_iter().filter_map(|value| places.get(body, value)) {
        stays[object] = true;
    }
    for ((&(object, offset), ty), &next) in slots.iter().zip(slots.keys().skip(1)) {
        stays[object] |= next < (object, offset + ty.size());
    }
    slots.retain(|&(object, _), _| !stays[object]);
    slots
}

/// Builds static single assignment form: a load that its block does not answer asks earlier
/// blocks, through a phi where there are several.
struct Renamer<'a> {
    body: &'a mut Body,
    slots: &'a BTreeMap<Slot, Scalar>,
    /// What a slot holds at the end of a block that stores to it.
    stored: HashMap<(usize, Slot), Id>,
    /// What it holds at the start of a block.
    received: HashMap<(usize, Slot), Id>,
    /// The entries of `received` that have no definition yet.
    pending: Vec<(usize, Slot)>,
}

impl<'a> Renamer<'a> {
    fn new(body: &'a mut Body, slots: &'a BTreeMap<Slot, Scalar>) -> Self {
        let (stored, received) = (HashMap::new(), HashMap::new());
        Self { body, slots, stored, received, pending: Vec::new() }
    }

    /// Says whether any access went away.
    fn rewrite(mut self, places: &Places) -> bool {
        let mut changed = false;
        for block in self.body.order() {
            let mut steps = Vec::new();
            for step in mem::take(&mut self.body.blocks[block].steps) {
                let lanes = places.lanes(self.body, &step);
                if lanes.is_some_and(|lanes| self.replace(block, &step, lanes, &mut steps)) {
                    changed = true;
                } else {
                    steps.push(step);
                }
            }
            self.body.blocks[block].steps = steps;
        }
        let accesses = self.stored.keys().chain(&self.pending).copied();
        let shortcuts = Shortcuts::new(&self.body.successors(), accesses);
        while let Some((block, slot)) = self.pending.pop() {
            let result = self.received[&(block, slot)];
            let sources = shortcuts.sources(block, slot);
            let from = |from| (from, self.current(from, slot));
            let incoming: Vec<_> = sources.into_iter().map(from).collect();
            match incoming[..] {
                [] => self.body.values[result.0].1 = Definition::Undefined,
                [(_, only)] => self.body.replace(result, only),
                _ => self.body.blocks[block].phis.push(Phi { result, object: slot.0, incoming }),
            }
        }
        changed
    }

    /// Does the work of a load or store without memory, if it can.
    fn replace(
        &mut self,
        block: usize,
        step: &Step,
        lanes: Vec<(Slot, Id)>,
        steps: &mut Vec<Step>,
    ) -> bool {
        let is_load = matches!(step.action, Action::Load(_));
        for (slot, lane) in lanes {
            let ty = self.body.ty(lane);
            match self.slots.get(&slot) {
                Some(_) if is_load => {
                    let held = self.current(block, slot);
                    let value = self.body.reinterpret(steps, held, ty, step.location);
                    self.body.replace(lane, value);
                }
                Some(&held) => {
                    let value = self.body.reinterpret(steps, lane, held, step.location);
                    self.body.variables.entry(value).or_insert(slot.0);
                    self.stored.insert((block, slot), value);
                }
                None => match table_entry(self.body, slot, ty).filter(|_| is_load) {
                    Some(constant) => self.body.replace(lane, constant),
                    None => return false,
                },
            }
        }
        true
    }

    /// What a slot holds after the steps of `block` that have been rewritten.
    fn current(&mut self, block: usize, slot: Slot) -> Id {
        self.stored.get(&(block, slot)).copied().unwrap_or_else(|| {
            *self.received.entry((block, slot)).or_insert_with(|| {
                self.pending.push((block, slot));
                self.body.define(self.slots[&slot], Definition::Computed)
            })
        })
    }
}
