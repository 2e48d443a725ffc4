//! Folds constants and erases what nothing needs, as far as it takes to see which memory an access
//! reaches. MLIR does the rest.

use std::mem;

use super::{
    flat::{Action, Block, Body, Definition, Exit, Id, Step, Storage, Table},
    llvm::Scalar,
};

/// Afterwards no step mentions a replaced value, and unreachable blocks are empty.
pub fn simplify(body: &mut Body) {
    body.shorten_chains();
    let order = body.order();
    let mut is_reached = vec![false; body.blocks.len()];
    order.iter().for_each(|&block| is_reached[block] = true);
    for (block, _) in body.blocks.iter_mut().zip(is_reached).filter(|(_, reached)| !reached) {
        let exit = Exit::jump(None, block.exit.location);
        *block = Block { phis: Vec::new(), steps: Vec::new(), exit };
    }
    while remove_trivial_phis(body, &order) {}
    for block in order {
        let mut steps = mem::take(&mut body.blocks[block].steps);
        steps.retain(|step| {
            let folded = fold(body, step);
            folded.inspect(|&value| body.replace(step.results[0], value)).is_none()
        });
        body.blocks[block].steps = steps;
    }
    erase_unneeded(body);
}

/// Replaces each phi that can only be one value, and says whether there was any.
fn remove_trivial_phis(body: &mut Body, order: &[usize]) -> bool {
    let mut changed = false;
    for &block in order {
        let mut phis = mem::take(&mut body.blocks[block].phis);
        phis.retain(|phi| {
            let values = phi.incoming.iter().map(|&(_, value)| body.resolve(value));
            let mut others = values.filter(|&value| value != phi.result);
            let Some(only) = others.next() else { return true };
            let is_same = |other: Id| {
                let definition = body.definition(only);
                other == only
                    || definition != Definition::Computed && body.definition(other) == definition
            };
            if !others.all(is_same) {
                return true;
            }
            body.replace(phi.result, only);
            changed = true;
            false
        });
        body.blocks[block].phis = phis;
    }
    changed
}

/// What the one result of a step is already known to be.
fn fold(body: &mut Body, step: &Step) -> Option<Id> {
    let (&[result], operands) = (&step.results[..], &step.operands[..]) else { return None };
    let bits = match (&step.action, operands) {
        (Action::Offset(_), &[pointer, index]) if body.bits(index) == Some(0) => {
            return Some(pointer);
        }
        (Action::Select, &[condition, then, otherwise]) => {
            return Some(if body.bits(condition)? != 0 { then } else { otherwise });
        }
        (Action::ToInteger | Action::ToPointer, &[value]) if body.bits(value) == Some(0) => 0,
        (Action::Plain(name), &[value]) => match *name {
            "arith.extsi" => body.signed(value)?.cast_unsigned(),
            "arith.extui" | "arith.trunci" | "arith.bitcast" => body.bits(value)?,
            _ => return None,
        },
        (Action::Plain(name), &[lhs, rhs]) => {
            let (lhs, rhs) = (body.bits(lhs)?, body.bits(rhs)?);
            match *name {
                "arith.addi" => lhs.wrapping_add(rhs),
                "arith.subi" => lhs.wrapping_sub(rhs),
                "arith.muli" => lhs.wrapping_mul(rhs),
                "arith.andi" => lhs & rhs,
                "arith.ori" => lhs | rhs,
                _ => return None,
            }
        }
        _ => return None,
    };
    // A constant of a type that Metal lacks must stay behind the step that is refused for it.
    let is_supported =
        |value| matches!(body.ty(value), ty if ty.bits() <= 64 && ty != Scalar::Double);
    (is_supported(result) && is_supported(operands[0]))
        .then(|| body.constant(body.ty(result), bits))
}

/// The constant at `offset` in an object, if that is a table of numbers.
pub fn table_entry(body: &mut Body, (object, offset): (usize, u64), ty: Scalar) -> Option<Id> {
    let Storage::Table(Table { bytes, targets }) = &body.objects[object].storage else {
        return None;
    };
    let bytes = bytes.get(offset as usize..)?.get(..ty.size() as usize)?;
    let bits = mtlc_ir::little_endian(bytes);
    (!ty.is_pointer() || targets.is_empty()).then_some(bits).map(|bits| body.constant(ty, bits))
}

fn erase_unneeded(body: &mut Body) {
    let mut blocks = mem::take(&mut body.blocks);
    let mut inputs: Vec<Vec<Id>> = vec![Vec::new(); body.values.len()];
    let mut pending = Vec::new();
    let resolve = |value: &mut Id| {
        *value = body.resolve(*value);
        *value
    };
    for block in &mut blocks {
        for phi in &mut block.phis {
            inputs[phi.result.0] = phi.incoming.iter_mut().map(|(_, it)| resolve(it)).collect();
        }
        for step in &mut block.steps {
            let operands: Vec<Id> = step.operands.iter_mut().map(resolve).collect();
            step.results.iter().for_each(|result| inputs[result.0].clone_from(&operands));
            pending.extend(operands.into_iter().filter(|_| step.has_effect()));
        }
        pending.extend(block.exit.selector.as_mut().map(resolve));
    }
    let mut is_needed = vec![false; inputs.len()];
    while let Some(value) = pending.pop() {
        is_needed[value.0] = true;
        pending.append(&mut inputs[value.0]);
    }
    for block in &mut blocks {
        block.phis.retain(|phi| is_needed[phi.result.0]);
        block.steps.retain(|it| it.has_effect() || it.results.iter().any(|id| is_needed[id.0]));
    }
    body.blocks = blocks;
}
