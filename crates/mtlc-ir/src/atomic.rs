//! The kinds of atomic update.

use crate::{Builder, Op, Value};

/// The kinds of `memref.atomic_rmw`, by their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicKind {
    AddF,
    AddI,
    AndI,
    Assign,
    MaximumF,
    MaxNumF,
    MaxS,
    MaxU,
    MinimumF,
    MinNumF,
    MinS,
    MinU,
    MulF,
    MulI,
    OrI,
    XorI,
}

/// Each kind, in order, and the op that computes its new value.
const KINDS: [(AtomicKind, Option<&str>); 16] = [
    (AtomicKind::AddF, Some("arith.addf")),
    (AtomicKind::AddI, Some("arith.addi")),
    (AtomicKind::AndI, Some("arith.andi")),
    (AtomicKind::Assign, None),
    (AtomicKind::MaximumF, Some("arith.maximumf")),
    (AtomicKind::MaxNumF, Some("arith.maxnumf")),
    (AtomicKind::MaxS, Some("arith.maxsi")),
    (AtomicKind::MaxU, Some("arith.maxui")),
    (AtomicKind::MinimumF, Some("arith.minimumf")),
    (AtomicKind::MinNumF, Some("arith.minnumf")),
    (AtomicKind::MinS, Some("arith.minsi")),
    (AtomicKind::MinU, Some("arith.minui")),
    (AtomicKind::MulF, Some("arith.mulf")),
    (AtomicKind::MulI, Some("arith.muli")),
    (AtomicKind::OrI, Some("arith.ori")),
    (AtomicKind::XorI, Some("arith.xori")),
];

impl AtomicKind {
    /// The kind of a `memref.atomic_rmw`; `None` for any other op.
    pub fn of(op: Op) -> Option<Self> {
        let number = op.int("kind")?;
        KINDS.get(number as usize).filter(|_| op.is("memref.atomic_rmw")).map(|&(kind, _)| kind)
    }

    /// The op that computes the new value, unless that is the operand itself.
    pub fn combiner(self) -> Option<&'static str> {
        KINDS[self as usize].1
    }

    /// The kind whose new value the op `combiner` computes.
    pub fn with_combiner(combiner: &str) -> Option<Self> {
        KINDS.iter().find(|(_, op)| *op == Some(combiner)).map(|&(kind, _)| kind)
    }

    /// The op that combines two values in a reduction of the gpu or vector dialect of this `kind`.
    pub fn combiner_of(kind: &str, is_float: bool) -> Option<&'static str> {
        let names =
            [format!("arith.{kind}"), format!("arith.{kind}{}", if is_float { 'f' } else { 'i' })];
        KINDS.iter().filter_map(|&(_, op)| op).find(|op| names.iter().any(|name| name == op))
    }

    /// Builds a `memref.atomic_rmw` of this kind, and gives the old value.
    pub fn build(self, builder: Builder, value: Value, memory: Value, index: Value) -> Value {
        let kind = builder.context().int_attr(self as i64);
        let update = builder.op("memref.atomic_rmw").operands(&[value, memory, index]);
        update.attr("kind", kind).value(value.ty())
    }
}
