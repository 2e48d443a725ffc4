//! How a value is shown, where its type leaves that open: integers have no sign in the runtime, and
//! structs are bytes.

use mtlc_format::{manifest::Argument, opencl::Parameter};
use mtlc_runtime::{ElementType, Value};

use super::text;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Form {
    #[default]
    Plain,
    Unsigned,
    /// NumPy's records, with these fields. The value's last axis has the bytes of each.
    Records(String),
}

impl Form {
    /// The form of what a kernel leaves in `value`, which was given in this form. A type in OpenCL C
    /// decides the sign; one in MLIR has none.
    pub fn after(&self, argument: Option<&Argument>, value: &Value) -> Self {
        match argument {
            _ if matches!(self, Self::Records(_)) => self.clone(),
            Some(Argument::Pointer(target)) if target.element == Some(value.element()) => {
                if target.unsigned { Self::Unsigned } else { Self::Plain }
            }
            Some(Argument::Pointer(_) | Argument::Opaque(_)) => self.clone(),
            _ => Self::Plain,
        }
    }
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
        let bits = text::parse_element(member.element, word, &Form::Plain)?.to_le_bytes();
        let place = bytes.get_mut(member.offset as usize..);
        let place = place.and_then(|rest| rest.get_mut(..member.element.size()));
        let place = place.ok_or("the manifest puts a member outside its struct")?;
        place.copy_from_slice(&bits[..place.len()]);
    }
    Value::new(ElementType::I8, vec![bytes.len() as u64], bytes).map_err(|error| error.to_string())
}
