//! Arithmetic on 32-bit integers, and on ranges of them.

const TURN: i64 = 1 << 32;
const HALF: i64 = TURN / 2;

/// How an operation reads the highest bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sign {
    Unsigned,
    Signed,
}

impl Sign {
    /// The least and the greatest number.
    pub(crate) fn limits(self) -> (i64, i64) {
        match self {
            Self::Unsigned => (0, TURN - 1),
            Self::Signed => (-HALF, HALF - 1),
        }
    }

    fn read(self, bits: u32) -> i64 {
        match self {
            Self::Unsigned => bits.into(),
            Self::Signed => bits.cast_signed().into(),
        }
    }
}

/// True and false are 1 and 0. A shift takes its amount modulo 32, and a division takes 0 for 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide(Sign),
    Remainder(Sign),
    Min(Sign),
    Max(Sign),
    ShiftLeft,
    ShiftRight(Sign),
    And,
    Or,
    Xor,
    Less(Sign),
    Equal,
}

impl Operator {
    pub fn apply(self, a: u32, b: u32) -> u32 {
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Subtract => a.wrapping_sub(b),
            Self::Multiply => a.wrapping_mul(b),
            Self::Divide(sign) => (sign.read(a) / sign.read(b.max(1))) as u32,
            Self::Remainder(sign) => (sign.read(a) % sign.read(b.max(1))) as u32,
            Self::Min(sign) => sign.read(a).min(sign.read(b)) as u32,
            Self::Max(sign) => sign.read(a).max(sign.read(b)) as u32,
            Self::ShiftLeft => a << (b % 32),
            Self::ShiftRight(sign) => (sign.read(a) >> (b % 32)) as u32,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Less(sign) => (sign.read(a) < sign.read(b)).into(),
            Self::Equal => (a == b).into(),
        }
    }

    /// A range that holds every result.
    pub fn on_ranges(self, a: Range, b: Range) -> Range {
        if let Some((a, b)) = a.only().zip(b.only()) {
            return Range::of(self.apply(a, b));
        }
        let read = |sign| (a.limits(sign), b.limits(sign));
        let amounts = Some(b.limits(Sign::Unsigned)).filter(|it| it.1 < 32).unwrap_or((0, 31));
        let ((a_least, a_most), (b_least, b_most)) = match self {
            Self::Divide(sign) | Self::Remainder(sign) | Self::ShiftRight(sign) => read(sign),
            Self::Min(sign) | Self::Max(sign) | Self::Less(sign) => read(sign),
            Self::And | Self::Or | Self::Xor => read(Sign::Unsigned),
            _ => ((a.least, a.most), (b.least, b.most)),
        };
        let corners = |(least, most): (i64, i64), function: fn(i64, i64) -> Option<i64>| {
            let all = [(a_least, least), (a_least, most), (a_most, least), (a_most, most)];
            match all.map(|(a, b)| function(a, b)) {
                [Some(p), Some(q), Some(r), Some(s)] => {
                    Range::new(p.min(q).min(r).min(s), p.max(q).max(r).max(s))
                }
                _ => Range::ALL,
            }
        };
        let most_with_bits = || (a_most + b_most).min(ones(a_most | b_most));
        match self {
            Self::Add => Range::new(a_least + b_least, a_most + b_most),
            Self::Subtract => Range::new(a_least - b_most, a_most - b_least),
            Self::Multiply => corners((b_least, b_most), i64::checked_mul),
            Self::Divide(_) if b_least >= 0 => {
                corners((b_least.max(1), b_most.max(1)), i64::checked_div)
            }
            Self::Divide(_) => corners((-1, 1), i64::checked_div),
            Self::Remainder(_) => {
                let most = b_most.max(-b_least).max(1) - 1;
                Range::new(a_least.clamp(-most, 0), a_most.clamp(0, most))
            }
            Self::Min(_) => Range::new(a_least.min(b_least), a_most.min(b_most)),
            Self::Max(_) => Range::new(a_least.max(b_least), a_most.max(b_most)),
            Self::ShiftLeft => corners(amounts, |a, amount| a.checked_mul(1 << amount)),
            Self::ShiftRight(_) => corners(amounts, |a, amount| Some(a >> amount)),
            Self::And => Range::new(0, a_most.min(b_most)),
            Self::Or => Range::new(a_least.max(b_least), most_with_bits()),
            Self::Xor => Range::new(0, most_with_bits()),
            Self::Less(_) => Range::new((a_most < b_least).into(), (a_least < b_most).into()),
            Self::Equal => Range::new(0, a.meet(b).is_some().into()),
        }
    }
}

/// `number` with every bit set below its highest.
fn ones(number: i64) -> i64 {
    (1 << (i64::BITS - number.leading_zeros())) - 1
}

/// The numbers from `least` to `most`, modulo 2³². So it serves either sign, and sums may wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    /// From -2³¹ to below 2³¹.
    least: i64,
    most: i64,
}

impl Range {
    pub(crate) const ALL: Self = Self { least: 0, most: TURN - 1 };

    pub(crate) fn new(least: i64, most: i64) -> Self {
        match most.checked_sub(least) {
            Some(width) if width < TURN - 1 => {
                let least = i64::from(least as i32);
                Self { least, most: least + width }
            }
            _ => Self::ALL,
        }
    }

    pub(crate) fn of(bits: u32) -> Self {
        Self::new(bits.into(), bits.into())
    }

    /// The least and the greatest of its numbers, read with `sign`.
    pub fn limits(self, sign: Sign) -> (i64, i64) {
        let least = sign.read(self.least as u32);
        let most = least + self.width();
        if most <= sign.limits().1 { (least, most) } else { sign.limits() }
    }

    pub fn contains(self, bits: u32) -> bool {
        self.covers(Self::of(bits))
    }

    /// Whether each of its numbers, read without a sign, is below `end`.
    pub fn is_below(self, end: u64) -> bool {
        self.limits(Sign::Unsigned).1.cast_unsigned() < end
    }

    pub fn has_negative(self) -> bool {
        self.limits(Sign::Signed).0 < 0
    }

    pub(crate) fn only(self) -> Option<u32> {
        (self.least == self.most).then_some(self.least as u32)
    }

    pub(crate) fn covers(self, other: Self) -> bool {
        self == Self::ALL
            || (other.least - self.least).rem_euclid(TURN) + other.width() <= self.width()
    }

    /// The shortest range that covers both.
    pub(crate) fn join(self, other: Self) -> Self {
        let hull =
            |(least, most): (i64, i64)| Self::new(least.min(self.least), most.max(self.most));
        other.turns().map(hull).into_iter().min_by_key(|it| it.width()).unwrap_or(Self::ALL)
    }

    /// A range that covers what the two have in common, if they have anything.
    pub(crate) fn meet(self, other: Self) -> Option<Self> {
        let shared =
            other.turns().map(|(least, most)| (least.max(self.least), most.min(self.most)));
        let mut pieces = shared.into_iter().filter(|(least, most)| least <= most);
        let (least, most) = pieces.next()?;
        Some(match pieces.next() {
            None => Self::new(least, most),
            Some(_) if self.width() < other.width() => self,
            Some(_) => other,
        })
    }

    /// Covers both, and goes further on each side on which `next` lies outside: to a limit of either
    /// sign, or if `is_first`, upwards only until all bits are set.
    pub(crate) fn widen(self, next: Self, is_first: bool) -> Self {
        let Self { least, most } = self.join(next);
        let [falls, rises] = [least - self.least, most - self.most].map(|gap| gap % TURN != 0);
        let above = if is_first && most >= 0 { ones(most) } else { most | (HALF - 1) };
        Self::new(if falls { least & -HALF } else { least }, if rises { above } else { most })
    }

    /// Goes a long way down, or up. It stops short of overflow, for a loop that tests after its step.
    pub(crate) fn stretch(self, rises: bool) -> Self {
        let Self { least, most } = self;
        if rises { Self::new(least, most | (HALF / 2 - 1)) } else { Self::new(least & -HALF, most) }
    }

    /// Cuts it down to its multiples of `1 << zeros`, if it has any.
    pub(crate) fn multiples(self, zeros: u32) -> Option<Self> {
        let step = 1 << zeros;
        let (least, most) = ((self.least + step - 1) & -step, self.most & -step);
        if self == Self::ALL { Some(self) } else { (least <= most).then(|| Self::new(least, most)) }
    }

    fn width(self) -> i64 {
        self.most - self.least
    }

    /// The same numbers, spelled so that they overlap another range in every way that they can.
    fn turns(self) -> [(i64, i64); 3] {
        [0, TURN, -TURN].map(|turn| (self.least + turn, self.most + turn))
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::{Operator::*, Sign::*, *};

    pub(crate) fn operators() -> impl Iterator<Item = Operator> {
        let signed = [Divide, Remainder, Min, Max, ShiftRight, Less];
        let signed = signed.into_iter().flat_map(|operator| [Unsigned, Signed].map(operator));
        signed.chain([Add, Subtract, Multiply, ShiftLeft, And, Or, Xor, Equal])
    }

    /// Ranges that start and end at the edges, each with some of its numbers.
    pub(crate) fn samples() -> Vec<(Range, Vec<u32>)> {
        let starts = [-HALF, -4, -1, 0, 1, 6, 31, HALF - 2];
        let ranges = starts.iter().flat_map(|&least| {
            [0, 1, 9, HALF, TURN - 2, TURN - 1].map(|width| {
                let inside =
                    [0, 1, 4, width / 2, width].map(|step| (least + step.min(width)) as u32);
                let mut inside = Vec::from(inside);
                inside.dedup();
                (Range::new(least, least + width), inside)
            })
        });
        ranges.collect()
    }

    #[test]
    fn joins_and_meets_lose_no_number() {
        let samples = samples();
        for ((a, in_a), (b, in_b)) in
            samples.iter().flat_map(|a| samples.iter().map(move |b| (a, b)))
        {
            for &x in in_a.iter().chain(in_b) {
                for wide in [a.join(*b), a.widen(*b, true), a.widen(*b, false)] {
                    assert!(wide.contains(x) && wide.covers(*a), "{a:?} {b:?} {x}");
                }
                let in_both = a.contains(x) && b.contains(x);
                assert!(!in_both || a.meet(*b).unwrap().contains(x), "{a:?} {b:?} {x}");
                assert!(in_both || !b.contains(x) || !a.covers(*b), "{a:?} {b:?} {x}");
            }
        }
    }

    #[test]
    fn a_range_through_zero_has_limits_only_with_a_sign() {
        assert_eq!(Range::new(-1, 5).limits(Signed), (-1, 5));
        assert_eq!(Range::new(-1, 5).limits(Unsigned), (0, TURN - 1));
        assert!(Range::new(TURN, TURN + 5).is_below(6) && !Range::new(0, 6).is_below(6));
    }
}
