//! Values as unsigned integers of the same order. With a position in the low half of 64 bits, one
//! comparison of integers then also decides ties.

use mtlc_ir::{Builder, Compare, Type, Value};

/// An order of the values of one type.
#[derive(Clone, Copy)]
pub struct Ranking {
    pub is_unsigned: bool,
    /// Whether greater values get lower ranks.
    pub is_reversed: bool,
    /// Whether NaN gets the highest rank, rather than the lowest.
    pub is_nan_highest: bool,
}

impl Ranking {
    /// The number of 32-bit words in the rank of a value of type `ty`, if it has one.
    pub fn words(ty: Type) -> Option<usize> {
        match (ty.float_width(), ty.integer_width()) {
            (Some(..=32), _) | (_, Some(..=32)) => Some(1),
            (_, Some(..=64)) => Some(2),
            _ => ty.is_index().then_some(2),
        }
    }

    /// The rank of `value`. The two zeros have the same.
    pub fn rank(self, builder: Builder, value: Value) -> Value {
        let context = builder.context();
        let width = if Self::words(value.ty()) == Some(1) { 32 } else { 64 };
        let ty = context.integer(width);
        let (top, all) = (builder.int(ty, -1 << (width - 1)), builder.int(ty, -1));
        let directed = |rank: Value| match self.is_reversed {
            true => builder.apply("arith.xori", &[rank, all]),
            false => rank,
        };
        if !value.ty().is_float() {
            let wide = match value.ty().is_index() {
                true => builder.value("arith.index_cast", &[value], ty),
                false => builder.resize(value, ty, !self.is_unsigned),
            };
            return directed(if self.is_unsigned { wide } else { builder.add(wide, top) });
        }
        let bits = builder.cast("arith.bitcast", builder.convert_float(value, context.f32()), ty);
        let magnitude = builder.apply("arith.andi", &[bits, builder.int(ty, i32::MAX.into())]);
        let is_negative = builder.compare(Compare::Slt, bits, builder.zero(ty));
        let rank =
            builder.select(is_negative, builder.sub(top, magnitude), builder.add(top, magnitude));
        let infinity = builder.int(ty, f32::INFINITY.to_bits().into());
        let is_nan = builder.compare(Compare::Ugt, magnitude, infinity);
        builder.select(
            is_nan,
            if self.is_nan_highest { all } else { builder.zero(ty) },
            directed(rank),
        )
    }
}

/// The `index` value `number` in 32 bits.
pub fn word(builder: Builder, number: Value) -> Value {
    builder.value("arith.index_cast", &[number], builder.context().integer(32))
}

/// Two words as one `i64`.
pub fn join(builder: Builder, [high, low]: [Value; 2]) -> Value {
    let ty = builder.context().integer(64);
    let [high, low] = [high, low].map(|word| builder.resize(word, ty, false));
    builder.apply("arith.ori", &[builder.apply("arith.shli", &[high, builder.int(ty, 32)]), low])
}

/// The high and the low word of an `i64`.
pub fn halves(builder: Builder, both: Value) -> [Value; 2] {
    let high = builder.apply("arith.shrui", &[both, builder.int(both.ty(), 32)]);
    [high, both].map(|half| builder.resize(half, builder.context().integer(32), false))
}
