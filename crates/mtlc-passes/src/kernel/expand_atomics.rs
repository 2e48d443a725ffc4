//! `mtlc-expand-atomics`: reduces atomic updates to those that Metal has.

use mtlc_format::target::MslVersion;
use mtlc_ir::{Attribute, Builder, Op, Result, Value, upstream};

use super::{
    bits,
    memory::{self, Access, Space},
};
use crate::{PassContext, conventions};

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
        let number = op.attr("kind").and_then(Attribute::as_int)?;
        KINDS.get(number as usize).filter(|_| op.is("memref.atomic_rmw")).map(|&(kind, _)| kind)
    }

    /// Builds a `memref.atomic_rmw` of this kind, and gives the old value.
    pub fn build(self, builder: Builder, value: Value, memory: Value, index: Value) -> Value {
        let kind = builder.context().int_attr(self as i64);
        builder
            .op("memref.atomic_rmw")
            .operands(&[value, memory, index])
            .attr("kind", kind)
            .value(value.ty())
    }
}

/// Leaves `memref.atomic_rmw` on `i32` (but not `muli`), `addf` on `f32` in device memory where MSL
/// has it, and `memref.generic_atomic_rmw` on `i32`, which becomes a compare-exchange loop. Other
/// types are updated within the 32-bit word that holds them. Memrefs must be flat.
pub fn expand_atomics(module: Op, context: &mut PassContext<'_>) -> Result {
    let has_float_add = context.options.target.msl_version >= MslVersion::V3_0;
    for kernel in conventions::kernels(module) {
        let accesses = kernel.descendants().into_iter().filter_map(Access::of);
        let atomics: Vec<Access> = accesses.filter(|access| access.is_atomic()).collect();
        for &atomic in &atomics {
            expand(atomic, has_float_add)?;
        }
        if !atomics.is_empty() {
            upstream::simplify(kernel);
        }
    }
    Ok(())
}

fn expand(atomic: Access, has_float_add: bool) -> Result {
    let (op, ty) = (atomic.op, atomic.element());
    if atomic.memory().ty().rank() != 1 {
        return Err(op.internal("`mtlc-flatten-memrefs` must run before atomics are expanded"));
    }
    let (builder, kind) = (Builder::before(op), AtomicKind::of(op));
    let word = op.context().integer(32);
    let words = || memory::typed_view(builder, atomic.memory(), word);
    let space = Space::of_root(memory::root_of(atomic.memory()));
    let old = match (bits::stored_width(ty), kind) {
        _ if space == Space::Private => {
            let old = memory::load(builder, atomic.memory(), atomic.index());
            memory::store(builder, update(builder, op, old), atomic.memory(), atomic.index());
            old
        }
        (64.., _) => {
            return Err(op
                .unsupported(format!(
                    "`{}` on `{ty}` needs 64-bit atomics, which Metal lacks",
                    op.name()
                ))
                .help("use a 32-bit type"));
        }
        _ if ty == word && kind != Some(AtomicKind::MulI) => return Ok(()),
        (32, Some(AtomicKind::AddF)) if has_float_add && space == Space::Device => return Ok(()),
        (32, Some(AtomicKind::Assign)) => {
            let new = bits::to_integer(builder, op.operand(0), 32);
            let old = AtomicKind::Assign.build(builder, new, words(), atomic.index());
            bits::from_integer(builder, old, ty)
        }
        (32, _) => {
            let old = update_word(builder, words(), atomic.index(), |builder, old| {
                let new = update(builder, op, bits::from_integer(builder, old, ty));
                bits::to_integer(builder, new, 32)
            });
            bits::from_integer(builder, old, ty)
        }
        (width, _) => {
            let (index, shift) = memory::containing_word(builder, atomic.index(), width);
            let part = |builder: Builder, whole| {
                bits::from_integer(builder, builder.apply("arith.shrui", &[whole, shift]), ty)
            };
            let old = update_word(builder, words(), index, |builder, whole| {
                let old = part(builder, whole);
                let [old, new] = [old, update(builder, op, old)]
                    .map(|value| bits::to_integer(builder, value, 32));
                let change =
                    builder.apply("arith.shli", &[builder.apply("arith.xori", &[old, new]), shift]);
                builder.apply("arith.xori", &[whole, change])
            });
            part(builder, old)
        }
    };
    op.replace(&[old]);
    Ok(())
}

/// The value that the atomic `op` leaves in place of `old`.
fn update(builder: Builder, op: Op, old: Value) -> Value {
    match AtomicKind::of(op).map(|kind| KINDS[kind as usize].1) {
        Some(Some(name)) => builder.apply(name, &[old, op.operand(0)]),
        Some(None) => op.operand(0),
        None => builder.inline(op.body(), &[old])[0],
    }
}

/// Builds a `memref.generic_atomic_rmw`, and gives the old word.
fn update_word(
    builder: Builder,
    words: Value,
    index: Value,
    update: impl FnOnce(Builder, Value) -> Value,
) -> Value {
    let word = words.ty().element();
    let op = builder
        .op("memref.generic_atomic_rmw")
        .operands(&[words, index])
        .results(&[word])
        .regions(1)
        .build();
    let block = op.region(0).add_block(&[word], builder.location());
    let inner = Builder::at_end(block, builder.location());
    let new = update(inner, block.argument(0));
    inner.op("memref.atomic_yield").operands(&[new]).build();
    op.result(0)
}
