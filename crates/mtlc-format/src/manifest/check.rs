//! Damage that leaves a manifest well-formed, and that a call would find late or at great cost.
//!
//! The runtime checks the rest at each step.

use std::collections::{HashMap, HashSet};

use super::{Argument, Kernel, Manifest};
use crate::{
    element::ElementType,
    plan::{Arena, Buffer, Expr, Function, Global, Output, Parameter, Step},
    target::MAX_CONSTANTS,
};

/// Says what is wrong, if anything is.
pub fn check(manifest: &Manifest) -> Result<(), String> {
    manifest.kernels.iter().try_for_each(check_kernel)?;
    let kernels: HashSet<&str> = manifest.kernels.iter().map(|kernel| &*kernel.name).collect();
    let initializers = manifest.initializers.iter().map(|plan| (&*plan.name, plan)).collect();
    manifest.plans().try_for_each(|function| {
        check_globals(function, &initializers)
            .and_then(|()| check_plan(function, &kernels))
            .map_err(|fault| format!("in function `{}`, {fault}", function.name.escape_debug()))
    })
}

fn check_kernel(kernel: &Kernel) -> Result<(), String> {
    for (index, argument) in kernel.arguments.iter().enumerate() {
        if let Argument::Value(declared) = argument
            && declared.words() as usize > MAX_CONSTANTS
        {
            let name = kernel.name.escape_debug();
            return Err(format!("argument {index} of kernel `{name}` is too large to be passed"));
        }
    }
    Ok(())
}

fn check_globals(function: &Function, plans: &HashMap<&str, &Function>) -> Result<(), String> {
    let mut seen = HashSet::new();
    for Global { state, initializer, position, outermost, parameter, stored, .. } in
        &function.globals
    {
        let plan = plans.get(&**initializer);
        let plan = plan.filter(|plan| plan.parameters.is_empty() && plan.globals.is_empty());
        let suits = |output: &Output| match (parameter, output) {
            (Parameter::Scalar { element, .. }, Output::Scalar { .. } | Output::Element { .. }) => {
                *element == output.ty().0
            }
            (
                Parameter::Array { element, shape, mutable: false, .. },
                Output::Array { element: own, shape: sizes, .. },
            ) => (element, shape.len()) == (own, sizes.len()),
            _ => false,
        };
        let is_sound = plan.and_then(|plan| plan.results.get(*position)).is_some_and(suits)
            && stored.iter().all(|stored| state.is_some() && suits(stored))
            && *outermost < parameter.ty().1.len().max(1)
            && seen.insert((initializer, position));
        if !is_sound {
            let name = initializer.escape_debug();
            return Err(format!("result {position} of initializer `{name}` is not as it is used"));
        }
    }
    Ok(())
}

fn check_plan(function: &Function, kernels: &HashSet<&str>) -> Result<(), String> {
    let mut allocations = HashMap::new();
    for step in function.all_steps() {
        match step {
            Step::Allocate { buffer, element, shape } => {
                allocations.insert(*buffer, (*element, &shape[..]));
            }
            Step::Dispatch { kernel, .. } if !kernels.contains(&**kernel) => {
                return Err(format!("there is no kernel `{}` to dispatch", kernel.escape_debug()));
            }
            _ => {}
        }
    }
    check_frame(&function.frame, &allocations)
}

/// A call allocates the frame first of all, so it must be no larger than the steps need.
fn check_frame(
    frame: &Arena,
    allocations: &HashMap<Buffer, (ElementType, &[Expr])>,
) -> Result<(), String> {
    let unlike = |Buffer(b)| format!("buffer {b} is not allocated as the frame says");
    let mut most: u64 = 0;
    for field in &frame.fields {
        let room = allocations.get(&field.buffer).and_then(|&(element, shape)| {
            let bytes = shape.iter().try_fold(element.size() as u64, |bytes, size| {
                bytes.checked_mul(constant(size)?.try_into().ok()?)
            });
            bytes?.checked_next_multiple_of(Arena::ALIGNMENT).filter(|&room| field.size <= room)
        });
        most = most.saturating_add(room.ok_or_else(|| unlike(field.buffer))?);
    }
    if frame.size > most {
        return Err(format!("the frame has {} bytes, and its fields need {most}", frame.size));
    }
    for field in frame.slots.iter().flatten() {
        let agrees = |&(element, shape): &(ElementType, &[Expr])| {
            let mut sizes = shape.iter().map(constant).zip(field.shape.iter().map(constant));
            (element, shape.len()) == (field.element, field.shape.len())
                && sizes.all(|(allocated, stated)| allocated.is_none() || allocated == stated)
        };
        if !allocations.get(&field.buffer).is_some_and(agrees) {
            return Err(unlike(field.buffer));
        }
    }
    Ok(())
}

fn constant(size: &Expr) -> Option<i64> {
    if let Expr::Int(size) = size { Some(*size) } else { None }
}
