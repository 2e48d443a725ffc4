//! Counts the arithmetic that a host function asks for, so that a benchmark can state a rate.

use mtlc_format::plan::{Expr, Operator};
use mtlc_ir::{Op, Value};

use super::{
    Held, Planner,
    scalars::{apply, product},
};
use crate::analysis::{Algebra, Analysis, Index, Source};

impl Planner<'_> {
    /// The operations of one call of `host`, which has been planned. There is no count if it
    /// launches a kernel of the source, or dispatches under control flow.
    pub(super) fn operations(&self, host: Op) -> Option<Expr> {
        let starts_kernel = |op: &Op| op.is("func.call");
        let mut counts = Vec::new();
        for op in host.body().ops() {
            if starts_kernel(&op) {
                counts.push(self.operations_of_dispatch(op)?);
            } else if op.descendants().iter().any(starts_kernel) {
                return None;
            }
        }
        Some(sum(&counts))
    }

    fn operations_of_dispatch(&self, call: Op) -> Option<Expr> {
        let body = self.symbols.referenced_by(call)?.body();
        let mut analysis = Analysis::new(body);
        let mut counts = Vec::new();
        for op in body.ops() {
            let Some(generic) = analysis.generic(op) else { continue };
            let per_iteration: i64 = op.descendants().into_iter().map(weight).sum();
            if per_iteration == 0 {
                continue;
            }
            let mut factors = vec![Expr::Int(per_iteration)];
            for size in analysis.all_loop_sizes(&generic) {
                factors.push(self.on_host(&size, &analysis.algebra, call)?);
            }
            counts.push(product(factors));
        }
        Some(sum(&counts))
    }

    /// A size in the kernel that `call` dispatches, in terms of the plan's variables.
    fn on_host(&self, size: &Index, algebra: &Algebra, call: Op) -> Option<Expr> {
        let passed = |argument: Value| {
            let operand = argument.defining_op().is_none().then(|| call.operand(argument.number()));
            self.held.get(&operand?)
        };
        let mut sum = Expr::Int(0);
        for term in size.terms() {
            let mut factors = vec![Expr::Int(term.coefficient)];
            for &atom in &term.atoms {
                factors.push(match algebra.source(atom) {
                    Source::Scalar(value) => match passed(*value)? {
                        Held::Scalar(expr) => expr.clone(),
                        _ => return None,
                    },
                    Source::Size(tensor, axis) => match passed(*tensor)? {
                        Held::Array(array) => array.shape[*axis].clone(),
                        _ => return None,
                    },
                    Source::Quotient(dividend, divisor) => {
                        // The divisor may be the size of an empty tensor.
                        let divisor = self.on_host(divisor, algebra, call)?;
                        let divisor = apply(Operator::MaxSI, divisor, Expr::Int(1));
                        apply(Operator::FloorDivSI, self.on_host(dividend, algebra, call)?, divisor)
                    }
                    _ => return None,
                });
            }
            sum = apply(Operator::AddI, sum, product(factors));
        }
        Some(sum)
    }
}

/// A balanced sum: readers of JSON limit its depth.
fn sum(terms: &[Expr]) -> Expr {
    match terms {
        [] => Expr::Int(0),
        [term] => term.clone(),
        _ => {
            let (first, second) = terms.split_at(terms.len() / 2);
            apply(Operator::AddI, sum(first), sum(second))
        }
    }
}

/// How many operations `op` counts as. Indexing, comparing, selecting and converting are free.
fn weight(op: Op) -> i64 {
    let types = op.result_types();
    let keeps_type = |ty| op.operands().iter().all(|operand| operand.ty() == ty);
    let computes = types.first().is_some_and(|&ty| {
        !ty.is_index()
            && ty.integer_width() != Some(1)
            && !op.operands().is_empty()
            && keeps_type(ty)
    });
    match op.dialect() {
        "math" if op.is("math.fma") => 2,
        "arith" | "math" => computes.into(),
        _ => 0,
    }
}
