//! Scans over the active lanes of a SIMD group, and over a threadgroup.

use mtlc_ir::{Builder, Compare, Op, Value, conventions::SCAN};

use super::{
    Group, SIMD_WIDTHS, built_in,
    reduce::{Combiner, butterfly, publish, reduce_subgroup, sum_by_parts},
};
use crate::lower::{bits, memory};

/// A `gpu.subgroup_reduce` or `gpu.all_reduce` that has [`SCAN`].
pub(super) fn expand_scan(group: &mut Group, op: Op) -> Value {
    let (builder, combiner, value) = (Builder::before(op), Combiner::of(op), op.operand(0));
    let is_whole = op.is("gpu.all_reduce");
    let is_uniform = is_whole || op.parent() == Some(group.kernel);
    let own = scan_subgroup(group, op, &combiner, is_uniform);
    if !is_whole || group.most_subgroups() == 1 {
        return own;
    }
    let total = reduce_subgroup(group, builder, &combiner, value, true);
    let scratch = publish(group, builder, total);
    let bounds = [builder.index(0), built_in(builder, "gpu.subgroup_id"), builder.index(1)];
    let earlier = builder.for_loop(bounds, &[own], |builder, slot, sum| {
        vec![combiner.apply(builder, memory::load(builder, scratch, slot), sum[0])]
    });
    // The next reduction of this type writes the same memory.
    builder.barrier();
    earlier.result(0)
}

fn scan_subgroup(group: &Group, op: Op, combiner: &Combiner, is_uniform: bool) -> Value {
    let (builder, value) = (Builder::before(op), op.operand(0));
    let kind = op.attr("op").map(|kind| kind.enum_case()).unwrap_or_default();
    let (ty, is_inclusive) = (value.ty(), is_inclusive(op));
    let native = |part: Value| {
        let scan = super::native(builder, &kind, part);
        scan.defining_op().expect("it is a reduction").inherit(SCAN, op);
        scan
    };
    // Metal scans only by sums and products.
    match (kind.as_str(), bits::width(ty)) {
        ("add" | "mul", _) if ty.is_float() => {
            builder.convert_float(native(builder.convert_float(value, builder.context().f32())), ty)
        }
        ("add" | "mul", Some(..=32)) => {
            bits::from_integer(builder, native(bits::to_integer(builder, value, 32)), ty)
        }
        ("add", Some(64)) => sum_by_parts(builder, value, native),
        _ => {
            let lanes = 1..group.simd_width.unwrap_or(SIMD_WIDTHS[1]);
            let mut prefix = if is_inclusive { value } else { identity(builder, &kind, value) };
            let lane = super::lane(builder);
            butterfly(group, builder, combiner, value, lanes, is_uniform, |part| {
                let bit = bits::with_constant(builder, "arith.andi", lane, part.distance);
                let is_earlier = builder.compare(Compare::Ne, bit, builder.zero(bit.ty()));
                let counts = builder.all([is_earlier].into_iter().chain(part.exists));
                prefix =
                    builder.select(counts, combiner.apply(builder, part.total, prefix), prefix);
            });
            prefix
        }
    }
}

fn is_inclusive(op: Op) -> bool {
    op.attr(SCAN).and_then(|scan| scan.as_str()) == Some("inclusive")
}

/// What an exclusive scan gives its first lane.
fn identity(builder: Builder, kind: &str, like: Value) -> Value {
    let ty = like.ty();
    if ty.is_float() {
        let sign = if kind.starts_with("min") { 1.0 } else { -1.0 };
        return builder.float(ty, sign * f64::INFINITY);
    }
    let greatest = i64::MAX >> (64 - bits::width(ty).unwrap_or(64));
    let number = match kind {
        "mul" => 1,
        "minsi" => greatest,
        "maxsi" => !greatest,
        "minui" | "and" => -1,
        _ => 0,
    };
    builder.int(ty, number)
}
