//! Reductions over a SIMD group, a cluster of its lanes, or a threadgroup.
//!
//! Lanes may be inactive, because of a branch or because the threadgroup ends within a SIMD group,
//! and a shuffle from such a lane gives garbage. Metal's own reductions skip them, so as much as
//! possible is expressed by those.

use std::ops::Range;

use mtlc_ir::{AtomicKind, Block, Builder, Compare, Op, Value};

use super::{
    Group, SIMD_WIDTHS, built_in, lane, native,
    shuffle::{by_words, shuffle},
};
use crate::lower::{
    bits::{self, with_constant},
    memory::{self, Space},
};

/// How two values become one.
pub(super) enum Combiner {
    /// A case of `#gpu<all_reduce_op>`.
    Kind(String),
    Region(Block),
}

/// `cluster` runs from the stride between a cluster's lanes to the stride times their number.
pub(super) fn expand_subgroup_reduce(group: &Group, op: Op, cluster: Option<Range<u32>>) -> Value {
    let (builder, combiner, value) = (Builder::before(op), Combiner::of(op), op.operand(0));
    let is_uniform = op.has_attr("uniform") || op.parent() == Some(group.kernel);
    match cluster {
        Some(cluster) if Some(cluster.clone()) != group.simd_width.map(|width| 1..width) => {
            reduce_cluster(group, builder, &combiner, value, cluster, is_uniform)
        }
        _ => reduce_subgroup(group, builder, &combiner, value, is_uniform),
    }
}

pub(super) fn expand_all_reduce(group: &mut Group, op: Op) -> Value {
    let (builder, combiner) = (Builder::before(op), Combiner::of(op));
    let partial = reduce_subgroup(group, builder, &combiner, op.operand(0), true);
    let (threads, slots) = (group.threads(), group.most_subgroups());
    if slots == 1 {
        return partial;
    }
    let scratch = publish(group, builder, partial);
    let (zero, one) = (builder.index(0), builder.index(1));
    let lane = built_in(builder, "gpu.lane_id");
    let fills_subgroups = group.simd_width.is_some_and(|width| threads.is_multiple_of(width));
    let total = if fills_subgroups && slots.is_power_of_two() {
        let slot = with_constant(builder, "arith.andi", lane, (slots - 1).into());
        let partial = memory::load(builder, scratch, slot);
        reduce_cluster(group, builder, &combiner, partial, 1..slots, true)
    } else {
        let first = memory::load(builder, scratch, zero);
        let bounds = [one, group.subgroup_count(builder), one];
        let rest = builder.for_loop(bounds, &[first], |builder, slot, total| {
            vec![combiner.apply(builder, total[0], memory::load(builder, scratch, slot))]
        });
        rest.result(0)
    };
    // The next reduction of this type writes the same memory.
    builder.barrier();
    total
}

/// Threadgroup memory in which all threads can then read the `total` of each SIMD group.
pub(super) fn publish(group: &mut Group, builder: Builder, total: Value) -> Value {
    let entry = Builder::at_start(group.kernel.body(), builder.location());
    let slots = group.most_subgroups().into();
    let allocate = || memory::allocate(entry, Space::Threadgroup, total.ty(), slots);
    let scratch = *group.scratch.entry(total.ty()).or_insert_with(allocate);
    let (zero, lane) = (builder.index(0), built_in(builder, "gpu.lane_id"));
    builder.if_then(builder.compare(Compare::Eq, lane, zero), |builder| {
        memory::store(builder, total, scratch, built_in(builder, "gpu.subgroup_id"));
    });
    builder.barrier();
    scratch
}

impl Combiner {
    pub fn of(op: Op) -> Self {
        op.attr("op").map_or_else(|| Self::Region(op.body()), |kind| Self::Kind(kind.enum_case()))
    }

    pub fn apply(&self, builder: Builder, lhs: Value, rhs: Value) -> Value {
        let kind = match self {
            Self::Region(block) => return builder.inline(*block, &[lhs, rhs])[0],
            Self::Kind(kind) => kind.as_str(),
        };
        let name = AtomicKind::combiner_of(kind, lhs.ty().is_float());
        builder.apply(name.expect("the verifier has matched the kind to the type"), &[lhs, rhs])
    }
}

pub(super) fn reduce_subgroup(
    group: &Group,
    builder: Builder,
    combiner: &Combiner,
    value: Value,
    is_uniform: bool,
) -> Value {
    let ty = value.ty();
    match combiner {
        Combiner::Kind(kind) if ty.is_float() => reduce_float(builder, kind, value),
        Combiner::Kind(kind) if kind != "mul" || bits::width(ty) <= Some(32) => {
            reduce_integer(builder, kind, value)
        }
        _ => {
            let lanes = 1..group.simd_width.unwrap_or(SIMD_WIDTHS[1]);
            reduce_cluster(group, builder, combiner, value, lanes, is_uniform)
        }
    }
}

fn reduce_float(builder: Builder, kind: &str, value: Value) -> Value {
    let wide = builder.convert_float(value, builder.context().f32());
    let reduced = match kind {
        "add" | "mul" => native(builder, kind, wide),
        _ => reduce_extreme(builder, kind, wide),
    };
    builder.convert_float(reduced, value.ty())
}

/// Metal does not say what `simd_min` and `simd_max` make of NaN and of zero's sign, so floats are
/// compared as integers of the same order. Both ends of that order are NaNs, and a NaN is put at
/// the end that wins or at the one that loses, as `kind` requires.
fn reduce_extreme(builder: Builder, kind: &str, value: Value) -> Value {
    let flip_negatives = |word: Value| {
        let sign = with_constant(builder, "arith.shrsi", word, 31);
        builder.apply("arith.xori", &[word, with_constant(builder, "arith.shrui", sign, 1)])
    };
    let word = bits::to_integer(builder, value, 32);
    let magnitude = with_constant(builder, "arith.andi", word, i32::MAX.into());
    let infinity = builder.int(word.ty(), f32::INFINITY.to_bits().into());
    let is_nan = builder.compare(Compare::Ugt, magnitude, infinity);
    let nan = if matches!(kind, "maximumf" | "minnumf") { i32::MAX } else { i32::MIN };
    let key = builder.select(is_nan, builder.int(word.ty(), nan.into()), flip_negatives(word));
    let best = native(builder, if kind.starts_with("max") { "maxsi" } else { "minsi" }, key);
    bits::from_integer(builder, flip_negatives(best), value.ty())
}

/// Any reduction of integers but the product of those wider than 32 bits.
fn reduce_integer(builder: Builder, kind: &str, value: Value) -> Value {
    let ty = value.ty();
    let held = builder.context().integer(bits::stored_width(ty).max(32));
    let extend = if kind.ends_with("si") { "arith.extsi" } else { "arith.extui" };
    let value = builder.cast(extend, value, held);
    let reduced = match (&bits::split(builder, value, 32)[..], kind) {
        ([_, _], "add") => sum_by_parts(builder, value, |part| native(builder, kind, part)),
        (&[low, high], "minsi" | "minui" | "maxsi" | "maxui") => {
            // Only the lanes with the best high word compete for the low one.
            let best_high = native(builder, kind, high);
            let (low_kind, loser) =
                if kind.starts_with("max") { ("maxui", 0) } else { ("minui", -1) };
            let competes = builder.compare(Compare::Eq, high, best_high);
            let low = builder.select(competes, low, builder.int(low.ty(), loser));
            bits::join(builder, &[native(builder, low_kind, low), best_high], held)
        }
        _ => by_words(builder, value, |word| native(builder, kind, word)),
    };
    bits::from_integer(builder, reduced, ty)
}

/// A sum of `i64`s over lanes, from such a `sum` of `i32`s. Sums of 16-bit parts cannot overflow, so
/// no carry is lost.
pub(super) fn sum_by_parts(builder: Builder, value: Value, sum: impl Fn(Value) -> Value) -> Value {
    let words = bits::split(builder, value, 32);
    let parts = [
        (with_constant(builder, "arith.andi", words[0], 0xffff), 0),
        (with_constant(builder, "arith.shrui", words[0], 16), 16),
        (words[1], 32),
    ];
    parts.into_iter().fold(builder.int(value.ty(), 0), |total, (part, shift)| {
        let sum = bits::to_integer(builder, sum(part), 64);
        builder.add(total, with_constant(builder, "arith.shli", sum, shift))
    })
}

fn reduce_cluster(
    group: &Group,
    builder: Builder,
    combiner: &Combiner,
    value: Value,
    cluster: Range<u32>,
    is_uniform: bool,
) -> Value {
    butterfly(group, builder, combiner, value, cluster, is_uniform, |_| {})
}

/// The part of a cluster that a lane meets at one distance.
pub(super) struct Part {
    pub distance: i64,
    pub total: Value,
    /// Whether it has an active lane, unless that is certain.
    pub exists: Option<Value>,
}

/// At each distance, a lane combines its part of the cluster with the next part, and `meet` sees that.
pub(super) fn butterfly(
    group: &Group,
    builder: Builder,
    combiner: &Combiner,
    mut value: Value,
    cluster: Range<u32>,
    is_uniform: bool,
    mut meet: impl FnMut(Part),
) -> Value {
    let word = builder.context().integer(32);
    let distances = (cluster.start.ilog2()..cluster.end.ilog2()).map(|power| 1i64 << power);
    let fits = cluster.end <= group.simd_width.unwrap_or(SIMD_WIDTHS[0]);
    if is_uniform && fits && group.threads().is_multiple_of(cluster.end) {
        return distances.fold(value, |value, distance| {
            let total = shuffle(builder, "xor", value, builder.int(word, distance));
            meet(Part { distance, total, exists: None });
            combiner.apply(builder, value, total)
        });
    }

    // All active lanes of a part hold its total, so the first of them, if any, speaks for it.
    let mask_width = group.simd_width.unwrap_or(SIMD_WIDTHS[1]);
    let mask = builder.context().integer(mask_width);
    let shifted = |pattern: i64, lane: Value| {
        let lane = bits::to_integer(builder, lane, mask_width);
        builder.apply("arith.shli", &[builder.int(mask, pattern), lane])
    };
    let lane = lane(builder);
    let active = reduce_integer(builder, "or", shifted(1, lane));
    let (mut part_pattern, mut reduced_bits) = (1i64, 0);
    for distance in distances {
        let partner = with_constant(builder, "arith.xori", lane, distance);
        let first = with_constant(builder, "arith.andi", partner, !reduced_bits);
        let others = builder.apply("arith.andi", &[active, shifted(part_pattern, first)]);
        let exists = builder.compare(Compare::Ne, others, builder.int(mask, 0));
        let speaker = bits::to_integer(builder, builder.apply("math.cttz", &[others]), 32);
        let other = shuffle(builder, "idx", value, builder.select(exists, speaker, lane));
        meet(Part { distance, total: other, exists: Some(exists) });
        value = builder.select(exists, combiner.apply(builder, value, other), value);
        part_pattern |= part_pattern << distance;
        reduced_bits |= distance;
    }
    value
}
