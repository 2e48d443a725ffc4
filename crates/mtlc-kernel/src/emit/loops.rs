//! Loops, in the form that SPIRV-Cross prints as a `for`: a test alone in the first block, and a
//! step alone in the last.

use mtlc_ir::{Op, Result, conventions};
use rspirv::spirv::{GlslStd450Op as Glsl, LoopControl, Op as Opcode};

use super::{
    Emitter,
    types::{BOOL, Kind, Scalar},
    writer::Id,
};
use crate::flow::{Formula, Loop};

/// The blocks of a loop that come before and after its body.
#[derive(Clone, Copy)]
pub(super) struct LoopBlocks {
    header: Id,
    pub continuing: Id,
    pub merge: Id,
}

/// How an `scf.for` keeps its counter from wrapping past the upper bound.
#[derive(PartialEq)]
enum Counting {
    /// It cannot wrap.
    Plain,
    /// The distance from the lower bound is compared as unsigned, which leaves a bit to spare.
    ByDistance,
    /// The last step ends on the upper bound.
    Clamped,
}

impl Emitter {
    pub(super) fn emit_loop(&mut self, whole: &Loop) -> Result {
        let op = whole.op;
        let control = &match op.attr(conventions::UNROLL).map(|hint| hint.as_int()) {
            None => vec![LoopControl::NONE.bits()],
            Some(None) => vec![LoopControl::UNROLL.bits()],
            Some(Some(..=1)) => vec![LoopControl::DONT_UNROLL.bits()],
            Some(Some(copies)) => {
                self.writer.require_1_4();
                vec![LoopControl::PARTIAL_COUNT.bits(), copies.min(i32::MAX.into()) as u32]
            }
        };
        // SPIRV-Cross moves the start of the counter into the `for`, past any later statement.
        let is_counter = |copy: &(_, _)| whole.step.as_ref().is_some_and(|step| step.0 == copy.0);
        let (counter, others): (Vec<_>, Vec<_>) =
            whole.initial.iter().copied().partition(is_counter);
        self.copy(op, &whole.at_end)?;
        if op.is("scf.for") {
            self.copy(op, &others)?;
            return self.emit_for(whole, control);
        }
        self.copy(op, &[others, counter].concat())?;
        let blocks = self.begin_loop(control);
        if let Some((test, goes_on_if)) = &whole.test {
            let holds = self.emit_formula(op, test)?;
            self.leave_unless(blocks, holds, *goes_on_if);
        }
        self.emit_body(op, &whole.body)?;
        self.end_loop(blocks, |emitter| {
            let Some((counter, step)) = &whole.step else { return Ok(()) };
            let (next, variable) =
                (emitter.emit_formula(op, step)?, emitter.variable_of(op, *counter)?);
            variable.into_iter().for_each(|variable| emitter.assign(variable, next));
            Ok(())
        })
    }

    fn emit_formula(&mut self, user: Op, formula: &Formula) -> Result<Id> {
        formula.ops.iter().try_for_each(|&op| self.define_results(op))?;
        self.id_of(user, formula.value)
    }

    fn emit_for(&mut self, whole: &Loop, control: &[u32]) -> Result {
        let op = whole.op;
        let is_signed = !op.has_attr("unsignedCmp");
        let narrow = Kind::of(op, op.operand(0).ty())?;
        let kind = narrow.with_scalar(Scalar::Integer(narrow.width())).held();
        let mut bound = |position: usize, is_signed| {
            let id = self.id_of(op, op.operand(position));
            id.map(|id| self.resize(id, narrow, kind, is_signed))
        };
        let (lower, upper, step) = (bound(0, is_signed)?, bound(1, is_signed)?, bound(2, false)?);
        let counting = Counting::of(op, is_signed);
        let limit = if counting == Counting::ByDistance {
            let end = self.call(Glsl::SMax, kind, &[lower, upper]);
            self.compute(Opcode::ISub, kind, &[end, lower])
        } else {
            upper
        };
        let counter = self.variable(kind);
        self.assign(counter, lower);

        let blocks = self.begin_loop(control);
        let mut tested = self.read(counter);
        if counting == Counting::ByDistance && op.operand(0).constant_int() != Some(0) {
            tested = self.compute(Opcode::ISub, kind, &[tested, lower]);
        }
        let less = if is_signed && counting != Counting::ByDistance {
            Opcode::SLessThan
        } else {
            Opcode::ULessThan
        };
        let goes_on = self.compute(less, BOOL, &[tested, limit]);
        self.leave_unless(blocks, goes_on, true);

        let current = self.read(counter);
        let current = self.resize(current, kind, narrow, false);
        self.values.insert(op.body().argument(0), current);
        self.emit_body(op, &whole.body)?;

        self.end_loop(blocks, |emitter| {
            let current = emitter.read(counter);
            let mut step = step;
            if counting == Counting::Clamped {
                let left = emitter.compute(Opcode::ISub, kind, &[upper, current]);
                step = emitter.call(Glsl::UMin, kind, &[step, left]);
            }
            let next = emitter.compute(Opcode::IAdd, kind, &[current, step]);
            emitter.assign(counter, next);
            Ok(())
        })
    }

    /// Starts a loop, and the first block of its body. `control` is a mask and its operands.
    pub(super) fn begin_loop(&mut self, control: &[u32]) -> LoopBlocks {
        let [header, first, continuing, merge] = [(); 4].map(|()| self.writer.id());
        self.writer.statement(Opcode::Branch, &[header]);
        self.writer.begin_block(header);
        self.writer.statement(Opcode::LoopMerge, &[&[merge, continuing], control].concat());
        self.writer.statement(Opcode::Branch, &[first]);
        self.writer.begin_block(first);
        let blocks = LoopBlocks { header, continuing, merge };
        self.loops.push(blocks);
        blocks
    }

    /// Leaves the loop unless `condition` is `wanted`.
    pub(super) fn leave_unless(&mut self, blocks: LoopBlocks, condition: Id, wanted: bool) {
        let next = self.writer.id();
        let [then, otherwise] = if wanted { [next, blocks.merge] } else { [blocks.merge, next] };
        self.writer.statement(Opcode::BranchConditional, &[condition, then, otherwise]);
        self.writer.begin_block(next);
    }

    /// Ends a loop after its body. `advance` fills the block that leads to the next turn.
    pub(super) fn end_loop(
        &mut self,
        blocks: LoopBlocks,
        advance: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        self.writer.begin_block(blocks.continuing);
        advance(self)?;
        self.writer.statement(Opcode::Branch, &[blocks.header]);
        self.writer.begin_block(blocks.merge);
        self.loops.pop();
        Ok(())
    }
}

impl Counting {
    fn of(op: Op, is_signed: bool) -> Self {
        let ty = op.operand(0).ty();
        let largest = if ty.integer_width() > Some(32) { i64::MAX } else { i32::MAX.into() };
        let fits = |upper: i64, step: i64| {
            upper >= 0 && step > 0 && upper.checked_add(step).is_some_and(|end| end <= largest)
        };
        match (op.operand(1).constant_int(), op.operand(2).constant_int()) {
            (_, Some(1)) => Self::Plain,
            (Some(upper), Some(step)) if fits(upper, step) => Self::Plain,
            _ if is_signed && ty.is_index() => Self::ByDistance,
            _ => Self::Clamped,
        }
    }
}
