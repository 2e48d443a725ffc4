//! The arithmetic of launch plans.

use std::cmp::Ordering;

use mtlc_format::plan::Operator;

use crate::{ElementType, Number};

#[derive(Debug, PartialEq, Eq)]
pub enum Refusal {
    DivisionByZero,
    /// The operator does not take such operands, or give such a result.
    IllTyped,
}

/// Applies any operator but `Select` to operands of type `from`.
pub fn apply(
    op: Operator,
    from: ElementType,
    to: ElementType,
    operands: &[Number],
) -> Result<Number, Refusal> {
    use Number::{Float, Int};
    let (from, to) = (widen_index(from), widen_index(to));
    let result = match (op, operands) {
        // Most of a plan is arithmetic on sizes.
        (Operator::AddI, &[Int(a), Int(b)]) if to == ElementType::I64 => {
            return Ok(Int(a.wrapping_add(b)));
        }
        (Operator::MulI, &[Int(a), Int(b)]) if to == ElementType::I64 => {
            return Ok(Int(a.wrapping_mul(b)));
        }
        (Operator::Bitcast, [operand]) => {
            operand.to_bits(from).map(|bits| Number::from_bits(to, bits))
        }
        (_, &[Int(a)]) => unary_integer(op, Integer::new(a, from), to),
        (_, &[Int(a), Int(b)]) => {
            binary_integer(op, Integer::new(a, from), Integer::new(b, from))?.map(Int)
        }
        (_, &[Float(a)]) => unary_float(op, a),
        (Operator::CmpF(predicate), &[Float(a), Float(b)]) => {
            compare_floats(predicate, a, b).map(|holds| Int(holds.into()))
        }
        (_, &[Float(a), Float(b)]) => binary_float(op, a, b).map(Float),
        _ => None,
    };
    let bits = result.and_then(|result| result.to_bits(to)).ok_or(Refusal::IllTyped)?;
    Ok(Number::from_bits(to, bits))
}

fn widen_index(element: ElementType) -> ElementType {
    if element == ElementType::Index { ElementType::I64 } else { element }
}

/// The two readings of an integer's bits.
#[derive(Clone, Copy)]
struct Integer {
    signed: i64,
    unsigned: u64,
}

impl Integer {
    fn new(value: i64, element: ElementType) -> Self {
        let unused = if element == ElementType::I1 { 63 } else { 64 - 8 * element.size() };
        Self {
            signed: value << unused >> unused,
            unsigned: value.cast_unsigned() << unused >> unused,
        }
    }
}

fn unary_integer(op: Operator, a: Integer, to: ElementType) -> Option<Number> {
    // Going through f64 would round twice.
    let to_float =
        |wide: i128| if to == ElementType::F32 { (wide as f32).into() } else { wide as f64 };
    Some(match op {
        Operator::AbsI => Number::Int(a.signed.wrapping_abs()),
        Operator::ExtSI | Operator::TruncI => Number::Int(a.signed),
        Operator::ExtUI => Number::Int(a.unsigned.cast_signed()),
        Operator::SIToFP => Number::Float(to_float(a.signed.into())),
        Operator::UIToFP => Number::Float(to_float(a.unsigned.into())),
        _ => return None,
    })
}

fn binary_integer(op: Operator, a: Integer, b: Integer) -> Result<Option<i64>, Refusal> {
    use Operator::*;
    if b.unsigned == 0
        && matches!(op, DivSI | DivUI | RemSI | RemUI | CeilDivSI | CeilDivUI | FloorDivSI)
    {
        return Err(Refusal::DivisionByZero);
    }
    // Nothing overflows in 128 bits, and the caller wraps the result.
    let (x, y) = (i128::from(a.signed), i128::from(b.signed));
    let (u, v) = (i128::from(a.unsigned), i128::from(b.unsigned));
    let floor_div = |x: i128| x / y - i128::from(x % y != 0 && (x < 0) != (y < 0));
    let result = match op {
        AddI => x + y,
        SubI => x - y,
        MulI => x * y,
        DivSI => x / y,
        DivUI => u / v,
        RemSI => x % y,
        RemUI => u % v,
        CeilDivSI => -floor_div(-x),
        CeilDivUI => (u + v - 1) / v,
        FloorDivSI => floor_div(x),
        AndI => x & y,
        OrI => x | y,
        XorI => x ^ y,
        ShlI => x << v.min(64),
        ShrSI => x >> v.min(64),
        ShrUI => u >> v.min(64),
        MinSI => x.min(y),
        MaxSI => x.max(y),
        MinUI => u.min(v),
        MaxUI => u.max(v),
        CmpI(predicate) => {
            let outcomes =
                [x == y, x != y, x < y, x <= y, x > y, x >= y, u < v, u <= v, u > v, u >= v];
            return Ok(outcomes.get(usize::from(predicate)).map(|&holds| holds.into()));
        }
        _ => return Ok(None),
    };
    Ok(Some(result as i64))
}

fn unary_float(op: Operator, a: f64) -> Option<Number> {
    Some(Number::Float(match op {
        Operator::FPToSI => return Some(Number::Int(a as i64)),
        Operator::FPToUI => return Some(Number::Int((a as u64).cast_signed())),
        Operator::ExtF | Operator::TruncF => a,
        Operator::NegF => -a,
        Operator::AbsF => a.abs(),
        Operator::Floor => a.floor(),
        Operator::Ceil => a.ceil(),
        Operator::Round => a.round(),
        Operator::RoundEven => a.round_ties_even(),
        Operator::Trunc => a.trunc(),
        Operator::Sqrt => a.sqrt(),
        Operator::Exp => a.exp(),
        Operator::Log => a.ln(),
        _ => return None,
    }))
}

fn binary_float(op: Operator, a: f64, b: f64) -> Option<f64> {
    Some(match op {
        Operator::AddF => a + b,
        Operator::SubF => a - b,
        Operator::MulF => a * b,
        Operator::DivF => a / b,
        Operator::RemF => a % b,
        Operator::PowF => a.powf(b),
        Operator::MinNumF => a.min(b),
        Operator::MaxNumF => a.max(b),
        Operator::MinimumF | Operator::MaximumF if a.is_nan() || b.is_nan() => f64::NAN,
        // In this order, -0 is less than +0.
        Operator::MinimumF => std::cmp::min_by(a, b, f64::total_cmp),
        Operator::MaximumF => std::cmp::max_by(a, b, f64::total_cmp),
        _ => return None,
    })
}

/// The predicates are: false; six ordered comparisons; `ord`; the same six, unordered; `uno`; true.
fn compare_floats(predicate: u8, a: f64, b: f64) -> Option<bool> {
    const COMPARISONS: [fn(Ordering) -> bool; 6] = [
        Ordering::is_eq,
        Ordering::is_gt,
        Ordering::is_ge,
        Ordering::is_lt,
        Ordering::is_le,
        Ordering::is_ne,
    ];
    let order = a.partial_cmp(&b);
    Some(match usize::from(predicate) {
        0 => false,
        ordered @ 1..=6 => order.is_some_and(COMPARISONS[ordered - 1]),
        7 => order.is_some(),
        unordered @ 8..=13 => order.is_none_or(COMPARISONS[unordered - 8]),
        14 => order.is_none(),
        15 => true,
        _ => return None,
    })
}
