//! OpenCL C, from the LLVM IR that clang makes of it to kernels in MLIR.
//!
//! | Step | Leaves |
//! |---|---|
//! | `llvm` | The unit's functions and globals |
//! | `parameters`, `inline` | For each kernel a `flat` body: no calls, and only scalars |
//! | `promote`, `simplify` | Values in place of most private variables |
//! | `alignments` | Vectors that are moved whole wherever their pointers allow |
//! | `doubles`, `sizes`, `volatile` | Only kernels whose results Metal can give |
//! | `pointers`, `addresses`, `emit` | A `func.func` on memrefs, with branches between its blocks |

mod addresses;
mod alignments;
mod doubles;
mod emit;
mod flat;
mod group_sizes;
mod groups;
mod inline;
mod kernel;
mod llvm;
mod outline;
mod parameters;
mod pointers;
mod promote;
mod refusals;
mod shortcuts;
mod simplify;
mod sizes;
mod spill;
mod volatile;

use std::{cell::RefCell, collections::HashMap};

use mtlc_ir::{ContextRef, Diagnostic, DiagnosticKind, Location, Op, Result};

use self::{
    kernel::Kernel,
    llvm::{Function, Metadata},
    pointers::Origins,
};
pub use self::{llvm::unescape_text, outline::outline};
use crate::Options;

/// The flags with which clang prints the IR that [`raise`] reads.
pub const CLANG_FLAGS: &[&str] = &[
    "--target=spir64",
    "-S",
    "-emit-llvm",
    // No pass runs, but only an optimizing build has the bodies of `inline` functions.
    "-O1",
    "-Xclang",
    "-disable-llvm-passes",
    "-Xclang",
    "-disable-lifetime-markers",
    // Without this, every loop is marked as one not to unroll.
    "-funroll-loops",
    "-fno-strict-aliasing",
    "-fgnu89-inline",
    // Names and places, for messages and the manifest.
    "-fno-discard-value-names",
    "-gline-tables-only",
    "-gcolumn-info",
    "-fdebug-compilation-dir=.",
    "-cl-kernel-arg-info",
];

/// Adds the kernels of `ir` to `module`, and gives the warnings.
/// `file_name` gives the name for locations of a file that clang names.
pub fn raise(
    module: Op,
    ir: &str,
    options: &Options<'_>,
    file_name: &dyn Fn(&str) -> String,
) -> Result<Vec<Diagnostic>> {
    let unit = parse(ir)?;
    let functions = unit.functions.iter().map(|function| (function.name, function)).collect();
    let places = Places::new(module, &unit.metadata, file_name);
    let mut selected: Vec<_> = unit.functions.iter().filter(|it| it.is_kernel).collect();
    if selected.is_empty() {
        return Err(Diagnostic::new(
            DiagnosticKind::Invalid,
            None,
            "the file defines no `__kernel` function",
        )
        .help("if its kernels are inside an `#if`, define what that tests with -D"));
    }
    selected.retain(|it| options.kernels.is_empty() || options.kernels.contains(&it.source_name()));

    let (mut warnings, mut errors, mut accepted) = (Vec::new(), Vec::new(), Vec::new());
    for function in selected {
        let raised = Kernel::new(&unit, &functions, &places, function, options)
            .and_then(|mut kernel| finish(module, &mut kernel, options))
            .map(|warning| warnings.extend(warning));
        match raised {
            Ok(()) => accepted.push(function.source_name()),
            Err(error) => errors.push((function.source_name(), error)),
        }
    }
    report(errors, &accepted).map_or(Ok(warnings), Err)
}

fn parse(ir: &str) -> Result<llvm::Unit<'_>> {
    llvm::parse(ir).map_err(|line| {
        let message = format!("cannot read this line of clang's output: {line}");
        Diagnostic::new(DiagnosticKind::Unsupported, None, message)
            .help("mtlc is written for clang 22, which MTLC_CLANG can name")
    })
}

/// Gives `kernel` its sizes and adds it to `module`. It may get a warning.
fn finish(module: Op, kernel: &mut Kernel, options: &Options<'_>) -> Result<Option<Diagnostic>> {
    kernel.check_limits()?;
    let size = kernel.settle_sizes(options)?;
    let origins = Origins::of(&kernel.body);
    volatile::check(&kernel.body, &origins)?;
    let warning = addresses::warning(&kernel.body, &origins);
    emit::kernel(module, kernel, origins, size).map(|()| warning)
}

/// One diagnostic for all kernels that were refused, which says how to compile the others.
fn report(errors: Vec<(String, Diagnostic)>, accepted: &[String]) -> Option<Diagnostic> {
    let mut errors = errors.into_iter();
    let (_, mut first) = errors.next()?;
    for (name, other) in errors {
        first = first.note(other.position, format!("kernel `{name}` fails too: {}", other.message));
    }
    if !accepted.is_empty() {
        let flags: Vec<_> = accepted.iter().map(|name| format!("--kernel {name}")).collect();
        first = first.note(None, format!("{} compiles the rest of the file", flags.join(" ")));
    }
    Some(first)
}

/// Makes MLIR's locations of LLVM's.
struct Places<'a> {
    context: ContextRef,
    metadata: &'a Metadata<'a>,
    file_name: &'a dyn Fn(&str) -> String,
    files: RefCell<HashMap<String, String>>,
}

impl<'a> Places<'a> {
    fn new(module: Op, metadata: &'a Metadata<'a>, file_name: &'a dyn Fn(&str) -> String) -> Self {
        Self { context: module.context(), metadata, file_name, files: RefCell::default() }
    }

    fn of_node(&self, node: &str) -> Option<Location> {
        let mut position = self.metadata.position(node)?;
        let mut files = self.files.borrow_mut();
        let name = files.entry(position.file).or_insert_with_key(|file| (self.file_name)(file));
        position.file = name.clone();
        Some(self.context.location(Some(&position)))
    }

    fn of_function(&self, function: &Function<'_>) -> Option<Location> {
        self.of_node(function.attachments.get("dbg")?)
    }
}
