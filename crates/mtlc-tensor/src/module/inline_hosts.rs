//! `mtlc-inline-hosts`.

use mtlc_ir::{
    Diagnostic, DiagnosticKind, Op, PassContext, Result,
    conventions::{HOST, hosts},
    symbols::Symbols,
};
use mtlc_kernel::lower::inline_calls;

/// Inlines the helpers of each host function, so that fusion and the launch plan see all of it.
pub fn inline_hosts(module: Op, context: &mut PassContext<'_>) -> Result {
    let symbols = Symbols::of(module);
    for host in hosts(module) {
        match inline_calls(host, &symbols) {
            Err(error) if only_launches_kernels(host) => {
                context.warnings.push(without_plan(host, error));
                host.remove_attr(HOST);
            }
            outcome => drop(outcome?),
        }
    }
    Ok(())
}

/// Whether `host` has no tensors, so that its kernels are of use without its plan. Such a function
/// is often a test's `main`, which calls the C library.
pub fn only_launches_kernels(host: Op) -> bool {
    let ops = host.descendants();
    let mut values = ops.iter().flat_map(|op| op.results()).chain(host.body().arguments());
    ops.iter().any(|op| op.is("gpu.launch")) && !values.any(|value| value.ty().is_tensor())
}

/// The warning that `host` gets no plan because of `cause`.
pub fn without_plan(host: Op, cause: Diagnostic) -> Diagnostic {
    let message = format!("`{}` gets no launch plan: {}", host.symbol(), cause.message);
    Diagnostic::new(DiagnosticKind::Warning, cause.position, message)
        .help("its kernels are compiled, and can be dispatched one by one")
}
