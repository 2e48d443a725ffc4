//! Splits the loads and stores of structs and arrays in buffers, whose values have other types than
//! their memory.
//!
//! The stores leave padding alone, as WGSL promises. MSL would write four lanes for a vector of three.

use std::collections::HashMap;

use mtlc_spirv::{
    Error,
    program::{Program, copy_as, id, ids, statement},
    rewriter::{self, Rewriter},
};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{MemoryAccess, Op, StorageClass, Word},
};

use super::values::{PlainTypes, is_buffer};

/// An access of more pieces than this goes through a variable, and loops over its arrays.
const MAX_UNROLLED: u64 = 64;
/// The most pieces that are written out for one access.
const MAX_WRITTEN: u64 = 1 << 16;

pub(super) fn split_accesses(program: &mut Program, plain: &PlainTypes) -> Result<(), Error> {
    let (counts, mut most) = (&count_pieces(program), 0);
    program.edit_functions(|program, function| {
        let mut variables = Vec::new();
        rewriter::replace_in(program, function, |body, access| {
            let variables = &mut variables;
            let mut splitter = Splitter { body, plain, counts, variables, flags: Vec::new() };
            match splitter.pieces_of(&access).inspect(|&count| most = most.max(count)) {
                Some(..=MAX_WRITTEN) => splitter.split(&access),
                _ => body.keep(access),
            }
        });
        if let Some(entry) = function.blocks.first_mut() {
            entry.instructions.splice(..0, variables);
        }
    });
    Error::check_limit("parts in one copy of a struct or array", most, MAX_WRITTEN)
}

struct Splitter<'a, 'b> {
    body: &'a mut Rewriter<'b>,
    plain: &'a PlainTypes,
    counts: &'a HashMap<Word, Pieces>,
    /// New variables of the function.
    variables: &'a mut Vec<Instruction>,
    /// The memory operands of each piece.
    flags: Vec<Operand>,
}

impl Splitter<'_, '_> {
    /// How many pieces `instruction` becomes, unless it stays.
    fn pieces_of(&self, instruction: &Instruction) -> Option<u64> {
        let op = instruction.class.opcode;
        let pointers = match op {
            Op::Load | Op::Store => 1,
            Op::CopyMemory => 2,
            _ => 0,
        };
        let is_split = |&pointer: &Word| !self.parts(pointer, op != Op::Load).is_empty();
        let pointer = ids(instruction).take(pointers).find(is_split)?;
        let pieces = self.counts[&self.pointee(pointer)];
        Some(if self.body.is_loop_header { pieces.all } else { pieces.with_loops })
    }

    fn split(&mut self, access: &Instruction) {
        let op = access.class.opcode;
        // The alignment of the whole need not be that of a piece.
        self.flags = match &access.operands[if op == Op::Load { 1 } else { 2 }..] {
            [Operand::MemoryAccess(flags), ..] if flags.contains(MemoryAccess::VOLATILE) => {
                vec![MemoryAccess::VOLATILE.into()]
            }
            _ => Vec::new(),
        };
        let first = id(access, 0);
        match op {
            Op::Load => {
                let value = self.read(first);
                self.body.keep(copy_as(access, value));
            }
            Op::Store => self.write(first, id(access, 1)),
            _ => {
                let value = self.read(id(access, 1));
                self.write(first, value);
            }
        }
    }

    fn read(&mut self, pointer: Word) -> Word {
        let (ty, parts) = (self.plain.of(self.pointee(pointer)), self.parts(pointer, false));
        if parts.is_empty() {
            return self.body.emit_with(Op::Load, ty, self.with_flags(&[pointer]));
        }
        if self.needs_loops(pointer) {
            let variable = self.new_variable(ty);
            self.copy(variable, pointer);
            return self.body.emit(Op::Load, ty, &[variable]);
        }
        let read_part = |(number, _)| {
            let part = self.member(pointer, number);
            self.read(part)
        };
        let values: Vec<Word> = parts.iter().map(read_part).collect();
        self.body.emit(Op::CompositeConstruct, ty, &values)
    }

    fn write(&mut self, pointer: Word, value: Word) {
        let parts = self.parts(pointer, true);
        if parts.is_empty() {
            return self.body.keep(statement(Op::Store, self.with_flags(&[pointer, value])));
        }
        if self.needs_loops(pointer) {
            let variable = self.new_variable(self.plain.of(self.pointee(pointer)));
            self.write(variable, value);
            return self.copy(pointer, variable);
        }
        for (number, ty) in parts.iter() {
            let piece = self.body.extract(self.plain.of(ty), value, number);
            let part = self.member(pointer, number);
            self.write(part, piece);
        }
    }

    /// Between a buffer and a variable.
    fn copy(&mut self, target: Word, source: Word) {
        let buffer = if is_buffer(self.class(target)) { target } else { source };
        if !self.needs_loops(buffer) {
            let value = self.read(source);
            return self.write(target, value);
        }
        match self.parts(buffer, false) {
            Parts::Members(members) => (0..members.len() as u32).for_each(|number| {
                let [target, source] = [target, source].map(|whole| self.member(whole, number));
                self.copy(target, source);
            }),
            Parts::Elements(_, count) => {
                let zero = self.body.number(0);
                let each = self.body.open_count(zero, count);
                let [target, source] = [target, source].map(|whole| self.part(whole, each.counter));
                self.copy(target, source);
                self.body.close_count(each, 1);
            }
        }
    }

    fn needs_loops(&self, pointer: Word) -> bool {
        !self.body.is_loop_header && self.counts[&self.pointee(pointer)].all > MAX_UNROLLED
    }

    /// Into what an access through `pointer` is split.
    fn parts(&self, pointer: Word, is_store: bool) -> Parts {
        if !is_buffer(self.class(pointer)) {
            return Parts::NONE;
        }
        let (program, ty) = (&*self.body.program, self.pointee(pointer));
        let is_aggregate = self.plain.of(ty) != ty;
        let has_gaps = program.numeric(ty).is_none_or(|ty| ty.lanes == 3);
        if is_aggregate || (is_store && has_gaps) { Parts::of(program, ty) } else { Parts::NONE }
    }

    fn member(&mut self, pointer: Word, number: u32) -> Word {
        let index = self.body.number(number);
        self.part(pointer, index)
    }

    fn part(&mut self, pointer: Word, index: Word) -> Word {
        let (class, whole) = (self.class(pointer), self.pointee(pointer));
        let program = &mut *self.body.program;
        let ty = match Parts::of(program, whole) {
            Parts::Members(members) => members[program.bits(index).unwrap_or(0) as usize],
            Parts::Elements(ty, _) => ty,
        };
        let ty = program.pointer_type(class, ty);
        self.body.emit(Op::AccessChain, ty, &[pointer, index])
    }

    fn new_variable(&mut self, pointee: Word) -> Word {
        let (program, class) = (&mut *self.body.program, StorageClass::Function);
        let ty = Some(program.pointer_type(class, pointee));
        let variable = program.new_id(ty);
        self.variables.push(Instruction::new(Op::Variable, ty, Some(variable), vec![class.into()]));
        variable
    }

    fn with_flags(&self, values: &[Word]) -> Vec<Operand> {
        values.iter().copied().map(Operand::IdRef).chain(self.flags.iter().cloned()).collect()
    }

    fn class(&self, pointer: Word) -> StorageClass {
        self.body.program.class_of(pointer).expect("a valid access is through a pointer")
    }

    fn pointee(&self, pointer: Word) -> Word {
        self.body.program.pointee(pointer).expect("a valid access is through a pointer")
    }
}

/// The types inside a type.
enum Parts {
    Members(Vec<Word>),
    Elements(Word, u32),
}

impl Parts {
    const NONE: Self = Self::Members(Vec::new());

    fn of(program: &Program, ty: Word) -> Self {
        let Some(ty) = program.global(ty) else { return Self::NONE };
        match ty.class.opcode {
            Op::TypeStruct => Self::Members(ids(ty).collect()),
            Op::TypeArray => Self::Elements(id(ty, 0), program.bits(id(ty, 1)).unwrap_or(0) as u32),
            Op::TypeMatrix | Op::TypeVector => {
                Self::Elements(id(ty, 0), ty.operands[1].unwrap_literal_bit32())
            }
            _ => Self::NONE,
        }
    }

    fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    fn iter(&self) -> Box<dyn Iterator<Item = (u32, Word)> + '_> {
        match self {
            Self::Members(members) => Box::new((0..).zip(members.iter().copied())),
            &Self::Elements(ty, count) => Box::new((0..count).map(move |number| (number, ty))),
        }
    }
}

/// The scalars and vectors in a type.
#[derive(Clone, Copy)]
struct Pieces {
    all: u64,
    /// Where a large array counts as one element.
    with_loops: u64,
}

fn count_pieces(program: &Program) -> HashMap<Word, Pieces> {
    let mut counts: HashMap<Word, Pieces> = HashMap::new();
    for ty in program.module.types_global_values.iter().filter_map(|global| global.result_id) {
        let pieces = match Parts::of(program, ty) {
            parts if parts.is_empty() || program.numeric(ty).is_some() => {
                Pieces { all: 1, with_loops: 1 }
            }
            Parts::Members(members) => {
                let sum = |pick: fn(&Pieces) -> u64| {
                    members.iter().map(|member| pick(&counts[member])).fold(0, u64::saturating_add)
                };
                Pieces { all: sum(|part| part.all), with_loops: sum(|part| part.with_loops) }
            }
            Parts::Elements(element, count) => {
                let all = counts[&element].all.saturating_mul(count.into());
                let is_looped = all > MAX_UNROLLED;
                Pieces {
                    all,
                    with_loops: if is_looped { counts[&element].with_loops } else { all },
                }
            }
        };
        counts.insert(ty, pieces);
    }
    counts
}
