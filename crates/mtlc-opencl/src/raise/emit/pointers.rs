//! Pointers as pairs of integers.

use mtlc_ir::{Builder, Compare, Value};

use super::{Emitter, arithmetic::low_word};
use crate::raise::flat::{Action, Definition, Id, LOW_OBJECT_SHIFT, OBJECT_SHIFT, Step};

/// Both values are `i32`.
#[derive(Clone, Copy)]
pub struct Pointer {
    /// The number of the object plus one, or zero for the null pointer.
    pub selector: Value,
    /// Signed, in units of `1 << shift` bytes.
    offset: Value,
    pub shift: u32,
}

impl Pointer {
    /// The offset in units of `1 << shift` bytes.
    pub fn offset_in(self, at: Builder, shift: u32) -> Value {
        let constant = |value: i64| at.int(self.offset.ty(), value);
        match self.shift.checked_sub(shift) {
            Some(more) => at.mul(self.offset, constant(1 << more)),
            None => at.apply("arith.shrsi", &[self.offset, constant((shift - self.shift).into())]),
        }
    }

    /// An address in a space where each object has a stretch of its own.
    pub fn to_integer(self, at: Builder) -> Value {
        let long = at.context().integer(64);
        let scaled = |word: Value, shift: u32| {
            let wide = word.constant_int().map(|constant| at.int(long, constant));
            let wide = wide.unwrap_or_else(|| at.value("arith.extsi", &[word], long));
            at.mul(wide, at.int(long, 1 << shift))
        };
        let low = scaled(low_start(at, self.selector), 0);
        let start = at.add(scaled(self.selector, OBJECT_SHIFT), low);
        at.add(start, scaled(self.offset, self.shift))
    }

    pub fn from_integer(at: Builder, address: Value) -> Self {
        // An address may lie before the start of its object.
        let rounded = at.add(address, at.int(address.ty(), 1 << (OBJECT_SHIFT - 1)));
        let high = at.apply("arith.shrui", &[rounded, at.int(address.ty(), OBJECT_SHIFT.into())]);
        let selector = low_word(at, high);
        Self { selector, offset: at.sub(low_word(at, address), low_start(at, selector)), shift: 0 }
    }
}

/// The low word of the address at which an object starts.
fn low_start(at: Builder, selector: Value) -> Value {
    at.mul(selector, at.int(selector.ty(), 1 << LOW_OBJECT_SHIFT))
}

impl Emitter<'_> {
    pub(super) fn pointer(&self, at: Builder, id: Id) -> Pointer {
        if self.body.definition(id) == Definition::Computed {
            return self.pointers[&id];
        }
        let selector = self.known_selector(at, id).expect("a constant has one object or none");
        Pointer { selector, offset: at.zero(selector.ty()), shift: self.shift(id) }
    }

    /// Adds the arguments of a phi to the block of `at`.
    pub(super) fn pointer_phi(&self, at: Builder, phi: Id) -> Pointer {
        let argument = || at.block().add_argument(self.context.integer(32), at.location());
        let offset = argument();
        let selector = self.known_selector(at, phi).unwrap_or_else(argument);
        Pointer { selector, offset, shift: self.shift(phi) }
    }

    /// What those arguments get from `value`.
    pub(super) fn pointer_arguments(&self, at: Builder, value: Id, phi: Id) -> Vec<Value> {
        let pointer = self.pointer(at, value);
        let selector = self.known_selector(at, phi).is_none().then_some(pointer.selector);
        [pointer.offset_in(at, self.shift(phi))].into_iter().chain(selector).collect()
    }

    /// The result of an offset or a selection.
    pub(super) fn derive_pointer(&self, at: Builder, step: &Step) -> Pointer {
        let (result, shift) = (step.results[0], self.shift(step.results[0]));
        let Action::Offset(stride) = step.action else {
            let condition = self.value(at, step.operands[0]);
            let [then, otherwise] = [1, 2].map(|number| self.pointer(at, step.operands[number]));
            let chosen = || at.select(condition, then.selector, otherwise.selector);
            let [first, second] = [then, otherwise].map(|pointer| pointer.offset_in(at, shift));
            let selector = self.known_selector(at, result).unwrap_or_else(chosen);
            return Pointer { selector, offset: at.select(condition, first, second), shift };
        };
        let (base, word) = (self.pointer(at, step.operands[0]), self.context.integer(32));
        let distance = match self.body.signed(step.operands[1]) {
            Some(index) => at.int(word, index.wrapping_mul(stride) >> shift),
            None => {
                let index = low_word(at, self.value(at, step.operands[1]));
                at.mul(index, at.int(word, stride >> shift))
            }
        };
        Pointer { offset: at.add(base.offset_in(at, shift), distance), shift, ..base }
    }

    pub(super) fn compare_pointers(&self, at: Builder, predicate: Compare, ids: [Id; 2]) -> Value {
        let [lhs, rhs] = ids.map(|id| self.pointer(at, id));
        let selectors = [lhs, rhs].map(|pointer| pointer.selector.constant_int());
        if selectors[0].is_none() || selectors[0] != selectors[1] {
            return at.compare(predicate, lhs.to_integer(at), rhs.to_integer(at));
        }
        let signed = match predicate {
            Compare::Ult => Compare::Slt,
            Compare::Ule => Compare::Sle,
            Compare::Ugt => Compare::Sgt,
            Compare::Uge => Compare::Sge,
            other => other,
        };
        let shift = lhs.shift.min(rhs.shift);
        at.compare(signed, lhs.offset_in(at, shift), rhs.offset_in(at, shift))
    }

    fn shift(&self, pointer: Id) -> u32 {
        self.origins.get(self.body, pointer).shift
    }

    /// The selector, if it cannot vary.
    fn known_selector(&self, at: Builder, pointer: Id) -> Option<Value> {
        let origin = self.origins.get(self.body, pointer);
        let selector = origin.objects.first().map_or(0, |&object| object as i64 + 1);
        let choices = origin.objects.len() + usize::from(origin.may_be_null);
        (choices <= 1 && !origin.is_untraced).then(|| at.int(self.context.integer(32), selector))
    }
}
