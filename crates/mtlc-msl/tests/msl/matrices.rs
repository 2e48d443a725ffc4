//! Cooperative matrices, in each place where SPIR-V lets one be.

use mtlc_format::target::MslVersion;
use mtlc_interface::validate;
use mtlc_spirv::Error;

use crate::{
    device::{floats, load},
    fixture::{assemble, expand, library, version},
};

const HEAD: &str = r#"OpCapability CooperativeMatrixKHR
    OpCapability VulkanMemoryModel
    OpExtension "SPV_KHR_cooperative_matrix"
    OpExtension "SPV_KHR_vulkan_memory_model"
    OpExecutionMode %main LocalSize 32 1 1
    BUFFER out f32 0
    BUFFER in v4f32 1
    %acc = OpTypeCooperativeMatrixKHR %f32 %u32_3 %u32_8 %u32_8 %u32_2
    %source = POINTER in 0
    %x = OpCooperativeMatrixLoadKHR %acc %source %u32_0 %u32_2"#;
const TAIL: &str = "%target = POINTER out 0
    OpCooperativeMatrixStoreKHR %target %result %u32_0 %u32_8";

fn translate(fixture: &str) -> Result<String, Error> {
    let text = expand(fixture).replace("Logical GLSL450", "Logical Vulkan");
    library(&[validate(assemble(&text)).unwrap()], version(MslVersion::V3_1))
}

/// `code` makes `%result` of `%x`, whose elements count from 0 by rows.
fn check(code: &str, element: impl Fn(f32, f32) -> f32) {
    let code = translate(&format!("{HEAD}\n{code}\n{TAIL}")).unwrap();
    let matrix = |element: &dyn Fn(f32, f32) -> f32| {
        floats(&(0..64u8).map(|i| element((i / 8).into(), (i % 8).into())).collect::<Vec<_>>())
    };
    let kernel = load(code, &["k0"], version(MslVersion::V3_1), 32, 2, 0);
    assert_eq!(kernel.run(0, &[&[0; 64], &matrix(&x)], &[])[0], matrix(&element));
}

fn x(row: f32, column: f32) -> f32 {
    8.0 * row + column
}

#[test]
fn a_constant_fills_its_matrix() {
    check("%result = OpConstantComposite %acc %f32_1", |_, _| 1.0);
}

#[test]
fn a_load_from_vectors_that_are_only_read() {
    check("%result = OpCooperativeMatrixLoadKHR %acc %source %u32_1 %u32_2", |r, c| x(c, r));
}

#[test]
fn arrays_structs_and_elements() {
    let code = "%pair = OpTypeArray %acc %u32_2
        %record = OpTypeStruct %u32 %pair
        %zero = OpConstantNull %record
        %held = OpVariable %Function_record Function %zero
        %length = OpCooperativeMatrixLengthKHR %u32 %acc
        %last = OpISub %u32 %length %u32_1
        %second = OpAccessChain %Function_acc %held %u32_1 %last
        OpStore %second %x
        %element = OpAccessChain %Function_f32 %held %u32_1 %u32_1 %last
        %old = OpLoad %f32 %element
        %new = OpFAdd %f32 %old %f32_1
        OpStore %element %new
        %whole = OpLoad %record %held
        %other = OpCompositeExtract %f32 %whole 1 1 0
        %raised = OpFAdd %f32 %other %f32_1
        %changed = OpCompositeInsert %record %raised %whole 1 1 0
        %none = OpCompositeExtract %acc %changed 1 0
        %both = OpCompositeExtract %acc %changed 1 1
        %result = OpFAdd %acc %none %both";
    check(code, |r, c| x(r, c) + 1.0);
}

#[test]
fn arithmetic_conversions_calls_and_products() {
    let code = "%a = OpTypeCooperativeMatrixKHR %f16 %u32_3 %u32_8 %u32_8 %u32_0
        %b = OpTypeCooperativeMatrixKHR %f16 %u32_3 %u32_8 %u32_8 %u32_1
        %wide = OpTypeCooperativeMatrixKHR %f32 %u32_3 %u32_8 %u32_8 %u32_0
        %signature = OpTypeFunction %acc %acc
        %halve = OpFunction %acc None %signature
        %given = OpFunctionParameter %acc
        %start = OpLabel
        %twos = OpCompositeConstruct %acc %f32_2
        %half = OpFDiv %acc %given %twos
        OpReturnValue %half
        OpFunctionEnd
        %threes = OpConstantComposite %b %f16_3
        %rows = OpCooperativeMatrixLoadKHR %wide %source %u32_0 %u32_2
        %narrow = OpFConvert %a %rows
        %scaled = OpMatrixTimesScalar %acc %x %f32_6
        %negated = OpFNegate %acc %scaled
        %addend = OpFunctionCall %acc %halve %negated
        %result = OpCooperativeMatrixMulAddKHR %acc %narrow %threes %addend";
    check(code, |r, c| 3.0 * (64.0 * r + 28.0) - 3.0 * x(r, c));
}

#[test]
fn what_metal_lacks_is_refused() {
    let refusal = |fixture: String| translate(&fixture).unwrap_err().to_string();
    for (fixture, reason) in [
        (HEAD.replace("%u32_8 %u32_8", "%u32_16 %u32_16"), "Metal's are 8x8 floats"),
        (HEAD.replace("KHR %f32", "KHR %i32"), "Metal's are 8x8 floats"),
        (HEAD.replace("LocalSize 32", "LocalSize 8"), "in a partial subgroup"),
    ] {
        assert!(refusal(fixture).contains(reason), "{reason}");
    }
}
