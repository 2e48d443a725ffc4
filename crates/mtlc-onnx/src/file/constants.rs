//! Constants, from each of the forms that ONNX has for them.

use bytes::Bytes;
use mtlc_ir::{Builder, Diagnostic, DiagnosticKind, Result, little_endian};

use super::Storage;
use crate::{element::Element, proto, size::Size, tensor::Tensor};

/// The most bytes of a sparse constant, once its zeros are written out.
const MOST_DENSE_BYTES: u64 = 1 << 28;

fn error(kind: DiagnosticKind, message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(kind, None, message)
}

impl Storage {
    pub fn tensor(&self, at: Builder, tensor: &proto::Tensor) -> Result<Tensor> {
        constant(at, &tensor.name, &tensor.sizes, self.contents(tensor))
    }

    pub fn sparse_tensor(&self, at: Builder, tensor: &proto::SparseTensor) -> Result<Tensor> {
        let name = tensor.values.as_ref().map_or("", |values| &values.name);
        constant(at, name, &tensor.sizes, self.dense_contents(tensor))
    }

    fn contents(&self, tensor: &proto::Tensor) -> Result<(Element, Bytes)> {
        let element = Element::numbered(tensor.element.into());
        let element = element.map_err(|why| error(DiagnosticKind::Unsupported, why))?;
        let length = byte_count(element, &tensor.sizes)?;
        let bytes = match tensor.raw.as_ref().filter(|raw| !raw.is_empty()) {
            _ if tensor.is_external && length > 0 => self.external(&tensor.external, length)?,
            Some(raw) => raw.clone(),
            None => self.once(tensor, || Ok(from_typed_fields(element, tensor)))?,
        };
        if bytes.len() as u64 != length {
            let (sizes, found) = (&tensor.sizes, bytes.len());
            let message =
                format!("{element}{sizes:?} takes {length} bytes, but its data has {found}");
            return Err(error(DiagnosticKind::Invalid, message)
                .help("the model is damaged; download or export it again"));
        }
        Ok((element, bytes))
    }

    fn dense_contents(&self, tensor: &proto::SparseTensor) -> Result<(Element, Bytes)> {
        let malformed =
            || error(DiagnosticKind::Invalid, "its indices do not fit its values or its shape");
        let (values, indices) =
            tensor.values.as_ref().zip(tensor.indices.as_ref()).ok_or_else(malformed)?;
        let ((element, values), (index_type, places)) =
            (self.contents(values)?, self.contents(indices)?);
        let (length, width) =
            (byte_count(element, &tensor.sizes)?, stored_bits(element) as usize / 8);
        if length > MOST_DENSE_BYTES || width == 0 {
            return Err(error(
                DiagnosticKind::Limit,
                "a sparse constant needs elements of whole bytes, and at most 256 MiB of them",
            ));
        }
        // Each value has either one row-major position, or an index for each axis.
        let flat = [(length / width as u64) as i64];
        let bounds = if indices.sizes.len() == 2 { &tensor.sizes[..] } else { &flat };
        if index_type != Element::I64
            || bounds.is_empty()
            || places.len() != values.len() / width * bounds.len() * 8
        {
            return Err(malformed());
        }
        let bytes = self.once(tensor, || {
            let mut dense = Vec::new();
            let too_large = |_| error(DiagnosticKind::Limit, "there is no memory for its zeros");
            dense.try_reserve_exact(length as usize).map_err(too_large)?;
            dense.resize(length as usize, 0);
            for (value, place) in values.chunks(width).zip(places.chunks(8 * bounds.len())) {
                let mut indices = place.chunks(8).map(little_endian).zip(bounds);
                let offset = indices.try_fold(0u64, |outer, (index, &size)| {
                    (index < size as u64)
                        .then(|| outer.saturating_mul(size as u64).saturating_add(index))
                });
                dense[offset.ok_or_else(malformed)? as usize * width..][..width]
                    .copy_from_slice(value);
            }
            Ok(dense)
        })?;
        Ok((element, bytes))
    }

    fn once<T>(&self, message: &T, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<Bytes> {
        // The size tells a message from one that it starts with.
        let key = (std::ptr::from_ref(message).addr(), size_of::<T>());
        if let Some(bytes) = self.converted.borrow().get(&key) {
            return Ok(bytes.clone());
        }
        let bytes = Bytes::from(make()?);
        self.converted.borrow_mut().insert(key, bytes.clone());
        Ok(bytes)
    }
}

fn constant(
    at: Builder,
    name: &str,
    sizes: &[i64],
    contents: Result<(Element, Bytes)>,
) -> Result<Tensor> {
    let (element, bytes) = contents.map_err(|error| match name {
        "" => Diagnostic { position: at.location().position(), ..error },
        _ => Diagnostic { message: format!("constant {name:?}: {}", error.message), ..error },
    })?;
    Ok(Tensor::of_bytes(
        at,
        element,
        &Vec::from_iter(sizes.iter().map(|&size| Size::from(size))),
        bytes,
    ))
}

fn stored_bits(element: Element) -> u64 {
    if element == Element::Bool { 8 } else { element.bits().into() }
}

fn byte_count(element: Element, sizes: &[i64]) -> Result<u64> {
    let times = |bits: u64, &size: &i64| bits.checked_mul(size.try_into().ok()?);
    let bits = sizes.iter().try_fold(stored_bits(element), times);
    bits.map(|bits| bits.div_ceil(8)).ok_or_else(|| {
        error(DiagnosticKind::Invalid, format!("no tensor can have the shape {sizes:?}"))
    })
}

/// The bytes of a constant that is a list of numbers.
fn from_typed_fields(element: Element, tensor: &proto::Tensor) -> Vec<u8> {
    let width = stored_bits(element).div_ceil(8) as usize;
    let low_bytes = |bits: u64| bits.to_le_bytes().into_iter().take(width);
    match element {
        Element::F32 => tensor.floats.iter().flat_map(|number| number.to_le_bytes()).collect(),
        Element::F64 => tensor.doubles.iter().flat_map(|number| number.to_le_bytes()).collect(),
        Element::I64 => tensor.longs.iter().flat_map(|number| number.to_le_bytes()).collect(),
        Element::U32 | Element::U64 => {
            tensor.unsigned.iter().copied().flat_map(low_bytes).collect()
        }
        // These have a word each. Narrower ones are already packed into bytes.
        _ if element.bits() == 6 => {
            let pack = |group: &[i32]| {
                let bits = group.iter().rfold(0, |bits, word| bits << 6 | word & 63);
                bits.to_le_bytes().into_iter().take((6 * group.len()).div_ceil(8))
            };
            tensor.words.chunks(4).flat_map(pack).collect()
        }
        _ => tensor.words.iter().flat_map(|&word| low_bytes(word as u64)).collect(),
    }
}
