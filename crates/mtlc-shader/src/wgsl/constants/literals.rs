//! Numbers as WGSL spells them.

use half::f16;
use naga::Literal;

use super::value::Numbers;

/// The number that starts `text`, and its length.
pub(super) fn read(text: &str) -> Option<(Literal, usize)> {
    let is_hex = text.starts_with("0x") || text.starts_with("0X");
    let (start, radix, marks) = if is_hex { (2, 16, ['p', 'P']) } else { (0, 10, ['e', 'E']) };
    let skip = |from: usize, is_part: &dyn Fn(char) -> bool| {
        text[from..].find(|c| !is_part(c)).map_or(text.len(), |length| from + length)
    };
    let mantissa_end = skip(start, &|c| c.is_digit(radix) || c == '.');
    let mut end = mantissa_end;
    if let Some(exponent) = text[end..].strip_prefix(marks) {
        end =
            skip(end + 1 + usize::from(exponent.starts_with(['+', '-'])), &|c| c.is_ascii_digit());
    }
    let length = skip(end, &|c| c.is_ascii_alphanumeric());
    let (mantissa, suffix) = (&text[start..mantissa_end], &text[end..length]);

    let integer = || u64::from_str_radix(&text[start..end], radix).ok();
    let float = || match text[mantissa_end..end].get(1..) {
        _ if !is_hex => text[..end].parse().ok(),
        exponent => hexadecimal(mantissa, exponent.unwrap_or("0").parse().ok()?),
    };
    let literal = match suffix {
        "" if end > mantissa_end || mantissa.contains('.') => Literal::AbstractFloat(float()?),
        "" => Literal::AbstractInt(integer()?.try_into().ok()?),
        "i" => Literal::I32(integer()?.try_into().ok()?),
        "u" => Literal::U32(integer()?.try_into().ok()?),
        "li" => Literal::I64(integer()?.try_into().ok()?),
        "lu" => Literal::U64(integer()?),
        // Through an `f64` it would be rounded twice.
        "f" if !is_hex => Literal::F32(text[..end].parse().ok()?),
        "f" => Literal::F32(float()? as f32),
        "h" => Literal::F16(f16::from_f64(float()?)),
        "lf" => Literal::F64(float()?),
        _ => return None,
    };
    Some((literal, length))
}

fn hexadecimal(mantissa: &str, exponent: i32) -> Option<f64> {
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mut digits = whole.chars().chain(fraction.chars());
    let number =
        digits.try_fold(0.0, |sum, digit| Some(sum * 16.0 + f64::from(digit.to_digit(16)?)))?;
    Some(scale(number, i64::from(exponent) - 4 * fraction.len() as i64))
}

/// `number` times two to the `exponent`, though that power may be out of range itself.
pub(super) fn scale(number: f64, exponent: i64) -> f64 {
    let exponent = exponent.clamp(-2400, 2400) as i32;
    let third = 2f64.powi(exponent / 3);
    number * third * third * 2f64.powi(exponent - 2 * (exponent / 3))
}

/// An expression of exactly this type and value, if all lanes are finite.
pub(super) fn spell(numbers: &Numbers) -> Option<String> {
    let lanes: Option<Vec<String>> = numbers.lanes.iter().map(|&lane| spell_lane(lane)).collect();
    let is_abstract = numbers.scalar().is_abstract();
    let ty =
        if is_abstract { numbers.shape.name().unwrap_or_default() } else { numbers.type_name() };
    Some(format!("{ty}({})", lanes?.join(", ")))
}

fn spell_lane(lane: Literal) -> Option<String> {
    let float = |number: f64| number.is_finite().then(|| format!("{number:e}"));
    Some(match lane {
        Literal::AbstractFloat(number) | Literal::F64(number) => float(number)?,
        Literal::F32(number) => float(number.into())?,
        Literal::F16(number) => float(number.into())?,
        Literal::AbstractInt(i64::MIN) | Literal::I64(i64::MIN) => format!("-1 - {}", i64::MAX),
        Literal::AbstractInt(number) | Literal::I64(number) => number.to_string(),
        Literal::U64(number) => format!("{number}lu"),
        Literal::I32(number) => number.to_string(),
        Literal::U32(number) => number.to_string(),
        Literal::I16(number) => number.to_string(),
        Literal::U16(number) => number.to_string(),
        Literal::Bool(truth) => truth.to_string(),
    })
}
