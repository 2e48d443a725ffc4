//! A parsed module, with the look-ups and edits that its users share.

mod additions;
mod annotations;
mod instructions;
mod numeric;

use std::{collections::HashMap, mem};

use mtlc_support::Position;
use rspirv::{
    dr::{self, Instruction, Operand},
    spirv::{BuiltIn, Decoration, Op, StorageClass, Word},
};

pub use self::{
    instructions::{
        block, copy_as, id, ids, is_atomic, is_chain, rename_predecessor, replace_ids, statement,
    },
    numeric::{Kind, Numeric, scalar_constant, sign_extend, zero_extend},
};
use crate::{Error, load::load};

/// A module without its non-semantic instructions.
#[derive(Clone, Debug)]
pub struct Program {
    pub module: dr::Module,
    /// The type of each value.
    types: HashMap<Word, Word>,
    /// The place of each id in `types_global_values`.
    globals: HashMap<Word, usize>,
    /// Every `OpConstant`, and what else [`Self::intern`] has found. Edits may have outdated an entry.
    interned: HashMap<(Op, Option<Word>, Vec<Operand>), Word>,
}

impl Program {
    /// Parses words that SPIRV-Tools has found well-formed, and drops their `OpLine`s.
    pub fn parse(words: &[u32]) -> Result<Self, Error> {
        Ok(Self::new(load(words, false)?))
    }

    /// Keeps the `OpLine`s. They stand in blocks, after the phis and variables.
    pub fn parse_with_lines(words: &[u32]) -> Result<Self, Error> {
        Ok(Self::new(load(words, true)?))
    }

    fn new(module: dr::Module) -> Self {
        let (types, globals, interned) = Default::default();
        let mut program = Self { module, types, globals, interned };
        program.index();
        program
    }

    /// To be called after changing the types of values.
    pub fn index(&mut self) {
        let values = self.module.all_inst_iter();
        self.types = values.filter_map(|i| Some((i.result_id?, i.result_type?))).collect();
        self.index_globals();
    }

    /// The place that `instruction` names, if it is an `OpLine`.
    pub fn source_line(&self, instruction: &Instruction) -> Option<Position> {
        let (Op::Line, [file, line, column]) = (instruction.class.opcode, &*instruction.operands)
        else {
            return None;
        };
        let mut strings = self.module.debug_string_source.iter();
        let file = strings.find(|string| string.result_id == file.id_ref_any())?;
        Some(Position {
            file: file.operands[0].unwrap_literal_string().to_owned(),
            line: line.unwrap_literal_bit32(),
            column: column.unwrap_literal_bit32().max(1),
        })
    }

    /// The first place where the code has an instruction that is `wanted`.
    pub fn line_of(&self, wanted: impl Fn(&Instruction) -> bool) -> Option<Position> {
        self.module.functions.iter().find_map(|function| {
            let mut line = None;
            function.all_inst_iter().find_map(|instruction| {
                line = Some(instruction).filter(|each| each.class.opcode == Op::Line).or(line);
                self.source_line(line.filter(|_| wanted(instruction))?)
            })
        })
    }

    /// To be called after removing or reordering global instructions.
    pub fn index_globals(&mut self) {
        let globals = self.module.types_global_values.iter().enumerate();
        self.globals = globals.filter_map(|(i, global)| Some((global.result_id?, i))).collect();
        // Of equal constants, the first comes last here, and stays.
        let globals = self.module.types_global_values.iter().rev();
        let constants = globals.filter(|global| global.class.opcode == Op::Constant);
        self.interned = constants
            .filter_map(|it| {
                Some(((Op::Constant, it.result_type, it.operands.clone()), it.result_id?))
            })
            .collect();
    }

    pub fn only_entry_point(&mut self) -> Result<&mut Instruction, Error> {
        match self.module.entry_points.as_mut_slice() {
            [entry_point] => Ok(entry_point),
            all => Err(Error::Bug(format!("a kernel's module has {} entry points", all.len()))),
        }
    }

    /// The instructions inside all functions.
    pub fn code(&self) -> impl Iterator<Item = &Instruction> {
        self.module.functions.iter().flat_map(|f| &f.blocks).flat_map(|block| &block.instructions)
    }

    /// Lends `edit` each function, and the program without its functions.
    pub fn edit_functions(&mut self, mut edit: impl FnMut(&mut Self, &mut dr::Function)) {
        let mut functions = mem::take(&mut self.module.functions);
        functions.iter_mut().for_each(|function| edit(self, function));
        self.module.functions = functions;
    }

    pub fn edit_blocks(&mut self, mut edit: impl FnMut(&mut Self, &mut dr::Block)) {
        self.edit_functions(|program, f| f.blocks.iter_mut().for_each(|it| edit(program, it)));
    }

    /// The instructions at module scope that are `op`.
    pub fn globals(&self, op: Op) -> impl Iterator<Item = &Instruction> {
        self.module.types_global_values.iter().filter(move |global| global.class.opcode == op)
    }

    /// The type, constant or variable that `id` is at module scope.
    pub fn global(&self, id: Word) -> Option<&Instruction> {
        self.globals.get(&id).map(|&index| &self.module.types_global_values[index])
    }

    /// The variables at module scope.
    pub fn variables(&self) -> impl Iterator<Item = (Word, StorageClass)> {
        self.globals(Op::Variable)
            .filter_map(|it| Some((it.result_id?, it.operands[0].unwrap_storage_class())))
    }

    /// The variables that are storage or uniform buffers.
    pub fn buffers(&self) -> impl Iterator<Item = Word> {
        self.variables()
            .filter(|(_, class)| {
                matches!(class, StorageClass::StorageBuffer | StorageClass::Uniform)
            })
            .map(|(variable, _)| variable)
    }

    /// Before SPIR-V 1.3 a storage buffer was `Uniform` too, with a `BufferBlock` type.
    pub fn is_uniform(&self, buffer: Word) -> bool {
        let is_block = |ty| self.decoration(ty, Decoration::Block).is_some();
        self.class_of(buffer) == Some(StorageClass::Uniform)
            && self.pointee(buffer).is_some_and(is_block)
    }

    /// The variables that are `builtin`.
    pub fn builtins(&self, builtin: BuiltIn) -> impl Iterator<Item = Word> {
        let variables = self.variables().map(|(variable, _)| variable);
        variables
            .filter(move |&it| self.decoration(it, Decoration::BuiltIn) == Some(&[builtin.into()]))
    }

    pub fn type_of(&self, value: Word) -> Option<Word> {
        self.types.get(&value).copied()
    }

    /// The type that the value `pointer` points to.
    pub fn pointee(&self, pointer: Word) -> Option<Word> {
        let ty = self.global(self.type_of(pointer)?)?;
        (ty.class.opcode == Op::TypePointer).then(|| id(ty, 1))
    }

    /// The kind of memory that the value `pointer` points to.
    pub fn class_of(&self, pointer: Word) -> Option<StorageClass> {
        match self.global(self.type_of(pointer)?)?.operands.first()? {
            Operand::StorageClass(class) => Some(*class),
            _ => None,
        }
    }

    pub fn numeric(&self, ty: Word) -> Option<Numeric> {
        let ty = self.global(ty)?;
        let scalar = |kind, width| Some(Numeric { kind, width, lanes: 1 });
        match (ty.class.opcode, ty.operands.as_slice()) {
            (Op::TypeBool, _) => scalar(Kind::Bool, 1),
            (Op::TypeInt, &[Operand::LiteralBit32(width), Operand::LiteralBit32(signed)]) => {
                scalar(if signed == 0 { Kind::Unsigned } else { Kind::Signed }, width)
            }
            (Op::TypeFloat, &[Operand::LiteralBit32(width)]) => scalar(Kind::Float, width),
            (Op::TypeVector, &[Operand::IdRef(element), Operand::LiteralBit32(lanes)]) => {
                // Going no deeper keeps this finite on a module that is not yet valid.
                let is_vector = self.global(element)?.class.opcode == Op::TypeVector;
                if is_vector { None } else { Some(self.numeric(element)?.with_lanes(lanes)) }
            }
            _ => None,
        }
    }

    pub fn numeric_of(&self, value: Word) -> Option<Numeric> {
        self.numeric(self.type_of(value)?)
    }

    pub fn has_half(&self) -> bool {
        self.globals(Op::TypeFloat).any(|ty| ty.operands[0] == 16u32.into())
    }

    /// The bits of a scalar constant, or the default of a specialization constant.
    pub fn bits(&self, constant: Word) -> Option<u64> {
        let constant = self.global(constant)?;
        match (constant.class.opcode, constant.operands.first()) {
            (Op::Constant | Op::SpecConstant, Some(&Operand::LiteralBit32(n))) => Some(n.into()),
            (Op::Constant | Op::SpecConstant, Some(&Operand::LiteralBit64(n))) => Some(n),
            (Op::ConstantTrue | Op::SpecConstantTrue, _) => Some(1),
            (Op::ConstantFalse | Op::SpecConstantFalse, _) => Some(0),
            (Op::ConstantNull, _) => {
                self.numeric(constant.result_type?).filter(|ty| ty.lanes == 1).map(|_| 0)
            }
            _ => None,
        }
    }
}
