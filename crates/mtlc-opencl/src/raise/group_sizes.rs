//! Finds what a kernel computes from its work-group that is the same for groups of any size.

use std::{collections::HashMap, mem};

use super::{
    flat::{Action, Body, Id, Query, Step},
    llvm::{Scalar, Space},
    simplify::simplify,
};

/// The action and the operands that give each value.
struct Steps(HashMap<Id, (Action, Vec<Id>)>);

/// The first step that may tell one size of group from another, once the usual ways to spell out a
/// global position or size have been replaced.
pub fn first_dependence(body: &mut Body) -> Option<&Step> {
    use Query::{GroupCount, GroupId, LocalId, LocalSize};
    use_global_queries(body);
    let body = &*body;
    let mut steps = body.order().into_iter().flat_map(|block| &body.blocks[block].steps);
    steps.find(|step| match step.action {
        Action::Barrier | Action::Group(_) => true,
        Action::Query(LocalId | LocalSize | GroupId | GroupCount) => {
            body.bits(step.operands[0]).is_none_or(|axis| axis < 3)
        }
        _ => step.is_access() && body.ty(step.operands[0]) == Scalar::Pointer(Space::Local),
    })
}

fn use_global_queries(body: &mut Body) {
    let defining = body.steps().filter_map(|step| Some((*step.results.first()?, step)));
    let defining = defining.map(|(id, step)| (id, (step.action.clone(), step.operands.clone())));
    let known = Steps(defining.collect());
    let mut changed = false;
    for block in 0..body.blocks.len() {
        let mut steps = Vec::new();
        for step in mem::take(&mut body.blocks[block].steps) {
            match known.replacement(body, &step, &mut steps) {
                Some(value) => {
                    body.replace(step.results[0], value);
                    changed = true;
                }
                None => steps.push(step),
            }
        }
        body.blocks[block].steps = steps;
    }
    if changed {
        simplify(body);
    }
}

impl Steps {
    /// For `group * size + local` and `groups * size`, appends the steps that need no group.
    fn replacement(&self, body: &mut Body, step: &Step, steps: &mut Vec<Step>) -> Option<Id> {
        let (&[result], at) = (&step.results[..], step.location) else { return None };
        let (whole, axis) = match (&step.action, &step.operands[..]) {
            (Action::Plain("arith.addi"), &[a, b]) => {
                let position = |product, local| {
                    let axis = self.axis_of_product(body, product, Query::GroupId)?;
                    (self.axis(body, local, Query::LocalId)? == axis).then_some(axis)
                };
                (Query::GlobalId, position(a, b).or_else(|| position(b, a))?)
            }
            (Action::Plain("arith.muli"), _) => {
                (Query::GlobalSize, self.axis_of_product(body, result, Query::GroupCount)?)
            }
            _ => return None,
        };
        let axis = body.constant(Scalar::WORD, axis);
        let mut value = body.compute(steps, (Action::Query(whole), &[axis]), Scalar::WORD, at);
        if whole == Query::GlobalId {
            let query = Action::Query(Query::GlobalOffset);
            let offset = body.compute(steps, (query, &[axis]), Scalar::WORD, at);
            let difference = (Action::Plain("arith.subi"), &[value, offset][..]);
            value = body.compute(steps, difference, Scalar::WORD, at);
        }
        Some(body.reinterpret(steps, value, body.ty(result), at))
    }

    /// The axis, if `value` is `factor` times the group's size along one.
    fn axis_of_product(&self, body: &Body, value: Id, factor: Query) -> Option<u64> {
        let (Action::Plain("arith.muli"), operands) = self.uncast(body, value)? else {
            return None;
        };
        [[0, 1], [1, 0]].into_iter().find_map(|[own, size]| {
            let axis = self.axis(body, operands[own], factor)?;
            (self.axis(body, operands[size], Query::LocalSize)? == axis).then_some(axis)
        })
    }

    /// The axis, if `value` is `wanted` along one.
    fn axis(&self, body: &Body, value: Id, wanted: Query) -> Option<u64> {
        let (Action::Query(query), operands) = self.uncast(body, value)? else { return None };
        body.bits(operands[0]).filter(|_| *query == wanted)
    }

    /// What gives `value`, before any casts among integers of 32 bits or more.
    fn uncast(&self, body: &Body, value: Id) -> Option<&(Action, Vec<Id>)> {
        match self.0.get(&value).filter(|_| body.ty(value).bits() >= 32)? {
            (Action::Plain("arith.extui" | "arith.extsi" | "arith.trunci"), operands) => {
                self.uncast(body, operands[0])
            }
            other => Some(other),
        }
    }
}
