//! The conversions of C's `printf`, with OpenCL's vectors. C's own would follow the host's locale.

use half::{bf16, f16};
use mtlc_format::printing::{Conversion, Count, Piece, pieces};

use crate::ElementType;

/// The largest width and precision. C promises 4,095 bytes for one conversion.
const MOST_BYTES: usize = 4095;

#[derive(Clone, Copy)]
pub enum Argument<'a> {
    /// With its offset, which is its address.
    String(&'a [u8], u32),
    /// The words of a scalar, or of a vector's lanes.
    Numbers(ElementType, &'a [u32]),
}

/// A conversion whose counts are known.
struct Field<'a> {
    conversion: Conversion<'a>,
    width: usize,
    precision: Option<usize>,
    pads_right: bool,
}

/// Appends `format` to `text`. A conversion that is malformed or lacks an argument stays as it is.
pub fn write<'a>(
    text: &mut Vec<u8>,
    format: &[u8],
    mut arguments: impl Iterator<Item = Argument<'a>>,
) {
    for piece in pieces(format) {
        match piece {
            Piece::Text(plain) | Piece::Malformed(plain) => text.extend(plain),
            Piece::Conversion(conversion) => {
                let field = Field::new(conversion, &mut arguments);
                match arguments.next() {
                    Some(argument) => field.write(text, argument),
                    None => text.extend(conversion.text),
                }
            }
        }
    }
}

impl<'a> Field<'a> {
    fn new<'b>(
        conversion: Conversion<'a>,
        arguments: &mut impl Iterator<Item = Argument<'b>>,
    ) -> Self {
        let [width, precision] = [conversion.width, conversion.precision].map(|count| {
            Some(match count? {
                Count::Fixed(count) => count.min(MOST_BYTES) as isize,
                Count::Argument => match arguments.next()? {
                    Argument::Numbers(_, &[word, ..]) => word.cast_signed() as isize,
                    _ => 0,
                },
            })
        });
        Self {
            conversion,
            width: width.unwrap_or(0).unsigned_abs().min(MOST_BYTES),
            precision: precision.and_then(|it| usize::try_from(it.min(MOST_BYTES as isize)).ok()),
            pads_right: conversion.flags.contains(&b'-') || width.is_some_and(isize::is_negative),
        }
    }

    fn has(&self, flag: u8) -> bool {
        self.conversion.flags.contains(&flag)
    }

    fn write(&self, text: &mut Vec<u8>, argument: Argument<'_>) {
        match argument {
            Argument::String(string, _) if self.conversion.letter == b's' => {
                let shown = string.len().min(self.precision.unwrap_or(usize::MAX));
                self.pad(text, "", &string[..shown], false);
            }
            Argument::String(_, offset) => {
                self.number(text, ElementType::I64, u64::from(offset) + 1)
            }
            Argument::Numbers(element, words) => {
                for (lane, words) in words.chunks(element.words() as usize).enumerate() {
                    text.extend((lane > 0).then_some(b','));
                    let bits = words.iter().rfold(0, |high, &low| high << 32 | u64::from(low));
                    self.number(text, element, bits);
                }
            }
        }
    }

    fn number(&self, text: &mut Vec<u8>, element: ElementType, bits: u64) {
        let width = 8 * element.size() as u32;
        match self.conversion.letter {
            b'c' => self.pad(text, "", &[bits as u8], false),
            b'p' | b's' if bits == 0 => self.pad(text, "", b"(nil)", false),
            b'p' | b's' => self.pad(text, "0x", format!("{bits:x}").as_bytes(), false),
            letter if Conversion::is_for_floats(letter) => self.float(
                text,
                match element {
                    ElementType::F16 => f16::from_bits(bits as u16).into(),
                    ElementType::BF16 => bf16::from_bits(bits as u16).into(),
                    ElementType::F32 => f32::from_bits(bits as u32).into(),
                    ElementType::F64 => f64::from_bits(bits),
                    _ => signed(bits, width) as f64,
                },
            ),
            _ => self.integer(text, bits, width.min(self.conversion.bits)),
        }
    }

    fn integer(&self, text: &mut Vec<u8>, bits: u64, width: u32) {
        let (letter, unsigned) = (self.conversion.letter, bits << (64 - width) >> (64 - width));
        let is_marked = self.has(b'#') && unsigned != 0;
        let (prefix, mut digits) = match letter {
            b'u' => ("", unsigned.to_string()),
            b'o' => ("", format!("{unsigned:o}")),
            b'x' => (if is_marked { "0x" } else { "" }, format!("{unsigned:x}")),
            b'X' => (if is_marked { "0X" } else { "" }, format!("{unsigned:X}")),
            _ => {
                let number = signed(bits, width);
                (self.sign(number < 0), number.unsigned_abs().to_string())
            }
        };
        if let Some(least) = self.precision {
            digits = format!("{:0>least$}", digits.trim_start_matches('0'));
        }
        if letter == b'o' && self.has(b'#') && !digits.starts_with('0') {
            digits.insert(0, '0');
        }
        self.pad(text, prefix, digits.as_bytes(), self.precision.is_none());
    }

    fn float(&self, text: &mut Vec<u8>, number: f64) {
        let (letter, magnitude) = (self.conversion.letter, number.abs());
        // No GPU promises the sign of a NaN.
        let mut prefix = self.sign(number.is_sign_negative() && !number.is_nan()).to_owned();
        let precision = self.precision.unwrap_or(6);
        let mut digits = match letter.to_ascii_lowercase() {
            _ if number.is_nan() => "nan".into(),
            _ if number.is_infinite() => "inf".into(),
            b'f' => self.with_point(format!("{magnitude:.precision$}")),
            b'e' => {
                let (digits, exponent) = scientific(magnitude, precision);
                format!("{}e{exponent:+03}", self.with_point(digits))
            }
            b'g' => self.shortest(magnitude, precision.max(1)),
            _ => {
                prefix += "0x";
                self.hexadecimal(magnitude)
            }
        };
        if letter.is_ascii_uppercase() {
            prefix.make_ascii_uppercase();
            digits.make_ascii_uppercase();
        }
        self.pad(text, &prefix, digits.as_bytes(), number.is_finite());
    }

    /// `%g`, with this many significant digits.
    fn shortest(&self, magnitude: f64, significant: usize) -> String {
        let (mut digits, exponent) = scientific(magnitude, significant - 1);
        let decimals = usize::try_from(significant as i32 - 1 - exponent).ok();
        let decimals = decimals.filter(|_| exponent >= -4);
        if let Some(decimals) = decimals {
            digits = format!("{magnitude:.decimals$}");
        }
        if !self.has(b'#') && digits.contains('.') {
            digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
        }
        let digits = self.with_point(digits);
        if decimals.is_some() { digits } else { format!("{digits}e{exponent:+03}") }
    }

    /// `%a`, without its `0x`.
    fn hexadecimal(&self, magnitude: f64) -> String {
        const DIGITS: usize = 13;
        let (bits, one) = (magnitude.to_bits(), 1 << (4 * DIGITS));
        let (mut significand, exponent) = match (bits / one) as i32 {
            _ if bits == 0 => (0, 0),
            0 => (bits, -1022),
            biased => (one + bits % one, biased - 1023),
        };
        if let Some(kept @ ..DIGITS) = self.precision {
            let unit = one >> (4 * kept);
            significand = (significand + unit / 2 - 1 + significand / unit % 2) / unit * unit;
        }
        let (fraction, least) =
            (format!("{:013x}", significand % one), self.precision.unwrap_or(0));
        let digits = format!("{}.{:0<least$}", significand / one, fraction.trim_end_matches('0'));
        format!("{}p{exponent:+}", self.with_point(digits.trim_end_matches('.').into()))
    }

    fn with_point(&self, digits: String) -> String {
        if self.has(b'#') && !digits.contains('.') { digits + "." } else { digits }
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        let signs = [(is_negative, "-"), (self.has(b'+'), "+"), (self.has(b' '), " ")];
        signs.into_iter().find_map(|(holds, sign)| holds.then_some(sign)).unwrap_or_default()
    }

    fn pad(&self, text: &mut Vec<u8>, prefix: &str, body: &[u8], takes_zeros: bool) {
        let spare = self.width.saturating_sub(prefix.len() + body.len());
        let [before, zeros, after] = match self.pads_right {
            true => [0, 0, spare],
            false if takes_zeros && self.has(b'0') => [0, spare, 0],
            false => [spare, 0, 0],
        };
        text.resize(text.len() + before, b' ');
        text.extend(prefix.as_bytes());
        text.resize(text.len() + zeros, b'0');
        text.extend(body);
        text.resize(text.len() + after, b' ');
    }
}

fn signed(bits: u64, width: u32) -> i64 {
    bits.cast_signed() << (64 - width) >> (64 - width)
}

/// The digits with one before the point and `decimals` after it, and their power of ten.
fn scientific(magnitude: f64, decimals: usize) -> (String, i32) {
    let text = format!("{magnitude:.decimals$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.into(), exponent.parse().unwrap_or(0))
}
