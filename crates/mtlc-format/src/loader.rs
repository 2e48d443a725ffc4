//! The rules by which MTL1's loader accepts an executable.

use crate::{
    executable::{Executable, Library, Pipeline},
    target::{Container, MAX_BINDINGS, MAX_CONSTANTS, MslVersion},
};

/// The newest MSL source that IREE's loader accepts, even beside a metallib.
pub const NEWEST_IREE_SOURCE: MslVersion = MslVersion::V3_0;

/// A broken rule.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    #[error("kernel `{kernel}` has {count} bindings, and the limit is {MAX_BINDINGS}")]
    TooManyBindings { kernel: String, count: usize },
    #[error("kernel `{kernel}` has {count} constants, and the limit is {MAX_CONSTANTS}")]
    TooManyConstants { kernel: String, count: u32 },
    #[error("kernel `{kernel}` has no threadgroup size, or a zero in it")]
    NoThreadgroupSize { kernel: String },
    #[error("kernel `{kernel}` has no entry point")]
    NoEntryPoint { kernel: String },
    #[error("the entry point of kernel `{kernel}` is not ASCII")]
    EntryPointNotAscii { kernel: String },
    #[error("kernel `{kernel}` is in library {ordinal}, which does not exist")]
    NoSuchLibrary { kernel: String, ordinal: u32 },
    #[error("library {library} has neither source nor a metallib")]
    NoCode { library: usize },
    #[error("the source of library {library} is empty")]
    EmptySource { library: usize },
    #[error("the source of library {library} is not ASCII")]
    SourceNotAscii { library: usize },
    #[error(
        "the source of library {library} is MSL {}.{}, and IREE's loader takes none above \
         {NEWEST_IREE_SOURCE}; such a library must carry a metallib and no source",
        version >> 16,
        version & 0xffff
    )]
    SourceTooNew { library: usize, version: u32 },
}

/// Every rule that `executable` breaks. The bound on the source's version applies to
/// [`Container::Iree`] only, since it is IREE's and not Metal's.
pub fn violations(executable: &Executable, container: Container) -> Vec<Violation> {
    let mut found = Vec::new();
    for pipeline in &executable.pipelines {
        check_pipeline(pipeline, executable.libraries.len(), &mut found);
    }
    for (ordinal, library) in executable.libraries.iter().enumerate() {
        check_library(library, ordinal, container, &mut found);
    }
    found
}

fn check_pipeline(pipeline: &Pipeline, library_count: usize, found: &mut Vec<Violation>) {
    let kernel = || pipeline.name.clone();
    let count = pipeline.immutable_bindings.len();
    if count > MAX_BINDINGS {
        found.push(Violation::TooManyBindings { kernel: kernel(), count });
    }
    let count = pipeline.constant_count;
    if count as usize > MAX_CONSTANTS {
        found.push(Violation::TooManyConstants { kernel: kernel(), count });
    }
    if pipeline.threadgroup_size.contains(&0) {
        found.push(Violation::NoThreadgroupSize { kernel: kernel() });
    }
    if pipeline.entry_point.is_empty() {
        found.push(Violation::NoEntryPoint { kernel: kernel() });
    }
    // The loader decodes text in the system's default C encoding, which need not be UTF-8.
    if !pipeline.entry_point.is_ascii() {
        found.push(Violation::EntryPointNotAscii { kernel: kernel() });
    }
    let ordinal = pipeline.library_ordinal;
    if ordinal as usize >= library_count {
        found.push(Violation::NoSuchLibrary { kernel: kernel(), ordinal });
    }
}

fn check_library(def: &Library, library: usize, container: Container, found: &mut Vec<Violation>) {
    let Some(source) = &def.source else {
        if def.metallib.as_ref().is_none_or(Vec::is_empty) {
            found.push(Violation::NoCode { library });
        }
        return;
    };
    if source.code.is_empty() {
        found.push(Violation::EmptySource { library });
    }
    if !source.code.is_ascii() {
        found.push(Violation::SourceNotAscii { library });
    }
    if container == Container::Iree && source.version > NEWEST_IREE_SOURCE.code() {
        found.push(Violation::SourceTooNew { library, version: source.version });
    }
}
