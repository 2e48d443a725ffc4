//! What cannot become MSL is refused with its reason.

use insta::assert_snapshot;
use mtlc_format::target::Target;
use mtlc_interface::validate;
use mtlc_spirv::Error;

use crate::fixture::{library, module, words};

fn refusal(fixture: &str) -> Error {
    library(&[module(fixture)], Target::default()).unwrap_err()
}

#[test]
fn invalid_modules() {
    assert_snapshot!(validate(words("%x = OpIAdd %u32 %u32_1 %f32_1")).unwrap_err(), @"
    invalid SPIR-V: Expected int scalar or vector type as operand: IAdd operand index 3
      %10 = OpIAdd %uint %uint_1 %float_1
    ");
    assert!(matches!(validate(Vec::new()), Err(Error::InvalidModule(_))));
}

#[test]
fn doubles() {
    assert_snapshot!(refusal("BUFFER x f64 0\nSTORE x 0 %f64_1"), @"unsupported type f64: Metal has no double precision; use f32");
}

#[test]
fn wide_atomics() {
    let fixture =
        "BUFFER x u64 0\n%p = POINTER x 0\n%old = OpAtomicIAdd %u64 %p %u32_1 %u32_0 %u64_1";
    assert_snapshot!(refusal(fixture), @"unsupported 64-bit atomic: Metal's atomics are 32 bits wide; use a 32-bit type");
}

#[test]
fn wide_subgroup_products() {
    assert_snapshot!(refusal("%x = OpGroupNonUniformIMul %u64 %u32_3 Reduce %u64_2"), @"unsupported subgroup product of 64-bit integers: Metal's SIMD-group functions take at most 32 bits; use shuffles");
}

#[test]
fn what_spirv_cross_refuses() {
    assert_snapshot!(refusal("%x = OpGroupNonUniformUMin %u32 %u32_3 InclusiveScan %u32_2"), @"unsupported SPIR-V: SPIRV-Cross refuses it: Metal doesn't support InclusiveScan for OpGroupNonUniformUMin.");
}

#[test]
fn instructions_of_other_capabilities() {
    let fixture = "OpCapability ShaderClockKHR
        OpExtension \"SPV_KHR_shader_clock\"
        %time = OpReadClockKHR %u64 %u32_3";
    assert_snapshot!(refusal(fixture), @"unsupported instruction OpReadClockKHR: it has no translation to MSL");
}

#[test]
fn other_instruction_sets() {
    let fixture = "OpExtension \"SPV_AMD_gcn_shader\"
        %amd = OpExtInstImport \"SPV_AMD_gcn_shader\"
        %time = OpExtInst %u64 %amd TimeAMD";
    assert_snapshot!(refusal(fixture), @"unsupported instruction set SPV_AMD_gcn_shader: only GLSL.std.450 has a translation to MSL");
}

#[test]
fn bindings_outside_the_abi() {
    assert_snapshot!(refusal("BUFFER x u32 16"), @"the kernel needs 17 buffers, and the limit is 16");
    assert!(matches!(refusal("BUFFER x u32 0 1"), Error::Bug(_)));
}
