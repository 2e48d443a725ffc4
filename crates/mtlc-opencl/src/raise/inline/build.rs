//! Appending steps, blocks and objects.

use std::mem;

use mtlc_ir::Compare;

use super::{Inliner, Lanes};
use crate::raise::{
    flat::{Action, Block, Definition, Exit, Id, Object, Query, Step, Storage},
    llvm::{Access, Scalar, Space, Type},
};

impl Inliner<'_> {
    /// A block that ends the kernel until it gets another exit.
    pub(super) fn add_block(&mut self) -> usize {
        let exit = Exit::jump(None, self.location);
        self.body.blocks.push(Block { phis: Vec::new(), steps: Vec::new(), exit });
        self.body.blocks.len() - 1
    }

    pub(super) fn enter(&mut self, block: usize) {
        (self.block, self.last_load) = (block, None);
    }

    pub(super) fn jump(&mut self, target: usize) {
        self.body.blocks[self.block].exit = Exit::jump(Some(target), self.location);
    }

    /// Makes an object, and gives its address.
    pub fn add_object(&mut self, name: &str, space: Space, size: u64, storage: Storage) -> Id {
        let (name, location) = (name.to_owned(), self.location);
        self.body.objects.push(Object { name, location, space, size, storage });
        self.body.address(self.body.objects.len() - 1)
    }

    /// The address of a new private variable.
    pub fn variable(&mut self, name: &str, ty: &Type) -> Id {
        let address = self.add_object(name, Space::Private, ty.size(), Storage::Variable);
        self.pointees.insert(address, ty.clone());
        address
    }

    pub(super) fn step(&mut self, action: Action, operands: &[Id], results: &[Scalar]) -> Lanes {
        let results: Lanes =
            results.iter().map(|&ty| self.body.define(ty, Definition::Computed)).collect();
        let (operands, location) = (operands.into(), self.location);
        let step = Step { action, operands, results: results.clone(), location };
        if step.has_effect() {
            self.last_load = None;
        }
        self.body.blocks[self.block].steps.push(step);
        results
    }

    pub(super) fn compute(&mut self, action: Action, operands: &[Id], result: Scalar) -> Id {
        self.step(action, operands, &[result])[0]
    }

    /// An MLIR op whose result has the type of its first operand.
    pub(super) fn apply(&mut self, name: &'static str, operands: &[Id]) -> Id {
        self.compute(Action::Plain(name), operands, self.body.ty(operands[0]))
    }

    pub(super) fn compare(&mut self, predicate: Compare, lhs: Id, rhs: Id) -> Id {
        self.compute(Action::Compare(predicate), &[lhs, rhs], Scalar::BOOL)
    }

    pub(super) fn select(&mut self, condition: Id, then: Id, otherwise: Id) -> Id {
        self.compute(Action::Select, &[condition, then, otherwise], self.body.ty(then))
    }

    pub(super) fn word(&mut self, value: u64) -> Id {
        self.body.constant(Scalar::WORD, value)
    }

    /// The same bits as another type. Integers are cut or zero-extended.
    pub(super) fn reinterpret(&mut self, value: Id, ty: Scalar) -> Id {
        let mut steps = mem::take(&mut self.body.blocks[self.block].steps);
        let result = self.body.reinterpret(&mut steps, value, ty, self.location);
        self.body.blocks[self.block].steps = steps;
        result
    }

    /// The scalar of type `ty` that starts `offset` bytes into `parts`, which are all of one size.
    pub fn extract(&mut self, parts: &[Id], offset: u64, ty: Scalar) -> Id {
        let (unit, bits) = (self.body.ty(parts[0]).size(), Scalar::of_size(ty.size()));
        let mut whole = None;
        for number in offset / unit..(offset + ty.size()).div_ceil(unit) {
            let start = number * unit;
            let part = self.reinterpret(parts[number as usize], Scalar::of_size(unit));
            let part = self.shift("arith.shrui", part, offset.saturating_sub(start));
            let part = self.reinterpret(part, bits);
            let part = self.shift("arith.shli", part, start.saturating_sub(offset));
            whole = Some(whole.map_or(part, |whole| self.apply("arith.ori", &[whole, part])));
        }
        self.reinterpret(whole.expect("a scalar has a byte"), ty)
    }

    fn shift(&mut self, name: &'static str, value: Id, bytes: u64) -> Id {
        if bytes == 0 {
            return value;
        }
        let amount = self.body.constant(self.body.ty(value), 8 * bytes);
        self.apply(name, &[value, amount])
    }

    /// `pointer` plus `index` times `stride` bytes.
    pub(super) fn index(&mut self, pointer: Id, index: Id, stride: u64) -> Id {
        self.compute(Action::Offset(stride.cast_signed()), &[pointer, index], self.body.ty(pointer))
    }

    /// `pointer` plus `bytes`.
    pub fn advance(&mut self, pointer: Id, bytes: u64) -> Id {
        let bytes = self.body.constant(Scalar::LONG, bytes);
        self.index(pointer, bytes, 1)
    }

    pub fn load(&mut self, pointer: Id, (ty, lanes): (Scalar, usize), how: Access) -> Lanes {
        self.step(Action::Load(how), &[pointer], &vec![ty; lanes])
    }

    pub fn store(&mut self, pointer: Id, lanes: &[Id], how: Access) {
        self.step(Action::Store(how), &[&[pointer], lanes].concat(), &[]);
    }

    pub(super) fn query(&mut self, query: Query, axis: u64) -> Id {
        let axis = self.word(axis);
        self.compute(Action::Query(query), &[axis], Scalar::WORD)
    }

    /// Runs `body` on each word from `first` up to `end`, without that.
    pub(super) fn repeat(&mut self, [first, end, step]: [Id; 3], body: impl FnOnce(&mut Self, Id)) {
        let (counter, how) = (self.variable("", &Type::Scalar(Scalar::WORD)), Access::aligned(4));
        let [head, inside, after] = [(); 3].map(|()| self.add_block());
        self.store(counter, &[first], how);
        self.jump(head);

        self.enter(head);
        let index = self.load(counter, (Scalar::WORD, 1), how)[0];
        let selector = Some(self.compare(Compare::Ult, index, end));
        let (cases, targets) = (vec![1], vec![after, inside]);
        self.body.blocks[head].exit =
            Exit { selector, cases, targets, unroll: None, location: self.location };

        self.enter(inside);
        body(self, index);
        let next = self.apply("arith.addi", &[index, step]);
        self.store(counter, &[next], how);
        self.jump(head);
        self.enter(after);
    }
}
