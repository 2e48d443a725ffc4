//! `mlir-opt`'s command line over passes that are written in Rust.

use std::{
    ffi::{CString, OsString, c_char},
    sync::OnceLock,
};

use crate::{Diagnostic, DiagnosticKind, Op, ffi, text};

/// A pass on a module, as the command line offers it.
pub struct OptPass {
    /// The flag, without dashes in front.
    pub flag: &'static str,
    pub summary: &'static str,
    pub run: RunOptPass,
}

/// Gets the module and the text of the pass's options. Gives its warnings and then its error, if any.
pub type RunOptPass = Box<dyn Fn(Op, &str) -> Vec<Diagnostic> + Send + Sync>;

static PASSES: OnceLock<Vec<OptPass>> = OnceLock::new();

/// Behaves as `mlir-opt` would with `arguments`, and gives its exit status. Call it only once.
pub fn main(arguments: impl IntoIterator<Item = OsString>, passes: Vec<OptPass>) -> u8 {
    for (index, pass) in PASSES.get_or_init(|| passes).iter().enumerate() {
        call!(mtlcRegisterPass(
            ffi::string_ref(pass.flag),
            ffi::string_ref(pass.summary),
            index as isize,
            run_pass
        ));
    }
    let arguments: Vec<CString> = arguments
        .into_iter()
        .map(|argument| CString::new(argument.into_encoded_bytes()).expect("arguments hold no NUL"))
        .collect();
    let mut pointers: Vec<*mut c_char> =
        arguments.iter().map(|argument| argument.as_ptr().cast_mut()).collect();
    pointers.push(std::ptr::null_mut());
    call!(mtlcOptMain(arguments.len() as i32, pointers.as_mut_ptr(), prepare)) as u8
}

extern "C" fn prepare(source: mlir_sys::MlirStringRef) -> mlir_sys::MlirStringRef {
    text::prepare(ffi::bytes(source)).map_or(source, |text| ffi::string_ref(&*text.leak()))
}

extern "C" fn run_pass(
    index: isize,
    module: mlir_sys::MlirOperation,
    options: mlir_sys::MlirStringRef,
) -> bool {
    let pass = &PASSES.get().expect("passes are registered")[index as usize];
    let module = Op(module);
    let diagnostics = (pass.run)(module, &String::from_utf8_lossy(ffi::bytes(options)));
    let mut succeeded = true;
    for diagnostic in diagnostics {
        let is_error = diagnostic.kind != DiagnosticKind::Warning;
        let location = module.context().location(diagnostic.position.as_ref());
        let message = match diagnostic.help {
            Some(help) => format!("{}; {help}", diagnostic.message),
            None => diagnostic.message,
        };
        call!(mtlcEmitDiagnostic(location.0, ffi::string_ref(&message), is_error));
        succeeded &= !is_error;
    }
    succeeded
}
