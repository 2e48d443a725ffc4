//! The values of a plan's expressions.

use mtlc_format::plan::{Expr, Operator};

use super::{
    Run,
    operator::{self, Refusal},
};
use crate::{ElementType, Error, Number, Value, value::to_index};

/// How deep an expression is searched for plain arithmetic, which bounds the work that a failure wastes.
const PLAIN_DEPTH: u32 = 8;

impl Run<'_> {
    /// The sizes, and their product.
    pub(super) fn shape(&self, sizes: &[Expr]) -> Result<(Vec<u64>, usize), Error> {
        let shape: Vec<u64> = sizes.iter().map(|size| self.size(size)).collect::<Result<_, _>>()?;
        let count = Value::count(&shape).map_err(|error| self.stopped(error.to_string()))?;
        Ok((shape, count))
    }

    /// The bytes of an array of `sizes`.
    pub(super) fn len(&self, element: ElementType, sizes: &[Expr]) -> Result<usize, Error> {
        let (mut count, mut largest) = (1u64, 0);
        for size in sizes {
            let size = self.size(size)?;
            (count, largest) = (count.saturating_mul(size), largest.max(size));
        }
        // Only the message of a refusal needs the whole shape.
        let count = Value::count(&[count.max(largest)]).map(|_| count as usize);
        Ok(count.or_else(|_| self.shape(sizes).map(|(_, count)| count))? * element.size())
    }

    pub(super) fn size(&self, expr: &Expr) -> Result<u64, Error> {
        let size = self.integer(expr)?;
        size.try_into().map_err(|_| self.stopped(format!("a size is negative: {size}")))
    }

    /// `number` as memory holds it, in the low bytes.
    pub(super) fn bits(&self, number: Number, element: ElementType) -> Result<u64, Error> {
        if let (ElementType::Index, Number::Int(integer)) = (element, number) {
            let index = to_index(integer).map_err(|cause| self.stopped(cause))?;
            return Ok(index.cast_unsigned().into());
        }
        number
            .to_bits(element)
            .ok_or_else(|| self.damaged(format!("{number:?} is not of type {element}")))
    }

    pub(super) fn integer(&self, expr: &Expr) -> Result<i64, Error> {
        match self.evaluate(expr)? {
            Number::Int(integer) => Ok(integer),
            Number::Float(float) => Err(self.damaged(format!("{float:?} stands for an integer"))),
        }
    }

    #[inline]
    pub(super) fn evaluate(&self, expr: &Expr) -> Result<Number, Error> {
        match *expr {
            Expr::Int(integer) => Ok(Number::Int(integer)),
            Expr::Float(bits) => Ok(Number::Float(f64::from_bits(bits))),
            Expr::Scalar(scalar) => match self.scalars.get(&scalar) {
                Some(&number) => Ok(number),
                None => Err(self.damaged(format!("scalar {} has no value", scalar.0))),
            },
            Expr::Apply { op, from, to, ref operands } => {
                match self.plain_size(expr, PLAIN_DEPTH) {
                    Some(size) => Ok(Number::Int(size)),
                    None => self.apply(op, from, to, operands),
                }
            }
        }
    }

    /// The value of `expr`, if it is the usual arithmetic on sizes, no deeper than `depth`, and has
    /// no error. Most of a plan is.
    fn plain_size(&self, expr: &Expr, depth: u32) -> Option<i64> {
        match *expr {
            Expr::Int(integer) => Some(integer),
            Expr::Scalar(scalar) => match *self.scalars.get(&scalar)? {
                Number::Int(integer) => Some(integer),
                Number::Float(_) => None,
            },
            Expr::Apply { op, from, to, ref operands } => {
                let ([a, b], depth) = (&operands[..], depth.checked_sub(1)?) else { return None };
                let operands = [self.plain_size(a, depth)?, self.plain_size(b, depth)?];
                operator::on_sizes(op, from, to, operands)
            }
            Expr::Float(_) => None,
        }
    }

    fn apply(
        &self,
        op: Operator,
        from: ElementType,
        to: ElementType,
        operands: &[Expr],
    ) -> Result<Number, Error> {
        let numbers: &[Number] = match operands {
            // Only the chosen side is evaluated, so a selection can guard a division.
            [condition, then, otherwise] if op == Operator::Select => {
                return self.evaluate(if self.integer(condition)? != 0 { then } else { otherwise });
            }
            [a] => &[self.evaluate(a)?],
            [a, b] => &[self.evaluate(a)?, self.evaluate(b)?],
            _ => return Err(self.damaged(format!("{op:?} has {} operands", operands.len()))),
        };
        operator::apply(op, from, to, numbers).map_err(|refusal| match refusal {
            Refusal::DivisionByZero => self.stopped("division by zero".into()),
            Refusal::IllTyped => {
                self.damaged(format!("{op:?} from {from} to {to} does not take {numbers:?}"))
            }
        })
    }
}
