//! Asks clang whether MSL compiles, without making code of it.

use mtlc_format::executable::MslSource;
use mtlc_support::{clang, cleanup::TempFolder};

use crate::{
    CpuOptions, Error,
    clang::{Failure, Job},
    library, source,
};

/// The [`Error::Msl`] for which the CPU device would refuse `msl`. There is none if the device has no
/// clang that works.
pub fn find_msl_error(msl: &MslSource) -> Option<Error> {
    let (clang, version) = (clang::find().ok()?, library::metal_version(msl));
    let check = |code: &str| {
        let translation =
            source::translate(code, version, &[], false, false).map_err(Failure::Rejected)?;
        let folder = TempFolder::new("mtlc-cpu-");
        let folder =
            folder.map_err(|source| Error::io("write in", &std::env::temp_dir(), source))?;
        Job::new(&clang, &translation, version, &CpuOptions::default()).parse(folder.path())
    };
    let Err(Failure::Rejected(rejection)) = check(&msl.code) else { return None };
    check("#include <metal_stdlib>\n").ok()?;
    Some(library::rejected(msl, 0, rejection))
}
