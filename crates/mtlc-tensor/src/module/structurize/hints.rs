//! What the source says about unrolling a loop, and what it calls the loop's values.

use mtlc_ir::{
    Attribute, Op, Value,
    conventions::{self, UNROLL},
};

/// Turns the annotations of other dialects on a loop or a branch into [`UNROLL`].
pub(super) fn read_annotations(op: Op) {
    let (whole, never) = (op.context().unit_attr(), op.context().int_attr(1));
    for (name, value) in op.attrs() {
        let hint = if name.ends_with("loop_annotation") {
            let unroll = |name| value.get("unroll")?.get(name);
            let flag = |name| unroll(name).and_then(Attribute::as_bits);
            let is_whole = flag("full") == Some(1) || flag("disable") == Some(0);
            let refusal = (flag("disable") == Some(1)).then_some(never);
            refusal.or(unroll("count")).or(is_whole.then_some(whole))
        } else if name.ends_with("loop_control") {
            let words = value.to_string();
            words
                .contains("Unroll")
                .then(|| if words.contains("DontUnroll") { never } else { whole })
        } else {
            continue;
        };
        op.remove_attr(&name);
        hint.into_iter().for_each(|hint| op.set_attr(UNROLL, hint));
    }
}

/// Keeps the hint of a branch that `new` replaces.
pub(super) fn carry_over(old: Op, new: Op) {
    new.inherit(UNROLL, old);
}

/// Gives `op` the names that the locations of `values` have.
pub(super) fn name_values(op: Op, values: impl Iterator<Item = Option<Value>>) {
    let name = |value: Option<Value>| Some(value?.location().as_name()?.0);
    let names: Vec<String> = values.map(|value| name(value).unwrap_or_default()).collect();
    conventions::set_names(op, &names);
}
