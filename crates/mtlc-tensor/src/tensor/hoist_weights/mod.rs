//! `mtlc-hoist-weights`.

mod facts;

use std::collections::{HashMap, HashSet};

use mtlc_ir::{
    Op, PassContext, Result, Value, conventions::INITIALIZER, symbols::Symbols, upstream,
};

use self::facts::Facts;
use super::{host_ops, tensor_hosts};
use crate::globals::{Global, Initializer};

/// One tensor that a host function is to take from its module.
struct Hoisted {
    host: Op,
    tensor: Value,
}

/// Moves the ops that compute on constants alone to an initializer, which the runtime runs at their
/// first use. Functions share one, and so share equal expressions; but assertions on constants stay
/// with the function that makes them.
pub fn hoist_weights(module: Op, _: &mut PassContext<'_>) -> Result {
    let mut symbols = None;
    // Each with the function to which it is private, and what each of its results stands for.
    let mut initializers: Vec<(Option<Op>, Initializer, Vec<Hoisted>)> = Vec::new();
    for host in tensor_hosts(module).into_iter().filter(|host| !host.has_attr(INITIALIZER)) {
        let ops = host_ops(host, |_| true);
        let facts = Facts::of(host, &ops);
        let (checked, unchecked) =
            choose(&ops, &facts).into_iter().partition(|&it| facts.asserts(it));
        for (owner, tensors) in [(Some(host), checked), (None, unchecked)] {
            if Vec::is_empty(&tensors) {
                continue;
            }
            let known = initializers.iter().rposition(|(known, ..)| *known == owner);
            let at = known.unwrap_or_else(|| {
                let symbols = symbols.get_or_insert_with(|| Symbols::of(module));
                initializers.push((
                    owner,
                    Initializer::new(host, "constants", symbols),
                    Vec::new(),
                ));
                initializers.len() - 1
            });
            let (_, initializer, hoisted) = &mut initializers[at];
            copy_into(initializer, &ops, &tensors);
            hoisted.extend(tensors.into_iter().map(|tensor| Hoisted { host, tensor }));
        }
    }
    let mut changed = HashSet::new();
    for (_, initializer, hoisted) in initializers {
        changed.extend(hoisted.iter().map(|it| it.host));
        connect(initializer, &hoisted);
    }
    changed.into_iter().for_each(Op::erase_dead_ops);
    Ok(())
}

/// The tensors that are worth keeping, and that an op which stays would take.
fn choose(ops: &[Op], facts: &Facts) -> Vec<Value> {
    let (mut chosen, mut needed) = (Vec::new(), HashSet::new());
    if !facts.has_candidates() {
        return chosen;
    }
    for &op in ops.iter().rev() {
        let mut stays = !facts.is_constant(op);
        for result in op.results().into_iter().filter(|result| needed.contains(result)) {
            match facts.is_worth_keeping(result) {
                true => chosen.push(result),
                false => stays = true,
            }
        }
        // The ops inside a branch or a loop speak for themselves.
        if stays {
            needed.extend(op.operands());
            needed.extend(
                (op.dialect() != "scf").then(|| op.captured_values()).into_iter().flatten(),
            );
        }
    }
    chosen.reverse();
    chosen
}

/// Has `initializer` give `tensors`, which are computed by some of `ops`.
fn copy_into(initializer: &mut Initializer, ops: &[Op], tensors: &[Value]) {
    let (mut needed, mut copied) =
        (HashSet::<Value>::from_iter(tensors.iter().copied()), Vec::new());
    for &op in ops.iter().rev() {
        if op.results().iter().any(|result| needed.contains(result)) {
            needed.extend(op.used_values());
            copied.push(op);
        }
    }
    let mut mapping = HashMap::new();
    copied.into_iter().rev().for_each(|op| _ = initializer.builder().copy_mapped(op, &mut mapping));
    initializer.results.extend(tensors.iter().map(|tensor| mapping[tensor]));
}

/// Makes the equal results of `initializer` one, and passes each in place of what it stands for.
fn connect(mut initializer: Initializer, hoisted: &[Hoisted]) {
    let end = initializer.builder().op("func.return").operands(&initializer.results).build();
    upstream::simplify(initializer.function);
    let merged = end.operands();
    end.erase();
    initializer.results.clear();
    let mut globals = HashMap::new();
    let mut pairs = hoisted.iter().zip(merged).peekable();
    while let Some(&(&Hoisted { host, .. }, _)) = pairs.peek() {
        let (mut arguments, mut taken) = (HashMap::new(), Vec::<Global>::new());
        while let Some((Hoisted { tensor, .. }, result)) = pairs.next_if(|(it, _)| it.host == host)
        {
            tensor.replace_with(*arguments.entry(result).or_insert_with(|| {
                taken.push(*globals.entry(result).or_insert_with(|| initializer.give(result)));
                host.body().add_argument(tensor.ty(), tensor.location())
            }));
        }
        Global::declare(host, &taken);
    }
    initializer.finish();
}
