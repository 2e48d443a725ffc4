//! Finds accesses that are better aligned than their types promise, as `vload4(0, p + 4 * i)` is.

use super::flat::{Action, Body, Definition, Id, Step};

/// Every object starts at a multiple of 2⁷ bytes.
const MOST_ZEROS: u32 = 7;

/// Raises the alignment of each load and store of several scalars to what its pointer is known to have.
pub fn raise_alignments(body: &mut Body) {
    let is_vector = |step: &Step| step.results.len().max(step.operands.len() - 1) > 1;
    if !body.steps().any(|step| step.is_access() && is_vector(step)) {
        return;
    }
    let zeros = trailing_zeros(body);
    for step in body.blocks.iter_mut().flat_map(|block| &mut block.steps) {
        let is_vector = step.is_access() && is_vector(step);
        if let Action::Load(how) | Action::Store(how) = &mut step.action
            && is_vector
        {
            how.alignment = how.alignment.max(1 << zeros[step.operands[0].0]);
        }
    }
}

/// For each integer and pointer, how many of its low bits are zero. A loop's values are taken to have
/// many until a round shows otherwise.
fn trailing_zeros(body: &Body) -> Vec<u32> {
    let first_guess = |&(_, definition): &(_, Definition)| match definition {
        Definition::Constant(bits) => bits.trailing_zeros().min(MOST_ZEROS),
        Definition::Argument(_) => 0,
        _ => MOST_ZEROS,
    };
    let mut zeros: Vec<u32> = body.values.iter().map(first_guess).collect();
    let (order, mut has_changed) = (body.order(), true);
    while std::mem::take(&mut has_changed) {
        let mut lower = |zeros: &mut [u32], value: Id, count: u32| {
            has_changed |= count < zeros[value.0];
            zeros[value.0] = zeros[value.0].min(count);
        };
        for block in order.iter().map(|&block| &body.blocks[block]) {
            for phi in &block.phis {
                let least = phi.incoming.iter().map(|(_, value)| zeros[value.0]).min();
                lower(&mut zeros, phi.result, least.unwrap_or(0));
            }
            for step in &block.steps {
                let of = |number: usize| zeros[step.operands[number].0];
                let count = match step.action {
                    Action::Offset(stride) => of(0).min(of(1) + stride.trailing_zeros()),
                    Action::Select => of(1).min(of(2)),
                    Action::Plain("arith.addi" | "arith.subi" | "arith.ori") => of(0).min(of(1)),
                    Action::Plain("arith.muli") => of(0) + of(1),
                    Action::Plain("arith.andi") => of(0).max(of(1)),
                    Action::Plain("arith.shli") => {
                        of(0) + body.bits(step.operands[1]).unwrap_or(0).min(64) as u32
                    }
                    Action::Plain("arith.extsi" | "arith.extui" | "arith.trunci") => of(0),
                    _ => 0,
                };
                step.results.iter().for_each(|&result| lower(&mut zeros, result, count));
            }
        }
    }
    zeros
}
