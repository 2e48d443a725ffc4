//! Choices, jumps and variables.
//!
//! Values cross the edges of regions in function variables, not through `OpPhi`. That is the form
//! that GLSL compilers write, and so the one on which SPIRV-Cross is best tried.

use std::collections::HashSet;

use mtlc_ir::{Op, Result, Value};
use rspirv::spirv::{Op as Opcode, SelectionControl, StorageClass};

use super::{Emitter, types::Kind, writer::Id};
use crate::flow::{Choice, Jump, Sequence, Source, Target};

/// A function variable.
#[derive(Clone, Copy)]
pub(super) struct Variable {
    pointer: Id,
    pub ty: Id,
}

impl Emitter {
    /// Emits the body of a kernel or a loop.
    pub(super) fn emit_body(&mut self, owner: Op, body: &Sequence) -> Result {
        self.emit_nodes(&body.nodes)?;
        self.emit_jump(owner, &body.end, None)
    }

    pub(super) fn emit_choice(&mut self, Choice { op, arms, .. }: &Choice) -> Result {
        let (selector, merge) = (self.id_of(*op, op.operand(0))?, self.writer.id());
        let is_switch = op.is("scf.index_switch");
        let is_empty = |arm: &Sequence| {
            arm.nodes.is_empty()
                && arm.end.target == Target::Next
                && arm.end.copies.iter().all(|&copy| self.is_in_place(copy))
        };
        let empty: Vec<bool> = arms.iter().map(is_empty).collect();
        if empty.iter().all(|&is_empty| is_empty) {
            return Ok(());
        }
        let label =
            |&is_empty: &bool| if is_empty && !is_switch { merge } else { self.writer.id() };
        let labels: Vec<Id> = empty.iter().map(label).collect();
        self.writer.statement(Opcode::SelectionMerge, &[merge, SelectionControl::NONE.bits()]);
        if is_switch {
            // The first region is the default.
            let cases = op.ints("cases").into_iter().zip(&labels[1..]);
            let cases = cases.flat_map(|(case, &label)| [case as u32, label]);
            let operands: Vec<Id> = [selector, labels[0]].into_iter().chain(cases).collect();
            self.writer.statement(Opcode::Switch, &operands);
        } else {
            self.writer.statement(Opcode::BranchConditional, &[selector, labels[0], labels[1]]);
        }
        for (arm, label) in arms.iter().zip(labels).filter(|&(_, label)| label != merge) {
            self.writer.begin_block(label);
            self.emit_nodes(&arm.nodes)?;
            self.emit_jump(*op, &arm.end, Some(merge))?;
        }
        self.writer.begin_block(merge);
        Ok(())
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

    /// `next` is the block after the choice whose arm it ends.
    fn emit_jump(&mut self, owner: Op, jump: &Jump, next: Option<Id>) -> Result {
        self.copy(owner, &jump.copies)?;
        let label = match jump.target {
            Target::Next => next,
            Target::Break => self.loops.last().map(|blocks| blocks.merge),
            Target::Continue => self.loops.last().map(|blocks| blocks.continuing),
            Target::Return | Target::Nowhere => None,
        };
        match label {
            Some(label) => self.writer.statement(Opcode::Branch, &[label]),
            None if jump.target == Target::Return => self.writer.statement(Opcode::Return, &[]),
            None => self.writer.statement(Opcode::Unreachable, &[]),
        }
        Ok(())
    }

    /// Assigns all sources to the variables of their values at once.
    pub(super) fn copy(&mut self, owner: Op, copies: &[(Value, Source)]) -> Result {
        let (mut stores, mut overwritten) = (Vec::new(), HashSet::new());
        for &copy in copies {
            let Some(variable) =
                self.variable_of(owner, copy.0)?.filter(|_| !self.is_in_place(copy))
            else {
                continue;
            };
            let mut id = self.source(owner, copy)?;
            if self.number_of(copy.1).is_some_and(|number| overwritten.contains(&number)) {
                id = self.writer.pin(variable.ty, id);
            }
            overwritten.extend(self.number_of(Source::Value(copy.0)));
            stores.push((variable, id));
        }
        stores.into_iter().for_each(|(variable, id)| self.assign(variable, id));
        Ok(())
    }

    fn number_of(&self, source: Source) -> Option<usize> {
        self.variables.numbers.get(&source.value()?).copied()
    }

    fn is_in_place(&self, (value, source): (Value, Source)) -> bool {
        self.number_of(Source::Value(value)) == self.number_of(source)
    }

    /// The variable that holds `value`, if control flow merges it.
    pub(super) fn variable_of(&mut self, user: Op, value: Value) -> Result<Option<Variable>> {
        let Some(number) = self.number_of(Source::Value(value)) else { return Ok(None) };
        if !self.declared.contains_key(&number) {
            let variable = self.variable(Kind::of(user, value.ty())?);
            if !self.variables.names[number].is_empty() {
                self.writer.name(variable.pointer, self.variables.names[number]);
            }
            self.declared.insert(number, variable);
        }
        Ok(Some(self.declared[&number]))
    }

    pub(super) fn variable(&mut self, kind: Kind) -> Variable {
        let ty = self.held_type(kind);
        Variable { pointer: self.writer.variable(StorageClass::Function, ty, None), ty }
    }

    pub(super) fn read(&mut self, variable: Variable) -> Id {
        self.writer.value(Opcode::Load, variable.ty, &[variable.pointer])
    }

    pub(super) fn assign(&mut self, variable: Variable, value: Id) {
        self.writer.statement(Opcode::Store, &[variable.pointer, value]);
    }
}
