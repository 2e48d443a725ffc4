//! `convert_<type>[_sat][_<rounding>]`.

use mtlc_ir::{Compare, Type, Value};

use super::lanes::Lane::{self, F, I};
use crate::{
    lower::{
        expand_math::{exact::is_nan, rounding::truncate},
        formula::{
            Float, Int,
            Sign::{self, Signed, Unsigned},
            width,
        },
    },
    scalar::RoundingMode::{self, Downward, NearestEven, TowardZero, Upward},
};

/// What the name of a conversion says.
struct Conversion {
    /// That of the result, unless it is a float.
    sign: Option<Sign>,
    saturates: bool,
    rounding: Option<RoundingMode>,
}

impl Conversion {
    fn named(name: &str) -> Option<Self> {
        let mut words = name.strip_prefix("convert_")?.split('_').peekable();
        let sign = match words.next()?.trim_end_matches(|c: char| c.is_ascii_digit()) {
            "char" | "short" | "int" | "long" => Some(Signed),
            "uchar" | "ushort" | "uint" | "ulong" => Some(Unsigned),
            "half" | "float" | "double" => None,
            _ => return None,
        };
        let saturates = words.next_if_eq(&"sat").is_some();
        let rounding = match words.collect::<Vec<_>>()[..] {
            [] => None,
            ["rte"] => Some(NearestEven),
            ["rtz"] => Some(TowardZero),
            ["rtp"] => Some(Upward),
            ["rtn"] => Some(Downward),
            _ => return None,
        };
        Some(Self { sign, saturates, rounding })
    }
}

/// One lane of the conversion to `to` that is called `name`, if there is one.
pub fn expand(name: &str, operands: &[Lane], to: Type) -> Option<Value> {
    let (Conversion { sign, saturates, rounding }, &[operand]) =
        (Conversion::named(name)?, operands)
    else {
        return None;
    };
    if sign.is_none() != to.is_float() {
        return None;
    }
    Some(match (operand, sign) {
        (I(x, from), Some(sign)) if saturates => clamp(x, from, sign, to).cast(from, to).value,
        (I(x, from), Some(_)) => x.cast(from, to).value,
        (F(x), Some(sign)) => {
            let whole = match rounding {
                Some(NearestEven) => x.widen().unary("math.roundeven"),
                Some(Upward) => x.widen().unary("math.ceil"),
                Some(Downward) => x.widen().unary("math.floor"),
                _ => x.widen(),
            };
            if saturates { saturate(whole, sign, to).value } else { whole.to_int(sign, to).value }
        }
        (_, None) => {
            // Rounding twice in one direction is rounding once. To nearest, the integers that `f32`
            // has to round overflow `f16`.
            let mode = rounding.unwrap_or(NearestEven);
            let wide = match operand {
                I(x, from) => to_f32(x, from, mode),
                F(x) => x.widen(),
            };
            if to.is_f32() { wide.value } else { truncate(wide, to, mode).value }
        }
    })
}

/// The least and the greatest number of an integer type.
fn range(sign: Sign, width: u32) -> (i128, i128) {
    sign.pick((-1 << (width - 1), (1 << (width - 1)) - 1), (0, (1 << width) - 1))
}

/// The number nearest to `x` that the type `to` holds, in the type of `x`.
fn clamp(x: Int, from: Sign, sign: Sign, to: Type) -> Int {
    let ((least, greatest), (low, high)) = (range(from, x.width()), range(sign, width(to)));
    let x = if least < low { x.max(from, low as i64) } else { x };
    if greatest > high { x.min(from, high as i64) } else { x }
}

/// The `f32` `x` without its fraction, or the limit of `to` that it passes, or zero for NaN.
fn saturate(x: Float, sign: Sign, to: Type) -> Int {
    let (low, high) = range(sign, width(to));
    let beyond = (high + 1) as f32;
    let inside = is_nan(x).select(0.0, x).at_least(low as f32).at_most(beyond.next_down());
    let number = inside.to_int(sign, to);
    // No `f32` is the greatest number of a wide type.
    if width(to) < 32 { number } else { x.is("oge", beyond).select(high as i64, number) }
}

fn to_f32(x: Int, sign: Sign, mode: RoundingMode) -> Float {
    let is_exact = x.width() <= f32::MANTISSA_DIGITS;
    let x = x.widen(sign);
    if is_exact || mode == NearestEven {
        return x.to_f32(sign);
    }
    let magnitude = if sign == Signed { x.abs() } else { x };
    let spare = i64::from(x.width() - f32::MANTISSA_DIGITS);
    let dropped = (x.number(spare) - magnitude.leading_zeros()).max(Signed, 0);
    let kept = (magnitude >> dropped) << dropped;
    let (inner, inexact) = (kept.to_f32(Unsigned), kept.is(Compare::Ne, magnitude));
    let outwards = match (mode, sign) {
        (Upward, Unsigned) => Some(inexact),
        (Upward, Signed) => Some(inexact & x.is(Compare::Sgt, 0)),
        (Downward, Signed) => Some(inexact & x.is(Compare::Slt, 0)),
        _ => None,
    };
    let rounded = outwards.map_or(inner, |step| step.select((inner.bits() + 1).as_f32(), inner));
    if sign == Signed { x.is(Compare::Slt, 0).select(-rounded, rounded) } else { rounded }
}
