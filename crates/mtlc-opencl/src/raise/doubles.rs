//! Where literals are `double`, `x * 0.5` widens a `float` and narrows the product. This finds the
//! operations with a constant that give the same bits in `float`.

use std::{collections::HashMap, mem};

use super::{
    flat::{Action, Body, Id, Step},
    llvm::Scalar,
    simplify::simplify,
};

/// `double` has over twice the digits of `float`, so rounding these twice is as rounding them once.
const ROUNDED_ONCE: [&str; 4] = ["arith.addf", "arith.subf", "arith.mulf", "arith.divf"];

/// The action and the operands that give each `double`.
type Doubles = HashMap<Id, (Action, Vec<Id>)>;

/// Redoes such steps in `float`. No result changes.
pub fn narrow(body: &mut Body) {
    let steps = body.steps().filter_map(|step| Some((*step.results.first()?, step)));
    let doubles: Doubles = steps
        .filter(|&(result, _)| body.ty(result) == Scalar::Double)
        .map(|(result, step)| (result, (step.action.clone(), step.operands.clone())))
        .collect();
    if doubles.is_empty() {
        return;
    }
    for block in 0..body.blocks.len() {
        let mut steps = mem::take(&mut body.blocks[block].steps);
        for step in &mut steps {
            if let Some(narrowed) = in_float(body, &doubles, step) {
                (step.action, step.operands) = narrowed;
            }
        }
        body.blocks[block].steps = steps;
    }
    simplify(body);
}

fn in_float(body: &mut Body, doubles: &Doubles, step: &Step) -> Option<(Action, Vec<Id>)> {
    let (action, operands) = match step.action {
        Action::Plain("arith.truncf") if body.ty(step.results[0]) == Scalar::Float => {
            doubles.get(&step.operands[0])?.clone()
        }
        Action::CompareFloats(_) => (step.action.clone(), step.operands.clone()),
        _ => return None,
    };
    operands.iter().find_map(|&operand| constant(body, operand))?;
    let narrow = |(position, operand): (usize, Id)| {
        if let Some(exact) = constant(body, operand) {
            let float = stand_in(exact, &action, position)?;
            return Some(body.constant(Scalar::Float, float.to_bits().into()));
        }
        match doubles.get(&operand) {
            Some((Action::Plain("arith.extf"), from)) if body.ty(from[0]) == Scalar::Float => {
                Some(from[0])
            }
            _ => (body.ty(operand) == Scalar::BOOL).then_some(operand),
        }
    };
    let operands = operands.into_iter().enumerate().map(narrow).collect::<Option<_>>()?;
    Some((action, operands))
}

fn constant(body: &Body, value: Id) -> Option<f64> {
    body.bits(value).filter(|_| body.ty(value) == Scalar::Double).map(f64::from_bits)
}

/// The `float` that does for `exact` as the operand at `position`.
fn stand_in(exact: f64, action: &Action, position: usize) -> Option<f32> {
    let near = exact as f32;
    let is_exact = f64::from(near) == exact;
    match action {
        Action::Select => Some(near),
        // Metal may flush it.
        _ if exact != 0.0 && exact.abs() < f32::MIN_POSITIVE.into() => None,
        Action::Plain(name) => (is_exact && ROUNDED_ONCE.contains(name)).then_some(near),
        Action::CompareFloats(_) if is_exact => Some(near),
        // No `float` lies between a constant and its neighbours, so one of them orders all alike.
        Action::CompareFloats(predicate @ ("olt" | "ole" | "ogt" | "oge")) => {
            let is_above = f64::from(near) > exact;
            let below = if is_above { near.next_down() } else { near };
            let is_upper = matches!(*predicate, "olt" | "oge") == (position == 1);
            Some(if is_upper { below.next_up() } else { below })
        }
        _ => None,
    }
}
