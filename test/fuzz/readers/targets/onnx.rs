//! ONNX models, from their bytes to verified IR.

#![no_main]

use std::ffi::{c_char, c_int};

use libfuzzer_sys::fuzz_target;
use mtlc_fuzz_readers::{conclude, refusal};
use mtlc_ir::{Context, Diagnostic};
use mtlc_onnx::{Bytes, Model, Settings};

fuzz_target!(|input: &[u8]| conclude(check(input).map_err(|error| refusal(error.message))));

/// One of MLIR's libraries has a `main` too, which the linker may take in place of libFuzzer's.
#[unsafe(no_mangle)]
extern "C" fn main(mut count: c_int, mut arguments: *mut *mut c_char) -> c_int {
    type Target = unsafe extern "C" fn(*const u8, usize) -> c_int;
    unsafe extern "C" {
        fn LLVMFuzzerTestOneInput(input: *const u8, length: usize) -> c_int;
        fn LLVMFuzzerRunDriver(_: *mut c_int, _: *mut *mut *mut c_char, _: Target) -> c_int;
    }
    // SAFETY: These are the process's own arguments, and the function that `fuzz_target!` exports.
    unsafe { LLVMFuzzerRunDriver(&mut count, &mut arguments, LLVMFuzzerTestOneInput) }
}

fn check(input: &[u8]) -> Result<(), Diagnostic> {
    let model = Model::decode(&Bytes::copy_from_slice(input))?;
    // A context never frees a type or an attribute, so each input gets its own.
    let context = Context::new();
    // Without a path, no input can have another file opened.
    let settings = Settings { name: "model.onnx", function: "main", ..Settings::default() };
    model.import(&context, &settings)?;

    let (dims, state) = ([("n".to_owned(), 2)], [("h".to_owned(), "last".to_owned())]);
    let settings = Settings { dims: &dims, state: &state, ..settings };
    if model.unmatched_flags(&settings).len() < 2 {
        _ = model.import(&context, &settings).map_err(|error| refusal(error.message));
    }
    Ok(())
}
