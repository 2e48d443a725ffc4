//! The nodes for instructions that only compute.

use std::rc::Rc;

use mtlc_spirv::program::{id, ids};
use rspirv::{
    dr::{Instruction, Operand},
    spirv::{GlslStd450Op, MemorySemantics, Op, Scope, Word},
};

use super::Builder;
use crate::{
    outline::{Node, Step, Value},
    range::{
        Operator::{self, *},
        Range,
        Sign::{self, *},
    },
};

impl Builder<'_> {
    /// The scalars of a value, or none if its type is not followed.
    pub(super) fn scalars(&mut self, value: Word) -> Rc<[Value]> {
        if let Some(scalars) = self.values.get(&value) {
            return Rc::clone(scalars);
        }
        let count = self.program.type_of(value).map_or(0, |ty| self.shapes.followed(ty));
        let Some(constant) = self.program.global(value).filter(|_| count > 0) else {
            return self.opaque(count, Range::ALL).into();
        };
        let scalars = match (constant.class.opcode, self.program.bits(value)) {
            (Op::ConstantNull, _) => Some(vec![self.constant(0); count]),
            (Op::ConstantComposite, _) => Some(self.concatenate(constant)),
            (_, bits) => bits.map(|bits| vec![self.constant(bits as u32)]),
        };
        self.define(constant, scalars);
        self.scalars(value)
    }

    pub(super) fn scalar(&mut self, value: Word) -> Value {
        match *self.scalars(value) {
            [only] => only,
            _ => self.add(Node::Opaque(Range::ALL)),
        }
    }

    /// Without the right number of `scalars`, nothing is known of the result.
    pub(super) fn define(&mut self, instruction: &Instruction, scalars: Option<Vec<Value>>) {
        let Some((result, ty)) = instruction.result_id.zip(instruction.result_type) else { return };
        if let count @ 1.. = self.shapes.followed(ty) {
            let scalars = scalars.filter(|scalars| scalars.len() == count);
            let scalars = scalars.unwrap_or_else(|| self.opaque(count, Range::ALL));
            self.values.insert(result, scalars.into());
        }
    }

    /// The scalars of the result, if it is of a kind that is understood.
    pub(super) fn compute(&mut self, instruction: &Instruction) -> Option<Vec<Value>> {
        let op = instruction.class.opcode;
        if op == Op::ControlBarrier && self.shares_memory(instruction) {
            self.push(Step::Barrier);
        }
        match op {
            Op::VectorExtractDynamic | Op::ShiftLeftLogical => self.ask(instruction, &[1]),
            Op::ShiftRightLogical | Op::ShiftRightArithmetic => self.ask(instruction, &[1]),
            Op::UDiv | Op::SDiv | Op::UMod | Op::SRem => self.ask(instruction, &[0, 1]),
            Op::VectorInsertDynamic => self.ask(instruction, &[2]),
            _ => {}
        }
        let count = Some(self.shapes.followed(instruction.result_type?)).filter(|&it| it > 0)?;
        let first = instruction.operands.first()?.id_ref_any()?;
        match op {
            Op::CopyObject | Op::CopyLogical | Op::Bitcast => Some(self.scalars(first).to_vec()),
            Op::CompositeConstruct => Some(self.concatenate(instruction)),
            Op::CompositeExtract => {
                let start = self.start_of_part(first, &instruction.operands[1..])?;
                Some(self.scalars(first).get(start..)?.get(..count)?.to_vec())
            }
            Op::CompositeInsert => {
                let start = self.start_of_part(id(instruction, 1), &instruction.operands[2..])?;
                let (mut whole, part) =
                    (self.scalars(id(instruction, 1)).to_vec(), self.all(first));
                whole.get_mut(start..start + part.len())?.copy_from_slice(&part);
                Some(whole)
            }
            Op::VectorShuffle => {
                let both = self.concatenate(instruction);
                let lane = |it: &Operand| both.get(it.unwrap_literal_bit32() as usize).copied();
                instruction.operands[2..].iter().map(lane).collect()
            }
            Op::All | Op::Any => {
                let operator = if op == Op::All { And } else { Or };
                let lanes = self.scalars(first);
                Some(vec![lanes.iter().copied().reduce(|a, b| self.binary(operator, a, b))?])
            }
            Op::UConvert => {
                let width = self.program.numeric_of(first)?.width.min(32);
                Some(self.opaque(count, Range::new(0, (1 << width) - 1)))
            }
            Op::BitCount => Some(self.opaque(count, Range::new(0, 64))),
            Op::ArrayLength => Some(vec![self.length(self.pointers.get(&first)?.variable)]),
            _ => self.by_lane(instruction, count),
        }
    }

    fn by_lane(&mut self, instruction: &Instruction, count: usize) -> Option<Vec<Value>> {
        let op = instruction.class.opcode;
        let extended = (op == Op::ExtInst).then(|| self.glsl_function(instruction));
        let operands = ids(instruction).skip(extended.iter().len()).take(3);
        let operands: Vec<_> = operands.map(|operand| self.scalars(operand)).collect();
        let lane = |lane: usize| {
            // One condition may choose between whole vectors.
            let of = |scalars: &Rc<[Value]>| scalars.get(lane).or(scalars.first()).copied();
            let operands = operands.iter().map(of).collect::<Option<Vec<_>>>()?;
            match extended {
                Some(function) => self.extended(function?, &operands),
                None => self.core(op, &operands),
            }
        };
        (0..count).map(lane).collect()
    }

    fn core(&mut self, op: Op, operands: &[Value]) -> Option<Value> {
        let (a, b) = match (op, operands) {
            (Op::LogicalNot, &[a]) => return Some(self.not(a)),
            (Op::Select, &[condition, a, b]) => return Some(self.select(condition, a, b)),
            (Op::SNegate, &[a]) => (self.constant(0), a),
            (Op::Not, &[a]) => (self.constant(u32::MAX), a),
            (Op::UGreaterThan | Op::SGreaterThan, &[a, b]) => (b, a),
            (Op::ULessThanEqual | Op::SLessThanEqual, &[a, b]) => (b, a),
            (_, &[a, b]) => (a, b),
            _ => return None,
        };
        let (operator, is_negated) = match op {
            Op::IAdd => (Add, false),
            Op::ISub | Op::SNegate | Op::Not => (Subtract, false),
            Op::IMul => (Multiply, false),
            Op::UDiv => (Divide(Unsigned), false),
            Op::SDiv => (Divide(Signed), false),
            Op::UMod => (Remainder(Unsigned), false),
            Op::SRem => (Remainder(Signed), false),
            Op::ShiftLeftLogical => (ShiftLeft, false),
            Op::ShiftRightLogical => (ShiftRight(Unsigned), false),
            Op::ShiftRightArithmetic => (ShiftRight(Signed), false),
            Op::BitwiseAnd | Op::LogicalAnd => (And, false),
            Op::BitwiseOr | Op::LogicalOr => (Or, false),
            Op::BitwiseXor => (Xor, false),
            Op::IEqual | Op::LogicalEqual => (Equal, false),
            Op::INotEqual | Op::LogicalNotEqual => (Equal, true),
            Op::ULessThan | Op::UGreaterThan => (Less(Unsigned), false),
            Op::SLessThan | Op::SGreaterThan => (Less(Signed), false),
            Op::UGreaterThanEqual | Op::ULessThanEqual => (Less(Unsigned), true),
            Op::SGreaterThanEqual | Op::SLessThanEqual => (Less(Signed), true),
            _ => return None,
        };
        let result = self.binary(operator, a, b);
        Some(if is_negated { self.not(result) } else { result })
    }

    fn extended(&mut self, function: GlslStd450Op, operands: &[Value]) -> Option<Value> {
        Some(match (function, operands) {
            (GlslStd450Op::UMin, &[a, b]) => self.binary(Min(Unsigned), a, b),
            (GlslStd450Op::SMin, &[a, b]) => self.binary(Min(Signed), a, b),
            (GlslStd450Op::UMax, &[a, b]) => self.binary(Max(Unsigned), a, b),
            (GlslStd450Op::SMax, &[a, b]) => self.binary(Max(Signed), a, b),
            (GlslStd450Op::UClamp, &[a, low, high]) => self.clamp(Unsigned, a, low, high),
            (GlslStd450Op::SClamp, &[a, low, high]) => self.clamp(Signed, a, low, high),
            (GlslStd450Op::SAbs, &[a]) => {
                let zero = self.constant(0);
                let is_negative = self.binary(Less(Signed), a, zero);
                let negated = self.binary(Subtract, zero, a);
                self.select(is_negative, negated, a)
            }
            _ => return None,
        })
    }

    /// With its bounds the wrong way round, a clamp may give anything.
    fn clamp(&mut self, sign: Sign, value: Value, low: Value, high: Value) -> Value {
        let raised = self.binary(Max(sign), value, low);
        let clamped = self.binary(Min(sign), raised, high);
        let is_undefined = self.binary(Less(sign), high, low);
        let anything = self.add(Node::Opaque(Range::ALL));
        self.select(is_undefined, anything, clamped)
    }

    fn glsl_function(&self, instruction: &Instruction) -> Option<GlslStd450Op> {
        let mut imports = self.program.module.ext_inst_imports.iter();
        let set = imports.find(|import| import.result_id == Some(id(instruction, 0)))?;
        let number = instruction.operands[1].unwrap_literal_ext_inst_integer();
        GlslStd450Op::from_u32(number).filter(|_| set.operands[0] == "GLSL.std.450".into())
    }

    fn shares_memory(&self, barrier: &Instruction) -> bool {
        let [meeting, memory, order] = [0, 1, 2].map(|at| self.program.bits(id(barrier, at)));
        let wanted = u64::from(MemorySemantics::WORKGROUP_MEMORY.bits());
        let whole =
            |scope| [Scope::Workgroup, Scope::Device].map(|it| Some(it as u64)).contains(&scope);
        whole(meeting) && whole(memory) && order.is_some_and(|order| order & wanted != 0)
    }

    fn ask(&mut self, instruction: &Instruction, places: &[usize]) {
        for site in places.iter().filter_map(|&place| Some((instruction.result_id?, place))) {
            for &value in self.scalars(id(instruction, site.1)).iter() {
                self.push(Step::Ask { site, value, length: None });
            }
        }
    }

    fn start_of_part(&self, whole: Word, indices: &[Operand]) -> Option<usize> {
        let step = |(ty, start): (Word, u64), index: &Operand| {
            let (part, offset) = self.shapes.part(ty, index.unwrap_literal_bit32().into())?;
            Some((part, start.saturating_add(offset)))
        };
        Some(indices.iter().try_fold((self.program.type_of(whole)?, 0), step)?.1 as usize)
    }

    fn concatenate(&mut self, instruction: &Instruction) -> Vec<Value> {
        ids(instruction).flat_map(|part| self.all(part)).collect()
    }

    /// A node for each scalar of a part of a followed value, even if the part has no integers.
    fn all(&mut self, part: Word) -> Vec<Value> {
        let count = self.program.type_of(part).map_or(0, |ty| self.shapes.of(ty).scalars);
        match &*self.scalars(part) {
            [] => self.opaque(count as usize, Range::ALL),
            scalars => scalars.to_vec(),
        }
    }

    pub(super) fn opaque(&mut self, count: usize, range: Range) -> Vec<Value> {
        (0..count).map(|_| self.add(Node::Opaque(range))).collect()
    }

    pub(super) fn constant(&mut self, bits: u32) -> Value {
        self.share(Node::Constant(bits))
    }

    pub(super) fn not(&mut self, value: Value) -> Value {
        let zero = self.constant(0);
        self.binary(Equal, value, zero)
    }

    pub(super) fn binary(&mut self, operator: Operator, a: Value, b: Value) -> Value {
        self.computed(Node::Binary(operator, a, b))
    }

    fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.computed(Node::Select { condition, then, otherwise })
    }

    fn computed(&mut self, node: Node) -> Value {
        let value = self.share(node);
        self.push(Step::Compute(value));
        value
    }
}
