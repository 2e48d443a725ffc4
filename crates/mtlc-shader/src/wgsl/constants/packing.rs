//! The built-in functions that work on the bytes of numbers, all of which naga lacks.

use half::f16;
use naga::{Literal, MathFunction, Scalar, ScalarKind};

use super::value::{Numbers, Shape, Type, Value, number, rounded};

pub(super) const FUNCTIONS: &[MathFunction] = {
    use MathFunction::*;
    &[
        Pack2x16float,
        Pack2x16snorm,
        Pack2x16unorm,
        Pack4x8snorm,
        Pack4x8unorm,
        Pack4xI8,
        Pack4xI8Clamp,
        Pack4xU8,
        Pack4xU8Clamp,
        Unpack2x16float,
        Unpack2x16snorm,
        Unpack2x16unorm,
        Unpack4x8snorm,
        Unpack4x8unorm,
        Unpack4xI8,
        Unpack4xU8,
    ]
};

pub(super) fn call(function: MathFunction, argument: &Numbers) -> Option<Numbers> {
    use MathFunction::*;
    let lanes: Vec<f64> = argument.lanes.iter().copied().map(number).collect();
    let pack = |field: &dyn Fn(f64) -> f64| {
        let width = 32 / lanes.len();
        let fields = lanes.iter().rev().map(|&lane| field(lane) as i64 & ((1 << width) - 1));
        let word = fields.fold(0, |word, field| word << width | field);
        Some(Numbers::new(vec![Literal::U32(word as u32)]))
    };
    let normalize = |low: f64, largest: f64| pack(&|x| (0.5 + largest * x.clamp(low, 1.0)).floor());
    let bytes = (lanes[0] as u32).to_le_bytes();
    let halves = [0, 2].map(|at| u16::from_le_bytes([bytes[at], bytes[at + 1]]));
    let floats =
        |lanes: &[f64]| rounded(Scalar::F32, Shape::vector(lanes.len()), lanes.iter().copied());
    match function {
        Pack2x16float if lanes.iter().any(|&x| f16::from_f64(x).is_infinite()) => None,
        Pack2x16float => pack(&|x| f16::from_f64(x).to_bits().into()),
        Pack2x16snorm => normalize(-1.0, 32767.0),
        Pack2x16unorm => normalize(0.0, 65535.0),
        Pack4x8snorm => normalize(-1.0, 127.0),
        Pack4x8unorm => normalize(0.0, 255.0),
        Pack4xI8 | Pack4xU8 => pack(&|x| x),
        Pack4xI8Clamp => pack(&|x| x.clamp(-128.0, 127.0)),
        Pack4xU8Clamp => pack(&|x| x.min(255.0)),
        Unpack2x16float => floats(&halves.map(|it| f16::from_bits(it).into())),
        Unpack2x16snorm => floats(&halves.map(|it| (f64::from(it as i16) / 32767.0).max(-1.0))),
        Unpack2x16unorm => floats(&halves.map(|it| f64::from(it) / 65535.0)),
        Unpack4x8snorm => floats(&bytes.map(|it| (f64::from(it as i8) / 127.0).max(-1.0))),
        Unpack4x8unorm => floats(&bytes.map(|it| f64::from(it) / 255.0)),
        Unpack4xI8 => Some(Numbers::new(bytes.map(|it| Literal::I32((it as i8).into())).into())),
        Unpack4xU8 => Some(Numbers::new(bytes.map(|it| Literal::U32(it.into())).into())),
        _ => None,
    }
}

/// Of numbers of 32 bits and `f16`s. An infinity or NaN is left to be made at run time.
pub(super) fn bitcast(to: &Type, arguments: &[Value]) -> Option<Value> {
    let (&Type::Numbers(shape @ Shape { columns: 1, .. }, scalar), [Value::Numbers(from)]) =
        (to, arguments)
    else {
        return None;
    };
    let is_unsigned = from.scalar().kind == ScalarKind::AbstractInt
        && scalar != Scalar::I32
        && from.lanes.iter().all(|&lane| number(lane) >= 0.0);
    let from = if is_unsigned { from.convert(Scalar::U32)? } else { from.concrete()? };
    let mut bytes = Vec::new();
    for lane in from.lanes {
        match lane {
            Literal::F16(lane) => bytes.extend(lane.to_le_bytes()),
            Literal::F32(lane) => bytes.extend(lane.to_le_bytes()),
            Literal::I32(lane) => bytes.extend(lane.to_le_bytes()),
            Literal::U32(lane) => bytes.extend(lane.to_le_bytes()),
            _ => return None,
        }
    }
    if from.shape.columns > 1 || bytes.len() != shape.rows * usize::from(scalar.width) {
        return None;
    }
    let (halves, words) = (bytes.as_chunks().0.iter(), bytes.as_chunks().0.iter());
    let result = match scalar {
        Scalar::F16 => rounded(scalar, shape, halves.map(|&it| f16::from_le_bytes(it).into()))?,
        Scalar::F32 => rounded(scalar, shape, words.map(|&it| f32::from_le_bytes(it).into()))?,
        Scalar::I32 => {
            Numbers::new(words.map(|&it| Literal::I32(i32::from_le_bytes(it))).collect())
        }
        Scalar::U32 => {
            Numbers::new(words.map(|&it| Literal::U32(u32::from_le_bytes(it))).collect())
        }
        _ => return None,
    };
    Some(Value::Numbers(result))
}
