//! NumPy's `.npy` files.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use mtlc_runtime::{ElementType, Number, Value};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};

use super::form::Form;

/// Unsigned integers become the integers with the same bits, and records their bytes.
pub fn read(path: &Path) -> Result<(Value, Form)> {
    let mut bytes = fs::read(path)?;
    let mut rest = bytes.as_slice();
    let header = NpyHeader::from_reader(&mut rest).context("it is not a NumPy .npy file")?;
    bytes.drain(..bytes.len() - rest.len());

    let DType::Plain(ty) = header.dtype() else { return records(&header, bytes) };
    let element = match (ty.type_char(), ty.size_field()) {
        (TypeChar::Bool, 1) => ElementType::I1,
        (TypeChar::Int | TypeChar::Uint, 1) => ElementType::I8,
        (TypeChar::Int | TypeChar::Uint, 2) => ElementType::I16,
        (TypeChar::Int | TypeChar::Uint, 4) => ElementType::I32,
        (TypeChar::Int | TypeChar::Uint, 8) => ElementType::I64,
        (TypeChar::Float, 2) => ElementType::F16,
        (TypeChar::Float, 4) => ElementType::F32,
        (TypeChar::Float, 8) => ElementType::F64,
        // NumPy has no bfloat16 of its own, and saves that of `ml_dtypes` as two raw bytes.
        (TypeChar::RawData, 2) => ElementType::BF16,
        // Likewise its 8-bit floats and 4-bit integers, which functions take as bytes.
        (TypeChar::RawData, 1) => ElementType::I8,
        _ => bail!("its type is `{ty}`; expected bool, an integer, float16, float32 or float64"),
    };
    let shape = header.shape().to_vec();
    let needed = Value::count(&shape)? * element.size();
    ensure!(
        bytes.len() >= needed,
        "it is cut short: {} of {needed} bytes of data are there",
        bytes.len()
    );
    bytes.truncate(needed);

    if ty.endianness() == Endianness::Big {
        bytes.chunks_exact_mut(element.size()).for_each(<[u8]>::reverse);
    }
    if header.order() == Order::Fortran {
        bytes = to_row_major(&bytes, &shape, element.size());
    }
    if element == ElementType::I1 {
        bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
    }
    let form = if ty.type_char() == TypeChar::Uint { Form::Unsigned } else { Form::Plain };
    Ok((Value::new(element, shape, bytes)?, form))
}

fn records(header: &NpyHeader, mut bytes: Vec<u8>) -> Result<(Value, Form)> {
    let dtype = header.dtype();
    ensure!(!dtype.descr().contains("'>"), "its records have big-endian fields");
    let size =
        dtype.num_bytes().filter(|&size| size > 0).context("its records have no fixed size")?;
    let shape = [header.shape(), &[size as u64]].concat();
    let needed = Value::count(&shape)?;
    ensure!(
        bytes.len() >= needed,
        "it is cut short: {} of {needed} bytes of data are there",
        bytes.len()
    );
    bytes.truncate(needed);
    if header.order() == Order::Fortran {
        bytes = to_row_major(&bytes, header.shape(), size);
    }
    Ok((Value::new(ElementType::I8, shape, bytes)?, Form::Records(dtype)))
}

fn to_row_major(column_major: &[u8], shape: &[u64], element_bytes: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(column_major.len());
    for mut index in 0..column_major.len() / element_bytes {
        // The same coordinates, with the last axis as the most significant.
        let mut position = 0;
        for size in shape.iter().rev().map(|&size| size as usize) {
            position = position * size + index % size;
            index /= size;
        }
        bytes.extend_from_slice(&column_major[position * element_bytes..][..element_bytes]);
    }
    bytes
}

/// An `index` is written as int64, NumPy's own type for indices.
pub fn write(mut out: &mut dyn Write, value: &Value, form: &Form) -> io::Result<()> {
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
    let plain = |descriptor: &str| descriptor.parse().map(DType::Plain).map_err(io::Error::other);
    let (dtype, shape) = match form {
        Form::Plain => (plain(descriptor)?, value.shape()),
        Form::Unsigned => (plain(&descriptor.replace('i', "u"))?, value.shape()),
        Form::Records(dtype) => (dtype.clone(), &value.shape()[..value.shape().len() - 1]),
    };
    WriteOptions::new_header_only()
        .dtype(dtype)
        .shape(shape)
        .writer(&mut out)
        .write_header_only()?;
    if value.element() != ElementType::Index {
        return out.write_all(value.bytes());
    }
    let wide = value.numbers().filter_map(|number: Number| number.to_bits(ElementType::I64));
    out.write_all(&wide.flat_map(u64::to_le_bytes).collect::<Vec<u8>>())
}
