//! Recognizes a softmax, whatever ops it is spread over.

use mtlc_ir::Type;

use super::matcher::{Matcher, Softmax};
use crate::analysis::Site;

impl Matcher<'_> {
    pub fn softmax(&mut self, site: &Site) -> Option<Softmax> {
        let site = self.uncast(site)?;
        if let Some([power, sum]) = site.operands(&["arith.divf"])
            && let Some(softmax) = self.attempt(|it| it.quotient(&site, &power, &sum))
        {
            return Some(softmax);
        }
        if let Some([condition, first, second]) = site.operands(&["arith.select"]) {
            let sides = [(&first, &second, true), (&second, &first, false)];
            return sides.into_iter().find_map(|(kept, zero, keeps_if)| {
                self.attempt(|it| {
                    it.constant(zero).filter(|&zero| zero == 0.0)?;
                    let mut softmax = it.softmax(kept)?;
                    let guard = it.guard(&softmax, &condition, keeps_if)?;
                    softmax.guards.push(guard);
                    Some(softmax)
                })
            });
        }
        let [first, second] = site.operands(&["arith.mulf"])?;
        [[&first, &second], [&second, &first]].into_iter().find_map(|[own, factor]| {
            let by_reciprocal = self.attempt(|it| {
                let [one, sum] = it.uncast(factor)?.operands(&["arith.divf"])?;
                it.constant(&one).filter(|&one| one == 1.0)?;
                it.quotient(&site, own, &sum)
            });
            by_reciprocal.or_else(|| {
                self.attempt(|it| {
                    let mut softmax = it.softmax(own).filter(|it| it.guards.is_empty())?;
                    it.is_apart(&softmax, factor).then_some(())?;
                    softmax.weights.push(factor.clone());
                    Some(softmax)
                })
            })
        })
    }

    fn quotient(&mut self, quotient: &Site, power: &Site, sum: &Site) -> Option<Softmax> {
        let [difference] = self.uncast(power)?.operands(&["math.exp"])?;
        let [logit, largest] = self.uncast(&difference)?.operands(&["arith.subf"])?;
        let largest = self.largest(&largest, &logit, lowest(logit.value.ty()))?;
        let sum = self.total(sum)?;
        let is_sum = sum.fold.combiner == "arith.addf"
            && self.constant(&sum.initial) == Some(0.0)
            && self.are_equal(&sum.term, power);
        is_sum.then(|| Softmax {
            logit,
            quotient: quotient.clone(),
            weights: Vec::new(),
            guards: Vec::new(),
            totals: vec![largest.tensor, sum.tensor],
        })
    }
}

/// The lowest finite number of a type. A maximum that starts any higher may be none of its terms.
fn lowest(ty: Type) -> f64 {
    match ty {
        _ if ty.is_f16() => -65504.0,
        _ if ty.is_bf16() => f32::from_bits(f32::MIN.to_bits() & 0xffff_0000).into(),
        _ => f32::MIN.into(),
    }
}
