//! Hand-written Metal to kernels whose code is MSL.
//!
//! Internal to mtlc.
//!
//! `text` expands a file, `program` finds its kernels and what they reach, and `abi` adapts their
//! signatures. All of that works on tokens; clang is asked only for types and values. [`check`] has
//! it read a whole library.

mod abi;
mod check;
mod clang;
mod file;
mod program;
mod settings;
mod text;

use mtlc_format::target::MslVersion;
use mtlc_interface::{Feature, Kernel, Need};
use mtlc_msl_syntax::Outline;
use mtlc_support::{
    Diagnostic, Result,
    input::{Includes, InputFile},
};

pub use self::{
    check::check,
    settings::{Settings, matches},
};
use self::{
    file::File,
    program::{
        constants,
        exports::Exports,
        items::{Items, newer},
        slips,
    },
    text::{preprocess::preprocess, source::Source},
};

/// What a file gives.
pub struct Metal {
    /// In the order of the source.
    pub kernels: Vec<Kernel>,
    pub warnings: Vec<Diagnostic>,
    /// The keys of `--spec` that it has taken.
    pub specialized: Vec<String>,
}

/// Reads `input`. What it includes is added to `includes`, even after an error.
///
/// It is read in the target's version of MSL. If that may rise and the file tests it, it is read again
/// in the version that its kernels need, or that lets it define those for `bfloat`.
pub fn read(input: &InputFile, settings: &Settings<'_>, includes: &mut Includes) -> Result<Metal> {
    let (mut target, mut reason) = (settings.target, None);
    loop {
        let expanded = preprocess(input, settings, target, includes)?;
        let (mut source, mut specialized) = (Source::new(&expanded)?, Vec::new());
        let outline = Outline::new(&source.tokens);
        slips::check(&source, &outline)?;
        let unset = constants::specialize(
            &mut source,
            &outline,
            settings.specializations,
            &mut specialized,
        )?;
        let items = Items::new(&source, &outline);
        let all = Exports::new(&items, &outline);
        let file = File::choose(&items, &all, settings)?;

        let own = file.exports.iter().map(|it| it.need).fold(None, newer);
        let mut need = newer(own.map(|(feature, at)| (feature, source.position(at))), reason);
        let is_found = |name: &String| all.offers.iter().any(|offer| offer.name == *name);
        let may_lack_kernels =
            settings.kernels.is_empty() || !settings.kernels.iter().all(is_found);
        let may_rise = |version| expanded.tests_version && version <= settings.newest_version;
        if may_lack_kernels && expanded.mentions_bfloat && may_rise(MslVersion::V3_1) {
            need = newer(need, Some((Feature::Bfloat, Some(input.position()))));
        }
        let version = need.as_ref().map_or(target.msl_version, |(it, _)| it.version());
        if version > target.msl_version && may_rise(version) {
            (target.msl_version, reason) = (version, need);
            continue;
        }

        let need = need.map(|(feature, position)| Need { feature, position });
        if let Some(need) = need.as_ref().filter(|_| version > settings.newest_version) {
            return Err(need.refusal());
        }
        target.msl_version = version.max(target.msl_version);
        file.check_constants(&unset)?;
        let (kernels, refusals) = file.finish(&expanded.headers, target, need)?;
        return Ok(Metal {
            kernels,
            warnings: [&expanded.warnings[..], &refusals].concat(),
            specialized,
        });
    }
}
