//! The large constants of all plans of an executable.

use std::{borrow::Cow, collections::HashMap};

use mtlc_format::element::ElementType;
use mtlc_ir::{Attribute, Type};

/// Constants, each once. Their bytes are borrowed from the MLIR context where possible.
#[derive(Default)]
pub struct Weights {
    tensors: Vec<Weight>,
    places: HashMap<Identity, usize>,
}

/// Several resources may be views of the same bytes.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    View(*const [u8], Type),
    Attribute(Attribute),
}

/// One tensor of the weights file.
pub struct Weight {
    pub name: String,
    pub element: ElementType,
    pub shape: Vec<usize>,
    pub bytes: Cow<'static, [u8]>,
}

impl Weights {
    /// The tensors, in order of first use.
    pub fn tensors(&self) -> &[Weight] {
        &self.tensors
    }

    /// Adds the constant `value`, and gives its name.
    pub(super) fn add(
        &mut self,
        value: Attribute,
        element: ElementType,
        bytes: Cow<'static, [u8]>,
    ) -> String {
        let identity = match bytes {
            Cow::Borrowed(bytes) => Identity::View(bytes, value.ty()),
            Cow::Owned(_) => Identity::Attribute(value),
        };
        let index = *self.places.entry(identity).or_insert_with(|| {
            let shape =
                value.ty().shape().into_iter().flatten().map(|size| size as usize).collect();
            self.tensors.push(Weight {
                name: format!("w{}", self.tensors.len()),
                element,
                shape,
                bytes,
            });
            self.tensors.len() - 1
        });
        self.tensors[index].name.clone()
    }
}
