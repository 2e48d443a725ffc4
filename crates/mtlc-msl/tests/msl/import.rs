//! Modules from other compilers.

use insta::assert_snapshot;
use mtlc_format::{
    element::ElementType,
    manifest::Argument,
    target::{Platform, Target},
};
use mtlc_interface::{Lowered, validate};
use mtlc_shader::import::{ReadyModule, ThreadgroupSize};
use mtlc_spirv::Error;

use crate::{
    device::run_imported,
    fixture::{assemble, expand, words},
};

pub fn first_kernel(words: &[u32]) -> Result<Lowered, Error> {
    let module = ReadyModule::new(words)?;
    Ok(module.kernel(0, ThreadgroupSize::Declared, &Target::default(), Default::default())?.0)
}

fn kernel(fixture: &str) -> Lowered {
    first_kernel(&words(fixture)).unwrap()
}

fn refusal(fixture: &str) -> Error {
    first_kernel(&words(fixture)).unwrap_err()
}

/// Imports a module that is invalid as it stands.
fn repaired(text: &str) -> Lowered {
    let words = assemble(text);
    validate(words.clone()).expect_err("the module needs no repair");
    first_kernel(&words).unwrap()
}

fn opaque(set: u32, binding: u32) -> Argument {
    Argument::Opaque(mtlc_format::manifest::ShaderBuffer { set, binding, ..<_>::default() })
}

#[test]
fn bindings_become_dense_in_the_order_of_set_and_binding() {
    let kernel = kernel(
        "BUFFER out u32 0 1
        BUFFER unused u32 40 0
        BUFFER in u32 7 0
        BUFFER out_as_float f32 0 1
        OpDecorate %settings Block
        OpMemberDecorate %settings 0 Offset 0
        OpDecorate %uniform DescriptorSet 0
        OpDecorate %uniform Binding 9
        %settings = OpTypeStruct %f32
        %uniform = OpVariable %Uniform_settings Uniform
        %p = OpAccessChain %Uniform_f32 %uniform %u32_0
        %setting = OpLoad %f32 %p
        %x = LOAD in 0
        STORE out 0 %x
        STORE out_as_float 1 %setting",
    );
    assert_eq!(
        kernel.interface.arguments,
        [opaque(0, 7), opaque(0, 9), opaque(0, 40), opaque(1, 0)]
    );
    assert_eq!(kernel.interface.immutable_bindings, [true, true, true, false]);
    assert_eq!(run_imported(&kernel, &[&[5], &[1 << 30], &[0], &[0, 0]], &[])[3], [5, 1 << 30]);
}

#[test]
fn writes_are_followed_through_calls_and_selects() {
    let kernel = kernel(
        "BUFFER read u32 0
        BUFFER written u32 1
        BUFFER selected u32 2
        BUFFER watched u32 3
        BUFFER counted u32 4
        %copy_type = OpTypeFunction %void %StorageBuffer_u32 %StorageBuffer_u32
        %outer = OpFunction %void None %copy_type
        %a = OpFunctionParameter %StorageBuffer_u32
        %b = OpFunctionParameter %StorageBuffer_u32
        %outer_start = OpLabel
        %inner_call = OpFunctionCall %void %inner %b %a
        OpReturn
        OpFunctionEnd
        %inner = OpFunction %void None %copy_type
        %to = OpFunctionParameter %StorageBuffer_u32
        %from = OpFunctionParameter %StorageBuffer_u32
        %inner_start = OpLabel
        OpCopyMemory %to %from
        OpReturn
        OpFunctionEnd
        %p = POINTER read 0
        %q = POINTER written 0
        %call = OpFunctionCall %void %outer %p %q
        %w = POINTER watched 0
        %seen = OpAtomicLoad %u32 %w %u32_1 %u32_0
        %c = POINTER counted 0
        %old = OpAtomicIIncrement %u32 %c %u32_1 %u32_0
        %is_zero = OpIEqual %bool %seen %u32_0
        %first = POINTER selected 0
        %second = POINTER selected 1
        %either = OpSelect %StorageBuffer_u32 %is_zero %first %second
        OpStore %either %u32_6",
    );
    assert_eq!(kernel.interface.immutable_bindings, [true, false, false, true, false]);
    let buffers = run_imported(&kernel, &[&[4], &[0], &[0, 0], &[1], &[8]], &[]);
    assert_eq!(buffers, [vec![4], vec![4], vec![0, 6], vec![1], vec![9]]);
}

#[test]
fn entry_points_are_split_with_their_own_arguments() {
    let module = ReadyModule::new(&words(
        "OpEntryPoint GLCompute %main \"a.b\"
        OpEntryPoint GLCompute %other \"other\"
        OpEntryPoint GLCompute %wide \"wide\"
        OpExecutionMode %main LocalSize 2 3 4
        OpExecutionMode %other LocalSize 1 1 1
        OpExecutionMode %wide LocalSize 1 1 1
        BUFFER a0 u32 0
        BUFFER a1 u32 1
        BUFFER b0 u32 0
        BUFFER c0 f64 0
        OpName %a0 \"a.b_arg_0\"
        OpName %a1 \"a.b_arg_1\"
        OpName %b0 \"other_arg_0\"
        OpName %c0 \"wide_arg_0\"
        %other = OpFunction %void None %procedure
        %other_start = OpLabel
        STORE b0 0 %u32_2
        OpReturn
        OpFunctionEnd
        %wide = OpFunction %void None %procedure
        %wide_start = OpLabel
        STORE c0 0 %f64_2
        OpReturn
        OpFunctionEnd
        STORE a0 0 %u32_1",
    ))
    .unwrap();
    assert_eq!(module.entry_points().collect::<Vec<_>>(), ["a.b", "other", "wide"]);
    let kernel = |index| {
        module.kernel(index, ThreadgroupSize::Declared, &Target::default(), Default::default())
    };
    let (first, second) = (kernel(0).unwrap().0, kernel(1).unwrap().0);
    assert_eq!(first.interface.threadgroup_size, [2, 3, 4]);
    assert_eq!(first.interface.arguments, [opaque(0, 0), opaque(0, 1)]);
    assert_eq!(run_imported(&second, &[&[0]], &[]), [[2]]);
    assert!(matches!(kernel(2), Err(Error::Unsupported { .. })));
}

#[test]
fn push_constants_become_scalars() {
    let kernel = kernel(
        "BUFFER out u64 0
        OpDecorate %block Block
        OpDecorate %pair ArrayStride 4
        OpMemberDecorate %block 0 Offset 0
        OpMemberDecorate %block 1 Offset 8
        OpMemberDecorate %block 2 Offset 16
        OpMemberDecorate %block 3 Offset 20
        OpMemberDecorate %block 4 Offset 28
        %pair = OpTypeArray %f32 %u32_2
        %block = OpTypeStruct %f32 %u64 %v2f16 %pair %f16
        %push = OpVariable %PushConstant_block PushConstant
        %p = OpAccessChain %PushConstant_u64 %push %u32_1
        %x = OpLoad %u64 %p
        STORE out 0 %x",
    );
    use ElementType::{F16, F32, I32, I64};
    let scalars = [F32, I32, I64, I32, F32, F32, F16].map(|element| Argument::Scalar { element });
    assert_eq!(
        (&kernel.interface.arguments[1..], kernel.interface.constant_count),
        (&scalars[..], 8)
    );
    assert_eq!(run_imported(&kernel, &[&[0, 0]], &[0, 1, 2, 3, 4, 5, 6, 7]), [[2, 3]]);
}

#[test]
fn push_constants_need_not_fill_their_struct_in_msl() {
    let kernel = kernel(
        "BUFFER out u32 0
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        %block = OpTypeStruct %v3u32
        %push = OpVariable %PushConstant_block PushConstant
        %p = OpAccessChain %PushConstant_u32 %push %u32_0 %u32_2
        %z = OpLoad %u32 %p
        STORE out 0 %z",
    );
    assert_eq!(run_imported(&kernel, &[&[0]], &[4, 5, 6]), [[6]]);
}

fn with_threadgroup_vectors(count: u32) -> String {
    format!(
        "%tile = OpTypeArray %v3f32 %u32_{count}
        %flag = OpVariable %Workgroup_u8 Workgroup
        %shared = OpVariable %Workgroup_tile Workgroup
        %unused = OpVariable %Workgroup_tile Workgroup
        OpStore %flag %u8_1
        %p = OpAccessChain %Workgroup_f32 %shared %u32_0 %u32_0
        OpStore %p %f32_1"
    )
}

#[test]
fn threadgroup_memory_is_measured_as_metal_lays_it_out() {
    assert_eq!(
        kernel(&with_threadgroup_vectors(2047)).interface.requires.threadgroup_memory,
        32768
    );
    assert_snapshot!(refusal(&with_threadgroup_vectors(2048)), @"the kernel needs 32784 bytes of threadgroup memory, and the limit is 32768");
}

#[test]
fn limits_are_checked() {
    assert_snapshot!(refusal("OpExecutionMode %main LocalSize 64 16 2"), @"the kernel needs 2048 threads in a threadgroup, and the limit is 1024");
    let module = ReadyModule::new(&words("OpExecutionMode %main LocalSize 1024 1 1")).unwrap();
    let simulator = Target { platform: Platform::IosSimulator, ..Target::default() };
    assert_snapshot!(module.kernel(0, ThreadgroupSize::Declared, &simulator, Default::default()).unwrap_err(), @"the kernel needs 1024 threads in a threadgroup, and the limit is 512");
    let buffers: Vec<String> = (0..17).map(|n| format!("BUFFER b{n} u32 {n}")).collect();
    assert_snapshot!(refusal(&buffers.join("\n")), @"the kernel needs 17 buffers, and the limit is 16");
    let constants = "OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 256
        %block = OpTypeStruct %u32
        %push = OpVariable %PushConstant_block PushConstant";
    assert_snapshot!(refusal(constants), @"the kernel needs 65 32-bit constants, and the limit is 64");
}

#[test]
fn what_is_not_a_buffer_kernel_is_refused() {
    let image = "%image = OpTypeImage %f32 Cube 0 0 0 1 Unknown
        OpDecorate %texture DescriptorSet 0
        OpDecorate %texture Binding 0
        %texture = OpVariable %UniformConstant_image UniformConstant
        %handle = OpLoad %image %texture";
    assert_snapshot!(refusal(image), @"unsupported cube image: pass its faces as a 2D array");
    let array = "BUFFER one u32 0
        %blocks = OpTypeArray %block_u32 %u32_2
        OpDecorate %many DescriptorSet 0
        OpDecorate %many Binding 1
        %many = OpVariable %StorageBuffer_blocks StorageBuffer";
    assert_snapshot!(refusal(array), @"unsupported array of buffers: give each buffer a binding of its own");
    let vertex = "OpEntryPoint Vertex %main \"main\"";
    assert_snapshot!(refusal(vertex), @"unsupported Vertex shader: mtlc compiles compute kernels only; choose those with --kernel");
    let opencl = expand("OpEntryPoint Kernel %main \"main\"")
        .replace("Logical GLSL450", "Physical64 OpenCL");
    assert_snapshot!(first_kernel(&assemble(&opencl)).unwrap_err(), @"unsupported OpenCL-flavour SPIR-V: only `Logical GLSL450` modules with `GLCompute` entry points translate to MSL");
    let printf = "OpExtension \"SPV_KHR_non_semantic_info\"
        %print = OpExtInstImport \"NonSemantic.DebugPrintf\"";
    assert_snapshot!(refusal(printf), @"unsupported printf: write to a buffer instead");
}

#[test]
fn either_byte_order_is_read() {
    let words = words("BUFFER out u32 0\nSTORE out 0 %u32_1");
    let swapped: Vec<u32> = words.iter().map(|word| word.swap_bytes()).collect();
    assert_eq!(first_kernel(&swapped).unwrap(), first_kernel(&words).unwrap());
}

#[test]
fn damaged_modules_are_errors() {
    let words = words(&with_threadgroup_vectors(4));
    for length in 0..words.len() {
        let kernels =
            ReadyModule::new(&words[..length]).map(|module| module.entry_points().count());
        assert!(matches!(kernels, Err(Error::InvalidModule(_))), "{length}: {kernels:?}");
    }
}

#[test]
fn a_phi_that_names_the_start_of_a_split_block_is_mended() {
    let kernel = repaired(&expand(
        "BUFFER out u32 0
        OpBranch %split
        %split = OpLabel
        OpBranch %header
        %header = OpLabel
        %i = OpPhi %u32 %next %body %u32_2 %entry
        %more = OpULessThan %bool %i %u32_9
        OpLoopMerge %end %body None
        OpBranchConditional %more %body %end
        %body = OpLabel
        %next = OpIMul %u32 %i %i
        OpBranch %header
        %end = OpLabel
        STORE out 0 %i",
    ));
    assert_eq!(run_imported(&kernel, &[&[0]], &[]), [[16]]);
}

#[test]
fn missing_capabilities_and_interfaces_are_supplied() {
    let text = expand(
        "BUFFER out u8 0
        OpExecutionMode %main LocalSize 4 1 1
        %sum = OpGroupNonUniformIAdd %u32 %u32_3 Reduce %thread
        %byte = OpUConvert %u8 %sum
        STORE out %thread %byte",
    );
    let lines =
        text.lines().filter(|l| !l.starts_with("OpCapability") && !l.starts_with("OpExtension"));
    let text = lines.collect::<Vec<_>>().join("\n").replace("\"main\" %index", "\"main\"");
    let mut words = assemble(&text);
    words[1] = 0x0001_0000;
    assert_eq!(run_imported(&first_kernel(&words).unwrap(), &[&[0]], &[]), [[0x0606_0606]]);
}

#[test]
fn habits_of_mlir_are_tolerated() {
    let kernel = repaired(&expand(
        "BUFFER out u32 0
        OpExecutionMode %main LocalSize 5 1 1
        OpDecorate %size BuiltIn WorkgroupSize
        OpDecorate %tile ArrayStride 4
        %size = OpVariable %Input_v3u32 Input
        %tile = OpTypeArray %u32 %u32_5
        %shared = OpVariable %Workgroup_tile Workgroup
        %sides = OpLoad %v3u32 %size
        %width = OpCompositeExtract %u32 %sides 0
        %p = OpAccessChain %Workgroup_u32 %shared %thread
        OpStore %p %width
        OpControlBarrier %u32_2 %u32_2 %u32_16
        %x = OpLoad %u32 %p
        %q = POINTER out 0
        %old = OpAtomicIAdd %u32 %q %u32_1 %u32_8 %x",
    ));
    assert_eq!(run_imported(&kernel, &[&[0]], &[]), [[25]]);
}

#[test]
fn a_repair_does_not_hide_other_faults() {
    assert!(matches!(refusal("%x = OpIAdd %u32 %u32_1 %f32_1"), Error::InvalidModule(_)));
}
