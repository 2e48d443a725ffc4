//! What is known of one integer.

use crate::range::{
    Operator::{self, *},
    Range,
    Sign::{self, *},
};

/// A bit for each buffer that ends in a runtime array.
pub type Buffers = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Known {
    pub range: Range,
    /// How many of the lowest bits are zero.
    zeros: u32,
    /// The buffers whose length it does not exceed.
    within: Buffers,
    /// Those of them whose length it is below.
    below: Buffers,
}

impl From<Range> for Known {
    fn from(range: Range) -> Self {
        Self { range, zeros: range.only().map_or(0, u32::trailing_zeros), ..Self::NOTHING }
    }
}

impl Known {
    pub const NOTHING: Self = Self { range: Range::ALL, zeros: 0, within: 0, below: 0 };

    pub fn length(buffer: Buffers) -> Self {
        Self { within: buffer, ..Self::NOTHING }
    }

    pub fn is_below_length(self, buffer: Buffers) -> bool {
        self.below & buffer != 0
    }

    pub fn result(operator: Operator, a: Self, b: Self) -> Self {
        let range = operator.on_ranges(a.range, b.range);
        let zeros = match operator {
            Add | Subtract | Or | Xor | Min(_) | Max(_) => a.zeros.min(b.zeros),
            Multiply => a.zeros + b.zeros,
            ShiftLeft => a.zeros + b.range.only().map_or(0, |amount| amount % 32),
            And => a.zeros.max(b.zeros),
            _ => 0,
        };
        let is_plain =
            |sign| sign == Unsigned || !(a.range.has_negative() || b.range.has_negative());
        let (b_least, b_most) = b.range.limits(Unsigned);
        let (within, below) = match operator {
            And => (a.within | b.within, a.below | b.below),
            Min(sign) if is_plain(sign) => (a.within | b.within, a.below | b.below),
            Max(_) => (a.within & b.within, a.below & b.below),
            Remainder(sign) if is_plain(sign) && b_least > 0 => {
                (a.within | b.within, a.below | b.within)
            }
            Divide(sign) | Remainder(sign) | ShiftRight(sign) if is_plain(sign) => {
                (a.within, a.below)
            }
            Subtract if a.range.limits(Unsigned).0 >= b_most => {
                (a.within, if b_least > 0 { a.within } else { a.below })
            }
            _ => (0, 0),
        };
        Self { range, zeros: zeros.max(Self::from(range).zeros).min(32), within, below }
    }

    /// What is known of a value that may be either.
    pub fn join(self, other: Self) -> Self {
        Self {
            range: self.range.join(other.range),
            zeros: self.zeros.min(other.zeros),
            within: self.within & other.within,
            below: self.below & other.below,
        }
    }

    /// What is known of a value that is both, if one can be.
    pub fn meet(self, other: Self) -> Option<Self> {
        let zeros = self.zeros.max(other.zeros);
        Some(Self {
            range: self.range.meet(other.range)?.multiples(zeros)?,
            zeros,
            within: self.within | other.within,
            below: self.below | other.below,
        })
    }

    /// Whether all that it says also holds of `other`.
    pub fn covers(self, other: Self) -> bool {
        self.range.covers(other.range) && Self { range: self.range, ..self.join(other) } == self
    }

    /// See [`Range::widen`].
    pub fn widen(self, next: Self, is_first: bool) -> Self {
        Self { range: self.range.widen(next.range, is_first), ..self.join(next) }
    }

    /// A guess at a counter that starts like this, and to which `operator` applies `step` in each turn.
    pub fn counted(self, operator: Operator, step: Self) -> Self {
        let rises = match operator {
            Add | Subtract => (step.range.limits(Signed).1 < 0) == (operator == Subtract),
            Multiply | ShiftLeft => true,
            Divide(_) | ShiftRight(_) => false,
            _ => return self,
        };
        let zeros = self.zeros.min(Self::result(operator, self, step).zeros);
        Self { range: self.range.stretch(rises), zeros, ..self }
    }

    /// The same, if it is not `bits`.
    pub fn without(self, bits: u32) -> Option<Self> {
        let others = Range::new(i64::from(bits) + 1, i64::from(bits) + i64::from(u32::MAX));
        self.meet(others.into())
    }

    /// What is known of `low`, of `high` and of their difference, if `low` is at least `gap` below
    /// `high`.
    pub fn ordered(sign: Sign, low: Self, high: Self, gap: bool) -> Option<[Self; 3]> {
        let (least, most) = (low.range.limits(sign).0, high.range.limits(sign).1);
        let step = i64::from(gap);
        if least + step > most {
            return None;
        }
        let high = high.meet(Range::new(least + step, most).into())?;
        let mut bound = Self::from(Range::new(least, most - step));
        if least >= 0 {
            (bound.within, bound.below) = (high.within, if gap { high.within } else { high.below });
        }
        let mut difference = Self::from(Range::new(step, most - least));
        if least >= 0 {
            (difference.within, difference.below) = (high.within, high.below);
        }
        Some([low.meet(bound)?, high, difference])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::range::tests::{operators, samples};

    /// The lengths of buffers.
    const LENGTHS: [u32; 5] = [0, 1, 6, 1 << 31, u32::MAX];

    /// All that can be said of `bits`, apart from its range.
    fn known(range: Range, bits: u32) -> Known {
        let buffers = |holds: fn(&u32, &u32) -> bool| {
            (0..).zip(LENGTHS).map(|(bit, length)| u64::from(holds(&bits, &length)) << bit).sum()
        };
        Known {
            range,
            zeros: bits.trailing_zeros(),
            within: buffers(u32::le),
            below: buffers(u32::lt),
        }
    }

    #[test]
    fn what_is_derived_holds_of_every_value() {
        let samples = samples();
        let values =
            samples.iter().flat_map(|(range, all)| all.iter().map(|&x| (x, known(*range, x))));
        let values: Vec<_> = values.collect();
        let holds = |it: Known, bits| it.covers(known(Range::of(bits), bits));
        for (&(x, a), &(y, b)) in values.iter().flat_map(|a| values.iter().map(move |b| (a, b))) {
            for operator in operators() {
                let result = Known::result(operator, a, b);
                assert!(holds(result, operator.apply(x, y)), "{operator:?} {x} {a:?} {y} {b:?}");
            }
            assert!(x == y || holds(a.without(y).unwrap(), x), "{x} {a:?} without {y}");
            for sign in [Unsigned, Signed] {
                let gap = Less(sign).apply(x, y) == 1;
                if gap || x == y {
                    let [low, high, difference] = Known::ordered(sign, a, b, gap).unwrap();
                    let all =
                        holds(low, x) && holds(high, y) && holds(difference, y.wrapping_sub(x));
                    assert!(all, "{sign:?} {x} {a:?} {y} {b:?}");
                }
            }
        }
    }
}
