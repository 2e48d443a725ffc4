//! Integer and floating-point operations whose plain translation is wrong.

use std::fmt::Write;

use insta::assert_snapshot;
use mtlc_format::target::Target;

use crate::{
    device::{floats, run},
    fixture::{fast, msl},
};

const INT_MIN: u32 = 1 << 31;

fn kernel_body(text: &str) -> &str {
    &text[text.find("kernel void").unwrap()..]
}

#[test]
fn signed_arithmetic_wraps() {
    let fixture = "
        BUFFER io i32 0
        %max = LOAD io 0
        %min = LOAD io 1
        %next = OpIAdd %i32 %max %i32_1
        %grew = OpSGreaterThan %bool %next %max
        %negated = OpSNegate %i32 %min
        %is_positive = OpSGreaterThan %bool %negated %i32_0
        %doubled = OpIMul %i32 %max %i32_2
        %halved = OpSDiv %i32 %doubled %i32_2
        %lower = OpISub %i32 %min %u32_1
        %shifted = OpShiftLeftLogical %i32 %lower %u32_1
        %a = OpSelect %i32 %grew %i32_7 %i32_8
        %b = OpSelect %i32 %is_positive %i32_7 %i32_8
        STORE io 2 %a
        STORE io 3 %b
        STORE io 4 %halved
        STORE io 5 %shifted";
    assert_snapshot!(kernel_body(&msl(fixture, Target::default())));
    let buffers = run(fixture, Target::default(), 1, &[&[INT_MIN - 1, INT_MIN, 0, 0, 0, 0]]);
    assert_eq!(buffers[0][2..], [8, 8, u32::MAX, u32::MAX - 1]);
}

#[test]
fn a_product_of_16_bit_integers_is_not_an_int() {
    let fixture = "
        BUFFER io u16 0
        %a = LOAD io 0
        %b = LOAD io 1
        %product = OpIMul %u16 %a %b
        STORE io 0 %product";
    assert_snapshot!(kernel_body(&msl(fixture, Target::default())));
    assert_eq!(run(fixture, Target::default(), 1, &[&[0xffff_fffe]])[0], [0xffff_0002]);
}

#[test]
fn signed_modulo_of_unsigned_types_is_signed() {
    let fixture = "
        BUFFER io u32 0
        %a = LOAD io 0
        %b = LOAD io 1
        %modulo = OpSMod %u32 %a %b
        %remainder = OpSRem %u32 %a %b
        STORE io 0 %modulo
        STORE io 1 %remainder";
    assert_eq!(run(fixture, Target::default(), 1, &[&[-7i32 as u32, 5]])[0], [3, -2i32 as u32]);
}

#[test]
fn the_most_negative_literals_keep_their_types() {
    let fixture = "
        BUFFER out u32 0
        BUFFER wide i64 1
        %as_float = OpBitcast %f32 %i32_n2147483648
        %bits = OpBitcast %u32 %as_float
        %x = LOAD wide 0
        %least = OpExtInst %i64 %glsl SMin %x %i64_n9223372036854775808
        %half = OpShiftRightArithmetic %i64 %least %u32_1
        STORE out 0 %bits
        STORE wide 0 %half";
    let buffers = run(fixture, Target::default(), 1, &[&[0], &[1, 0]]);
    assert_eq!(buffers, [vec![INT_MIN], vec![0, 0xc000_0000]]);
}

#[test]
fn ordered_inequality_is_false_for_nan() {
    let fixture = "
        BUFFER io f32 0
        %a = LOAD io %thread
        %differs = OpFOrdNotEqual %bool %a %f32_1
        %result = OpSelect %f32 %differs %f32_5 %f32_6
        STORE io %thread %result";
    let buffers = run(fixture, Target::default(), 4, &[&floats(&[f32::NAN, 0.0, 1.0, 2.0])]);
    assert_eq!(buffers[0], floats(&[6.0, 5.0, 6.0, 5.0]));
}

#[test]
fn infinite_and_nan_literals_are_bit_patterns() {
    let fixture = "
        BUFFER halves f16 0
        BUFFER singles f32 1
        %infinity = OpConstant %f16 0x1p+16
        %below = OpConstant %f16 -0x1p+16
        %nan = OpConstant %f16 0x1.8p+16
        %wide_below = OpConstant %f32 -0x1p+128
        %wide_nan = OpConstant %f32 0x1.8p+128
        STORE halves 0 %infinity
        STORE halves 1 %below
        STORE halves 2 %nan
        STORE singles 0 %wide_below
        STORE singles 1 %wide_nan
        STORE singles 2 %f32_1e38";
    assert!(!msl(fixture, fast()).contains("/ 0.0"));
    let buffers = run(fixture, fast(), 1, &[&[0; 2], &[0; 3]]);
    assert_eq!(
        buffers,
        [vec![0xfc00_7c00, 0x7e00], vec![0xff80_0000, 0x7fc0_0000, 1e38f32.to_bits()]]
    );
}

/// A function, its operands, and its value for `%x` = 0.5 in every lane.
const FUNCTIONS: &[(&str, &str, f32)] = &[
    ("Sin", "%x", 0.4794),
    ("Cos", "%x", 0.8776),
    ("Tan", "%x", 0.5463),
    ("Asin", "%x", 0.523),
    ("Acos", "%x", 1.046),
    ("Atan", "%x", 0.4636),
    ("Sinh", "%x", 0.5211),
    ("Cosh", "%x", 1.1276),
    ("Tanh", "%x", 0.4621),
    ("Asinh", "%x", 0.4812),
    ("Acosh", "%two", 1.317),
    ("Atanh", "%x", 0.5493),
    ("Atan2", "%x %two", 0.245),
    ("Pow", "%x %two", 0.25),
    ("Exp", "%x", 1.6487),
    ("Log", "%two", 0.694),
    ("Exp2", "%x", 1.415),
    ("Log2", "%x", -1.0),
    ("Sqrt", "%x", 0.708),
    ("InverseSqrt", "%x", 1.415),
    ("Round", "%two", 2.0),
    ("RoundEven", "%x", 0.0),
    ("Trunc", "%x", 0.0),
    ("Floor", "%x", 0.0),
    ("Ceil", "%x", 1.0),
    ("Fract", "%x", 0.5),
    ("FAbs", "%x", 0.5),
    ("FMin", "%x %two", 0.5),
    ("NMax", "%x %two", 2.0),
    ("FClamp", "%x %two %two", 2.0),
    ("Fma", "%x %x %two", 2.25),
    ("FMix", "%x %two %x", 1.25),
    ("Ldexp", "%x %three", 4.0),
];

/// Stores each of `FUNCTIONS`, then a remainder, computed in `scalar` or a vector of two.
fn all_functions(scalar: &str, is_vector: bool) -> String {
    let mut text = format!("BUFFER io f32 0\nBUFFER in {scalar} 1\n%s = LOAD in 0\n");
    let ty = if is_vector { format!("v2{scalar}") } else { scalar.to_owned() };
    text += &if is_vector {
        format!(
            "%x = OpCompositeConstruct %{ty} %s %s
            %two = OpConstantComposite %{ty} %{scalar}_2 %{scalar}_2
            %three = OpConstantComposite %v2u32 %u32_3 %u32_3\n"
        )
    } else {
        format!(
            "%x = OpCopyObject %{ty} %s\n%two = OpConstant %{ty} 2\n%three = OpConstant %u32 3\n"
        )
    };
    let calls =
        FUNCTIONS.iter().map(|(f, operands, _)| format!("OpExtInst %{ty} %glsl {f} {operands}"));
    for (i, call) in calls.chain([format!("OpFRem %{ty} %x %two")]).enumerate() {
        let lane = if is_vector { "OpCompositeExtract" } else { "OpCopyObject" };
        let index = if is_vector { "1" } else { "" };
        let widen = if scalar == "f16" { "OpFConvert" } else { "OpCopyObject" };
        writeln!(text, "%r{i} = {call}\n%l{i} = {lane} %{scalar} %r{i} {index}").unwrap();
        writeln!(text, "%w{i} = {widen} %f32 %l{i}\nSTORE io {i} %w{i}").unwrap();
    }
    text
}

#[test]
fn every_function_has_an_overload_in_both_modes() {
    for target in [Target::default(), fast()] {
        for (scalar, half_bits) in [("f32", 0.5f32.to_bits()), ("f16", 0x3800)] {
            for is_vector in [false, true] {
                let results = vec![0; FUNCTIONS.len() + 1];
                let buffers =
                    run(&all_functions(scalar, is_vector), target, 1, &[&results, &[half_bits]]);
                let expected = FUNCTIONS.iter().map(|f| (f.0, f.2)).chain([("FRem", 0.5)]);
                for ((name, expected), &bits) in expected.zip(&buffers[0]) {
                    let error = (f32::from_bits(bits) - expected).abs();
                    assert!(error < 0.003, "{name} of {scalar}: {}", f32::from_bits(bits));
                }
            }
        }
    }
}

#[test]
fn strict_math_is_precise() {
    assert_snapshot!(kernel_body(&msl(&all_functions("f32", false), Target::default())));
}

#[test]
fn strict_math_keeps_edge_cases() {
    let fixture = "
        BUFFER io f32 0
        OpDecorate %product NoContraction
        %zero = LOAD io 0
        %nan = LOAD io 1
        %power = OpExtInst %f32 %glsl Pow %zero %zero
        %larger = OpExtInst %f32 %glsl NMax %nan %f32_3
        %product = OpFMul %f32 %zero %f32_n1
        STORE io 0 %power
        STORE io 1 %larger
        STORE io 2 %product";
    let buffers = run(fixture, Target::default(), 1, &[&floats(&[0.0, f32::NAN, 0.0])]);
    assert_eq!(buffers[0], floats(&[1.0, 3.0, -0.0]));
}

#[test]
fn tanh_saturates_in_both_modes() {
    let fixture = "
        BUFFER io f32 0
        %x = LOAD io %thread
        %y = OpExtInst %f32 %glsl Tanh %x
        STORE io %thread %y";
    for target in [Target::default(), fast()] {
        assert_eq!(run(fixture, target, 2, &[&floats(&[50.0, -50.0])])[0], floats(&[1.0, -1.0]));
    }
}

#[test]
fn frexp_gives_an_unsigned_exponent() {
    let fixture = "
        BUFFER x f32 0
        BUFFER exponent u32 1
        %parts = OpTypeStruct %f32 %u32
        %value = LOAD x 0
        %both = OpExtInst %parts %glsl FrexpStruct %value
        %m = OpCompositeExtract %f32 %both 0
        %e = OpCompositeExtract %u32 %both 1
        STORE x 0 %m
        STORE exponent 0 %e";
    let buffers = run(fixture, Target::default(), 1, &[&floats(&[0.1875]), &[0]]);
    assert_eq!(buffers, [floats(&[0.75]), vec![-2i32 as u32]]);
}
