//! Choosing what runs, where and for how long.

use mtlc_format::{element::ElementType, target::Container};

use crate::fixture::{Folder, constants, identity};

const INPUTS: &str = "--input 4xf32=1,2,3,4 --input f32=0.5 --input 4xf32=-1";

#[test]
fn a_kernel_prints_its_writable_buffers() {
    for folder in [
        Folder::new(Container::Bare),
        Folder::new(Container::Iree),
        Folder::with_functions(vec![constants()]),
    ] {
        folder.check(&format!("{INPUTS} --global-size 4"), 0, "4xf32=0.5,1,1.5,2\n");
        folder.check(&format!("{INPUTS} --threadgroups 1,1"), 0, "4xf32=0.5,1,-1,-1\n");
    }
}

#[test]
fn a_kernel_needs_whole_threadgroups_and_all_its_inputs() {
    let folder = Folder::new(Container::Bare);
    folder.check(
        INPUTS,
        2,
        "kernel `scale` needs --threadgroups or --global-size
  functions are in the manifest, FILE.json, and this executable has none beside it",
    );
    folder.check(
        &format!("{INPUTS} --global-size 3"),
        1,
        "kernel `scale`: the global size [3, 1, 1] is not a multiple of the threadgroup size \
         [2, 1, 1], and only whole threadgroups run",
    );
    folder.check(
        "--threadgroups 1 --input i64=1",
        1,
        "kernel `scale` has no manifest; it takes 2 arrays and 1 words of scalars, and was given 0 and 2",
    );
}

#[test]
fn the_only_function_needs_no_name() {
    Folder::with_functions(vec![constants()]).check("", 0, "2xi8=5,6\ni8=7\n");

    let folder = Folder::with_functions(vec![constants(), identity(ElementType::I8, 0)]);
    let names = "\n  functions: constants, i8\n  kernels: scale";
    folder.check("", 2, &format!("choose what to run with --function{names}"));
    folder.check("--function g", 1, &format!("there is no function or kernel `g`{names}"));
    folder.check(
        "--function i8 --threadgroups 1",
        2,
        "`i8` is a function, which chooses its own grids; leave out --threadgroups and --global-size",
    );
}

#[test]
fn faults_and_timeouts_end_with_status_1() {
    let folder = Folder::new(Container::Bare);
    folder.check(
        "--input 8xf32=1 --input f32=1 --input 16xf32=0 --threadgroups 5",
        1,
        "kernel `scale` faulted in threadgroup [4, 0, 0]: \
         it accessed byte 32 of binding 0, which has 32 bytes",
    );
    folder.check(
        "--input 4xf32=1 --input f32=0 --input 4xf32=0 --threadgroups 2 --timeout 0.05",
        1,
        "`scale` was still running at the timeout, and was stopped",
    );
}

#[test]
fn the_mode_and_the_device_are_chosen() {
    let folder = Folder::new(Container::Bare);
    let flags = "--input 2xf32=2e-38 --input f32=0.5 --input 2xf32=1 --threadgroups 1";
    folder.check(&format!("{flags} --device cpu"), 0, "2xf32=1e-38,1e-38\n");
    folder.check(&format!("{flags} --cpu-mode harsh"), 0, "2xf32=0,0\n");
    #[cfg(not(target_vendor = "apple"))]
    folder.check(
        &format!("{flags} --device metal"),
        1,
        "there is no Metal device: only Apple's systems have one; use the device `cpu`",
    );
}

#[test]
fn a_missing_clang_names_the_command_that_installs_it() {
    let folder = Folder::new(Container::Bare);
    let output = folder
        .command(&format!("{INPUTS} --threadgroups 1"))
        .env("MTLC_CLANG", "./none")
        .output()
        .unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(
        message.contains("MTLC_CLANG is `./none`, which is not a program; install it with `"),
        "{message}"
    );
    assert_eq!(output.status.code(), Some(1));
}
