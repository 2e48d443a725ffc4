//! A parsed module, with the look-ups and edits that its users share.

use std::{collections::HashMap, mem};

use mtlc_support::Position;
use rspirv::{
    dr::{self, Instruction, Operand},
    spirv::{BuiltIn, Capability, Decoration, Op, StorageClass, Word},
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

/// A scalar or vector type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Numeric {
    pub kind: Kind,
    pub width: u32,
    pub lanes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bool,
    Unsigned,
    Signed,
    /// IEEE 754; other encodings are not `Numeric`.
    Float,
}

impl Numeric {
    pub const U32: Self = Self { kind: Kind::Unsigned, width: 32, lanes: 1 };
    pub const BOOL: Self = Self { kind: Kind::Bool, width: 1, lanes: 1 };

    pub fn with_kind(self, kind: Kind) -> Self {
        Self { kind, width: if kind == Kind::Bool { 1 } else { self.width }, ..self }
    }

    pub const fn with_width(self, width: u32) -> Self {
        Self { width, ..self }
    }

    pub const fn with_lanes(self, lanes: u32) -> Self {
        Self { lanes, ..self }
    }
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

    /// The operands of `target`'s `decoration`.
    pub fn decoration(&self, target: Word, decoration: Decoration) -> Option<&[Operand]> {
        let head = [Operand::IdRef(target), Operand::Decoration(decoration)];
        self.module.annotations.iter().find_map(|a| a.operands.strip_prefix(&head))
    }

    /// The number that `decoration` gives `target`.
    pub fn number(&self, target: Word, decoration: Decoration) -> Option<u32> {
        self.decoration(target, decoration)?.first().map(Operand::unwrap_literal_bit32)
    }

    /// The operands of `decoration` on a member of the struct `ty`.
    pub fn member_decoration(
        &self,
        ty: Word,
        member: u32,
        decoration: Decoration,
    ) -> Option<&[Operand]> {
        let head = [Operand::IdRef(ty), member.into(), decoration.into()];
        self.module.annotations.iter().find_map(|a| a.operands.strip_prefix(&head))
    }

    /// The number that `decoration` gives a member of the struct `ty`.
    pub fn member_number(&self, ty: Word, member: u32, decoration: Decoration) -> Option<u32> {
        self.member_decoration(ty, member, decoration)?.first().map(Operand::unwrap_literal_bit32)
    }

    /// Whether a member of the struct `ty` is one or more row-major matrices.
    pub fn is_row_major(&self, ty: Word, member: u32) -> bool {
        let has = |decoration| self.member_decoration(ty, member, decoration).is_some();
        has(Decoration::RowMajor) && has(Decoration::MatrixStride)
    }

    pub fn decorate(&mut self, target: Word, decoration: Decoration, number: Option<u32>) {
        let head = [Operand::IdRef(target), decoration.into()].into_iter();
        self.module.annotations.push(statement(Op::Decorate, head.chain(number.map(Into::into))));
    }

    /// Removes `decorations` from every id and member.
    pub fn remove_decorations(&mut self, decorations: &[Decoration]) {
        let is_listed =
            |o: &Operand| matches!(o, Operand::Decoration(d) if decorations.contains(d));
        self.module.annotations.retain(|annotation| !annotation.operands.iter().any(is_listed));
    }

    pub fn name(&self, target: Word) -> Option<&str> {
        self.module.debug_names.iter().find_map(|name| match name.operands.as_slice() {
            [Operand::IdRef(id), Operand::LiteralString(name)] if *id == target => Some(&**name),
            _ => None,
        })
    }

    pub fn set_name(&mut self, target: Word, name: &str) {
        self.module.debug_names.push(statement(Op::Name, [Operand::IdRef(target), name.into()]));
    }

    /// Places and names a member of the struct `ty`.
    pub fn describe_member(&mut self, ty: Word, member: u32, offset: u32, name: &str) {
        let head = || [Operand::IdRef(ty), member.into()].into_iter();
        let offset = [Decoration::Offset.into(), offset.into()];
        self.module.annotations.push(statement(Op::MemberDecorate, head().chain(offset)));
        self.module.debug_names.push(statement(Op::MemberName, head().chain([name.into()])));
    }

    /// Declares a capability, and the extension that brings it.
    pub fn require(&mut self, capability: Capability, extension: Option<&str>) {
        let add = |list: &mut Vec<Instruction>, new| {
            list.extend(Some(new).filter(|it| !list.contains(it)))
        };
        add(&mut self.module.capabilities, statement(Op::Capability, [capability.into()]));
        if let Some(extension) = extension {
            add(&mut self.module.extensions, statement(Op::Extension, [extension.into()]));
        }
    }

    /// Finds or imports a set of extended instructions.
    pub fn import(&mut self, set: &str) -> Word {
        let mut imports = self.module.ext_inst_imports.iter();
        let found = imports.find(|import| import.operands[0].unwrap_literal_string() == set);
        found.and_then(|import| import.result_id).unwrap_or_else(|| {
            let id = self.new_id(None);
            let import = Instruction::new(Op::ExtInstImport, None, Some(id), vec![set.into()]);
            self.module.ext_inst_imports.push(import);
            id
        })
    }

    /// The name of a file, for an `OpLine`.
    pub fn add_string(&mut self, text: &str) -> Word {
        let id = self.new_id(None);
        let string = Instruction::new(Op::String, None, Some(id), vec![text.into()]);
        self.module.debug_string_source.push(string);
        id
    }

    /// An unused id, for a value of type `ty` or for a type.
    pub fn new_id(&mut self, ty: Option<Word>) -> Word {
        let header = self.module.header.as_mut().expect("a parsed module has a header");
        let id = header.bound;
        header.bound += 1;
        self.types.extend(ty.map(|ty| (id, ty)));
        id
    }

    /// Finds or adds a type or constant.
    pub fn intern(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        let key = (op, ty, operands);
        let is_it = |global: &&Instruction| {
            global.class.opcode == op && global.result_type == ty && global.operands == key.2
        };
        let known = self.interned.get(&key).and_then(|&known| self.global(known)).filter(is_it);
        let search = || self.module.types_global_values.iter().find(is_it);
        let found = if op == Op::Constant { known } else { known.or_else(search) };
        let found = found.and_then(|global| global.result_id);
        let found = found.unwrap_or_else(|| self.add_global(op, ty, key.2.clone()));
        self.interned.insert(key, found);
        found
    }

    pub fn pointer_type(&mut self, class: StorageClass, pointee: Word) -> Word {
        self.intern(Op::TypePointer, None, vec![class.into(), Operand::IdRef(pointee)])
    }

    pub fn add_variable(&mut self, class: StorageClass, pointee: Word) -> Word {
        let ty = self.pointer_type(class, pointee);
        self.add_global(Op::Variable, Some(ty), vec![class.into()])
    }

    /// Finds the variable that is `builtin`, or declares one of so many unsigned words.
    pub fn input(&mut self, builtin: BuiltIn, lanes: u32) -> Word {
        let declared = self.builtins(builtin).next();
        declared.unwrap_or_else(|| {
            let ty = self.type_id(Numeric::U32.with_lanes(lanes));
            let variable = self.add_variable(StorageClass::Input, ty);
            let operands = [Operand::IdRef(variable), Decoration::BuiltIn.into(), builtin.into()];
            self.module.annotations.push(statement(Op::Decorate, operands));
            variable
        })
    }

    /// Gives `instruction` a new result, and returns the copy of that which defines the old one.
    pub fn copy_result(&mut self, instruction: &mut Instruction) -> Instruction {
        let new = self.new_id(instruction.result_type);
        Instruction { result_id: instruction.result_id.replace(new), ..copy_as(instruction, new) }
    }

    /// A variable of each thread, with a name that is unique in the MSL.
    pub fn add_private(&mut self, ty: Numeric, hint: &str) -> Word {
        let ty = self.type_id(ty);
        let variable = self.add_variable(StorageClass::Private, ty);
        self.set_name(variable, &format!("{hint}_{variable}"));
        self.add_to_interface(variable);
        variable
    }

    /// Lists `variable` in the only entry point. SPIRV-Cross overlooks one that should be there.
    pub fn add_to_interface(&mut self, variable: Word) {
        let interface = &mut self.module.entry_points[0].operands;
        if !interface.contains(&Operand::IdRef(variable)) {
            interface.push(Operand::IdRef(variable));
        }
    }

    /// Lists a variable that is no input, which SPIR-V wants from 1.4 on and forbids before.
    pub fn list_if_needed(&mut self, variable: Word) {
        if self.module.header.as_ref().is_some_and(|header| header.version() >= (1, 4)) {
            self.add_to_interface(variable);
        }
    }

    /// Makes `code` the first that the only entry point runs.
    pub fn prepend(&mut self, code: Vec<Instruction>) {
        let entry = Some(id(&self.module.entry_points[0], 1));
        let function = self.module.functions.iter_mut().find(|each| each.def_id() == entry);
        let first = &mut function.expect("an entry point is a function").blocks[0].instructions;
        let start = first.iter().take_while(|each| each.class.opcode == Op::Variable).count();
        first.splice(start..start, code);
    }

    pub fn add_global(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        let id = self.new_id(ty);
        self.globals.insert(id, self.module.types_global_values.len());
        self.module.types_global_values.push(Instruction::new(op, ty, Some(id), operands));
        id
    }

    pub fn type_id(&mut self, ty: Numeric) -> Word {
        let (op, operands) = match ty.kind {
            _ if ty.lanes > 1 => {
                let element = self.type_id(ty.with_lanes(1));
                (Op::TypeVector, vec![Operand::IdRef(element), ty.lanes.into()])
            }
            Kind::Bool => (Op::TypeBool, Vec::new()),
            Kind::Unsigned => (Op::TypeInt, vec![ty.width.into(), 0u32.into()]),
            Kind::Signed => (Op::TypeInt, vec![ty.width.into(), 1u32.into()]),
            Kind::Float => (Op::TypeFloat, vec![ty.width.into()]),
        };
        self.intern(op, None, operands)
    }

    /// A constant with `bits` in every lane.
    pub fn constant(&mut self, ty: Numeric, bits: u64) -> Word {
        let (op, operands) = if ty.lanes > 1 {
            let lane = self.constant(ty.with_lanes(1), bits);
            (Op::ConstantComposite, vec![Operand::IdRef(lane); ty.lanes as usize])
        } else {
            scalar_constant(ty, bits)
        };
        let ty = self.type_id(ty);
        self.intern(op, Some(ty), operands)
    }
}

/// The opcode and operands of the scalar constant that the low bits of `bits` spell.
pub fn scalar_constant(ty: Numeric, bits: u64) -> (Op, Vec<Operand>) {
    let literal = match ty.kind {
        Kind::Bool if bits & 1 == 0 => return (Op::ConstantFalse, Vec::new()),
        Kind::Bool => return (Op::ConstantTrue, Vec::new()),
        _ if ty.width == 64 => Operand::LiteralBit64(bits),
        Kind::Signed => Operand::LiteralBit32(sign_extend(bits, ty.width) as u32),
        _ => Operand::LiteralBit32(zero_extend(bits, ty.width) as u32),
    };
    (Op::Constant, vec![literal])
}

pub fn sign_extend(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

pub fn zero_extend(bits: u64, width: u32) -> u64 {
    bits & (u64::MAX >> (64 - width))
}

/// An instruction without a result.
pub fn statement(op: Op, operands: impl IntoIterator<Item = Operand>) -> Instruction {
    Instruction::new(op, None, None, operands.into_iter().collect())
}

/// Defines the result of `replaced` as a copy of `value`.
pub fn copy_as(replaced: &Instruction, value: Word) -> Instruction {
    let operands = vec![Operand::IdRef(value)];
    Instruction::new(Op::CopyObject, replaced.result_type, replaced.result_id, operands)
}

pub fn replace_ids(instruction: &mut Instruction, replacements: &HashMap<Word, Word>) {
    for used in instruction.operands.iter_mut().filter_map(Operand::id_ref_any_mut) {
        *used = *replacements.get(used).unwrap_or(used);
    }
}

pub fn block(label: Word, instructions: Vec<Instruction>) -> dr::Block {
    let label = Instruction::new(Op::Label, None, Some(label), Vec::new());
    dr::Block { label: Some(label), instructions }
}

/// Makes `instruction`, if it is a phi, expect control from the block `new` in place of `old`.
pub fn rename_predecessor(instruction: &mut Instruction, old: Word, new: Word) {
    if instruction.class.opcode == Op::Phi {
        let labels = instruction.operands.iter_mut().filter_map(Operand::id_ref_any_mut);
        labels.filter(|label| **label == old).for_each(|label| *label = new);
    }
}

/// The operand at `index`, which the grammar makes an id.
pub fn id(instruction: &Instruction, index: usize) -> Word {
    instruction.operands[index].id_ref_any().expect("the grammar has an id here")
}

/// The operands that are ids.
pub fn ids(instruction: &Instruction) -> impl Iterator<Item = Word> {
    instruction.operands.iter().filter_map(Operand::id_ref_any)
}

pub fn is_atomic(instruction: &Instruction) -> bool {
    instruction.class.opname.starts_with("Atomic")
}

pub fn is_chain(instruction: &Instruction) -> bool {
    matches!(instruction.class.opcode, Op::AccessChain | Op::InBoundsAccessChain)
}
