//! The kernel ABI, and kernels merged into one text.

use insta::assert_snapshot;
use mtlc_format::target::{Platform, Target};
use mtlc_msl::{Library, entry_point_names};
use mtlc_spirv::Error;

use crate::{
    device::{self, floats, run},
    fixture::{fast, library, module, msl},
};

const SCALE: &str = "
    BUFFER x f32 0
    BUFFER unused f32 1
    BUFFER y f32 3
    OpDecorate %constants Block
    OpMemberDecorate %constants 0 Offset 0
    %constants = OpTypeStruct %u32
    %push = OpVariable %PushConstant_constants PushConstant
    %p = OpAccessChain %PushConstant_u32 %push %u32_0
    %bits = OpLoad %u32 %p
    %scale = OpBitcast %f32 %bits
    %a = LOAD x %thread
    %b = OpFMul %f32 %a %scale
    %c = OpExtInst %f32 %glsl Sqrt %b
    STORE y %thread %c";

/// A kernel with one of everything that SPIRV-Cross declares at global scope.
fn with_globals(first: u32) -> String {
    format!(
        "BUFFER out u32 0
        OpName %pair \"new\"
        OpMemberName %pair 0 \"operator\"
        OpMemberName %pair 1 \"M_PI\"
        OpName %helper \"complex(u1;\"
        OpName %out \"device\"
        OpName %argument \"\u{e9}t\u{e9}\"
        OpDecorate %size BuiltIn WorkgroupSize
        %size = OpConstantComposite %v3u32 %u32_1 %u32_1 %u32_1
        %pair = OpTypeStruct %u32 %u32
        %row = OpTypeArray %u32 %u32_2
        %grid = OpTypeArray %row %u32_2
        %zeros = OpConstantNull %grid
        %table = OpConstantComposite %row %u32_{first} %u32_50
        %unary = OpTypeFunction %u32 %u32
        %helper = OpFunction %u32 None %unary
        %argument = OpFunctionParameter %u32
        %start = OpLabel
        %local = OpVariable %Function_row Function %table
        %cells = OpVariable %Function_grid Function %zeros
        %p = OpAccessChain %Function_u32 %local %argument
        %q = OpAccessChain %Function_u32 %cells %argument %argument
        %entry_value = OpLoad %u32 %p
        %zero = OpLoad %u32 %q
        %nothing = OpUndef %pair
        %filled = OpCompositeInsert %pair %entry_value %nothing 0
        %value = OpCompositeExtract %u32 %filled 0
        %sum = OpIAdd %u32 %value %zero
        %lowest = OpExtInst %u32 %glsl FindILsb %sum
        OpReturnValue %lowest
        OpFunctionEnd
        %index_in = LOAD out 0
        %result = OpFunctionCall %u32 %helper %index_in
        STORE out 0 %result"
    )
}

#[test]
fn every_binding_has_its_id_and_constants_are_at_three() {
    let text = msl(SCALE, Target::default());
    assert_snapshot!(text);
    let loaded = device::load(text, &["k0"], Target::default(), 1, 4, 1);
    let buffers = loaded.run(0, &[&floats(&[2.0]), &[1], &[2], &[3]], &[8f32.to_bits()]);
    assert_eq!(buffers, [floats(&[2.0]), vec![1], vec![2], floats(&[4.0])]);
}

#[test]
fn fast_math_has_no_pragmas_and_no_precise_functions() {
    let text = msl(SCALE, fast());
    assert!(
        text.contains("sqrt(") && !text.contains("precise") && !text.contains("METAL"),
        "{text}"
    );
}

#[test]
fn a_kernel_without_buffers_still_has_an_argument_buffer() {
    let text = msl("", fast());
    assert_snapshot!(text);
    let loaded = device::load(text, &["k0"], fast(), 1, 1, 0);
    assert_eq!(loaded.run(0, &[&[7]], &[]), [[7]]);
}

#[test]
fn kernels_share_templates_and_nothing_else() {
    let modules = [module(&with_globals(4)), module(&with_globals(64))];
    let text = library(&modules, Target::default()).unwrap();
    assert_eq!(text, library(&modules, Target::default()).unwrap());
    assert_eq!(text.matches("#include <metal_stdlib>").count(), 1);
    assert_eq!(text.matches("struct spvUnsafeArray").count(), 1);
    assert!(text.is_ascii());
    assert_snapshot!(text[text.find("// Implementation").unwrap()..]);
    let loaded = device::load(text, &["k0", "k1"], Target::default(), 1, 1, 0);
    assert_eq!([loaded.run(0, &[&[0]], &[]), loaded.run(1, &[&[0]], &[])], [[[2]], [[6]]]);
}

#[test]
fn views_of_one_binding_see_each_other() {
    let fixture = "
        BUFFER wide v4f32 0
        BUFFER single f32 0
        BUFFER bits u32 0
        BUFFER bytes u8 0
        BUFFER out u32 1
        OpDecorate %single Restrict
        %before = LOAD bits 1
        STORE single 1 %f32_2
        %after = LOAD bits 1
        STORE bytes 8 %u8_7
        %all = LOAD wide 0
        %all_bits = OpBitcast %v4u32 %all
        %third = OpCompositeExtract %u32 %all_bits 2
        STORE out 0 %before
        STORE out 1 %after
        STORE out 2 %third";
    assert_snapshot!(msl(fixture, fast()));
    let buffers = run(fixture, Target::default(), 1, &[&[0, 5, 0x100, 0], &[0; 3]]);
    assert_eq!(buffers[1], [5, 2f32.to_bits(), 0x107]);
}

#[test]
fn read_only_buffers_are_const_in_helpers_too() {
    let fixture = "
        BUFFER x u32 0
        BUFFER passed u32 1
        BUFFER y u32 2
        %store_type = OpTypeFunction %void %StorageBuffer_u32
        %copy = OpFunction %void None %store_type
        %destination = OpFunctionParameter %StorageBuffer_u32
        %start = OpLabel
        %value = LOAD x 0
        OpStore %destination %value
        OpReturn
        OpFunctionEnd
        %p = POINTER y 1
        %call = OpFunctionCall %void %copy %p";
    let text = msl(fixture, Target::default());
    assert_eq!(text.matches("const device").count(), 4, "{text}");
    assert_eq!(run(fixture, Target::default(), 1, &[&[9], &[0], &[0, 0]])[2], [0, 9]);
}

#[test]
fn structs_keep_their_layout() {
    let fixture = "
        OpDecorate %particles ArrayStride 32
        OpMemberDecorate %particle 0 Offset 0
        OpMemberDecorate %particle 1 Offset 12
        OpMemberDecorate %particle 2 Offset 20
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        OpDecorate %data DescriptorSet 0
        OpDecorate %data Binding 0
        %particle = OpTypeStruct %v3f32 %f32 %f32
        %particles = OpTypeRuntimeArray %particle
        %block = OpTypeStruct %particles
        %data = OpVariable %StorageBuffer_block StorageBuffer
        %p = OpAccessChain %StorageBuffer_v3f32 %data %u32_0 %u32_1 %u32_0
        %q = OpAccessChain %StorageBuffer_f32 %data %u32_0 %u32_1 %u32_2
        %position = OpLoad %v3f32 %p
        %scale = OpLoad %f32 %q
        %scaled = OpVectorTimesScalar %v3f32 %position %scale
        OpStore %p %scaled";
    let mut values: Vec<f32> = (0..16u8).map(f32::from).collect();
    let buffers = run(fixture, Target::default(), 1, &[&floats(&values)]);
    values[8..11].copy_from_slice(&[104.0, 117.0, 130.0]);
    assert_eq!(buffers[0], floats(&values));
}

#[test]
fn subgroups_are_simd_groups_on_ios() {
    let fixture = "BUFFER out u32 0
        %other = OpGroupNonUniformShuffleXor %u32 %u32_3 %thread %u32_16
        STORE out %thread %other";
    let text = msl(fixture, Target { platform: Platform::Ios, ..Target::default() });
    assert!(text.contains("simd_shuffle_xor") && !text.contains("quad_"), "{text}");
}

#[test]
fn a_failure_leaves_the_library_as_it_was() {
    let names = entry_point_names(["a", "b"]).unwrap();
    let mut library = Library::new(Target::default());
    library.add(&module(SCALE), &names[0]).unwrap();
    let before = library.clone().finish();
    assert!(matches!(library.add(&module(SCALE), &names[0]), Err(Error::Bug(_))));
    library.add(&module("OpMemoryBarrier %u32_1 %u32_72"), &names[1]).unwrap_err();
    assert_eq!(library.finish(), before);
}
