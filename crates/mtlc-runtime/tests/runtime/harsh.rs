//! Harsh mode does what Metal may, and exact mode does not.

use crate::fixture::{Fixture, all_hold, kernel};

#[test]
fn denormals_are_flushed() {
    let fixture = kernel("real[0] *= 0.5;");
    assert_eq!(fixture.run(&[], &[f32::MIN_POSITIVE]).unwrap().1, [f32::MIN_POSITIVE / 2.0]);
    assert_eq!(fixture.harsh().run(&[], &[f32::MIN_POSITIVE]).unwrap().1, [0.0]);
}

#[test]
fn functions_err_within_their_bounds() {
    let fixture = kernel("real[id] = precise::exp(real[id]);").grid(100, 1);
    let input: Vec<f32> = (1..=100u8).map(|step| f32::from(step) / 10.0).collect();
    let ulps = |output: Vec<f32>| {
        let exact = input.iter().map(|&x| f64::from(x).exp() as f32);
        exact.zip(output).map(|(exact, got)| exact.to_bits().abs_diff(got.to_bits())).max()
    };
    assert_eq!(ulps(fixture.run(&[], &input).unwrap().1), Some(0));
    assert_eq!(ulps(fixture.harsh().run(&[], &input).unwrap().1), Some(3));
}

#[test]
fn fast_functions_lose_their_edge_cases() {
    all_hold(
        kernel("float big = real[0], nan = real[1];").harsh(),
        &[50.0, f32::NAN],
        &[
            "isnan(tanh(big)) && precise::tanh(big) == 1",
            "isnan(fast::max(nan, big)) && precise::max(nan, big) == big",
            "!(abs(asinh(-big * big * big) - precise::asinh(-big * big * big)) < 1)",
            "isinf(acosh(big * 1e20f)) && atanh(1e-9f / big) == 0",
            "isnan(atan2(big, 0.0f)) && isnan(atan2(0.0f, big)) && precise::atan2(0.0f, big) == 0",
            "abs(sin(big) - precise::sin(big)) > 0x1p-13f && abs(cos(big) - precise::cos(big)) > 0x1p-13f",
            "abs(sin(big / 20) - precise::sin(big / 20)) < 0x1p-13f",
            "precise::exp(big - big) == 1 && precise::sqrt(big * big) == big",
        ],
    );
}

#[test]
fn undefined_values_are_poisoned() {
    let body = "threadgroup int tile[2]; out[id] = lane ? tile[0] : simd_shuffle(7, 9); simd_sum(0); tile[0] = 1;";
    let fixture = kernel(body).grid(3, 2);
    fixture.gives([7, 0].repeat(3));
    fixture.harsh().gives([-1; 6]);
}

#[test]
fn simd_functions_fail_outside_their_definitions() {
    let fixture = kernel(
        "out[lane] = simd_shuffle_xor(7, lane);
         out[2 + lane] = simd_shuffle_down(7, 1 - lane) & simd_shuffle_up(7, lane);
         out[4 + lane] = (ulong)simd_ballot(true) >> 32;
         out[6 + lane] = isnan(simd_max(lane ? half(1) : half(-INFINITY)));
         out[8 + lane] = simd_shuffle_xor(7, 1);",
    )
    .grid(1, 2);
    fixture.gives([7, 7, 7, 7, 0, 0, 0, 0, 7, 7]);
    fixture.harsh().gives([-1, -1, -1, -1, -1, -1, 1, 1, 7, 7]);
}

#[test]
fn products_are_fused_unless_a_pragma_forbids_it() {
    #[cfg(target_arch = "x86_64")]
    if !std::arch::is_x86_feature_detected!("fma") {
        return;
    }
    let fixture = kernel("real[0] = real[0] * real[0] - real[1];").harsh();
    let error = |fixture: &Fixture| fixture.run(&[], &[4097.0, 4097.0 * 4097.0]).unwrap().1[0];
    assert_eq!(error(&fixture), 1.0);
    assert_eq!(error(&fixture.helpers("\n#pragma STDC FP_CONTRACT OFF")), 0.0);
}

#[test]
fn the_two_modes_run_threads_in_opposite_orders() {
    let fixture = kernel("out[0] = id; threadgroup_barrier(mem_flags::mem_device);").grid(1, 40);
    fixture.gives([39]);
    fixture.harsh().gives([0]);
}

#[test]
fn signed_overflow_faults() {
    let error = kernel("out[0] = (out[1] | INT_MAX) + 1;").harsh().error();
    assert!(error.ends_with("such as overflowing a signed integer"), "{error}");
    kernel("out[id] = simd_sum(out[id] | INT_MAX);").grid(1, 2).harsh().gives([-2, -2]);
}
