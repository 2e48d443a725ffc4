//! Replaces instructions by straight-line code, or by structured branches and loops.

use std::{collections::HashMap, mem};

use rspirv::{
    dr::{Block, Function, Instruction, Operand},
    spirv::{BuiltIn, LoopControl, Op, SelectionControl, Word},
};

use crate::program::{Kind, Numeric, Program, block, replace_ids, statement};

/// The blocks written so far, and the one that is open.
pub struct Rewriter<'a> {
    pub program: &'a mut Program,
    /// The block that is being rewritten heads a loop, so it cannot be split.
    pub is_loop_header: bool,
    blocks: Vec<Block>,
    label: Word,
    code: Vec<Instruction>,
    /// The latest `OpLine`, which holds only to the end of its block.
    line: Option<Instruction>,
}

/// A loop that is being written.
pub struct Count {
    pub counter: Word,
    next: Word,
    header: Word,
    latch: Word,
    after: Word,
}

/// The type of a result: its id, or a [`Numeric`] that is declared if need be.
pub trait Type {
    fn id(self, program: &mut Program) -> Word;
}

impl Type for Word {
    fn id(self, _: &mut Program) -> Word {
        self
    }
}

impl Type for Numeric {
    fn id(self, program: &mut Program) -> Word {
        program.type_id(self)
    }
}

/// Shows `rule` each instruction that has a result. If it emits any, without a branch, they replace
/// that instruction, and the last of them defines its result.
pub fn rewrite(program: &mut Program, mut rule: impl FnMut(&mut Rewriter, &Instruction)) {
    replace(program, |rewriter, instruction| {
        let start = rewriter.code.len();
        if instruction.result_type.is_some() {
            rule(rewriter, &instruction);
        }
        match rewriter.code[start..].last_mut() {
            Some(last) => last.result_id = instruction.result_id,
            None => rewriter.keep(instruction),
        }
    });
}

/// Replaces each instruction by what `rule` emits or keeps, which may be several blocks.
pub fn replace(program: &mut Program, mut rule: impl FnMut(&mut Rewriter, Instruction)) {
    program.edit_functions(|program, function| replace_in(program, function, &mut rule));
}

/// [`replace`] for a function that [`Program::edit_functions`] lends.
pub fn replace_in(
    program: &mut Program,
    function: &mut Function,
    mut rule: impl FnMut(&mut Rewriter, Instruction),
) {
    let first_new = program.module.header.as_ref().map(|header| header.bound);
    let mut last_parts = HashMap::new();
    for block in mem::take(&mut function.blocks) {
        let Some(label) = block.label_id() else { continue };
        let mut body = Rewriter::new(program, label);
        body.code.reserve(block.instructions.len());
        body.is_loop_header = block.instructions.iter().any(|i| i.class.opcode == Op::LoopMerge);
        block.instructions.into_iter().for_each(|instruction| rule(&mut body, instruction));
        last_parts.extend((body.label != label).then_some((label, body.label)));
        function.blocks.extend(body.finish());
    }
    // The phis of new blocks name the right predecessors already.
    for block in function.blocks.iter_mut().filter(|block| block.label_id() < first_new) {
        let phis = block.instructions.iter_mut().filter(|each| each.class.opcode == Op::Phi);
        phis.for_each(|phi| replace_ids(phi, &last_parts));
    }
}

/// Starts the kernel with what `write` emits, which has no branch.
pub fn prepend(program: &mut Program, write: impl FnOnce(&mut Rewriter)) {
    let mut rewriter = Rewriter::new(program, 0);
    write(&mut rewriter);
    rewriter.program.prepend(rewriter.code);
}

impl<'a> Rewriter<'a> {
    pub fn new(program: &'a mut Program, label: Word) -> Self {
        let (blocks, code) = Default::default();
        Self { program, is_loop_header: false, blocks, label, code, line: None }
    }

    /// The blocks, of which the open one must have been given its terminator.
    pub fn finish(mut self) -> Vec<Block> {
        self.blocks.push(block(self.label, self.code));
        self.blocks
    }

    pub fn keep(&mut self, instruction: Instruction) {
        if instruction.class.opcode == Op::Line {
            self.line = Some(instruction.clone());
        }
        self.code.push(instruction);
    }

    /// The latest `OpLine` of this block.
    pub fn line(&self) -> Option<&Instruction> {
        self.line.as_ref()
    }

    /// The result type of `instruction`, if that is a scalar or vector.
    pub fn result(&self, instruction: &Instruction) -> Option<Numeric> {
        self.program.numeric(instruction.result_type?)
    }

    /// The type of a value that validation has shown to be a scalar or vector.
    pub fn type_of(&self, value: Word) -> Numeric {
        self.program.numeric_of(value).expect("the operand is a scalar or vector")
    }

    pub fn number(&mut self, value: u32) -> Word {
        self.program.constant(Numeric::U32, value.into())
    }

    pub fn emit_with(&mut self, op: Op, ty: impl Type, operands: Vec<Operand>) -> Word {
        let ty = Some(ty.id(self.program));
        let result = self.program.new_id(ty);
        self.code.push(Instruction::new(op, ty, Some(result), operands));
        result
    }

    pub fn emit(&mut self, op: Op, ty: impl Type, values: &[Word]) -> Word {
        self.emit_with(op, ty, values.iter().copied().map(Operand::IdRef).collect())
    }

    pub fn extract(&mut self, ty: impl Type, composite: Word, index: u32) -> Word {
        self.emit_with(Op::CompositeExtract, ty, vec![Operand::IdRef(composite), index.into()])
    }

    /// The bits of `value` as another kind of number.
    pub fn cast(&mut self, value: Word, kind: Kind) -> Word {
        let ty = self.type_of(value);
        if ty.kind == kind { value } else { self.emit(Op::Bitcast, ty.with_kind(kind), &[value]) }
    }

    /// `value` as an unsigned integer of `width` bits.
    pub fn resize(&mut self, value: Word, width: u32, is_signed: bool) -> Word {
        let ty = self.type_of(value);
        if ty.width == width {
            return self.cast(value, Kind::Unsigned);
        }
        let op = if is_signed { Op::SConvert } else { Op::UConvert };
        self.emit(op, ty.with_kind(Kind::Unsigned).with_width(width), &[value])
    }

    /// Reads a built-in as unsigned words, whether or not the module had it.
    pub fn builtin(&mut self, builtin: BuiltIn, lanes: u32) -> Word {
        let variable = self.program.input(builtin, lanes);
        self.program.add_to_interface(variable);
        let ty = self.program.pointee(variable).expect("a variable is a pointer");
        let value = self.emit(Op::Load, ty, &[variable]);
        self.cast(value, Kind::Unsigned)
    }

    /// Runs `instruction` only if `condition` holds. Otherwise its result is zero.
    pub fn push_if(&mut self, condition: Word, mut instruction: Instruction) {
        let [then, after] = [(); 2].map(|()| self.program.new_id(None));
        let control = SelectionControl::NONE.into();
        self.keep(statement(Op::SelectionMerge, [Operand::IdRef(after), control]));
        let before = self.end(Op::BranchConditional, &[condition, then, after], then);
        self.code.extend(self.line.clone());
        let (ty, result) = (instruction.result_type, instruction.result_id);
        let taken = ty.map(|ty| self.program.new_id(Some(ty)));
        instruction.result_id = taken;
        self.keep(instruction);
        self.end(Op::Branch, &[after], after);
        if let Some(taken) = taken {
            let zero = self.program.intern(Op::ConstantNull, ty, Vec::new());
            let sources = [taken, then, zero, before].map(Operand::IdRef);
            self.keep(Instruction::new(Op::Phi, ty, result, sources.into()));
        }
        self.code.extend(self.line.clone());
    }

    /// Starts a loop from `start` to below `end`.
    pub fn open_count(&mut self, start: Word, end: u32) -> Count {
        let [header, inside, latch, after] = [(); 4].map(|()| self.program.new_id(None));
        let ty = Some(self.program.type_id(Numeric::U32));
        let [counter, next] = [(); 2].map(|()| self.program.new_id(ty));
        let end = self.number(end);
        let before = self.end(Op::Branch, &[header], header);
        let sources = [start, before, next, latch].map(Operand::IdRef);
        self.keep(Instruction::new(Op::Phi, ty, Some(counter), sources.into()));
        let goes_on = self.emit(Op::ULessThan, Numeric::BOOL, &[counter, end]);
        let merge = [Operand::IdRef(after), Operand::IdRef(latch), LoopControl::NONE.into()];
        self.keep(statement(Op::LoopMerge, merge));
        self.end(Op::BranchConditional, &[goes_on, inside, after], inside);
        self.code.extend(self.line.clone());
        Count { counter, next, header, latch, after }
    }

    pub fn close_count(&mut self, count: Count, step: u32) {
        self.end(Op::Branch, &[count.latch], count.latch);
        let (ty, step) = (self.program.type_id(Numeric::U32), self.number(step));
        let terms = [count.counter, step].map(Operand::IdRef);
        self.keep(Instruction::new(Op::IAdd, Some(ty), Some(count.next), terms.into()));
        self.end(Op::Branch, &[count.header], count.after);
        self.code.extend(self.line.clone());
    }

    /// Closes the open block with a terminator, opens `next`, and returns the closed one's label.
    fn end(&mut self, op: Op, operands: &[Word], next: Word) -> Word {
        self.end_with(statement(op, operands.iter().copied().map(Operand::IdRef)), next)
    }

    /// Likewise with any terminator.
    pub fn end_with(&mut self, terminator: Instruction, next: Word) -> Word {
        self.keep(terminator);
        self.blocks.push(block(self.label, mem::take(&mut self.code)));
        mem::replace(&mut self.label, next)
    }
}
