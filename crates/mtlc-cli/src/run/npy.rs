//! NumPy's `.npy` files.

mod header;
mod record;

use std::io::{self, Write};

use anyhow::{Result, bail, ensure};
use mtlc_runtime::{ElementType, Number, Value};

use self::{
    header::{Descriptor, Header, MAGIC},
    record::Layout,
};
use super::form::Form;

/// The array in the bytes of a file. Unsigned integers become the integers with the same bits, and
/// records their bytes.
pub fn parse(mut bytes: Vec<u8>) -> Result<(Value, Form)> {
    let (Header { descriptor, is_fortran, shape: outer }, data) = header::parse(&bytes)?;
    let mut shape = outer.clone();
    let (element, layout, form) = match descriptor {
        Descriptor::Plain(name) => {
            let form = if name.contains('u') { Form::Unsigned } else { Form::Plain };
            (element_type(&name)?, Layout::of_scalar(&name)?, form)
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
    Ok((Value::new(element, shape, bytes)?, form))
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
        // Likewise its 8-bit floats and 4-bit integers, which functions take as bytes.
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

/// An `index` is written as int64, NumPy's own type for indices.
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
    };
    let (descriptor, shape) = match form {
        Form::Plain => (format!("'{descriptor}'"), value.shape()),
        Form::Unsigned => (format!("'{}'", descriptor.replace('i', "u")), value.shape()),
        Form::Records(fields) => (fields.clone(), &value.shape()[..value.shape().len() - 1]),
    };
    header::write(out, &descriptor, shape)?;
    if value.element() != ElementType::Index {
        return out.write_all(value.bytes());
    }
    let wide = value.numbers().filter_map(|number: Number| number.to_bits(ElementType::I64));
    out.write_all(&wide.flat_map(u64::to_le_bytes).collect::<Vec<u8>>())
}
