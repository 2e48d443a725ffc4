//! Element types, which pass to and from Python by their names in MLIR.

use mtlc_runtime::{Buffer, ElementType, Error, Number, SourceType, Value};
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

    pub fn is_that_of(self, value: &Value) -> bool {
        let is_unsigned = |ty| matches!(ty, Some(SourceType::Unsigned(_)));
        let is_whole = |ty: Option<SourceType>| ty.is_none_or(SourceType::is_whole_integer);
        let (own, other) = (self.source, value.source_type());
        let are_alike = is_whole(own) && is_whole(other) && is_unsigned(own) == is_unsigned(other);
        self.stored == value.element() && (own == other || are_alike)
    }

    /// A scalar, if this is `f32` and the number is in its normal range.
    pub fn of_float(self, number: f64) -> Option<Value> {
        let is_usual = (number as f32).is_normal() || number == 0.0;
        (self.stored == ElementType::F32 && is_usual).then(|| self.scalar(Number::Float(number)))?
    }

    /// A scalar, if this type plainly holds the number.
    pub fn of_integer(self, number: i64) -> Option<Value> {
        let signed = SourceType::Signed(8 * self.size() as u8);
        let integers = match (self.stored, self.source.unwrap_or(signed)) {
            (ElementType::F32, _) if number.unsigned_abs() <= 1 << f32::MANTISSA_DIGITS => {
                return self.of_float(number as f64);
            }
            (stored, _) if stored.is_float() || stored == ElementType::I1 => return None,
            (_, ty @ (SourceType::Signed(_) | SourceType::Unsigned(_))) => ty.range(),
            _ => return None,
        };
        integers.contains(&number.into()).then(|| self.scalar(Number::Int(number)))?
    }

    fn scalar(self, number: Number) -> Option<Value> {
        let bytes = number.to_bits(self.stored)?.to_le_bytes();
        self.on_host(Vec::new(), bytes[..self.size()].into()).ok()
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
