//! Scalar arithmetic in a plan.

use mtlc_format::{
    element::ElementType,
    plan::{Expr, Operator},
};
use mtlc_ir::{AffineExpr, AffineOperator, Compare, Op, Result, shaped::Mixed};
use mtlc_kernel::double;

use super::{Held, Planner, cannot_plan, element_type};

impl Planner<'_> {
    pub(super) fn scalar_op(&mut self, op: Op) -> Result {
        let [result] = op.results()[..] else { return Err(cannot_plan(op)) };
        let to = element_type(op, result.ty())?;
        let value = match op.name() {
            "arith.constant" => {
                let value = op.attr("value").ok_or_else(|| cannot_plan(op))?;
                let float = || Some(Expr::Float(value.as_float()?.to_bits()));
                value.as_int().map(Expr::Int).or_else(float).ok_or_else(|| cannot_plan(op))?
            }
            "ub.poison" if to.is_float() => Expr::Float(0),
            "ub.poison" => Expr::Int(0),
            _ => {
                let operands = op.operands();
                let from = element_type(op, operands.last().ok_or_else(|| cannot_plan(op))?.ty())?;
                let operands = operands.into_iter().map(|operand| self.scalar(operand)).collect();
                // A kernel computes what the plan lacks, unless that needs f64.
                let lacking =
                    || if double::is_used_by(op) { double::refuse(op) } else { cannot_plan(op) };
                let op = operator(op, from, to).ok_or_else(lacking)?;
                self.copy(Expr::Apply { op, from, to, operands })
            }
        };
        self.held.insert(result, Held::Scalar(value));
        Ok(())
    }

    pub(super) fn mixed(&self, numbers: &[Mixed]) -> Vec<Expr> {
        let expr = |number: &Mixed| match *number {
            Mixed::Static(number) => Expr::Int(number),
            Mixed::Dynamic(value) => self.scalar(value),
        };
        numbers.iter().map(expr).collect()
    }
}

/// Whether `op` is scalar arithmetic that no step computes.
pub fn lacks_operator(op: Op) -> bool {
    let is_scalar = op.result_types().into_iter().all(|ty| !ty.is_shaped());
    matches!(op.dialect(), "arith" | "math")
        && is_scalar
        && !op.is("arith.constant")
        && operator(op, ElementType::I32, ElementType::I32).is_none()
}

fn operator(op: Op, from: ElementType, to: ElementType) -> Option<Operator> {
    let predicate = || op.int("predicate").map(|number| number as u8);
    let bits = |ty: ElementType| match ty {
        ElementType::I1 => 1,
        ElementType::Index => 64,
        _ => ty.size() * 8,
    };
    let cast = |widen| Some(if bits(to) < bits(from) { Operator::TruncI } else { widen });
    match op.name().split_once('.')? {
        ("arith", "truncf") if op.has_attr("roundingmode") => None,
        ("arith", "cmpi") => predicate().map(Operator::CmpI),
        ("arith", "cmpf") => predicate().map(Operator::CmpF),
        ("arith", "index_cast") => cast(Operator::ExtSI),
        ("arith", "index_castui") => cast(Operator::ExtUI),
        ("arith" | "math", mnemonic) => Operator::from_mnemonic(mnemonic),
        _ => None,
    }
}

/// An operation on two `index` values. Sums and products of constants fold.
pub(super) fn apply(op: Operator, lhs: Expr, rhs: Expr) -> Expr {
    match (op, &lhs, &rhs) {
        (Operator::AddI, Expr::Int(a), Expr::Int(b)) => Expr::Int(a.saturating_add(*b)),
        (Operator::MulI, Expr::Int(a), Expr::Int(b)) => Expr::Int(a.saturating_mul(*b)),
        (Operator::AddI, Expr::Int(0), _) | (Operator::MulI, Expr::Int(1), _) => rhs,
        (Operator::AddI, _, Expr::Int(0)) | (Operator::MulI, _, Expr::Int(1)) => lhs,
        _ => on(op, ElementType::Index, vec![lhs, rhs]),
    }
}

/// An operation that gives the type `ty` which it computes in.
pub(super) fn on(op: Operator, ty: ElementType, operands: Vec<Expr>) -> Expr {
    Expr::Apply { op, from: ty, to: ty, operands }
}

pub(super) fn compare(predicate: Compare, from: ElementType, lhs: Expr, rhs: Expr) -> Expr {
    let op = Operator::CmpI(predicate as u8);
    Expr::Apply { op, from, to: ElementType::I1, operands: vec![lhs, rhs] }
}

pub(super) fn product(factors: impl IntoIterator<Item = Expr>) -> Expr {
    factors.into_iter().fold(Expr::Int(1), |product, factor| apply(Operator::MulI, product, factor))
}

/// An affine expression of symbols only.
pub(super) fn affine(expr: &AffineExpr, symbols: &[Expr]) -> Option<Expr> {
    Some(match expr {
        AffineExpr::Dim(_) => return None,
        AffineExpr::Symbol(symbol) => symbols.get(*symbol)?.clone(),
        AffineExpr::Constant(number) => Expr::Int(*number),
        AffineExpr::Binary(op, lhs, rhs) => {
            let op = match op {
                AffineOperator::Add => Operator::AddI,
                AffineOperator::Mul => Operator::MulI,
                AffineOperator::Mod => Operator::RemUI,
                AffineOperator::FloorDiv => Operator::FloorDivSI,
                AffineOperator::CeilDiv => Operator::CeilDivSI,
            };
            apply(op, affine(lhs, symbols)?, affine(rhs, symbols)?)
        }
    })
}
