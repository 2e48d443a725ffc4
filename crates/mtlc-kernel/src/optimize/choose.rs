//! Chooses the loops to unroll: those that the source wants unrolled whole, and those that stand
//! between a private array and its becoming values.

use std::collections::{HashMap, HashSet};

use mtlc_ir::{Op, Value, conventions::UNROLL};

use super::{
    is_loop, promote,
    turns::{Known, forwarded, turns},
    unroll::CHOSEN,
};
use crate::{
    integers::Evaluator,
    lower::memory::{self, Access, Space},
};

/// The most ops that a nest of loops may become unasked. They fill the 12 KB of instruction cache
/// that an M1's core has.
const BUDGET: usize = 2048;
/// Likewise, if the source asks for it.
const ASKED_BUDGET: usize = 32_768;
/// The copies of a loop that is to be unrolled whole, but has too many turns. Left to itself, clang
/// would make thousands. It makes this many where it cannot count the turns.
const PARTIAL_COPIES: i64 = 8;
/// How many ops deep an index is traced, and how many ops of a loop's condition are looked at.
const MAX_TRACED: usize = 64;

struct Chooser {
    evaluator: Evaluator,
    /// For each value that unrolling can make a constant, the loops that it takes.
    causes: HashMap<Value, Option<Vec<Op>>>,
    wanted: HashSet<Op>,
    /// For a wanted loop, the ops that a turn leaves, and the next wanted loops inside.
    contents: HashMap<Op, (usize, Vec<Op>)>,
}

/// Gives the chosen loops the attribute [`CHOSEN`].
pub(super) fn mark_loops(kernel: Op, evaluator: Evaluator) {
    let (causes, wanted, contents) = Default::default();
    let mut chooser = Chooser { evaluator, causes, wanted, contents };
    let arrays = memory::arrays(kernel).into_iter().filter(|&root| promote::is_plain(root));
    let mut needs: Vec<HashSet<Op>> = arrays.flat_map(|root| chooser.loops_for(root)).collect();
    let is_asked =
        |op: &Op| is_loop(*op) && op.attr(UNROLL).is_some_and(|it| it.as_int().is_none());
    let asked = kernel.descendants().into_iter().filter(is_asked);
    needs.extend(asked.flat_map(|op| chooser.with_causes(vec![op])));
    chooser.wanted.extend(needs.iter().flatten());
    if chooser.wanted.is_empty() {
        return;
    }
    let (mut pending, mut refused) = (chooser.measure(kernel).1, HashSet::new());
    while let Some(op) = pending.pop() {
        let mut room = if op.has_attr(UNROLL) { ASKED_BUDGET } else { BUDGET };
        if chooser.spend(op, &Known::new(), &mut room).is_none() {
            refused.insert(op);
            if is_asked(&op) && turns(op, &Known::new(), evaluator).is_none() {
                op.set_attr(UNROLL, op.context().int_attr(PARTIAL_COPIES));
            }
            pending.extend(&chooser.contents[&op].1);
        }
    }
    for op in needs.iter().filter(|loops| loops.is_disjoint(&refused)).flatten() {
        op.set_attr(CHOSEN, op.context().unit_attr());
    }
}

impl Chooser {
    /// The loops whose unrolling makes all indices into `root` constants.
    fn loops_for(&mut self, root: Value) -> Option<HashSet<Op>> {
        let mut loops = Vec::new();
        for access in Access::all(root) {
            loops.extend(self.causes_of(access.index(), 0)?);
        }
        self.with_causes(loops)
    }

    /// `pending`, and the loops whose unrolling makes their numbers of turns constants.
    fn with_causes(&mut self, mut pending: Vec<Op>) -> Option<HashSet<Op>> {
        let mut loops = HashSet::new();
        while let Some(op) = pending.pop() {
            if loops.insert(op) {
                pending.extend(match op.name() {
                    "scf.for" => self.causes_of(op.body().argument(0), 0)?,
                    _ => self.causes_of_end(op)?,
                });
            }
        }
        Some(loops)
    }

    /// The loops that it takes to know some test by which an `scf.while` ends.
    fn causes_of_end(&mut self, op: Op) -> Option<Vec<Op>> {
        let mut pending = vec![op.body().terminator().operand(0)];
        for next in 0..MAX_TRACED {
            let value = *pending.get(next)?;
            let is_test = value.ty().integer_width() == Some(1);
            match self.causes_of(value, 0) {
                Some(loops) if is_test && loops.contains(&op) => return Some(loops),
                Some(_) => {}
                None => pending.extend(inputs(value).into_iter().flatten()),
            }
        }
        None
    }

    fn causes_of(&mut self, value: Value, depth: usize) -> Option<Vec<Op>> {
        if let Some(known) = self.causes.get(&value) {
            return known.clone();
        }
        self.evaluator.width(value.ty()).filter(|_| depth < MAX_TRACED)?;
        let owner = value.defining_op().or(value.block().parent()).filter(|&op| is_loop(op));
        let mut loops = Vec::from_iter(owner);
        // What a loop carries may depend on itself.
        self.causes.insert(value, Some(loops.clone()));
        let all = inputs(value).and_then(|inputs| {
            for input in inputs {
                let more = self.causes_of(input, depth + 1)?;
                loops.retain(|op| !more.contains(op));
                loops.extend(more);
            }
            Some(loops)
        });
        self.causes.insert(value, all.clone());
        all
    }

    /// The ops inside `owner` that unrolling leaves, and the outermost wanted loops there.
    fn measure(&mut self, owner: Op) -> (usize, Vec<Op>) {
        let (mut size, mut loops) = (0, Vec::new());
        for op in owner.blocks().into_iter().flat_map(|block| block.ops()) {
            let (inner_size, inner_loops) = self.measure(op);
            if self.wanted.contains(&op) {
                self.contents.insert(op, (inner_size, inner_loops));
                loops.push(op);
                continue;
            }
            let goes = match (Access::of(op), op.results().first()) {
                (Some(access), _) => {
                    Space::of_root(memory::root_of(access.memory())) == Space::Private
                }
                _ if matches!(op.dialect(), "scf" | "vector")
                    || op.name().starts_with("arith.index_cast") =>
                {
                    true
                }
                (None, result) => result.is_some_and(|&it| self.causes_of(it, 0).is_some()),
            };
            size += inner_size + usize::from(!goes);
            loops.extend(inner_loops);
        }
        (size, loops)
    }

    /// Takes what a wanted loop becomes from `room`, if it can be unrolled and fits.
    fn spend(&self, op: Op, known: &Known, room: &mut usize) -> Option<()> {
        let mut turns = turns(op, known, self.evaluator)?;
        if op.is("scf.while") && turns.len() > 1 {
            turns.pop();
        }
        (op.int(UNROLL).is_none_or(|most| most > 1 && turns.len() as i64 <= most)).then_some(())?;
        let (size, inner) = &self.contents[&op];
        for known in &turns {
            *room = room.checked_sub(*size.max(&1))?;
            inner.iter().try_for_each(|&op| self.spend(op, known, room))?;
        }
        Some(())
    }
}

/// What `value` is computed from, if only by arithmetic, control flow and constant tables.
fn inputs(value: Value) -> Option<Vec<Value>> {
    let number = value.number();
    let yielded = |op: Op, number| {
        op.blocks().into_iter().map(move |block| block.terminator().operand(number))
    };
    let Some(op) = value.defining_op() else {
        let owner = value.block().parent()?;
        return Some(match owner.name() {
            "scf.for" if number == 0 => owner.operands()[..3].to_vec(),
            "scf.for" => yielded(owner, number - 1).chain([owner.operand(number + 2)]).collect(),
            "scf.while" => forwarded(value).map_or_else(
                || vec![owner.operand(number), owner.blocks()[1].terminator().operand(number)],
                |passed| vec![passed],
            ),
            _ => return None,
        });
    };
    Some(match op.name() {
        "scf.if" | "scf.index_switch" => {
            op.operands().into_iter().chain(yielded(op, number)).collect()
        }
        "memref.load" if super::unroll::table_of(op).is_some() => vec![op.operand(1)],
        _ if op.dialect() == "arith" => op.operands(),
        _ => return None,
    })
}
