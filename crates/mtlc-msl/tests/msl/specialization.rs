//! Specialization constants and threadgroup sizes.

use std::fmt::Write;

use insta::assert_snapshot;
use mtlc_format::target::Target;
use mtlc_interface::Lowered;
use mtlc_shader::import::{ReadyModule, ThreadgroupSize};

use crate::{
    device::run_imported,
    fixture::{library, words},
    import::first_kernel,
};

const SETTINGS: &str = "
    BUFFER out u32 0
    OpName %count \"count\"
    OpName %scale \"scale\"
    OpDecorate %count SpecId 3
    OpDecorate %scale SpecId 4
    OpDecorate %flag SpecId 5
    %count = OpSpecConstant %u32 7
    %scale = OpSpecConstant %f32 1.5
    %flag = OpSpecConstantTrue %bool
    %chosen = OpSpecConstantOp %u32 Select %flag %count %u32_100
    %bits = OpBitcast %u32 %scale
    STORE out 0 %count
    STORE out 1 %bits
    STORE out 2 %chosen";

/// As glslang writes `local_size_x_id`, with an array of twice the width.
const SIZED_BY_CONSTANT: &str = "
    BUFFER out u32 0
    OpDecorate %x SpecId 0
    OpDecorate %size BuiltIn WorkgroupSize
    %x = OpSpecConstant %u32 8
    %size = OpSpecConstantComposite %v3u32 %x %u32_1 %u32_1
    %width = OpSpecConstantOp %u32 CompositeExtract %size 0
    %length = OpSpecConstantOp %u32 IMul %width %u32_2
    %tile = OpTypeArray %u32 %length
    %shared = OpVariable %Workgroup_tile Workgroup
    %p = OpAccessChain %Workgroup_u32 %shared %u32_0
    OpStore %p %u32_1
    %height = OpCompositeExtract %u32 %size 1
    STORE out 0 %width
    STORE out 1 %height";

fn kernel(module: &ReadyModule, size: ThreadgroupSize) -> Lowered {
    module.kernel(0, size, &Target::default(), Default::default()).unwrap().0
}

#[test]
fn defaults_are_frozen() {
    let kernel = first_kernel(&words(SETTINGS)).unwrap();
    let text = library(std::slice::from_ref(&kernel.module), Target::default()).unwrap();
    assert!(!text.contains("function_constant"), "{text}");
    assert_eq!(run_imported(&kernel, &[&[0; 3]], &[]), [[7, 1.5f32.to_bits(), 7]]);
}

#[test]
fn constants_are_set_by_name_or_id() {
    let mut module = ReadyModule::new(&words(SETTINGS)).unwrap();
    for (key, value) in [("count", "-2"), ("scale", "0.25"), ("5", "false")] {
        assert_eq!(module.specialize(key, value), Ok(true));
    }
    assert_eq!(module.specialize("missing", "1"), Ok(false));
    let kernel = kernel(&module, ThreadgroupSize::Declared);
    assert_eq!(run_imported(&kernel, &[&[0; 3]], &[]), [[-2i32 as u32, 0.25f32.to_bits(), 100]]);
}

#[test]
fn values_must_fit_their_types() {
    let mut module = ReadyModule::new(&words(SETTINGS)).unwrap();
    assert_snapshot!(module.specialize("count", "4294967296").unwrap_err(), @"specialization constant `count` takes an integer of 32 bits, not `4294967296`");
    assert_snapshot!(module.specialize("5", "yes").unwrap_err(), @"specialization constant `5` takes true or false, not `yes`");
    let mut module =
        ReadyModule::new(&words("OpDecorate %h SpecId 0\n%h = OpSpecConstant %f16 1")).unwrap();
    assert_snapshot!(module.specialize("0", "70000").unwrap_err(), @"specialization constant `0` takes a number in the range of f16, not `70000`");
}

#[test]
fn operations_are_folded() {
    let cases = [
        ("SDiv", -3),
        ("SRem", -1),
        ("SMod", 1),
        ("IMul", -14),
        ("ISub", -9),
        ("ShiftRightArithmetic", -2),
        ("ShiftRightLogical", 0x3fff_fffe),
        ("BitwiseXor", -5),
    ];
    let mut fixture = "BUFFER out i32 0\n%a = OpSpecConstant %i32 -7\n".to_owned();
    for (index, (op, _)) in cases.iter().enumerate() {
        writeln!(fixture, "%r{index} = OpSpecConstantOp %i32 {op} %a %i32_2").unwrap();
        writeln!(fixture, "STORE out {index} %r{index}").unwrap();
    }
    let kernel = first_kernel(&words(&fixture)).unwrap();
    let results = run_imported(&kernel, &[&[0; 8]], &[]);
    assert_eq!(results[0], cases.map(|(_, value)| value as u32));
}

#[test]
fn vectors_are_folded() {
    let fixture = "BUFFER out v2i32 0
        %a = OpSpecConstant %i32 -7
        %v = OpSpecConstantComposite %v2i32 %a %i32_2147483647
        %fours = OpConstantComposite %v2i32 %i32_4 %i32_4
        %rest = OpSpecConstantOp %v2i32 SMod %v %fours
        %sum = OpSpecConstantOp %v2i32 IAdd %v %rest
        %mixed = OpSpecConstantOp %v2i32 VectorShuffle %rest %sum 3 0
        %changed = OpSpecConstantOp %v2i32 CompositeInsert %a %rest 1
        STORE out 0 %mixed
        STORE out 1 %changed";
    let results = run_imported(&first_kernel(&words(fixture)).unwrap(), &[&[0; 4]], &[]);
    assert_eq!(results[0], [i32::MIN + 2, 1, 1, -7].map(i32::cast_unsigned));
}

#[test]
fn a_division_by_zero_is_refused() {
    let fixture = "%a = OpSpecConstant %u32 0\n%b = OpSpecConstantOp %u32 UDiv %u32_1 %a";
    assert_snapshot!(first_kernel(&words(fixture)).unwrap_err(), @"a specialization constant is divided by zero; set the divisor with --spec");
}

#[test]
fn the_size_follows_its_specialization_constant() {
    let mut module = ReadyModule::new(&words(SIZED_BY_CONSTANT)).unwrap();
    assert_eq!(
        kernel(&module, ThreadgroupSize::DeclaredOr([2, 2, 2])).interface.threadgroup_size,
        [8, 1, 1]
    );
    module.specialize("0", "0x10").unwrap();
    let kernel = kernel(&module, ThreadgroupSize::Declared);
    assert_eq!(
        (kernel.interface.threadgroup_size, kernel.interface.requires.threadgroup_memory),
        ([16, 1, 1], 128)
    );
}

#[test]
fn an_overriding_size_reaches_what_is_computed_from_it() {
    let module = ReadyModule::new(&words(SIZED_BY_CONSTANT)).unwrap();
    let kernel = kernel(&module, ThreadgroupSize::Override([4, 3, 1]));
    assert_eq!(
        (kernel.interface.threadgroup_size, kernel.interface.requires.threadgroup_memory),
        ([4, 3, 1], 32)
    );
    assert_eq!(run_imported(&kernel, &[&[0, 0]], &[]), [[4, 3]]);
}

#[test]
fn a_size_may_be_given_by_ids() {
    let fixture =
        "%x = OpSpecConstant %u32 6\nOpExecutionModeId %main LocalSizeId %x %u32_2 %u32_1";
    assert_eq!(first_kernel(&words(fixture)).unwrap().interface.threadgroup_size, [6, 2, 1]);
}

#[test]
fn a_missing_size_must_come_from_the_caller() {
    let words = words("OpEntryPoint GLCompute %main \"main\"");
    assert_snapshot!(first_kernel(&words).unwrap_err(), @"the kernel has no threadgroup size: give it a LocalSize execution mode, or pass --threadgroup-size");
    let module = ReadyModule::new(&words).unwrap();
    assert_eq!(
        kernel(&module, ThreadgroupSize::DeclaredOr([2, 3, 4])).interface.threadgroup_size,
        [2, 3, 4]
    );
}
