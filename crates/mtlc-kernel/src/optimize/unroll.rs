//! Unrolls the chosen loops, and folds as it goes, so that inner loops get their bounds.

use mtlc_ir::{Attribute, Block, Builder, Op, Value, conventions::TABLE, little_endian};

use super::turns::{Known, turns};
use crate::{
    integers::Evaluator,
    lower::{bits, memory},
};

/// On a loop, between two steps of this pass: it is to be unrolled.
pub(super) const CHOSEN: &str = "mtlc.chosen";

/// The most ops that are copied in one kernel, most of which fold away. Later loops stay loops.
const MAX_COPIES: usize = 1 << 19;

struct Folder {
    evaluator: Evaluator,
    copies: usize,
    has_changed: bool,
}

/// Says whether anything changed.
pub(super) fn fold(kernel: Op, evaluator: Evaluator) -> bool {
    let mut folder = Folder { evaluator, copies: 0, has_changed: false };
    folder.fold_all(kernel.body().ops());
    folder.has_changed
}

/// The constant that a `memref.load` reads from, if it does.
pub(super) fn table_of(load: Op) -> Option<Attribute> {
    memory::root_of(load.operand(0)).defining_op()?.attr(TABLE)
}

impl Folder {
    fn fold_all(&mut self, ops: Vec<Op>) {
        for op in ops {
            match self.results_of(op) {
                Some(results) => {
                    op.replace(&results);
                    self.has_changed = true;
                }
                None => op.blocks().into_iter().for_each(|block| self.fold_all(block.ops())),
            }
        }
    }

    /// Writes what replaces `op`, if anything does.
    fn results_of(&mut self, op: Op) -> Option<Vec<Value>> {
        let evaluator = self.evaluator;
        let known = |position| evaluator.constant(op.operand(position));
        let result = match op.name() {
            "scf.for" | "scf.while" if op.has_attr(CHOSEN) => return self.unroll(op),
            "scf.if" | "scf.index_switch" => {
                let arm = op.region(evaluator.chosen_region(op, known(0)?)).entry();
                let ops = arm.map(Block::ops).unwrap_or_default();
                ops.iter().for_each(|&inner| Builder::before(op).insert(inner));
                return Some(self.finish(ops));
            }
            "arith.select" => op.operand(if known(0)? != 0 { 1 } else { 2 }),
            "memref.load" => {
                let (bytes, ty) = (table_of(op)?.as_buffer()?, op.result(0).ty());
                let size = bits::width(ty)
                    .filter(|it| !ty.is_index() && *it == bits::stored_width(ty))?
                    / 8;
                let entry = bytes.chunks_exact(size as usize).nth(known(1)? as usize)?;
                Builder::before(op).constant(ty.bits_attr(little_endian(entry)))
            }
            _ => {
                let bits = evaluator.evaluate(op, |operand| evaluator.constant(operand))?;
                let ty = op.result(0).ty();
                Builder::before(op).int(ty, evaluator.signed(bits, ty))
            }
        };
        Some(vec![result])
    }

    /// Folds the ops of a block that have been put elsewhere, and gives what its terminator passed on.
    fn finish(&mut self, mut ops: Vec<Op>) -> Vec<Value> {
        let Some(end) = ops.pop() else { return Vec::new() };
        self.fold_all(ops);
        let passed = end.operands();
        end.erase();
        passed
    }

    fn copy(&mut self, at: Builder, block: Block, arguments: &[Value]) -> Vec<Value> {
        let mut mapping = block.arguments().into_iter().zip(arguments.iter().copied()).collect();
        let ops = block.ops().into_iter().map(|op| at.copy_mapped(op, &mut mapping)).collect();
        self.finish(ops)
    }

    fn unroll(&mut self, op: Op) -> Option<Vec<Value>> {
        op.remove_attr(CHOSEN);
        let turns = turns(op, &Known::new(), self.evaluator)?;
        let copies = self.copies + turns.len() * op.descendants().len();
        self.copies = Some(copies).filter(|&copies| copies <= MAX_COPIES)?;
        let at = Builder::before(op);
        if op.is("scf.while") {
            return Some(self.peel(at, op, op.operands(), turns.len()));
        }
        let counter = op.body().argument(0);
        Some(turns.iter().fold(op.operands().split_off(3), |carried, known| {
            let counter =
                at.int(counter.ty(), self.evaluator.signed(known[&counter], counter.ty()));
            self.copy(at, op.body(), &[&[counter], &carried[..]].concat())
        }))
    }

    /// The last `count` turns of an `scf.while`. Those after a `break` go inside an `if`.
    fn peel(&mut self, at: Builder, op: Op, mut carried: Vec<Value>, count: usize) -> Vec<Value> {
        let second = op.blocks()[1];
        for left in (0..count).rev() {
            let mut passed = self.copy(at, op.body(), &carried);
            let goes_on = passed.remove(0);
            match self.evaluator.constant(goes_on).filter(|_| left > 0) {
                Some(1) => carried = self.copy(at, second, &passed),
                None if left > 0 => {
                    let arm = |at: Builder, holds: bool| {
                        let next = holds.then(|| self.copy(at, second, &passed));
                        next.map_or_else(|| passed.clone(), |next| self.peel(at, op, next, left))
                    };
                    return at.if_else(goes_on, &op.result_types(), arm).results();
                }
                _ => return passed,
            }
        }
        unreachable!("the last turn returns")
    }
}
