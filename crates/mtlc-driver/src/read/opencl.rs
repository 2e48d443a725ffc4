//! OpenCL C: clang parses it, and the front end raises what clang makes.

mod files;
mod flags;
mod messages;

use std::{
    io::{self, Seek, Write},
    path::Path,
    process::{Command, Output},
};

use memchr::memmem;
use mtlc_format::{clang, process};
use mtlc_frontend::opencl;
use mtlc_ir::{Context, Diagnostic, DiagnosticKind, Module, Op, Result};
use mtlc_passes::PassContext;

pub use self::flags::check;
use self::{files::Files, flags::Features};
use crate::{Options, Source, design::Shared, nesting};

pub fn read<'context>(
    context: &'context Context,
    source: &Source,
    shared: &mut Shared<'_>,
) -> Result<Module<'context>> {
    let options = shared.options;
    let problem = |message| Diagnostic::new(DiagnosticKind::Unsupported, None, message);
    let clang = clang::find()
        .map_err(|missing| problem(clang::explain("OpenCL C", missing.chosen.as_deref())))?;
    let mut files = Files::new(source, options);
    let compile = |features| {
        let mut command = Command::new(&clang);
        command.args(flags::for_clang(options, features)).args(files.flags());
        run(&mut command, source, files.folder())
            .map_err(|error| problem(format!("cannot run {}: {error}", clang.display())))
    };
    let mut output = compile(Features::Supported)?;
    if memmem::find(&output.stderr, b"is ambiguous").is_some() {
        // `sqrt(n)` of an integer has a meaning only on a device whose one floating-point type is
        // `float`.
        output = compile(Features::WithoutHalf)?;
    }
    if !output.status.success() || memmem::find(&output.stdout, b" spir_kernel ").is_none() {
        // One kernel's `double` must not keep the others from being compiled, and kernels that all
        // stand inside `#ifdef cl_khr_fp64` should be refused for what they are.
        output = compile(Features::AlsoRefused)?;
    }

    let messages = String::from_utf8_lossy(&output.stderr);
    for included in files.add_included(&messages) {
        if !shared.included.iter().any(|known| known.name == included.name) {
            shared.included.push(included);
        }
    }
    let (error, warnings) = messages::parse(&messages, &|file| files.name(file));
    if !output.status.success() {
        return Err(error.unwrap_or_else(|| {
            problem(format!("{} failed ({}): {}", clang.display(), output.status, messages.trim()))
                .help(format!("mtlc is written for clang 22 (`{}`)", clang::INSTALL))
        }));
    }
    shared.warnings.extend(warnings);

    let module = context.parse(&source.name, &mut Vec::new())?;
    let raising = opencl::Options {
        target: options.target(),
        only: &options.kernels,
        threadgroup_sizes: &options.threadgroup_sizes,
        has_default_threadgroup_size: options.default_threadgroup_size.is_some(),
        local_memory: &options.local_memory,
        file_name: &|file| files.name(file),
    };
    let warnings = opencl::raise(module.op(), &String::from_utf8_lossy(&output.stdout), &raising)?;
    if !options.opencl_flags.iter().any(|flag| flag == "-w") {
        shared.warnings.extend(warnings);
    }
    check_nesting(module.op(), options)?;
    Ok(module)
}

/// How deep branches nest shows only once they are structured: all that follows a `return` in a
/// branch goes into its `else`.
fn check_nesting(module: Op, options: &Options) -> Result {
    mtlc_passes::module::structurize(module, &mut PassContext::new(&options.for_passes("")))?;
    nesting::check_regions(module).map_err(|error| {
        error.help("write a long chain of `else if`s or early `return`s as a `switch` or a table")
    })
}

/// clang reads the text that mtlc has, from the source's folder, so that no path gets into its
/// output and the source need not be a file.
fn run(command: &mut Command, source: &Source, folder: &Path) -> io::Result<Output> {
    let mut input = tempfile::tempfile()?;
    writeln!(input, "#line 1 \"{}\"", files::quoted_name(source))?;
    input.write_all(&source.bytes)?;
    input.rewind()?;
    for variable in ["CPATH", "C_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS"] {
        command.env_remove(variable);
    }
    command.args(["-o", "-", "-"]).current_dir(folder);
    process::output_from(input.into(), command, process::patience())
}
