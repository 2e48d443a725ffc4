//! `mtlc-choose-storage`: gives each threadgroup and private array the one element type that
//! logical SPIR-V allows it.

use mtlc_ir::{
    AtomicKind, Builder, Op, PassContext, Result, Type, Value, conventions,
    native::ELEMENT_DEFAULT, upstream,
};

use super::{
    bits,
    memory::{self, Access, Space},
};

/// Removes the typed views of allocations; those of buffers stay.
///
/// An array that is accessed as one type gets that type. Any other becomes an array of the
/// narrowest integer that is accessed, so that no store touches its neighbours, or of `i32` if it
/// has atomics. One that keeps vector accesses is padded to whole vectors.
pub fn choose_storage(kernel: Op, _: &mut PassContext<'_>) -> Result {
    let mut changed = false;
    for root in memory::arrays(kernel) {
        changed |= retype(root);
    }
    if changed {
        upstream::simplify(kernel);
    }
    Ok(())
}

/// Chooses the type of one array, and says whether anything had to change.
pub(super) fn retype(old: Value) -> bool {
    let Some(allocation) = old.defining_op() else { return false };
    let accesses = Access::all(old);
    let Some(first) = accesses.first() else { return false };
    let has_atomics = accesses.iter().any(|access| access.is_atomic());
    let lanes = memory::lanes_of_array(old);
    let is_part = |access: &Access| access.is_vector() && access.lanes() < lanes;
    let is_uniform = accesses.iter().all(|access| access.element() == first.element())
        && !(has_atomics && lanes > 1);
    let element = if is_uniform {
        first.element()
    } else {
        let narrowest = accesses.iter().map(|access| bits::stored_width(access.element())).min();
        allocation.context().integer(narrowest.filter(|_| !has_atomics).unwrap_or(32))
    };
    let mut count = memory::byte_size(old).div_ceil((bits::stored_width(element) / 8).into());
    if is_uniform {
        count = count.next_multiple_of(lanes as u64);
    }
    let is_declared =
        element == old.ty().element() && old.ty().element_count() == Some(count as i64);
    if is_uniform && is_declared && !accesses.iter().any(is_part) {
        return false;
    }

    let root =
        memory::allocate(Builder::before(allocation), Space::of_root(old), element, count as i64);
    for name in [conventions::TABLE, conventions::ITERATION, conventions::NAMES, ELEMENT_DEFAULT] {
        root.defining_op().into_iter().for_each(|new| new.inherit(name, allocation));
    }
    for access in accesses {
        if is_uniform && !is_part(&access) || access.is_atomic() {
            access.op.set_operand(access.position, root);
        } else {
            convert(access, root);
        }
    }
    true
}

/// Rewrites a load or store as those of the scalars that `root` has.
fn convert(access: Access, root: Value) {
    let (op, builder) = (access.op, Builder::before(access.op));
    let index = |lane| builder.add(access.index(), builder.index(lane));
    if access.writes() {
        let value = op.operand(0);
        let lanes = if access.is_vector() { memory::lanes_of(builder, value) } else { vec![value] };
        for (lane, value) in (0..).zip(lanes) {
            store(builder, value, root, index(lane));
        }
        op.erase();
    } else if access.is_vector() {
        let lanes: Vec<Value> = (0..access.lanes())
            .map(|lane| load(builder, access.element(), root, index(lane)))
            .collect();
        op.replace(&[builder.value("vector.from_elements", &lanes, op.result(0).ty())]);
    } else {
        op.replace(&[load(builder, access.element(), root, access.index())]);
    }
}

fn load(builder: Builder, ty: Type, root: Value, index: Value) -> Value {
    if ty == root.ty().element() {
        return memory::load(builder, root, index);
    }
    let (width, unit) = (bits::stored_width(ty), bits::stored_width(root.ty().element()));
    if width < unit {
        let (index, shift) = memory::containing_word(builder, index, width);
        let shifted = builder.apply("arith.shrui", &[memory::load(builder, root, index), shift]);
        return bits::from_integer(builder, shifted, ty);
    }
    let parts: Vec<Value> = part_indices(builder, index, width / unit)
        .map(|index| memory::load(builder, root, index))
        .collect();
    bits::join(builder, &parts, ty)
}

fn store(builder: Builder, value: Value, root: Value, index: Value) {
    if value.ty() == root.ty().element() {
        return memory::store(builder, value, root, index);
    }
    let (width, unit) = (bits::stored_width(value.ty()), bits::stored_width(root.ty().element()));
    if width < unit {
        // Other threads may be updating the rest of the word.
        let (index, shift) = memory::containing_word(builder, index, width);
        let placed = |part| builder.apply("arith.shli", &[part, shift]);
        let mask = placed(builder.int(shift.ty(), (1 << width) - 1));
        AtomicKind::AndI.build(
            builder,
            bits::with_constant(builder, "arith.xori", mask, -1),
            root,
            index,
        );
        AtomicKind::OrI.build(builder, placed(bits::to_integer(builder, value, 32)), root, index);
        return;
    }
    for (part, index) in bits::split(builder, value, unit).into_iter().zip(part_indices(
        builder,
        index,
        width / unit,
    )) {
        memory::store(builder, part, root, index);
    }
}

/// The indices of the `count` parts of scalar `index`.
fn part_indices(builder: Builder, index: Value, count: u32) -> impl Iterator<Item = Value> {
    let first = builder.mul(index, builder.index(count.into()));
    (0..count).map(move |part| builder.add(first, builder.index(part.into())))
}
