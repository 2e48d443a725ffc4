//! `mtlc-inline-helpers`: makes each kernel one function.
//!
//! Metal passes a thread's position only to the entry point, and logical SPIR-V cannot pass buffers
//! to a function. Inlining settles both, at any depth of calls.

use std::{
    collections::{HashMap, HashSet},
    iter::successors,
};

use mtlc_ir::{Builder, Op, PassContext, Result, Value, conventions, symbols::Symbols};

/// The most ops that inlining adds to one function. Calls can double a program at every level.
const MAX_INLINED_OPS: usize = 1_000_000;
/// The most calls in a chain.
const MAX_DEPTH: usize = 10_000;

/// Inlines all calls in kernels, and erases the helpers that nothing else calls.
pub fn inline_helpers(module: Op, _: &mut PassContext<'_>) -> Result {
    let symbols = Symbols::of(module);
    let mut unused = HashSet::new();
    for kernel in conventions::kernels(module) {
        unused.extend(inline_calls(kernel, &symbols)?);
        if let Some(call) = calls(kernel).first() {
            return Err(call
                .unsupported("a kernel cannot call a kernel")
                .help("move the code that they share into a helper function"));
        }
    }
    if unused.is_empty() {
        return Ok(());
    }
    let mut kept = conventions::functions(module);
    kept.retain(|function| !function.has_attr(conventions::KERNEL) && !unused.contains(function));
    while let Some(function) = kept.pop() {
        let callees = function.descendants().into_iter().filter_map(|op| symbols.referenced_by(op));
        kept.extend(callees.filter(|callee| unused.remove(callee)));
    }
    unused.into_iter().for_each(Op::erase);
    Ok(())
}

/// Inlines into `function` every call to a function that is not a kernel, at any depth, and gives
/// the functions that it copied. They must each be one block, as `mtlc-structurize` leaves them.
pub fn inline_calls(function: Op, symbols: &Symbols) -> Result<HashSet<Op>> {
    let Growth { ops, depth } = growth(function, 0, symbols, &mut HashMap::new());
    if depth > MAX_DEPTH {
        return Err(function.over_limit(format!("calls nest over {MAX_DEPTH} deep from here")));
    }
    if ops > MAX_INLINED_OPS {
        return Err(function
            .over_limit(format!(
                "this function has over {MAX_INLINED_OPS} ops once its calls are inlined"
            ))
            .help("call large helpers from a loop instead of from many places"));
    }
    // Each entry is a function whose body was copied, and the entry whose call asked for it.
    let mut copies: Vec<(Op, Option<usize>)> = vec![(function, None)];
    let mut pending: Vec<(Op, usize)> =
        calls(function).into_iter().rev().map(|call| (call, 0)).collect();
    while let Some((call, caller)) = pending.pop() {
        let callee = symbols.referenced_by(call);
        let callee = callee.ok_or_else(|| call.internal("the callee is not in the module"))?;
        if callee.has_attr(conventions::KERNEL) {
            continue;
        }
        let name = callee.symbol();
        if successors(Some(caller), |&entry| copies[entry].1).any(|entry| copies[entry].0 == callee)
        {
            return Err(call
                .unsupported(format!("this call to `{name}` is recursive, which Metal forbids"))
                .help("write the recursion as a loop"));
        }
        let body = match callee.region(0).blocks()[..] {
            [body] => body,
            [] => {
                return Err(call
                    .unsupported(format!("`{name}` is called but has no body"))
                    .note(callee.position(), "it is declared here")
                    .help("define it in this file; there is no library to link against"));
            }
            _ => return Err(callee.internal("`mtlc-structurize` must run before inlining")),
        };

        let builder = Builder::before(call);
        let terminator = body.terminator();
        let mut mapping: HashMap<Value, Value> =
            body.arguments().into_iter().zip(call.operands()).collect();
        let mut added = Vec::new();
        for op in body.ops().into_iter().filter(|&op| op != terminator) {
            let copy = builder.copy_mapped(op, &mut mapping);
            added.push(copy);
            added.extend(copy.descendants());
        }
        if !terminator.is("func.return") {
            return Err(terminator.unsupported(format!("`{name}` never returns")));
        }
        let results: Vec<Value> =
            terminator.operands().iter().map(|value| mapping[value]).collect();
        call.replace(&results);
        let inner = added.into_iter().rev().filter(is_helper_call);
        pending.extend(inner.map(|call| (call, copies.len())));
        copies.push((callee, Some(caller)));
    }
    Ok(copies[1..].iter().map(|&(callee, _)| callee).collect())
}

/// The calls in a function, but for operations on images.
fn calls(function: Op) -> Vec<Op> {
    function.find_all("func.call").into_iter().filter(is_helper_call).collect()
}

fn is_helper_call(op: &Op) -> bool {
    op.is("func.call") && !op.has_attr(conventions::IMAGE)
}

/// What inlining makes of the calls in a function.
#[derive(Clone, Copy, Default)]
struct Growth {
    ops: usize,
    depth: usize,
}

/// `function` is `depth` calls down. `known` has the growth of helpers, with their own ops.
fn growth(
    function: Op,
    depth: usize,
    symbols: &Symbols,
    known: &mut HashMap<Op, Growth>,
) -> Growth {
    let mut total = Growth::default();
    let callees = calls(function).into_iter().filter_map(|call| symbols.referenced_by(call));
    for callee in
        callees.filter(|callee| depth <= MAX_DEPTH && !callee.has_attr(conventions::KERNEL))
    {
        let one = known.get(&callee).copied().unwrap_or_else(|| {
            // A recursive call counts nothing here, and is refused when it is met.
            known.insert(callee, Growth::default());
            let inner = growth(callee, depth + 1, symbols, known);
            let ops = inner.ops.saturating_add(callee.descendants().len());
            let one = Growth { ops, depth: inner.depth + 1 };
            known.insert(callee, one);
            one
        });
        total =
            Growth { ops: total.ops.saturating_add(one.ops), depth: total.depth.max(one.depth) };
    }
    total
}
