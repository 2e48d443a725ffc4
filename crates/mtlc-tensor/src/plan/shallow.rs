//! Splits deep expressions, such as the product of many sizes: a manifest's reader limits nesting.

use mtlc_format::plan::{Expr, Function, Output, Scalar, Step};

/// Each operator is three levels of JSON. These fit in the innermost of the steps.
const MAX_DEPTH: usize = 10;

/// Moves the inner parts of deep expressions to steps of their own. `function` has `scalars`
/// variables so far.
pub(super) fn split_expressions(function: &mut Function, scalars: u32) {
    let mut splitter = Splitter { scalars };
    splitter.steps(&mut function.steps);
    let stored = function.globals.iter_mut().flat_map(|global| &mut global.stored);
    let results = function.results.iter_mut().chain(stored).flat_map(|output| match output {
        Output::Array { shape, .. } => shape.as_mut_slice(),
        Output::Element { .. } => &mut [],
        Output::Scalar { value, .. } => std::slice::from_mut(value),
    });
    for expr in results.chain(&mut function.operations) {
        splitter.expr(expr, 0, &mut function.steps);
    }
}

struct Splitter {
    scalars: u32,
}

impl Splitter {
    fn steps(&mut self, steps: &mut Vec<Step>) {
        for mut step in std::mem::take(steps) {
            let evaluated_first = match &mut step {
                Step::Let { value: expr, .. }
                | Step::Copy { bytes: expr, .. }
                | Step::Read { index: expr, .. }
                | Step::Assert { condition: expr, .. } => vec![expr],
                Step::Write { value, index, .. } => vec![value, index],
                Step::Multiply(product) => product.sizes.iter_mut().collect(),
                Step::Allocate { shape, .. } => shape.iter_mut().collect(),
                Step::Update { shape, kept, .. } => shape.iter_mut().chain([kept]).collect(),
                Step::Dispatch { constants, threadgroups, .. } => {
                    let values = constants.iter_mut().map(|constant| &mut constant.value);
                    values.chain(threadgroups).collect()
                }
                Step::If { condition, then, otherwise } => {
                    self.steps(then);
                    self.steps(otherwise);
                    vec![condition]
                }
                Step::Choose { variants, otherwise } => {
                    variants.iter_mut().for_each(|variant| self.steps(&mut variant.steps));
                    self.steps(otherwise);
                    variants.iter_mut().flat_map(|variant| &mut variant.conditions).collect()
                }
                Step::While { before, condition, body } => {
                    self.steps(before);
                    self.expr(condition, 0, before);
                    self.steps(body);
                    Vec::new()
                }
                Step::Fill { .. }
                | Step::Literal { .. }
                | Step::Weight { .. }
                | Step::Alias { .. }
                | Step::Borrow { .. }
                | Step::Release { .. } => Vec::new(),
            };
            evaluated_first.into_iter().for_each(|expr| self.expr(expr, 0, steps));
            steps.push(step);
        }
    }

    /// `expr` is inside `depth` operators, and is evaluated after `steps`.
    fn expr(&mut self, expr: &mut Expr, depth: usize, steps: &mut Vec<Step>) {
        let Expr::Apply { operands, .. } = expr else { return };
        for operand in operands {
            self.expr(operand, depth % MAX_DEPTH + 1, steps);
        }
        if depth == MAX_DEPTH {
            let scalar = Scalar(self.scalars);
            self.scalars += 1;
            steps.push(Step::Let { scalar, value: std::mem::replace(expr, Expr::Scalar(scalar)) });
        }
    }
}
