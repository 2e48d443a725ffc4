//! Floats of up to 8 bits. They are stored as their bits, in a byte; each op decodes them, computes in f32 and rounds.

use mtlc_ir::{Builder, Compare, Op, Result, Type, Value, retype::retype};
use mtlc_kernel::lower::formula::{Float, Int, Sign::Unsigned};

/// A sign, an exponent and `mantissa` bits.
#[derive(Clone, Copy)]
struct Format {
    width: i64,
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
    /// Every pattern is a finite number.
    Neither,
    /// There is only an exponent, and the largest is NaN.
    PowersOfTwo,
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
        } else if op.is("arith.bitcast") {
            cast_through_byte(op);
        }
    }
    retype(host, &to_bytes)
}

/// The bits of a float of under 8 bits are an integer of that width, which stays as it is.
fn cast_through_byte(op: Op) {
    let (at, from, to) = (Builder::before(op), op.operand(0), op.result(0).ty());
    let is_narrow = |ty: Type| Format::of(ty).is_some_and(|format| format.width < 8);
    let byte = op.context().integer(8);
    match (is_narrow(from.ty()), is_narrow(to)) {
        (true, false) => op.replace(&[at.resize(at.value(op.name(), &[from], byte), to, false)]),
        (false, true) => op.set_operand(0, at.resize(from, byte, false)),
        _ => {}
    }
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
        let width = ty.float_width().filter(|&width| width <= 8)?.into();
        let (mantissa, bias, special) = match ty.to_string().as_str() {
            "f8E5M2" => (2, 15, Special::Ieee),
            "f8E4M3" => (3, 7, Special::Ieee),
            "f8E3M4" => (4, 3, Special::Ieee),
            "f8E4M3FN" => (3, 7, Special::LargestIsNan),
            "f8E5M2FNUZ" => (2, 16, Special::NegativeZeroIsNan),
            "f8E4M3FNUZ" => (3, 8, Special::NegativeZeroIsNan),
            "f8E4M3B11FNUZ" => (3, 11, Special::NegativeZeroIsNan),
            "f8E8M0FNU" => (0, 127, Special::PowersOfTwo),
            "f6E2M3FN" => (3, 1, Special::Neither),
            "f6E3M2FN" => (2, 3, Special::Neither),
            "f4E2M1FN" => (1, 1, Special::Neither),
            _ => return None,
        };
        Some(Self { width, mantissa, bias, special })
    }

    fn sign(self) -> i64 {
        1 << (self.width - 1)
    }

    /// The bits that stand for a number which is too large.
    fn overflow(self) -> i64 {
        match self.special {
            Special::Ieee => 0x80 - (1 << self.mantissa),
            Special::LargestIsNan => 0x7f,
            Special::NegativeZeroIsNan => 0x80,
            Special::Neither => self.sign() - 1,
            Special::PowersOfTwo => 0xff,
        }
    }

    fn smallest(self) -> f32 {
        2f32.powi((1 - self.bias - self.mantissa) as i32)
    }

    fn decode(self, at: Builder, value: Value) -> Value {
        let byte = at.value("arith.bitcast", &[value], at.context().integer(8));
        let bits = Int { at, value: byte }.widen(Unsigned);
        if self.special == Special::PowersOfTwo {
            let power = (bits << F32_MANTISSA).max(Unsigned, 1i64 << (F32_MANTISSA - 1));
            return bits.is(Compare::Eq, self.overflow()).select(F32_NAN, power).as_f32().value;
        }
        let magnitude = bits & (self.sign() - 1);

        let shifted = magnitude << (F32_MANTISSA - self.mantissa);
        let normal = shifted + ((F32_BIAS - self.bias) << F32_MANTISSA);
        let subnormal = magnitude.to_f32(Unsigned) * self.smallest();
        let is_subnormal = magnitude.is(Compare::Ult, 1i64 << self.mantissa);
        let mut wide = is_subnormal.select(subnormal.bits(), normal);
        let is_nan = match self.special {
            Special::Ieee => {
                wide = magnitude.is(Compare::Eq, self.overflow()).select(F32_INFINITY, wide);
                Some(magnitude.is(Compare::Ugt, self.overflow()))
            }
            Special::LargestIsNan => Some(magnitude.is(Compare::Eq, 0x7f)),
            Special::NegativeZeroIsNan => Some(bits.is(Compare::Eq, 0x80)),
            Special::Neither | Special::PowersOfTwo => None,
        };
        let sign = (bits & self.sign()) << (32 - self.width);
        (is_nan.map_or(wide, |is_nan| is_nan.select(F32_NAN, wide)) | sign).as_f32().value
    }

    /// Rounds to nearest even. What is too large becomes infinity, or NaN if the format has none.
    /// A format with neither gives its largest number for that, and zero for NaN.
    fn encode(self, at: Builder, value: Value, ty: Type) -> Value {
        let (bits, dropped) = (Float { at, value }.bits(), F32_MANTISSA - self.mantissa);
        if self.special == Special::PowersOfTwo {
            // A tie goes up. Zero and negative numbers wrap around to beyond the largest.
            let nearest = (bits + (1i64 << (dropped - 1))) >> dropped;
            let nearest = bits.is(Compare::Ult, 3i64 << (dropped - 2)).select(0, nearest);
            let is_outside = (bits - 1).is(Compare::Uge, F32_INFINITY);
            let narrow = is_outside.select(self.overflow(), nearest);
            return narrow.resize(Unsigned, 8).as_float(ty).value;
        }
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

        let mut sign = (bits >> (32 - self.width)) & self.sign();
        match self.special {
            Special::Ieee => narrow = magnitude.is(Compare::Ugt, F32_INFINITY).select(0x7f, narrow),
            Special::Neither => narrow = magnitude.is(Compare::Ugt, F32_INFINITY).select(0, narrow),
            Special::LargestIsNan | Special::PowersOfTwo => {}
            Special::NegativeZeroIsNan => sign = narrow.is(Compare::Eq, 0).select(narrow, sign),
        }
        (narrow | sign).resize(Unsigned, 8).as_float(ty).value
    }
}
