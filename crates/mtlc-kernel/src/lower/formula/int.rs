//! Integers in formulas.

use mtlc_ir::{Builder, Compare, Type, Value};

use super::{Flag, Operand, Scalar, is_register, width};

scalar! {
    /// An integer or index. `>>` shifts in zeros.
    Int
}
operators!(Int:
    Add add "arith.addi", Sub sub "arith.subi", Mul mul "arith.muli",
    BitAnd bitand "arith.andi", BitOr bitor "arith.ori", BitXor bitxor "arith.xori",
    Shl shl "arith.shli", Shr shr "arith.shrui",
);

/// How an op reads the top bit of an integer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Signed,
    Unsigned,
}

impl Sign {
    /// The one of the two that goes with this sign.
    pub fn pick<T>(self, signed: T, unsigned: T) -> T {
        if self == Self::Signed { signed } else { unsigned }
    }
}

impl Operand<Int> for i64 {
    fn beside(self, other: Int) -> Int {
        other.number(self)
    }
}

impl Int {
    /// A constant of the same type.
    pub fn number(self, number: i64) -> Self {
        self.with(self.at.int(self.ty(), number))
    }

    /// The number of bits.
    pub fn width(self) -> u32 {
        width(self.ty())
    }

    /// The number, if this is a constant.
    pub fn constant(self, sign: Sign) -> Option<i64> {
        let unused = 64 - self.width();
        let top = self.value.constant_int()? << unused;
        Some(sign.pick(top >> unused, (top as u64 >> unused) as i64))
    }

    /// Compares.
    pub fn is(self, predicate: Compare, other: impl Operand<Self>) -> Flag {
        let value = self.at.compare(predicate, self.value, other.beside(self).value);
        Flag { at: self.at, value }
    }

    /// The magnitude, as an unsigned number.
    pub fn abs(self) -> Self {
        self.binary("arith.maxsi", self.number(0) - self)
    }

    /// The greater of the two.
    pub fn max(self, sign: Sign, other: impl Operand<Self>) -> Self {
        self.binary(sign.pick("arith.maxsi", "arith.maxui"), other)
    }

    /// The lesser of the two.
    pub fn min(self, sign: Sign, other: impl Operand<Self>) -> Self {
        self.binary(sign.pick("arith.minsi", "arith.minui"), other)
    }

    /// The signed number from `low` to `high` that is nearest to this one.
    pub fn clamp(self, low: i64, high: i64) -> Self {
        self.max(Sign::Signed, low).min(Sign::Signed, high)
    }

    /// Shifts in copies of the sign, or zeros.
    pub fn shift_right(self, sign: Sign, count: impl Operand<Self>) -> Self {
        self.binary(sign.pick("arith.shrsi", "arith.shrui"), count)
    }

    /// This value extended or truncated to the integer or index type `to`. A constant stays one.
    pub fn cast(self, sign: Sign, to: Type) -> Self {
        let from = self.ty();
        if from == to {
            return self;
        }
        if let Some(number) = self.constant(sign) {
            let number = if to.is_index() { (number as i32).into() } else { number };
            return self.with(self.at.int(to, number));
        }
        let name = if from.is_index() || to.is_index() {
            if !is_register(from) || !is_register(to) {
                return self.resize(sign, 32).cast(sign, to);
            }
            sign.pick("arith.index_cast", "arith.index_castui")
        } else if width(from) < width(to) {
            sign.pick("arith.extsi", "arith.extui")
        } else {
            "arith.trunci"
        };
        self.with(self.at.value(name, &[self.value], to))
    }

    /// This value extended or truncated to `width` bits.
    pub fn resize(self, sign: Sign, width: u32) -> Self {
        self.cast(sign, self.at.context().integer(width))
    }

    /// The low bits, as type `to`.
    pub fn narrow(self, to: Type) -> Self {
        self.cast(Sign::Unsigned, to)
    }

    /// This value as the smaller of `i32` and `i64` that holds it.
    pub fn widen(self, sign: Sign) -> Self {
        self.resize(sign, self.width().next_multiple_of(32))
    }

    /// The number of zeros above the highest one of this `i32` or `i64`.
    pub fn leading_zeros(self) -> Self {
        if self.width() == 32 {
            return self.unary("math.ctlz");
        }
        let [low, high] = self.halves();
        let count = high.is(Compare::Eq, 0).select(low.leading_zeros() + 32, high.leading_zeros());
        count.resize(Sign::Unsigned, 64)
    }

    /// The low and the high `i32` of this `i64`.
    pub fn halves(self) -> [Self; 2] {
        [self, self >> 32].map(|half| half.resize(Sign::Unsigned, 32))
    }

    /// Changes the values in `state` with `step` until the last is zero, and gives the first.
    pub fn repeat<const N: usize>(
        state: [Self; N],
        step: impl FnOnce([Self; N]) -> [Self; N],
    ) -> Self {
        let read =
            |at: Builder, values: &[Value]| std::array::from_fn(|i| Self { at, value: values[i] });
        let op = state[0].at.while_loop(
            &state.map(Self::value),
            |at, values| Self { at, value: values[N - 1] }.is(Compare::Ne, 0).value,
            |at, values| step(read(at, values)).map(Self::value).to_vec(),
        );
        state[0].with(op.result(0))
    }
}
