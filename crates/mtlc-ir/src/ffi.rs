//! The conventions of MLIR's C API, each in one place.

use std::{ffi::c_void, slice};

use mlir_sys::{MlirStringCallback, MlirStringRef};

/// Calls a function of MLIR's C API or of `mtlc-native-dialect`.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        #[allow(unused_imports)]
        use {mlir_sys::*, mtlc_native_dialect::*};
        // SAFETY: handles are live by the crate's two rules. Each caller checks the kinds and
        // indices that the function expects, and passes pointers to data that outlives the call.
        unsafe { $function($($argument),*) }
    }};
}

/// Defines a `Copy` wrapper around a non-null MLIR pointer, compared and hashed by address.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident($raw:ident)) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub struct $name(pub(crate) mlir_sys::$raw);

        #[allow(dead_code)]
        impl $name {
            pub(crate) fn nullable(raw: mlir_sys::$raw) -> Option<Self> {
                (!raw.ptr.is_null()).then_some(Self(raw))
            }

            /// The start of `handles` as a C array, which `repr(transparent)` allows.
            pub(crate) fn array(handles: &[Self]) -> *mut mlir_sys::$raw {
                handles.as_ptr().cast_mut().cast()
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.0.ptr == other.0.ptr
            }
        }

        impl Eq for $name {}

        impl std::hash::Hash for $name {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.0.ptr.hash(state);
            }
        }
    };
}

/// Implements `Display` and `Debug` for a handle through one of MLIR's print functions.
macro_rules! printable {
    ($name:ident, $print:ident) => {
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&crate::ffi::collect_text(|to, data| call!($print(self.0, to, data))))
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}

pub(crate) fn string_ref(text: &(impl AsRef<[u8]> + ?Sized)) -> MlirStringRef {
    let bytes = text.as_ref();
    MlirStringRef { data: bytes.as_ptr().cast(), length: bytes.len() }
}

/// The bytes of a string that MLIR owns. Those of names and attributes live as long as the context.
pub(crate) fn bytes(text: MlirStringRef) -> &'static [u8] {
    if text.length == 0 {
        return &[];
    }
    // SAFETY: MLIR returns `length` readable bytes, and callers use them only while MLIR keeps them.
    unsafe { slice::from_raw_parts(text.data.cast(), text.length) }
}

/// All that `write` passes to its callback.
pub(crate) fn collect_bytes(write: impl FnOnce(MlirStringCallback, *mut c_void)) -> Vec<u8> {
    unsafe extern "C" fn append(piece: MlirStringRef, data: *mut c_void) {
        // SAFETY: `data` is the vector below, which nothing else touches during the call.
        unsafe { &mut *data.cast::<Vec<u8>>() }.extend_from_slice(bytes(piece));
    }
    let mut collected = Vec::new();
    write(Some(append), (&raw mut collected).cast());
    collected
}

pub(crate) fn collect_text(write: impl FnOnce(MlirStringCallback, *mut c_void)) -> String {
    String::from_utf8(collect_bytes(write))
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// `index` as MLIR takes it.
///
/// # Panics
///
/// If it is not below `count`.
#[track_caller]
pub(crate) fn checked(index: usize, count: isize) -> isize {
    assert!(index < count as usize, "index {index} is out of range for {count} items");
    index as isize
}
