//! What a plan leaves when its last step has run.

use std::rc::Rc;

use mtlc_format::plan::{LITERAL_BYTES, Output};

use super::{Run, memory::Held};
use crate::{
    Buffer, Error, Number, Value,
    session::{Storage, zeros},
    state::Content,
};

/// Where an array is wanted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Host,
    Device,
    /// On the device, and also on the host if it is small.
    Both,
}

/// One output. An array has memory that nothing else uses if it stays on the device, and bytes if
/// it comes to the host.
pub(super) enum Left {
    Scalar(Number),
    Array { shape: Vec<u64>, storage: Storage, bytes: Option<Vec<u8>> },
}

impl Run<'_> {
    /// Takes `outputs` from the variables, with one wait. Of those that are one array, the last keeps
    /// the memory.
    pub(super) fn conclude(&mut self, outputs: &[(&Output, Place)]) -> Result<Vec<Left>, Error> {
        let (mut all, mut staying) = (Vec::new(), Vec::new());
        for &(output, place) in outputs {
            let buffer = match *output {
                Output::Scalar { ref value, .. } => {
                    all.push(Left::Scalar(self.evaluate(value)?));
                    continue;
                }
                Output::Array { buffer, .. } | Output::Element { buffer, .. } => buffer,
            };
            let place = if let Output::Element { .. } = output { Place::Host } else { place };
            let ((element, shape), held) = (output.ty(), self.held(buffer)?);
            let (shape, count) = self.shape(shape)?;
            let len = count * element.size();
            held.storage.check(0, len)?;
            self.session.clear_stale(&held.storage)?;
            if place != Place::Host {
                staying.push((all.len(), Rc::clone(&held)));
            }
            let is_read = place == Place::Host || (place == Place::Both && len <= LITERAL_BYTES);
            let bytes = is_read.then(|| zeros(len)).transpose()?;
            all.push(Left::Array { shape, storage: held.storage.prefix(len), bytes });
        }
        self.buffers.clear();
        for (position, held) in staying {
            if let Left::Array { storage, .. } = &mut all[position]
                && !Held::is_free(&held)
            {
                *storage = self.session.duplicate(storage)?;
            }
        }
        self.faults.read(all.iter_mut().filter_map(|left| match left {
            Left::Array { storage, bytes: Some(bytes), .. } => Some((&*storage, 0, &mut bytes[..])),
            _ => None,
        }))?;
        for (left, (output, _)) in all.iter_mut().zip(outputs) {
            if let (Left::Array { bytes: Some(bytes), .. }, Output::Element { element, .. }) =
                (&*left, output)
            {
                *left = Left::Scalar(Number::from_bytes(*element, bytes));
            }
        }
        Ok(all)
    }

    /// What the caller gets for `output`.
    pub(super) fn result(&self, output: &Output, left: Left) -> Result<Value, Error> {
        let (element, _) = output.ty();
        match left {
            Left::Scalar(number) => Value::new(
                element,
                Vec::new(),
                self.bits(number, element)?.to_le_bytes()[..element.size()].into(),
            ),
            Left::Array { shape, bytes: Some(bytes), .. } => {
                Value::from_device(element, shape, bytes)
            }
            Left::Array { shape, storage, bytes: None } => {
                Value::in_buffer(element, shape, &Buffer::holding(self.module.device(), storage))
            }
        }
    }
}

impl From<Left> for Content {
    fn from(left: Left) -> Self {
        match left {
            Left::Scalar(number) => Self::Scalar(number),
            Left::Array { shape, storage, bytes } => {
                Self::Array { storage, shape, known: bytes.map(Vec::into_boxed_slice) }
            }
        }
    }
}
