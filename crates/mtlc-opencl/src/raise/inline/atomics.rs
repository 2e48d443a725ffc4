//! The atomic functions of OpenCL C 1.2, and those that 3.0 has without optional features.

use mtlc_ir::{AtomicKind, Compare, Result};

use super::{Inliner, Lanes};
use crate::raise::{
    flat::{Action, Id},
    llvm::{Access, Scalar, Type, mangling::Parameter},
};

/// `CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE`.
pub const ALL_MEMORY: u64 = 3;

impl Inliner<'_> {
    /// `name` is what follows `atomic_` or `atom_`.
    pub(super) fn atomic(
        &mut self,
        name: &str,
        parameters: &[Parameter],
        arguments: &[Id],
        result: &Type,
    ) -> Result<Lanes> {
        let is_explicit = name.ends_with("_explicit");
        let name = name.trim_start_matches("fetch_").trim_end_matches("_explicit");
        // The order follows the values.
        let values = parameters.iter().take_while(|parameter| parameter.ty != Type::Void).count();
        let order = arguments.get(values).filter(|_| is_explicit);
        let is_ordered = order.is_some_and(|&order| self.body.bits(order) != Some(0));
        if parameters[0].ty.size() != 4 {
            return Err(crate::raise::refusals::wide_atomic(self.location));
        }
        let operands: Vec<Id> = arguments[1..values].into();
        self.fence_if(is_ordered);
        let old = self.update(name, arguments[0], &operands, parameters[0].is_unsigned)?;
        self.fence_if(is_ordered);
        Ok(result.lanes().map(|(ty, _)| self.reinterpret(old, ty)).into_iter().collect())
    }

    fn fence_if(&mut self, is_ordered: bool) {
        if is_ordered {
            let flags = self.word(ALL_MEMORY);
            self.step(Action::Fence, &[flags], &[]);
        }
    }

    fn update(
        &mut self,
        name: &str,
        pointer: Id,
        operands: &[Id],
        is_unsigned: bool,
    ) -> Result<Id> {
        let mut word = |number: usize| match operands.get(number) {
            Some(&value) if !self.body.ty(value).is_pointer() => {
                self.reinterpret(value, Scalar::WORD)
            }
            _ => self.word(0),
        };
        let (first, second) = (word(0), word(1));
        let exchange = |this: &mut Self, expected| {
            this.compute(Action::CompareExchange, &[pointer, expected, second], Scalar::WORD)
        };
        let (kind, value) = match name {
            "add" => (AtomicKind::AddI, first),
            "sub" => (AtomicKind::AddI, self.apply("arith.subi", &[second, first])),
            "inc" => (AtomicKind::AddI, self.word(1)),
            "dec" => (AtomicKind::AddI, self.word(u64::MAX)),
            "and" => (AtomicKind::AndI, first),
            "or" | "load" => (AtomicKind::OrI, first),
            "xor" => (AtomicKind::XorI, first),
            "min" if is_unsigned => (AtomicKind::MinU, first),
            "min" => (AtomicKind::MinS, first),
            "max" if is_unsigned => (AtomicKind::MaxU, first),
            "max" => (AtomicKind::MaxS, first),
            "xchg" | "exchange" | "store" | "init" | "flag_clear" => (AtomicKind::Assign, first),
            "flag_test_and_set" => (AtomicKind::Assign, self.word(1)),
            "cmpxchg" => return Ok(exchange(self, first)),
            "compare_exchange_strong" | "compare_exchange_weak" => {
                let expected = self.load(operands[0], (Scalar::WORD, 1), Access::aligned(4))[0];
                let found = exchange(self, expected);
                self.store(operands[0], &[found], Access::aligned(4));
                return Ok(self.compare(Compare::Eq, found, expected));
            }
            _ => return Err(self.undefined(&format!("atomic_{name}"))),
        };
        Ok(self.compute(Action::Atomic(kind), &[pointer, value], Scalar::WORD))
    }
}
