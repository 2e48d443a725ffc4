//! The boundary with C: pointers that applications pass, error codes, and panics.
//!
//! A value of these types comes only from a caller of the API, who promises that the pointer is null or
//! good for what the specification says. Each method is given the counts that came with it.

use std::{
    ffi::{CStr, c_char},
    panic::{self, AssertUnwindSafe},
    ptr, slice,
    sync::{Mutex, MutexGuard, PoisonError},
};

use opencl_sys::{CL_OUT_OF_HOST_MEMORY, CL_SUCCESS, cl_int};

/// The error is one of OpenCL's codes.
pub type Result<T = ()> = std::result::Result<T, cl_int>;

pub fn ensure(condition: bool, code: cl_int) -> Result {
    if condition { Ok(()) } else { Err(code) }
}

/// Turns a panic, which has been printed, into the one code that every function may return.
pub fn guard<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(CL_OUT_OF_HOST_MEMORY))
}

/// The body of a function that returns its code.
pub fn status(work: impl FnOnce() -> Result) -> cl_int {
    guard(work).err().unwrap_or(CL_SUCCESS)
}

/// The body of a function that returns a pointer, and puts its code in `code`.
pub fn produce<T: Default>(code: Out<cl_int>, work: impl FnOnce() -> Result<T>) -> T {
    let outcome = guard(work);
    code.set(*outcome.as_ref().err().unwrap_or(&CL_SUCCESS));
    outcome.unwrap_or_default()
}

/// A panic in one call must not fail all later ones.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `const T *`, which is good until the call returns.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct In<T>(*const T);

impl<T: Copy> In<T> {
    pub const NOTHING: Self = Self(ptr::null());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn get(self) -> Option<T> {
        // SAFETY: The caller's promise. The value of a kernel's argument need not be aligned.
        (!self.is_null()).then(|| unsafe { self.0.read_unaligned() })
    }

    pub fn slice(&self, count: usize) -> Option<&[T]> {
        // SAFETY: The caller's promise.
        (!self.is_null()).then(|| unsafe { slice::from_raw_parts(self.0, count) })
    }

    /// A list that may be left out. `None` if only one of the pointer and the count says so.
    pub fn list(&self, count: u32) -> Option<&[T]> {
        (self.is_null() == (count == 0)).then(|| self.slice(count as usize).unwrap_or_default())
    }

    /// For a `void *` whose type another argument gives.
    pub fn cast<U>(self) -> In<U> {
        In(self.0.cast())
    }
}

impl<T: Copy + Default + PartialEq> In<T> {
    /// Pairs of a name and a value, with the zero that ends them. Nothing if this is null.
    pub fn properties(self) -> Vec<T> {
        let is_end = |&at: &usize| In(self.0.wrapping_add(at)).get() == Some(T::default());
        let end = (!self.is_null()).then(|| (0..).step_by(2).find(is_end)).flatten();
        end.and_then(|end| self.slice(end + 1)).unwrap_or_default().to_vec()
    }
}

impl In<c_char> {
    /// The bytes before the first zero.
    pub fn text(&self) -> Option<&[u8]> {
        // SAFETY: The caller's promise.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }
}

/// `T *` for results, which the caller may leave out.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Out<T>(*mut T);

impl<T: Copy> Out<T> {
    pub const NOWHERE: Self = Self(ptr::null_mut());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn set(self, value: T) {
        self.fill(&[value]);
    }

    pub fn fill(self, values: &[T]) {
        if !self.is_null() {
            // SAFETY: The caller's promise.
            unsafe { self.0.copy_from_nonoverlapping(values.as_ptr(), values.len()) };
        }
    }

    /// What the caller has put there.
    pub fn given<U>(self) -> In<U> {
        In(self.0.cast())
    }
}

/// `void *` that is kept: the data of a callback, or memory that is good until its command has ended
/// or its buffer is released.
#[repr(transparent)]
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Address(*mut u8);

// SAFETY: OpenCL lets any thread use such memory, and run callbacks.
unsafe impl Send for Address {}
// SAFETY: As above.
unsafe impl Sync for Address {}

impl Address {
    /// For memory of the platform's, which the caller keeps alive as an application would.
    pub fn of(start: *mut u8) -> Self {
        Self(start)
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn number(self) -> usize {
        self.0.addr()
    }

    /// Null stays null.
    pub fn plus(self, bytes: usize) -> Self {
        if self.is_null() { self } else { Self(self.0.wrapping_add(bytes)) }
    }

    pub fn bytes<'a>(self, len: usize) -> &'a [u8] {
        assert!(!self.is_null());
        // SAFETY: The application's promise, which includes that nothing else writes them meanwhile.
        unsafe { slice::from_raw_parts(self.0, len) }
    }

    pub fn bytes_mut<'a>(self, len: usize) -> &'a mut [u8] {
        assert!(!self.is_null());
        // SAFETY: Likewise, and nothing else reads them.
        unsafe { slice::from_raw_parts_mut(self.0, len) }
    }
}
