//! Values of ready modules that SPIRV-Cross would compute in the wrong place.

use mtlc_format::target::Target;

use crate::{device, fixture::words, import::first_kernel};

/// The result of the imported module, which must be one that SPIRV-Cross gets wrong as it stands.
fn run(fixture: &str, data: &[u32]) -> Vec<u32> {
    let kernel = first_kernel(&words(fixture)).unwrap();
    let mended = device::run_imported(&kernel, &[data], &[]).remove(0);
    let threads = kernel.interface.threadgroup_size[0];
    assert_ne!(device::run(fixture, Target::default(), threads, &[data])[0], mended, "{fixture}");
    mended
}

/// Three rounds of `body`, which counts in `%i`.
fn repeat(body: &str) -> String {
    format!(
        "OpBranch %head
         %head = OpLabel
         %i = OpPhi %u32 %u32_0 %entry %next %continue
         %more = OpULessThan %bool %i %u32_3
         OpLoopMerge %end %continue None
         OpBranchConditional %more %body %end
         %body = OpLabel
         {body}
         OpBranch %continue
         %continue = OpLabel
         %next = OpIAdd %u32 %i %u32_1
         OpBranch %head
         %end = OpLabel"
    )
}

#[test]
fn a_load_stays_before_the_loop_that_overwrites_its_memory() {
    let rounds = repeat("%sum = OpIAdd %u32 %x %i\nSTORE data 0 %sum");
    let fixture = format!("BUFFER data u32 0\n%x = LOAD data 0\n{rounds}");
    assert_eq!(run(&fixture, &[5]), [7]);
}

#[test]
fn so_does_the_load_of_a_whole_array() {
    let rounds = repeat(
        "%first = OpCompositeExtract %u32 %whole 0
         %sum = OpIAdd %u32 %first %u32_1
         OpStore %element %sum",
    );
    let fixture = format!(
        "BUFFER data u32 0
         %pair = OpTypeArray %u32 %u32_2
         %pointer = OpTypePointer Workgroup %pair
         %shared = OpVariable %pointer Workgroup
         %x = LOAD data 0
         %element = OpAccessChain %Workgroup_u32 %shared %u32_0
         OpStore %element %x
         %whole = OpLoad %pair %shared
         {rounds}
         %y = OpLoad %u32 %element
         STORE data 0 %y"
    );
    assert_eq!(run(&fixture, &[5]), [6]);
}

#[test]
fn every_lane_takes_part_in_a_shuffle_that_some_discard() {
    let shuffle = "OpGroupNonUniformShuffleXor %u32 %u32_3";
    let helper = format!(
        "%unary = OpTypeFunction %u32 %u32
         %helper = OpFunction %u32 None %unary
         %given = OpFunctionParameter %u32
         %start = OpLabel
         %taken = {shuffle} %given %u32_1
         OpReturnValue %taken
         OpFunctionEnd"
    );
    for (functions, exchange) in
        [("", format!("{shuffle} %x %u32_1")), (&helper, "OpFunctionCall %u32 %helper %x".into())]
    {
        let fixture = format!(
            "OpExecutionMode %main LocalSize 2 1 1
             BUFFER data u32 0
             {functions}
             %x = LOAD data %thread
             %other = {exchange}
             %is_first = OpIEqual %bool %thread %u32_0
             %kept = OpSelect %u32 %is_first %other %u32_0
             STORE data %thread %kept"
        );
        assert_eq!(run(&fixture, &[1, 2]), [2, 0]);
    }
}
