//! Replaces single instructions by short sequences.

use std::mem;

use rspirv::{
    dr::{Instruction, Operand},
    spirv::{Op, Word},
};

use crate::{
    Error,
    program::{Kind, Numeric, Program},
};

/// Collects the instructions that replace one.
pub struct Rewriter<'a> {
    pub program: &'a mut Program,
    emitted: Vec<Instruction>,
}

/// Shows `rule` each instruction that has a result. If it emits any, they replace that instruction,
/// and the last of them defines its result.
pub fn rewrite(
    program: &mut Program,
    mut rule: impl FnMut(&mut Rewriter, &Instruction) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut outcome = Ok(());
    replace(program, |rewriter, instruction| {
        if instruction.result_type.is_some() && outcome.is_ok() {
            outcome = rule(rewriter, &instruction);
        }
        match rewriter.emitted.last_mut() {
            Some(last) => last.result_id = instruction.result_id,
            None => rewriter.keep(instruction),
        }
    });
    outcome
}

/// Replaces each instruction by those that `rule` emits or keeps.
pub fn replace(program: &mut Program, mut rule: impl FnMut(&mut Rewriter, Instruction)) {
    let mut functions = mem::take(&mut program.module.functions);
    let mut rewriter = Rewriter { program, emitted: Vec::new() };
    for block in functions.iter_mut().flat_map(|function| &mut function.blocks) {
        for instruction in mem::take(&mut block.instructions) {
            rule(&mut rewriter, instruction);
            block.instructions.append(&mut rewriter.emitted);
        }
    }
    program.module.functions = functions;
}

/// Starts the kernel with what `write` emits.
pub fn prepend(program: &mut Program, write: impl FnOnce(&mut Rewriter)) {
    let mut rewriter = Rewriter { program, emitted: Vec::new() };
    write(&mut rewriter);
    let code = rewriter.emitted;
    program.prepend(code);
}

impl Rewriter<'_> {
    pub fn keep(&mut self, instruction: Instruction) {
        self.emitted.push(instruction);
    }

    /// The result type of `instruction`, if that is a scalar or vector.
    pub fn result(&self, instruction: &Instruction) -> Option<Numeric> {
        self.program.numeric(instruction.result_type?)
    }

    /// The type of a value that validation has shown to be a scalar or vector.
    pub fn type_of(&self, value: Word) -> Numeric {
        self.program.numeric_of(value).expect("the operand is a scalar or vector")
    }

    pub fn push(&mut self, op: Op, ty: Word, operands: Vec<Operand>) -> Word {
        let result = self.program.new_id(Some(ty));
        self.emitted.push(Instruction::new(op, Some(ty), Some(result), operands));
        result
    }

    pub fn emit_with(&mut self, op: Op, ty: Numeric, operands: Vec<Operand>) -> Word {
        let ty = self.program.type_id(ty);
        self.push(op, ty, operands)
    }

    pub fn emit(&mut self, op: Op, ty: Numeric, values: &[Word]) -> Word {
        self.emit_with(op, ty, values.iter().copied().map(Operand::IdRef).collect())
    }

    pub fn extract(&mut self, ty: Numeric, composite: Word, index: u32) -> Word {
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
}
