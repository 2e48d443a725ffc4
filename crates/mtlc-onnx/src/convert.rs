//! Conversions between element types.

use mtlc_ir::{Builder, Compare, Value};
use mtlc_kernel::lower::formula::{Float, Sign::Unsigned};

use crate::element::Element;

/// What becomes of a number that a float of 8 bits lacks.
#[derive(Clone, Copy)]
pub struct Narrowing {
    /// Whether one that is too large becomes the largest, and not infinity or NaN.
    pub saturates: bool,
    /// Only for `F8E8M0`. All other types round to nearest even.
    pub rounding: Rounding,
}

#[derive(Clone, Copy)]
pub enum Rounding {
    Up,
    Down,
    Nearest,
}

impl Element {
    /// `value`, which has this type, as `to`, by the defaults of ONNX's `Cast`.
    pub fn cast(self, at: Builder, value: Value, to: Self) -> Value {
        self.convert(at, value, to, Narrowing { saturates: true, rounding: Rounding::Up })
    }

    /// `value`, which has this type, as `to`.
    pub fn convert(self, at: Builder, value: Value, to: Self, narrowing: Narrowing) -> Value {
        let ty = to.ty(at);
        let single = || Float { at, value: self.cast(at, value, Self::F32) };
        match (self.is_float(), to.is_float()) {
            _ if self == to => value,
            (true, _) if to == Self::Bool => {
                let wide = self.cast(at, value, self.computed());
                at.compare_floats("une", wide, at.zero(wide.ty()))
            }
            (false, _) if to == Self::Bool => at.compare(Compare::Ne, value, at.zero(value.ty())),
            _ if to == Self::F8E8M0 => power_of_two(single(), narrowing),
            (_, true) if to.bits() <= 8 => {
                let limit = to.saturation().filter(|_| narrowing.saturates);
                let clamp = |limit: f32| {
                    single().binary("arith.maximumf", -limit).binary("arith.minimumf", limit)
                };
                at.convert_float(limit.map_or_else(single, clamp).value, ty)
            }
            (true, true) if self.bits() == to.bits() => at.convert_float(single().value, ty),
            (true, true) => at.convert_float(value, ty),
            // ONNX leaves open what is out of range. Its own evaluator gives zero for the packed types,
            // and like other runtimes wraps the others.
            (true, false) if to.bits() < 8 => {
                let (x, [least, greatest]) = (single(), to.range().map(|end| end as f32));
                let fits = x.is("ogt", least - 1.0) & x.is("olt", greatest + 1.0);
                let whole = Self::F32.cast(at, fits.select(x, x.number(0.0)).value, Self::I32);
                at.resize(whole, ty, true)
            }
            (true, false) if to.bits() < 32 => at.resize(self.cast(at, value, Self::I32), ty, true),
            (true, false) => {
                let name = if to.is_unsigned() { "arith.fptoui" } else { "arith.fptosi" };
                at.value(name, &[self.cast(at, value, self.computed())], ty)
            }
            (false, true) => at.value(
                if self.is_unsigned() { "arith.uitofp" } else { "arith.sitofp" },
                &[value],
                ty,
            ),
            (false, false) => at.resize(value, ty, !self.is_unsigned()),
        }
    }

    /// The `index` value `number` in this type.
    pub fn of_index(self, at: Builder, number: Value) -> Value {
        let whole = if self.is_integer() { self } else { Self::I32 };
        whole.cast(at, at.value("arith.index_cast", &[number], whole.ty(at)), self)
    }

    /// The largest number of a float that may saturate. Those of under 8 bits always do.
    fn saturation(self) -> Option<f32> {
        match self {
            Self::F8E4M3FN => Some(448.0),
            Self::F8E4M3FNUZ => Some(240.0),
            Self::F8E5M2 | Self::F8E5M2FNUZ => Some(57344.0),
            _ => None,
        }
    }
}

/// The magnitude of `number` as an `F8E8M0`, which is just an exponent of `f32`.
fn power_of_two(number: Float, Narrowing { saturates, rounding }: Narrowing) -> Value {
    const MANTISSA: i64 = 23;
    const NAN: i64 = 0xff;
    // The bits of the least and the greatest power, and of infinity.
    let [least, greatest, infinity] = [1 << (MANTISSA - 1), (NAN - 1) << MANTISSA, NAN << MANTISSA];
    // The least power is subnormal in `f32`, so the way up from it starts elsewhere.
    let (carry, first_step): (i64, i64) = match rounding {
        Rounding::Up => (2 * least - 1, least + 1),
        Rounding::Down => (0, 2 * least),
        Rounding::Nearest => (least, least + least / 2),
    };
    let bits = number.magnitude_bits();
    let rounded = (bits.min(Unsigned, greatest) + carry) >> MANTISSA;
    let exponent = bits.is(Compare::Ult, first_step).select(0, rounded);
    let is_nan = match saturates {
        true => bits.is(Compare::Ugt, infinity),
        false => bits.is(Compare::Ult, least) | bits.is(Compare::Ugt, greatest),
    };
    is_nan.select(NAN, exponent).resize(Unsigned, 8).as_float(Element::F8E8M0.ty(number.at)).value
}
