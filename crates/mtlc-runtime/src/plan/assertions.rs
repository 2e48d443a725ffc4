//! What a failed assertion says: its message, and the sizes that it compared.

use mtlc_format::plan::{Expr, Operator, Step};

use super::Run;
use crate::{ElementType, Error};

/// The predicate `ne` of `arith.cmpi`.
const NOT_EQUAL: u8 = 1;
/// How many operations may lie between a comparison and its assertion.
const DEEPEST: u32 = 8;

impl Run<'_> {
    /// The error of an assertion whose `condition` is false, after the `earlier` steps of its list.
    pub(super) fn failure(&self, condition: &Expr, message: &str, earlier: &[Step]) -> Error {
        match self.compared(condition, earlier, DEEPEST) {
            Some([a, b]) => {
                Error::assertion(self.name, &format!("{message} (compared {a} with {b})"))
            }
            None => Error::assertion(self.name, message),
        }
    }

    /// The first two `index` values whose comparison decides `truth`. A truth may pass through
    /// `index` values too, as 0 or 1.
    fn compared(&self, truth: &Expr, earlier: &[Step], depth: u32) -> Option<[i64; 2]> {
        let definition = earlier.iter().rev().find_map(|step| match step {
            Step::Let { scalar, value } if *truth == Expr::Scalar(*scalar) => Some(value),
            _ => None,
        });
        let Expr::Apply { op, from, operands, .. } = definition.unwrap_or(truth) else {
            return None;
        };
        let follow = |operand: &Expr| self.compared(operand, earlier, depth.checked_sub(1)?);
        match (op, &operands[..]) {
            (Operator::CmpI(NOT_EQUAL), [inner, Expr::Int(0)])
            | (Operator::Select, [inner, Expr::Int(1), Expr::Int(0)]) => follow(inner),
            (Operator::CmpI(_), [a, b]) if *from == ElementType::Index => {
                Some([self.integer(a).ok()?, self.integer(b).ok()?])
            }
            (Operator::AndI | Operator::MinSI, _) => {
                follow(operands.iter().find(|it| self.integer(it).is_ok_and(|it| it == 0))?)
            }
            (
                Operator::OrI | Operator::XorI | Operator::MaxSI | Operator::AddI | Operator::SubI,
                _,
            ) => operands.iter().find_map(follow),
            _ => None,
        }
    }
}
