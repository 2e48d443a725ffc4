//! Values that do not fit the constants, which the OpenCL platform passes in one more buffer.
//!
//! It holds the words that would have been constants. Each value keeps its place among the arguments,
//! with no bytes.

use mtlc_format::{manifest::Argument, opencl::Parameter, opencl_program::MAX_VALUE_BYTES};
use mtlc_ir::{Diagnostic, DiagnosticKind, Result};

use super::{
    flat::{Id, Storage},
    inline::Inliner,
    llvm::{Access, Scalar, Space},
};

pub const NAME: &str = "values";

pub struct Spill {
    pub object: usize,
    start: Id,
    bytes: u64,
}

impl Spill {
    /// The object gets its storage once the other buffers have theirs.
    pub fn new(inliner: &mut Inliner<'_>) -> Self {
        let object = inliner.body.objects.len();
        Self {
            object,
            start: inliner.add_object(NAME, Space::Constant, 0, Storage::Variable),
            bytes: 0,
        }
    }

    /// Refuses the `value` that comes next, if there are then too many bytes.
    pub fn check_room(&self, inliner: &Inliner<'_>, value: &Parameter) -> Result {
        if self.bytes + 4 * u64::from(value.words()) <= MAX_VALUE_BYTES as u64 {
            return Ok(());
        }
        let message =
            format!("with `{}`, the kernel's values have over {MAX_VALUE_BYTES} bytes", value.name);
        let error = Diagnostic::new(DiagnosticKind::Limit, inliner.location.position(), message);
        Err(error.help("pass it through a `__constant` pointer"))
    }

    pub fn next_word(&mut self, inliner: &mut Inliner<'_>) -> Id {
        let pointer = inliner.advance(self.start, self.bytes);
        self.bytes += 4;
        inliner.load(pointer, (Scalar::WORD, 1), Access::aligned(4))[0]
    }
}

/// Empties the values among `arguments`, and appends the buffer.
pub fn describe(arguments: &mut Vec<Argument>) {
    let named = |name: &str, type_name: &str| Parameter {
        name: name.into(),
        type_name: type_name.into(),
        ..Parameter::default()
    };
    for argument in arguments.iter_mut() {
        if let Argument::Value(value) = argument {
            *value = Parameter { size: Some(0), ..named(&value.name, &value.type_name) };
        }
    }
    arguments.push(Argument::Pointer(named(NAME, "void*")));
}
