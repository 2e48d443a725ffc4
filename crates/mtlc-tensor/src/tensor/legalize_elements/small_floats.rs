//! 8-bit floats. They are stored as their bits; each op decodes them, computes in f32 and rounds.

use mtlc_ir::{
    Builder, Compare, Op, Result, Type, Value,
    retype::{Retype, retype},
};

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

struct ToBytes;

impl Retype for ToBytes {
    fn element(&self, ty: Type) -> Option<Type> {
        Format::of(ty.element()).map(|_| ty.context().integer(8))
    }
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
    retype(host, &ToBytes)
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

    fn smallest(self) -> f64 {
        2f64.powi((1 - self.bias - self.mantissa) as i32)
    }

    fn decode(self, builder: Builder, value: Value) -> Value {
        let (context, words) = (builder.context(), Words(builder));
        let (word, f32) = (context.integer(32), context.f32());
        let byte = builder.value("arith.bitcast", &[value], context.integer(8));
        let bits = builder.value("arith.extui", &[byte], word);
        let magnitude = words.apply("arith.andi", bits, 0x7f);

        let shifted = words.apply("arith.shli", magnitude, F32_MANTISSA - self.mantissa);
        let normal = words.apply("arith.addi", shifted, (F32_BIAS - self.bias) << F32_MANTISSA);
        let steps = builder.value("arith.uitofp", &[magnitude], f32);
        let subnormal = builder.apply("arith.mulf", &[steps, builder.float(f32, self.smallest())]);
        let mut wide = builder.select(
            words.compare(Compare::Ult, magnitude, 1 << self.mantissa),
            builder.value("arith.bitcast", &[subnormal], word),
            normal,
        );
        let is_nan = match self.special {
            Special::Ieee => {
                let is_infinite = words.compare(Compare::Eq, magnitude, self.overflow());
                wide = builder.select(is_infinite, words.constant(F32_INFINITY), wide);
                words.compare(Compare::Ugt, magnitude, self.overflow())
            }
            Special::LargestIsNan => words.compare(Compare::Eq, magnitude, 0x7f),
            Special::NegativeZeroIsNan => words.compare(Compare::Eq, bits, 0x80),
        };
        let sign = words.apply("arith.shli", words.apply("arith.andi", bits, 0x80), 24);
        let wide = builder.select(is_nan, words.constant(F32_NAN), wide);
        builder.value("arith.bitcast", &[builder.apply("arith.ori", &[wide, sign])], f32)
    }

    /// Rounds to nearest even. What is too large becomes infinity, or NaN if the format has none.
    fn encode(self, builder: Builder, value: Value, ty: Type) -> Value {
        let (context, words) = (builder.context(), Words(builder));
        let (word, dropped) = (context.integer(32), F32_MANTISSA - self.mantissa);
        let bits = builder.value("arith.bitcast", &[value], word);
        let magnitude = words.apply("arith.andi", bits, 0x7fff_ffff);

        let is_odd = words.apply("arith.andi", words.apply("arith.shrui", magnitude, dropped), 1);
        let offset = (1 << (dropped - 1)) - 1 - ((F32_BIAS - self.bias) << F32_MANTISSA);
        let rounded = words.apply("arith.addi", builder.add(magnitude, is_odd), offset);
        let normal = words.apply("arith.shrui", rounded, dropped);
        let least_normal = (F32_BIAS + 1 - self.bias) << F32_MANTISSA;
        let small = words.apply("arith.minui", magnitude, least_normal);
        let small = builder.value("arith.bitcast", &[small], value.ty());
        let scale = builder.float(value.ty(), self.smallest().recip());
        let steps =
            builder.apply("math.roundeven", &[builder.apply("arith.mulf", &[small, scale])]);
        let mut narrow = builder.select(
            words.compare(Compare::Ult, magnitude, least_normal),
            builder.value("arith.fptoui", &[steps], word),
            words.apply("arith.minui", normal, self.overflow()),
        );

        let mut sign = words.apply("arith.andi", words.apply("arith.shrui", bits, 24), 0x80);
        match self.special {
            Special::Ieee => {
                let is_nan = words.compare(Compare::Ugt, magnitude, F32_INFINITY);
                narrow = builder.select(is_nan, words.constant(0x7f), narrow);
            }
            Special::LargestIsNan => {}
            Special::NegativeZeroIsNan => {
                sign = builder.select(words.compare(Compare::Eq, narrow, 0), narrow, sign);
            }
        }
        let signed = builder.apply("arith.ori", &[narrow, sign]);
        let byte = builder.value("arith.trunci", &[signed], context.integer(8));
        builder.value("arith.bitcast", &[byte], ty)
    }
}

/// Ops on an i32 and a constant.
#[derive(Clone, Copy)]
struct Words(Builder);

impl Words {
    fn constant(self, number: i64) -> Value {
        self.0.int(self.0.context().integer(32), number)
    }

    fn apply(self, name: &'static str, value: Value, number: i64) -> Value {
        self.0.apply(name, &[value, self.constant(number)])
    }

    fn compare(self, predicate: Compare, value: Value, number: i64) -> Value {
        self.0.compare(predicate, value, self.constant(number))
    }
}
