//! Constants and arithmetic. `add`, `sub` and `mul` fold, so that index code stays short.

use crate::{Attribute, Builder, Op, Size, Type, Value};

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

    /// `sizes` as index values: a constant for each that is known, and the next of `dynamic` for
    /// each `?`.
    pub fn fill_sizes(self, sizes: &[Size], dynamic: &[Value]) -> Vec<Value> {
        let mut dynamic = dynamic.iter().copied();
        let value = |size: &Size| size.map(|size| self.index(size)).or_else(|| dynamic.next());
        sizes.iter().map(value).map(|value| value.expect("each `?` has an operand")).collect()
    }

    /// The signed integer or `index` value `number` as an `index`.
    pub fn as_index(self, number: Value) -> Value {
        if number.ty().is_index() {
            number
        } else {
            self.value("arith.index_cast", &[number], self.context().index())
        }
    }

    /// The list that `op` keeps partly in an attribute such as `static_sizes` and partly in the
    /// operands `dynamic`.
    pub fn mixed_indices(self, op: Op, attribute: &str, dynamic: &[Value]) -> Vec<Value> {
        let sizes = op.attr(attribute).and_then(Attribute::as_sizes);
        self.fill_sizes(&sizes.expect("the op has the attribute"), dynamic)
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

    /// An op whose result has the type of its first operand.
    pub fn apply(self, name: &'static str, operands: &[Value]) -> Value {
        self.value(name, operands, operands[0].ty())
    }

    /// The integer sum.
    pub fn add(self, lhs: Value, rhs: Value) -> Value {
        match (lhs.constant_int(), rhs.constant_int()) {
            (Some(a), Some(b)) => self.int(lhs.ty(), a.wrapping_add(b)),
            (Some(0), _) => rhs,
            (_, Some(0)) => lhs,
            _ => self.apply("arith.addi", &[lhs, rhs]),
        }
    }

    /// The integer difference.
    pub fn sub(self, lhs: Value, rhs: Value) -> Value {
        match (lhs.constant_int(), rhs.constant_int()) {
            (Some(a), Some(b)) => self.int(lhs.ty(), a.wrapping_sub(b)),
            (_, Some(0)) => lhs,
            _ => self.apply("arith.subi", &[lhs, rhs]),
        }
    }

    /// The integer product.
    pub fn mul(self, lhs: Value, rhs: Value) -> Value {
        match (lhs.constant_int(), rhs.constant_int()) {
            (Some(a), Some(b)) => self.int(lhs.ty(), a.wrapping_mul(b)),
            (Some(0), _) | (_, Some(1)) => lhs,
            (Some(1), _) | (_, Some(0)) => rhs,
            _ => self.apply("arith.muli", &[lhs, rhs]),
        }
    }

    /// Compares two integer scalars.
    pub fn compare(self, predicate: Compare, lhs: Value, rhs: Value) -> Value {
        self.comparison("arith.cmpi", predicate as i64, lhs, rhs)
    }

    /// Compares two float scalars; `predicate` is spelled as in `arith.cmpf`.
    pub fn compare_floats(self, predicate: &str, lhs: Value, rhs: Value) -> Value {
        const PREDICATES: [&str; 16] = [
            "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult",
            "ule", "une", "uno", "true",
        ];
        let number = PREDICATES.iter().position(|&name| name == predicate);
        self.comparison("arith.cmpf", number.expect("a predicate of cmpf") as i64, lhs, rhs)
    }

    /// `then` if `condition` holds, and else `otherwise`.
    pub fn select(self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.value("arith.select", &[condition, then, otherwise], then.ty())
    }

    /// `value` as a float of type `to`, extended or rounded.
    pub fn convert_float(self, value: Value, to: Type) -> Value {
        let width = |ty: Type| ty.element().float_width();
        match width(value.ty()).cmp(&width(to)) {
            std::cmp::Ordering::Less => self.value("arith.extf", &[value], to),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.value("arith.truncf", &[value], to),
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
