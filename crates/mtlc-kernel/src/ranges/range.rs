//! Intervals of integers.

use mtlc_ir::Type;

/// The numbers from `low` to `high`, both included. A value's bits are read as signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i128,
    pub high: i128,
}

impl Range {
    /// What an `index` in memory or among a kernel's arguments can be.
    pub const WORD: Self = Self::signed(32);
    /// What a word can be if it is read without sign.
    pub const UNSIGNED_WORD: Self = Self::new(0, u32::MAX as i128);
    /// What one size of a tensor or memref can be.
    pub const SIZE: Self = Self::new(0, i32::MAX as i128);

    pub const fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    pub fn only(number: i64) -> Self {
        Self::new(number.into(), number.into())
    }

    /// The counter of a loop from zero, whose size is `None` if it is dynamic.
    pub fn counter(size: Option<i64>) -> Self {
        Self::new(0, (size.map_or(Self::SIZE.high, i128::from) - 1).max(0))
    }

    /// All values of an integer type, or of `index`.
    pub fn of_type(ty: Type) -> Self {
        Self::signed(bits(ty))
    }

    const fn signed(bits: u32) -> Self {
        Self::new(-(1 << (bits - 1)), (1 << (bits - 1)) - 1)
    }

    pub fn is_within(self, other: Self) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    /// The smallest range that holds both.
    pub fn join(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// What both hold. If that is nothing, the code never runs, and any answer will do.
    pub fn meet(self, other: Self) -> Self {
        let common = Self::new(self.low.max(other.low), self.high.min(other.high));
        if common.low <= common.high { common } else { self }
    }

    /// The results of `apply`, which must rise or fall steadily with each operand.
    pub fn combine(self, other: Self, apply: impl Fn(i128, i128) -> i128) -> Self {
        let corners = [self.low, self.high].map(|a| [other.low, other.high].map(|b| apply(a, b)));
        let points = corners.into_iter().flatten().map(|point| Self::new(point, point));
        points.reduce(Self::join).expect("there are four corners")
    }

    /// The same values of type `ty`, read without sign.
    pub fn unsigned(self, ty: Type) -> Self {
        let modulus = 1 << bits(ty);
        match self {
            Self { low: 0.., .. } => self,
            Self { high: ..0, .. } => Self::new(self.low + modulus, self.high + modulus),
            _ => Self::new(0, modulus - 1),
        }
    }
}

/// Types of over 64 bits are refused later, so their ranges do not matter.
fn bits(ty: Type) -> u32 {
    ty.integer_width().unwrap_or(64).clamp(1, 64)
}
