//! Schedules: the ways in which a dispatch becomes a kernel.
//!
//! A schedule decides which thread computes which elements, and in what order. It asks the
//! [`Writer`] for the elements themselves, so whatever was fused into the dispatch comes along.

mod apply;
mod attention;
mod candidates;
mod contraction;
mod dispatch;
mod elementwise;
mod in_place;
mod knobs;
mod orderings;
mod plain_product;
mod reduction;
mod select;
mod side_by_side;
mod team;
mod teams;
mod transpose;
mod variant;
mod writer;

pub use apply::apply_schedules;
use mtlc_format::target::Target;
use mtlc_ir::{
    Op, Result, Type,
    conventions::{ATTENTION, SCHEDULE, kernels},
};
pub use select::{select_schedules, size_symbols};

use self::{dispatch::Dispatch, knobs::Knobs, variant::Variant, writer::Writer};
use crate::analysis::{Analysis, Form, Index, Ordering};

/// A schedule with all its parameters chosen.
trait Schedule {
    /// What `mtlc inspect` calls it.
    fn name(&self) -> &'static str;

    /// The number of threads in a threadgroup.
    fn threads(&self) -> i64;

    /// The number of threadgroups.
    fn threadgroups(&self, dispatch: &Dispatch, analysis: &mut Analysis) -> Index;

    /// Writes the kernel's body.
    fn write(&self, dispatch: &Dispatch, writer: &mut Writer<'_>);

    /// Whether the kernel multiplies with `simdgroup_matrix`, which not every GPU can.
    fn uses_matrices(&self) -> bool {
        false
    }

    /// What a launch takes instead, if its sizes and its device suit one: the best first.
    fn variants(&self, _: &Dispatch, _: &mut Analysis) -> Vec<Variant> {
        Vec::new()
    }

    /// The kernels that run before this one, in order. They have the dispatch's inputs, and store
    /// no output.
    fn earlier_stages(&self) -> Vec<Box<dyn Schedule>> {
        Vec::new()
    }

    /// For an earlier stage, the arrays that it writes for the later ones: the type of their
    /// elements, and their number. All stages together have at most [`Dispatch::spare_bindings`].
    fn scratch(&self, _: &Dispatch, _: &mut Analysis) -> Vec<(Type, Index)> {
        Vec::new()
    }
}

/// The kernels of `module` that are still functions on tensors.
fn dispatches(module: Op) -> Vec<Op> {
    let mut ops = kernels(module);
    ops.retain(|kernel| {
        kernel.has_attr(SCHEDULE) && !kernel.body().terminator().operands().is_empty()
    });
    ops
}

/// The schedule that suits the structure of `dispatch`. It takes its parameters from `knobs`.
fn choose(
    dispatch: &Dispatch,
    analysis: &mut Analysis,
    target: &Target,
    knobs: &mut Knobs,
) -> Result<Box<dyn Schedule>> {
    if let Some(root) = dispatch.roots.iter().find(|root| root.op.has_attr(ATTENTION)) {
        return Ok(match attention::OnePass::new(root, dispatch, analysis, target, knobs)? {
            Some(attention) => Box::new(attention),
            None => Box::new(elementwise::Elementwise::general(knobs)?),
        });
    }
    Ok(match dispatch.roots.first() {
        Some(_) if dispatch.has_siblings => {
            Box::new(contraction::Siblings::new(dispatch, analysis, target, knobs)?)
        }
        None if dispatch.has_siblings => {
            Box::new(side_by_side::Maps::new(dispatch, analysis, knobs)?)
        }
        Some(root) if let Some(ordering) = Ordering::of(root.op) => {
            orderings::choose(ordering, dispatch, analysis, target, knobs)?
        }
        Some(root) if root.form == Form::Irregular || !root.has_alike_results() => {
            Box::new(in_place::InPlace::new(root))
        }
        Some(root) if root.folds().is_none() => Box::new(elementwise::Elementwise::general(knobs)?),
        Some(_) => match contraction::Contraction::new(dispatch, analysis, target, knobs)? {
            Some(contraction) => Box::new(contraction),
            None => Box::new(reduction::Reduction::new(dispatch, analysis, target, knobs)?),
        },
        None => match transpose::Transpose::new(dispatch, analysis, target, knobs)? {
            Some(transpose) => Box::new(transpose),
            None => Box::new(elementwise::Elementwise::vectorized(knobs)?),
        },
    })
}

/// Like [`choose`], and refuses parameters that ask for too many threads.
fn choose_within_limits(
    dispatch: &Dispatch,
    analysis: &mut Analysis,
    target: &Target,
    knobs: &mut Knobs,
) -> Result<Box<dyn Schedule>> {
    let schedule = choose(dispatch, analysis, target, knobs)?;
    let stages = schedule.earlier_stages();
    let threads = stages.iter().fold(schedule.threads(), |most, it| most.max(it.threads()));
    let limit = target.max_threads();
    if threads > limit.into() {
        return Err(knobs.error(format!(
            "the parameters ask for {threads} threads, and Metal's limit is {limit}"
        )));
    }
    Ok(schedule)
}

/// The smallest power of two that is at least `number`, and at least one.
fn power_of_two_above(number: i64) -> i64 {
    (number.clamp(1, 1 << 40) as u64).next_power_of_two() as i64
}
