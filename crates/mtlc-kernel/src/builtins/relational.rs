//! The relational functions.

use mtlc_ir::{Compare, Type, Value};

use super::lanes::Lane::{self, F, I};
use crate::lower::formula::{Flag, Scalar};

/// One lane of the relational function called `name`, whose whole result has type `result`.
pub fn expand(name: &str, operands: &[Lane], result: Type) -> Option<Value> {
    match (name, operands) {
        ("select", &[a, b, I(choice, _)]) if a.value().ty() == b.value().ty() => {
            // In a vector only the top bit counts.
            let chosen = choice.is(if result.is_vector() { Compare::Slt } else { Compare::Ne }, 0);
            Some(choice.at.select(chosen.value, b.value(), a.value()))
        }
        (
            "bitselect",
            &[a @ F(_), b @ F(_), choice @ F(_)] | &[a @ I(..), b @ I(..), choice @ I(..)],
        ) => {
            let (ty, a) = (a.value().ty(), a.bits());
            let bits = a ^ ((a ^ b.bits()) & choice.bits());
            Some(if ty.is_float() { bits.as_float(ty).value } else { bits.value })
        }
        _ if result.element().is_float() => None,
        _ => {
            let truth = if result.is_vector() { -1 } else { 1 };
            Some(as_number(test(name, operands)?, truth, result.element()))
        }
    }
}

/// The result of `any` or `all`, if `name` is one of them.
pub fn reduce(name: &str, operands: &[Vec<Lane>]) -> Option<Vec<Value>> {
    let (op, lanes) = match (name, operands) {
        ("any", [lanes]) => ("arith.ori", lanes),
        ("all", [lanes]) => ("arith.andi", lanes),
        _ => return None,
    };
    let bits = lanes[1..].iter().try_fold(lanes[0].int()?, |x, y| Some(x.binary(op, y.int()?)))?;
    Some(vec![as_number(bits.is(Compare::Slt, 0), 1, bits.at.context().integer(32))])
}

fn test(name: &str, operands: &[Lane]) -> Option<Flag> {
    match *operands {
        [F(x), F(y)] => {
            let predicate = match name {
                "isequal" => "oeq",
                "isnotequal" => "une",
                "isgreater" => "ogt",
                "isgreaterequal" => "oge",
                "isless" => "olt",
                "islessequal" => "ole",
                "islessgreater" => "one",
                "isordered" => "ord",
                "isunordered" => "uno",
                _ => return None,
            };
            Some(x.is(predicate, y))
        }
        [F(x)] => {
            let op = match name {
                "signbit" => return Some(x.is_sign_negative()),
                "isfinite" => "math.isfinite",
                "isinf" => "math.isinf",
                "isnan" => "math.isnan",
                "isnormal" => "math.isnormal",
                _ => return None,
            };
            Some(Flag { at: x.at, value: x.at.value(op, &[x.value], x.at.context().integer(1)) })
        }
        _ => None,
    }
}

/// `truth` if the flag is set, and else zero.
fn as_number(flag: Flag, truth: i64, ty: Type) -> Value {
    flag.at.select(flag.value(), flag.at.int(ty, truth), flag.at.int(ty, 0))
}
