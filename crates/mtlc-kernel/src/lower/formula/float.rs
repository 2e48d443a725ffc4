//! Floats in formulas.

use mtlc_ir::{Builder, Compare, Type, Value};

use super::{Flag, Int, Operand, Scalar, Sign};

scalar! {
    /// A float.
    Float
}
operators!(Float: Add add "arith.addf", Sub sub "arith.subf", Mul mul "arith.mulf", Div div "arith.divf");

impl Operand<Float> for f32 {
    fn beside(self, other: Float) -> Float {
        other.number(self)
    }
}

impl std::ops::Neg for Float {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary("arith.negf")
    }
}

impl Float {
    /// A constant of the same type.
    pub fn number(self, number: f32) -> Self {
        self.with(self.at.float(self.ty(), number.into()))
    }

    /// The number, if this is a constant.
    pub fn constant(self) -> Option<f32> {
        Some(self.value.constant()?.as_float()? as f32)
    }

    /// The same number as an `f32`. A constant stays one.
    pub fn widen(self) -> Self {
        let f32 = self.at.context().f32();
        match self.constant() {
            Some(number) if !self.ty().is_f32() => self.with(self.at.float(f32, number.into())),
            _ => self.with(self.at.convert_float(self.value, f32)),
        }
    }

    /// This `f32`, rounded to the nearest number of type `to`.
    pub fn narrow(self, to: Type) -> Self {
        self.with(self.at.convert_float(self.value, to))
    }

    /// The bits, as an integer of the same width.
    pub fn bits(self) -> Int {
        let ty = self.at.context().integer(if self.ty().is_f32() { 32 } else { 16 });
        Int { at: self.at, value: self.at.value("arith.bitcast", &[self.value], ty) }
    }

    /// The bits of this `f32` without the sign. They order as magnitudes do, with NaN above all,
    /// and neither fast math nor the flushing of denormals changes them.
    pub fn magnitude_bits(self) -> Int {
        self.bits() & 0x7fff_ffff
    }

    /// Compares; `predicate` is spelled as in `arith.cmpf`.
    pub fn is(self, predicate: &str, other: impl Operand<Self>) -> Flag {
        let value = self.at.compare_floats(predicate, self.value, other.beside(self).value);
        Flag { at: self.at, value }
    }

    /// The magnitude.
    pub fn abs(self) -> Self {
        self.unary("math.absf")
    }

    /// `self * factor + addend`.
    pub fn fma(self, factor: impl Operand<Self>, addend: impl Operand<Self>) -> Self {
        let operands = [self.value, factor.beside(self).value, addend.beside(self).value];
        self.with(self.at.apply("math.fma", &operands))
    }

    /// `1 / self`.
    pub fn reciprocal(self) -> Self {
        self.number(1.0) / self
    }

    /// This `f32`, whose sign bit is clear, with the sign of `other`.
    pub fn signed_as(self, other: Self) -> Self {
        (self.bits() | (other.bits() & 0x8000_0000)).as_f32()
    }

    /// This `f32`, negated if the sign bit of `other` is set.
    pub fn times_sign_of(self, other: Self) -> Self {
        (self.bits() ^ (other.bits() & 0x8000_0000)).as_f32()
    }

    /// Whether the sign bit is set.
    pub fn is_sign_negative(self) -> Flag {
        self.bits().is(Compare::Slt, 0)
    }

    /// This number without its fraction, as the integer type `to`, which must hold it.
    pub fn to_int(self, sign: Sign, to: Type) -> Int {
        let name = sign.pick("arith.fptosi", "arith.fptoui");
        Int { at: self.at, value: self.at.value(name, &[self.value], to) }
    }

    /// An `i32` whose low 22 bits are those of this whole `f32`, of a magnitude below 2²². Unlike a
    /// conversion, it is defined for NaN and infinity.
    pub fn low_bits(self) -> Int {
        (self + 12_582_912.0).bits()
    }

    /// This `f32` times two to the power of `exponent`, from -252 to 254, in two equal steps.
    pub fn scaled(self, exponent: Int) -> Self {
        let half = exponent.shift_right(Sign::Signed, 1);
        self * half.power_of_two() * (exponent - half).power_of_two()
    }

    /// The greater of the two. A number wins over NaN.
    pub fn max(self, other: impl Operand<Self>) -> Self {
        self.binary("arith.maxnumf", other)
    }

    /// The lesser of the two. A number wins over NaN.
    pub fn min(self, other: impl Operand<Self>) -> Self {
        self.binary("arith.minnumf", other)
    }

    /// The lesser of this and `limit`. NaN stays.
    pub fn at_most(self, limit: f32) -> Self {
        self.is("ogt", limit).select(limit, self)
    }

    /// The greater of this and `limit`. NaN stays.
    pub fn at_least(self, limit: f32) -> Self {
        self.is("olt", limit).select(limit, self)
    }

    /// The polynomial with these coefficients, lowest degree first, by Horner's rule.
    pub fn polynomial<const N: usize>(self, coefficients: [f32; N]) -> Self {
        let lower = coefficients[..N - 1].iter().rev();
        lower.fold(self.number(coefficients[N - 1]), |sum, &next| sum.fma(self, next))
    }
}

impl Int {
    /// The `f32` that is two to the power of this `i32`, from -126 to 127.
    pub fn power_of_two(self) -> Float {
        ((self + 127) << 23).as_f32()
    }

    /// The float of type `ty` that has these bits.
    pub fn as_float(self, ty: Type) -> Float {
        Float { at: self.at, value: self.at.value("arith.bitcast", &[self.value], ty) }
    }

    /// The `f32` that has these bits.
    pub fn as_f32(self) -> Float {
        self.as_float(self.at.context().f32())
    }

    /// The `f32` nearest to this `i32` or `i64`.
    pub fn to_f32(self, sign: Sign) -> Float {
        let name = sign.pick("arith.sitofp", "arith.uitofp");
        Float { at: self.at, value: self.at.value(name, &[self.value], self.at.context().f32()) }
    }
}
