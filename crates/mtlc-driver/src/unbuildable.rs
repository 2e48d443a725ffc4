//! Finds MSL that does not compile, where Apple's tools are not there to find it.
//!
//! SPIRV-Cross can print such MSL for SPIR-V from another compiler. The CPU device's clang takes many
//! times as long as the rest of a compilation, so it reads only kernels that use rare features.

use mtlc_cpu::{Error, find_msl_error};
use mtlc_format::{executable::MslSource, target::Target};
use mtlc_interface::{Kernel, Validated};
use mtlc_ir::{Diagnostic, DiagnosticKind, Result};
use mtlc_msl::{EntryPointName, Library};

/// A kernel that is to be checked.
pub struct Suspect<'a> {
    pub kernel: &'a Kernel,
    pub name: &'a EntryPointName,
    pub spirv: &'a Validated,
}

/// Refuses the first of `suspects` whose MSL does not compile.
pub fn check(suspects: &[Suspect<'_>], target: Target) -> Result {
    let find_error = |kernels: &[Suspect<'_>]| {
        let mut library = Library::new(target);
        kernels.iter().try_for_each(|kernel| library.add(kernel.spirv, kernel.name)).ok()?;
        find_msl_error(&MslSource { version: target.msl_version.code(), code: library.finish() })
    };
    if suspects.len() > 1 && find_error(suspects).is_none() {
        return Ok(());
    }
    for kernel in suspects.chunks(1) {
        if let Some(Error::Msl { message, text, .. }) = find_error(kernel) {
            let Kernel { name, position, .. } = kernel[0].kernel;
            let message =
                format!("unsupported code in `{name}`: its MSL does not compile: {message}");
            return Err(Diagnostic::new(DiagnosticKind::Unsupported, position.clone(), message)
                .note(None, format!("the MSL is `{}`", text.trim()))
                .help("write that operation in another way, or with other types"));
        }
    }
    Ok(())
}
