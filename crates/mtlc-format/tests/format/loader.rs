use mtlc_format::{
    container::{Container, WriteError},
    executable::{Executable, MslSource},
    loader::violations,
};

use crate::full_executable;

/// Checks what is reported after `change`, and that only a clean executable can be written.
#[track_caller]
fn check(container: Container, change: impl FnOnce(&mut Executable), expected: &[&str]) {
    let mut executable = full_executable();
    executable.pipelines[0].name = "k".into();
    change(&mut executable);
    let found = violations(&executable, container);
    assert_eq!(found.iter().map(ToString::to_string).collect::<Vec<_>>(), expected);
    let first = found.into_iter().next().map(WriteError::Unloadable);
    assert_eq!(executable.to_bytes(container).err(), first);
}

fn source(executable: &mut Executable) -> &mut MslSource {
    executable.libraries[1].source.as_mut().unwrap()
}

#[test]
fn counts_are_bounded() {
    check(Container::Iree, |e| e.pipelines[0].immutable_bindings = vec![true; 16], &[]);
    check(
        Container::Bare,
        |e| e.pipelines[0].immutable_bindings = vec![true; 17],
        &["kernel `k` has 17 bindings, and the limit is 16"],
    );
    check(Container::Iree, |e| e.pipelines[0].constant_count = 64, &[]);
    check(
        Container::Bare,
        |e| e.pipelines[0].constant_count = 65,
        &["kernel `k` has 65 constants, and the limit is 64"],
    );
}

#[test]
fn a_pipeline_needs_a_size_an_entry_point_and_a_library() {
    check(
        Container::Bare,
        |e| {
            e.pipelines[0].threadgroup_size[2] = 0;
            e.pipelines[0].entry_point.clear();
            e.pipelines[0].library_ordinal = 2;
        },
        &[
            "kernel `k` has no threadgroup size, or a zero in it",
            "kernel `k` has no entry point",
            "kernel `k` is in library 2, which does not exist",
        ],
    );
}

#[test]
fn a_library_needs_code() {
    let no_code = ["library 0 has neither source nor a metallib"];
    check(Container::Bare, |e| e.libraries[0].metallib = None, &no_code);
    check(Container::Bare, |e| e.libraries[0].metallib = Some(Vec::new()), &no_code);
    check(Container::Bare, |e| source(e).code.clear(), &["the source of library 1 is empty"]);
}

#[test]
fn text_that_the_loader_decodes_is_ascii() {
    check(
        Container::Bare,
        |e| {
            e.pipelines[0].entry_point.push('é');
            source(e).code.push('é');
        },
        &["the entry point of kernel `k` is not ASCII", "the source of library 1 is not ASCII"],
    );
}

#[test]
fn only_iree_refuses_new_source_even_beside_a_metallib() {
    check(Container::Bare, |e| source(e).version = 196609, &[]);
    check(
        Container::Iree,
        |e| source(e).version = 196609,
        &["the source of library 1 is MSL 3.1, and IREE's loader takes none above 3.0; \
           such a library must carry a metallib and no source"],
    );
}
