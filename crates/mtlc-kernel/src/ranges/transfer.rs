//! The range of an op's result, and what a condition says about its operands.

use mtlc_ir::{Compare, Op, Value};

use super::Range;

/// The result of an arith op on integers, as if its type had no end.
pub fn arithmetic(op: Op, range_of: impl Fn(Value) -> Range) -> Option<Range> {
    let operands = op.operands();
    let (&first, &last) = (operands.first()?, operands.last()?);
    let (a, b) = (range_of(first), range_of(last));
    let (unsigned_a, unsigned_b) = (a.unsigned(first.ty()), b.unsigned(last.ty()));
    // Division by zero is undefined, and so is a shift by the width.
    let divisor = |range: Range| Range::new(range.low.max(1), range.high.max(1));
    let is_shift = b.is_within(Range::new(0, 63));
    Some(match op.name().strip_prefix("arith.")? {
        "addi" => a.combine(b, |a, b| a + b),
        "subi" => a.combine(b, |a, b| a - b),
        "muli" => a.combine(b, |a, b| a * b),
        "minsi" => a.combine(b, i128::min),
        "maxsi" => a.combine(b, i128::max),
        "minui" => unsigned_a.combine(unsigned_b, i128::min),
        "maxui" => unsigned_a.combine(unsigned_b, i128::max),
        "divui" => unsigned_a.combine(divisor(unsigned_b), i128::div_euclid),
        "ceildivui" => unsigned_a.combine(divisor(unsigned_b), |a, b| (a + b - 1) / b),
        "remui" => Range::new(0, unsigned_a.high.min(divisor(unsigned_b).high - 1)),
        "divsi" if b.low >= 0 => a.combine(divisor(b), |a, b| a / b),
        "floordivsi" if b.low >= 0 => a.combine(divisor(b), i128::div_euclid),
        "ceildivsi" if b.low >= 0 => a.combine(divisor(b), |a, b| -(-a).div_euclid(b)),
        "divsi" | "floordivsi" | "ceildivsi" => a.join(Range::new(-a.high, -a.low)),
        "remsi" => {
            let most = b.high.max(-b.low).max(1) - 1;
            Range::new(a.low.clamp(-most, 0), a.high.clamp(0, most))
        }
        "shli" if is_shift => a.combine(b, |a, b| a << b),
        "shrsi" if is_shift => a.combine(b, |a, b| a >> b),
        "shrui" if is_shift => unsigned_a.combine(b, |a, b| a >> b),
        "andi" if a.low >= 0 || b.low >= 0 => Range::new(0, unsigned_a.high.min(unsigned_b.high)),
        "andi" | "ori" | "xori" => {
            let both = a.join(b);
            let limit = ((both.high + 1).max(-both.low) as u128).next_power_of_two() as i128;
            Range::new(if both.low < 0 { -limit } else { 0 }, limit - 1)
        }
        "extsi" | "trunci" | "index_cast" => a,
        "extui" | "index_castui" => unsigned_a,
        "select" => {
            let arm = |value: Value, holds: bool| {
                let mut facts = Vec::new();
                learn(first, holds, &range_of, &mut facts);
                let about = facts.into_iter().filter(|&(known, _)| known == value);
                about.fold(range_of(value), |range, (_, fact)| range.meet(fact))
            };
            arm(operands[1], true).join(arm(last, false))
        }
        _ => return None,
    })
}

/// Adds the ranges that values have where `condition` is `holds`.
pub fn learn(
    condition: Value,
    holds: bool,
    range_of: &impl Fn(Value) -> Range,
    facts: &mut Vec<(Value, Range)>,
) {
    // Conditions can share parts, so that there are more paths through them than ops.
    const MOST_PARTS: usize = 32;
    let mut pending = vec![condition];
    for _ in 0..MOST_PARTS {
        let Some(part) = pending.pop() else { return };
        match part.defining_op() {
            Some(op) if op.is(if holds { "arith.andi" } else { "arith.ori" }) => {
                pending.extend(op.operands());
            }
            Some(op) => facts.extend(compared(op, holds, range_of).into_iter().flatten()),
            None => {}
        }
    }
}

fn compared(
    op: Op,
    holds: bool,
    range_of: &impl Fn(Value) -> Range,
) -> Option<[(Value, Range); 2]> {
    use Compare::{Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
    let predicate = Compare::of(op)?;
    let (left, right) = (op.operand(0), op.operand(1));
    if matches!(predicate, Eq | Ne) {
        let equal = [(left, range_of(right)), (right, range_of(left))];
        return ((predicate == Eq) == holds).then_some(equal);
    }
    let is_rising = matches!(predicate, Slt | Sle | Ult | Ule) == holds;
    let (small, large) = if is_rising { (left, right) } else { (right, left) };
    let gap = i128::from(matches!(predicate, Slt | Sgt | Ult | Ugt) == holds);
    let (mut below, above) = (range_of(small), range_of(large));
    match predicate {
        Slt | Sle | Sgt | Sge => {}
        Ult | Ule | Ugt | Uge if above.low >= 0 => below.low = below.low.max(0),
        _ => return None,
    }
    Some([
        (small, Range::new(below.low, above.high - gap)),
        (large, Range::new(below.low + gap, above.high)),
    ])
}
