//! The values of `--input` and `--expect`, and whether they are of the type that they are taken for.

use std::{borrow::Cow, path::Path};

use anyhow::{Context, Result};
use mtlc_format::manifest::Argument;
use mtlc_runtime::{ElementType, Float8, SourceType, Value, internal::Declared};
use mtlc_support::files;

use super::{Usage, form::Form, npy, text};

/// Where a value came from.
pub struct Given {
    pub form: Form,
    is_file: bool,
}

/// Reads a VALUE: text such as `2xf32=1,2`, or else the path of a NumPy file.
pub fn read(text: &str, argument: Option<&Argument>) -> Result<(Value, Given)> {
    let path = Path::new(text);
    let is_npy = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"));
    let is_file = is_npy || path.exists();
    let (value, form) = if is_file {
        let read = || npy::parse(files::read_input(path)?);
        read().with_context(|| format!("cannot read {text}"))?
    } else if text.starts_with('{') {
        (text::parse_struct(text, argument).map_err(Usage)?, Form::Plain)
    } else {
        text::parse(text).map_err(Usage)?
    };
    Ok((value, Given { form, is_file }))
}

impl Given {
    /// Refuses a file whose elements would be taken for others, where the runtime cannot tell or
    /// lets its callers pass bits.
    pub fn check(
        &self,
        value: &Value,
        declared: Declared,
        argument: Option<&Argument>,
    ) -> Result<(), String> {
        let Some(element) = declared.element.filter(|_| self.is_file) else { return Ok(()) };
        let wanted = declared.source_type.map_or(element.to_string(), SourceType::short_name);
        let found = if self.form == Form::Unnamed {
            let suits = declared.source_type.is_some_and(|ty| match ty {
                SourceType::Float8(format) => format != Float8::E5M2,
                _ => ty.bits() < 8 && value.bytes().iter().all(|byte| byte >> ty.bits() == 0),
            });
            (!suits).then(|| "another small type of ml_dtypes".to_owned())
        } else {
            let takes_bits = matches!(argument, Some(Argument::Pointer(_) | Argument::Opaque(_)));
            let suits = [element, ElementType::I8].contains(&value.element())
                || (value.element(), element) == (ElementType::I1, ElementType::I8);
            (takes_bits && !suits).then(|| value.type_name())
        };
        found.map_or(Ok(()), |found| {
            Err(format!(
                "expected elements of {wanted}, and the file holds {found}; convert the array \
                 with `astype`, or pass its bytes with `view('V1')`"
            ))
        })
    }

    /// An input after the call, as it is shown.
    pub fn shown<'a>(&self, value: &'a Value, declared: Option<SourceType>) -> Cow<'a, Value> {
        let has_own = |ty: &SourceType| self.form != Form::Signless || !ty.is_whole_integer();
        read_as(value, declared.or(value.source_type().filter(has_own)))
    }
}

/// The bits of `value` as numbers of another type.
pub fn read_as(value: &Value, ty: Option<SourceType>) -> Cow<'_, Value> {
    let is_plain =
        |ty: &SourceType| !matches!(ty, SourceType::Unsigned(_)) && ty.is_whole_integer();
    let reading = |ty: Option<SourceType>| ty.filter(|ty| !is_plain(ty));
    let mut value = Cow::Borrowed(value);
    if reading(value.source_type()) != reading(ty) {
        value.to_mut().set_source_type(ty);
    }
    value
}
