//! Interprets the ops of `arith` and `math` whose results are exactly defined. The others are left to
//! the device, so that a value never depends on whether it was folded.

use mtlc_ir::{Compare, Op, Type};

use super::Number::{self, Float, Int};
use crate::size::Size;

/// The result of `op`, given its operands.
pub fn apply(op: Op, operands: &[Number]) -> Option<Number> {
    let (name, to) = (op.name().split_once('.')?.1, op.result(0).ty());
    let from = op.operands().last()?.ty();
    match (name, operands) {
        ("select", &[Int(truth), Int(a), Int(b)]) => Some(Int(truth.select(a, b))),
        ("select", &[Int(truth), a, b]) => Some(if truth.fixed()? != 0 { a } else { b }),
        ("sitofp" | "uitofp", &[Int(number)]) => {
            let number = widened(number.fixed()?, from, name == "sitofp");
            // Through `f64`, a large number would be rounded twice.
            let is_exact = number.unsigned_abs() < 1 << 53 || to.is_f64();
            is_exact.then(|| rounded(number as f64, to))?
        }
        (_, &[Float(a)]) if !op.has_attr("roundingmode") => of_float(name, a, to),
        ("cmpf", &[Float(a), Float(b)]) => {
            let predicate = *Compare::OF_FLOATS.get(op.int("predicate")? as usize)?;
            let holds = match (predicate, a.partial_cmp(&b)) {
                ("true" | "false", _) => predicate == "true",
                (_, None) => predicate.starts_with('u'),
                ("ord" | "uno", _) => predicate == "ord",
                (_, Some(order)) => orders(&predicate[1..], order),
            };
            Some(Int(i64::from(holds).into()))
        }
        (_, &[Float(a), Float(b)]) => of_floats(name, a, b, to),
        _ => {
            let sizes: Vec<Size> = operands.iter().map(|it| it.int()).collect::<Option<_>>()?;
            let fixed: Option<Vec<i64>> = sizes.iter().map(|size| size.fixed()).collect();
            Some(Int(match fixed {
                Some(numbers) => wrapped(of_integers(op, name, &numbers, from)?, to).into(),
                None => of_sizes(op, name, &sizes, [from, to].map(width))?,
            }))
        }
    }
}

fn width(ty: Type) -> u32 {
    ty.integer_width().unwrap_or(64)
}

fn widened(number: i64, ty: Type, is_signed: bool) -> i128 {
    let unused = 128 - width(ty);
    let high = i128::from(number) << unused;
    if is_signed { high >> unused } else { (high as u128 >> unused) as i128 }
}

fn wrapped(number: i128, ty: Type) -> i64 {
    widened(number as i64, ty, width(ty) > 1) as i64
}

fn rounded(number: f64, ty: Type) -> Option<Number> {
    ty.is_float().then(|| ty.float_attr(number).as_float().map(Float))?
}

fn orders(relation: &str, order: std::cmp::Ordering) -> bool {
    match relation {
        "eq" => order.is_eq(),
        "ne" => order.is_ne(),
        "lt" => order.is_lt(),
        "le" => order.is_le(),
        "gt" => order.is_gt(),
        _ => order.is_ge(),
    }
}

fn of_float(name: &str, a: f64, to: Type) -> Option<Number> {
    let result = match name {
        "extf" | "truncf" => a,
        "negf" => -a,
        "absf" => a.abs(),
        "floor" => a.floor(),
        "ceil" => a.ceil(),
        "trunc" => a.trunc(),
        "roundeven" => a.round_ties_even(),
        "sqrt" => a.sqrt(),
        "fptosi" | "fptoui" => {
            let number = wrapped(a as i128, to);
            let fits = a.is_finite() && widened(number, to, name == "fptosi") == a as i128;
            return fits.then(|| Int(number.into()));
        }
        _ => return None,
    };
    rounded(result, to)
}

fn of_floats(name: &str, a: f64, b: f64, to: Type) -> Option<Number> {
    let is_plain = !a.is_nan() && !b.is_nan();
    let result = match name {
        "addf" => a + b,
        "subf" => a - b,
        "mulf" => a * b,
        "divf" => a / b,
        "minimumf" if is_plain => std::cmp::min_by(a, b, f64::total_cmp),
        "maximumf" if is_plain => std::cmp::max_by(a, b, f64::total_cmp),
        _ => return None,
    };
    rounded(result, to)
}

fn of_integers(op: Op, name: &str, numbers: &[i64], from: Type) -> Option<i128> {
    use Compare::{Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
    let predicate = Compare::of(op);
    let is_unsigned = name.ends_with("ui") || matches!(predicate, Some(Ult | Ule | Ugt | Uge));
    let [a, b] = [numbers.first()?, numbers.last()?].map(|&it| widened(it, from, !is_unsigned));
    let shift = u32::try_from(b).ok().filter(|&shift| shift < width(from));
    Some(match name {
        "extsi" | "extui" | "trunci" | "index_cast" | "index_castui" => a,
        "absi" => a.abs(),
        "addi" => a + b,
        "subi" => a - b,
        "muli" => a * b,
        "divsi" | "divui" => a.checked_div(b)?,
        "remsi" | "remui" => a.checked_rem(b)?,
        "floordivsi" => (a * b.signum()).checked_div_euclid(b.abs())?,
        "ceildivsi" | "ceildivui" => -(-a * b.signum()).checked_div_euclid(b.abs())?,
        "minsi" | "minui" => a.min(b),
        "maxsi" | "maxui" => a.max(b),
        "andi" => a & b,
        "ori" => a | b,
        "xori" => a ^ b,
        "shli" => a << shift?,
        "shrsi" | "shrui" => a >> shift?,
        _ => i128::from(match predicate? {
            Eq => a == b,
            Ne => a != b,
            Slt | Ult => a < b,
            Sle | Ule => a <= b,
            Sgt | Ugt => a > b,
            Sge | Uge => a >= b,
        }),
    })
}

/// Some operand is not a constant. Sizes fit 32 bits, and what is computed from them is taken not to
/// overflow its type.
fn of_sizes(op: Op, name: &str, sizes: &[Size], [from, to]: [u32; 2]) -> Option<Size> {
    let (&a, &b) = (sizes.first()?, sizes.last()?);
    let is_plain = Size::ZERO.is_at_most(a) && Size::ZERO.is_at_most(b);
    Some(match (name, from) {
        ("andi", 1) => a.and(b),
        ("ori", 1) => a.or(b),
        ("xori", 1) => a.equals(b).negated(),
        ("extui" | "index_castui", _) if is_plain => a,
        (_, ..32) => return None,
        ("extsi" | "trunci" | "index_cast", _) if to >= 32 => a,
        ("absi", _) => a.max(-a),
        ("addi", _) => a + b,
        ("subi", _) => a - b,
        ("muli", _) => a * b,
        ("minsi", _) => a.min(b),
        ("maxsi", _) => a.max(b),
        ("floordivsi", _) => a.floor_div(b),
        ("ceildivsi", _) => a.ceil_div(b),
        ("divsi" | "divui", _) if is_plain => a.floor_div(b),
        ("remsi" | "remui", _) if is_plain => a - a.floor_div(b) * b,
        ("divsi" | "remsi", _) => {
            let quotient = a.less(0).equals(b.less(0)).select(a.floor_div(b), a.ceil_div(b));
            if name == "divsi" { quotient } else { a - quotient * b }
        }
        _ => match (Compare::of(op)?, is_plain) {
            (Compare::Eq, _) => a.equals(b),
            (Compare::Ne, _) => a.equals(b).negated(),
            (Compare::Slt, _) | (Compare::Ult, true) => a.less(b),
            (Compare::Sle, _) | (Compare::Ule, true) => b.less(a).negated(),
            (Compare::Sgt, _) | (Compare::Ugt, true) => b.less(a),
            (Compare::Sge, _) | (Compare::Uge, true) => a.less(b).negated(),
            _ => return None,
        },
    })
}
