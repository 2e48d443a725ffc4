//! The element types that a source can state and a buffer does not show.

use std::{fmt, ops::RangeInclusive};

use serde::{Deserialize, Serialize};

use crate::element::ElementType;

/// What the bits of an integer [`ElementType`] stand for. An integer has 2 to 64 bits, which are the
/// low ones of its [`storage`](Self::storage).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub enum SourceType {
    /// Such as `i4`. It is shown as signed.
    Signless(u8),
    /// Such as `si8`.
    Signed(u8),
    /// Such as `ui8`.
    Unsigned(u8),
    /// Such as `f8E4M3FN`.
    Float8(Float8),
}

/// The formats of floats that are stored in a byte, by MLIR's names. One of fewer than 8 bits takes
/// the low ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Float8 {
    E5M2,
    E4M3,
    E3M4,
    E4M3FN,
    E5M2FNUZ,
    E4M3FNUZ,
    E4M3B11FNUZ,
    E8M0FNU,
    E2M3FN,
    E3M2FN,
    E2M1FN,
}

impl SourceType {
    /// The integers that are stored as `element` and fill it, unless that is no such type.
    pub fn with_sign(element: ElementType, is_unsigned: bool) -> Option<Self> {
        let bits = 8 * element.size() as u8;
        let ty = if is_unsigned { Self::Unsigned(bits) } else { Self::Signed(bits) };
        (ty.storage() == element).then_some(ty)
    }

    /// The type that MLIR spells `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        if name.starts_with('f') {
            return Float8::ALL.into_iter().map(Self::Float8).find(|one| one.to_string() == name);
        }
        let (sign, digits) = name.split_once('i')?;
        let bits = digits.parse().ok().filter(|bits| (2..=64).contains(bits))?;
        match sign {
            "" => Some(Self::Signless(bits)),
            "s" => Some(Self::Signed(bits)),
            "u" => Some(Self::Unsigned(bits)),
            _ => None,
        }
    }

    /// The name in a value's type, where `i` is signed and `u` unsigned: `i4`, `u8`, `f8E5M2`.
    pub fn short_name(self) -> String {
        match self {
            Self::Signed(bits) => format!("i{bits}"),
            Self::Unsigned(bits) => format!("u{bits}"),
            _ => self.to_string(),
        }
    }

    /// The width.
    pub fn bits(self) -> u8 {
        match self {
            Self::Signless(bits) | Self::Signed(bits) | Self::Unsigned(bits) => bits,
            Self::Float8(format) => format.bits(),
        }
    }

    /// The type that holds it in a buffer.
    pub fn storage(self) -> ElementType {
        match self.bits() {
            ..=8 => ElementType::I8,
            9..=16 => ElementType::I16,
            17..=32 => ElementType::I32,
            _ => ElementType::I64,
        }
    }

    /// Whether it is an integer that takes all the bits of its storage.
    pub fn is_whole_integer(self) -> bool {
        !matches!(self, Self::Float8(_)) && usize::from(self.bits()) == 8 * self.storage().size()
    }

    /// The numbers that an integer type holds. A signless one holds both readings of its bits.
    pub fn range(self) -> RangeInclusive<i128> {
        let half = 1 << (self.bits() - 1);
        match self {
            Self::Signed(_) => -half..=half - 1,
            Self::Unsigned(_) => 0..=2 * half - 1,
            _ => -half..=2 * half - 1,
        }
    }

    /// The integer in the low bits of `stored`.
    pub fn integer(self, stored: u64) -> i128 {
        let unused = 64 - self.bits();
        match self {
            Self::Unsigned(_) => (stored << unused >> unused).into(),
            _ => (stored.cast_signed() << unused >> unused).into(),
        }
    }
}

impl Float8 {
    const ALL: [Self; 11] = [
        Self::E5M2,
        Self::E4M3,
        Self::E3M4,
        Self::E4M3FN,
        Self::E5M2FNUZ,
        Self::E4M3FNUZ,
        Self::E4M3B11FNUZ,
        Self::E8M0FNU,
        Self::E2M3FN,
        Self::E3M2FN,
        Self::E2M1FN,
    ];

    fn bits(self) -> u8 {
        match self {
            Self::E2M1FN => 4,
            Self::E2M3FN | Self::E3M2FN => 6,
            _ => 8,
        }
    }

    /// The number that `byte` stands for.
    pub fn decode(self, byte: u8) -> f64 {
        let (mantissa_bits, bias) = match self {
            Self::E5M2 => (2, 15),
            Self::E4M3 | Self::E4M3FN => (3, 7),
            Self::E3M4 => (4, 3),
            Self::E5M2FNUZ => (2, 16),
            Self::E4M3FNUZ => (3, 8),
            Self::E4M3B11FNUZ => (3, 11),
            Self::E2M3FN => (3, 1),
            Self::E3M2FN => (2, 3),
            Self::E2M1FN => (1, 1),
            Self::E8M0FNU if byte == u8::MAX => return f64::NAN,
            Self::E8M0FNU => return 2f64.powi(i32::from(byte) - 127),
        };
        let sign = 1 << (self.bits() - 1);
        let (magnitude, one) = (i32::from(byte & (sign - 1)), 1 << mantissa_bits);
        let (exponent, mantissa) = (magnitude / one, magnitude % one);
        let number = match self {
            Self::E5M2 | Self::E4M3 | Self::E3M4 if exponent == 0x7f / one => {
                if mantissa == 0 {
                    f64::INFINITY
                } else {
                    f64::NAN
                }
            }
            Self::E4M3FN if magnitude == 0x7f => f64::NAN,
            Self::E5M2FNUZ | Self::E4M3FNUZ | Self::E4M3B11FNUZ if byte == 0x80 => f64::NAN,
            _ => {
                let significand = if exponent == 0 { mantissa } else { one + mantissa };
                f64::from(significand) * 2f64.powi(exponent.max(1) - bias - mantissa_bits)
            }
        };
        if byte & sign == 0 { number } else { -number }
    }

    /// The byte of the nearest number, with ties to even. `None` beyond the format's largest.
    pub fn encode(self, number: f64) -> Option<u8> {
        if number.is_nan() {
            return (0..=u8::MAX).find(|&byte| self.decode(byte).is_nan());
        }
        if self == Self::E8M0FNU {
            // A tie has no even neighbour, and goes up.
            let nearest = (0..u8::MAX).find(|&byte| number < 1.5 * self.decode(byte));
            return nearest.filter(|_| number > 0.0);
        }
        let (magnitude, sign) = (number.abs(), 1 << (self.bits() - 1));
        let above = (0..sign).find(|&byte| self.decode(byte) >= magnitude)?;
        let below = above.saturating_sub(1);
        let (up, down) = (self.decode(above) - magnitude, magnitude - self.decode(below));
        if up.is_infinite() {
            return None;
        }
        let byte = if down < up || (down == up && below % 2 == 0) { below } else { above };
        let has_sign = number.is_sign_negative() && !self.decode(byte | sign).is_nan();
        Some(if has_sign { byte | sign } else { byte })
    }
}

/// MLIR's spelling.
impl fmt::Display for SourceType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Signless(bits) => write!(f, "i{bits}"),
            Self::Signed(bits) => write!(f, "si{bits}"),
            Self::Unsigned(bits) => write!(f, "ui{bits}"),
            Self::Float8(format) => write!(f, "f{}{format:?}", format.bits()),
        }
    }
}

impl TryFrom<String> for SourceType {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Self::from_name(&name).ok_or_else(|| format!("`{}` is no source type", name.escape_debug()))
    }
}

impl From<SourceType> for String {
    fn from(ty: SourceType) -> Self {
        ty.to_string()
    }
}

/// The source types of a signature. A list has `None` where the element type says it all, and may
/// end early.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceTypes {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<Option<SourceType>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub results: Vec<Option<SourceType>>,
}

impl SourceTypes {
    /// Whether the element types say it all.
    pub fn is_empty(&self) -> bool {
        self.parameters.iter().chain(&self.results).all(Option::is_none)
    }

    pub fn parameter(&self, index: usize) -> Option<SourceType> {
        *self.parameters.get(index)?
    }

    pub fn result(&self, index: usize) -> Option<SourceType> {
        *self.results.get(index)?
    }
}
