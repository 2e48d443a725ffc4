//! Tests of the file formats, through the crate's public API.

mod container;
mod entry;
mod frames;
mod loader;
mod manifest;

use mtlc_format::executable::{
    DebugInfo, Executable, FileLine, Library, MslSource, Pipeline, SourceFile,
};
use proptest::test_runner::{Config, RngSeed};

/// Every run of a property test tries the same cases.
fn fixed_cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// An executable in which every field has a value of its own.
fn full_executable() -> Executable {
    let place = |filename: &str, line| FileLine { filename: filename.into(), line };
    Executable {
        pipelines: vec![Pipeline {
            name: "größe.k".into(),
            entry_point: "gr_e_k".into(),
            library_ordinal: 1,
            threadgroup_size: [8, 4, 2],
            max_threads_per_threadgroup: 64,
            threadgroup_size_aligned: true,
            constant_count: 5,
            immutable_bindings: vec![true, false, true],
            debug_info: Some(DebugInfo {
                name: "debug name".into(),
                location: Some(place("k.mlir", 7)),
                stage_locations: vec![("a".into(), place("a", 1)), ("b".into(), place("b", 2))],
            }),
        }],
        libraries: vec![
            Library { metallib: Some(vec![1]), ..Library::default() },
            Library {
                source: Some(MslSource { version: 196608, code: "kernel void gr_e_k() {}".into() }),
                metallib: Some(b"MTLB\xff\x00\xfe\x80".to_vec()),
                metallibsym: Some(b"SYM\xc0\x00\xc1".to_vec()),
            },
        ],
        source_files: vec![SourceFile { path: "k.mlir".into(), content: b"\xe9\n".to_vec() }],
    }
}
