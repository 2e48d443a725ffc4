//! Moving a scalar between the lanes of a SIMD group.

use mtlc_ir::{Builder, Compare, Op, Value};

use super::{Group, lane, native};
use crate::lower::bits::{self, with_constant};

pub(super) fn expand_shuffle(group: &Group, op: Op) -> Vec<Value> {
    let builder = Builder::before(op);
    let mode = op.attr("mode").map(|mode| mode.enum_case()).unwrap_or_default();
    let (offset, width) = (op.operand(1), op.operand(2));
    let result = shuffle(builder, &mode, op.operand(0), offset);
    if !op.result(1).is_used() {
        return vec![result, op.result(1)];
    }
    let lane = lane(builder);
    let source = match mode.as_str() {
        "xor" => builder.apply("arith.xori", &[lane, offset]),
        "up" => builder.sub(lane, offset),
        "down" => builder.add(lane, offset),
        _ => offset,
    };
    let size = bits::to_integer(builder, group.subgroup_size(builder), 32);
    let width = builder.apply("arith.minui", &[width, size]);
    let highest = builder.apply("arith.maxui", &[lane, source]);
    vec![result, builder.compare(Compare::Ult, highest, width)]
}

pub(super) fn expand_rotate(op: Op, offset: i64, width: i64) -> Vec<Value> {
    let builder = Builder::before(op);
    let lane = lane(builder);
    let moved = with_constant(builder, "arith.addi", lane, offset);
    let within = with_constant(builder, "arith.andi", moved, width - 1);
    let source = builder.add(with_constant(builder, "arith.andi", lane, !(width - 1)), within);
    let valid = builder.compare(Compare::Ult, lane, builder.int(lane.ty(), width));
    vec![shuffle(builder, "idx", op.operand(0), source), valid]
}

/// The first active lane is found by a reduction. MLIR takes the broadcast to have no effects, and
/// would merge it with one outside a branch, where other lanes are active.
pub(super) fn expand_broadcast(op: Op) -> Value {
    let builder = Builder::before(op);
    let source = op.operands().get(1).copied();
    let source = source.unwrap_or_else(|| native(builder, "minui", lane(builder)));
    shuffle(builder, "idx", op.operand(0), source)
}

/// A shuffle of any scalar over the whole SIMD group.
pub(super) fn shuffle(builder: Builder, mode: &str, value: Value, offset: Value) -> Value {
    let context = builder.context();
    let mode = context.parse_attr(&format!("#gpu<shuffle_mode {mode}>"));
    let width = builder.int(offset.ty(), super::SIMD_WIDTHS[1].into());
    by_words(builder, value, |word| {
        let shuffle = builder.op("gpu.shuffle").operands(&[word, offset, width]).attr("mode", mode);
        shuffle.results(&[word.ty(), context.integer(1)]).build().result(0)
    })
}

/// Applies `exchange` to each 32-bit part of a scalar. Metal's SIMD-group functions take no 64-bit
/// types, and Vulkan's take no others without a further feature.
pub(super) fn by_words(builder: Builder, value: Value, exchange: impl Fn(Value) -> Value) -> Value {
    if value.ty().is_f32() {
        return exchange(value);
    }
    let words: Vec<Value> = bits::split(builder, value, 32).into_iter().map(exchange).collect();
    bits::join(builder, &words, value.ty())
}
