//! Polynomials with wrapping 64-bit coefficients, whose variables are numbered.

use std::cmp::Ordering;

/// A product of variables, in order, and its coefficient, which is not zero.
pub type Term = (Vec<u32>, i64);

/// The terms are sorted by degree and then by their variables, an order that products keep.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Polynomial(pub Vec<Term>);

fn order(a: &Term, b: &Term) -> Ordering {
    (a.0.len(), &a.0).cmp(&(b.0.len(), &b.0))
}

impl Polynomial {
    pub fn of(terms: impl IntoIterator<Item = Term>) -> Self {
        let mut terms = Vec::from_iter(terms);
        terms.sort_by(order);
        terms.dedup_by(|next, kept| {
            let is_alike = next.0 == kept.0;
            kept.1 = if is_alike { kept.1.wrapping_add(next.1) } else { kept.1 };
            is_alike
        });
        terms.retain(|term| term.1 != 0);
        Self(terms)
    }

    pub fn constant(&self) -> Option<i64> {
        match &self.0[..] {
            [] => Some(0),
            [(variables, number)] if variables.is_empty() => Some(*number),
            _ => None,
        }
    }

    pub fn variable(&self) -> Option<u32> {
        match &self.0[..] {
            [(variables, 1)] if variables.len() == 1 => Some(variables[0]),
            _ => None,
        }
    }

    pub fn degree(&self) -> usize {
        self.0.last().map_or(0, |term| term.0.len())
    }

    /// Whether no coefficient is so large that a sum with another could wrap.
    pub fn is_moderate(&self) -> bool {
        self.0.iter().all(|term| term.1.unsigned_abs() < 1 << 60)
    }

    /// `self + factor * other`.
    pub fn plus(&self, factor: i64, other: &Self) -> Self {
        let scaled = other.0.iter().map(|term| (term.0.clone(), term.1.wrapping_mul(factor)));
        Self::of(self.0.iter().cloned().chain(scaled))
    }

    pub fn times(&self, other: &Self) -> Self {
        let product = |a: &Term, b: &Term| {
            let mut variables = [&a.0[..], &b.0].concat();
            variables.sort_unstable();
            (variables, a.1.wrapping_mul(b.1))
        };
        Self::of(self.0.iter().flat_map(|a| other.0.iter().map(move |b| product(a, b))))
    }

    /// The quotient, if a short long division leaves no remainder.
    pub fn exactly_over(&self, divisor: &Self) -> Option<Self> {
        let (lead, mut rest, mut quotient) = (divisor.0.last()?, self.clone(), Vec::new());
        while let Some((mut variables, number)) = rest.0.last().cloned() {
            if number.checked_rem(lead.1)? != 0 || quotient.len() > self.0.len() {
                return None;
            }
            for wanted in &lead.0 {
                variables.remove(variables.iter().position(|variable| variable == wanted)?);
            }
            let term = (variables, number / lead.1);
            rest = rest.plus(-1, &Self(vec![term.clone()]).times(divisor));
            quotient.push(term);
        }
        Some(Self::of(quotient))
    }
}
