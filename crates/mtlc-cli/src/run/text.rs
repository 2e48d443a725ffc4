//! Values as text: `2x2xf32=1,2,3,4`.

use std::io::{self, Write};

use mtlc_runtime::{ElementType, Number, Value};

use super::form::Form;

const UNSIGNED: [&str; 4] = ["u8", "u16", "u32", "u64"];

/// One element stands for all of them.
pub fn parse(text: &str) -> Result<(Value, Form), String> {
    let Some((ty, elements)) = text.split_once('=') else {
        return Err(format!(
            "`{text}` is neither a file nor a value such as 2x2xf32=1,2,3,4 or i32=7"
        ));
    };
    let (element, form, shape) = parse_type(ty.trim())?;
    let count = Value::count(&shape).map_err(|error| error.to_string())?;

    let mut bytes = Vec::new();
    if elements.split(',').rev().skip(1).any(|part| part.trim().is_empty()) {
        return Err(format!("in the elements of {ty}, a comma follows no number"));
    }
    let words = elements.split(|letter: char| letter == ',' || letter.is_whitespace());
    for word in words.filter(|word| !word.is_empty()) {
        bytes.extend(&parse_element(element, word, &form)?.to_le_bytes()[..element.size()]);
    }
    match bytes.len() / element.size() {
        given if given == count => {}
        1 => repeat(&mut bytes, count).ok_or_else(|| format!("{ty} does not fit in memory"))?,
        given => return Err(format!("{ty} has {count} elements, and {given} were given")),
    }
    Ok((Value::new(element, shape, bytes).map_err(|error| error.to_string())?, form))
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

fn parse_type(text: &str) -> Result<(ElementType, Form, Vec<u64>), String> {
    let (mut shape, mut rest) = (Vec::new(), text);
    while let Some((size, after)) = rest.split_once('x')
        && let Ok(size) = size.parse()
    {
        shape.push(size);
        rest = after;
    }
    let is_unsigned = UNSIGNED.contains(&rest);
    let name = if is_unsigned { rest.replace('u', "i") } else { rest.to_owned() };
    let element = ElementType::from_name(&name).ok_or_else(|| {
        let names = [&ElementType::ALL.map(ElementType::name)[..], &UNSIGNED].concat().join(", ");
        format!(
            "`{text}` is not a type: it has sizes, each followed by `x`, and then one of {names}"
        )
    })?;
    Ok((element, if is_unsigned { Form::Unsigned } else { Form::Plain }, shape))
}

/// Plain integers have no sign, so either reading of their bits is accepted. An `index` is signed.
pub fn parse_element(element: ElementType, word: &str, form: &Form) -> Result<u64, String> {
    let name = with_sign(element.name(), form);
    let malformed = || format!("`{word}` is not a number of type {name}");
    let out_of_range = || format!("{word} is outside the range of {name}");
    let number = if element.is_float() {
        // Going through f64 could round twice.
        let float = if element == ElementType::F32 {
            word.parse::<f32>().map(f64::from)
        } else {
            word.parse()
        };
        Number::Float(float.map_err(|_| malformed())?)
    } else {
        let integer = match (element, word, word.strip_prefix("0x")) {
            (ElementType::I1, "false" | "true", _) => Ok(i128::from(word == "true")),
            (_, _, Some(digits)) if !digits.starts_with(['+', '-']) => {
                i128::from_str_radix(digits, 16)
            }
            _ => word.parse(),
        };
        let (integer, half) = (integer.map_err(|_| malformed())?, 1 << (8 * element.size() - 1));
        let range = match element {
            ElementType::I1 => 0..2,
            ElementType::Index => -half..half,
            _ if *form == Form::Unsigned => 0..2 * half,
            _ => -half..2 * half,
        };
        if !range.contains(&integer) {
            return Err(out_of_range());
        }
        Number::Int(integer as i64)
    };
    let bits = number.to_bits(element).ok_or_else(malformed)?;
    let is_infinite =
        matches!(Number::from_bits(element, bits), Number::Float(float) if float.is_infinite());
    if is_infinite && word.contains(|letter: char| letter.is_ascii_digit()) {
        return Err(out_of_range());
    }
    Ok(bits)
}

/// Writes one line that [`parse`] reads back as the same value, but for the payloads of NaNs.
pub fn write(out: &mut impl Write, value: &Value, form: &Form) -> io::Result<()> {
    write!(out, "{}=", with_sign(&value.type_name(), form))?;
    for (index, number) in value.numbers().enumerate() {
        write!(
            out,
            "{}{}",
            if index == 0 { "" } else { "," },
            spell(value.element(), number, form)
        )?;
    }
    writeln!(out)
}

/// The name of a type, with `u` for `i` where its integers are unsigned.
fn with_sign(name: &str, form: &Form) -> String {
    if *form == Form::Plain { name.to_owned() } else { name.replace('i', "u") }
}

/// A number with the fewest digits that tell it from every other of its type.
pub fn spell(element: ElementType, number: Number, form: &Form) -> String {
    let float = match number {
        Number::Int(_) if *form != Form::Plain => {
            return number.to_bits(element).unwrap_or_default().to_string();
        }
        Number::Int(integer) => return integer.to_string(),
        Number::Float(float) if float.is_nan() => return "nan".into(),
        Number::Float(float) => float,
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
