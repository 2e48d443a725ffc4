//! Atomics, fences, barriers and subgroup operations.

use insta::assert_snapshot;
use mtlc_format::target::{MslVersion, Target};

use crate::{
    device::{floats, run},
    fixture::{library, module, msl, version},
};

const BARRIER: &str = "OpControlBarrier %u32_2 %u32_2 %u32_264";
const DEVICE_FENCE: &str = "OpMemoryBarrier %u32_1 %u32_72";

#[test]
fn float_minimum_and_maximum_are_not_dropped() {
    let fixture = "
        BUFFER x f32 0
        BUFFER out f32 1
        %value = LOAD x %thread
        %p = POINTER out 0
        %q = POINTER out 1
        %least = OpAtomicFMinEXT %f32 %p %u32_1 %u32_0 %value
        %most = OpAtomicFMaxEXT %f32 %q %u32_1 %u32_0 %value";
    assert_snapshot!(msl(fixture, Target::default()));
    let x = floats(&[3.0, -7.5, f32::NAN, -2.0]);
    assert_eq!(run(fixture, Target::default(), 4, &[&x, &[0, 0]])[1], floats(&[-7.5, 3.0]));
}

#[test]
fn float_atomics_work_in_threadgroup_memory() {
    let fixture = format!(
        "BUFFER out f32 0
        %shared = OpVariable %Workgroup_f32 Workgroup
        OpAtomicStore %shared %u32_2 %u32_0 %f32_1
        {BARRIER}
        %old = OpAtomicFAddEXT %f32 %shared %u32_2 %u32_0 %f32_2
        {BARRIER}
        %sum = OpAtomicLoad %f32 %shared %u32_2 %u32_0
        {BARRIER}
        %taken = OpAtomicExchange %f32 %shared %u32_2 %u32_0 %f32_0
        %p = POINTER out 1
        %total = OpAtomicFAddEXT %f32 %p %u32_1 %u32_0 %taken
        STORE out 0 %sum"
    );
    assert!(msl(&fixture, Target::default()).contains("(device atomic_float*)"));
    assert!(!msl(&fixture, version(MslVersion::V2_4)).contains("atomic_float"));
    for target in [Target::default(), version(MslVersion::V2_4)] {
        assert_eq!(run(&fixture, target, 64, &[&[0, 0]])[0], floats(&[129.0, 129.0]));
    }
}

#[test]
fn emulated_and_exchanging_atomics_return_the_old_value() {
    let fixture = "
        BUFFER x f32 0
        BUFFER n u32 1
        %p = POINTER x 0
        %old = OpAtomicFMaxEXT %f32 %p %u32_1 %u32_0 %f32_9
        STORE x 1 %old
        %q = POINTER n 0
        %missed = OpAtomicCompareExchange %u32 %q %u32_1 %u32_0 %u32_0 %u32_8 %u32_4
        %hit = OpAtomicCompareExchange %u32 %q %u32_1 %u32_0 %u32_0 %u32_6 %missed
        STORE n 1 %missed
        STORE n 2 %hit";
    let buffers = run(fixture, Target::default(), 1, &[&floats(&[2.0, 0.0]), &[5, 0, 0]]);
    assert_eq!(buffers, [floats(&[9.0, 2.0]), vec![6, 5, 5]]);
}

#[test]
fn a_fence_in_one_thread_stays_a_fence() {
    let fixture = format!(
        "BUFFER out u32 0
        %is_first = OpIEqual %bool %thread %u32_0
        OpSelectionMerge %end None
        OpBranchConditional %is_first %then %end
        %then = OpLabel
        STORE out 0 %u32_1
        {DEVICE_FENCE}
        STORE out 1 %u32_2
        OpBranch %end
        %end = OpLabel"
    );
    let target = version(MslVersion::V3_2);
    let text = msl(&fixture, target);
    assert!(text.contains("atomic_thread_fence") && !text.contains("barrier"), "{text}");
    assert_eq!(run(&fixture, target, 64, &[&[0, 0]])[0], [1, 2]);
    assert_snapshot!(
        library(&[module(&fixture)], Target::default()).unwrap_err(),
        @"unsupported code in MSL 3.0: a memory fence without a barrier needs MSL 3.2"
    );
}

#[test]
fn a_fence_beside_a_barrier_joins_it() {
    let both = "threadgroup_barrier(mem_flags::mem_device | mem_flags::mem_threadgroup);";
    for code in [
        [DEVICE_FENCE, BARRIER, ""],
        [DEVICE_FENCE, DEVICE_FENCE, BARRIER],
        [BARRIER, DEVICE_FENCE, ""],
    ] {
        let text = msl(&code.join("\n"), Target::default());
        assert!(text.contains(both) && text.matches("barrier").count() == 1, "{text}");
    }
}

#[test]
fn a_subgroup_barrier_does_not_wait_for_the_threadgroup() {
    let text = msl("OpControlBarrier %u32_3 %u32_2 %u32_264", Target::default());
    assert!(text.contains("simdgroup_barrier(mem_flags::mem_threadgroup);"), "{text}");
}

#[test]
fn ordered_atomics_get_fences() {
    let fixture = "
        BUFFER flag u32 0
        %p = POINTER flag 0
        OpAtomicStore %p %u32_1 %u32_68 %u32_1
        %seen = OpAtomicLoad %u32 %p %u32_1 %u32_66";
    let text = msl(fixture, version(MslVersion::V3_2));
    let calls = text.split(" atomic_").skip(1).filter_map(|call| Some(call.split_once('(')?.0));
    let calls: Vec<&str> = calls.filter(|call| !call.starts_with("uint")).collect();
    assert_eq!(calls, ["thread_fence", "store_explicit", "load_explicit", "thread_fence"]);
    library(&[module(fixture)], Target::default()).unwrap_err();
}

/// Runs `operation` on `%x` in a subgroup of 32, and compares each thread's result.
fn check_wide(operation: &str, expected: impl Fn(&[u64], usize) -> u64) {
    let fixture =
        format!("BUFFER io u64 0\n%x = LOAD io %thread\n{operation}\nSTORE io %thread %result");
    // Pairs of threads share their high half, so that the low half has to decide.
    let value = |i: u64| {
        (i / 2).wrapping_mul(0x9e37_79b9) << 32 | (i.wrapping_mul(0x85eb_ca6b) & 0xffff_ffff)
    };
    let values: Vec<u64> = (0..32).map(value).collect();
    let halves = |value: u64| [value as u32, (value >> 32) as u32];
    let input: Vec<u32> = values.iter().copied().flat_map(halves).collect();
    let expected: Vec<u32> = (0..32).flat_map(|thread| halves(expected(&values, thread))).collect();
    assert_eq!(run(&fixture, Target::default(), 32, &[&input])[0], expected, "{operation}");
}

#[test]
fn wide_shuffles_move_both_halves() {
    check_wide("%result = OpGroupNonUniformShuffleXor %u64 %u32_3 %x %u32_5", |all, i| all[i ^ 5]);
    let vector = "%pair = OpCompositeConstruct %v2u64 %u64_1 %x
        %moved = OpGroupNonUniformShuffle %v2u64 %u32_3 %pair %u32_9
        %result = OpCompositeExtract %u64 %moved 1";
    check_wide(vector, |all, _| all[9]);
}

#[test]
fn wide_reductions_carry_and_compare_across_halves() {
    let reduce = |op: &str| format!("%result = OpGroupNonUniform{op} %u64 %u32_3 Reduce %x");
    let sum = |values: &[u64]| values.iter().fold(0u64, |sum, &value| sum.wrapping_add(value));
    check_wide(&reduce("IAdd"), |all, _| sum(all));
    check_wide(&reduce("IAdd").replace("Reduce", "ExclusiveScan"), |all, i| sum(&all[..i]));
    check_wide(&reduce("UMax"), |all, _| *all.iter().max().unwrap());
    check_wide(&reduce("SMin"), |all, _| *all.iter().min_by_key(|&&value| value as i64).unwrap());
    check_wide(&reduce("BitwiseXor"), |all, _| all.iter().fold(0, |bits, value| bits ^ value));
}

#[test]
fn wide_votes_see_the_high_half() {
    let vote = "%high = OpShiftLeftLogical %u64 %x %u32_32
        %pair = OpCompositeConstruct %v2u64 %u64_1 %high
        %is_same = OpGroupNonUniformAllEqual %bool %u32_3 %pair
        %result = OpSelect %u64 %is_same %u64_3 %u64_4";
    check_wide(vote, |_, _| 4);
}
