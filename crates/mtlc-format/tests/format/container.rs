use memchr::memmem;
use mtlc_format::{
    container::{Container, ReadError, find_executables},
    executable::{DebugInfo, Executable, FileLine, Library, MslSource, Pipeline, SourceFile},
};
use proptest::{collection::vec, option, prelude::*, sample::Index};

use crate::{fixed_cases, full_executable};

const CONTAINERS: [Container; 2] = [Container::Bare, Container::Iree];

fn bytes(container: Container) -> Vec<u8> {
    full_executable().to_bytes(container).unwrap()
}

fn error(bytes: &[u8]) -> String {
    find_executables(bytes).unwrap_err().to_string()
}

#[test]
fn every_field_survives_a_round_trip() {
    for container in CONTAINERS {
        for executable in [full_executable(), Executable::default()] {
            let bytes = executable.to_bytes(container).unwrap();
            assert_eq!(Executable::from_bytes(&bytes), Ok(executable));
            assert_eq!(find_executables(&bytes).unwrap()[0].container, container);
        }
    }
}

#[test]
fn the_header_precedes_the_bare_form() {
    let bare = bytes(Container::Bare);
    let size = (bare.len() as u64).to_le_bytes();
    assert_eq!(bytes(Container::Iree), [b"MTL1\0\0\0\0", &size[..], &[0; 48], &bare].concat());
}

#[test]
fn binaries_are_laid_out_as_strings() {
    // Only lengths that are a multiple of 4 have no padding to stand in for the zero.
    for length in 1..=8u8 {
        let mut executable = full_executable();
        executable.libraries[1].metallib = Some(vec![0xf1; length.into()]);
        executable.libraries[1].metallibsym = Some(vec![0xf2; length.into()]);
        let bytes = executable.to_bytes(Container::Bare).unwrap();
        for fill in [0xf1, 0xf2] {
            let string = [&[length, 0, 0, 0], &vec![fill; length.into()][..], &[0]].concat();
            assert!(memmem::find(&bytes, &string).is_some(), "{length} of {fill:x}");
        }
    }
}

#[test]
fn an_empty_name_falls_back_to_the_entry_point() {
    let mut executable = full_executable();
    executable.pipelines[0].name.clear();
    let read = Executable::from_bytes(&executable.to_bytes(Container::Bare).unwrap()).unwrap();
    assert_eq!(read.pipelines[0].name, "gr_e_k");
}

#[test]
fn files_and_stages_are_written_sorted() {
    let mut sorted = full_executable();
    sorted.source_files.push(SourceFile { path: "z".into(), content: Vec::new() });
    let mut reversed = sorted.clone();
    reversed.source_files.reverse();
    reversed.pipelines[0].debug_info.as_mut().unwrap().stage_locations.reverse();
    assert_eq!(Executable::from_bytes(&reversed.to_bytes(Container::Bare).unwrap()), Ok(sorted));
}

#[test]
fn a_module_gives_its_executables_and_not_those_that_they_embed() {
    let mut second = full_executable();
    second.source_files[0].content = bytes(Container::Iree);
    let first = bytes(Container::Iree);
    let start: &[u8] = b"\0\0\0\0\0\0\0\0IREE MTL1 in some other text";
    let module = [start, &first, b"gap", &second.to_bytes(Container::Iree).unwrap()].concat();

    let found = find_executables(&module).unwrap();
    let found: Vec<_> = found.into_iter().map(|found| (found.offset, found.executable)).collect();
    assert_eq!(found, [(start.len(), full_executable()), (start.len() + first.len() + 3, second)]);
    assert_eq!(Executable::from_bytes(&module), Err(ReadError::IreeModule));
    assert_eq!(error(start), "this IREE module holds no Metal executable");
}

#[test]
fn faults_are_named() {
    assert_eq!(error(b""), "the file is empty");
    assert_eq!(error(b"func.func @f"), "not an MTL1 executable: the identifier `MTL1` is missing");

    let mut iree = bytes(Container::Iree);
    let expected = format!("the executable is cut short: it needs {} bytes and has 99", iree.len());
    assert_eq!(error(&iree[..99]), expected);
    iree[4] = 2;
    assert_eq!(
        error(&iree),
        "the executable's header has version 2, and this mtlc reads only version 0"
    );

    let mut bare = bytes(Container::Bare);
    let code = memmem::find(&bare, b"kernel void").unwrap();
    bare[code] = 0xff;
    assert_eq!(error(&bare), "the executable is damaged: `libraries[1].source.code` is not UTF-8");
}

#[test]
fn a_cut_file_is_refused_unless_only_padding_is_lost() {
    for container in CONTAINERS {
        let bytes = bytes(container);
        for length in 0..bytes.len() {
            if let Ok(read) = Executable::from_bytes(&bytes[..length]) {
                assert!(container == Container::Bare && length + 4 > bytes.len());
                assert_eq!(read, full_executable());
            }
        }
    }
}

#[test]
fn no_altered_byte_causes_a_panic() {
    let original = bytes(Container::Iree);
    let mut refused = 0;
    for position in 0..original.len() {
        for flip in [0x01, 0x04, 0x80, 0xff] {
            let mut altered = original.clone();
            altered[position] ^= flip;
            refused += usize::from(Executable::from_bytes(&altered).is_err());
        }
    }
    assert!(refused > original.len());
}

/// A module in a ZIP archive, or without one, that holds these executables.
fn module(in_archive: bool, executables: &[Vec<u8>]) -> Vec<u8> {
    let flatbuffer = b"\x0c\0\0\0\0\0\0\0IREE\xff\xff\xff\xff";
    if !in_archive {
        return [&flatbuffer[..], &executables.concat()].concat();
    }
    let start = [&b"PK\x03\x04"[..], &[1; 26], b"module.fb", flatbuffer].concat();
    [&start[..], &executables.concat(), b"PK\x05\x06", &[0; 18]].concat()
}

#[test]
fn a_cut_module_does_not_pass_for_one_with_fewer_executables() {
    let executable = bytes(Container::Iree);
    let archive = module(true, &[executable.clone(), executable.clone()]);
    assert_eq!(find_executables(&archive).unwrap().len(), 2);
    for length in 39..archive.len() {
        assert_eq!(error(&archive[..length]), "this IREE module is cut short");
    }

    let flat = module(false, &[executable.clone(), executable.clone()]);
    assert_eq!(error(&flat[..14]), "this IREE module is cut short");
    for length in flat.len() - executable.len() + 4..flat.len() {
        assert!(error(&flat[..length]).starts_with("the executable is cut short"), "{length}");
    }
}

#[test]
fn an_executable_with_a_damaged_mark_is_not_passed_over() {
    for (position, fault) in [
        (1, "its header does not start with `MTL1`"),
        (69, "no MTL1 flatbuffer follows the header"),
    ] {
        let mut damaged = bytes(Container::Iree);
        damaged[position] ^= 1;
        let module = module(true, &[bytes(Container::Iree), damaged]);
        assert_eq!(error(&module), format!("the executable is damaged: {fault}"));
    }
}

prop_compose! {
    fn any_pipeline()(
        (name, entry_point) in (".{1,9}", "[a-z]{1,9}"),
        threadgroup_size in [1..=u32::MAX, 1..=8, 1..=8],
        (max_threads_per_threadgroup, threadgroup_size_aligned) in any::<(u32, bool)>(),
        constant_count in 0..=64u32,
        immutable_bindings in vec(any::<bool>(), 0..=16),
        place in option::of((".{0,9}", any::<i32>())),
    ) -> Pipeline {
        let debug_info = place.map(|(filename, line)| DebugInfo {
            name: name.clone(),
            stage_locations: vec![(entry_point.clone(), FileLine::default())],
            location: Some(FileLine { filename, line }),
        });
        Pipeline {
            name, entry_point, library_ordinal: 0, threadgroup_size, max_threads_per_threadgroup,
            threadgroup_size_aligned, constant_count, immutable_bindings, debug_info,
        }
    }
}

prop_compose! {
    fn any_executable()(
        pipelines in vec(any_pipeline(), 0..4),
        source in option::of((0..=196608u32, "[ -~]{1,40}")),
        metallib in vec(any::<u8>(), 1..40),
        metallibsym in option::of(vec(any::<u8>(), 0..9)),
        file in option::of((".{0,9}", vec(any::<u8>(), 0..9))),
    ) -> Executable {
        let source = source.map(|(version, code)| MslSource { version, code });
        Executable {
            pipelines,
            libraries: vec![Library { source, metallib: Some(metallib), metallibsym }],
            source_files: Vec::from_iter(file.map(|(path, content)| SourceFile { path, content })),
        }
    }
}

proptest! {
    #![proptest_config(fixed_cases(256))]

    #[test]
    fn any_executable_reads_back_from_every_form(
        executables in vec(any_executable(), 1..4),
        in_archive: bool,
    ) {
        let bare = executables[0].to_bytes(Container::Bare).unwrap();
        prop_assert_eq!(&Executable::from_bytes(&bare).unwrap(), &executables[0]);
        let parts = Vec::from_iter(executables.iter().map(|e| e.to_bytes(Container::Iree).unwrap()));
        let found = find_executables(&module(in_archive, &parts)).unwrap();
        prop_assert_eq!(Vec::from_iter(found.into_iter().map(|found| found.executable)), executables);
    }

    #[test]
    fn a_cut_executable_is_refused_or_has_lost_nothing(executable in any_executable(), cut: Index) {
        for container in CONTAINERS {
            let bytes = executable.to_bytes(container).unwrap();
            if let Ok(read) = Executable::from_bytes(&bytes[..cut.index(bytes.len())]) {
                prop_assert_eq!((&read, container), (&executable, Container::Bare));
            }
        }
    }
}
