//! Signatures in the form that C reads, with the memory that they point to.

use std::ffi::{CString, c_char, c_int};

use mtlc_runtime::{Export, Passing, Slot};

use crate::{status::c_string, value::Type};

pub const DYNAMIC: u64 = u64::MAX;

/// An `mtlc_passing`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct RawPassing(u32);

/// The ways from number 1 on.
pub const PASSINGS: [Passing; 5] =
    [Passing::Scalar, Passing::Bytes, Passing::Tensor, Passing::Read, Passing::Written];

#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawSlot {
    pub name: *const c_char,
    pub type_name: *const c_char,
    pub passing: RawPassing,
    pub r#type: Type,
    pub has_shape: c_int,
    pub rank: usize,
    pub shape: *const u64,
}

pub struct Slots {
    pub raw: Vec<RawSlot>,
    /// The name, the type's name and the shape of each.
    _targets: Vec<(CString, CString, Vec<u64>)>,
}

pub struct Description {
    pub name: CString,
    pub text: CString,
    pub parameters: Slots,
    pub results: Slots,
    pub uses_state: bool,
}

impl Slots {
    pub fn new(slots: &[Slot]) -> Self {
        let targets = Vec::from_iter(slots.iter().map(|slot| {
            let sizes = slot.shape.iter().flatten().map(|size| size.unwrap_or(DYNAMIC));
            let name = c_string(slot.name.as_deref().unwrap_or_default());
            (name, c_string(&slot.type_name), Vec::from_iter(sizes))
        }));
        let raw = slots.iter().zip(&targets).map(|(slot, (name, type_name, shape))| {
            let found = (1..).zip(PASSINGS).find(|(_, passing)| *passing == slot.passing);
            RawSlot {
                name: name.as_ptr(),
                type_name: type_name.as_ptr(),
                passing: RawPassing(found.expect("each way has a number").0),
                r#type: Type::of(slot.element, slot.source_type),
                has_shape: slot.shape.is_some().into(),
                rank: shape.len(),
                shape: shape.as_ptr(),
            }
        });
        Self { raw: raw.collect(), _targets: targets }
    }
}

impl Description {
    pub fn new(export: &Export) -> Self {
        Self {
            name: c_string(&export.name),
            text: c_string(&export.to_string()),
            parameters: Slots::new(&export.parameters),
            results: Slots::new(&export.results),
            uses_state: export.uses_state,
        }
    }
}
