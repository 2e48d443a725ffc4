//! Index polynomials as arithmetic, and the tests and clamps for ragged edges.

use mtlc_ir::{Compare, Value};

use super::{Key, Writer, elements::Frame};
use crate::analysis::{Analysis, Atom, Index, Place, Source};

impl Writer<'_> {
    /// The value of `index`.
    pub fn index(&mut self, index: &Index) -> Value {
        let index = self.analysis.algebra.at_lane(index, self.lane);
        let key = Key::Index(index.clone(), self.lane_for(std::slice::from_ref(&index)));
        self.once(key, |writer| writer.compute_index(&index))
    }

    /// Whether `index < limit`; `None` where that is certain. A negative index is not less.
    pub fn is_less(&mut self, index: &Index, limit: &Index) -> Option<Value> {
        (!self.analysis.algebra.is_less(index, limit)).then(|| self.is_within(index, limit))
    }

    /// Whether `0 <= index < limit`.
    pub fn is_within(&mut self, index: &Index, limit: &Index) -> Value {
        let (index, limit) = (self.index(index), self.index(limit));
        self.builder.compare(Compare::Ult, index, limit)
    }

    /// Whether `index` is zero; `None` where that is certain.
    pub fn is_zero(&mut self, index: &Index) -> Option<Value> {
        self.is_less(index, &1.into())
    }

    /// `index`, or the last valid one where it is not below `limit`. A thread past the edge then
    /// repeats a neighbour's reads, which needs no branch, and only has to keep from storing.
    pub fn clamp(&mut self, index: &Index, limit: &Index) -> Index {
        if self.analysis.algebra.is_less(index, limit) {
            return index.clone();
        }
        let operands = [self.index(index), self.index(&(limit - 1))];
        let clamped = self.builder.apply("arith.minui", &operands);
        self.analysis.algebra.below(Source::Position(clamped), limit)
    }

    /// `index` as one atom, for where it is known to be below `limit`.
    pub fn bounded(&mut self, index: &Index, limit: impl Into<Index>) -> Index {
        let value = self.index(index);
        self.analysis.algebra.below(Source::Position(value), limit)
    }

    /// The place `offset` among `count` elements, for where it is known to be one.
    pub fn place(&mut self, offset: &Index, count: &Index) -> Place {
        Analysis::flat_place(self.bounded(offset, count), count.clone())
    }

    /// The indices at the row-major position `offset`, each as an atom with its range.
    pub fn coordinates<const N: usize>(&mut self, offset: &Index, sizes: [Index; N]) -> [Index; N] {
        let indices = self.analysis.algebra.delinearize(offset, &sizes);
        std::array::from_fn(|axis| self.bounded(&indices[axis], &sizes[axis]))
    }

    fn compute_index(&mut self, index: &Index) -> Value {
        // Arithmetic wraps at 32 bits, so a coefficient may too.
        let wrapped = |number: i64| i64::from(number as i32);
        let Some((last, earlier)) = index.terms().split_last() else {
            return self.builder.index(0);
        };
        if let Some((constant, varying)) =
            index.terms().split_first().filter(|(first, _)| first.atoms.is_empty())
        {
            let constant = self.builder.index(wrapped(constant.coefficient));
            if varying.is_empty() {
                return constant;
            }
            // The constant comes last, so that neighbouring offsets share all else.
            let varying = self.index(&Index::from_terms(varying.to_vec()));
            return self.builder.add(varying, constant);
        }
        if !earlier.is_empty() {
            let (sum, last) = (
                self.index(&Index::from_terms(earlier.to_vec())),
                Index::from_terms([last.clone()]),
            );
            let is_negative = last.terms()[0].coefficient < 0;
            let term = self.index(&if is_negative { last * -1 } else { last });
            return if is_negative {
                self.builder.sub(sum, term)
            } else {
                self.builder.add(sum, term)
            };
        }
        match last.atoms[..] {
            [atom] if last.coefficient == 1 => self.atom(atom),
            [newest, ref older @ ..] => {
                let factor = older.iter().copied().product::<Index>() * wrapped(last.coefficient);
                let (newest, factor) = (self.index(&newest.into()), self.index(&factor));
                self.builder.mul(newest, factor)
            }
            [] => unreachable!("a constant was handled above"),
        }
    }

    fn atom(&mut self, atom: Atom) -> Value {
        match self.analysis.algebra.source(atom).clone() {
            Source::Position(value) | Source::Data(Some(value)) => value,
            Source::Scalar(value) => self.scalar(&mut Frame::outside(), value),
            Source::Size(tensor, axis) => self.builder.size(self.arguments[&tensor], axis),
            Source::Quotient(dividend, divisor) => {
                let operands = [self.index(&dividend), self.index(&divisor)];
                self.builder.apply("arith.divui", &operands)
            }
            source @ (Source::Lane | Source::Unknown | Source::Data(None)) => {
                unreachable!("{source:?} has no value")
            }
        }
    }
}
