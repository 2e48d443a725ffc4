//! Entry point names.

use mtlc_format::target::Target;
use mtlc_interface::validate;
use mtlc_msl::{Library, entry_point_names};
use mtlc_shader::import::ReadyModule;

use crate::{device, fixture::module};

fn names(kernels: &[&str]) -> Vec<String> {
    entry_point_names(kernels).unwrap().iter().map(ToString::to_string).collect()
}

#[test]
fn legal_spellings_of_spirv_cross_are_kept() {
    assert_eq!(
        names(&["matmul", "a.b", "__x", "main", "abs", "3d", "spvX", "gr\u{f6}\u{df}e"]),
        ["matmul", "a_b", "_x", "main0", "_abs", "_d", "_RESERVED_IDENTIFIER_FIXUP_spvX", "gr_e"]
    );
}

#[test]
fn reserved_words_are_mended() {
    assert_eq!(
        names(&["new", "device", "float4", "packed_half3", "select", "simd_sum", "NULL", "_Bool"]),
        ["new_", "device_", "float4_", "packed_half3_", "select_", "simd_sum_", "NULL_", "k_Bool"]
    );
}

#[test]
fn names_that_only_resemble_reserved_words_are_kept() {
    let kernels = ["float5", "atomic_histogram", "simd_scan", "matrix_multiply", "integrate"];
    assert_eq!(names(&kernels), kernels);
}

#[test]
fn a_legal_name_wins_a_collision_wherever_it_stands() {
    assert_eq!(names(&["a.b", "a-b", "a_b", "a_b_1"]), ["a_b_2", "a_b_3", "a_b", "a_b_1"]);
    assert_eq!(names(&["main", "main0"]), ["main0_1", "main0"]);
    assert_eq!(names(&["new", "new_", "a.b", "a-b"]), ["new_1", "new_", "a_b", "a_b_1"]);
}

#[test]
fn a_numbered_name_is_legal_too() {
    assert_eq!(names(&["gl", "gl"]), ["gl", "_RESERVED_IDENTIFIER_FIXUP_gl_1"]);
    assert_eq!(names(&["METAL", "METAL"]), ["METAL", "k_METAL_1"]);
}

#[test]
fn names_without_letters_and_huge_names() {
    assert_eq!(names(&["", "\u{6838}", "\0"]), ["unnamed", "unnamed_1", "unnamed_2"]);
    let huge = "x".repeat(300_000);
    let cut = "x".repeat(200);
    assert_eq!(names(&[&huge, &(huge.clone() + "y")]), [cut.clone(), cut + "_1"]);
}

#[test]
fn awkward_names_compile_together() {
    let kernels = "new device constant thread operator float4 select complex main main0 kernel abs \
        a.b a_b __x _x 12 spv0_Arguments spvArguments gl_WorkGroupSize metal simd array vec mod \
        sampler INFINITY M_PI_F precise uint8_t size_t double goto half Struct_1 buffer_1 _1 as_type";
    // The module's own struct takes each id that a kernel's name could be mistaken for.
    let kernels = kernels.split_whitespace().map(str::to_owned);
    let names = entry_point_names(kernels.chain((2..20).map(|id| format!("Struct_{id}")))).unwrap();
    let mut library = Library::new(Target::default());
    for (index, name) in names.iter().enumerate() {
        library.add(&module(&format!("BUFFER out u32 0\nSTORE out 0 %u32_{index}")), name).unwrap();
    }
    let entry_points: Vec<&str> = names.iter().map(|name| name.as_str()).collect();
    let loaded = device::load(library.finish(), &entry_points, Target::default(), 1, 1, 0);
    for (index, name) in names.iter().enumerate() {
        assert_eq!(loaded.run(index, &[&[u32::MAX]], &[]), [[index as u32]], "{name}");
    }
}

#[test]
fn a_renamed_module_is_valid_and_carries_the_name() {
    let name = &entry_point_names(["a.much.longer.name"]).unwrap()[0];
    let renamed =
        module("BUFFER out u32 0\nSTORE out 0 %thread").with_entry_point(name.as_str()).unwrap();
    validate(renamed.words().to_vec()).unwrap();
    let ready = ReadyModule::new(renamed.words()).unwrap();
    assert_eq!(ready.entry_points().collect::<Vec<_>>(), ["a_much_longer_name"]);
    assert_eq!(renamed.to_bytes()[..4], [0x03, 0x02, 0x23, 0x07]);
}
