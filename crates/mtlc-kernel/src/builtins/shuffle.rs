//! `shuffle` and `shuffle2`.

use mtlc_ir::{Compare, Value};

use super::lanes::Lane;
use crate::lower::formula::{Int, Sign};

/// The lanes of the result, if `name` is one of the two.
pub fn expand(name: &str, operands: &[Vec<Lane>]) -> Option<Vec<Value>> {
    let (("shuffle", [_, mask]) | ("shuffle2", [_, _, mask])) = (name, operands) else {
        return None;
    };
    let sources = operands[..operands.len() - 1].iter().flatten();
    let sources: Vec<Value> = sources.map(|lane| lane.value()).collect();
    if !sources.len().is_power_of_two() || sources.iter().any(|lane| lane.ty() != sources[0].ty()) {
        return None;
    }
    mask.iter().map(|index| Some(pick(&sources, index.int()?.resize(Sign::Unsigned, 32)))).collect()
}

/// The source that the low bits of `index` name. Each bit halves the candidates.
fn pick(sources: &[Value], index: Int) -> Value {
    if let Some(index) = index.constant(Sign::Unsigned) {
        return sources[index as usize % sources.len()];
    }
    let mut candidates = sources.to_vec();
    while candidates.len() > 1 {
        let (low, high) = candidates.split_at(candidates.len() / 2);
        let upper = (index & low.len() as i64).is(Compare::Ne, 0).value;
        let choose = |(&low, &high)| index.at.select(upper, high, low);
        candidates = low.iter().zip(high).map(choose).collect();
    }
    candidates[0]
}
