//! Scalars as the bits that a kernel holds and stores.

use mtlc_ir::{Builder, Type, Value};

/// The op of [`halves`]. `vector.bitcast` takes no scalar.
pub(crate) const HALVES: &str = "builtin.unrealized_conversion_cast";

/// The bits of a scalar in a kernel, or `None` if `ty` is not a scalar.
pub fn width(ty: Type) -> Option<u32> {
    ty.integer_width().or(ty.float_width()).or(ty.is_index().then_some(32))
}

/// The bits that one scalar takes in memory.
pub fn stored_width(ty: Type) -> u32 {
    width(ty).unwrap_or_default().next_power_of_two().max(8)
}

/// The bits of a scalar, cut or zero-extended to an integer of `bits` bits.
pub fn to_integer(builder: Builder, value: Value, bits: u32) -> Value {
    let (from, to) = (value.ty(), builder.context().integer(bits));
    if from.is_index() {
        return builder.value("arith.index_castui", &[value], to);
    }
    let value = match from.float_width() {
        Some(width) => builder.value("arith.bitcast", &[value], builder.context().integer(width)),
        None => value,
    };
    builder.resize(value, to, false)
}

/// The scalar of type `ty` that has the low bits of an integer.
pub fn from_integer(builder: Builder, value: Value, ty: Type) -> Value {
    let value = to_integer(builder, value, width(ty).unwrap_or_default());
    if ty.is_index() {
        builder.value("arith.index_cast", &[value], ty)
    } else if ty.is_float() {
        builder.value("arith.bitcast", &[value], ty)
    } else {
        value
    }
}

/// The op `name` on `value` and a constant of its type.
pub fn with_constant(builder: Builder, name: &'static str, value: Value, constant: i64) -> Value {
    builder.apply(name, &[value, builder.int(value.ty(), constant)])
}

/// Cuts a scalar into integers of `bits` bits, the lowest first.
pub fn split(builder: Builder, value: Value, bits: u32) -> Vec<Value> {
    let total = stored_width(value.ty()).max(bits);
    let whole = to_integer(builder, value, total);
    let part = |start: u32| match start {
        0 => whole,
        _ => with_constant(builder, "arith.shrui", whole, start.into()),
    };
    (0..total / bits).map(|number| to_integer(builder, part(number * bits), bits)).collect()
}

/// The inverse of [`split`].
pub fn join(builder: Builder, parts: &[Value], ty: Type) -> Value {
    let bits = stored_width(parts[0].ty());
    let total = bits * parts.len() as u32;
    let mut whole = to_integer(builder, parts[0], total);
    for (number, &part) in (1..).zip(&parts[1..]) {
        let part = to_integer(builder, part, total);
        let part = with_constant(builder, "arith.shli", part, (number * bits).into());
        whole = builder.apply("arith.ori", &[whole, part]);
    }
    from_integer(builder, whole, ty)
}

/// The two `f16`s in an `i32`, the low one first, as a vector.
pub fn halves(builder: Builder, word: Value) -> Value {
    builder.value(HALVES, &[word], builder.context().f16().vector(&[2]))
}

/// One lane of a vector.
pub fn lane(builder: Builder, vector: Value, lane: i64) -> Value {
    let position = builder.context().i64_array_attr(&[lane]);
    let extract = builder.op("vector.extract").operands(&[vector]);
    extract.attr("static_position", position).value(vector.ty().element())
}
