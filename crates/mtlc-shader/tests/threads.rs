//! glslang has state for the process and for each thread.

use std::{sync::Barrier, thread};

use mtlc_format::target::Target;
use mtlc_shader::{Language, Settings, read};
use mtlc_support::input::{Includes, InputFile};

const THREADS: u32 = 8;

/// Even numbers give the words of a shader that stores the number, and odd ones an error.
fn compile(number: u32) -> Result<Vec<u32>, String> {
    let text = "layout(binding = 0) buffer Out { uint o; }; void main() { o = VALUE; }";
    let prefix = if number.is_multiple_of(2) { "" } else { "missing" };
    let settings = Settings {
        fixed: Default::default(),
        specializations: &[],
        kernels: &[],
        threadgroup_sizes: &[],
        default_threadgroup_size: None,
        target: Target::default(),
        defines: &[format!("VALUE={prefix}{number}")],
        include_folders: &[],
    };
    let input = InputFile::new("k.comp", text.into());
    let shader = read(&input, Language::Glsl, &settings, &mut Includes::default());
    shader.map(|mut shader| shader.kernels.remove(0).words).map_err(|error| error.message)
}

#[test]
fn threads_compile_glsl_at_once() {
    let start = &Barrier::new(THREADS as usize);
    thread::scope(|scope| {
        for first in (0..THREADS).map(|thread| 100_000 + 10 * thread) {
            scope.spawn(move || {
                start.wait();
                for number in (first..first + 10).step_by(2) {
                    assert!(compile(number).unwrap().contains(&number));
                    let message = format!("`missing{}`: undeclared identifier", number + 1);
                    assert_eq!(compile(number + 1), Err(message));
                }
            });
        }
    });
}
