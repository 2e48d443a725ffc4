//! Values as text: `2x2xf32=1,2,3,4`.

use std::io::{self, Write};

use mtlc_format::{manifest::Argument, opencl::Parameter};
use mtlc_runtime::{ElementType, Float8, Number, SourceType, Value};

use super::form::Form;

/// One element stands for all of them.
pub fn parse(text: &str) -> Result<(Value, Form), String> {
    let Some((ty, elements)) = text.split_once('=') else {
        return Err(format!(
            "`{text}` is neither a file nor a value such as 2x2xf32=1,2,3,4 or i32=7"
        ));
    };
    let (element, source_type, shape) = parse_type(ty.trim())?;
    let count = Value::count(&shape).map_err(|error| error.to_string())?;

    let mut bytes = Vec::new();
    if elements.split(',').rev().skip(1).any(|part| part.trim().is_empty()) {
        return Err(format!("in the elements of {ty}, a comma follows no number"));
    }
    let words = elements.split(|letter: char| letter == ',' || letter.is_whitespace());
    let words = words.filter(|word| !word.is_empty());
    for word in words.clone() {
        let bits = match source_type {
            None => parse_element(element, word)?,
            Some(SourceType::Float8(format)) => parse_float8(format, word)?.into(),
            Some(ty) => parse_integer(ty, &ty.short_name(), word)?,
        };
        bytes.extend(&bits.to_le_bytes()[..element.size()]);
    }
    match bytes.len() / element.size() {
        given if given == count => {}
        1 => repeat(&mut bytes, count).ok_or_else(|| format!("{ty} does not fit in memory"))?,
        given => return Err(format!("{ty} has {count} elements, and {given} were given")),
    }
    let mut value = Value::new(element, shape, bytes).map_err(|error| error.to_string())?;
    let Some(SourceType::Signless(bits)) = source_type else {
        value.set_source_type(source_type);
        return Ok((value, Form::Plain));
    };
    value.set_source_type(Some(sign_of(bits, words)));
    Ok((value, Form::Signless))
}

/// The bytes of a struct that is written as its scalars in braces: `{1.5,3}`, or `{{1,2},3}`.
pub fn parse_struct(text: &str, argument: Option<&Argument>) -> Result<Value, String> {
    let declared = match argument {
        Some(Argument::Value(declared)) => Some(declared),
        Some(Argument::Pointer(declared)) if !declared.members.is_empty() => Some(declared),
        _ => None,
    };
    let Some(Parameter { type_name, size: Some(size), members, element: None, .. }) = declared
    else {
        return Err(format!("`{text}` is a struct, and no struct is passed by value here"));
    };
    let words = text.split(|letter: char| "{},".contains(letter) || letter.is_whitespace());
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    if words.len() != members.len() {
        let types: Vec<&str> = members.iter().map(|member| member.element.name()).collect();
        return Err(format!(
            "`{type_name}` has {} scalars ({}), and {} were given",
            members.len(),
            types.join(", "),
            words.len()
        ));
    }
    let mut bytes = vec![0; usize::from(u16::try_from(*size).unwrap_or(0))];
    for (member, word) in members.iter().zip(words) {
        let bits = parse_element(member.element, word)?.to_le_bytes();
        let place = bytes.get_mut(member.offset as usize..);
        let place = place.and_then(|rest| rest.get_mut(..member.element.size()));
        let place = place.ok_or("the manifest puts a member outside its struct")?;
        place.copy_from_slice(&bits[..place.len()]);
    }
    Value::new(ElementType::I8, vec![bytes.len() as u64], bytes).map_err(|error| error.to_string())
}

/// Signless integers count as unsigned if one of them can be nothing else, so that no signed
/// parameter takes it. Hexadecimal ones are bits.
fn sign_of<'a>(bits: u8, words: impl Iterator<Item = &'a str>) -> SourceType {
    let largest = *SourceType::Signed(bits).range().end();
    let mut decimals = words.filter_map(|word| word.parse::<i128>().ok());
    match decimals.any(|number| number > largest) {
        true => SourceType::Unsigned(bits),
        false => SourceType::Signless(bits),
    }
}

/// Makes `count` elements of the one in `bytes`.
fn repeat(bytes: &mut Vec<u8>, count: usize) -> Option<()> {
    let length = bytes.len().checked_mul(count)?;
    bytes.truncate(length);
    bytes.try_reserve_exact(length - bytes.len()).ok()?;
    while bytes.len() < length {
        bytes.extend_from_within(..bytes.len().min(length - bytes.len()));
    }
    Some(())
}

pub fn parse_type(text: &str) -> Result<(ElementType, Option<SourceType>, Vec<u64>), String> {
    let (mut shape, mut rest) = (Vec::new(), text);
    while let Some((size, after)) = rest.split_once('x')
        && let Ok(size) = size.parse()
    {
        shape.push(size);
        rest = after;
    }
    let unsigned = || SourceType::from_name(&format!("ui{}", rest.strip_prefix('u')?));
    let source_type = SourceType::from_name(rest).or_else(unsigned);
    let element = source_type.map(SourceType::storage).or(ElementType::from_name(rest));
    let element = element.ok_or_else(|| {
        let names = Vec::from_iter(ElementType::ALL.iter().map(|ty| ty.name())).join(", ");
        format!(
            "`{text}` is not a type: it has sizes, each followed by `x`, and then one of {names}, \
             u8, u16, u32, u64, or a small type such as i4 or f8E4M3FN"
        )
    })?;
    Ok((element, source_type, shape))
}

/// Plain integers have no sign, so either reading of their bits is accepted. An `index` is signed.
fn parse_element(element: ElementType, word: &str) -> Result<u64, String> {
    let name = element.name();
    let float = match (element, word) {
        (ElementType::I1, "false" | "true") => return Ok((word == "true").into()),
        (ElementType::I1, _) => return parse_integer(SourceType::Unsigned(1), name, word),
        (ElementType::Index, _) => return parse_integer(SourceType::Signed(32), name, word),
        _ if !element.is_float() => {
            return parse_integer(SourceType::Signless(8 * element.size() as u8), name, word);
        }
        // Going through f64 could round twice.
        (ElementType::F32, _) => word.parse::<f32>().map(f64::from),
        _ => word.parse(),
    };
    let bits = float.ok().and_then(|float| Number::Float(float).to_bits(element));
    let bits = bits.ok_or_else(|| malformed(word, name))?;
    let is_infinite =
        matches!(Number::from_bits(element, bits), Number::Float(float) if float.is_infinite());
    if is_infinite && is_finite(word) { Err(out_of_range(word, name)) } else { Ok(bits) }
}

fn parse_float8(format: Float8, word: &str) -> Result<u8, String> {
    let name = SourceType::Float8(format).short_name();
    let float: f64 = word.parse().map_err(|_| malformed(word, &name))?;
    let byte = format.encode(float).filter(|_| float.is_finite() == is_finite(word));
    byte.ok_or_else(|| out_of_range(word, &name))
}

/// The bits of an integer in the range of `ty`, which messages call `name`.
fn parse_integer(ty: SourceType, name: &str, word: &str) -> Result<u64, String> {
    let number = integer(word).ok_or_else(|| malformed(word, name))?;
    if !ty.range().contains(&number) {
        return Err(out_of_range(word, name));
    }
    Ok(number as u64 & u64::MAX >> (64 - ty.bits()))
}

fn integer(word: &str) -> Option<i128> {
    match word.strip_prefix("0x") {
        Some(digits) if !digits.starts_with(['+', '-']) => i128::from_str_radix(digits, 16).ok(),
        _ => word.parse().ok(),
    }
}

/// Whether a float is spelled as a finite number, however large.
fn is_finite(word: &str) -> bool {
    word.contains(|letter: char| letter.is_ascii_digit())
}

fn malformed(word: &str, name: &str) -> String {
    format!("`{word}` is not a number of type {name}")
}

fn out_of_range(word: &str, name: &str) -> String {
    format!("{word} is outside the range of {name}")
}

/// Writes one line that [`parse`] reads back as the same value, but for the payloads of NaNs.
pub fn write(out: &mut impl Write, value: &Value) -> io::Result<()> {
    write!(out, "{}=", value.type_name())?;
    for (index, number) in value.numbers().enumerate() {
        write!(out, "{}{}", if index == 0 { "" } else { "," }, spell(value, number))?;
    }
    writeln!(out)
}

/// A number of the type of `value`, with the fewest digits that tell it from every other. An 8-bit
/// float is spelled as an `f32`.
pub fn spell(value: &Value, number: Number) -> String {
    let element = if value.source_type().is_some() { ElementType::F32 } else { value.element() };
    let float = match (number, value.source_type()) {
        (Number::Int(bits), Some(ty)) => return ty.integer(bits.cast_unsigned()).to_string(),
        (Number::Int(integer), None) => return integer.to_string(),
        (Number::Float(float), _) if float.is_nan() => return "nan".into(),
        (Number::Float(float), _) => float,
        (other, _) => unreachable!("{other:?} has no spelling"),
    };
    let text = match element {
        ElementType::F64 => format!("{float:?}"),
        ElementType::F32 => format!("{:?}", float as f32),
        // Whole numbers are no longer when exact: 65504, not 65500.
        _ if float.fract() == 0.0 && float.abs() < 1e5 => format!("{float:?}"),
        _ => {
            let mut rounded = (0..5).filter_map(|digits| format!("{float:.digits$e}").parse().ok());
            let same = |candidate: &f64| {
                Number::Float(*candidate).to_bits(element) == number.to_bits(element)
            };
            format!("{:?}", rounded.find(same).unwrap_or(float))
        }
    };
    text.strip_suffix(".0").unwrap_or(&text).to_owned()
}
