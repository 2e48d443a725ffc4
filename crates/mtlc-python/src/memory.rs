//! Memory that Python and Rust lend each other through the buffer protocol.

use std::{ffi::c_int, io, ptr::NonNull, slice};

use mtlc_runtime::{Error, Value};
use pyo3::{ffi, prelude::*};

use crate::element::Element;

/// The memory of a dense array of Python's, which cannot move or shrink while this lives.
///
/// PyO3's own view refuses arrays of rank 0 and of the types of `ml_dtypes`.
pub struct Lent<'py> {
    /// The exporter may point into it, so it must not move.
    view: Box<ffi::Py_buffer>,
    _attached: Python<'py>,
}

// SAFETY: Shared access reads the view, which nothing changes, and copies the array's bytes. As in
// NumPy's own functions, a program that changes an array during a call gets either value.
unsafe impl Sync for Lent<'_> {}

impl<'py> Lent<'py> {
    pub fn new(array: &Bound<'py, PyAny>) -> PyResult<Self> {
        let mut view = Box::new(ffi::Py_buffer::new());
        // SAFETY: Both pointers are valid, and the thread is attached.
        match unsafe {
            ffi::PyObject_GetBuffer(array.as_ptr(), &mut *view, ffi::PyBUF_C_CONTIGUOUS)
        } {
            0 => Ok(Self { view, _attached: array.py() }),
            _ => Err(PyErr::fetch(array.py())),
        }
    }

    pub fn address(&self) -> usize {
        self.view.buf.addr()
    }

    pub fn is_writable(&self) -> bool {
        self.view.readonly == 0
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: The view is contiguous, and holds its memory until it is released.
        unsafe { items(self.view.buf.cast(), self.view.len as usize) }
    }

    pub fn shape(&self) -> Vec<u64> {
        // SAFETY: A view that was asked for strides has a size for each dimension.
        let sizes = unsafe { items(self.view.shape, self.view.ndim as usize) };
        sizes.iter().map(|&size| size as u64).collect()
    }

    /// A copy for the runtime.
    pub fn to_value(&self, element: Element) -> Result<Value, Error> {
        let (mut copy, bytes) = (Vec::new(), self.bytes());
        copy.try_reserve_exact(bytes.len()).map_err(|_| Error::OutOfMemory {
            bytes: bytes.len(),
            error: io::ErrorKind::OutOfMemory.into(),
        })?;
        copy.extend_from_slice(bytes);
        element.on_host(self.shape(), copy)
    }

    pub fn overwrite(&self, bytes: &[u8]) -> Result<(), Error> {
        if !self.is_writable() || bytes.len() != self.view.len as usize {
            return Err(Error::Value("the call wrote an array that cannot take the result".into()));
        }
        if !bytes.is_empty() {
            // SAFETY: The view is writable and has this length, and `bytes` is Rust's own memory.
            unsafe { self.view.buf.cast::<u8>().copy_from(bytes.as_ptr(), bytes.len()) };
        }
        Ok(())
    }
}

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        // SAFETY: The view was filled in. `Lent` is not `Send`, so it is dropped where it was made.
        unsafe { ffi::PyBuffer_Release(&mut *self.view) };
    }
}

/// # Safety
///
/// `start` must point to `count` items that last for `'a`, unless there are none.
unsafe fn items<'a, T>(start: *const T, count: usize) -> &'a [T] {
    // SAFETY: The caller's promise.
    if count == 0 { &[] } else { unsafe { slice::from_raw_parts(start, count) } }
}

/// The bytes of a result, which a NumPy array uses in place. Rust never reads them again.
#[pyclass(frozen, module = "mtlc._native")]
pub struct Bytes(NonNull<[u8]>);

// SAFETY: It owns its memory, like the box that it was made of.
unsafe impl Send for Bytes {}
// SAFETY: Shared access only passes the address on.
unsafe impl Sync for Bytes {}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self(NonNull::from(Box::leak(bytes.into_boxed_slice())))
    }
}

#[pymethods]
impl Bytes {
    unsafe fn __getbuffer__(
        slf: Bound<'_, Self>,
        view: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        let (start, len) = (slf.get().0.as_ptr().cast(), slf.get().0.len().cast_signed());
        // SAFETY: Python passes a view to fill in. That gets a reference which keeps the bytes.
        match unsafe { ffi::PyBuffer_FillInfo(view, slf.as_ptr(), start, len, 0, flags) } {
            0 => Ok(()),
            _ => Err(PyErr::fetch(slf.py())),
        }
    }
}

impl Drop for Bytes {
    fn drop(&mut self) {
        // SAFETY: This is the box that `from` leaked, and no view is left.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}
