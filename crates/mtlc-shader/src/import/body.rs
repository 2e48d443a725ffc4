//! Writes straight-line code and structured branches into a function.

use std::{
    collections::{HashMap, HashSet},
    mem,
};

use mtlc_spirv::program::{Kind, Numeric, Program, block, statement};
use rspirv::{
    dr::{Block, Function, Instruction, Operand},
    spirv::{LoopControl, Op, SelectionControl, Word},
};

const BOOL: Numeric = Numeric { kind: Kind::Bool, width: 1, lanes: 1 };

/// Replaces each instruction of `function` by what `rule` writes, which may be several blocks.
pub(crate) fn rewrite(
    program: &mut Program,
    function: &mut Function,
    mut rule: impl FnMut(&mut Body<'_>, Instruction),
) {
    // The phis that `rule` adds name the right blocks already.
    let code = function.all_inst_iter().filter(|each| each.class.opcode == Op::Phi);
    let old_phis: HashSet<_> = code.map(|phi| phi.result_id).collect();
    let mut last_parts = HashMap::new();
    for block in mem::take(&mut function.blocks) {
        let Some(label) = block.label_id() else { continue };
        let mut body = Body::new(program, label);
        body.is_loop_header = block.instructions.iter().any(|i| i.class.opcode == Op::LoopMerge);
        block.instructions.into_iter().for_each(|instruction| rule(&mut body, instruction));
        last_parts.extend((body.label != label).then_some((label, body.label)));
        function.blocks.extend(body.finish());
    }
    for phi in function.all_inst_iter_mut().filter(|each| each.class.opcode == Op::Phi) {
        if old_phis.contains(&phi.result_id) {
            for label in phi.operands.iter_mut().filter_map(Operand::id_ref_any_mut) {
                *label = *last_parts.get(label).unwrap_or(label);
            }
        }
    }
}

/// A loop that is being written.
pub(super) struct Count {
    pub(super) counter: Word,
    next: Word,
    header: Word,
    latch: Word,
    after: Word,
}

/// The blocks written so far, and the one that is open.
pub(crate) struct Body<'a> {
    pub(crate) program: &'a mut Program,
    /// The block that is being rewritten heads a loop, so it cannot be split.
    pub(super) is_loop_header: bool,
    blocks: Vec<Block>,
    label: Word,
    code: Vec<Instruction>,
    /// The latest `OpLine`, which holds only to the end of its block.
    line: Option<Instruction>,
}

impl<'a> Body<'a> {
    pub(super) fn new(program: &'a mut Program, label: Word) -> Self {
        Self {
            program,
            is_loop_header: false,
            blocks: Vec::new(),
            label,
            code: Vec::new(),
            line: None,
        }
    }

    /// The blocks, of which the open one must have been given its terminator.
    pub(super) fn finish(mut self) -> Vec<Block> {
        self.blocks.push(block(self.label, self.code));
        self.blocks
    }

    pub(crate) fn push(&mut self, instruction: Instruction) {
        if instruction.class.opcode == Op::Line {
            self.line = Some(instruction.clone());
        }
        self.code.push(instruction);
    }

    pub(crate) fn emit_with(&mut self, op: Op, ty: Word, operands: Vec<Operand>) -> Word {
        let result = self.program.new_id(Some(ty));
        self.push(Instruction::new(op, Some(ty), Some(result), operands));
        result
    }

    pub(crate) fn emit(&mut self, op: Op, ty: Word, values: &[Word]) -> Word {
        self.emit_with(op, ty, values.iter().copied().map(Operand::IdRef).collect())
    }

    pub(crate) fn number(&mut self, value: u32) -> Word {
        self.program.constant(Numeric::U32, value.into())
    }

    /// An operation that gives a `u32`.
    pub(super) fn arithmetic(&mut self, op: Op, values: &[Word]) -> Word {
        let ty = self.program.type_id(Numeric::U32);
        self.emit(op, ty, values)
    }

    /// An operation that gives a `bool`.
    pub(super) fn test(&mut self, op: Op, left: Word, right: Word) -> Word {
        let ty = self.program.type_id(BOOL);
        self.emit(op, ty, &[left, right])
    }

    /// Runs `instruction` only if `condition` holds. Otherwise its result is zero.
    pub(super) fn push_if(&mut self, condition: Word, mut instruction: Instruction) {
        let [then, after] = [(); 2].map(|()| self.program.new_id(None));
        let control = SelectionControl::NONE.into();
        self.push(statement(Op::SelectionMerge, [Operand::IdRef(after), control]));
        let before = self.end(Op::BranchConditional, &[condition, then, after], then);
        self.code.extend(self.line.clone());
        let (ty, result) = (instruction.result_type, instruction.result_id);
        let taken = ty.map(|ty| self.program.new_id(Some(ty)));
        instruction.result_id = taken;
        self.push(instruction);
        self.end(Op::Branch, &[after], after);
        if let Some(taken) = taken {
            let zero = self.program.intern(Op::ConstantNull, ty, Vec::new());
            let sources = [taken, then, zero, before].map(Operand::IdRef);
            self.push(Instruction::new(Op::Phi, ty, result, sources.into()));
        }
        self.code.extend(self.line.clone());
    }

    /// Starts a loop from `start` to below `end`.
    pub(super) fn open_count(&mut self, start: Word, end: u32) -> Count {
        let [header, inside, latch, after] = [(); 4].map(|()| self.program.new_id(None));
        let ty = Some(self.program.type_id(Numeric::U32));
        let [counter, next] = [(); 2].map(|()| self.program.new_id(ty));
        let end = self.number(end);
        let before = self.end(Op::Branch, &[header], header);
        let sources = [start, before, next, latch].map(Operand::IdRef);
        self.push(Instruction::new(Op::Phi, ty, Some(counter), sources.into()));
        let goes_on = self.test(Op::ULessThan, counter, end);
        let merge = [Operand::IdRef(after), Operand::IdRef(latch), LoopControl::NONE.into()];
        self.push(statement(Op::LoopMerge, merge));
        self.end(Op::BranchConditional, &[goes_on, inside, after], inside);
        self.code.extend(self.line.clone());
        Count { counter, next, header, latch, after }
    }

    pub(super) fn close_count(&mut self, count: Count, step: u32) {
        self.end(Op::Branch, &[count.latch], count.latch);
        let (ty, step) = (self.program.type_id(Numeric::U32), self.number(step));
        let terms = [count.counter, step].map(Operand::IdRef);
        self.push(Instruction::new(Op::IAdd, Some(ty), Some(count.next), terms.into()));
        self.end(Op::Branch, &[count.header], count.after);
        self.code.extend(self.line.clone());
    }

    /// Closes the open block with a terminator, opens `next`, and returns the closed one's label.
    fn end(&mut self, op: Op, operands: &[Word], next: Word) -> Word {
        self.push(statement(op, operands.iter().copied().map(Operand::IdRef)));
        self.blocks.push(block(self.label, mem::take(&mut self.code)));
        mem::replace(&mut self.label, next)
    }
}
