//! What a function on tensors may not contain.

use mtlc_format::target::MAX_ELEMENTS;
use mtlc_ir::{Op, Result, Type};

/// Refuses tensors whose shape no Metal buffer can hold.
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
    if ty.element_count().is_some_and(|count| count as u64 > MAX_ELEMENTS) {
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
