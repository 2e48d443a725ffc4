//! Asks clang whether MSL compiles, without making code of it.

use std::path::PathBuf;

use mtlc_format::executable::MslSource;
use mtlc_support::{clang, cleanup::TempFolder};

use crate::{
    CpuOptions, Error,
    clang::{Failure, Job},
    library,
    source::{self, Translation},
};

/// The [`Error::Msl`] for which the CPU device would refuse `msl`. There is none if the device has no
/// clang that works.
pub fn find_msl_error(msl: &MslSource) -> Option<Error> {
    let dialect = Dialect::new(library::metal_version(msl)).ok()?;
    let check = |code: &str| {
        let translation = source::translate(code, dialect.version, &[], false, false);
        dialect.parse(&translation.map_err(Failure::Rejected)?, &["-fsyntax-only"])
    };
    let Err(Failure::Rejected(rejection)) = check(&msl.code) else { return None };
    check("#include <metal_stdlib>\n").ok()?;
    Some(library::rejected(&msl.code, 0, rejection))
}

/// One version of MSL, as the CPU device's clang reads it.
pub struct Dialect {
    clang: PathBuf,
    version: u32,
}

impl Dialect {
    /// `version` is the value of `__METAL_VERSION__`.
    pub fn new(version: u32) -> Result<Self, Error> {
        Ok(Self { clang: clang::find().map_err(Error::NoClang)?, version })
    }

    /// What clang prints for hand-written `code`, given `arguments`.
    pub fn probe(&self, code: &str, arguments: &[&str]) -> Result<String, Error> {
        let translation = source::hand_written::translate(code, &[], false);
        let printed =
            translation.map_err(Failure::Rejected).and_then(|it| self.parse(&it, arguments));
        printed.map_err(|failure| match failure {
            Failure::Rejected(rejection) => library::rejected(code, 0, rejection),
            Failure::Other(error) => error,
        })
    }

    fn parse(&self, translation: &Translation, arguments: &[&str]) -> Result<String, Failure> {
        let folder = TempFolder::new("mtlc-cpu-");
        let folder =
            folder.map_err(|source| Error::io("write in", &std::env::temp_dir(), source))?;
        let job = Job::new(&self.clang, translation, self.version, &CpuOptions::default());
        job.parse(folder.path(), arguments)
    }
}
