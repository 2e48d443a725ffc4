//! What a function on tensors may not contain.

use mtlc_format::target::MAX_ELEMENTS;
use mtlc_ir::{Op, Result, Type, Value, conventions::INLINE, shaped::before_reshapes};

/// The most elements of a tensor that may turn out never to exist, such as the scores of an attention.
const MOST_IMAGINED: u64 = 1 << 46;

/// Refuses tensors whose shape no Metal buffer can hold. [`check_counts`] does the rest later.
pub fn check_types(host: Op) -> Result {
    for op in std::iter::once(host).chain(host.descendants()) {
        op.given_values().into_iter().try_for_each(|value| check_type(op, value.ty()))?;
    }
    Ok(())
}

fn check_type(op: Op, ty: Type) -> Result {
    if ty.is_unranked() {
        return Err(op
            .unsupported(format!("{ty} has no rank"))
            .help("state the rank; sizes may stay dynamic"));
    }
    if !ty.is_tensor() {
        return Ok(());
    }
    if ty.has_encoding() {
        return Err(op.unsupported(format!("tensors must be dense, but {ty} has an encoding")));
    }
    if ty.element().is_shaped() {
        return Err(op.unsupported(format!("the elements of {ty} are not scalars")));
    }
    check_count(op, ty, MOST_IMAGINED)
}

/// Refuses tensors with more elements than a word counts, unless they are never stored.
pub fn check_counts(host: Op) -> Result {
    let is_inline = |op: Op| op.has_attr(INLINE);
    let is_imagined = |tensor: Value| match before_reshapes(tensor).defining_op() {
        Some(op) if op.is("tensor.empty") => {
            op.result(0).each_use().all(|(user, _)| is_inline(user) || user.is("tensor.dim"))
        }
        producer => producer.is_some_and(is_inline),
    };
    for op in std::iter::once(host).chain(host.descendants()) {
        for value in op.given_values().into_iter().filter(|value| value.ty().is_tensor()) {
            check_count(op, value.ty(), MAX_ELEMENTS)
                .or_else(|error| if is_imagined(value) { Ok(()) } else { Err(error) })?;
        }
    }
    Ok(())
}

fn check_count(op: Op, ty: Type, most: u64) -> Result {
    if ty.element_count().is_some_and(|count| count as u64 > most) {
        return Err(op
            .over_limit(format!(
                "{ty} has more than {MAX_ELEMENTS} elements, which a 32-bit `index` cannot count"
            ))
            .help("split the tensor"));
    }
    Ok(())
}

/// Refuses effects in the body of a `linalg.generic`: schedules repeat and skip its iterations.
pub fn check_body(generic: Op) -> Result {
    for op in generic.descendants() {
        if op.is("cf.assert") {
            continue;
        }
        let is_shaped = |value: &mtlc_ir::Value| value.ty().is_shaped();
        let reads_tensor = matches!(op.name(), "tensor.extract" | "tensor.dim");
        let is_scalar = reads_tensor || !op.operands().iter().chain(&op.results()).any(is_shaped);
        if !is_scalar || op.dialect() == "gpu" || (op.regions().is_empty() && !op.is_pure()) {
            return Err(op
                .unsupported(format!("`{}` cannot stand in the body of a linalg op", op.name()))
                .help("a body may compute on scalars and read tensors with `tensor.extract`"));
        }
    }
    Ok(())
}
