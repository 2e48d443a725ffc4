//! One kernel with all its calls inlined, as steps on scalars.
//!
//! This is the form in which variables become values and pointers are traced to their objects.

use std::{collections::HashMap, rc::Rc};

use mtlc_format::image::Instruction;
use mtlc_ir::{AtomicKind, Compare, Location};
use mtlc_support::dominators::reverse_postorder;

use super::{
    groups::Group,
    llvm::{Access, Scalar, Space, Unroll},
};

/// A scalar value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Id(pub usize);

/// The first block is the entry.
#[derive(Default)]
pub struct Body {
    pub values: Vec<(Scalar, Definition)>,
    pub blocks: Vec<Block>,
    pub objects: Vec<Object>,
    /// The first variable that each value was assigned to, of those that have become values.
    pub variables: HashMap<Id, usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definition {
    /// These bits. Zero is also the null pointer.
    Constant(u64),
    Undefined,
    /// The start of an object.
    Address(usize),
    /// An argument of the kernel's function.
    Argument(usize),
    /// The result of a step or a phi.
    Computed,
    /// It has been replaced.
    Same(Id),
}

/// A piece of memory.
pub struct Object {
    pub name: String,
    pub location: Location,
    pub space: Space,
    /// Bytes; zero for a buffer.
    pub size: u64,
    pub storage: Storage,
}

pub enum Storage {
    /// An argument of the kernel's function.
    Buffer(usize),
    /// Local or private memory.
    Variable,
    Table(Table),
}

/// The contents of a `__constant` variable.
#[derive(Default)]
pub struct Table {
    pub bytes: Vec<u8>,
    /// The objects that the pointers in it point into.
    pub targets: Vec<usize>,
}

pub struct Block {
    pub phis: Vec<Phi>,
    pub steps: Vec<Step>,
    pub exit: Exit,
}

pub struct Phi {
    pub result: Id,
    /// The variable that it is a value of.
    pub object: usize,
    /// For each predecessor in order, its number and the value.
    pub incoming: Vec<(usize, Id)>,
}

/// How a block ends. With no target it ends the kernel.
pub struct Exit {
    pub selector: Option<Id>,
    /// The values of the selector that lead to each target but the first, which is the default.
    pub cases: Vec<u64>,
    pub targets: Vec<usize>,
    /// What the source asks of the loop that it closes.
    pub unroll: Option<Unroll>,
    pub location: Location,
}

pub struct Step {
    pub action: Action,
    pub operands: Vec<Id>,
    pub results: Vec<Id>,
    pub location: Location,
}

/// A step that reaches memory has the pointer as its first operand.
#[derive(Clone)]
pub enum Action {
    /// The MLIR op of this name, which has no attributes.
    Plain(&'static str),
    /// Of integers or pointers.
    Compare(Compare),
    CompareFloats(&'static str),
    Select,
    /// A pointer plus a signed integer times this many bytes.
    Offset(i64),
    ToInteger,
    ToPointer,
    /// Of scalars that follow each other, one for each result.
    Load(Access),
    /// Likewise, one for each further operand.
    Store(Access),
    /// A `memref.atomic_rmw`.
    Atomic(AtomicKind),
    /// Its other operands are the expected word and the new one.
    CompareExchange,
    /// Its operands are the pointer that stands for the image, and those of the instruction.
    Image(Instruction),
    /// Gives a word. Its operand is the dimension.
    Query(Query),
    /// The operand of these two has the `CLK_*_MEM_FENCE` flags.
    Barrier,
    Fence,
    Group(Group),
    /// `printf`, with the type and the lanes of its format and of each further argument.
    Print(Rc<[(Scalar, usize)]>),
    BuiltIn(Rc<BuiltIn>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Query {
    GlobalId,
    GlobalSize,
    GlobalOffset,
    LocalId,
    LocalSize,
    GroupId,
    GroupCount,
    WorkDim,
}

/// A pure built-in function. Its step has one operand or result for each lane.
pub struct BuiltIn {
    pub name: String,
    /// Each with its number of lanes.
    pub parameters: Vec<(Scalar, usize)>,
    pub results: Vec<(Scalar, usize)>,
    pub unsigned: Vec<bool>,
}

/// In the integer form of a pointer, the object's number plus one lies this far up.
pub const OBJECT_SHIFT: u32 = 40;
/// It is also added this far up, within the low word, so that two objects' addresses still differ
/// from each other and from null when they are cut to an `int`.
pub const LOW_OBJECT_SHIFT: u32 = 24;

/// The integer form of a pointer to the start of an object.
pub fn start_of(object: usize) -> u64 {
    let low = ((object as u32 + 1) << LOW_OBJECT_SHIFT).cast_signed();
    ((object as u64 + 1) << OBJECT_SHIFT).wrapping_add_signed(low.into())
}

impl Body {
    pub fn define(&mut self, ty: Scalar, definition: Definition) -> Id {
        self.values.push((ty, definition));
        Id(self.values.len() - 1)
    }

    /// The constant that has the low bits of `bits`.
    pub fn constant(&mut self, ty: Scalar, bits: u64) -> Id {
        self.define(ty, Definition::Constant(bits & u64::MAX >> (64 - ty.bits().min(64))))
    }

    /// A pointer to the start of an object.
    pub fn address(&mut self, object: usize) -> Id {
        self.define(Scalar::Pointer(self.objects[object].space), Definition::Address(object))
    }

    pub fn ty(&self, value: Id) -> Scalar {
        self.values[value.0].0
    }

    /// The value that now stands for `value`.
    pub fn resolve(&self, mut value: Id) -> Id {
        while let Definition::Same(other) = self.values[value.0].1 {
            value = other;
        }
        value
    }

    /// Makes [`Self::resolve`] take one step, where a chain of replacements has formed.
    pub fn shorten_chains(&mut self) {
        for first in 0..self.values.len() {
            let (mut value, last) = (Id(first), self.resolve(Id(first)));
            while let Definition::Same(next) = &mut self.values[value.0].1 {
                value = std::mem::replace(next, last);
            }
        }
    }

    pub fn definition(&self, value: Id) -> Definition {
        self.values[self.resolve(value).0].1
    }

    pub fn replace(&mut self, value: Id, with: Id) {
        self.values[value.0].1 = Definition::Same(self.resolve(with));
    }

    /// The bits of a constant.
    pub fn bits(&self, value: Id) -> Option<u64> {
        let Definition::Constant(bits) = self.definition(value) else { return None };
        Some(bits)
    }

    /// A constant, sign-extended.
    pub fn signed(&self, value: Id) -> Option<i64> {
        let unused = 64 - self.ty(value).bits().min(64);
        Some(self.bits(value)?.cast_signed() << unused >> unused)
    }

    /// Appends a step with one result to `steps`.
    pub fn compute(
        &mut self,
        steps: &mut Vec<Step>,
        (action, operands): (Action, &[Id]),
        ty: Scalar,
        location: Location,
    ) -> Id {
        let result = self.define(ty, Definition::Computed);
        steps.push(Step { action, operands: operands.into(), results: vec![result], location });
        result
    }

    /// The bits of `value` as a `ty` of the same size, by steps that are appended to `steps`.
    pub fn reinterpret(
        &mut self,
        steps: &mut Vec<Step>,
        value: Id,
        ty: Scalar,
        at: Location,
    ) -> Id {
        let action = match (self.ty(value), ty) {
            (from, to) if from == to || from.is_pointer() && to.is_pointer() => return value,
            (Scalar::Pointer(_), _) => Action::ToInteger,
            (_, Scalar::Pointer(_)) => Action::ToPointer,
            (Scalar::Int(from), Scalar::Int(to)) if from < to => Action::Plain("arith.extui"),
            (Scalar::Int(_), Scalar::Int(_)) => Action::Plain("arith.trunci"),
            _ => Action::Plain("arith.bitcast"),
        };
        self.compute(steps, (action, &[value]), ty, at)
    }

    /// The reachable blocks, each after those that dominate it.
    pub fn order(&self) -> Vec<usize> {
        reverse_postorder(&self.successors())
    }

    /// The targets of each block.
    pub fn successors(&self) -> Vec<Vec<usize>> {
        self.blocks.iter().map(|block| block.exit.targets.clone()).collect()
    }

    /// The operands of all phis, steps and exits.
    pub fn used_values(&self) -> impl Iterator<Item = Id> {
        self.blocks.iter().flat_map(|block| {
            let incoming = block.phis.iter().flat_map(|phi| &phi.incoming).map(|&(_, value)| value);
            let operands = block.steps.iter().flat_map(|step| &step.operands).copied();
            incoming.chain(operands).chain(block.exit.selector)
        })
    }

    /// The steps of all blocks.
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.blocks.iter().flat_map(|block| &block.steps)
    }
}

impl Exit {
    /// Goes to `target`, or ends the kernel.
    pub fn jump(target: Option<usize>, location: Location) -> Self {
        let targets = target.into_iter().collect();
        Self { selector: None, cases: Vec::new(), targets, unroll: None, location }
    }
}

impl Step {
    /// Whether it loads, stores or updates memory.
    pub fn is_access(&self) -> bool {
        use Action::{Atomic, CompareExchange, Load, Store};
        matches!(self.action, Load(_) | Store(_) | Atomic(_) | CompareExchange)
    }

    /// Whether it must run even if nothing uses its results.
    pub fn has_effect(&self) -> bool {
        match self.action {
            Action::Load(_) => false,
            Action::Barrier | Action::Fence | Action::Print(_) => true,
            Action::Group(group) => group.is_joint(),
            Action::Image(_) => self.results.is_empty(),
            _ => self.is_access(),
        }
    }
}
