//! Turns each private array whose indices are all constants into values.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use mtlc_ir::{Block, Builder, Op, Type, Value, conventions, native::ELEMENT_DEFAULT};

use super::is_loop;
use crate::lower::{
    bits,
    memory::{self, Access, Space},
};

/// A scalar of an array.
struct Slot {
    ty: Type,
    name: String,
    /// What it holds where the walk is.
    value: Option<Value>,
}

#[derive(Default)]
struct Promoter {
    slots: Vec<Slot>,
    accesses: HashMap<Op, usize>,
    /// The slots that are stored to inside each op.
    stored: HashMap<Op, BTreeSet<usize>>,
}

/// Whether `root` is private, and starts without contents.
pub(super) fn is_plain(root: Value) -> bool {
    let is_filled = |op: Op| op.has_attr(conventions::TABLE) || op.has_attr(ELEMENT_DEFAULT);
    Space::of_root(root) == Space::Private && !root.defining_op().is_some_and(is_filled)
}

/// Says whether there was any.
pub(super) fn promote(kernel: Op) -> bool {
    let mut promoter = Promoter::default();
    for root in memory::arrays(kernel).into_iter().filter(|&root| is_plain(root)) {
        let name = root.defining_op().and_then(|op| conventions::names(op).pop());
        for (number, accesses) in places(root).into_iter().flatten().enumerate() {
            let name = name.map_or_else(String::new, |name| format!("{name}{number}"));
            promoter.add_slot(name, &accesses);
        }
    }
    if promoter.slots.is_empty() {
        return false;
    }
    promoter.block(kernel.body());
    true
}

/// The accesses to each scalar of an array, if each is to one whole scalar that is known. One that is
/// out of bounds stays, for `--check` to find.
fn places(root: Value) -> Option<Vec<Vec<Access>>> {
    let mut places: BTreeMap<(u64, u64), Vec<Access>> = BTreeMap::new();
    for access in Access::all(root) {
        let size = u64::from(bits::stored_width(access.element()) / 8);
        let start = u64::try_from(access.index().constant_int()?).ok()?.checked_mul(size)?;
        let mut around = access.op.ancestors().skip(1);
        let is_plain = matches!(access.op.name(), "memref.load" | "memref.store")
            && !around.any(|op| op.is("memref.generic_atomic_rmw"));
        places
            .entry((start, start.checked_add(size)?))
            .or_default()
            .push(is_plain.then_some(access)?);
    }
    let starts = places.keys().skip(1).map(|&(start, _)| start).chain([memory::byte_size(root)]);
    let are_apart = places.keys().zip(starts).all(|(&(_, end), next)| end <= next);
    are_apart.then(|| places.into_values().collect())
}

impl Promoter {
    fn add_slot(&mut self, name: String, accesses: &[Access]) {
        let (slot, first) = (self.slots.len(), accesses[0].element());
        let ty = match accesses.iter().all(|access| access.element() == first) {
            true => first,
            false => first.context().integer(bits::stored_width(first)),
        };
        self.slots.push(Slot { ty, name, value: None });
        for access in accesses {
            self.accesses.insert(access.op, slot);
            for around in access.op.ancestors().skip(1).filter(|_| access.writes()) {
                if !self.stored.entry(around).or_default().insert(slot) {
                    break;
                }
            }
        }
    }

    /// What `slots` hold before `op`.
    fn values(&self, slots: &[usize], op: Op) -> Vec<Value> {
        let value = |slot: &Slot| slot.value.unwrap_or_else(|| Builder::before(op).zero(slot.ty));
        slots.iter().map(|&slot| value(&self.slots[slot])).collect()
    }

    fn set(&mut self, slots: &[usize], values: &[Value]) {
        slots.iter().zip(values).for_each(|(&slot, &value)| self.slots[slot].value = Some(value));
    }

    fn block(&mut self, block: Block) {
        for op in block.ops() {
            if let Some(slot) = self.accesses.remove(&op) {
                self.access(op, slot);
            } else if let Some(stored) = self.stored.remove(&op) {
                self.carry(op, &Vec::from_iter(stored));
            } else {
                op.blocks().into_iter().for_each(|inner| self.block(inner));
            }
        }
    }

    fn access(&mut self, op: Op, slot: usize) {
        let convert = |value: Value, ty: Type| {
            let at = Builder::before(op);
            let whole = || bits::to_integer(at, value, bits::stored_width(ty));
            if value.ty() == ty { value } else { bits::from_integer(at, whole(), ty) }
        };
        if op.is("memref.load") {
            op.replace(&[convert(self.values(&[slot], op)[0], op.result(0).ty())]);
        } else {
            self.slots[slot].value = Some(convert(op.operand(0), self.slots[slot].ty));
            op.erase();
        }
    }

    /// Makes a loop or a choice give the `slots` that change in it as further results.
    fn carry(&mut self, op: Op, slots: &[usize]) {
        let (at, before) = (Builder::before(op), self.values(slots, op));
        let types: Vec<Type> = before.iter().map(|value| value.ty()).collect();
        for (number, region) in op.regions().into_iter().enumerate() {
            if region.entry().is_none() {
                at.fill_region(op, number, &[], |_, _| Vec::new());
            }
        }
        for block in op.blocks() {
            let argument = |&ty: &Type| block.add_argument(ty, op.location());
            let entering =
                if is_loop(op) { types.iter().map(argument).collect() } else { before.clone() };
            self.set(slots, &entering);
            self.block(block);
            let end = block.terminator();
            end.set_operands(&[end.operands(), self.values(slots, end)].concat());
        }
        let operands = [op.operands(), if is_loop(op) { before } else { Vec::new() }].concat();
        let (count, mut names) = (op.results().len(), conventions::names(op));
        names.resize(if op.is("scf.while") { op.operands().len() } else { count }, "");
        let new = at.rebuild(op, &operands, &[op.result_types(), types].concat());
        let own = slots.iter().map(|&slot| self.slots[slot].name.as_str());
        conventions::set_names(new, &names.into_iter().chain(own).collect::<Vec<_>>());
        op.replace(&new.results()[..count]);
        self.set(slots, &new.results()[count..]);
    }
}
