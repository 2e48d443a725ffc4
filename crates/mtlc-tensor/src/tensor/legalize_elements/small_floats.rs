//! 8-bit floats. They are stored as their bits; each op decodes them, computes in f32 and rounds.

use mtlc_ir::{Builder, Compare, Op, Result, Type, Value, retype::retype};
use mtlc_kernel::lower::formula::{Float, Int, Sign::Unsigned};

/// A sign, an exponent and `mantissa` bits.
#[derive(Clone, Copy)]
struct Format {
    mantissa: i64,
    bias: i64,
    special: Special,
}

/// How a format spells what is not a finite number.
#[derive(Clone, Copy, PartialEq)]
enum Special {
    /// The largest exponent is infinity and NaN.
    Ieee,
    /// The largest magnitude is NaN, and there is no infinity.
    LargestIsNan,
    /// Negative zero is NaN, and there is no infinity.
    NegativeZeroIsNan,
}

const F32_MANTISSA: i64 = 23;
const F32_BIAS: i64 = 127;
const F32_INFINITY: i64 = 0x7f80_0000;
const F32_NAN: i64 = 0x7fc0_0000;

fn to_bytes(ty: Type) -> Option<Type> {
    Format::of(ty.element()).map(|_| ty.context().integer(8))
}

/// Changes the tensors and scalars of `host`.
pub fn store_as_bytes(host: Op) -> Result {
    for op in host.descendants() {
        let is_small = |value: &Value| Format::of(value.ty()).is_some();
        let computes = matches!(op.dialect(), "arith" | "math")
            && !matches!(op.name(), "arith.constant" | "arith.select" | "arith.bitcast");
        if computes && op.operands().iter().chain(&op.results()).any(is_small) {
            compute_in_f32(op)?;
        }
    }
    retype(host, &to_bytes)
}

fn compute_in_f32(op: Op) -> Result {
    let (builder, f32) = (Builder::before(op), op.context().f32());
    if op.has_attr("roundingmode") || op.name().starts_with("arith.scaling_") {
        return Err(op
            .unsupported(format!("mtlc has no such `{}` for 8-bit floats", op.name()))
            .help("convert with `arith.extf` and `arith.truncf`, which rounds to nearest even"));
    }
    let widen = |value: Value| Format::of(value.ty()).map_or(value, |f| f.decode(builder, value));
    let operands: Vec<Value> = op.operands().into_iter().map(widen).collect();
    let wide_type = |ty: Type| Format::of(ty).map_or(ty, |_| f32);
    let types: Vec<Type> = op.result_types().into_iter().map(wide_type).collect();
    let wide = match op.name() {
        "arith.extf" | "arith.truncf" => vec![builder.convert_float(operands[0], types[0])],
        _ => builder.like(op).operands(&operands).results(&types).build().results(),
    };
    let narrow = |(value, ty)| Format::of(ty).map_or(value, |f| f.encode(builder, value, ty));
    op.replace(&wide.into_iter().zip(op.result_types()).map(narrow).collect::<Vec<_>>());
    Ok(())
}

impl Format {
    fn of(ty: Type) -> Option<Self> {
        let name = (ty.float_width() == Some(8)).then(|| ty.to_string())?;
        let (mantissa, bias, special) = match name.as_str() {
            "f8E5M2" => (2, 15, Special::Ieee),
            "f8E4M3" => (3, 7, Special::Ieee),
            "f8E3M4" => (4, 3, Special::Ieee),
            "f8E4M3FN" => (3, 7, Special::LargestIsNan),
            "f8E5M2FNUZ" => (2, 16, Special::NegativeZeroIsNan),
            "f8E4M3FNUZ" => (3, 8, Special::NegativeZeroIsNan),
            "f8E4M3B11FNUZ" => (3, 11, Special::NegativeZeroIsNan),
            _ => return None,
        };
        Some(Self { mantissa, bias, special })
    }

    /// The bits that follow those of the largest finite number.
    fn overflow(self) -> i64 {
        match self.special {
            Special::Ieee => 0x80 - (1 << self.mantissa),
            Special::LargestIsNan => 0x7f,
            Special::NegativeZeroIsNan => 0x80,
        }
    }

    fn smallest(self) -> f32 {
        2f32.powi((1 - self.bias - self.mantissa) as i32)
    }

    fn decode(self, at: Builder, value: Value) -> Value {
        let byte = at.value("arith.bitcast", &[value], at.context().integer(8));
        let bits = Int { at, value: byte }.widen(Unsigned);
        let magnitude = bits & 0x7f;

        let shifted = magnitude << (F32_MANTISSA - self.mantissa);
        let normal = shifted + ((F32_BIAS - self.bias) << F32_MANTISSA);
        let subnormal = magnitude.to_f32(Unsigned) * self.smallest();
        let is_subnormal = magnitude.is(Compare::Ult, 1i64 << self.mantissa);
        let mut wide = is_subnormal.select(subnormal.bits(), normal);
        let is_nan = match self.special {
            Special::Ieee => {
                wide = magnitude.is(Compare::Eq, self.overflow()).select(F32_INFINITY, wide);
                magnitude.is(Compare::Ugt, self.overflow())
            }
            Special::LargestIsNan => magnitude.is(Compare::Eq, 0x7f),
            Special::NegativeZeroIsNan => bits.is(Compare::Eq, 0x80),
        };
        let sign = (bits & 0x80) << 24;
        (is_nan.select(F32_NAN, wide) | sign).as_f32().value
    }

    /// Rounds to nearest even. What is too large becomes infinity, or NaN if the format has none.
    fn encode(self, at: Builder, value: Value, ty: Type) -> Value {
        let (bits, dropped) = (Float { at, value }.bits(), F32_MANTISSA - self.mantissa);
        let magnitude = bits & 0x7fff_ffff;

        let is_odd = (magnitude >> dropped) & 1;
        let offset: i64 = (1 << (dropped - 1)) - 1 - ((F32_BIAS - self.bias) << F32_MANTISSA);
        let normal = (magnitude + is_odd + offset) >> dropped;
        let least_normal = (F32_BIAS + 1 - self.bias) << F32_MANTISSA;
        let small = magnitude.min(Unsigned, least_normal).as_f32();
        let steps = (small * self.smallest().recip()).unary("math.roundeven");
        let is_subnormal = magnitude.is(Compare::Ult, least_normal);
        let subnormal = steps.to_int(Unsigned, bits.value.ty());
        let mut narrow = is_subnormal.select(subnormal, normal.min(Unsigned, self.overflow()));

        let mut sign = (bits >> 24) & 0x80;
        match self.special {
            Special::Ieee => narrow = magnitude.is(Compare::Ugt, F32_INFINITY).select(0x7f, narrow),
            Special::LargestIsNan => {}
            Special::NegativeZeroIsNan => sign = narrow.is(Compare::Eq, 0).select(narrow, sign),
        }
        (narrow | sign).resize(Unsigned, 8).as_float(ty).value
    }
}
