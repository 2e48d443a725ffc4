//! `mtlc-scalarize-hosts`.

use mtlc_ir::{
    Builder, Op, PassContext, Result, Value,
    conventions::{HOST, hosts},
};
use mtlc_kernel::lower::scalarize;

use super::{only_launches_kernels, without_plan};

/// Replaces the vectors of host functions by their scalars, which is all that a plan computes on.
///
/// A function that only launches kernels stays as it is if that fails, as it does at a
/// `vector.print`. It then gets a warning in place of a plan.
pub fn scalarize_hosts(module: Op, context: &mut PassContext<'_>) -> Result {
    let is_vector = |value: &Value| value.ty().is_vector();
    for host in hosts(module) {
        if !host.descendants().iter().any(|op| op.results().iter().any(is_vector)) {
            continue;
        }
        let mut signature = host.body().arguments();
        signature.extend(host.body().terminator().operands());
        let copy = Builder::before(host).copy(host);
        let outcome = match signature.into_iter().find(is_vector) {
            Some(vector) => Err(host
                .unsupported(format!("a host function cannot take or return a `{}`", vector.ty()))
                .help("pass its elements as scalars, or in a memref")),
            None => scalarize(copy),
        };
        match outcome {
            Ok(()) => host.erase(),
            Err(error) if only_launches_kernels(host) => {
                copy.erase();
                context.warnings.push(without_plan(host, error));
                host.remove_attr(HOST);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
