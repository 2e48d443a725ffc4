//! `long long`, which has 128 bits in OpenCL C, as two `long`s. Sources seldom name it, but a literal
//! has that type if it ends in `LL`, or is decimal and too large for a `long`.

use mtlc_ir::{Compare, Result};

use super::{Inliner, Lanes};
use crate::raise::{
    flat::{Action, Id},
    llvm::{Access, Scalar, Type},
};

/// The low half and the high half.
type Halves = [Id; 2];

fn halves(lanes: &[Id]) -> Halves {
    [lanes[0], lanes[1]]
}

impl Inliner<'_> {
    pub(super) fn long_long_arithmetic(&mut self, opcode: &str, of: &[Lanes]) -> Result<Lanes> {
        let [lhs, rhs] = of else { return self.arithmetic(opcode, of) };
        let (lhs, rhs) = (halves(lhs), halves(rhs));
        let result = match opcode {
            "add" => self.sum(lhs, rhs),
            "sub" => self.difference(lhs, rhs),
            "mul" => self.product(lhs, rhs),
            "shl" | "lshr" | "ashr" => self.shifted(opcode, lhs, rhs[0]),
            "udiv" => self.divide(lhs, rhs)[0],
            "urem" => self.divide(lhs, rhs)[1],
            "sdiv" => self.divide_signed(lhs, rhs)[0],
            "srem" => self.divide_signed(lhs, rhs)[1],
            _ => return self.arithmetic(opcode, of),
        };
        Ok(result.into())
    }

    pub(super) fn long_long_comparison(&mut self, predicate: Compare, of: [&[Id]; 2]) -> Id {
        let for_low = match predicate {
            Compare::Slt => Compare::Ult,
            Compare::Sle => Compare::Ule,
            Compare::Sgt => Compare::Ugt,
            Compare::Sge => Compare::Uge,
            other => other,
        };
        let [lhs, rhs] = of;
        let is_tie = self.compare(Compare::Eq, lhs[1], rhs[1]);
        let low = self.compare(for_low, lhs[0], rhs[0]);
        let high = self.compare(predicate, lhs[1], rhs[1]);
        self.select(is_tie, low, high)
    }

    /// A conversion from or to `long long`.
    pub(super) fn long_long_cast(&mut self, opcode: &str, from: &[Id], to: &Type) -> Result<Lanes> {
        let (target, value) = (self.lanes_of(to)?, from[0]);
        let result = match opcode {
            "trunc" if target.0.bits() <= 64 => return Ok(vec![self.reinterpret(value, target.0)]),
            "zext" | "ptrtoint" => [self.reinterpret(value, Scalar::LONG), self.long(0)],
            "sext" if self.body.ty(value) == Scalar::LONG => [value, self.sign(value)],
            "sext" => {
                let low = self.compute(Action::Plain("arith.extsi"), from, Scalar::LONG);
                [low, self.sign(low)]
            }
            "fptoui" | "fptosi" => self.whole_part(value),
            "uitofp" | "sitofp" => {
                return Ok(vec![self.nearest_float(halves(from), opcode == "sitofp", target.0)]);
            }
            "bitcast" => return self.cast(opcode, from, target),
            _ => return Err(self.foreign(opcode)),
        };
        Ok(result.into())
    }

    fn long(&mut self, bits: u64) -> Id {
        self.body.constant(Scalar::LONG, bits)
    }

    /// An op whose second operand is a constant.
    fn with(&mut self, name: &'static str, value: Id, bits: u64) -> Id {
        let constant = self.body.constant(self.body.ty(value), bits);
        self.apply(name, &[value, constant])
    }

    fn is_zero(&mut self, value: Id) -> Id {
        let zero = self.long(0);
        self.compare(Compare::Eq, value, zero)
    }

    /// All ones if `value` is negative, and otherwise zero.
    fn sign(&mut self, value: Id) -> Id {
        self.with("arith.shrsi", value, 63)
    }

    fn choose(&mut self, condition: Id, then: Halves, otherwise: Halves) -> Halves {
        [0, 1].map(|half| self.select(condition, then[half], otherwise[half]))
    }

    /// One if `lhs` is less than `rhs`, and otherwise zero.
    fn carry(&mut self, lhs: Id, rhs: Id) -> Id {
        let is_less = self.compare(Compare::Ult, lhs, rhs);
        self.reinterpret(is_less, Scalar::LONG)
    }

    fn sum(&mut self, lhs: Halves, rhs: Halves) -> Halves {
        let [low, high] = [0, 1].map(|half| self.apply("arith.addi", &[lhs[half], rhs[half]]));
        let carry = self.carry(low, lhs[0]);
        [low, self.apply("arith.addi", &[high, carry])]
    }

    fn difference(&mut self, lhs: Halves, rhs: Halves) -> Halves {
        let [low, high] = [0, 1].map(|half| self.apply("arith.subi", &[lhs[half], rhs[half]]));
        let borrow = self.carry(lhs[0], rhs[0]);
        [low, self.apply("arith.subi", &[high, borrow])]
    }

    /// Negates `value` if `sign` is all ones, and keeps it if that is zero.
    fn with_sign(&mut self, value: Halves, sign: Id) -> Halves {
        let flipped = value.map(|half| self.apply("arith.xori", &[half, sign]));
        self.difference(flipped, [sign; 2])
    }

    /// A built-in function of `ulong`s.
    fn of_longs(&mut self, name: &str, arguments: &[Id]) -> Id {
        let lanes = Vec::from_iter(arguments.iter().map(|&it| vec![it]));
        self.built_in(name, &lanes, vec![true; lanes.len()], vec![(Scalar::LONG, 1)])[0]
    }

    fn product(&mut self, lhs: Halves, rhs: Halves) -> Halves {
        let [low, first, second] =
            [(0, 0), (0, 1), (1, 0)].map(|(i, j)| self.apply("arith.muli", &[lhs[i], rhs[j]]));
        let carried = self.of_longs("mul_hi", &[lhs[0], rhs[0]]);
        let crossed = self.apply("arith.addi", &[first, second]);
        [low, self.apply("arith.addi", &[carried, crossed])]
    }

    /// `count` is below 128.
    fn shifted(&mut self, opcode: &str, [low, high]: Halves, count: Id) -> Halves {
        let (near, whole) =
            (self.with("arith.andi", count, 63), self.with("arith.andi", count, 64));
        let (is_near, rest) = (self.is_zero(whole), self.with("arith.xori", near, 63));
        // The bits that cross move in two steps, since no shift may be by 64.
        let mut join = |[along, back]: [&'static str; 2], own, other| {
            let (own, other) = (self.apply(along, &[own, near]), self.with(back, other, 1));
            let crossing = self.apply(back, &[other, rest]);
            self.apply("arith.ori", &[own, crossing])
        };
        if opcode == "shl" {
            let high = join(["arith.shli", "arith.shrui"], high, low);
            let (low, zero) = (self.apply("arith.shli", &[low, near]), self.long(0));
            return self.choose(is_near, [low, high], [zero, low]);
        }
        let low = join(["arith.shrui", "arith.shli"], low, high);
        let (shift, filling) = match opcode {
            "ashr" => ("arith.shrsi", self.sign(high)),
            _ => ("arith.shrui", self.long(0)),
        };
        let high = self.apply(shift, &[high, near]);
        self.choose(is_near, [low, high], [high, filling])
    }

    /// The quotient and the remainder. Only operands beyond 64 bits take the loop, a bit at a time.
    fn divide(&mut self, lhs: Halves, rhs: Halves) -> [Halves; 2] {
        let (zero, one, top) = (self.long(0), self.long(1), self.long(127));
        let highs = self.apply("arith.ori", &[lhs[1], rhs[1]]);
        let is_small = self.is_zero(highs);
        let divisor = self.select(is_small, rhs[0], one);
        let [quotient, remainder] =
            ["arith.divui", "arith.remui"].map(|name| self.apply(name, &[lhs[0], divisor]));
        let remainder = self.select(is_small, remainder, zero);

        // The dividend's bits leave the first variable for the second, and the quotient's follow.
        let (variables, how) =
            ([(); 2].map(|()| self.variable("", &Type::LongLong)), Access::aligned(8));
        let load =
            |this: &mut Self| variables.map(|it| halves(&this.load(it, (Scalar::LONG, 2), how)));
        let store = |this: &mut Self, values: [Halves; 2]| {
            variables.iter().zip(values).for_each(|(&it, value)| this.store(it, &value, how));
        };
        store(self, [[quotient, lhs[1]], [remainder, zero]]);
        let [first, all, step] = [0, 128, 1].map(|number| self.word(number));
        let rounds = self.select(is_small, first, all);
        self.repeat([first, rounds, step], |this, _| {
            let [bits, rest] = load(this);
            let (next, rest) = (this.shifted("lshr", bits, top), this.sum(rest, rest));
            let (bits, rest) = (this.sum(bits, bits), this.sum(rest, next));
            let fits = this.long_long_comparison(Compare::Uge, [&rest, &rhs]);
            let (more, less) = (this.sum(bits, [one, zero]), this.difference(rest, rhs));
            let values = [this.choose(fits, more, bits), this.choose(fits, less, rest)];
            store(this, values);
        });
        load(self)
    }

    fn divide_signed(&mut self, lhs: Halves, rhs: Halves) -> [Halves; 2] {
        let signs = [lhs, rhs].map(|[_, high]| self.sign(high));
        let (lhs, rhs) = (self.with_sign(lhs, signs[0]), self.with_sign(rhs, signs[1]));
        let ([quotient, remainder], sign) =
            (self.divide(lhs, rhs), self.apply("arith.xori", &signs));
        [self.with_sign(quotient, sign), self.with_sign(remainder, signs[0])]
    }

    /// Puts the digits of a float where its exponent says.
    fn whole_part(&mut self, mut value: Id) -> Halves {
        if self.body.ty(value) == Scalar::Double {
            // This step stays, for the kernel to be refused.
            return [self.compute(Action::Plain("arith.fptoui"), &[value], Scalar::LONG); 2];
        } else if self.body.ty(value) == Scalar::Half {
            value = self.compute(Action::Plain("arith.extf"), &[value], Scalar::Float);
        }
        let word = self.reinterpret(value, Scalar::WORD);
        let bits = self.compute(Action::Plain("arith.extsi"), &[word], Scalar::LONG);
        let (sign, zero) = (self.sign(bits), self.long(0));
        let exponent = self.with("arith.shrui", bits, 23);
        let exponent = self.with("arith.andi", exponent, 0xff);
        let digits = self.with("arith.shli", bits, 40);
        let digits = self.with("arith.ori", digits, 1 << 63);
        // The leading digit is now worth 2^127, which is the exponent 254.
        let largest = self.long(254);
        let count = self.apply("arith.subi", &[largest, exponent]);
        let (size, beyond) =
            (self.shifted("lshr", [zero, digits], count), self.with("arith.shrui", count, 7));
        let is_whole = self.is_zero(beyond);
        let size = self.choose(is_whole, size, [zero; 2]);
        self.with_sign(size, sign)
    }

    /// Rounds the leading 64 bits, the last of which tells whether any further one is set.
    fn nearest_float(&mut self, value: Halves, is_signed: bool, ty: Scalar) -> Id {
        let sign = if is_signed { self.sign(value[1]) } else { self.long(0) };
        let (size, zero, width) = (self.with_sign(value, sign), self.long(0), self.long(64));
        let spare = self.of_longs("clz", &[size[1]]);
        let [rest, leading] = self.shifted("shl", size, spare);
        let sticky = self.carry(zero, rest);
        let leading = self.apply("arith.ori", &[leading, sticky]);
        let rounded = self.compute(Action::Plain("arith.uitofp"), &[leading], Scalar::Float);
        let exponent = self.apply("arith.subi", &[width, spare]);
        let (exponent, sign) =
            (self.with("arith.shli", exponent, 23), self.with("arith.shli", sign, 31));
        let [rounded, exponent, sign] =
            [rounded, exponent, sign].map(|it| self.reinterpret(it, Scalar::WORD));
        let size = self.apply("arith.addi", &[rounded, exponent]);
        let bits = self.apply("arith.ori", &[size, sign]);
        match (self.reinterpret(bits, Scalar::Float), ty) {
            (float, Scalar::Float) => float,
            (float, Scalar::Half) => self.compute(Action::Plain("arith.truncf"), &[float], ty),
            _ => self.compute(Action::Plain("arith.uitofp"), &[leading], ty),
        }
    }
}
