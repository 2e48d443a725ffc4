//! Constants and arithmetic. `add`, `sub` and `mul` fold, so that index code stays short.

use std::{cmp::Ordering, ops::Range};

use crate::{Attribute, Builder, Op, Type, Value};

/// The predicates of `arith.cmpi`, by their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compare {
    Eq,
    Ne,
    Slt,
    Sle,
    Sgt,
    Sge,
    Ult,
    Ule,
    Ugt,
    Uge,
}

impl Compare {
    /// All of them, in order.
    const ALL: [Self; 10] = {
        use Compare::{Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
        [Eq, Ne, Slt, Sle, Sgt, Sge, Ult, Ule, Ugt, Uge]
    };
    /// The predicates of `arith.cmpf`, in order.
    pub const OF_FLOATS: [&str; 16] = [
        "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult",
        "ule", "une", "uno", "true",
    ];

    /// The predicate that MLIR and LLVM spell as `name`.
    pub fn named(name: &str) -> Option<Self> {
        let names = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];
        Some(Self::ALL[names.iter().position(|&known| known == name)?])
    }

    /// The predicate of an `arith.cmpi`; `None` for any other op.
    pub fn of(op: Op) -> Option<Self> {
        Self::ALL.get(op.int("predicate").filter(|_| op.is("arith.cmpi"))? as usize).copied()
    }
}

impl Builder {
    /// An `arith.constant`.
    pub fn constant(self, value: Attribute) -> Value {
        self.op("arith.constant").attr("value", value).value(value.ty())
    }

    /// An integer or index constant.
    pub fn int(self, ty: Type, value: i64) -> Value {
        self.constant(ty.int_attr(value))
    }

    /// An index constant.
    pub fn index(self, value: i64) -> Value {
        self.int(self.context().index(), value)
    }

    /// The signed integer or `index` value `number` as an `index`.
    pub fn as_index(self, number: Value) -> Value {
        self.cast("arith.index_cast", number, self.context().index())
    }

    /// A float constant.
    pub fn float(self, ty: Type, value: f64) -> Value {
        self.constant(ty.float_attr(value))
    }

    /// The scalar or vector of `ty` whose bits are all zero.
    pub fn zero(self, ty: Type) -> Value {
        let zero = ty.element().bits_attr(0);
        self.constant(if ty.is_shaped() { ty.dense_attr(&[zero]) } else { zero })
    }

    /// A value that nothing may depend on. The `ub` dialect must be loaded.
    pub fn poison(self, ty: Type) -> Value {
        self.value("ub.poison", &[], ty)
    }

    /// An op whose result has the type of its first operand.
    pub fn apply(self, name: &'static str, operands: &[Value]) -> Value {
        self.value(name, operands, operands[0].ty())
    }

    /// The sum of integers or floats.
    pub fn add(self, lhs: Value, rhs: Value) -> Value {
        match (lhs.constant_int(), rhs.constant_int()) {
            (Some(a), Some(b)) => self.int(lhs.ty(), a.wrapping_add(b)),
            (Some(0), _) => rhs,
            (_, Some(0)) => lhs,
            _ if lhs.ty().is_float() => self.apply("arith.addf", &[lhs, rhs]),
            _ => self.apply("arith.addi", &[lhs, rhs]),
        }
    }

    /// The difference of integers or floats.
    pub fn sub(self, lhs: Value, rhs: Value) -> Value {
        match (lhs.constant_int(), rhs.constant_int()) {
            (Some(a), Some(b)) => self.int(lhs.ty(), a.wrapping_sub(b)),
            (_, Some(0)) => lhs,
            _ if lhs.ty().is_float() => self.apply("arith.subf", &[lhs, rhs]),
            _ => self.apply("arith.subi", &[lhs, rhs]),
        }
    }

    /// The product of integers or floats.
    pub fn mul(self, lhs: Value, rhs: Value) -> Value {
        match (lhs.constant_int(), rhs.constant_int()) {
            (Some(a), Some(b)) => self.int(lhs.ty(), a.wrapping_mul(b)),
            (Some(0), _) | (_, Some(1)) => lhs,
            (Some(1), _) | (_, Some(0)) => rhs,
            _ if lhs.ty().is_float() => self.apply("arith.mulf", &[lhs, rhs]),
            _ => self.apply("arith.muli", &[lhs, rhs]),
        }
    }

    /// The product of `index` values.
    pub fn product(self, factors: &[Value]) -> Value {
        factors.iter().fold(self.index(1), |product, &factor| self.mul(product, factor))
    }

    /// Whether every one of `conditions` holds.
    pub fn all(self, conditions: impl IntoIterator<Item = Value>) -> Value {
        let conjunction = conditions.into_iter().reduce(|a, b| self.apply("arith.andi", &[a, b]));
        conjunction.unwrap_or_else(|| self.int(self.context().integer(1), 1))
    }

    /// The conversion `name` of `value`, unless that has the type `to` already.
    pub fn cast(self, name: &'static str, value: Value, to: Type) -> Value {
        if value.ty() == to { value } else { self.value(name, &[value], to) }
    }

    /// The integer `value` extended or cut to the width of `to`.
    pub fn resize(self, value: Value, to: Type, is_signed: bool) -> Value {
        match value.ty().integer_width().cmp(&to.integer_width()) {
            Ordering::Less if is_signed => self.value("arith.extsi", &[value], to),
            Ordering::Less => self.value("arith.extui", &[value], to),
            Ordering::Equal => value,
            Ordering::Greater => self.value("arith.trunci", &[value], to),
        }
    }

    /// Compares two integer scalars.
    pub fn compare(self, predicate: Compare, lhs: Value, rhs: Value) -> Value {
        self.comparison("arith.cmpi", predicate as i64, lhs, rhs)
    }

    /// Compares two float scalars; `predicate` is spelled as in `arith.cmpf`.
    pub fn compare_floats(self, predicate: &str, lhs: Value, rhs: Value) -> Value {
        let number = Compare::OF_FLOATS.iter().position(|&name| name == predicate);
        self.comparison("arith.cmpf", number.expect("a predicate of cmpf") as i64, lhs, rhs)
    }

    /// `then` if `condition` holds, and else `otherwise`.
    pub fn select(self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.value("arith.select", &[condition, then, otherwise], then.ty())
    }

    /// The `value` of the one of `cases` that equals `key`, or else `default`.
    pub fn pick(
        self,
        key: Value,
        cases: Range<usize>,
        default: Value,
        value: impl Fn(usize) -> Value,
    ) -> Value {
        cases.fold(default, |other, case| {
            let matches = self.compare(Compare::Eq, key, self.int(key.ty(), case as i64));
            self.select(matches, value(case), other)
        })
    }

    /// `value` as a float of type `to`, extended or rounded.
    pub fn convert_float(self, value: Value, to: Type) -> Value {
        let width = |ty: Type| ty.element().float_width();
        match width(value.ty()).cmp(&width(to)) {
            Ordering::Less => self.value("arith.extf", &[value], to),
            Ordering::Equal => value,
            Ordering::Greater => self.value("arith.truncf", &[value], to),
        }
    }

    fn comparison(self, name: &'static str, predicate: i64, lhs: Value, rhs: Value) -> Value {
        let context = self.context();
        self.op(name)
            .operands(&[lhs, rhs])
            .attr("predicate", context.int_attr(predicate))
            .value(context.integer(1))
    }
}
