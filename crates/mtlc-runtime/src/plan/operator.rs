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

/// The same as [`apply`] for the operators that sizes usually meet, and sooner. `None` for others.
pub fn on_sizes(op: Operator, from: ElementType, to: ElementType, [a, b]: [i64; 2]) -> Option<i64> {
    let (u, v) = (a.cast_unsigned(), b.cast_unsigned());
    Some(match (op, widen_index(from), widen_index(to)) {
        (Operator::CmpI(predicate), ElementType::I64, ElementType::I1) => {
            compare_integers(predicate, [a, b], [u, v])?.into()
        }
        (_, ElementType::I64, ElementType::I64) => match op {
            Operator::AddI => a.wrapping_add(b),
            Operator::SubI => a.wrapping_sub(b),
            Operator::MulI => a.wrapping_mul(b),
            Operator::MinUI => u.min(v).cast_signed(),
            Operator::FloorDivSI if b > 0 => a.div_euclid(b),
            _ => return None,
        },
        _ => return None,
    })
}

fn compare_integers(predicate: u8, [x, y]: [i64; 2], [u, v]: [u64; 2]) -> Option<bool> {
    let outcomes = [x == y, x != y, x < y, x <= y, x > y, x >= y, u < v, u <= v, u > v, u >= v];
    outcomes.get(usize::from(predicate)).copied()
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
            let holds = compare_integers(predicate, [a.signed, b.signed], [a.unsigned, b.unsigned]);
            return Ok(holds.map(i64::from));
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

#[cfg(test)]
mod tests {
    use super::{ElementType::*, Operator::*, *};

    #[test]
    fn the_short_way_for_sizes_agrees_with_the_general_one() {
        let numbers = [i64::MIN, -65, -64, -1, 0, 1, 7, 64, 1 << 31, 1 << 40, i64::MAX];
        let arithmetic = [AddI, SubI, MulI, MinUI, FloorDivSI].map(|op| (op, Index));
        for (op, to) in arithmetic.into_iter().chain((0..10).map(|number| (CmpI(number), I1))) {
            for pair in numbers.into_iter().flat_map(|a| numbers.map(|b| [a, b])) {
                match on_sizes(op, Index, to, pair) {
                    Some(size) => {
                        let general = apply(op, Index, to, &pair.map(Number::Int));
                        assert_eq!(general, Ok(Number::Int(size)), "{op:?} of {pair:?}");
                    }
                    None => assert!(op == FloorDivSI && pair[1] <= 0, "{op:?} of {pair:?}"),
                }
                assert_eq!(on_sizes(op, I32, to, pair), None);
            }
        }
    }
}
