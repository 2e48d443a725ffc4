//! NumPy files, outputs, weights and the cache.

use std::{fs, os::unix::fs::MetadataExt};

use mtlc_format::{element::ElementType, target::Container};

use crate::fixture::{Folder, constants, identity};

fn npy(descriptor: &str, fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header =
        format!("{{'descr': '{descriptor}', 'fortran_order': {order}, 'shape': {shape}, }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), data].concat()
}

fn identities() -> Folder {
    Folder::with_functions(
        ElementType::ALL.iter().copied().map(|element| identity(element, 2)).collect(),
    )
}

#[test]
fn numpy_files_are_read_in_any_order_and_written_back() {
    let folder = identities();
    for (file, element, printed) in [
        (npy("|u1", true, "(2, 3)", &[1, 4, 2, 5, 3, 255]), "i8", "2x3xi8=1,2,3,4,5,-1"),
        (npy(">i2", false, "(1, 2)", &[1, 0, 0, 2]), "i16", "1x2xi16=256,2"),
        (npy("|b1", false, "(2, 1)", &[0, 1]), "i1", "2x1xi1=0,1"),
        (npy("<f2", false, "(1, 1)", &[0, 0x3e]), "f16", "1x1xf16=1.5"),
        (npy("<V2", false, "(1, 1)", &[0xc0, 0x3f]), "bf16", "1x1xbf16=1.5"),
        (npy("<i8", false, "(1, 1)", &(-3i64).to_le_bytes()), "index", "1x1xindex=-3"),
        (npy("<f4", true, "(0, 3)", &[]), "f32", "0x3xf32="),
    ] {
        folder.write("in.npy", &file);
        folder.check(&format!("--function {element} --input in.npy --output out.npy"), 0, "");
        for name in ["in.npy", "out.npy"] {
            folder.check(
                &format!("--function {element} --input {name}"),
                0,
                &format!("{printed}\n"),
            );
        }
    }
}

#[test]
fn unsuitable_numpy_files() {
    let folder = identities();
    for (file, message) in [
        (
            npy("<f8", false, "(1, 1)", &[0; 8]),
            "input 0 of `index`: expected ?x?xindex, got 1x1xf64",
        ),
        (
            npy("<i8", false, "(1, 1)", &(1i64 << 32).to_le_bytes()),
            "input 0 of `index`: 4294967296 does not fit in a 32-bit index",
        ),
        (
            npy("<i4", false, "(1, 2)", &[0; 7]),
            "input 0: cannot read in.npy: it is cut short: 7 of 8 bytes of data are there",
        ),
        (
            npy("<c8", false, "()", &[0; 8]),
            "input 0: cannot read in.npy: its type is `<c8`; expected bool, an integer, float16, float32 or float64",
        ),
    ] {
        folder.write("in.npy", &file);
        folder.check("--function index --input in.npy", 1, message);
    }
}

#[test]
fn outputs_appear_together_or_not_at_all() {
    let folder = Folder::with_functions(vec![constants()]);
    folder.write("first.npy", b"earlier");
    let output = folder.command("--output first.npy --output missing/second.npy").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(folder.read("first.npy"), b"earlier");

    folder.check("--output first.npy --output second.npy", 0, "");
    assert!(folder.read("first.npy").ends_with(b"\n\x05\x06"));
    assert!(folder.read("second.npy").ends_with(b"\n\x07"));
}

#[test]
fn weights_must_belong_to_the_executable() {
    let folder = Folder::with_functions(vec![constants()]);
    let check = |weights: &[u8], problem: &str| {
        folder.write("a.mtl1.safetensors", weights);
        folder.check("", 1, &format!("a.mtl1.safetensors: these weights {problem}; compile again"));
    };
    let mut weights = folder.read("a.mtl1.safetensors");
    for length in [0, 5, 20, weights.len() - 1] {
        check(&weights[..length], "are cut short or damaged, or belong to another executable");
    }
    *weights.last_mut().unwrap() += 1;
    check(&weights, "belong to another executable, or were altered");
}

#[test]
fn a_cached_library_is_reused_and_a_damaged_one_replaced() {
    let folder = Folder::new(Container::Bare);
    let run = || {
        folder.check(
            "--input 2xf32=3 --input f32=2 --input 2xf32=0 --threadgroups 1",
            0,
            "2xf32=6,6\n",
        )
    };
    run();
    let cache =
        if cfg!(target_os = "macos") { "Library/Caches/mtlc/cpu" } else { "cache/mtlc/cpu" };
    let mut entries = fs::read_dir(folder.path(cache)).unwrap().map(|entry| entry.unwrap().path());
    let library = entries.find(|path| path.extension().is_some_and(|it| it == "so")).unwrap();
    // A library that is compiled again is a new file.
    let written = || fs::metadata(&library).unwrap().ino();
    let (first, whole) = (written(), fs::read(&library).unwrap());
    run();
    assert_eq!(written(), first);

    fs::write(&library, &whole[..whole.len() / 3]).unwrap();
    run();
    assert_eq!(fs::read(&library).unwrap(), whole);
}
