//! Polynomials with integer coefficients, in a canonical form.

use std::{
    iter::{Product, Sum},
    ops::{Add, Mul, Sub},
};

use smallvec::{SmallVec, smallvec};

/// An unknown. [`Algebra`](super::algebra::Algebra) knows what it stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Atom(pub(super) u32);

/// A coefficient times a product of atoms, which are sorted from the newest to the oldest.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term {
    pub atoms: Atoms,
    pub coefficient: i64,
}

/// A sum of terms. Those of older atoms come first, so that what a loop does not change is a prefix.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Index {
    terms: Terms,
    has_wrapped: bool,
}

/// Most indices are one size or one position, and allocating for those would be most of their cost.
type Terms = SmallVec<[Term; 1]>;
type Atoms = SmallVec<[Atom; 4]>;

impl Index {
    /// The sum of `terms`.
    pub fn from_terms(terms: impl IntoIterator<Item = Term>) -> Self {
        let mut terms: Terms = terms.into_iter().collect();
        let mut has_wrapped = false;
        terms.sort_unstable();
        terms.dedup_by(|next, kept| {
            let same = next.atoms == kept.atoms;
            if same {
                let (sum, wraps) = kept.coefficient.overflowing_add(next.coefficient);
                kept.coefficient = sum;
                has_wrapped |= wraps;
            }
            same
        });
        terms.retain(|term| term.coefficient != 0);
        Self { terms, has_wrapped }
    }

    /// Whether the coefficients are right only modulo 2^64. That is enough to compute the value, but
    /// nothing follows from their signs, sizes or factors, other than small powers of two.
    pub fn has_wrapped(&self) -> bool {
        self.has_wrapped
    }

    fn wrapped_if(self, has_wrapped: bool) -> Self {
        Self { has_wrapped: self.has_wrapped || has_wrapped, ..self }
    }

    /// The terms, the constant one first.
    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// Every mention of an atom.
    pub fn atoms(&self) -> impl Iterator<Item = Atom> {
        self.terms.iter().flat_map(|term| term.atoms.iter().copied())
    }

    /// The value, if there are no atoms.
    pub fn as_constant(&self) -> Option<i64> {
        match &self.terms[..] {
            [] => Some(0),
            [term] if term.atoms.is_empty() => Some(term.coefficient),
            _ => None,
        }
    }

    /// The value where all atoms are zero.
    pub fn constant_term(&self) -> i64 {
        self.terms.first().filter(|term| term.atoms.is_empty()).map_or(0, |term| term.coefficient)
    }

    /// Whether this is the constant `number`.
    pub fn is(&self, number: i64) -> bool {
        self.as_constant() == Some(number)
    }

    /// The atom, if the polynomial is nothing else.
    pub fn as_atom(&self) -> Option<Atom> {
        match &self.terms[..] {
            [Term { atoms, coefficient: 1 }] if atoms.len() == 1 => Some(atoms[0]),
            _ => None,
        }
    }

    /// The greatest common divisor of the coefficients.
    pub fn content(&self) -> i64 {
        self.terms.iter().fold(0, |common, term| gcd(common, term.coefficient))
    }

    /// The quotient of the terms that `divisor` divides, and the other terms.
    pub fn split(&self, divisor: &Term) -> (Self, Self) {
        let (mut quotient, mut rest) = (Terms::new(), Terms::new());
        for term in &self.terms {
            match term.divided_by(divisor) {
                Some(part) => quotient.push(part),
                None => rest.push(term.clone()),
            }
        }
        (Self::from_terms(quotient).wrapped_if(self.has_wrapped), Self { terms: rest, ..*self })
    }

    /// The quotient, if `divisor` divides every coefficient.
    pub fn exactly_over(&self, divisor: i64) -> Option<Self> {
        let (quotient, rest) = self.split(&divisor.into());
        (rest.is(0) && (!self.has_wrapped || divisor.count_ones() == 1)).then_some(quotient)
    }

    /// The polynomial with each atom for which `replacement` has one replaced.
    pub fn substitute(&self, replacement: impl Fn(Atom) -> Option<Self>) -> Self {
        if self.atoms().all(|atom| replacement(atom).is_none()) {
            return self.clone();
        }
        let factor = |&atom: &Atom| replacement(atom).unwrap_or_else(|| atom.into());
        self.terms
            .iter()
            .map(|term| term.atoms.iter().map(factor).product::<Self>() * term.coefficient)
            .sum::<Self>()
            .wrapped_if(self.has_wrapped)
    }
}

impl Term {
    fn divided_by(&self, divisor: &Self) -> Option<Self> {
        if self.coefficient.checked_rem(divisor.coefficient)? != 0 {
            return None;
        }
        let mut atoms = Atoms::from_slice(&self.atoms);
        for atom in &divisor.atoms {
            atoms.remove(atoms.iter().position(|own| own == atom)?);
        }
        Some(Self { atoms, coefficient: self.coefficient / divisor.coefficient })
    }

    /// The product, and whether its coefficient has wrapped.
    fn times(&self, other: &Self) -> (Self, bool) {
        let mut atoms = Atoms::from_slice(&self.atoms);
        atoms.extend_from_slice(&other.atoms);
        atoms.sort_unstable_by(|a, b| b.cmp(a));
        let (coefficient, wraps) = self.coefficient.overflowing_mul(other.coefficient);
        (Self { atoms, coefficient }, wraps)
    }
}

pub(super) fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.wrapping_abs() } else { gcd(b, a.wrapping_rem(b)) }
}

impl From<i64> for Term {
    fn from(coefficient: i64) -> Self {
        Self { atoms: SmallVec::new(), coefficient }
    }
}

impl From<Atom> for Term {
    fn from(atom: Atom) -> Self {
        Self { atoms: smallvec![atom], coefficient: 1 }
    }
}

impl From<i64> for Index {
    fn from(coefficient: i64) -> Self {
        let terms = if coefficient == 0 { Terms::new() } else { [coefficient.into()].into() };
        Self { terms, has_wrapped: false }
    }
}

impl From<Atom> for Index {
    fn from(atom: Atom) -> Self {
        Self { terms: [atom.into()].into(), has_wrapped: false }
    }
}

impl From<&Index> for Index {
    fn from(index: &Index) -> Self {
        index.clone()
    }
}

impl<T: Into<Index>> Add<T> for Index {
    type Output = Index;

    fn add(self, other: T) -> Index {
        [self, other.into()].into_iter().sum()
    }
}

impl<T: Into<Index>> Sub<T> for Index {
    type Output = Index;

    fn sub(self, other: T) -> Index {
        let mut other = other.into();
        for term in &mut other.terms {
            other.has_wrapped |= term.coefficient == i64::MIN;
            term.coefficient = term.coefficient.wrapping_neg();
        }
        self + other
    }
}

impl<T: Into<Index>> Mul<T> for Index {
    type Output = Index;

    fn mul(self, other: T) -> Index {
        &self * other
    }
}

impl<T: Into<Index>> Add<T> for &Index {
    type Output = Index;

    fn add(self, other: T) -> Index {
        self.clone() + other
    }
}

impl<T: Into<Index>> Sub<T> for &Index {
    type Output = Index;

    fn sub(self, other: T) -> Index {
        self.clone() - other
    }
}

impl<T: Into<Index>> Mul<T> for &Index {
    type Output = Index;

    fn mul(self, other: T) -> Index {
        let other = other.into();
        if self.is(1) && !self.has_wrapped {
            return other;
        }
        let mut has_wrapped = self.has_wrapped || other.has_wrapped;
        let products = self.terms.iter().flat_map(|a| other.terms.iter().map(move |b| a.times(b)));
        let terms = products
            .inspect(|(_, wraps)| has_wrapped = has_wrapped || *wraps)
            .map(|(term, _)| term);
        Index::from_terms(terms).wrapped_if(has_wrapped)
    }
}

impl<T: Into<Index>> Sum<T> for Index {
    fn sum<I: Iterator<Item = T>>(parts: I) -> Self {
        let mut has_wrapped = false;
        let parts = parts.map(Into::<Self>::into).inspect(|part| has_wrapped |= part.has_wrapped);
        Self::from_terms(parts.flat_map(|part| part.terms)).wrapped_if(has_wrapped)
    }
}

impl<T: Into<Index>> Product<T> for Index {
    fn product<I: Iterator<Item = T>>(factors: I) -> Self {
        factors.fold(1.into(), Mul::mul)
    }
}
