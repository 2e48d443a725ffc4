//! `mtlc-allocate-frames`: makes a kernel's threadgroup arrays lie as its frame says.

use mtlc_format::target::Target;
use mtlc_ir::{
    Builder, Op, PassContext, Result, Value,
    native::{FieldKind, Frame, FrameField},
    upstream,
};

use super::{
    array_notes::note_array,
    bits,
    choose_storage::retype,
    memory::{self, Access, Space},
};
use crate::frames::overlapping;

/// Holds a kernel's `native.frame` to the limit on threadgroup memory, and merges the arrays
/// whose fields overlap, because logical SPIR-V has no other way to give them the same memory. An
/// array that shares nothing stays as it is.
pub fn allocate_frames(kernel: Op, context: &mut PassContext<'_>) -> Result {
    let roots = memory::threadgroup_arrays(kernel);
    let frame = Frame::of(kernel).filter(|frame| describes(frame, &roots)).ok_or_else(|| {
        kernel.invalid("the kernel has no frame that fits its arrays; run `mtlc-plan-frames` first")
    })?;
    check_limit(kernel, &frame, &roots, &context.options.target)?;

    let ranges: Vec<_> = frame.fields.iter().map(|field| (field.offset, field.size)).collect();
    let mut groups = overlapping(&ranges);
    groups.retain(|group| group.len() > 1);
    for group in &groups {
        let members: Vec<_> = group.iter().map(|&at| (roots[at], frame.fields[at])).collect();
        merge(kernel, &members);
    }
    if !groups.is_empty() {
        upstream::simplify(kernel);
    }
    Ok(())
}

fn describes(frame: &Frame, roots: &[Value]) -> bool {
    let fits = |(field, &root): (&FrameField, &Value)| {
        field.kind == FieldKind::Threadgroup && field.size == memory::byte_size(root)
    };
    frame.fields.len() == roots.len() && frame.fields.iter().zip(roots).all(fits)
}

fn check_limit(kernel: Op, frame: &Frame, roots: &[Value], target: &Target) -> Result {
    let (total, limit) = (frame.size, target.max_threadgroup_memory());
    if total <= limit.into() {
        return Ok(());
    }
    let mut arrays: Vec<_> = frame.fields.iter().zip(roots).collect();
    arrays.sort_by_key(|(field, _)| std::cmp::Reverse(field.size));
    let error = kernel
        .over_limit(format!(
            "the kernel needs {total} bytes of threadgroup memory, and the limit on {} is {limit}",
            target.platform
        ))
        .help(
            "use smaller arrays or narrower types; arrays share memory where a barrier separates \
             the last use of one from the first use of the next",
        );
    Err(arrays.into_iter().fold(error, |error, (field, root)| {
        let shared = if field.is_shared { ", which it shares" } else { "" };
        let note = format!("this takes {} bytes at offset {}{shared}", field.size, field.offset);
        error.note(root.defining_op().and_then(Op::position), note)
    }))
}

/// Replaces `members`, which are in order of offset, by parts of one array.
fn merge(kernel: Op, members: &[(Value, FrameField)]) {
    let (first, FrameField { offset: start, .. }) = members[0];
    let end = members.iter().map(|(_, field)| field.offset + field.size).max().unwrap_or(start);
    let entry = Builder::at_start(kernel.body(), first.location());
    let byte = kernel.context().integer(8);
    let whole = memory::allocate(entry, Space::Threadgroup, byte, (end - start) as i64);
    for &(root, field) in members {
        for access in Access::all(root) {
            note_array(access.op, root, field.offset - start);
            let (builder, element) = (Builder::before(access.op), access.element());
            let skipped = (field.offset - start) / u64::from(bits::stored_width(element) / 8);
            let index = shift(builder, access.index(), skipped as i64);
            access.op.set_operand(access.position, memory::typed_view(builder, whole, element));
            access.op.set_operand(access.position + 1, index);
        }
    }
    retype(whole);
}

/// `index + offset`. A sum keeps its first term, in which the emitter looks for whole vectors.
fn shift(builder: Builder, index: Value, offset: i64) -> Value {
    match index.defined_by("arith.addi").filter(|_| offset != 0) {
        Some(sum) => {
            builder.add(sum.operand(0), builder.add(sum.operand(1), builder.index(offset)))
        }
        None => builder.add(index, builder.index(offset)),
    }
}
