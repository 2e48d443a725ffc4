//! The integer functions.

use mtlc_ir::{Compare, Value};

use super::lanes::Lane::{self, I};
use crate::lower::formula::{
    Int, Scalar,
    Sign::{self, Signed, Unsigned},
};

/// One lane of the integer function called `name`, if there is one.
pub fn expand(name: &str, operands: &[Lane]) -> Option<Value> {
    let result = match (name, operands) {
        ("abs", &[I(x, Signed)]) => x.abs(),
        ("abs", &[I(x, Unsigned)]) => x,
        ("abs_diff", &[I(x, sign), I(y, _)]) => x.max(sign, y) - x.min(sign, y),
        ("add_sat", &[I(x, Signed), I(y, _)]) => {
            let sum = x + y;
            ((sum ^ x) & (sum ^ y)).is(Compare::Slt, 0).select(signed_limit(x), sum)
        }
        ("add_sat", &[I(x, Unsigned), I(y, _)]) => x + y.min(Unsigned, x ^ -1),
        ("sub_sat", &[I(x, Signed), I(y, _)]) => {
            let difference = x - y;
            ((x ^ y) & (x ^ difference)).is(Compare::Slt, 0).select(signed_limit(x), difference)
        }
        ("sub_sat", &[I(x, Unsigned), I(y, _)]) => x - y.min(Unsigned, x),
        ("hadd", &[I(x, sign), I(y, _)]) => (x & y) + (x ^ y).shift_right(sign, 1),
        ("rhadd", &[I(x, sign), I(y, _)]) => (x | y) - (x ^ y).shift_right(sign, 1),
        ("max", &[I(x, sign), I(y, _)]) => x.max(sign, y),
        ("min", &[I(x, sign), I(y, _)]) => x.min(sign, y),
        ("clamp", &[I(x, sign), I(low, _), I(high, _)]) => x.max(sign, low).min(sign, high),
        ("clz", &[I(x, _)]) => x.unary("math.ctlz"),
        ("ctz", &[I(x, _)]) => x.unary("math.cttz"),
        ("popcount", &[I(x, _)]) => x.unary("math.ctpop"),
        ("mul_hi", &[I(x, sign), I(y, _)]) => full_product(x, y, sign)[1],
        ("mad_hi", &[I(x, sign), I(y, _), I(z, _)]) => full_product(x, y, sign)[1] + z,
        ("mad_sat", &[I(x, sign), I(y, _), I(z, _)]) => saturated_product_and_sum(x, y, z, sign),
        ("mul24", &[I(x, _), I(y, _)]) => x * y,
        ("mad24", &[I(x, _), I(y, _), I(z, _)]) => x * y + z,
        ("rotate", &[I(x, _), I(count, _)]) => {
            let last = i64::from(x.width() - 1);
            (x << (count & last)) | (x >> ((x.number(0) - count) & last))
        }
        ("upsample", &[I(high, _), I(low, _)]) => {
            let width = low.width();
            (high.resize(Unsigned, 2 * width) << i64::from(width)) | low.resize(Unsigned, 2 * width)
        }
        _ => return None,
    };
    Some(result.value)
}

/// All ones if `x` is negative, and else zero.
fn sign_mask(x: Int) -> Int {
    x.shift_right(Signed, i64::from(x.width() - 1))
}

/// The least number of the type if `x` is negative, and else the greatest.
fn signed_limit(x: Int) -> Int {
    sign_mask(x) ^ (i64::MAX >> (64 - x.width()))
}

/// The low and the high half of the product.
fn full_product(x: Int, y: Int, sign: Sign) -> [Int; 2] {
    let op = x.at.op(sign.pick("arith.mulsi_extended", "arith.mului_extended"));
    let op = op.operands(&[x.value, y.value]).results(&[x.ty(); 2]).build();
    [0, 1].map(|half| x.with(op.result(half)))
}

fn saturated_product_and_sum(x: Int, y: Int, z: Int, sign: Sign) -> Int {
    let [low, high] = full_product(x, y, sign);
    let low = low + z;
    let high = low.is(Compare::Ult, z).select(high + 1, high);
    if sign == Unsigned {
        return high.is(Compare::Ne, 0).select(-1, low);
    }
    let high = high + sign_mask(z);
    high.is(Compare::Ne, sign_mask(low)).select(signed_limit(high), low)
}
