//! The values of `mtlc run`. Each input is read as a `.npy` file, as text, and as a struct.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use mtlc_commands::run::{form::Form, npy, text};
use mtlc_format::{
    manifest::Argument,
    opencl::{Member, Parameter},
};
use mtlc_fuzz_readers::{conclude, refusal};
use mtlc_runtime::{ElementType, Number, SourceType, Value};

/// A short text may repeat one element millions of times.
const MOST_BYTES_WRITTEN: usize = 1024;

static STRUCT: LazyLock<Argument> = LazyLock::new(|| {
    let members = [(0, ElementType::F32), (4, ElementType::I8), (8, ElementType::I64)];
    let members = members.map(|(offset, element)| Member { offset, element }).into();
    Argument::Value(Parameter { size: Some(16), members, ..Parameter::default() })
});

fuzz_target!(|input: &[u8]| conclude(check(input)));

// Most changes to a header leave its length field wrong, and would be refused for that alone.
fuzz_mutator!(|input: &mut [u8], size: usize, most: usize, seed: u32| {
    let size = fuzzer_mutate(input, size, most);
    if !seed.is_multiple_of(4)
        && let [0x93, _, _, _, _, _, version, _, low, high, rest @ ..] = &mut input[..size]
        && let Some(newline) = rest.iter().position(|&byte| byte == b'\n')
    {
        let length = (newline + 1).saturating_sub(if *version == 1 { 0 } else { 2 });
        [*low, *high] = (length as u16).to_le_bytes();
    }
    size
});

fn check(input: &[u8]) -> Result<(), String> {
    let spelled = String::from_utf8_lossy(input);
    let as_struct = text::parse_struct(&spelled, Some(&STRUCT)).map(|value| (value, Form::Plain));
    let as_text = text::parse(&spelled).map_err(refusal);
    let as_file = npy::parse(input.into()).map_err(refusal);
    let (value, form) = as_struct.map_err(refusal).or(as_text).or(as_file)?;
    if value.bytes().len() <= MOST_BYTES_WRITTEN {
        check_text(&value);
        check_file(&value, &form);
    }
    Ok(())
}

/// What is printed reads back as the same numbers.
fn check_text(value: &Value) {
    let mut line = Vec::new();
    text::write(&mut line, value).unwrap();
    let (read, _) = text::parse(str::from_utf8(&line).unwrap()).unwrap();
    assert_eq!(read.type_name(), value.type_name());
    assert!(bits(&read).eq(bits(value)));
}

/// What is saved reads back the same, unless it is cut or lengthened.
fn check_file(value: &Value, form: &Form) {
    let mut file = Vec::new();
    npy::write(&mut file, value, form).unwrap();
    assert!(npy::parse(file[..file.len() - 1].into()).is_err());
    assert!(npy::parse([&file[..], &[0]].concat()).is_err());
    let (read, read_form) = npy::parse(file).unwrap();
    assert_eq!(read.shape(), value.shape());
    if let Form::Records(_) = form {
        assert_eq!(&read_form, form);
    }
    let is_narrow = |ty: SourceType| usize::from(ty.bits()) < 8 * value.element().size();
    match value.element() {
        // These are saved as wider integers.
        element if element == ElementType::Index || value.source_type().is_some_and(is_narrow) => {
            assert!(read.numbers().eq(value.numbers()))
        }
        _ => assert_eq!(&read, value),
    }
}

/// All NaNs count as one.
fn bits(value: &Value) -> impl Iterator<Item = Option<u64>> {
    value.numbers().map(|number| match number {
        Number::Float(float) if float.is_nan() => None,
        Number::Float(float) => Some(float.to_bits()),
        Number::Int(integer) => Some(integer.cast_unsigned()),
        other => panic!("{other:?} has no bits"),
    })
}
