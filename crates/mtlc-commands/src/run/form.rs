//! How a value was given, as far as its type does not say.

use mtlc_format::{manifest::Argument, opencl::Parameter};
use mtlc_runtime::{ElementType, Value};

use super::text;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Form {
    #[default]
    Plain,
    /// Text with a type such as `i8`. It is shown as signed, whatever its numbers were.
    Signless,
    /// NumPy's raw bytes.
    Raw,
    /// A one-byte type of `ml_dtypes`, whose files do not say which.
    Unnamed,
    /// NumPy's records, with these fields. The value's last axis has the bytes of each.
    Records(String),
}

/// The bytes of a struct that is written as its scalars in braces: `{1.5,3}`, or `{{1,2},3}`.
pub fn parse_struct(text: &str, argument: Option<&Argument>) -> Result<Value, String> {
    let Some(Argument::Value(Parameter {
        type_name,
        size: Some(size),
        members,
        element: None,
        ..
    })) = argument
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
        let bits = text::parse_element(member.element, word)?.to_le_bytes();
        let place = bytes.get_mut(member.offset as usize..);
        let place = place.and_then(|rest| rest.get_mut(..member.element.size()));
        let place = place.ok_or("the manifest puts a member outside its struct")?;
        place.copy_from_slice(&bits[..place.len()]);
    }
    Value::new(ElementType::I8, vec![bytes.len() as u64], bytes).map_err(|error| error.to_string())
}
