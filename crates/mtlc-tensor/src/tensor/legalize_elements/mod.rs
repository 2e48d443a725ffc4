//! `mtlc-legalize-elements`.

mod doubles;
mod small_floats;
mod small_integers;

use mtlc_ir::{Op, PassContext, Result, Type, conventions::element_type};
use mtlc_kernel::double;

use super::tensor_hosts;

/// Leaves only tensors whose elements a Metal buffer can hold. f64 that is made of constants and of
/// the host's scalars is folded or left to the host, and floats and integers of at most 8 bits
/// become bytes. Other types are refused.
pub fn legalize_elements(module: Op, _: &mut PassContext<'_>) -> Result {
    for host in tensor_hosts(module) {
        let types = |op: Op| op.given_values().into_iter().map(|value| value.ty());
        let ops = || std::iter::once(host).chain(host.descendants());
        if ops().flat_map(types).all(|ty| is_held(ty.element())) {
            continue;
        }
        doubles::fold(host)?;
        small_floats::store_as_bytes(host)?;
        small_integers::store_as_bytes(host)?;
        // Folding merges constants and loses their locations, so they come last.
        let (sources, others): (Vec<Op>, Vec<Op>) =
            ops().partition(|op| matches!(op.name(), "arith.constant" | "tensor.empty"));
        for op in others.into_iter().chain(sources) {
            if let Some(ty) = types(op).find(|ty| ty.is_tensor() && !is_held(ty.element())) {
                return Err(refuse(op, ty));
            }
        }
    }
    Ok(())
}

fn is_held(element: Type) -> bool {
    element_type(element).is_some() && !element.is_f64()
}

fn refuse(op: Op, tensor: Type) -> mtlc_ir::Diagnostic {
    if tensor.element().is_f64() {
        return op
            .unsupported(format!("a buffer would hold `{tensor}`, {}", double::LACKING))
            .help(double::REMEDY);
    }
    op.unsupported(format!("a buffer cannot hold elements of type {}", tensor.element()))
        .help("use i1 to i8, i16, i32, i64, index, an 8-bit float, f16, bf16 or f32")
}
