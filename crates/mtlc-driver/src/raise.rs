//! Raises the version of MSL for fences and coherent buffers, which it has only from 3.2 on.

use memchr::memmem;
use mtlc_ir::{Diagnostic, DiagnosticKind};

use crate::{Compilation, Container, Language, MslVersion, Options, Source, message::Failure};

/// Runs `build`; and again for MSL 3.2 if the input needs that, and nothing in `options` asks for an
/// older system. The second run gets a warning that says why.
pub fn with_version_needed(
    sources: Vec<Source>,
    options: &Options,
    build: impl Fn(Vec<Source>, &Options, Option<Diagnostic>) -> Result<Compilation, Failure>,
) -> Result<Compilation, Failure> {
    let raised = Options { msl_version: Some(MslVersion::V3_2), ..options.clone() };
    let is_open = options.msl_version.is_none()
        && options.container != Container::Iree
        && raised.for_apple().is_ok();
    if !is_open || !sources.iter().any(may_need_it) {
        return build(sources, options, None);
    }
    build(sources.clone(), options, None).or_else(|failure| {
        let warning = failure.diagnostic.as_deref().and_then(warning).ok_or(failure)?;
        build(sources, &raised, Some(warning))
    })
}

/// Spares models, which have neither, a copy of their weights.
fn may_need_it(source: &Source) -> bool {
    let mentions = |word: &str| memmem::find(&source.bytes, word.as_bytes()).is_some();
    source.language != Language::Mlir || mentions("spirv") || mentions("mtlc.")
}

fn warning(error: &Diagnostic) -> Option<Diagnostic> {
    let (feature, way_out) = match error.kind {
        DiagnosticKind::NeedsFences => (
            "a memory fence without a barrier",
            ", or use a barrier if all threads reach the fence",
        ),
        DiagnosticKind::NeedsCoherence => ("a buffer that is coherent between threadgroups", ""),
        _ => return None,
    };
    let message = format!("{feature} needs MSL 3.2, so the executable has that version");
    let help =
        format!("it loads from macOS 15 and iOS 18 on; pass --msl-version 3.2 to agree{way_out}");
    Some(Diagnostic::new(DiagnosticKind::Warning, error.position.clone(), message).help(help))
}
