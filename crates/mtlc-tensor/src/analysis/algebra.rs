//! What the atoms of an [`Index`] stand for, and division, which needs their ranges.
//!
//! There is no remainder: `a mod b` is written `a - b * (a / b)`. So when an offset is split into
//! indices and joined again, the quotients cancel by polynomial arithmetic alone.

use std::collections::{HashMap, HashSet};

use mtlc_ir::Value;

use super::index::{Atom, Index, gcd};

/// What an atom stands for.
#[derive(Clone, Debug)]
pub enum Source {
    /// An `index` value of the function that is being analysed.
    Scalar(Value),
    /// One size of a tensor of that function.
    Size(Value, usize),
    /// A number that is not negative, divided by a positive one and rounded down.
    Quotient(Index, Index),
    /// A thread's position or a loop counter in the kernel that is being written.
    Position(Value),
    /// A value that the kernel computes from elements. `None` where no kernel is being written.
    Data(Option<Value>),
    /// Which of four neighbouring elements a thread is working on.
    Lane,
    /// Any position; for asking questions.
    Unknown,
}

struct Facts {
    source: Source,
    is_non_negative: bool,
    /// The atom is less than this.
    bound: Option<Index>,
}

/// The table of atoms.
pub struct Algebra {
    atoms: Vec<Facts>,
    quotients: HashMap<(Index, Index), Atom>,
    data: HashMap<Value, Atom>,
}

impl Default for Algebra {
    fn default() -> Self {
        let mut algebra =
            Self { atoms: Vec::new(), quotients: HashMap::new(), data: HashMap::new() };
        algebra.below(Source::Lane, 4);
        algebra
    }
}

impl Algebra {
    /// The one [`Source::Lane`].
    pub const LANE: Atom = Atom(0);

    /// A new atom of which nothing is known.
    pub fn atom(&mut self, source: Source) -> Atom {
        self.atoms.push(Facts { source, is_non_negative: false, bound: None });
        Atom(self.atoms.len() as u32 - 1)
    }

    /// A new atom from zero up to, but not including, `bound`.
    pub fn below(&mut self, source: Source, bound: impl Into<Index>) -> Index {
        let bound = bound.into();
        if bound.is(1) {
            return 0.into();
        }
        let atom = self.atom(source);
        self.assume_non_negative(atom);
        self.atoms[atom.0 as usize].bound = Some(bound);
        atom.into()
    }

    /// The atom for a value that the kernel computed from elements.
    pub fn data(&mut self, value: Value) -> Atom {
        if let Some(&atom) = self.data.get(&value) {
            return atom;
        }
        let atom = self.atom(Source::Data(Some(value)));
        self.data.insert(value, atom);
        atom
    }

    pub fn assume_non_negative(&mut self, atom: Atom) {
        self.atoms[atom.0 as usize].is_non_negative = true;
    }

    pub fn source(&self, atom: Atom) -> &Source {
        &self.facts(atom).source
    }

    /// Whether `index` has an atom that passes `test`, inside a quotient or not.
    pub fn mentions(&self, index: &Index, test: &impl Fn(Atom, &Source) -> bool) -> bool {
        // Quotients share their parts, so there can be far more paths to an atom than atoms.
        let (mut pending, mut seen) = (Vec::from_iter(index.atoms()), HashSet::new());
        while let Some(atom) = pending.pop() {
            match self.source(atom) {
                Source::Quotient(dividend, divisor) if seen.insert(atom) => {
                    pending.extend(dividend.atoms().chain(divisor.atoms()));
                }
                Source::Quotient(..) => {}
                source if test(atom, source) => return true,
                _ => {}
            }
        }
        false
    }

    pub fn depends_on(&self, index: &Index, atom: Atom) -> bool {
        self.mentions(index, &|other, _| other == atom)
    }

    pub fn depends_on_data(&self, index: &Index) -> bool {
        self.mentions(index, &|_, source| matches!(source, Source::Data(_)))
    }

    /// How much `index` grows with each step of `atom`, if that is a constant.
    pub fn stride(&self, index: &Index, atom: Atom) -> Option<i64> {
        let (factor, rest) = index.split(&atom.into());
        factor.as_constant().filter(|_| !self.depends_on(&rest, atom))
    }

    /// Where the four lanes of `offset` are one aligned vector, the offset of the first.
    pub fn vector_start(&self, offset: &Index) -> Option<Index> {
        let start = offset - Self::LANE;
        (start.exactly_over(4).is_some() && !self.depends_on(&start, Self::LANE)).then_some(start)
    }

    /// `index` for one lane. Quotients that hold more than the lane still depend on it.
    pub fn at_lane(&self, index: &Index, lane: i64) -> Index {
        let plain = |atom| (atom == Self::LANE).then(|| lane.into());
        index.substitute(|atom| match self.source(atom) {
            Source::Quotient(dividend, divisor)
                if dividend.atoms().all(|atom| atom == Self::LANE) =>
            {
                let dividend = dividend.substitute(plain).as_constant()? as u32;
                Some(i64::from(dividend.checked_div(divisor.as_constant()? as u32)?).into())
            }
            _ => plain(atom),
        })
    }

    pub fn is_non_negative(&self, index: &Index) -> bool {
        !index.has_wrapped()
            && index.terms().iter().all(|term| term.coefficient > 0)
            && index.atoms().all(|atom| self.facts(atom).is_non_negative)
    }

    /// Whether `index < limit` is certain.
    pub fn is_less(&self, index: &Index, limit: &Index) -> bool {
        self.largest(index).is_some_and(|largest| self.is_non_negative(&(limit - largest - 1)))
    }

    /// `dividend / divisor`, rounded down. When the code runs, both must lie between 0 and 2^32.
    pub fn divide(&mut self, dividend: &Index, divisor: &Index) -> Index {
        if divisor.is(0) || self.is_less(dividend, divisor) {
            return 0.into();
        }
        if divisor.is(1) {
            return dividend.clone();
        }
        if dividend.has_wrapped() || divisor.has_wrapped() {
            return self.quotient(dividend, divisor).into();
        }
        if let (Some(dividend), Some(divisor)) = (dividend.as_constant(), divisor.as_constant()) {
            return dividend.div_euclid(divisor).into();
        }
        if let [whole] = divisor.terms() {
            let (quotient, rest) = dividend.split(whole);
            // Where the other terms are subtracted, the rest may be far larger than the dividend.
            let fits = || {
                self.is_non_negative(&quotient)
                    || rest.as_atom().is_some()
                    || [divisor, &(1 << 32).into()].iter().any(|limit| self.is_less(&rest, limit))
            };
            if !quotient.is(0) && self.is_non_negative(&rest) && fits() {
                return quotient + self.divide(&rest, divisor);
            }
        }
        if let Some((dividend, divisor)) = self.cancel_common_factor(dividend, divisor) {
            return self.divide(&dividend, &divisor);
        }
        if let Some(Source::Quotient(inner, first)) =
            dividend.as_atom().map(|atom| self.source(atom).clone())
            && let Some(both) =
                first.as_constant().zip(divisor.as_constant()).map(|(a, b)| a.saturating_mul(b))
            && both <= i32::MAX.into()
        {
            return self.divide(&inner, &both.into());
        }
        self.quotient(dividend, divisor).into()
    }

    /// `dividend / divisor`, rounded up.
    pub fn divide_up(&mut self, dividend: &Index, divisor: i64) -> Index {
        self.divide(&(dividend + (divisor - 1)), &divisor.into())
    }

    /// The row-major position of `indices`.
    pub fn linearize(indices: &[Index], sizes: &[Index]) -> Index {
        indices
            .iter()
            .zip(sizes)
            .fold(0.into(), |offset: Index, (index, size)| offset * size + index)
    }

    /// The indices at the row-major position `offset`.
    pub fn delinearize(&mut self, offset: &Index, sizes: &[Index]) -> Vec<Index> {
        let mut outer: Option<Index> = None;
        let mut indices = Vec::new();
        for (axis, size) in sizes.iter().enumerate() {
            if size.is(1) {
                indices.push(0.into());
                continue;
            }
            let quotient = self.divide(offset, &sizes[axis + 1..].iter().product());
            indices.push(outer.map_or_else(|| quotient.clone(), |outer| &quotient - outer * size));
            outer = Some(quotient);
        }
        indices
    }

    /// The indices in shape `to` of the element at `indices` in shape `from`.
    pub fn reindex(&mut self, indices: &[Index], from: &[Index], to: &[Index]) -> Vec<Index> {
        let mut given = indices.iter().zip(from).filter(|(_, size)| !size.is(1));
        let mut result = Vec::new();
        // Runs of axes with equal products map to each other, which keeps what is known of the rest.
        let (mut offset, mut count) = (Index::from(0), Index::from(1));
        while result.len() < to.len() {
            let rest = &to[result.len()..];
            let is_run = |&axes: &usize| rest[..axes].iter().product::<Index>() == count;
            let axes = match (1..=rest.len()).find(is_run).filter(|_| !count.is(0)) {
                Some(axes) => axes,
                None => match given.next() {
                    Some((index, size)) => {
                        (offset, count) = (offset * size + index, count * size);
                        continue;
                    }
                    None => rest.len(),
                },
            };
            result.extend(self.delinearize(&offset, &rest[..axes]));
            (offset, count) = (0.into(), 1.into());
        }
        result
    }

    fn facts(&self, atom: Atom) -> &Facts {
        &self.atoms[atom.0 as usize]
    }

    /// A polynomial that `index` never exceeds.
    fn largest(&self, index: &Index) -> Option<Index> {
        if index.has_wrapped() || !index.atoms().all(|atom| self.facts(atom).is_non_negative) {
            return None;
        }
        let growing =
            index.terms().iter().filter(|term| term.coefficient > 0 || term.atoms.is_empty());
        let top = |atom| self.facts(atom).bound.as_ref().map(|bound| bound - 1);
        Some(Index::from_terms(growing.cloned()).substitute(top)).filter(|top| !top.has_wrapped())
    }

    /// `(g * a + r) / (g * b)` is `a / b` where `0 <= r < g`.
    fn cancel_common_factor(&self, dividend: &Index, divisor: &Index) -> Option<(Index, Index)> {
        let content = divisor.content();
        let mut factors: Vec<i64> =
            dividend.terms().iter().map(|term| gcd(content, term.coefficient)).collect();
        factors.sort_unstable();
        factors.into_iter().rev().filter(|&factor| factor > 1).find_map(|factor| {
            let (quotient, rest) = dividend.split(&factor.into());
            let is_small = self.is_non_negative(&rest) && self.is_less(&rest, &factor.into());
            is_small.then_some(quotient).zip(divisor.exactly_over(factor))
        })
    }

    /// The atom for a quotient, with no attempt to simplify it. The dividend is below 2^32.
    pub(super) fn quotient(&mut self, dividend: &Index, divisor: &Index) -> Atom {
        let key = (dividend.clone(), divisor.clone());
        if let Some(&atom) = self.quotients.get(&key) {
            return atom;
        }
        let bound = self.largest(dividend).filter(|_| !divisor.has_wrapped()).and_then(|largest| {
            match (largest.as_constant(), divisor.as_constant()) {
                (Some(largest), Some(divisor)) => {
                    Some((largest.min(u32::MAX.into()) / divisor + 1).into())
                }
                _ => {
                    let [whole] = divisor.terms() else { return None };
                    let (bound, rest) = (largest + 1).split(whole);
                    rest.is(0).then_some(bound)
                }
            }
        });
        let atom = self.atom(Source::Quotient(key.0.clone(), key.1.clone()));
        self.assume_non_negative(atom);
        self.atoms[atom.0 as usize].bound = bound;
        self.quotients.insert(key, atom);
        atom
    }
}

#[cfg(test)]
mod tests {
    use super::{super::index::Term, *};

    /// The value that a kernel computes, in 32 bits.
    fn evaluate(algebra: &Algebra, index: &Index, values: &HashMap<Atom, i64>) -> i64 {
        let value = |index: &Index, atoms: &[u32]| {
            let term = |term: &Term| {
                let factors = term.atoms.iter().map(|atom| atoms[atom.0 as usize]);
                factors.fold(term.coefficient as u32, u32::wrapping_mul)
            };
            index.terms().iter().map(term).fold(0, u32::wrapping_add)
        };
        let mut atoms = Vec::new();
        for (atom, facts) in (0..).map(Atom).zip(&algebra.atoms) {
            atoms.push(match &facts.source {
                Source::Quotient(dividend, divisor) => {
                    value(dividend, &atoms) / value(divisor, &atoms)
                }
                _ => values.get(&atom).map_or(0, |&value| value as u32),
            });
        }
        value(index, &atoms).into()
    }

    fn sizes(numbers: &[i64]) -> Vec<Index> {
        numbers.iter().map(|&number| number.into()).collect()
    }

    #[test]
    fn splitting_and_joining_an_offset_cancels_for_dynamic_sizes() {
        let mut algebra = Algebra::default();
        let shape: Vec<Index> = (0..3).map(|_| algebra.atom(Source::Unknown).into()).collect();
        let offset = algebra.below(Source::Unknown, shape.iter().product::<Index>());
        let indices = algebra.delinearize(&offset, &shape);
        assert_eq!(Algebra::linearize(&indices, &shape), offset);
    }

    #[test]
    fn a_broadcast_row_stays_a_vector_only_if_four_divides_it() {
        for (columns, is_vector) in [(12, true), (10, false)] {
            let mut algebra = Algebra::default();
            let offset = algebra.below(Source::Unknown, 15) * 4 + Algebra::LANE;
            let indices = algebra.delinearize(&offset, &sizes(&[60 / columns, columns]));
            assert_eq!(algebra.vector_start(&indices[1]).is_some(), is_vector);
        }
    }

    #[test]
    fn long_chains_of_shuffles_agree_with_integer_arithmetic() {
        let shapes = [[3, 65536], [3, 4194304], [65536, 3], [46337, 46327], [2, 1 << 29], [6, 4]];
        for ([rows, columns], steps) in
            shapes.into_iter().flat_map(|s| (1..30).map(move |n| (s, n)))
        {
            let (mut algebra, count) = (Algebra::default(), rows * columns);
            let start = algebra.below(Source::Unknown, count);
            let mut offset = start.clone();
            for _ in 0..steps {
                let mut indices = algebra.delinearize(&offset, &sizes(&[columns, rows]));
                indices.reverse();
                offset = Algebra::linearize(&indices, &sizes(&[rows, columns]));
            }
            for at in (0..=16).map(|part| (count - 1) * part / 16).chain([1, 2, 5]) {
                let expected = (0..steps).fold(at, |at, _| at % rows * columns + at / rows);
                let values = HashMap::from([(start.as_atom().unwrap(), at)]);
                let actual = evaluate(&algebra, &offset, &values);
                assert_eq!(actual, expected, "{steps} shuffles of {rows}x{columns} at {at}");
            }
        }
    }

    #[test]
    fn chains_of_reshapes_and_transposes_agree_with_integer_arithmetic() {
        let shapes: [&[i64]; 7] =
            [&[120], &[4, 30], &[2, 3, 20], &[6, 1, 4, 5], &[15, 8], &[2, 2, 2, 15], &[10, 12]];
        let split = |offset: i64, shape: &[i64]| -> Vec<i64> {
            let index =
                |axis: usize| offset / shape[axis + 1..].iter().product::<i64>() % shape[axis];
            (0..shape.len()).map(index).collect()
        };
        for (first, second, third) in
            (0..7 * 7 * 7).map(|n| (shapes[n / 49], shapes[n / 7 % 7], shapes[n % 7]))
        {
            let mut algebra = Algebra::default();
            let quad = algebra.below(Source::Unknown, 30);
            let mut indices = algebra.delinearize(&(&quad * 4 + Algebra::LANE), &sizes(first));
            let mut shape = first.to_vec();
            for next in [second, third] {
                indices.reverse();
                shape.reverse();
                indices = algebra.reindex(&indices, &sizes(&shape), &sizes(next));
                shape = next.to_vec();
            }
            for offset in 0..120 {
                let (mut expected, mut shape) = (split(offset, first), first.to_vec());
                for next in [second, third] {
                    let reversed = expected.iter().zip(&shape).rev();
                    expected =
                        split(reversed.fold(0, |sum, (index, size)| sum * size + index), next);
                    shape = next.to_vec();
                }
                let values = HashMap::from([
                    (quad.as_atom().unwrap(), offset / 4),
                    (Algebra::LANE, offset % 4),
                ]);
                let actual: Vec<i64> =
                    indices.iter().map(|index| evaluate(&algebra, index, &values)).collect();
                assert_eq!(actual, expected, "{first:?} {second:?} {third:?} at {offset}");
            }
        }
    }
}
