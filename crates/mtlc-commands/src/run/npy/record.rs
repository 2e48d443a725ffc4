//! The bytes of NumPy's records, which stand for structs.

use anyhow::{Context, Result};

/// The size of a record or of one field, and which of its bytes are big-endian.
#[derive(Default)]
pub struct Layout {
    pub size: usize,
    /// The size of a scalar's big-endian parts.
    reversed: Option<usize>,
    /// The offset, bytes and element of each field that has any such part.
    fields: Vec<(usize, usize, Layout)>,
}

impl Layout {
    /// That of a type such as `>f4`. Padding is a field of raw bytes.
    pub fn of_scalar(name: &str) -> Result<Self> {
        let mut letters = name.strip_prefix(['<', '>', '|', '=']).unwrap_or(name).chars();
        let sizes = letters.next().zip(letters.as_str().parse::<usize>().ok());
        let sizes = sizes.and_then(|sizes| match sizes {
            ('b' | 'i' | 'u' | 'f', size @ (1 | 2 | 4 | 8)) => Some((size, size)),
            ('c', size @ (8 | 16)) => Some((size, size / 2)),
            // What `ml_dtypes` saves for a bfloat16.
            ('V', 2) => Some((2, 2)),
            ('S' | 'V', size) => Some((size, 1)),
            _ => None,
        });
        let (size, part) = sizes.with_context(|| {
            let name = name.escape_debug();
            format!("a field of its records has the type `{name}`; expected a number or bytes")
        })?;
        Ok(Self { size, reversed: name.starts_with('>').then_some(part), fields: Vec::new() })
    }

    /// Adds a field that is an array of `element`s.
    pub fn push(&mut self, element: Self, shape: &[u64]) -> Result<()> {
        let grow = |bytes: usize, &size: &u64| bytes.checked_mul(size.try_into().ok()?);
        let end = shape.iter().try_fold(element.size, grow).and_then(|n| n.checked_add(self.size));
        let end = end.context("its records are larger than any memory")?;
        if end > self.size && (element.reversed.is_some() || !element.fields.is_empty()) {
            self.fields.push((self.size, end - self.size, element));
        }
        self.size = end;
        Ok(())
    }

    /// Converts a whole number of these. The size is not zero.
    pub fn to_little_endian(&self, bytes: &mut [u8]) {
        if let Some(part) = self.reversed {
            bytes.chunks_exact_mut(part).for_each(<[u8]>::reverse);
        }
        for (offset, length, element) in &self.fields {
            for record in bytes.chunks_exact_mut(self.size) {
                element.to_little_endian(&mut record[*offset..][..*length]);
            }
        }
    }
}
