//! `mtlc-expand-atomics`: reduces atomic updates to those that Metal has.

use mtlc_format::target::MslVersion;
use mtlc_ir::{AtomicKind, Builder, Op, PassContext, Result, Value, upstream};

use super::{
    bits,
    memory::{self, Access, Space},
};

/// Leaves `memref.atomic_rmw` on `i32` (but not `muli`), `addf` on `f32` in device memory where MSL
/// has it, and `memref.generic_atomic_rmw` on `i32`, which becomes a compare-exchange loop. Other
/// types are updated within the 32-bit word that holds them. Memrefs must be flat.
pub fn expand_atomics(kernel: Op, context: &mut PassContext<'_>) -> Result {
    let has_float_add = context.options.target.msl_version >= MslVersion::V3_0;
    let accesses = kernel.descendants().into_iter().filter_map(Access::of);
    let atomics: Vec<Access> = accesses.filter(|access| access.is_atomic()).collect();
    for &atomic in &atomics {
        expand(atomic, has_float_add)?;
    }
    if !atomics.is_empty() {
        upstream::simplify(kernel);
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
            let old = builder.update_atomically(words(), atomic.index(), |builder, old| {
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
            let old = builder.update_atomically(words(), index, |builder, whole| {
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
    match AtomicKind::of(op).map(|kind| kind.combiner()) {
        Some(Some(name)) => builder.apply(name, &[old, op.operand(0)]),
        Some(None) => op.operand(0),
        None => builder.inline(op.body(), &[old])[0],
    }
}
