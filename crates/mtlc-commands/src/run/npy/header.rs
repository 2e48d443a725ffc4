//! The start of a `.npy` file: `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
//!
//! The npyz crate allocates what the length field says, parses any Python literal by recursion,
//! and multiplies sizes unchecked. A damaged file could exhaust the memory or the stack there.

use std::io::{self, Write};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::record::Layout;

pub const MAGIC: &[u8] = b"\x93NUMPY";
/// The most records around a field.
const MAX_DEPTH: usize = 32;

pub struct Header {
    pub descriptor: Descriptor,
    pub is_fortran: bool,
    pub shape: Vec<u64>,
}

pub enum Descriptor {
    /// Such as `<f4`.
    Plain(String),
    /// With the list of fields as Python spells it, but little-endian.
    Records(Layout, String),
}

/// The header of `file`, and the bytes after it.
pub fn parse(file: &[u8]) -> Result<(Header, &[u8])> {
    const CUT: &str = "it is cut short, in its header";
    let Some(rest) = file.strip_prefix(MAGIC) else {
        bail!(match file {
            [] => "it is empty",
            [b'P', b'K', 3, 4, ..] =>
                "it is an archive, such as an .npz file; save one array with `numpy.save`",
            _ if MAGIC.starts_with(file) => CUT,
            _ => "it is not a NumPy .npy file",
        })
    };
    let (length, after) = match *rest {
        [1, 0, a, b, ref after @ ..] => (u32::from_le_bytes([a, b, 0, 0]), after),
        [2 | 3, 0, a, b, c, d, ref after @ ..] => (u32::from_le_bytes([a, b, c, d]), after),
        [] | [_] | [1..=3, 0, ..] => bail!(CUT),
        [major, minor, ..] => {
            bail!("it has version {major}.{minor} of NumPy's format; expected 1.0, 2.0 or 3.0")
        }
    };
    let (text, data) = after.split_at_checked(length as usize).context(CUT)?;
    let text = match rest[0] {
        3 => {
            String::from_utf8(text.into()).ok().context("its header is damaged: it is not UTF-8")?
        }
        _ => text.iter().copied().map(char::from).collect(),
    };
    Ok((Cursor { text: &text, rest: &text, big_endian: Vec::new() }.dictionary()?, data))
}

/// Writes the header of a row-major array, in the earliest version that holds it.
pub fn write(out: &mut dyn Write, descriptor: &str, shape: &[u64]) -> io::Result<()> {
    const ALIGNMENT: usize = 64;
    let sizes: String = shape.iter().map(|size| format!("{size}, ")).collect();
    let text = format!("{{'descr': {descriptor}, 'fortran_order': False, 'shape': ({sizes}), }}");
    let (version, length_bytes) = match u16::try_from(text.len() + ALIGNMENT) {
        _ if !text.is_ascii() => (3, 4),
        Ok(_) => (1, 2),
        Err(_) => (2, 4),
    };
    let before = MAGIC.len() + 2 + length_bytes;
    let length = (before + text.len() + 1).next_multiple_of(ALIGNMENT) - before;
    let field = u32::try_from(length).map_err(io::Error::other)?.to_le_bytes();
    let padding = " ".repeat(length - text.len() - 1);
    out.write_all(&[MAGIC, &[version, 0], &field[..length_bytes]].concat())?;
    writeln!(out, "{text}{padding}")
}

struct Cursor<'a> {
    text: &'a str,
    rest: &'a str,
    /// Where the `>` of each field's type is.
    big_endian: Vec<usize>,
}

impl<'a> Cursor<'a> {
    fn dictionary(&mut self) -> Result<Header> {
        let (mut descriptor, mut is_fortran, mut shape) = (None, None, None);
        self.expect("{")?;
        self.list("}", |cursor| {
            let key = cursor.string()?;
            cursor.expect(":")?;
            match key {
                "descr" => descriptor = Some(cursor.descriptor()?),
                "fortran_order" => is_fortran = Some(cursor.boolean()?),
                "shape" => shape = Some(cursor.sizes()?),
                _ => bail!("its header is damaged: `{}` is no key of one", key.escape_debug()),
            }
            Ok(())
        })?;
        ensure!(self.rest.trim_ascii().is_empty(), self.missing("nothing more"));
        let lacks = |key| format!("its header is damaged: it lacks `{key}`");
        Ok(Header {
            descriptor: descriptor.with_context(|| lacks("descr"))?,
            is_fortran: is_fortran.with_context(|| lacks("fortran_order"))?,
            shape: shape.with_context(|| lacks("shape"))?,
        })
    }

    fn descriptor(&mut self) -> Result<Descriptor> {
        let start = self.position();
        if !self.rest.trim_ascii_start().starts_with('[') {
            return Ok(Descriptor::Plain(self.string()?.into()));
        }
        let layout = self.layout(0)?;
        let mut fields = Vec::from(&self.text[start..self.text.len() - self.rest.len()]);
        self.big_endian.drain(..).for_each(|position| fields[position - start] = b'<');
        Ok(Descriptor::Records(layout, String::from_utf8(fields)?))
    }

    /// A type, or a list such as `[('x', '<f4'), ('m', '<i2', (2, 2))]`.
    fn layout(&mut self, depth: usize) -> Result<Layout> {
        if !self.skip("[") {
            let (position, name) = (self.position() + 1, self.string()?);
            self.big_endian.extend(name.starts_with('>').then_some(position));
            return Layout::of_scalar(name);
        }
        ensure!(depth < MAX_DEPTH, "its records nest over {MAX_DEPTH} deep");
        let mut record = Layout::default();
        self.list("]", |cursor| {
            cursor.expect("(")?;
            if cursor.skip("(") {
                // A title and a name.
                cursor.list(")", |cursor| cursor.string().map(drop))?;
            } else {
                cursor.string()?;
            }
            cursor.expect(",")?;
            let (field, mut shape) = (cursor.layout(depth + 1)?, Vec::new());
            cursor.skip(",");
            cursor.list(")", |cursor| cursor.sizes().map(|sizes| shape.extend(sizes)))?;
            record.push(field, &shape)
        })?;
        Ok(record)
    }

    fn sizes(&mut self) -> Result<Vec<u64>> {
        let close = if self.skip("[") { "]" } else { self.expect("(").map(|()| ")")? };
        let mut sizes = Vec::new();
        self.list(close, |cursor| {
            let digits = cursor.rest.bytes().take_while(u8::is_ascii_digit).count();
            sizes.push(cursor.rest[..digits].parse().map_err(|_| cursor.missing("a size"))?);
            cursor.rest = &cursor.rest[digits..];
            // As Python 2 wrote them.
            cursor.skip("L");
            Ok(())
        })?;
        Ok(sizes)
    }

    /// Reads items up to `close`. The last may have a comma too.
    fn list(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        while !self.skip(close) {
            item(self)?;
            if !self.skip(",") {
                return self.expect(close);
            }
        }
        Ok(())
    }

    /// What is between the quotes, with any escapes as they stand.
    fn string(&mut self) -> Result<&'a str> {
        let rest = self.rest.trim_ascii_start();
        if let [quote @ (b'\'' | b'"'), bytes @ ..] = rest.as_bytes() {
            let mut length = 0;
            while let Some(byte) = bytes.get(length) {
                if byte == quote {
                    self.rest = &rest[length + 2..];
                    return Ok(&rest[1..=length]);
                }
                length += if *byte == b'\\' { 2 } else { 1 };
            }
        }
        Err(self.missing("a string"))
    }

    fn boolean(&mut self) -> Result<bool> {
        let is_true = self.skip("True");
        ensure!(is_true || self.skip("False"), self.missing("`True` or `False`"));
        Ok(is_true)
    }

    /// Passes any spaces, and `token` if that comes next.
    fn skip(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        ensure!(self.skip(token), self.missing(&format!("`{token}`")));
        Ok(())
    }

    /// Where the next token starts.
    fn position(&self) -> usize {
        self.text.len() - self.rest.trim_ascii_start().len()
    }

    fn missing(&self, what: &str) -> anyhow::Error {
        let column = self.text[..self.position()].chars().count() + 1;
        anyhow!("its header is damaged: expected {what} at column {column}")
    }
}
