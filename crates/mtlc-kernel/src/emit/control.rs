//! Structured control flow.
//!
//! Values cross the edges of regions in function variables, not through `OpPhi`. That is the form
//! that GLSL compilers write, and so the one on which SPIRV-Cross is best tried.

use mtlc_ir::{Block, Op, Result, Value, conventions};
use rspirv::spirv::{
    GlslStd450Op as Glsl, LoopControl, Op as Opcode, SelectionControl, StorageClass,
};

use super::{
    Emitter,
    types::{BOOL, Kind, Scalar},
    writer::Id,
};

/// A function variable.
#[derive(Clone, Copy)]
pub(super) struct Variable {
    pointer: Id,
    ty: Id,
}

/// The blocks of a loop that come after its body.
#[derive(Clone, Copy)]
pub(super) struct Loop {
    header: Id,
    continuing: Id,
    merge: Id,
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
    pub(super) fn emit_if(&mut self, op: Op) -> Result<Vec<Id>> {
        let results = self.variables(op, &op.results())?;
        let condition = self.id_of(op, op.operand(0))?;
        let arms: Vec<(Id, Block)> =
            op.blocks().into_iter().map(|block| (self.writer.id(), block)).collect();
        let merge = self.writer.id();
        let otherwise = arms.get(1).map_or(merge, |&(label, _)| label);
        self.writer.statement(Opcode::SelectionMerge, &[merge, SelectionControl::NONE.bits()]);
        self.writer.statement(Opcode::BranchConditional, &[condition, arms[0].0, otherwise]);
        self.emit_arms(&arms, merge, &results)
    }

    /// Ends the thread unless the condition holds.
    pub(super) fn emit_assertion(&mut self, op: Op) -> Result {
        let (condition, [failed, merge]) =
            (self.id_of(op, op.operand(0))?, [(); 2].map(|()| self.writer.id()));
        self.writer.statement(Opcode::SelectionMerge, &[merge, SelectionControl::NONE.bits()]);
        self.writer.statement(Opcode::BranchConditional, &[condition, merge, failed]);
        self.writer.begin_block(failed);
        self.writer.statement(Opcode::Return, &[]);
        self.writer.begin_block(merge);
        Ok(())
    }

    pub(super) fn emit_switch(&mut self, op: Op) -> Result<Vec<Id>> {
        let results = self.variables(op, &op.results())?;
        // The first region is the default.
        let arms: Vec<(Id, Block)> =
            op.blocks().into_iter().map(|block| (self.writer.id(), block)).collect();
        let merge = self.writer.id();
        let mut operands = vec![self.id_of(op, op.operand(0))?, arms[0].0];
        let cases = op.ints("cases");
        operands.extend(
            cases.iter().zip(&arms[1..]).flat_map(|(&case, &(label, _))| [case as u32, label]),
        );
        self.writer.statement(Opcode::SelectionMerge, &[merge, SelectionControl::NONE.bits()]);
        self.writer.statement(Opcode::Switch, &operands);
        self.emit_arms(&arms, merge, &results)
    }

    pub(super) fn emit_for(&mut self, op: Op) -> Result<Vec<Id>> {
        let (body, operands) = (op.body(), self.operands(op)?);
        let is_signed = !op.has_attr("unsignedCmp");
        let narrow = Kind::of(op, op.operand(0).ty())?;
        let kind = narrow.with_scalar(Scalar::Integer(narrow.width())).held();
        let [lower, upper] =
            [0, 1].map(|bound| self.resize(operands[bound], narrow, kind, is_signed));
        let step = self.resize(operands[2], narrow, kind, false);
        let counting = Counting::of(op, is_signed);
        let limit = if counting == Counting::ByDistance {
            let end = self.call(Glsl::SMax, kind, &[lower, upper]);
            self.compute(Opcode::ISub, kind, &[end, lower])
        } else {
            upper
        };
        let carried = self.variables(op, &op.results())?;
        let counter = self.variable(kind);
        self.assign(&carried, &operands[3..]);
        self.assign(&[counter], &[lower]);

        let unrolls = op.has_attr(conventions::UNROLL);
        let blocks = self.begin_loop(if unrolls { LoopControl::UNROLL } else { LoopControl::NONE });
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
        self.leave_unless(blocks, goes_on);

        let current = self.read(counter);
        let current = self.resize(current, kind, narrow, false);
        self.values.insert(body.argument(0), current);
        self.receive(&body.arguments()[1..], &carried);
        let yielded = self.emit_block(body)?;
        self.assign(&carried, &yielded);

        self.end_loop(blocks, |emitter| {
            let current = emitter.read(counter);
            let mut step = step;
            if counting == Counting::Clamped {
                let left = emitter.compute(Opcode::ISub, kind, &[upper, current]);
                step = emitter.call(Glsl::UMin, kind, &[step, left]);
            }
            let next = emitter.compute(Opcode::IAdd, kind, &[current, step]);
            emitter.assign(&[counter], &[next]);
        });
        Ok(self.read_all(&carried))
    }

    pub(super) fn emit_while(&mut self, op: Op) -> Result<Vec<Id>> {
        let [before, after] = op.blocks()[..] else { return Err(super::refuse(op)) };
        let carried = self.variables(op, &op.operands())?;
        let results = self.variables(op, &op.results())?;
        let initial = self.operands(op)?;
        self.assign(&carried, &initial);

        let blocks = self.begin_loop(LoopControl::NONE);
        self.receive(&before.arguments(), &carried);
        let passed = self.emit_block(before)?;
        let ty = self.held_type(BOOL);
        let goes_on = self.writer.pin(ty, passed[0]);
        self.assign(&results, &passed[1..]);
        self.leave_unless(blocks, goes_on);

        self.receive(&after.arguments(), &results);
        let yielded = self.emit_block(after)?;
        self.assign(&carried, &yielded);
        self.end_loop(blocks, |_| {});
        Ok(self.read_all(&results))
    }

    /// Starts a loop, and the first block of its body.
    pub(super) fn begin_loop(&mut self, control: LoopControl) -> Loop {
        let [header, first, continuing, merge] = [(); 4].map(|()| self.writer.id());
        self.writer.statement(Opcode::Branch, &[header]);
        self.writer.begin_block(header);
        self.writer.statement(Opcode::LoopMerge, &[merge, continuing, control.bits()]);
        self.writer.statement(Opcode::Branch, &[first]);
        self.writer.begin_block(first);
        Loop { header, continuing, merge }
    }

    pub(super) fn leave_unless(&mut self, blocks: Loop, condition: Id) {
        let next = self.writer.id();
        self.writer.statement(Opcode::BranchConditional, &[condition, next, blocks.merge]);
        self.writer.begin_block(next);
    }

    /// Ends a loop's body. `advance` fills the block that leads to the next iteration.
    pub(super) fn end_loop(&mut self, blocks: Loop, advance: impl FnOnce(&mut Self)) {
        self.writer.statement(Opcode::Branch, &[blocks.continuing]);
        self.writer.begin_block(blocks.continuing);
        advance(self);
        self.writer.statement(Opcode::Branch, &[blocks.header]);
        self.writer.begin_block(blocks.merge);
    }

    pub(super) fn variable(&mut self, kind: Kind) -> Variable {
        let ty = self.held_type(kind);
        Variable { pointer: self.writer.variable(StorageClass::Function, ty, None), ty }
    }

    pub(super) fn read(&mut self, variable: Variable) -> Id {
        self.writer.value(Opcode::Load, variable.ty, &[variable.pointer])
    }

    pub(super) fn assign(&mut self, variables: &[Variable], values: &[Id]) {
        for (variable, &value) in variables.iter().zip(values) {
            self.writer.statement(Opcode::Store, &[variable.pointer, value]);
        }
    }

    fn variables(&mut self, user: Op, values: &[Value]) -> Result<Vec<Variable>> {
        values.iter().map(|value| Ok(self.variable(Kind::of(user, value.ty())?))).collect()
    }

    fn read_all(&mut self, variables: &[Variable]) -> Vec<Id> {
        variables.iter().map(|&variable| self.read(variable)).collect()
    }

    /// Gives the arguments of a loop's block the present values of `variables`.
    fn receive(&mut self, arguments: &[Value], variables: &[Variable]) {
        for (&argument, &variable) in arguments.iter().zip(variables) {
            let mut value = self.read(variable);
            // The variables are assigned one by one, and a later one may need an earlier's old value.
            // SPIRV-Cross cannot copy a matrix, and schedules never swap any.
            if variables.len() > 1 && super::types::matrix_of(argument.ty()).is_none() {
                value = self.writer.pin(variable.ty, value);
            }
            self.values.insert(argument, value);
        }
    }

    fn emit_arms(
        &mut self,
        arms: &[(Id, Block)],
        merge: Id,
        results: &[Variable],
    ) -> Result<Vec<Id>> {
        for &(label, block) in arms {
            self.writer.begin_block(label);
            let yielded = self.emit_block(block)?;
            self.assign(results, &yielded);
            self.writer.statement(Opcode::Branch, &[merge]);
        }
        self.writer.begin_block(merge);
        Ok(self.read_all(results))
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
