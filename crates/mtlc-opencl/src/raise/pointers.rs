//! Finds the objects that each pointer may point into.
//!
//! Logical SPIR-V has no pointer values, so a pointer becomes two integers: which object, and how
//! far into it. Most pointers have one object, and then only the offset is left.

use std::collections::{BTreeSet, HashMap};

use super::{
    flat::{Action, Body, Definition, Id, Step, Storage},
    llvm::{Scalar, Space},
};

/// No access needs an offset to be a multiple of more than 2⁷ bytes, the size of a `long16`.
const MAX_SHIFT: u32 = 7;

#[derive(Clone, Debug, PartialEq)]
pub struct Origin {
    pub objects: BTreeSet<usize>,
    pub may_be_null: bool,
    /// Whether it has been an integer or in memory.
    pub is_untraced: bool,
    /// The offset counts units of `1 << shift` bytes, so that for most it is an index as it stands.
    pub shift: u32,
}

/// The origins of all pointers of a body.
pub struct Origins(HashMap<Id, Origin>);

impl Origin {
    pub fn nowhere() -> Self {
        Self { objects: BTreeSet::new(), may_be_null: false, is_untraced: false, shift: MAX_SHIFT }
    }

    fn join(mut self, other: Self) -> Self {
        self.objects.extend(other.objects);
        self.may_be_null |= other.may_be_null;
        self.is_untraced |= other.is_untraced;
        self.shift = self.shift.min(other.shift);
        self
    }
}

impl Origins {
    pub fn of(body: &Body) -> Self {
        let (mut origins, order) = (Self(HashMap::new()), body.order());
        // A pointer that has been an integer or in memory may be any that has become one of those.
        let mut exposed: BTreeSet<usize> = BTreeSet::new();
        for object in &body.objects {
            if let Storage::Table(table) = &object.storage {
                exposed.extend(&table.targets);
            }
        }
        let mut changed = true;
        while changed {
            let exposed_before = exposed.len();
            changed = false;
            for block in order.iter().map(|&block| &body.blocks[block]) {
                for phi in block.phis.iter().filter(|phi| body.ty(phi.result).is_pointer()) {
                    let incoming = phi.incoming.iter().map(|&(_, value)| origins.get(body, value));
                    let origin = incoming.fold(Origin::nowhere(), Origin::join);
                    changed |= origins.set(phi.result, origin);
                }
                for step in &block.steps {
                    for &pointer in exposes(step).iter().filter(|&&id| body.ty(id).is_pointer()) {
                        exposed.extend(origins.get(body, pointer).objects);
                    }
                    if let Some(&result) = step.results.first()
                        && let Scalar::Pointer(space) = body.ty(result)
                    {
                        let origin = origins.derive(body, step, space, &exposed);
                        changed |= origins.set(result, origin);
                    }
                }
            }
            changed |= exposed.len() != exposed_before;
        }
        origins
    }

    pub fn get(&self, body: &Body, pointer: Id) -> Origin {
        match body.definition(pointer) {
            Definition::Address(object) => Origin { objects: [object].into(), ..Origin::nowhere() },
            Definition::Constant(_) => Origin { may_be_null: true, ..Origin::nowhere() },
            _ => self.0.get(&pointer).cloned().unwrap_or_else(Origin::nowhere),
        }
    }

    /// Says whether that is news.
    fn set(&mut self, pointer: Id, origin: Origin) -> bool {
        self.0.insert(pointer, origin.clone()) != Some(origin)
    }

    fn derive(&self, body: &Body, step: &Step, space: Space, exposed: &BTreeSet<usize>) -> Origin {
        let operand = |number: usize| self.get(body, step.operands[number]);
        match step.action {
            Action::Offset(stride) => {
                let distance = stride.wrapping_mul(body.signed(step.operands[1]).unwrap_or(1));
                operand(0).join(Origin { shift: distance.trailing_zeros(), ..Origin::nowhere() })
            }
            Action::Select => operand(1).join(operand(2)),
            _ => {
                let mut objects = exposed.clone();
                objects.retain(|&object| body.objects[object].space == space);
                Origin { objects, may_be_null: true, is_untraced: true, shift: 0 }
            }
        }
    }
}

/// The operands of a step that it keeps as integers.
fn exposes(step: &Step) -> &[Id] {
    match step.action {
        Action::ToInteger => &step.operands,
        Action::Store(_) => &step.operands[1..],
        _ => &[],
    }
}
