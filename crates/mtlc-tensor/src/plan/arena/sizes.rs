//! The scalars of a plan that follow from its arguments alone.

use std::collections::HashMap;

use mtlc_format::plan::{Expr, Function, Scalar, Step};

/// The most nodes in an expression. Substituting variables can double one at every step, and
/// the manifest's reader limits nesting.
const MAX_NODES: usize = 32;

/// For each scalar that a step sets, its value in terms of the parameters, if that is known.
pub(super) struct AtLaunch(HashMap<Scalar, Option<Expr>>);

impl AtLaunch {
    pub fn of(function: &Function) -> Self {
        let mut assignments: HashMap<Scalar, usize> = HashMap::new();
        super::walk(&function.steps, false, &mut |step, _| {
            if let Step::Let { scalar, .. } | Step::Read { scalar, .. } = step {
                *assignments.entry(*scalar).or_default() += 1;
            }
        });
        let mut known = Self(assignments.keys().map(|&scalar| (scalar, None)).collect());
        super::walk(&function.steps, false, &mut |step, _| match step {
            Step::Let { scalar, value } if assignments[scalar] == 1 => {
                let value = known.resolve(value);
                known.0.insert(*scalar, value);
            }
            _ => {}
        });
        known
    }

    /// `expr` with no scalars but parameters.
    pub fn resolve(&self, expr: &Expr) -> Option<Expr> {
        self.substitute(expr).filter(|expr| nodes(expr) <= MAX_NODES)
    }

    fn substitute(&self, expr: &Expr) -> Option<Expr> {
        match expr {
            Expr::Int(_) | Expr::Float(_) => Some(expr.clone()),
            Expr::Scalar(scalar) => self.0.get(scalar).cloned().unwrap_or(Some(expr.clone())),
            &Expr::Apply { op, from, to, ref operands } => {
                let operands = operands.iter().map(|operand| self.substitute(operand));
                Some(Expr::Apply { op, from, to, operands: operands.collect::<Option<_>>()? })
            }
        }
    }
}

fn nodes(expr: &Expr) -> usize {
    match expr {
        Expr::Apply { operands, .. } => 1 + operands.iter().map(nodes).sum::<usize>(),
        _ => 1,
    }
}
