//! Which tensors are made of constants alone, and which of those are worth their memory.
//!
//! A map is kept only if it is no larger than the constants from which it comes, or is a small table
//! that is costly to compute. So a broadcast is never stored, and narrow weights are never widened.

use std::collections::{HashMap, HashSet};

use mtlc_ir::{
    Op, Value,
    conventions::{INLINE, element_type},
    shaped::is_tensor_reshape,
};
use mtlc_kernel::faults::Check;

use crate::{
    analysis::{Form, Generic},
    tensor::checks::KEEP,
};

/// The bytes of the largest table, such as the cosines of a rotary embedding.
const LARGEST_TABLE: i64 = 4 << 20;

#[derive(Clone, Copy, Default)]
struct Fact {
    /// How many bytes it may take to keep: at most its own.
    room: i64,
    /// Whether computing it takes arithmetic, beyond what is behind a tensor that is kept.
    has_work: bool,
    /// Whether it is, or is mapped from, integers of which kernels unpack their own share.
    is_packed: bool,
    /// Whether its elements may be the same along some axis.
    repeats: bool,
    /// Whether an assertion is behind it.
    asserts: bool,
    is_worth_keeping: bool,
}

/// What is known of each value of a host function that is a constant.
pub struct Facts(HashMap<Value, Fact>);

impl Facts {
    /// `ops` are those of `host`, each after those that it uses.
    pub fn of(host: Op, ops: &[Op]) -> Self {
        let mut facts = Self(HashMap::new());
        // An assertion that always fails may be all that keeps an op from reading out of bounds.
        let fails = |op: &Op| op.is("cf.assert") && op.operand(0).constant_int() == Some(0);
        if ops.iter().any(fails) {
            return facts;
        }
        for &op in ops {
            if !op.operands().iter().all(|operand| facts.0.contains_key(operand)) {
                continue;
            }
            for result in op.results() {
                let fact = match op.name() {
                    "arith.constant" => Some(Fact { room: bytes(result), ..Fact::default() }),
                    "tensor.empty" => Some(Fact { repeats: true, ..Fact::default() }),
                    _ if is_tensor_reshape(op) => Some(facts.0[&op.operand(0)]),
                    _ => Generic::of(op).and_then(|generic| facts.computed(host, &generic, result)),
                };
                // A reshape costs nothing, so it stays with its users.
                let is_new = !is_tensor_reshape(op);
                let fact =
                    fact.map(|it| Fact { is_worth_keeping: it.is_worth_keeping && is_new, ..it });
                facts.0.extend(fact.map(|fact| (result, fact)));
            }
        }
        facts
    }

    pub fn has_candidates(&self) -> bool {
        self.0.values().any(|fact| fact.is_worth_keeping)
    }

    pub fn is_constant(&self, op: Op) -> bool {
        op.results().first().is_some_and(|result| self.0.contains_key(result))
    }

    pub fn is_worth_keeping(&self, tensor: Value) -> bool {
        self.0.get(&tensor).is_some_and(|fact| fact.is_worth_keeping)
    }

    pub fn asserts(&self, tensor: Value) -> bool {
        self.0[&tensor].asserts
    }

    /// The fact for one result of `generic`, unless that is not a constant.
    fn computed(&self, host: Op, generic: &Generic, result: Value) -> Option<Fact> {
        let (op, body) = (generic.op, generic.op.descendants());
        let used: HashSet<Value> = op.used_values().collect();
        let inputs: Vec<(Value, Fact)> = used
            .into_iter()
            .map(|value| Some((value, *self.0.get(&value)?)))
            .collect::<Option<_>>()?;
        // An assertion runs in every call and for every element. A lookup fails only if it is needed.
        let asserts = !Check::all(op).is_empty();
        let always_runs =
            || op.block() == host.body() && op.result(0).each_use().any(|(user, _)| user.is(KEEP));
        if result.ty().element_count().is_none() || (asserts && !always_runs()) {
            return None;
        }

        let takes_bits = body.iter().any(|&op| is_on_bits(op));
        let is_packed = |&(tensor, fact): &(Value, Fact)| {
            let width = tensor.ty().element().integer_width().filter(|_| fact.room > 0);
            fact.is_packed || width.is_some_and(|width| (2..=16).contains(&width) || takes_bits)
        };
        let (is_packed, is_map) = (inputs.iter().any(is_packed), generic.form == Form::Map);
        let (size, repeats) = (bytes(result), !self.varies_everywhere(generic, &body));
        let is_table = size <= LARGEST_TABLE && body.iter().any(|op| op.dialect() == "math");
        let room = match !is_packed && !repeats && (!is_map || is_table) {
            true => size,
            false => inputs.iter().map(|(_, fact)| fact.room).sum::<i64>().min(size),
        };
        let has_work = !is_map
            || body.iter().any(|&op| is_arithmetic(op))
            || inputs.iter().any(|(_, fact)| fact.has_work);
        let is_packed = is_packed && is_map;
        let may_be_stored = room == size && !is_packed && !op.has_attr(INLINE);
        let is_worth_keeping = may_be_stored && (has_work || is_stored(result));
        Some(Fact {
            room,
            has_work: has_work && !is_worth_keeping,
            is_packed,
            repeats,
            asserts: asserts || inputs.iter().any(|(_, fact)| fact.asserts),
            is_worth_keeping,
        })
    }

    /// Whether each loop of the results indexes something that changes along it.
    fn varies_everywhere(&self, generic: &Generic, body: &[Op]) -> bool {
        let counted = body.iter().flat_map(|op| op.results()).filter_map(Generic::loop_of);
        let counted: HashSet<usize> = counted.collect();
        let varied = generic.operands.iter().zip(&generic.maps);
        let varied = Vec::from_iter(varied.filter(|(operand, _)| !self.0[operand].repeats));
        generic.parallel.iter().all(|&dim| {
            generic.static_loop_size(dim) == Some(1)
                || counted.contains(&dim)
                || varied.iter().any(|(_, map)| map.iter().any(|index| index.uses_dim(dim)))
        })
    }
}

/// The bytes of a tensor of static shape; zero for anything else.
fn bytes(value: Value) -> i64 {
    let ty = Some(value.ty()).filter(|ty| ty.is_tensor());
    let size = |ty: mtlc_ir::Type| {
        ty.element_count()?.checked_mul(element_type(ty.element())?.size() as i64)
    };
    ty.and_then(size).unwrap_or(0)
}

/// Whether `op` computes an element, rather than an index or a choice.
fn is_arithmetic(op: Op) -> bool {
    let is_element = |ty: mtlc_ir::Type| !ty.is_index() && ty.integer_width() != Some(1);
    matches!(op.dialect(), "arith" | "math")
        && !matches!(op.name(), "arith.constant" | "arith.select" | "arith.index_cast")
        && op.result_types().into_iter().all(is_element)
}

/// Whether `op` may take a narrow number out of a word.
fn is_on_bits(op: Op) -> bool {
    let takes =
        ["arith.andi", "arith.shrui", "arith.shrsi", "arith.trunci", "arith.remui", "arith.divui"];
    takes.contains(&op.name()) && is_arithmetic(op)
}

/// Whether `tensor` would be stored in every call, even if it only moves elements.
fn is_stored(tensor: Value) -> bool {
    tensor.each_use().any(|(user, _)| match user.ancestors().find(|op| op.is("linalg.generic")) {
        Some(generic) => generic.block() != tensor.block(),
        None if is_tensor_reshape(user) => is_stored(user.result(0)),
        None => true,
    })
}
