//! NumPy's `.npy` files.

mod header;
mod record;

use std::io::{self, Write};

use anyhow::{Result, bail, ensure};
use mtlc_runtime::{ElementType, Float8, Number, SourceType, Value};

use self::{
    header::{Descriptor, Header, MAGIC},
    record::Layout,
};
use super::form::Form;

/// The array in the bytes of a file. Records become their bytes.
pub fn parse(mut bytes: Vec<u8>) -> Result<(Value, Form)> {
    let (Header { descriptor, is_fortran, shape: outer }, data) = header::parse(&bytes)?;
    let mut shape = outer.clone();
    let mut source_type = None;
    let (element, layout, form) = match descriptor {
        Descriptor::Plain(name) => {
            let element = element_type(&name)?;
            if name.contains(['i', 'u']) {
                source_type = SourceType::with_sign(element, name.contains('u'));
            } else if name.ends_with("f1") {
                source_type = Some(SourceType::Float8(Float8::E5M2));
            }
            // NumPy's own raw bytes have no byte order, and the types of `ml_dtypes` have one.
            let form = match &*name {
                "<V1" | ">V1" => Form::Unnamed,
                _ if name.ends_with("V1") => Form::Raw,
                _ => Form::Plain,
            };
            (element, Layout::of_scalar(&name)?, form)
        }
        Descriptor::Records(layout, fields) => {
            ensure!(layout.size > 0, "its records have no bytes");
            shape.push(layout.size as u64);
            (ElementType::I8, layout, Form::Records(fields))
        }
    };
    let needed = Value::count(&shape)? * element.size();
    let Some(after) = data.get(needed..) else {
        bail!("it is cut short: {} of {needed} bytes of data are there", data.len())
    };
    // Several arrays may be saved to one file, of which NumPy too loads the first.
    ensure!(
        after.is_empty() || after.starts_with(MAGIC),
        "it is damaged: its header describes {needed} bytes of data, and {} are there",
        data.len()
    );
    bytes.drain(..bytes.len() - data.len());
    bytes.truncate(needed);

    layout.to_little_endian(&mut bytes);
    if is_fortran {
        bytes = to_row_major(&bytes, &outer, layout.size);
    }
    if element == ElementType::I1 {
        bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
    }
    let mut value = Value::new(element, shape, bytes)?;
    value.set_source_type(source_type);
    Ok((value, form))
}

/// The type that a descriptor such as `<f4` names.
fn element_type(descriptor: &str) -> Result<ElementType> {
    Ok(match descriptor.strip_prefix(['<', '>', '|', '=']).unwrap_or(descriptor) {
        "b1" => ElementType::I1,
        "i1" | "u1" => ElementType::I8,
        "i2" | "u2" => ElementType::I16,
        "i4" | "u4" => ElementType::I32,
        "i8" | "u8" => ElementType::I64,
        "f2" => ElementType::F16,
        "f4" => ElementType::F32,
        "f8" => ElementType::F64,
        // NumPy has no bfloat16 of its own, and saves that of `ml_dtypes` as two raw bytes.
        "V2" => ElementType::BF16,
        // Likewise its narrow integers and 8-bit floats, except that `float8_e5m2` is `f1`.
        "V1" | "f1" => ElementType::I8,
        _ => bail!(
            "its type is `{}`; expected bool, an integer, float16, float32 or float64",
            descriptor.escape_debug()
        ),
    })
}

fn to_row_major(column_major: &[u8], shape: &[u64], element_bytes: usize) -> Vec<u8> {
    let sizes: Vec<_> = shape.iter().rev().map(|&size| size as usize).filter(|&n| n != 1).collect();
    let mut bytes = Vec::with_capacity(column_major.len());
    for mut index in 0..column_major.len() / element_bytes {
        // The same coordinates, with the last axis as the most significant.
        let mut position = 0;
        for size in &sizes {
            position = position * size + index % size;
            index /= size;
        }
        bytes.extend_from_slice(&column_major[position * element_bytes..][..element_bytes]);
    }
    bytes
}

/// An `index` is written as int64, NumPy's own type for indices, and a narrow integer as the
/// type that stores it.
pub fn write(out: &mut dyn Write, value: &Value, form: &Form) -> io::Result<()> {
    let descriptor = match value.element() {
        ElementType::I1 => "|b1",
        ElementType::I8 => "|i1",
        ElementType::I16 => "<i2",
        ElementType::I32 => "<i4",
        ElementType::I64 | ElementType::Index => "<i8",
        ElementType::F16 => "<f2",
        ElementType::BF16 => "|V2",
        ElementType::F32 => "<f4",
        ElementType::F64 => "<f8",
        other => return Err(io::Error::other(format!("NumPy has no type for {other}"))),
    };
    let descriptor = match (value.source_type(), form) {
        // NumPy cannot load the `f1` that `ml_dtypes` saves.
        (Some(SourceType::Float8(Float8::E5M2)), _) | (None, Form::Raw) => "|V1".into(),
        (Some(SourceType::Float8(_)), _) | (None, Form::Unnamed) => "<V1".into(),
        (Some(SourceType::Unsigned(_)), _) => descriptor.replace('i', "u"),
        _ => descriptor.to_owned(),
    };
    match form {
        Form::Records(fields) => {
            header::write(out, fields, &value.shape()[..value.shape().len() - 1])?
        }
        _ => header::write(out, &format!("'{descriptor}'"), value.shape())?,
    }
    let size = match (value.element(), value.source_type()) {
        (ElementType::Index, _) => size_of::<i64>(),
        (_, Some(SourceType::Float8(_))) => return out.write_all(value.bytes()),
        (element, Some(ty)) if usize::from(ty.bits()) < 8 * element.size() => element.size(),
        _ => return out.write_all(value.bytes()),
    };
    let wide = value.numbers().filter_map(|number: Number| number.to_bits(ElementType::I64));
    let bytes = wide.flat_map(|bits| bits.to_le_bytes().into_iter().take(size));
    out.write_all(&bytes.collect::<Vec<u8>>())
}
