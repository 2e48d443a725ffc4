//! Barriers and SIMD-group functions, with and without divergence.

use crate::fixture::kernel;

#[test]
fn a_barrier_orders_each_threadgroups_own_memory() {
    let body = "threadgroup int tile[1024]; tile[tid] = id; wait(); out[id] = tile[1023 - tid];";
    kernel(body)
        .helpers("void wait() { threadgroup_barrier(mem_flags::mem_threadgroup); }")
        .grid(5, 1024)
        .gives((0..5 * 1024).map(|id| id ^ 1023));
}

#[test]
fn threads_that_returned_hold_up_nothing() {
    let body =
        "if (tid % 2) return; threadgroup_barrier(mem_flags::mem_none); out[id] = simd_sum(1);";
    // The second SIMD group has 8 lanes.
    kernel(body).grid(1, 40).gives((0..40).map(|id| [[16, 0], [4, 0]][id / 32][id % 2]));
}

#[test]
fn shuffles_and_scans() {
    let check = |call: &str, expected: fn(i32) -> i32| {
        kernel(format!("int x = lane; out[id] = {call};"))
            .grid(1, 64)
            .gives((0..64).map(|id| expected(id % 32)));
    };
    check("simd_shuffle_xor(int2(0, x), 5).y + 100 * simd_broadcast(x, 7)", |x| (x ^ 5) + 700);
    check("simd_shuffle_down(x, 2) + 100 * simd_shuffle_up(x, 3)", |x| {
        (if x < 30 { x + 2 } else { x }) + 100 * if x >= 3 { x - 3 } else { x }
    });
    check("simd_prefix_exclusive_sum(x) + 1000 * quad_max(x)", |x| {
        x * (x - 1) / 2 + 1000 * (x | 3)
    });
    check("simd_max(simd_shuffle_rotate_up(x, 1) - x)", |_| 31);
    check("(ulong)simd_ballot(x % 8 == 1) + simd_all(x < 32) + 4 * simd_any(x > 31)", |_| {
        0x0202_0203
    });
}

#[test]
fn branches_run_apart_and_meet_again() {
    let body = "int inner; if (lane < 5) inner = count(); else inner = -count();
                out[id] = inner * 100 + count();";
    kernel(body)
        .helpers("int count() { return simd_sum(1); }")
        .grid(1, 32)
        .gives((0..32).map(|lane| if lane < 5 { 532 } else { -2700 + 32 }));
}

#[test]
fn lanes_that_skip_ahead_wait_in_the_next_iteration() {
    let step = "total += simd_sum(1); if (lane >= 4) continue; total += 1000 * simd_sum(1);";
    for text in [
        format!("for (int i = 0; i < 3; ++i) {{ {step} }}"),
        format!("int i = 0; while (i++ < 3) {{ {step} }}"),
        format!("int i = 0; do {{ {step} }} while (++i < 3);"),
        format!("int i = 0;\n#pragma unroll\nfor (;;) {{ if (i++ == 3) break; {step} }}"),
    ] {
        kernel(format!("int total = 0; {text} out[id] = total;"))
            .grid(1, 32)
            .gives((0..32).map(|lane| if lane < 4 { 12_096 } else { 96 }));
    }
}

#[test]
fn lanes_leave_a_loop_one_by_one() {
    let body = "int total = 0; for (uint i = 0; i < lane; ++i) total += simd_sum(1);
                out[id] = total * 10 + simd_sum(1);";
    kernel(body).grid(1, 4).gives([4, 34, 54, 64]);
}

#[test]
fn simdgroup_matrices_multiply() {
    let body = "simdgroup_float8x8 a, b, c(100.0);
                simdgroup_load(a, real, 8); simdgroup_load(b, real, 8, ulong2(0), true);
                simdgroup_multiply_accumulate(c, a, b, c); simdgroup_store(c, real + 64, 8);";
    let input: Vec<f32> = (0..128u8).map(f32::from).collect();
    let (_, real) = kernel(body).grid(1, 32).run(&[], &input).unwrap();
    let expected = (0..64).map(|at| {
        let (row, column) = (at / 8, at % 8);
        let product: f32 = (0..8).map(|k| input[row * 8 + k] * input[column * 8 + k]).sum();
        product + if row == column { 100.0 } else { 0.0 }
    });
    assert_eq!(real[64..], expected.collect::<Vec<_>>());
}
