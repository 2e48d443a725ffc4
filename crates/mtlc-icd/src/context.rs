//! Contexts, through which failures reach the application.

use std::ffi::{CString, c_char};

use mtlc_runtime::{Error, MetalFailure};
use opencl_sys::*;

use crate::{
    device::Device,
    ffi::Address,
    handle::{Kind, Ref},
    system,
};

/// It gets a message, private data with its size, and the application's data.
pub type Notify = extern "C" fn(*const c_char, Address, usize, Address);

pub struct Context {
    pub device: &'static Ref<Device>,
    pub properties: Vec<cl_context_properties>,
    pub notify: Option<(Notify, Address)>,
}

impl Kind for Context {
    const INVALID: cl_int = CL_INVALID_CONTEXT;
}

impl Context {
    /// Says why a call or a command fails with `code`, and gives that.
    pub fn fail(&self, code: cl_int, message: &str) -> cl_int {
        system::say(message);
        if let Some((notify, data)) = self.notify {
            let text = CString::new(message.replace('\0', " ")).unwrap_or_default();
            notify(text.as_ptr(), Address::default(), 0, data);
        }
        code
    }

    /// Likewise for an error of the runtime.
    pub fn report(&self, error: &Error) -> cl_int {
        let code = match error {
            Error::OutOfMemory { .. } | Error::Metal { failure: MetalFailure::OutOfMemory, .. } => {
                CL_MEM_OBJECT_ALLOCATION_FAILURE
            }
            _ => CL_OUT_OF_RESOURCES,
        };
        self.fail(code, &error.to_string())
    }
}
