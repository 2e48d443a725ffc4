//! The ways in which exporters give a row zeros in place of its softmax.

use mtlc_ir::{Attribute, Compare};

use super::matcher::{Guard, Matcher, Softmax};
use crate::analysis::Site;

/// What a condition is for minus infinity, and for all else; or for a row of only minus infinities,
/// and for any other; or for NaN, and for a number.
type Truth = [bool; 2];
type Leaf<'a> = dyn Fn(&mut Matcher<'_>, &Site) -> Option<Truth> + 'a;

impl Matcher<'_> {
    /// The guard that keeps a result of `softmax` where `condition` is `keeps_if`.
    pub(super) fn guard(
        &mut self,
        softmax: &Softmax,
        condition: &Site,
        keeps_if: bool,
    ) -> Option<Guard> {
        let mut holds = |leaf: &Leaf<'_>| {
            let is_wanted = |truth: &Truth| *truth == [!keeps_if, keeps_if];
            self.attempt(|it| it.truth(condition, leaf).filter(is_wanted)).is_some()
        };
        if holds(&|it, site| it.of_nan(site, &softmax.quotient)) {
            return Some(Guard::Undefined);
        }
        if holds(&|it, site| it.of_row(site, &softmax.logit)) {
            return Some(Guard::Masked);
        }
        let leaves = self.analysis.leaves(condition)?;
        (!self.analysis.changes_with(&leaves, &self.key.indices[0])
            && self.is_apart(softmax, condition))
        .then(|| Guard::Chosen { condition: condition.clone(), keeps_if })
    }

    /// Evaluates logic on integers that are zero or one, down to what `leaf` knows.
    fn truth(&mut self, site: &Site, leaf: &Leaf<'_>) -> Option<Truth> {
        let site = self.origin(site)?;
        if let Some(bits) = site.value.constant().and_then(Attribute::as_bits) {
            return (bits <= 1).then_some([bits == 1; 2]);
        }
        let Some(op) = site.op() else { return leaf(self, &site) };
        let combine: fn(&[bool]) -> bool = match (op.name(), Compare::of(op)) {
            ("arith.extui" | "arith.trunci", _) => |bits| bits[0],
            ("arith.andi", _) => |bits| bits[0] & bits[1],
            ("arith.ori", _) => |bits| bits[0] | bits[1],
            ("arith.xori", _) | (_, Some(Compare::Ne)) => |bits| bits[0] != bits[1],
            (_, Some(Compare::Eq)) => |bits| bits[0] == bits[1],
            ("arith.select", _) => |bits| if bits[0] { bits[1] } else { bits[2] },
            _ => return leaf(self, &site),
        };
        let operands = op.operands().into_iter().map(|it| self.truth(&site.beside(it), leaf));
        let operands: Vec<Truth> = operands.collect::<Option<_>>()?;
        Some([0, 1].map(|case| combine(&operands.iter().map(|it| it[case]).collect::<Vec<_>>())))
    }

    fn of_nan(&mut self, site: &Site, quotient: &Site) -> Option<Truth> {
        let op = site.op()?;
        let truth = match predicate(site).unwrap_or(op.name()) {
            "math.isnan" | "uno" | "une" => [true, false],
            "ord" | "oeq" => [false, true],
            _ => return None,
        };
        let mut operands = op.operands().into_iter();
        operands.all(|operand| self.are_equal(&site.beside(operand), quotient)).then_some(truth)
    }

    fn of_row(&mut self, site: &Site, logit: &Site) -> Option<Truth> {
        if let Some((largest, truth)) = self.against_minus_infinity(site) {
            // With `maxnumf`, a row that has a NaN too would count.
            let combiner = self.largest(&largest, logit, f64::NEG_INFINITY)?.fold.combiner;
            return (combiner == "arith.maximumf").then_some(truth);
        }
        let total = self.total(site)?;
        let is_any = match total.fold.combiner {
            "arith.ori" | "arith.maxui" => true,
            "arith.andi" | "arith.minui" => false,
            _ => return None,
        };
        let term = self.truth(&total.term, &|it, site| {
            let (compared, truth) = it.against_minus_infinity(site)?;
            it.are_equal(&compared, logit).then_some(truth)
        })?;
        // One logit that is not minus infinity must decide the result.
        let expected = [!is_any, is_any];
        (term == expected && self.truth(&total.initial, &|_, _| None)? == [!is_any; 2])
            .then_some(expected)
    }

    /// What is compared with minus infinity at `site`, and how.
    fn against_minus_infinity(&mut self, site: &Site) -> Option<(Site, Truth)> {
        let truth = match predicate(site)? {
            "oeq" | "ole" => [true, false],
            "une" | "ugt" => [false, true],
            _ => return None,
        };
        let [compared, bound] = site.operands(&["arith.cmpf"])?;
        (self.constant(&bound) == Some(f64::NEG_INFINITY)).then_some((compared, truth))
    }
}

fn predicate(site: &Site) -> Option<&'static str> {
    let op = site.op().filter(|op| op.is("arith.cmpf"))?;
    Compare::OF_FLOATS.get(op.int("predicate")? as usize).copied()
}
