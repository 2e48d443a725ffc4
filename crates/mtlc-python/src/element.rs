//! Element types, which pass to and from Python by their names in MLIR.

use mtlc_runtime::{Buffer, ElementType, Error, SourceType, Value};
use pyo3::{exceptions::PyValueError, prelude::*};

/// How elements are stored, and what they stand for.
#[derive(Clone, Copy)]
pub struct Element {
    stored: ElementType,
    source: Option<SourceType>,
}

impl Element {
    pub fn name(stored: ElementType, source: Option<SourceType>) -> String {
        source.map_or_else(|| stored.to_string(), |source| source.to_string())
    }

    pub fn size(self) -> usize {
        self.stored.size()
    }

    pub fn on_host(self, shape: Vec<u64>, bytes: Vec<u8>) -> Result<Value, Error> {
        Value::new(self.stored, shape, bytes).map(|value| self.mark(value))
    }

    pub fn in_buffer(self, shape: Vec<u64>, buffer: &Buffer) -> Result<Value, Error> {
        Value::in_buffer(self.stored, shape, buffer).map(|value| self.mark(value))
    }

    fn mark(self, mut value: Value) -> Value {
        value.set_source_type(self.source);
        value
    }
}

impl FromPyObject<'_, '_> for Element {
    type Error = PyErr;

    fn extract(name: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let name: &str = name.extract()?;
        if let Some(stored) = ElementType::from_name(name) {
            return Ok(Self { stored, source: None });
        }
        let source = SourceType::from_name(name)
            .ok_or_else(|| PyValueError::new_err(format!("`{name}` is no element type")))?;
        Ok(Self { stored: source.storage(), source: Some(source) })
    }
}

/// The bytes of a value on the host as NumPy reads them: a narrow integer fills its element.
pub fn widened_bytes(value: Value) -> Vec<u8> {
    let is_narrow =
        |ty: &SourceType| !ty.is_whole_integer() && !matches!(ty, SourceType::Float8(_));
    let (narrow, size) = (value.source_type().filter(is_narrow), value.element().size());
    let mut bytes = value.into_bytes();
    if let Some(ty) = narrow {
        for element in bytes.chunks_exact_mut(size) {
            let mut bits = [0; 8];
            bits[..size].copy_from_slice(element);
            element.copy_from_slice(&ty.integer(u64::from_le_bytes(bits)).to_le_bytes()[..size]);
        }
    }
    bytes
}
