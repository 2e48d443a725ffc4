//! Changing the element types of values in place.

use crate::{Attribute, Op, Result, Type, little_endian};

/// A change of element types.
pub trait Retype {
    /// The element type that replaces that of `ty`, which may be a scalar, unless that stays.
    fn element(&self, ty: Type) -> Option<Type>;

    /// The bits of a constant in the new type.
    fn bits(&self, old: u64) -> u64 {
        old
    }
}

/// A change that keeps the bits of constants.
impl<F: Fn(Type) -> Option<Type>> Retype for F {
    fn element(&self, ty: Type) -> Option<Type> {
        self(ty)
    }
}

/// Applies `change` to `root` and all in it: values, signatures, constants and globals. Ops that
/// convert between types are left for the caller to mend.
pub fn retype(root: Op, change: &impl Retype) -> Result {
    for op in std::iter::once(root).chain(root.descendants()) {
        for value in op.given_values() {
            value.set_type(new_type(value.ty(), change));
        }
        let (typed, constant) = match op.name() {
            "func.func" => (Some("function_type"), None),
            "memref.global" => (Some("type"), Some("initial_value")),
            "ml_program.global" => (Some("type"), Some("value")),
            "arith.constant" => (None, Some("value")),
            _ => continue,
        };
        if let Some((name, ty)) = typed.and_then(|name| Some((name, op.attr(name)?.as_type()?))) {
            op.set_attr(name, new_type(ty, change).attr());
        }
        if let Some((name, value)) = constant.and_then(|name| Some((name, op.attr(name)?))) {
            op.set_attr(name, new_constant(op, value, change)?);
        }
    }
    Ok(())
}

/// The constant `value` of `op` after `change`.
pub fn new_constant(op: Op, value: Attribute, change: &impl Retype) -> Result<Attribute> {
    let (old, new) = (value.ty(), new_type(value.ty(), change));
    if old == new {
        return Ok(value);
    }
    if let Some(bits) = value.as_splat().unwrap_or(value).as_bits() {
        let element = new.element().bits_attr(change.bits(bits));
        return Ok(if new.is_shaped() { new.dense_attr(&[element]) } else { element });
    }
    let size = |ty: Type| {
        let width = ty.element().integer_width().or(ty.element().float_width()).unwrap_or(32);
        width.div_ceil(8).next_power_of_two() as usize
    };
    let converted = value.as_buffer().and_then(|bytes| {
        let (from, to) = (size(old), size(new));
        let convert = |old| change.bits(little_endian(old)).to_le_bytes().into_iter().take(to);
        new.buffer_attr(&bytes.chunks(from).flat_map(convert).collect::<Vec<_>>())
    });
    converted.ok_or_else(|| op.invalid("this constant's data is missing or has the wrong length"))
}

fn new_type(ty: Type, change: &impl Retype) -> Type {
    if let Some((inputs, results)) = ty.signature() {
        let each = |types: Vec<Type>| types.into_iter().map(|ty| new_type(ty, change)).collect();
        let (inputs, results): (Vec<Type>, Vec<Type>) = (each(inputs), each(results));
        return ty.context().function(&inputs, &results);
    }
    // These are refused later, under the name that the user wrote.
    if ty.is_unranked() || ty.is_scalable_vector() || (ty.is_tensor() && ty.has_encoding()) {
        return ty;
    }
    match change.element(ty) {
        Some(element) if ty.is_shaped() => ty.with_element(element),
        Some(element) => element,
        None if ty.is_memref() && ty.element().is_vector() => {
            ty.with_element(new_type(ty.element(), change))
        }
        None => ty,
    }
}
