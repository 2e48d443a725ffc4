//! Writes functions on 32-bit values, and folds what depends on constants alone.

use std::{
    collections::{HashMap, HashSet},
    mem,
};

use mtlc_spirv::{
    program::{Kind, Numeric, Program, ids, is_atomic, statement},
    rewriter::Rewriter,
};
use rspirv::{
    dr::{Block, Function, Instruction, Operand},
    spirv::{FunctionControl, GlslStd450Op as Glsl, Op, SelectionControl, Word},
};

pub const WORDS: Numeric = Numeric::U32.with_lanes(4);
pub const FLOAT: Numeric = Numeric { kind: Kind::Float, width: 32, lanes: 1 };
pub const FLOATS: Numeric = FLOAT.with_lanes(4);

/// The functions that have been written, and are not in the module yet.
#[derive(Default)]
pub struct Functions {
    by_key: HashMap<(String, String), (Word, Word)>,
    pub written: Vec<Function>,
    /// For the type of a texel, that of a buffer of them.
    pub blocks: HashMap<Word, Word>,
}

/// The body of one function.
pub struct Code<'a> {
    pub body: Rewriter<'a>,
    pub functions: &'a mut Functions,
}

impl Functions {
    /// Calls a function, which `write` makes of its parameters unless one has this name and variant.
    pub fn call(
        &mut self,
        caller: &mut Rewriter,
        key: (String, String),
        arguments: &[Word],
        write: impl FnOnce(&mut Code, &[Word]) -> Option<Word>,
    ) -> Word {
        let known = self.by_key.get(&key).copied();
        let (function, result) = known.unwrap_or_else(|| {
            let written = self.write(caller.program, arguments, write);
            caller.program.set_name(written.0, &key.0);
            *self.by_key.entry(key).or_insert(written)
        });
        caller.emit(Op::FunctionCall, result, &[&[function], arguments].concat())
    }

    /// Gives the function and the type of its result.
    fn write(
        &mut self,
        program: &mut Program,
        arguments: &[Word],
        write: impl FnOnce(&mut Code, &[Word]) -> Option<Word>,
    ) -> (Word, Word) {
        let types: Vec<Word> = arguments.iter().filter_map(|&it| program.type_of(it)).collect();
        let values: Vec<Word> = types.iter().map(|&ty| program.new_id(Some(ty))).collect();
        let label = program.new_id(None);
        let mut code = Code { body: Rewriter::new(program, label), functions: self };
        let value = write(&mut code, &values);
        let end = if value.is_some() { Op::ReturnValue } else { Op::Return };
        code.body.keep(statement(end, value.map(Operand::IdRef)));
        let mut blocks = code.body.finish();
        remove_unused(&mut blocks);

        let result = value.and_then(|value| program.type_of(value));
        let result = result.unwrap_or_else(|| program.intern(Op::TypeVoid, None, Vec::new()));
        let signature = [result].into_iter().chain(types.iter().copied()).map(Operand::IdRef);
        let signature = program.intern(Op::TypeFunction, None, signature.collect());
        let function = program.new_id(Some(result));
        let operands = vec![FunctionControl::NONE.into(), Operand::IdRef(signature)];
        let parameter = |(ty, value)| {
            Instruction::new(Op::FunctionParameter, Some(ty), Some(value), Vec::new())
        };
        self.written.push(Function {
            def: Some(Instruction::new(Op::Function, Some(result), Some(function), operands)),
            end: Some(statement(Op::FunctionEnd, [])),
            parameters: types.into_iter().zip(values).map(parameter).collect(),
            blocks,
        });
        (function, result)
    }
}

/// These functions have no loops, so each use comes after its definition.
fn remove_unused(blocks: &mut [Block]) {
    let mut used = HashSet::new();
    for block in blocks.iter_mut().rev() {
        for each in mem::take(&mut block.instructions).into_iter().rev() {
            if each.result_id.is_none_or(|result| used.contains(&result)) || is_atomic(&each) {
                used.extend(ids(&each));
                block.instructions.push(each);
            }
        }
        block.instructions.reverse();
    }
}

impl Code<'_> {
    pub fn known(&self, value: Word) -> Option<u32> {
        self.body.program.bits(value).map(|bits| bits as u32)
    }

    pub fn number(&mut self, value: u32) -> Word {
        self.body.number(value)
    }

    pub fn truth(&mut self, value: bool) -> Word {
        self.body.program.constant(Numeric::BOOL, value.into())
    }

    /// `value` in each lane of the type of `like`.
    pub fn float(&mut self, like: Word, value: f32) -> Word {
        let ty = self.body.type_of(like);
        self.body.program.constant(ty, value.to_bits().into())
    }

    /// A vector of four with these bits.
    pub fn vector(&mut self, ty: Numeric, lanes: [u32; 4]) -> Word {
        let program = &mut *self.body.program;
        let lanes = lanes.map(|it| Operand::IdRef(program.constant(ty.with_lanes(1), it.into())));
        let ty = program.type_id(ty);
        program.intern(Op::ConstantComposite, Some(ty), lanes.into())
    }

    pub fn floats(&mut self, lanes: [f32; 4]) -> Word {
        self.vector(FLOATS, lanes.map(f32::to_bits))
    }

    /// An operation whose result has the type of its first operand.
    pub fn apply(&mut self, op: Op, a: Word, b: Word) -> Word {
        match (op, self.known(a), self.known(b)) {
            (Op::IAdd, Some(a), Some(b)) => self.number(a.wrapping_add(b)),
            (Op::BitwiseAnd, Some(a), Some(b)) => self.number(a & b),
            (Op::BitwiseOr, Some(a), Some(b)) => self.number(a | b),
            (Op::ShiftRightLogical, Some(a), Some(b)) => self.number(a >> b),
            (Op::ShiftLeftLogical, Some(a), Some(b)) => self.number(a << b),
            (Op::ShiftRightLogical | Op::LogicalOr, _, Some(0))
            | (Op::LogicalAnd, _, Some(1))
            | (Op::LogicalAnd, Some(0), _)
            | (Op::LogicalOr, Some(1), _) => a,
            (Op::LogicalAnd | Op::LogicalOr, Some(_), _)
            | (Op::LogicalAnd | Op::LogicalOr, _, Some(_)) => b,
            _ => self.body.emit(op, self.body.type_of(a), &[a, b]),
        }
    }

    /// Likewise with `number` in each lane of the second operand.
    pub fn apply_number(&mut self, op: Op, a: Word, number: u32) -> Word {
        let ty = self.body.type_of(a);
        let number = self.body.program.constant(ty, number.into());
        self.apply(op, a, number)
    }

    pub fn apply_float(&mut self, op: Op, a: Word, number: f32) -> Word {
        self.apply_number(op, a, number.to_bits())
    }

    /// The bits of `mask` in `value >> shift`.
    pub fn field(&mut self, value: Word, shift: u32, mask: u32) -> Word {
        let shifted = self.apply_number(Op::ShiftRightLogical, value, shift);
        self.apply_number(Op::BitwiseAnd, shifted, mask)
    }

    pub fn compare(&mut self, op: Op, a: Word, b: Word) -> Word {
        match (op, self.known(a).zip(self.known(b))) {
            (Op::IEqual, Some((a, b))) => self.truth(a == b),
            (Op::INotEqual, Some((a, b))) => self.truth(a != b),
            _ => self.body.emit(op, self.body.type_of(a).with_kind(Kind::Bool), &[a, b]),
        }
    }

    pub fn compare_number(&mut self, op: Op, a: Word, number: u32) -> Word {
        let ty = self.body.type_of(a);
        let number = self.body.program.constant(ty, number.into());
        self.compare(op, a, number)
    }

    pub fn select(&mut self, condition: Word, then: Word, otherwise: Word) -> Word {
        match self.known(condition) {
            Some(0) => otherwise,
            Some(_) => then,
            None => {
                self.body.emit(Op::Select, self.body.type_of(then), &[condition, then, otherwise])
            }
        }
    }

    /// A function of GLSL.std.450 whose result has the type of its first operand.
    pub fn math(&mut self, function: Glsl, values: &[Word]) -> Word {
        self.math_to(function, self.body.type_of(values[0]), values)
    }

    pub fn math_to(&mut self, function: Glsl, ty: Numeric, values: &[Word]) -> Word {
        let set = Operand::IdRef(self.body.program.import("GLSL.std.450"));
        let head = [set, Operand::LiteralExtInstInteger(function as u32)].into_iter();
        let operands = head.chain(values.iter().copied().map(Operand::IdRef));
        self.body.emit_with(Op::ExtInst, ty, operands.collect())
    }

    /// Lanes of `a`, or from 4 on of `b`.
    pub fn shuffle(&mut self, a: Word, b: Word, lanes: &[u32]) -> Word {
        if lanes == [0, 1, 2, 3] {
            return a;
        }
        let ty = self.body.type_of(a).with_lanes(lanes.len() as u32);
        let operands =
            [a, b].map(Operand::IdRef).into_iter().chain(lanes.iter().map(|&it| it.into()));
        self.body.emit_with(Op::VectorShuffle, ty, operands.collect())
    }

    pub fn lane(&mut self, vector: Word, lane: u32) -> Word {
        self.body.extract(self.body.type_of(vector).with_lanes(1), vector, lane)
    }

    /// Runs `arm` for the case that `selector` names, or for the first if it names none.
    pub fn choose<T: Copy>(
        &mut self,
        selector: Word,
        cases: &[(u32, T)],
        mut arm: impl FnMut(&mut Self, T) -> Option<Word>,
    ) -> Option<Word> {
        if let Some(known) = self.known(selector) {
            return arm(self, cases.iter().find(|case| case.0 == known).unwrap_or(&cases[0]).1);
        }
        let labels = Vec::from_iter((0..=cases.len()).map(|_| self.body.program.new_id(None)));
        let after = labels[cases.len()];
        let merge = [Operand::IdRef(after), SelectionControl::NONE.into()];
        self.body.keep(statement(Op::SelectionMerge, merge));
        let branch = if self.body.type_of(selector) == Numeric::BOOL {
            statement(Op::BranchConditional, [selector, labels[0], labels[1]].map(Operand::IdRef))
        } else {
            let others = cases.iter().zip(&labels).skip(1);
            let others = others.flat_map(|(case, &label)| [case.0.into(), Operand::IdRef(label)]);
            statement(
                Op::Switch,
                [selector, labels[0]].map(Operand::IdRef).into_iter().chain(others),
            )
        };
        self.body.end_with(branch, labels[0]);
        let mut sources = Vec::new();
        for (&(_, case), &next) in cases.iter().zip(&labels[1..]) {
            let value = arm(self, case);
            let last = self.body.end_with(statement(Op::Branch, [Operand::IdRef(after)]), next);
            sources.extend(value.into_iter().flat_map(|value| [value, last]));
        }
        let ty = self.body.program.type_of(*sources.first()?)?;
        Some(self.body.emit(Op::Phi, ty, &sources))
    }

    /// Like [`Self::choose`], where each arm has a value.
    pub fn pick<T: Copy>(
        &mut self,
        selector: Word,
        cases: &[(u32, T)],
        mut arm: impl FnMut(&mut Self, T) -> Word,
    ) -> Word {
        self.choose(selector, cases, |code, case| Some(arm(code, case))).expect("there are cases")
    }
}

/// The cases of a condition.
pub const EITHER: &[(u32, bool)] = &[(1, true), (0, false)];
