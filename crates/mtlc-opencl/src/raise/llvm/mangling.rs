//! What the mangled name of a built-in function says that LLVM's types do not.

use super::types::{Scalar, Type};

/// A parameter, or the target of one that is a pointer.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    /// `Void` for all that is not a number or a vector of them.
    pub ty: Type,
    pub is_unsigned: bool,
}

/// The name without its parameters.
pub fn name(symbol: &str) -> &str {
    split(symbol).map_or(symbol, |(name, _)| name)
}

/// The name and the parameters of an overloaded function.
pub fn demangle(symbol: &str) -> Option<(&str, Vec<Parameter>)> {
    let (name, mut rest) = split(symbol)?;
    let mut parameters: Vec<Parameter> = Vec::new();
    while !rest.is_empty() && rest != "v" {
        parameters.push(parameter(&mut rest, parameters.first())?);
    }
    Some((name, parameters))
}

fn split(symbol: &str) -> Option<(&str, &str)> {
    counted(symbol.strip_prefix("_Z")?.trim_start_matches('L'))
}

/// Splits off a name that follows its length.
fn counted(text: &str) -> Option<(&str, &str)> {
    let (digits, rest) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit())?);
    rest.split_at_checked(digits.parse().ok()?)
}

fn parameter(rest: &mut &str, first: Option<&Parameter>) -> Option<Parameter> {
    let other = Parameter { ty: Type::Void, is_unsigned: false };
    if let Some((_, after)) = counted(rest) {
        *rest = after;
        return Some(other);
    }
    let code;
    (code, *rest) = rest.split_at_checked(if rest.starts_with('D') { 2 } else { 1 })?;
    let scalar = match code {
        "P" | "K" | "V" | "r" => return parameter(rest, first),
        "U" => {
            *rest = counted(rest)?.1;
            return parameter(rest, first);
        }
        // The only type that a built-in repeats, and that matters, is the vector that it starts with.
        "S" => {
            let number;
            (number, *rest) = rest.split_once('_')?;
            return Some(first.filter(|_| number.is_empty()).cloned().unwrap_or(other));
        }
        "Dv" => {
            let lanes;
            (lanes, *rest) = rest.split_once('_')?;
            let lane = parameter(rest, first)?;
            let ty = Type::Vector(lane.ty.lanes()?.0, lanes.parse().ok()?);
            return Some(Parameter { ty, ..lane });
        }
        "v" => return Some(other),
        "b" => Scalar::BOOL,
        "c" | "a" | "h" => Scalar::Int(8),
        "s" | "t" => Scalar::Int(16),
        "i" | "j" => Scalar::WORD,
        "l" | "m" => Scalar::LONG,
        "Dh" => Scalar::Half,
        "f" => Scalar::Float,
        "d" => Scalar::Double,
        _ => return None,
    };
    Some(Parameter { ty: Type::Scalar(scalar), is_unsigned: "htjm".contains(code) })
}
