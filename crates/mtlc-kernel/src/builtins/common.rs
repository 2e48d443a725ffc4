//! The common functions, and the math functions that need no more than the operands' own type.

use std::f32::consts::PI;

use mtlc_ir::Value;

use super::{
    decompose,
    lanes::Lane::{self, F, I},
};
use crate::lower::formula::{Float, Scalar};

/// One lane of the function called `name`, if it is among these.
pub fn expand(name: &str, operands: &[Lane]) -> Option<Value> {
    let result = match (name, operands) {
        ("fabs", &[F(x)]) => x.abs(),
        ("max" | "fmax", &[F(x), F(y)]) => x.max(y),
        ("min" | "fmin", &[F(x), F(y)]) => x.min(y),
        ("clamp", &[F(x), F(low), F(high)]) => x.max(low).min(high),
        ("maxmag", &[F(x), F(y)]) => by_magnitude(x, "ogt", y, x.max(y)),
        ("minmag", &[F(x), F(y)]) => by_magnitude(x, "olt", y, x.min(y)),
        ("fdim", &[F(x), F(y)]) => x.is("ole", y).select(0.0, x - y),
        ("mad", &[F(x), F(y), F(z)]) if x.ty().is_f16() => x * y + z,
        ("fma" | "mad", &[F(x), F(y), F(z)]) => x.fma(y, z),
        ("degrees", &[F(x)]) => x.widen() * (180.0 / std::f64::consts::PI) as f32,
        ("radians", &[F(x)]) => x.widen() * (PI / 180.0),
        ("mix", &[F(x), F(y), F(share)]) => x + (y - x) * share,
        ("step", &[F(edge), F(x)]) => x.is("olt", edge).select(0.0, x.number(1.0)),
        ("smoothstep", &[F(low), F(high), F(x)]) => {
            let [low, high, x] = [low, high, x].map(Float::widen);
            let t = ((x - low) / (high - low)).max(0.0).min(1.0);
            t * t * t.fma(-2.0, 3.0)
        }
        ("sign", &[F(x)]) => {
            let zero = x.is("uno", x).select(0.0, x);
            x.is("ogt", 0.0).select(1.0, x.is("olt", 0.0).select(-1.0, zero))
        }
        ("nextafter", &[F(x), F(y)]) => decompose::nextafter(x, y),
        ("nan", &[I(code, _)]) if code.width() == 32 => ((code & 0x3f_ffff) | 0x7fc0_0000).as_f32(),
        ("nan", &[I(code, _)]) if code.width() == 16 => {
            ((code & 0x1ff) | 0x7e00).as_float(code.at.context().f16())
        }
        _ => return None,
    };
    Some(result.value)
}

/// The operand whose magnitude wins by `predicate`, or `tie` if neither does.
fn by_magnitude(x: Float, predicate: &str, y: Float, tie: Float) -> Float {
    let (a, b) = (x.abs(), y.abs());
    a.is(predicate, b).select(x, b.is(predicate, a).select(y, tie))
}
