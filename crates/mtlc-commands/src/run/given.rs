//! The values of `--input` and `--expect`, and whether they are of the type that they are taken for.

use std::{borrow::Cow, path::Path};

use anyhow::{Context, Result, bail};
use mtlc_format::{
    image::{Format, Parameter},
    manifest::Argument,
};
use mtlc_runtime::{ElementType, Float8, SourceType, Value, internal::Declared};
use mtlc_support::files;

use super::{
    Usage,
    form::Form,
    npy,
    picture::{self, Picture},
    text,
};

/// Where a value came from.
pub struct Given {
    pub form: Form,
    is_file: bool,
    /// The image that an input is for.
    pub image: Option<Parameter>,
    /// The bits of each channel, if an expected value is the four of a PNG file.
    pub picture_bits: Option<u32>,
}

/// What a VALUE spells, or the file that it names holds.
enum Contents {
    Array(Value, Form),
    Picture(Picture),
}

/// The format that a VALUE for an image may start with, as in `bgra8unorm:a.npy`, and the rest.
pub fn split_format(text: &str) -> (Option<Format>, &str) {
    let parts = text.split_once(':').and_then(|(name, rest)| Some((name.parse().ok()?, rest)));
    parts.map_or((None, text), |(format, rest)| (Some(format), rest))
}

pub fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// Reads the VALUE of an input: text such as `2xf32=1,2`, or else the path of a file.
pub fn read(whole: &str, argument: Option<&Argument>) -> Result<(Value, Given)> {
    let (format, text) = split_format(whole);
    let (contents, is_file) = contents(text, argument)?;
    let image =
        if let Some(Argument::Image(image)) = argument { Some(image.clone()) } else { None };
    let (value, form) = match (contents, &image, format) {
        (Contents::Array(value, form), _, None) => (value, form),
        (Contents::Array(value, form), Some(_), Some(format)) => {
            (value.with_image_format(format), form)
        }
        (Contents::Picture(picture), Some(image), _) => {
            (picture.to_image(image, format).context(text.to_owned())?, Form::Plain)
        }
        (_, None, _) => bail!(Usage(format!("`{whole}` is an image, and none is passed here"))),
    };
    Ok((value, Given { form, is_file, image, picture_bits: None }))
}

/// Likewise that of `--expect`.
pub fn read_expected(text: &str) -> Result<(Value, Given)> {
    let (contents, is_file) = contents(text, None)?;
    let (value, form, picture_bits) = match contents {
        Contents::Array(value, form) => (value, form, None),
        Contents::Picture(picture) => (picture.to_numbers()?, Form::Plain, Some(picture.bits())),
    };
    Ok((value, Given { form, is_file, image: None, picture_bits }))
}

/// Also says whether they are a file's.
fn contents(text: &str, argument: Option<&Argument>) -> Result<(Contents, bool)> {
    let path = Path::new(text);
    let is_png = has_extension(path, "png");
    if is_png || has_extension(path, "npy") || path.exists() {
        let read = || match files::read_input(path)? {
            bytes if is_png || bytes.starts_with(picture::MAGIC) => {
                Picture::parse(&bytes).map(Contents::Picture)
            }
            bytes => npy::parse(bytes).map(|(value, form)| Contents::Array(value, form)),
        };
        return Ok((read().with_context(|| format!("cannot read {text}"))?, true));
    }
    let (value, form) = if text.starts_with('{') {
        (text::parse_struct(text, argument).map_err(Usage)?, Form::Plain)
    } else if let Some(sampler) = text.strip_prefix("sampler=") {
        if argument.is_some_and(|argument| !matches!(argument, Argument::Sampler(_))) {
            bail!(Usage(format!("`{text}` is a sampler, and none is passed here")));
        }
        (Value::sampler(sampler.parse().map_err(Usage)?), Form::Plain)
    } else {
        text::parse(text).map_err(Usage)?
    };
    Ok((Contents::Array(value, form), false))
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
