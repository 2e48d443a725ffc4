//! Integer ops. Each is computed in `i32` or `i64`, and divides only where the source does.

use mtlc_ir::{Builder, Compare, Op, Value};

use crate::lower::formula::{
    Int, Scalar,
    Sign::{self, Signed, Unsigned},
};

/// The values that replace the results of `op`, whose first operand is an integer, unless it stays.
pub fn expand(op: Op) -> Option<Vec<Value>> {
    let at = Builder::before(op);
    let operand = |index: usize| Int { at, value: op.operand(index) };
    let wide = |index: usize, sign: Sign| operand(index).widen(sign);
    let x = operand(0);
    let is_i32 = x.ty().integer_width() == Some(32);
    let result = match op.name() {
        "arith.ceildivui" => ceiling_quotient(wide(0, Unsigned), wide(1, Unsigned)),
        "arith.ceildivsi" => rounded_quotient(wide(0, Signed), wide(1, Signed), 1),
        "arith.floordivsi" => rounded_quotient(wide(0, Signed), wide(1, Signed), -1),
        "arith.addui_extended" => {
            let sum = x + operand(1);
            return Some(vec![sum.value, sum.is(Compare::Ult, x).value]);
        }
        "arith.mulsi_extended" => return Some(full_product(x, operand(1), Signed)),
        "arith.mului_extended" => return Some(full_product(x, operand(1), Unsigned)),
        "math.absi" => wide(0, Signed).abs(),
        "math.ipowi" => power(wide(0, Signed), wide(1, Signed)),
        "math.ctpop" if !is_i32 => count_ones(wide(0, Unsigned)),
        "math.ctlz" if !is_i32 => {
            let wide = wide(0, Unsigned);
            wide.leading_zeros() - i64::from(wide.width() - x.width())
        }
        "math.cttz" if !is_i32 => {
            let wide = wide(0, Unsigned);
            trailing_zeros(if x.width() < wide.width() { wide | (1 << x.width()) } else { wide })
        }
        _ => return None,
    };
    Some(vec![result.narrow(x.ty()).value])
}

fn ceiling_quotient(a: Int, b: Int) -> Int {
    let quotient = a.binary("arith.divui", b);
    (quotient * b).is(Compare::Ne, a).select(quotient + 1, quotient)
}

/// The signed quotient, rounded up if `direction` is 1 and down if it is -1.
fn rounded_quotient(a: Int, b: Int, direction: i64) -> Int {
    let quotient = a.binary("arith.divsi", b);
    let inexact = (quotient * b).is(Compare::Ne, a);
    let truncated_against = (a ^ b).is(if direction > 0 { Compare::Sge } else { Compare::Slt }, 0);
    (inexact & truncated_against).select(quotient + direction, quotient)
}

/// The low and the high half of the product.
fn full_product(a: Int, b: Int, sign: Sign) -> Vec<Value> {
    let (ty, width) = (a.ty(), i64::from(a.width()));
    let [a, b] = [a, b].map(|factor| factor.resize(sign, if width <= 16 { 32 } else { 64 }));
    let low = a * b;
    let high = match width {
        ..=32 => low >> width,
        64 => top_64_bits(a, b, sign),
        _ => (low >> width) | (top_64_bits(a, b, sign) << (64 - width)),
    };
    vec![low.narrow(ty).value, high.narrow(ty).value]
}

/// The top of the 128-bit product, by long multiplication of 32-bit digits.
fn top_64_bits(a: Int, b: Int, sign: Sign) -> Int {
    const DIGIT: i64 = 0xffff_ffff;
    let (a_low, a_high, b_low, b_high) = (a & DIGIT, a >> 32, b & DIGIT, b >> 32);
    let first = a_high * b_low + ((a_low * b_low) >> 32);
    let second = a_low * b_high + (first & DIGIT);
    let top = a_high * b_high + (first >> 32) + (second >> 32);
    if sign == Unsigned {
        return top;
    }
    // Read as unsigned, a negative factor is 2^64 too large, which adds the other factor to the top.
    let excess = |factor: Int, other: Int| factor.binary("arith.shrsi", 63) & other;
    top - excess(a, b) - excess(b, a)
}

/// `base` to the power of `exponent`, by repeated squaring.
fn power(base: Int, exponent: Int) -> Int {
    if let Some(exponent @ 0..) = exponent.constant(Signed) {
        return constant_power(base, exponent);
    }
    let power = Int::repeat([base.number(1), base, exponent.abs()], |[product, square, rest]| {
        [
            (rest & 1).is(Compare::Ne, 0).select(product * square, product),
            square * square,
            rest >> 1,
        ]
    });
    // A negative power truncates to zero, unless the base is 1 or -1.
    (exponent.is(Compare::Slt, 0) & base.abs().is(Compare::Ne, 1)).select(0, power)
}

fn constant_power(base: Int, exponent: i64) -> Int {
    match exponent {
        0 => base.number(1),
        1 => base,
        _ if exponent % 2 == 0 => constant_power(base * base, exponent / 2),
        _ => constant_power(base, exponent - 1) * base,
    }
}

fn count_ones(x: Int) -> Int {
    if x.width() == 32 {
        return x.unary("math.ctpop");
    }
    let [low, high] = x.halves();
    count_ones(low) + count_ones(high)
}

fn trailing_zeros(x: Int) -> Int {
    if x.width() == 32 {
        return x.unary("math.cttz");
    }
    let [low, high] = x.halves();
    low.is(Compare::Eq, 0).select(trailing_zeros(high) + 32, trailing_zeros(low))
}
