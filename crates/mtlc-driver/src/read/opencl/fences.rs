//! `mem_fence`, which MSL has only from 3.2 on. Before that it could only be a barrier, at which the
//! other threads may never arrive.

use std::slice;

use mtlc_frontend::opencl::NEEDS_FENCES;
use mtlc_ir::{Diagnostic, Op};
use mtlc_passes::conventions::FENCE;

use crate::{Compilation, Container, Language, MslVersion, Options, Source, message::Failure};

/// Runs `build`; and again for MSL 3.2 if a fence needs that, and nothing in `options` asks for an
/// older system.
pub fn with_fences(
    sources: Vec<Source>,
    options: &Options,
    build: impl Fn(Vec<Source>, &Options) -> Result<Compilation, Failure>,
) -> Result<Compilation, Failure> {
    let is_open = options.msl_version.is_none()
        && options.min_os.is_none()
        && options.container != Container::Iree;
    if !is_open || sources.iter().all(|source| source.language != Language::OpenCl) {
        return build(sources, options);
    }
    build(sources.clone(), options).or_else(|failure| {
        let mut remarks =
            failure.message.notes.iter().chain(slice::from_ref(&failure.message.remark));
        if !remarks.any(|remark| remark.message.ends_with(NEEDS_FENCES)) {
            return Err(failure);
        }
        let msl_version = Some(MslVersion::V3_2);
        build(sources, &Options { msl_version, is_raised_for_fences: true, ..options.clone() })
    })
}

/// Says that the version was raised, at the first fence of `module`.
pub fn warning(module: Op, options: &Options) -> Option<Diagnostic> {
    let ops = options.is_raised_for_fences.then(|| module.descendants())?;
    let fence = ops.into_iter().find(|op| op.has_attr(FENCE))?;
    let warning = fence.warning(format!("{NEEDS_FENCES}, so the executable has that version"));
    Some(warning.help(
        "it loads from macOS 15 and iOS 18 on; pass --msl-version 3.2 to agree, or use `barrier` \
         if all work-items reach this place",
    ))
}
