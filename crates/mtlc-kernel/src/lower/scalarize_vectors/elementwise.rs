//! Constants, ops that treat every lane alike, and casts of bits.

use mtlc_ir::{Attribute, Op, Result, Type, Value, little_endian};

use super::{Site, shape::lane_count};
use crate::lower::formula::{Int, Sign};

/// `arith.constant`.
pub fn constant(site: Site<'_>) -> Result<Vec<Value>> {
    let (ty, value) = (site.result_type(), site.op.attr("value"));
    if let Some(splat) = value.and_then(Attribute::as_splat) {
        return Ok(vec![site.at.constant(splat); lane_count(ty)]);
    }
    let elements = value.and_then(|value| value.as_dense().or_else(|| resource_elements(value)));
    let elements = elements.ok_or_else(|| {
        site.op
            .unsupported("mtlc cannot read this vector constant")
            .help("write it as `dense<[...]>`")
    })?;
    Ok(elements.into_iter().map(|element| site.at.constant(element)).collect())
}

fn resource_elements(value: Attribute) -> Option<Vec<Attribute>> {
    let (bytes, ty) = (value.as_buffer()?, value.ty());
    let elements = bytes.chunks(bytes.len() / lane_count(ty));
    Some(elements.map(|bytes| ty.element().bits_attr(little_endian(bytes))).collect())
}

/// One copy of the op for each lane. Scalar operands go to all, and scalar results come from the first.
pub fn repeat(site: Site<'_>) -> Vec<Value> {
    let Site { op, at, .. } = site;
    let operands: Vec<Vec<Value>> =
        (0..op.operands().len()).map(|index| site.lanes(index)).collect();
    let results: Vec<Type> = op.result_types().into_iter().map(Type::element).collect();
    let copies: Vec<Op> = (0..lane_count(site.result_type()))
        .map(|lane| {
            let operands: Vec<Value> =
                operands.iter().map(|lanes| lanes[lane % lanes.len()]).collect();
            let state = if op.is("vector.fma") { at.op("math.fma") } else { at.like(op) };
            state.operands(&operands).results(&results).build()
        })
        .collect();
    let lanes = |result: Value| {
        copies[..lane_count(result.ty())].iter().map(move |copy| copy.result(result.number()))
    };
    op.results().into_iter().flat_map(lanes).collect()
}

/// `vector.bitcast`. The first lane holds the least significant bits.
pub fn bitcast(site: Site<'_>) -> Result<Vec<Value>> {
    let Site { op, at, .. } = site;
    let (from, to) = (op.operand(0).ty().element(), site.result_type().element());
    let width = |ty: Type| {
        ty.float_width().or(ty.integer_width().filter(|&width| ty == at.context().integer(width)))
    };
    let (Some(from_width), Some(to_width)) = (width(from), width(to)) else {
        let error =
            op.unsupported(format!("`vector.bitcast` from {from} to {to} is not supported"));
        return Err(error.help("cast between floats and signless integers of fixed width"));
    };
    let cast = |value, ty| at.cast("arith.bitcast", value, ty);
    let integer = at.context().integer(from_width);
    let sources: Vec<Int> =
        site.lanes(0).into_iter().map(|lane| Int { at, value: cast(lane, integer) }).collect();
    let (from_bits, to_bits) = (from_width as usize, to_width as usize);
    let lanes = (0..lane_count(site.result_type())).map(|lane| {
        let start = lane * to_bits;
        let (first, skipped) = (start / from_bits, start % from_bits);
        let head = if skipped == 0 { sources[first] } else { sources[first] >> skipped as i64 };
        let rest = first + 1..(start + to_bits).div_ceil(from_bits);
        let bits = rest.fold(head.resize(Sign::Unsigned, to_width), |bits, next| {
            bits | (sources[next].resize(Sign::Unsigned, to_width)
                << (next * from_bits - start) as i64)
        });
        cast(bits.value, to)
    });
    Ok(lanes.collect())
}
