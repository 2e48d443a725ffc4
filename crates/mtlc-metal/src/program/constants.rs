//! Gives function constants the values of `--spec`, since MTL1's loader gives them none.

use std::{collections::HashSet, ops::Range};

use mtlc_msl_syntax::{Outline, Tokens};
use mtlc_support::Result;

use crate::text::source::Source;

/// The key of `--spec` that sets all constants which need a value and have none.
const OTHERS: &str = "*";

/// A function constant that was given no value, though nothing asks whether it has one.
pub struct Unset {
    /// The first token of its declaration.
    pub start: usize,
    pub name: usize,
}

/// Changes the source so that it has no function constants. Adds the keys that it takes to `used`.
pub fn specialize(
    source: &mut Source,
    outline: &Outline,
    values: &[(String, String)],
    used: &mut Vec<String>,
) -> Result<Vec<Unset>> {
    let (tokens, mut changes) = (&source.tokens, Vec::new());
    let calls = |word: &'static str| {
        (0..tokens.code.len())
            .filter(move |&at| tokens.text(at) == word && tokens.text(at + 1) == "(")
    };
    let tested = |at: usize| tokens.before(tokens.partner(at + 1));
    let optional: HashSet<_> = calls("is_function_constant_defined").map(tested).collect();
    let (mut defined, mut unset) = (HashSet::new(), Vec::new());
    used.extend(values.iter().map(|(key, _)| key.clone()).filter(|key| key == OTHERS));
    for range in &outline.declarations {
        let mut attributes = tokens.attributes(range.clone());
        let attribute = attributes.find(|&at| tokens.text(at) == "function_constant");
        let Some(id) = attribute.and_then(|at| source.inside(at)) else { continue };
        let ty = source.unqualified(&source.without_attributes(range.clone()));
        let Some((&at, ty)) = ty.split_last() else { continue };
        let (name, ty, id) = (tokens.text(at), source.spell(ty), evaluate(tokens, id));
        let is_own = |key: &str| key == name || (id.is_some() && key.parse().ok() == id);
        used.extend(values.iter().map(|(key, _)| key.clone()).filter(|key| is_own(key)));
        let others = values.iter().rfind(|(key, _)| key == OTHERS && !optional.contains(name));
        let value = match values.iter().rfind(|(key, _)| is_own(key)).or(others) {
            Some((key, text)) => {
                defined.insert(name);
                literal(&ty, text).ok_or_else(|| {
                    source.error(
                        at,
                        format!("--spec {key}={text} gives `{name}` no value of type `{ty}`"),
                    )
                })?
            }
            None => {
                let start = range.start;
                unset.extend((!optional.contains(name)).then_some(Unset { start, name: at }));
                format!("static_cast<{ty}>(0)")
            }
        };
        changes.push((range.end, (format!("= {value};"), range.end + 1)));
    }
    for at in calls("is_function_constant_defined") {
        let start =
            if tokens.before(at) == "::" && tokens.before(at - 1) == "metal" { at - 2 } else { at };
        changes
            .push((start, (defined.contains(tested(at)).to_string(), tokens.partner(at + 1) + 1)));
    }
    for at in calls("function_constant").filter(|&at| matches!(tokens.before(at), "[" | ",")) {
        let end = tokens.partner(at + 1) + 1;
        let is_alone = tokens.is_attribute(at - 2) && tokens.partner(at - 1) == end;
        let (start, end) = if is_alone { (at - 2, end + 2) } else { (at, end) };
        changes.push((start, (String::new(), end)));
    }
    source.replacements.extend(changes);
    Ok(unset)
}

/// The value of an id that is a sum of decimal numbers, as macros leave it.
fn evaluate(tokens: &Tokens, range: Range<usize>) -> Option<u64> {
    let terms = range.map(|at| tokens.text(at)).filter(|text| !matches!(*text, "(" | ")" | "+"));
    terms.map(|term| term.trim_end_matches(['u', 'U']).parse::<u32>().ok().map(u64::from)).sum()
}

/// `text` as an expression of the type. That of a vector has one number, or one for each lane.
fn literal(ty: &str, text: &str) -> Option<String> {
    let stem = ty.strip_suffix(['2', '3', '4']).filter(|stem| !stem.ends_with(char::is_numeric));
    let lanes = stem.and_then(|stem| ty[stem.len()..].parse().ok()).unwrap_or(1);
    let parts = text.split(',').map(|part| scalar(stem.unwrap_or(ty), part.trim()));
    match &parts.collect::<Option<Vec<_>>>()?[..] {
        [one] => Some(format!("static_cast<{ty}>({one})")),
        all => (all.len() == lanes).then(|| format!("{ty}({})", all.join(", "))),
    }
}

fn scalar(ty: &str, text: &str) -> Option<String> {
    let integer = match (text, text.strip_prefix("0x")) {
        ("true", _) => Some(1),
        ("false", _) => Some(0),
        (_, Some(digits)) => i128::from_str_radix(digits, 16).ok(),
        (_, None) => text.parse::<i128>().ok(),
    };
    let (least, most) = match ty.trim_start_matches("metal::").trim_start_matches("packed_") {
        "bool" => (0, 1),
        "char" | "int8_t" | "signed char" => (i8::MIN.into(), i8::MAX.into()),
        "uchar" | "uint8_t" | "unsigned char" => (0, u8::MAX.into()),
        "short" | "int16_t" => (i16::MIN.into(), i16::MAX.into()),
        "ushort" | "uint16_t" | "unsigned short" => (0, u16::MAX.into()),
        "int" | "int32_t" => (i32::MIN.into(), i32::MAX.into()),
        "uint" | "uint32_t" | "unsigned" | "unsigned int" => (0, u32::MAX.into()),
        "long" | "int64_t" => (i64::MIN.into(), i64::MAX.into()),
        "ulong" | "uint64_t" | "size_t" | "unsigned long" => (0, u64::MAX.into()),
        "float" | "half" | "bfloat" => return float(ty, text),
        // A name for one of those.
        _ if integer.is_none() => return float(ty, text),
        _ => (i64::MIN.into(), u64::MAX.into()),
    };
    let integer = integer.filter(|integer| (least..=most).contains(integer))?;
    Some(format!("{integer}{}", if integer > i64::MAX.into() { "ul" } else { "" }))
}

fn float(ty: &str, text: &str) -> Option<String> {
    const HALF_OVERFLOW: f32 = 65520.0;
    let number: f32 = text.parse().ok()?;
    let is_in_range = number.abs() < if ty == "half" { HALF_OVERFLOW } else { f32::INFINITY };
    match text.to_ascii_lowercase().trim_start_matches('+') {
        "nan" => Some("NAN".into()),
        "inf" | "infinity" => Some("INFINITY".into()),
        "-inf" | "-infinity" => Some("-INFINITY".into()),
        _ => is_in_range.then(|| format!("{number:?}f")),
    }
}
