//! The host's assertions about elements that are on the device. To read those, it would have to
//! wait for every dispatch before, so a dispatch checks them instead.
//!
//! A dispatch cannot stop the call, which may go on to overwrite state. So in a function that stores
//! state, the host still checks the small arguments and globals that it can read without waiting.

use std::collections::{HashMap, HashSet};

use mtlc_format::plan::LITERAL_BYTES;
use mtlc_ir::{Builder, Op, Value, shaped::before_reshapes};
use mtlc_kernel::double;

use crate::{
    globals::Global,
    tensor::{build, host_elements, host_ops},
};

/// Moves each such assertion into a generic of its own, and gives those.
pub fn move_to_device(host: Op) -> Vec<Op> {
    let assertions = host_ops(host, |op| op.is("cf.assert"));
    let stores_state = Global::all(host).iter().any(|global| global.is_stored);
    let mut at_hand = if stores_state { host.body().arguments() } else { Vec::new() };
    at_hand.retain(|&argument| is_small(argument));
    let mut slices = Slices { at_hand, waits: HashMap::new() };
    let move_one = |assertion: Op| {
        let mut ops = Vec::new();
        slices.gather(assertion.operand(0), &mut HashSet::new(), &mut ops);
        // Widened values are compared exactly later on. Other arithmetic in f64 is the host's.
        let needs_f64 =
            |op: &Op| double::is_used_by(*op) && !matches!(op.name(), "arith.extf" | "arith.cmpf");
        if ops.is_empty() || ops.iter().any(needs_f64) {
            return None;
        }
        let (builder, word) = (Builder::before(assertion), host.context().integer(32));
        let checking = build::generate(builder, word.tensor(&[]), &[], |inner, _| {
            let mut mapping = HashMap::new();
            ops.iter().chain([&assertion]).for_each(|&op| _ = inner.copy_mapped(op, &mut mapping));
            inner.zero(word)
        });
        assertion.erase();
        checking.defining_op()
    };
    assertions.into_iter().filter_map(move_one).collect()
}

struct Slices {
    /// The arguments whose elements the host is to check itself.
    at_hand: Vec<Value>,
    /// For each scalar, whether it depends on a read that the host could do without.
    waits: HashMap<Value, bool>,
}

impl Slices {
    /// Adds the ops from such reads to `value`, each after those that it uses.
    fn gather(&mut self, value: Value, seen: &mut HashSet<Op>, ops: &mut Vec<Op>) {
        if let Some(op) = value.defining_op().filter(|&op| self.waits(value) && seen.insert(op)) {
            op.operands().into_iter().for_each(|operand| self.gather(operand, seen, ops));
            ops.push(op);
        }
    }

    fn waits(&mut self, value: Value) -> bool {
        if let Some(&known) = self.waits.get(&value) {
            return known;
        }
        let waits = value.defining_op().filter(|&op| is_scalar_op(op)).is_some_and(|op| {
            let is_read = op.is("tensor.extract")
                && !self.at_hand.contains(&before_reshapes(op.operand(0)))
                && !host_elements::has_on_host(op.operand(0));
            (is_read && !is_needed_by_host(value))
                || op.operands().into_iter().any(|operand| self.waits(operand))
        });
        self.waits.insert(value, waits);
        waits
    }
}

/// Whether `value` is a tensor of which the runtime keeps a copy on the host.
fn is_small(value: Value) -> bool {
    let bytes = || {
        let element = value.ty().element();
        let bits = element.float_width().or(element.integer_width()).unwrap_or(32);
        value.ty().element_count()?.checked_mul(bits.div_ceil(8).into())
    };
    value.ty().is_tensor() && bytes().is_some_and(|bytes| bytes as usize <= LITERAL_BYTES)
}

fn is_scalar_op(op: Op) -> bool {
    matches!(op.dialect(), "arith" | "math") && !op.result(0).ty().is_shaped()
        || op.is("tensor.extract")
}

/// Whether a size, a branch, a result or the like depends on `scalar`.
fn is_needed_by_host(scalar: Value) -> bool {
    let (mut pending, mut seen) = (vec![scalar], HashSet::new());
    while let Some(value) = pending.pop() {
        for (user, _) in value.uses() {
            if user.is("cf.assert") || user.ancestors().any(|op| op.is("linalg.generic")) {
                continue;
            }
            if !is_scalar_op(user) {
                return true;
            }
            pending.extend(user.results().into_iter().filter(|&result| seen.insert(result)));
        }
    }
    false
}
