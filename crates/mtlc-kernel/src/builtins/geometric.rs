//! The geometric functions, and `hypot`. All compute in `f32`.

use mtlc_ir::Value;

use super::lanes::Lane;
use crate::lower::{
    expand_math::exact::is_infinite,
    formula::{Float, Sign::Unsigned},
};

/// The lanes of the result of the geometric function called `name`, if there is one.
pub fn expand(name: &str, operands: &[Vec<Lane>]) -> Option<Vec<Value>> {
    let floats = |lanes: &[Lane]| -> Option<Vec<Float>> {
        lanes.iter().map(|lane| Some(lane.float()?.widen())).collect()
    };
    let difference = |p: &[Lane], q: &[Lane]| -> Option<Vec<Float>> {
        Some(floats(p)?.into_iter().zip(floats(q)?).map(|(a, b)| a - b).collect())
    };
    if operands.iter().any(|lanes| lanes.len() != operands[0].len()) {
        return None;
    }
    let result = match (name, operands) {
        ("dot", [p, q]) => vec![dot(&floats(p)?, &floats(q)?)],
        ("cross", [p, q]) if matches!(p.len(), 3 | 4) => cross(&floats(p)?, &floats(q)?),
        ("length", [p]) => vec![length(&floats(p)?)],
        ("distance", [p, q]) => vec![length(&difference(p, q)?)],
        ("normalize", [p]) => normalize(&floats(p)?),
        ("fast_length", [p]) => vec![fast_length(&floats(p)?)],
        ("fast_distance", [p, q]) => vec![fast_length(&difference(p, q)?)],
        ("fast_normalize", [p]) => fast_normalize(&floats(p)?),
        _ => return None,
    };
    Some(result.into_iter().map(|lane| lane.value).collect())
}

/// C's `hypot`, which is infinite if either side is, whatever the other.
pub fn hypot(x: Float, y: Float) -> Float {
    (is_infinite(x) | is_infinite(y)).select(f32::INFINITY, length(&[x, y]))
}

fn dot(p: &[Float], q: &[Float]) -> Float {
    p.iter().zip(q).skip(1).fold(p[0] * q[0], |sum, (&a, &b)| a.fma(b, sum))
}

/// Not with `fma`, so that parallel vectors give exactly zero.
fn cross(p: &[Float], q: &[Float]) -> Vec<Float> {
    let minor = |i: usize, j: usize| p[i] * q[j] - p[j] * q[i];
    let lane = |i| if i < 3 { minor((i + 1) % 3, (i + 2) % 3) } else { p[0].number(0.0) };
    (0..p.len()).map(lane).collect()
}

fn length(p: &[Float]) -> Float {
    if let [x] = p {
        return x.abs();
    }
    let (scaled, unit) = rescale(p);
    fast_length(&scaled) * unit
}

fn fast_length(p: &[Float]) -> Float {
    dot(p, p).unary("math.sqrt")
}

fn normalize(p: &[Float]) -> Vec<Float> {
    // Infinite lanes count as one, and beside them the others count as zero.
    let any_infinite = p[1..].iter().fold(is_infinite(p[0]), |any, &x| any | is_infinite(x));
    let lane = |(&x, scaled): (&Float, Float)| {
        let limit = is_infinite(x).select(x.number(1.0).signed_as(x), x * 0.0);
        any_infinite.select(limit, scaled)
    };
    fast_normalize(&p.iter().zip(rescale(p).0).map(lane).collect::<Vec<_>>())
}

/// A vector of zeros stays as it is.
fn fast_normalize(p: &[Float]) -> Vec<Float> {
    let square = dot(p, p);
    let factor = square.is("oeq", 0.0).select(1.0, square).unary("math.rsqrt");
    p.iter().map(|&x| x * factor).collect()
}

/// `p` in a unit in which its squares neither overflow nor all vanish, and that unit: a power of two
/// near the largest lane.
fn rescale(p: &[Float]) -> (Vec<Float>, Float) {
    const ONE: i64 = 127 << 23;
    let least = p[0].bits().number(1 << 23);
    let largest = p.iter().fold(least, |largest, x| largest.max(Unsigned, x.bits() & (255 << 23)));
    let unit = largest.min(Unsigned, 253 << 23);
    let inverse = (unit.number(2 * ONE) - unit).as_f32();
    (p.iter().map(|&x| x * inverse).collect(), unit.as_f32())
}
