//! From an input's bytes to a module, with one file for each kind of language.

mod mlir;
pub mod opencl;
pub mod shader;

use mtlc_ir::{Context, Diagnostic, DiagnosticKind, Module, Result};

use crate::{Language, Source, design::Shared};

/// Parses `source`.
pub fn module<'context>(
    context: &'context Context,
    source: &mut Source,
    shared: &mut Shared<'_>,
) -> Result<Module<'context>> {
    if source.is_utf16() {
        return Err(Diagnostic::new(DiagnosticKind::Invalid, None, "the file is UTF-16")
            .help("save it as UTF-8"));
    }
    match source.language {
        Language::Mlir => mlir::read(context, source),

        Language::OpenCl => opencl::read(context, source, shared),

        Language::Wgsl | Language::Glsl | Language::Spirv => shader::read(context, source, shared),
    }
}
