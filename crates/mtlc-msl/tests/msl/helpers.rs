//! Instructions for which SPIRV-Cross has helpers, at the edges of their ranges. The harsh mode traps
//! signed overflow.

use std::fmt::Write;

use mtlc_format::target::{Platform, Target};

use crate::{
    device::{floats, load, run},
    fixture::msl,
};

const EDGES: [i32; 8] = [0, 1, -1, -7, 123_456, 0x7fff_8001, i32::MAX, i32::MIN];

/// `code` makes `%result` of `%a` and `%b`, which take each pair of edges that has an `answer`.
fn check(code: &str, answer: impl Fn(i32, i32) -> Option<i32>) {
    let pairs = EDGES.iter().flat_map(|&a| EDGES.map(|b| (a, b)));
    let cases: Vec<_> = pairs.filter_map(|(a, b)| Some([a, b, answer(a, b)?])).collect();
    let [a, b, wanted]: [Vec<u32>; 3] =
        [0, 1, 2].map(|index| cases.iter().map(|case| case[index] as u32).collect());
    let fixture = format!(
        "BUFFER x i32 0\nBUFFER y i32 1\n%a = LOAD x %thread\n%b = LOAD y %thread
        {code}\nSTORE x %thread %result"
    );
    assert_eq!(run(&fixture, Target::default(), a.len() as u32, &[&a, &b])[0], wanted);
}

#[test]
fn a_signed_modulo_does_not_overflow() {
    check("%result = OpSMod %i32 %a %b", |a, b| {
        let remainder = a.checked_rem_euclid(b)?;
        Some(if b < 0 && remainder != 0 { remainder + b } else { remainder })
    });
}

#[test]
fn extended_products_do_not_overflow() {
    let code = "%words = OpTypeStruct %i32 %i32
        %shorts = OpTypeStruct %u16 %u16
        %product = OpSMulExtended %words %a %b
        %low = OpCompositeExtract %i32 %product 0
        %high = OpCompositeExtract %i32 %product 1
        %c = OpUConvert %u16 %a
        %d = OpUConvert %u16 %b
        %narrow = OpUMulExtended %shorts %c %d
        %e = OpCompositeExtract %u16 %narrow 0
        %f = OpCompositeExtract %u16 %narrow 1
        %halves = OpCompositeConstruct %v2u16 %e %f
        %joined = OpBitcast %i32 %halves
        %sum = OpIAdd %i32 %low %high
        %result = OpBitwiseXor %i32 %sum %joined";
    check(code, |a, b| {
        let product = i64::from(a) * i64::from(b);
        let narrow = u32::from(a as u16) * u32::from(b as u16);
        Some((product as i32).wrapping_add((product >> 32) as i32) ^ narrow as i32)
    });
}

#[test]
fn dot_products_wrap() {
    let code = r#"OpCapability DotProduct
        OpCapability DotProductInputAll
        OpCapability DotProductInput4x8BitPacked
        OpExtension "SPV_KHR_integer_dot_product"
        %v = OpCompositeConstruct %v3i32 %a %b %a
        %whole = OpSDot %i32 %v %v
        %packed = OpSUDot %i32 %a %b PackedVectorFormat4x8Bit
        %result = OpBitwiseXor %i32 %whole %packed"#;
    check(code, |a, b| {
        let whole = [a, b, a].iter().fold(0i32, |sum, x| sum.wrapping_add(x.wrapping_mul(*x)));
        let bytes = a.to_le_bytes().into_iter().zip(b.to_le_bytes());
        Some(whole ^ bytes.map(|(a, b)| i32::from(a as i8) * i32::from(b)).sum::<i32>())
    });
}

#[test]
fn hints_change_nothing() {
    let code = r#"OpCapability ExpectAssumeKHR
        OpExtension "SPV_KHR_expect_assume"
        %is_same = OpIEqual %bool %a %a
        OpAssumeTrueKHR %is_same
        %result = OpExpectKHR %i32 %a %b"#;
    check(code, |a, _| Some(a));
}

#[test]
fn clusters_wrap_and_pass_over_inactive_threads() {
    let mut fixture = "OpCapability GroupNonUniformClustered
        BUFFER x f32 0
        %inf = OpConstant %f32 0x1p+128
        %is_active = OpULessThan %bool %thread %u32_3
        OpSelectionMerge %end None
        OpBranchConditional %is_active %active %end
        %active = OpLabel
        %value = LOAD x %thread
        %bits = OpBitcast %i32 %value
        %sum = OpGroupNonUniformIAdd %i32 %u32_3 ClusteredReduce %bits %u32_8
        %r0 = OpBitcast %f32 %sum
        %r1 = OpGroupNonUniformFMax %f32 %u32_3 ClusteredReduce %value %u32_8
        %r2 = OpGroupNonUniformFMin %f32 %u32_3 ClusteredReduce %value %u32_8
        %r3 = OpGroupNonUniformFMin %f32 %u32_3 ClusteredReduce %inf %u32_2\n"
        .to_owned();
    (0..4).for_each(|index| writeln!(fixture, "STORE x {} %r{index}", index + 3).unwrap());
    fixture += "OpBranch %end\n%end = OpLabel";
    let given = floats(&[-2.0, -0.5, -3.0, 0.0, 0.0, 0.0, 0.0]);
    let found = &run(&fixture, Target::default(), 8, &[&given])[0];
    assert_eq!(found[3], given.iter().fold(0u32, |sum, &bits| sum.wrapping_add(bits)));
    assert_eq!(found[4..], floats(&[-0.5, -3.0, f32::INFINITY]));
}

#[test]
fn ballots_are_counted_on_ios() {
    let fixture = "OpCapability GroupNonUniformBallot
        BUFFER x u32 0
        %bits = OpConstantComposite %v4u32 %u32_13 %u32_0 %u32_0 %u32_0
        %count = OpGroupNonUniformBallotBitCount %u32 %u32_3 ExclusiveScan %bits
        STORE x %thread %count";
    let target = Target { platform: Platform::Ios, ..Target::default() };
    let kernel = load(msl(fixture, target), &["k0"], target, 5, 1, 0);
    assert_eq!(kernel.run(0, &[&[9; 5]], &[])[0], [0, 1, 1, 2, 3]);
}

#[test]
fn half_matrices_are_inverted() {
    let fixture = "BUFFER x v2f32 0
        %matrix = OpTypeMatrix %v2f16 2
        %wide = LOAD x 0
        %first = OpFConvert %v2f16 %wide
        %second = OpConstantComposite %v2f16 %f16_0 %f16_4
        %m = OpCompositeConstruct %matrix %first %second
        %inverse = OpExtInst %matrix %glsl MatrixInverse %m
        %column = OpCompositeExtract %v2f16 %inverse 0
        %result = OpFConvert %v2f32 %column
        STORE x 0 %result";
    assert_eq!(
        run(fixture, Target::default(), 1, &[&floats(&[2.0, 8.0])])[0],
        floats(&[0.5, -1.0])
    );
}
