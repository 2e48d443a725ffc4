//! Listing a module's exports.

use std::{
    ffi::{c_char, c_int},
    ptr,
};

use mtlc_runtime::{Error, Export, Program};

use crate::{
    description::{Description, RawSlot},
    handles::{Entry, Function, Kernel, Module},
    pointer::{required, store},
    status::{Failure, Status, guard},
};

#[repr(C)]
pub struct RawSignature {
    pub name: *const c_char,
    pub text: *const c_char,
    pub function: *const Function,
    pub kernel: *const Kernel,
    pub parameter_count: usize,
    pub parameters: *const RawSlot,
    pub result_count: usize,
    pub results: *const RawSlot,
    pub uses_state: c_int,
}

fn exports(module: &Module) -> &[(String, bool)] {
    let all = || module.inner.program().exports().into_iter();
    module.exports.get_or_init(|| all().map(|export| (export.name, export.is_kernel)).collect())
}

/// The signature of what `find` finds, without a handle in it.
fn describe(
    Entry { module, name, description }: &Entry,
    find: fn(&Program, &str) -> Result<Export, Error>,
) -> RawSignature {
    let export = || find(module.program(), name).expect("the program listed this name");
    let Description { name, text, parameters, results, uses_state } =
        &**description.get_or_init(|| Box::new(Description::new(&export())));
    RawSignature {
        name: name.as_ptr(),
        text: text.as_ptr(),
        function: ptr::null(),
        kernel: ptr::null(),
        parameter_count: parameters.raw.len(),
        parameters: parameters.raw.as_ptr(),
        result_count: results.raw.len(),
        results: results.raw.as_ptr(),
        uses_state: (*uses_state).into(),
    }
}

fn of_function(function: &Function) -> RawSignature {
    RawSignature { function, ..describe(&function.0, Program::export) }
}

fn of_kernel(kernel: &Kernel) -> RawSignature {
    RawSignature { kernel, ..describe(&kernel.0, Program::kernel_export) }
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_module_export_count(module: Option<&Module>) -> usize {
    module.map_or(0, |module| exports(module).len())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_module_get_export(
    module: Option<&Module>,
    index: usize,
    signature: *mut RawSignature,
) -> Status {
    guard(|| {
        let module = required(module, "module")?;
        let all = exports(module);
        let missing = || Failure::usage(format!("there is no export {index} among {}", all.len()));
        let found = match all.get(index).ok_or_else(missing)? {
            (name, true) => of_kernel(&module.kernels[name]),
            (name, false) => of_function(&module.functions[name]),
        };
        // SAFETY: The crate's contract.
        unsafe { store(signature, found, "signature") }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_function_signature(
    function: Option<&Function>,
    signature: *mut RawSignature,
) -> Status {
    // SAFETY: The crate's contract.
    guard(|| unsafe { store(signature, of_function(required(function, "function")?), "signature") })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_kernel_signature(
    kernel: Option<&Kernel>,
    signature: *mut RawSignature,
) -> Status {
    // SAFETY: The crate's contract.
    guard(|| unsafe { store(signature, of_kernel(required(kernel, "kernel")?), "signature") })
}
