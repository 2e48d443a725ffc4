//! What a function on tensors may not contain.

use mtlc_format::{element::ElementType, target::MAX_ELEMENTS};
use mtlc_ir::{Op, Result, Type};

use crate::{PassContext, conventions::element_type};

/// Refuses tensors that no Metal buffer can hold.
pub fn check_types(host: Op) -> Result {
    for op in std::iter::once(host).chain(host.descendants()) {
        let arguments = op.blocks().into_iter().flat_map(|block| block.arguments());
        arguments.chain(op.results()).try_for_each(|value| check_type(op, value.ty()))?;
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
    match element_type(ty.element()) {
        _ if ty.has_encoding() => {
            Err(op.unsupported(format!("tensors must be dense, but {ty} has an encoding")))
        }
        Some(ElementType::F64) => Err(op
            .unsupported(format!("Metal has no double, so it cannot hold {ty}"))
            .help("use f32")),
        None => Err(op
            .unsupported(format!("a buffer cannot hold elements of type {}", ty.element()))
            .help("use i1, i8, i16, i32, i64, index, f16, bf16 or f32")),
        _ if ty.element_count().is_some_and(|count| count as u64 > MAX_ELEMENTS) => Err(op
            .over_limit(format!(
                "{ty} has more than {MAX_ELEMENTS} elements, which a 32-bit `index` cannot count"
            ))
            .help("split the tensor")),
        _ => Ok(()),
    }
}

/// Refuses effects in the body of a `linalg.generic`: schedules repeat and skip its iterations.
pub fn check_body(generic: Op, context: &mut PassContext<'_>) -> Result {
    for op in generic.descendants() {
        if op.is("cf.assert") {
            context
                .warnings
                .push(op.warning("Metal cannot stop a kernel, so this assertion is not checked"));
            op.erase();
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
