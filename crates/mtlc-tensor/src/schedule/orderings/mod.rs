//! The schedules of generics that have an [`Ordering`]. Each such op is a dispatch of its own.

mod scan;
mod scatter;
mod sort;

use mtlc_format::target::Target;
use mtlc_ir::{Result, conventions::ORDERING};

use super::{Dispatch, Knobs, Schedule};
use crate::analysis::{Analysis, Ordering};

pub fn choose(
    ordering: Ordering,
    dispatch: &Dispatch,
    analysis: &mut Analysis,
    target: &Target,
    knobs: &mut Knobs,
) -> Result<Box<dyn Schedule>> {
    let root = &dispatch.roots[0];
    let is_alone = matches!(dispatch.outputs[..], [output] if root.op.results() == [output.tensor]);
    let has_rows = !ordering.is_scatter() || root.reduced.len() <= root.inits()[0].ty().rank();
    if !is_alone || !has_rows || root.input_count == 0 || root.loop_count == 0 {
        return Err(root.op.invalid(format!("`{ORDERING}` is only for the ops that mtlc writes")));
    }
    Ok(match ordering {
        Ordering::Scan => Box::new(scan::Scan::new(dispatch, analysis, target, knobs)?),
        Ordering::Sort | Ordering::Merge => Box::new(sort::Sort::new(ordering)),
        Ordering::Scatter | Ordering::DistinctScatter => {
            Box::new(scatter::Scatter::new(dispatch, analysis, target, knobs)?)
        }
    })
}
