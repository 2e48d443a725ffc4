//! Numbers held as the sum of two `f32`s, for logarithms whose error an exponential will magnify.
//!
//! Products rely on an `fma` that rounds once, as Metal's does.

use std::ops::{Add, Mul, Neg};

use crate::lower::{
    expand_math::{
        exponential::{Exponential, LN_2_HEAD, LN_2_TAIL},
        logarithm::Reduced,
    },
    formula::Float,
};

/// `2 (atanh(s) - s) / s³` in s², by Taylor's series.
const LOG_TAYLOR: [f32; 5] = [2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0, 2.0 / 9.0, 2.0 / 11.0];

/// `head + tail`, where the tail is about as large as the head's rounding error.
#[derive(Clone, Copy)]
pub struct Pair {
    pub head: Float,
    pub tail: Float,
}

impl Pair {
    /// `a + b` exactly, by Knuth's two-sum.
    pub fn sum(a: Float, b: Float) -> Self {
        let head = a + b;
        let from_b = head - a;
        Self { head, tail: (a - (head - from_b)) + (b - from_b) }
    }

    /// The natural logarithm of an ordinary number, to about 29 bits.
    pub fn log(&Reduced { exponent, significand, .. }: &Reduced) -> Self {
        // The significand's logarithm is 2 atanh(s), with s = (m - 1) / (m + 1).
        let (below, above) = (significand - 1.0, significand + 1.0);
        let above_tail = significand - (above - 1.0);
        let s = below / above;
        let s_tail = (-s).fma(above_tail, (-s).fma(above, below)) / above;
        let square = s * s;
        let rest = (s * square).fma(square.polynomial(LOG_TAYLOR), s_tail * square.fma(2.0, 2.0));
        Self::sum(exponent * LN_2_HEAD, s + s) + exponent.fma(LN_2_TAIL, rest)
    }

    /// The quotient by an `f32`.
    pub fn over(self, divisor: Float) -> Self {
        let head = self.head / divisor;
        Self { head, tail: ((-head).fma(divisor, self.head) + self.tail) / divisor }
    }

    /// The exponential.
    pub fn exp(self) -> Exponential {
        let head = self.head.at_least(-Exponential::LIMIT).at_most(Exponential::LIMIT);
        Exponential::of(head, Some(head.is("one", self.head).select(0.0, self.tail)))
    }
}

impl Neg for Pair {
    type Output = Self;

    fn neg(self) -> Self {
        Self { head: -self.head, tail: -self.tail }
    }
}

impl Add<Float> for Pair {
    type Output = Self;

    fn add(self, other: Float) -> Self {
        let sum = Self::sum(self.head, other);
        Self { tail: sum.tail + self.tail, ..sum }
    }
}

impl Mul<Float> for Pair {
    type Output = Self;

    fn mul(self, factor: Float) -> Self {
        let head = self.head * factor;
        Self { head, tail: self.tail.fma(factor, self.head.fma(factor, -head)) }
    }
}
