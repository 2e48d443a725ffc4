//! The one field of a DLPack capsule that `python/mtlc/_dlpack.py` needs.

use std::ffi::c_void;

use pyo3::{exceptions::PyBufferError, prelude::*, types::PyCapsule};

/// The start of a `DLTensor`, which is also that of a `DLManagedTensor`.
#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device: [i32; 2],
    rank: i32,
    type_code: u8,
}

/// The start of a `DLManagedTensorVersioned`.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    deleter: *mut c_void,
    flags: u64,
    tensor: Tensor,
}

/// The code of the type in a capsule that no consumer has taken. `new` replaces it.
#[pyfunction]
#[pyo3(signature = (capsule, new = None))]
pub fn dlpack_type(capsule: &Bound<'_, PyCapsule>, new: Option<u8>) -> PyResult<u8> {
    let tensor: *mut Tensor = if capsule.is_valid_checked(Some(c"dltensor")) {
        capsule.pointer_checked(Some(c"dltensor"))?.as_ptr().cast()
    } else {
        let managed = capsule.pointer_checked(Some(c"dltensor_versioned"))?;
        let managed: *mut Versioned = managed.as_ptr().cast();
        // SAFETY: The name says what the capsule holds. Every version starts with its number, and
        // version 1 has the other fields.
        unsafe {
            if (*managed).version[0] != 1 {
                return Err(PyBufferError::new_err("mtlc knows only version 1 of DLPack"));
            }
            &raw mut (*managed).tensor
        }
    };
    // SAFETY: The description belongs to whoever holds the capsule, and lives as long as that.
    unsafe {
        let old = (*tensor).type_code;
        (*tensor).type_code = new.unwrap_or(old);
        Ok(old)
    }
}
