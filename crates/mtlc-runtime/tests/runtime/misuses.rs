//! The test double for Metal catches each misuse that is planted in a right use of the API.

use std::panic;

use mtlc_runtime::{
    ElementType,
    internal::double::{Api, Double, MatrixLayout, Product, Region, Role, Settings},
};

use crate::{fixture::kernel, metal::role};

/// Each misuse, and what the double says of it.
const MISUSES: [(&str, &str); 27] = [
    ("no pool", "outside an autorelease pool"),
    ("no residency", "binding 1 of `k` is not resident"),
    ("read for write", "binding 0 of `k` is written, and declared as read"),
    ("no barrier", "`k` needs a barrier before it"),
    ("no pipeline", "a dispatch has no pipeline"),
    ("no constants", "too few constants"),
    ("unset binding", "binding 1 of `k` points to no buffer"),
    ("unknown id", "has no id 2"),
    ("odd binding", "a binding at 2 is misaligned"),
    ("odd arguments", "a constant buffer at 16 is misaligned"),
    ("too many threads", "gets 128 threads, and its limit is 64"),
    ("part of a SIMD group", "was promised whole SIMD groups"),
    ("two encoders", "is begun before the last has ended"),
    ("use after end", "is used after its end"),
    ("commit while encoding", "is committed with an open encoder"),
    ("odd blit", "is not of whole words"),
    ("overlapping blit", "source and target overlap"),
    ("blit past the end", "are outside a buffer of 1024"),
    ("private contents", "the contents of a private buffer"),
    ("odd rows", "`rowBytes` is 6 for 1 columns of f32"),
    ("no commit", "was not committed"),
    ("early read", "the host reads bytes that a command buffer in flight uses"),
    ("early reuse", "the host writes bytes that a command buffer in flight uses"),
    ("early release", "is released while a command buffer in flight uses it"),
    ("second queue", "two queues race"),
    ("full queue", "64 unfinished command buffers"),
    ("virtual machine", "has no argument encoders"),
];

/// Adds a constant to 7 twice, squares that with MPS, and copies it to where the host reads it.
///
/// # Safety
///
/// It has none of its own: the double checks what `Api` asks of its callers.
unsafe fn square(planted: &str) -> f32 {
    let is = |misuse| planted == misuse;
    let pick = |misuse, wrong: usize, right: usize| if is(misuse) { wrong } else { right };
    let language = mtlc_format::target::MslVersion::V3_0;
    let metal =
        Double::new(Role { apple7: false, is_virtual: is("virtual machine"), language, ..role() });
    let fixture = kernel("((device float*)out)[0] = real[0] + words[0];").constants(1);
    let mut executable = fixture.executable();
    executable.pipelines[0].name = "k".into();
    executable.pipelines[0].immutable_bindings[1] = true;
    let code = &executable.libraries[0].source.as_ref().unwrap().code;
    let function =
        Double::function(&metal.compile_library(code, language.code(), false).unwrap(), "k")
            .unwrap();
    let has_whole_simd_groups = is("part of a SIMD group");
    let settings =
        Settings { label: "k", most_threads: 64, has_whole_simd_groups, origin: (&executable, 0) };
    let [staging, input, private] =
        [true, true, false].map(|shared| metal.new_buffer(1024, shared).unwrap());
    let queue = metal.new_queue().unwrap();

    // SAFETY: As above.
    unsafe {
        let pipeline = metal.new_pipeline(&Double::new_descriptor(&function, settings)).unwrap();
        let arguments = Double::new_argument_encoder(&function, 0);
        Double::poke(
            (if is("private contents") { &private } else { &input }, 0),
            &7f32.to_le_bytes(),
        );
        let commands = Double::new_commands(&queue).unwrap();
        let encoder = Double::begin_compute(&commands).unwrap();
        for (step, source) in [(0, &input), (1, &private)] {
            let at = 256 * step + pick("odd arguments", 16, 0);
            let region =
                |buffer: &_, offset| Region { buffer: Clone::clone(buffer), offset, len: 4 };
            Double::aim_arguments(&arguments, (&staging, at));
            Double::set_argument(
                &arguments,
                0,
                &region(&private, pick("odd binding", 2, 4 * step)),
            );
            if !is("unset binding") {
                Double::set_argument(&arguments, pick("unknown id", 2, 1), &region(source, 0));
            }
            if !is("no pipeline") {
                Double::set_pipeline(&encoder, &pipeline);
            }
            Double::set_buffer(&encoder, 0, (&staging, at));
            Double::set_words(&encoder, pick("no constants", 2, 3), &[1]);
            Double::use_buffer(&encoder, &private, !is("read for write"));
            if !is("no residency") {
                Double::use_buffer(&encoder, source, false);
            }
            Double::dispatch(&encoder, [1; 3], [pick("too many threads", 128, 1) as u32, 1, 1]);
            if !is("no barrier") {
                Double::barrier(&encoder);
            }
        }
        match planted {
            "two encoders" => drop(Double::begin_blit(&commands)),
            "commit while encoding" => Double::commit(&commands),
            _ => Double::end_compute(&encoder),
        }
        if is("use after end") {
            Double::barrier(&encoder);
        }

        let (element, row_bytes) = (ElementType::F32, pick("odd rows", 6, 4));
        let layout = MatrixLayout {
            element,
            rows: 1,
            columns: 1,
            matrices: 1,
            row_bytes,
            matrix_bytes: row_bytes,
        };
        let product =
            Product { element, batches: 1, rows: 1, columns: 1, depth: 1, transposed: [false; 2] };
        let matrices = [4, 4, 0].map(|at| Double::new_matrix((&private, at), layout));
        Double::multiply(&metal.new_multiplication(product), &commands, &matrices);

        let blit = Double::begin_blit(&commands).unwrap();
        let target = if is("overlapping blit") { (&private, 0) } else { (&staging, 512) };
        Double::copy(
            &blit,
            (&private, 0),
            target,
            pick("odd blit", 3, pick("blit past the end", 1024, 4)),
        );
        Double::end_blit(&blit);
        if !is("no commit") {
            Double::commit(&commands);
        }

        let mut result = [0; 4];
        match planted {
            "early read" => Double::peek((&staging, 512), &mut result),
            "early reuse" => Double::poke((&staging, 256), &result),
            "early release" => drop(input),
            "full queue" => drop([(); 64].map(|()| Double::new_commands(&queue))),
            "second queue" => {
                let other = Double::new_commands(&metal.new_queue().unwrap()).unwrap();
                Double::zero(&Double::begin_blit(&other).unwrap(), (&input, 0), 4);
            }
            _ => {}
        }
        Double::wait(&commands);
        Double::peek((&staging, 512), &mut result);
        f32::from_le_bytes(result)
    }
}

#[test]
fn each_planted_misuse_is_caught() {
    // SAFETY: See `square`.
    let run = |planted| unsafe {
        if planted == "no pool" { square(planted) } else { Double::pooled(|| square(planted)) }
    };
    assert_eq!(run("nothing"), 81.0);
    for (planted, expected) in MISUSES {
        let caught = panic::catch_unwind(|| run(planted)).expect_err(planted);
        let constant = caught.downcast_ref::<&str>().copied();
        let message = constant.unwrap_or_else(|| caught.downcast_ref::<String>().unwrap());
        assert!(
            message.starts_with("Metal is misused: ") && message.contains(expected),
            "{planted}: {message}"
        );
    }
}
