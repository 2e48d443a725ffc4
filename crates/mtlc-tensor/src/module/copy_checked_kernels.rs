//! `mtlc-copy-checked-kernels`.
//!
//! The ABI of a kernel of the source has no room for the word in which faults are
//! [recorded](mtlc_kernel::faults), so there a thread can only stop at a failed assertion. mtlc's own
//! runtime runs a copy that takes the word.

use std::collections::HashSet;

use mtlc_ir::{
    Builder, Compare, Op, PassContext, Result, Value,
    conventions::{
        CHECKED_AS, FAULT, FAULTS, KERNEL, OWNER, SCHEDULE, export_name, is_opencl, kernels,
    },
    native,
    symbols::Symbols,
};
use mtlc_kernel::{
    faults::{self, TOO_WIDE},
    lower::abi::Signature,
    ranges::{Range, Ranges},
};

/// Gives each kernel of the source that has assertions a copy called `<kernel>.checked`, after all
/// other exports. It is an assertion, too, that an `index` which is stored fits in 32 bits.
pub fn copy_checked_kernels(module: Op, context: &mut PassContext<'_>) -> Result {
    let mut symbols = Symbols::of(module);
    let mut visited = HashSet::new();
    let mut sources = kernels(module);
    sources.retain(|&kernel| {
        !is_opencl(kernel) && ![SCHEDULE, CHECKED_AS, FAULTS].iter().any(|&a| kernel.has_attr(a))
    });
    let exports: HashSet<&str> = kernels(module).into_iter().map(export_name).collect();
    for kernel in sources {
        let mut messages = Vec::new();
        for function in symbols.reachable_from(kernel).into_iter().filter(|op| op.is("func.func")) {
            if visited.insert(function) {
                label_assertions(function, context);
            }
            messages.extend(function.descendants().into_iter().filter_map(|op| op.attr(FAULT)));
        }
        if messages.is_empty() {
            continue;
        }
        Signature::of(kernel)?;
        let copy = Builder::at_end(module.body(), kernel.location()).copy(kernel);
        let mut wanted = format!("{}.checked", export_name(kernel));
        while exports.contains(&*wanted) {
            wanted.push('_');
        }
        let attributes = module.context();
        let name = attributes.string_attr(symbols.define(copy, &wanted));
        copy.set_attr(KERNEL, name);
        copy.set_attr(OWNER, kernel.attr(OWNER).or(kernel.attr(KERNEL)).unwrap_or(name));
        copy.remove_attr(native::FRAME);
        faults::add_arguments(copy);
        Signature::of(copy).map_err(|_| {
            let check = messages[0].as_str().unwrap_or_default();
            let help = "that takes one more buffer and one more constant; join two arguments";
            let error =
                kernel.over_limit("this kernel's arguments leave no room to report a fault");
            error.note(None, format!("it may have to report: {check}")).help(help)
        })?;
        let messages = attributes.array_attr(&messages);
        copy.set_attr(FAULTS, messages);
        kernel.set_attr(CHECKED_AS, attributes.array_attr(&[name, messages]));
    }
    Ok(())
}

/// Gives each assertion its message with its place, and adds those on stores.
fn label_assertions(function: Op, context: &mut PassContext<'_>) {
    let label = |assertion: Op| {
        let message = faults::located(assertion, faults::message_of(assertion));
        assertion.set_attr(FAULT, function.context().string_attr(&message));
    };
    let mut ranges = None;
    for op in function.descendants() {
        if op.is("cf.assert") {
            label(op);
            let warning = "only mtlc's runtime reports a failed assertion in a kernel";
            let help = "under another loader, the thread just stops here";
            context.warnings.push(op.warning(warning).help(help));
        } else if let Some(index) = stored_index(op) {
            let ranges = ranges.get_or_insert_with(|| Ranges::of(function));
            if index.ty().is_vector() || !ranges.at(op, index).is_within(Range::WORD) {
                label(assert_fits(op, index));
            }
        }
    }
}

/// The `index`, or the vector of them, that `op` writes to memory, unless that surely fits.
fn stored_index(op: Op) -> Option<Value> {
    let operands = op.operands();
    let value = match op.name() {
        "memref.store" | "vector.store" | "vector.transfer_write" => operands[0],
        "vector.maskedstore" | "vector.scatter" | "vector.compressstore" => *operands.last()?,
        _ => return None,
    };
    let is_load = |op: Op| matches!(op.name(), "memref.load" | "vector.load");
    let is_address = operands.iter().filter(|&&operand| operand == value).count() > 1;
    (value.ty().element().is_index() && !is_address && !value.defining_op().is_some_and(is_load))
        .then_some(value)
}

fn assert_fits(store: Op, index: Value) -> Op {
    // `vector.mask` holds one op.
    let masked = store.parent().filter(|parent| parent.is("vector.mask"));
    let (builder, context) = (Builder::before(masked.unwrap_or(store)), store.context());
    let like =
        |element| if index.ty().is_vector() { index.ty().with_element(element) } else { element };
    let low = builder.value("arith.index_cast", &[index], like(context.integer(32)));
    let whole = builder.value("arith.index_cast", &[low], index.ty());
    let comparison = builder.op("arith.cmpi").operands(&[whole, index]);
    let flag = context.integer(1);
    let mut fits =
        comparison.attr("predicate", context.int_attr(Compare::Eq as i64)).value(like(flag));
    if index.ty().is_vector() {
        let lanes = flag.vector(&[index.ty().element_count().unwrap_or(1)]);
        let reduction = builder.value("vector.shape_cast", &[fits], lanes);
        let reduction = builder.op("vector.reduction").operands(&[reduction]);
        fits = reduction.attr("kind", context.parse_attr("#vector.kind<and>")).value(flag);
    }
    context.load_dialect("cf");
    builder.op("cf.assert").operands(&[fits]).attr("msg", context.string_attr(TOO_WIDE)).build()
}
