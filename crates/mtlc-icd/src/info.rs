//! The answers of the `clGet…Info` functions.

use opencl_sys::{CL_INVALID_VALUE, CL_NAME_VERSION_MAX_NAME_SIZE, cl_int, make_version};

use crate::{
    ffi::{Address, Out, Result, ensure, status},
    handle::Handle,
};

/// A value as the bytes of its type in C.
pub trait Answer {
    fn bytes(&self) -> Vec<u8>;
}

/// The bytes of `value`, as one arm of a query.
pub fn answer(value: impl Answer) -> Result<Vec<u8>> {
    Ok(value.bytes())
}

/// The body of a function that puts what `query` gives in `value`, which has `room` bytes.
pub fn reply(
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
    query: impl FnOnce() -> Result<Vec<u8>>,
) -> cl_int {
    status(|| {
        let bytes = query()?;
        ensure(value.is_null() || room >= bytes.len(), CL_INVALID_VALUE)?;
        value.fill(&bytes);
        size.set(bytes.len());
        Ok(())
    })
}

macro_rules! numbers {
    ($($ty:ty),*) => {$(
        impl Answer for $ty {
            fn bytes(&self) -> Vec<u8> {
                self.to_ne_bytes().to_vec()
            }
        }
    )*};
}

numbers!(i32, u32, u64, isize, usize);

impl Answer for bool {
    fn bytes(&self) -> Vec<u8> {
        u32::from(*self).bytes()
    }
}

impl Answer for &str {
    fn bytes(&self) -> Vec<u8> {
        [self.as_bytes(), &[0]].concat()
    }
}

impl Answer for Address {
    fn bytes(&self) -> Vec<u8> {
        self.number().bytes()
    }
}

impl<T> Answer for Handle<T> {
    fn bytes(&self) -> Vec<u8> {
        self.number().bytes()
    }
}

impl<T: Answer> Answer for &[T] {
    fn bytes(&self) -> Vec<u8> {
        self.iter().flat_map(T::bytes).collect()
    }
}

/// A `cl_name_version`, with its major and minor number.
#[derive(Clone, Copy)]
pub struct Versioned(pub &'static str, pub u32, pub u32);

impl Answer for Versioned {
    fn bytes(&self) -> Vec<u8> {
        let mut name = self.0.as_bytes().to_vec();
        name.resize(CL_NAME_VERSION_MAX_NAME_SIZE, 0);
        [make_version(self.1, self.2, 0).bytes(), name].concat()
    }
}
