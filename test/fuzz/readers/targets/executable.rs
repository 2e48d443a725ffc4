//! Executables: bare, after a header and in a `.vmfb`, as `inspect` shows them and a device loads
//! them.

#![no_main]

use libfuzzer_sys::fuzz_target;
use mtlc_commands::inspect;
use mtlc_format::{
    container::{self, Container, Found},
    executable::Executable,
    loader,
};
use mtlc_fuzz_readers::{conclude, refusal};
use mtlc_runtime::Program;

/// Translating more would take most of the time.
const MOST_MSL_BYTES: usize = 2000;

fuzz_target!(|bytes: &[u8]| conclude(check(bytes)));

fn check(bytes: &[u8]) -> Result<(), String> {
    let program = Program::from_bytes(bytes).map_err(refusal);
    let found = container::find_executables(bytes).map_err(refusal).inspect_err(|message| {
        assert_eq!(program.as_ref().err(), Some(message));
    })?;
    let mut end = 0;
    for each in &found {
        assert!(each.offset >= end);
        end = each.offset + each.size;
        check_one(each, &bytes[each.offset..end]);
    }
    inspect::text::render(&found, None);
    let json = inspect::json::render(&found, None);
    serde_json::from_str::<serde::de::IgnoredAny>(&json).expect("the report is JSON");

    let loads = |each: &Found| loader::violations(&each.executable, Container::Bare).is_empty();
    assert_eq!(program.is_ok(), found.iter().all(loads));
    program?;
    found.iter().try_for_each(|each| translate(&each.executable, bytes.len().is_multiple_of(8)))
}

fn check_one(Found { executable, container, .. }: &Found, bytes: &[u8]) {
    assert_eq!(Executable::from_bytes(bytes).as_ref(), Ok(executable));
    // Only padding, and what the schema does not know, can be cut off unnoticed.
    if let Ok(cut) = Executable::from_bytes(&bytes[..bytes.len() - 1]) {
        assert_eq!((&cut, *container), (executable, Container::Bare));
    }
    if let Ok(written) = executable.to_bytes(*container) {
        let mut sorted = executable.clone();
        sorted.source_files.sort_by(|a, b| a.path.cmp(&b.path));
        for info in sorted.pipelines.iter_mut().flat_map(|pipeline| &mut pipeline.debug_info) {
            info.stage_locations.sort_by(|a, b| a.0.cmp(&b.0));
        }
        assert_eq!(Executable::from_bytes(&written), Ok(sorted));
    }
}

fn translate(executable: &Executable, is_checked: bool) -> Result<(), String> {
    for (ordinal, library) in (0..).zip(&executable.libraries) {
        let pipelines = executable.pipelines.iter();
        let pipelines = Vec::from_iter(pipelines.filter(|each| each.library_ordinal == ordinal));
        if let Some(source) = library.source.as_ref().filter(|s| s.code.len() <= MOST_MSL_BYTES) {
            let translated =
                mtlc_cpu::translate(&source.code, 300, &pipelines, is_checked, !is_checked);
            translated.map_err(|rejection| refusal(rejection.message))?;
        }
    }
    Ok(())
}
