//! `mtlc-outline-launches`.

use std::collections::HashMap;

use mtlc_ir::{
    Builder, Op, PassContext, Result, Value,
    conventions::{KERNEL, OWNER, functions, update_signature},
    native,
    symbols::Symbols,
};

use super::launch::{self, Launch, POSITION_OPS};

/// Moves the body of each `gpu.launch` into a kernel called `<function>_kernel`. The kernel's
/// arguments are the values that the body uses, in the order in which the function defines them;
/// constants and globals are repeated inside it.
pub fn outline_launches(module: Op, _: &mut PassContext<'_>) -> Result {
    let mut symbols = Symbols::of(module);
    for function in functions(module) {
        for op in function.descendants() {
            if op.is("gpu.launch") && Launch::of(op).is_none() {
                if function.has_attr(KERNEL) || op.ancestors().skip(1).any(|op| op.is("gpu.launch"))
                {
                    return Err(op.unsupported("a Metal kernel cannot launch another"));
                }
                launch::check_supported(op)?;
            }
        }
        let mut launches = function.descendants();
        launches.retain(|&op| op.is("gpu.launch") && Launch::of(op).is_none());
        if launches.is_empty() {
            continue;
        }
        let order = definition_order(function);
        for op in launches {
            outline(op, function, &order, &mut symbols)?;
        }
    }
    Ok(())
}

fn outline(op: Op, function: Op, order: &HashMap<Value, usize>, symbols: &mut Symbols) -> Result {
    let context = op.context();
    let owner = function.symbol();
    let kernel = Builder::before(function).located(op.location()).function("", &[], &[]);
    let wanted = op.attr("function").and_then(|name| name.as_symbol_path()?.pop());
    let name =
        symbols.define(kernel, &wanted.map_or_else(|| format!("{owner}_kernel"), str::to_owned));
    kernel.set_attr(KERNEL, context.string_attr(name));
    kernel.set_attr(OWNER, context.string_attr(owner));
    if let Some(pin) = op.attr(native::PARTITION).or(function.attr(native::PARTITION)) {
        kernel.set_attr(native::PARTITION, pin);
    }

    kernel.region(0).take_blocks(op.region(0));
    let entry = kernel.body();
    let mut positions = entry.arguments();
    let attributions = positions.split_off(3 * POSITION_OPS.len());
    launch::allocate_attributions(op, entry, &attributions)?;
    let builder = Builder::at_start(entry, op.location());
    for (index, position) in positions.into_iter().enumerate() {
        if position.is_used() {
            position.replace_with(builder.position(POSITION_OPS[index / 3], index % 3));
        }
        entry.erase_argument(0);
    }
    for terminator in kernel.blocks().into_iter().map(|block| block.terminator()) {
        if terminator.is("gpu.terminator") {
            Builder::before(terminator).op("func.return").build();
            terminator.erase();
        }
    }

    let mut captured = kernel.captured_values();
    captured.sort_by_key(|value| order.get(value));
    let builder = Builder::at_start(entry, op.location());
    let users = kernel.descendants();
    let (mut arguments, mut replacements) = (Vec::new(), HashMap::new());
    for value in captured {
        let inside = match value.defining_op() {
            Some(source)
                if matches!(
                    source.name(),
                    "arith.constant" | "index.constant" | "memref.get_global"
                ) =>
            {
                builder.copy(source).result(0)
            }
            _ => {
                arguments.push(value);
                entry.add_argument(value.ty(), value.location())
            }
        };
        replacements.insert(value, inside);
    }
    // Not by each value's uses, which may be in thousands of other launches.
    for user in users {
        for (position, operand) in user.operands().iter().enumerate() {
            replacements.get(operand).inspect(|&&inside| user.set_operand(position, inside));
        }
    }
    update_signature(kernel, &[]);
    launch::replace_launch(op, name, &arguments);
    Ok(())
}

fn definition_order(function: Op) -> HashMap<Value, usize> {
    let defined_by = |op: Op| {
        op.results().into_iter().chain(op.blocks().into_iter().flat_map(|block| block.arguments()))
    };
    std::iter::once(function).chain(function.descendants()).flat_map(defined_by).zip(0..).collect()
}
