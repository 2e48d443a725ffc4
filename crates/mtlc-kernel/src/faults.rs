//! How a kernel tells the host that a check has failed.
//!
//! A kernel with checks takes two more arguments before all others: a word in device memory, and
//! the number of its first check. A thread whose check fails lowers the word to that check's
//! number. The launch plan holds the messages, and the runtime reads the word when the call ends.

use std::collections::{HashMap, HashSet};

use mtlc_format::manifest::Checked;
use mtlc_ir::{
    AtomicKind, Attribute, Builder, Compare, Op, Value,
    conventions::{CHECKED_AS, FAULT, FAULT_COUNT, FAULTS, update_signature},
};

/// The message for an index that is outside its tensor or memref.
pub const OUT_OF_BOUNDS: &str = "an index is out of bounds";
/// The message for an `index` that is to be stored and does not fit.
pub const TOO_WIDE: &str =
    "an `index` in memory has 32 bits, and this one needs more; store an i64";

const CHECK: &str = "builtin.unrealized_conversion_cast";

/// A check in the body of a generic. It gives a value if a condition holds; otherwise it records
/// a fault and gives zero. The op is pure, so it runs just where its result is needed.
#[derive(Clone, Copy)]
pub struct Check(pub Op);

impl Check {
    pub fn build(builder: Builder, condition: Value, value: Value, message: &str) -> Value {
        let message = builder.context().string_attr(message);
        builder.op(CHECK).operands(&[condition, value]).attr(FAULT, message).value(value.ty())
    }

    /// `value`, which now depends on the checks behind `passed` in a way that no fold sees through.
    pub fn tie(builder: Builder, passed: Value, value: Value) -> Value {
        let nothing = builder.context().unit_attr();
        builder.op(CHECK).operands(&[passed, value]).attr(FAULT, nothing).value(value.ty())
    }

    pub fn of(op: Op) -> Option<Self> {
        (op.is(CHECK) && op.has_attr(FAULT)).then_some(Self(op))
    }

    pub fn all(root: Op) -> Vec<Self> {
        root.descendants().into_iter().filter_map(Self::of).collect()
    }

    pub fn condition(self) -> Value {
        self.0.operand(0)
    }

    pub fn value(self) -> Value {
        self.0.operand(1)
    }

    /// The message, until the check has a number. A [tie](Self::tie) has none.
    pub fn message(self) -> Option<&'static str> {
        self.0.attr(FAULT)?.as_str()
    }
}

/// `message` after the place of `op` in the source.
pub fn located(op: Op, message: &str) -> String {
    let place = op.position().map(|at| match at.line {
        0 => format!("{}: ", at.file),
        _ => format!("{}:{}:{}: ", at.file, at.line, at.column),
    });
    place.unwrap_or_default() + message
}

/// The message of a `cf.assert`.
pub fn message_of(assertion: Op) -> &'static str {
    assertion.attr("msg").and_then(Attribute::as_str).unwrap_or_default()
}

/// Numbers the checks of a dispatch, and gives their messages. Without those, equal layers of a
/// model still share a kernel.
pub fn number_checks(dispatch: Op) -> Vec<String> {
    let context = dispatch.context();
    let mut messages = Vec::new();
    for check in Check::all(dispatch) {
        if let Some(message) = check.message() {
            check.0.set_attr(FAULT, context.int_attr(messages.len() as i64));
            messages.push(located(check.0, message));
        }
    }
    if !messages.is_empty() {
        dispatch.set_attr(FAULT_COUNT, context.int_attr(messages.len() as i64));
    }
    messages
}

/// The values in `dispatch`, tensors and scalars, that are computed from the result of a check.
pub fn checked_values(dispatch: Op) -> HashSet<Value> {
    let mut pending: Vec<Value> = Check::all(dispatch).iter().map(|it| it.0.result(0)).collect();
    let mut found = HashSet::new();
    while let Some(value) = pending.pop() {
        if found.insert(value) {
            for (user, position) in value.uses() {
                match user.name() {
                    "linalg.generic" => pending.push(user.body().argument(position)),
                    "linalg.yield" | "scf.yield" | "scf.condition" => {
                        pending.extend(user.parent().into_iter().flat_map(Op::results));
                    }
                    _ => pending.extend(user.results()),
                }
            }
        }
    }
    found
}

/// Gives a kernel the word and the first number as arguments, before the others.
pub fn add_arguments(kernel: Op) {
    let (body, word) = (kernel.body(), kernel.context().integer(32));
    let others = body.arguments();
    body.add_argument(word.memref(&[Some(1)], None), kernel.location());
    body.add_argument(word, kernel.location());
    for old in others {
        old.replace_with(body.add_argument(old.ty(), old.location()));
        body.erase_argument(0);
    }
    kernel.remove_attr("arg_attrs");
    update_signature(kernel, &[]);
}

/// Before `op`, records check `number` of `kernel` unless `condition` holds.
fn record(kernel: Op, op: Op, condition: Value, number: i64) {
    let builder = Builder::before(op);
    let [word, first] = [0, 1].map(|position| kernel.body().argument(position));
    let fails = builder.compare(Compare::Eq, condition, builder.zero(condition.ty()));
    builder.if_then(fails, |inner| {
        let number = inner.add(first, inner.int(first.ty(), number));
        AtomicKind::MinU.build(inner, number, word, inner.index(0));
    });
}

/// Makes the kernel that a schedule wrote record its checks.
pub fn lower_checks(kernel: Op) {
    if kernel.has_attr(FAULT_COUNT) {
        add_arguments(kernel);
    }
    for check in Check::all(kernel) {
        let Some(number) = check.0.int(FAULT) else {
            check.0.replace(&[check.value()]);
            continue;
        };
        record(kernel, check.0, check.condition(), number);
        let (builder, value) = (Builder::before(check.0), check.value());
        check.0.replace(&[builder.select(check.condition(), value, builder.zero(value.ty()))]);
    }
}

/// Makes a checked copy, whose helpers are inlined, record its assertions.
pub fn record_assertions(kernel: Op) {
    let Some(messages) = kernel.attr(FAULTS).and_then(Attribute::as_array) else { return };
    let numbers: HashMap<Attribute, usize> =
        messages.into_iter().enumerate().rev().map(|(number, text)| (text, number)).collect();
    for op in kernel.find_all("cf.assert") {
        if let Some(&number) = op.attr(FAULT).and_then(|message| numbers.get(&message)) {
            record(kernel, op, op.operand(0), number as i64);
        }
    }
}

/// The strings of an attribute such as [`FAULTS`].
pub fn messages(list: Option<Attribute>) -> Vec<String> {
    let list = list.and_then(Attribute::as_array).unwrap_or_default();
    list.into_iter().filter_map(Attribute::as_str).map(str::to_owned).collect()
}

/// The checked copy of a kernel of the source, if it has one.
pub fn checked_copy(kernel: Op) -> Option<Checked> {
    let [name, faults] = kernel.attr(CHECKED_AS)?.as_array()?[..] else { return None };
    Some(Checked { kernel: name.as_str()?.to_owned(), faults: messages(Some(faults)) })
}
