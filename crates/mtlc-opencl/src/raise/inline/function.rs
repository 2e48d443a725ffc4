//! Inlines one function: its control flow, its variables and its accesses.

use std::collections::HashMap;

use mtlc_ir::{Compare, DiagnosticKind, Result};
use mtlc_support::dominators::reverse_postorder;

use super::{Inliner, Lanes};
use crate::raise::{
    flat::{Definition, Exit, Id},
    llvm::{self, Access, Function, Instruction, Operand, Operation, Scalar, Space, Type, Value},
    refusals,
};

/// Calls can multiply a kernel's size without bound.
const MAX_VALUES: usize = 4_000_000;
const MAX_DEPTH: usize = 256;

/// The LLVM values of one call, by name.
pub type Locals<'a> = HashMap<&'a str, Lanes>;

/// One call in progress. Its phis and its result pass through variables, which become values later
/// along with those of the source.
struct Frame<'a> {
    function: &'a Function<'a>,
    locals: Locals<'a>,
    /// The number of each label in the function, and the block at which it starts in the body.
    labels: HashMap<&'a str, (usize, usize)>,
    phis: HashMap<&'a str, Id>,
    result: Id,
    /// The block that follows the call.
    after: Option<usize>,
}

fn is_long_long(operand: &Operand<'_>) -> bool {
    operand.ty == Type::LongLong
}

impl<'a> Inliner<'a> {
    /// Appends the body of `function`, and gives its result.
    pub fn inline(&mut self, function: &'a Function<'a>, arguments: Vec<Lanes>) -> Result<Lanes> {
        self.check_call(function, &arguments)?;
        let call = self.location;
        let mut locals = Locals::new();
        for (parameter, mut argument) in function.parameters.iter().zip(arguments) {
            if let Some(ty) = &parameter.by_value {
                let copy = self.variable(parameter.name, ty);
                let size = self.body.constant(Scalar::LONG, ty.size());
                self.copy(copy, argument[0], size, Access::aligned(ty.alignment()));
                argument = vec![copy];
            }
            locals.insert(parameter.name, argument);
        }
        let is_straight = function.blocks.len() == 1;
        let mut frame = Frame {
            function,
            locals,
            labels: HashMap::new(),
            phis: HashMap::new(),
            result: self.variable("", &function.result),
            after: (!is_straight).then(|| self.add_block()),
        };
        for (number, block) in function.blocks.iter().enumerate() {
            let start = if number == 0 { self.block } else { self.add_block() };
            frame.labels.insert(block.label, (number, start));
        }
        let numbers = |block: &llvm::Block<'_>| {
            block.successors().into_iter().map(|label| frame.labels[label].0).collect()
        };
        let successors: Vec<Vec<usize>> = function.blocks.iter().map(numbers).collect();

        self.callers.push(function);
        self.location = self.places.of_function(function).unwrap_or(call);
        for number in reverse_postorder(&successors) {
            let block = &function.blocks[number];
            self.enter(frame.labels[block.label].1);
            for instruction in &block.instructions {
                let own = instruction.location.and_then(|node| self.places.of_node(node));
                self.location = own.unwrap_or(self.location);
                let lanes = self.instruction(&mut frame, block, instruction)?;
                frame.locals.extend(instruction.result.map(|name| (name, lanes)));
            }
        }
        self.callers.pop();
        self.enter(frame.after.unwrap_or(self.block));
        self.location = call;
        let how = Access::aligned(function.result.alignment());
        Ok(function.result.lanes().map_or_else(Vec::new, |ty| self.load(frame.result, ty, how)))
    }

    fn check_call(&self, callee: &Function<'_>, arguments: &[Lanes]) -> Result {
        let name = callee.source_name();
        if let Some(start) = self.callers.iter().position(|caller| caller.name == callee.name) {
            let mut chain: Vec<String> =
                self.callers[start..].iter().map(|caller| caller.source_name()).collect();
            chain.dedup();
            let message = format!(
                "`{name}` calls itself ({} -> {name}), and neither OpenCL C nor Metal allows \
                 recursion",
                chain.join(" -> ")
            );
            return Err(self
                .error(DiagnosticKind::Unsupported, message)
                .help("write it as a loop, with a private array for a stack if it needs one"));
        }
        if self.body.values.len() > MAX_VALUES || self.callers.len() > MAX_DEPTH {
            let message = format!(
                "with this call of `{name}` inlined, the kernel has more than {MAX_VALUES} values \
                 or {MAX_DEPTH} calls inside each other"
            );
            return Err(self
                .error(DiagnosticKind::Limit, message)
                .help("every call is inlined: call large functions from fewer places"));
        }
        let types = arguments.iter().map(|lanes| Some((self.body.ty(lanes[0]), lanes.len())));
        if !types.eq(callee.parameters.iter().map(|parameter| parameter.ty.lanes())) {
            let message = format!("this call does not match the definition of `{name}`");
            return Err(self.error(DiagnosticKind::Invalid, message));
        }
        Ok(())
    }

    fn instruction(
        &mut self,
        frame: &mut Frame<'a>,
        block: &llvm::Block<'_>,
        instruction: &'a Instruction<'a>,
    ) -> Result<Lanes> {
        let name = instruction.result.unwrap_or_default();
        match &instruction.operation {
            Operation::Alloca(ty) => {
                // clang tells variables of one name apart by a suffix.
                let name = llvm::unescape_text(name.split('.').next().unwrap_or(name));
                return Ok(vec![self.variable(&name, ty)]);
            }
            Operation::Phi(ty, _) => {
                let how = Access::aligned(ty.alignment());
                return Ok(self.load(frame.phis[name], self.lanes_of(ty)?, how));
            }
            Operation::Branch { selector, default, cases } => {
                if selector.as_ref().is_some_and(is_long_long) {
                    return Err(refusals::long_long("in a `switch`", self.location));
                }
                let mut targets = Vec::new();
                for label in block.successors() {
                    self.feed_phis(frame, block.label, label)?;
                    targets.push(frame.labels[label].1);
                }
                debug_assert_eq!(targets[0], frame.labels[default].1);
                let selector = selector.as_ref().map(|value| self.operand(&frame.locals, value));
                let selector = selector.transpose()?.map(|lanes| lanes[0]);
                let cases = cases.iter().map(|&(bits, _)| bits).collect();
                let unroll =
                    instruction.loop_hints.and_then(|node| self.unit.metadata.unroll(node));
                self.body.blocks[self.block].exit =
                    Exit { selector, cases, targets, unroll, location: self.location };
            }
            Operation::Return(value) => {
                if let Some(value) = value {
                    let lanes = self.operand(&frame.locals, value)?;
                    self.store(frame.result, &lanes, Access::aligned(value.ty.alignment()));
                }
                frame.after.into_iter().for_each(|after| self.jump(after));
            }
            Operation::Unreachable => frame.after.into_iter().for_each(|after| self.jump(after)),
            operation => return self.operation(&frame.locals, operation),
        }
        Ok(Vec::new())
    }

    /// Stores what the phis of block `to` get from block `from`.
    fn feed_phis(&mut self, frame: &mut Frame<'a>, from: &str, to: &str) -> Result {
        for instruction in &frame.function.blocks[frame.labels[to].0].instructions {
            let Operation::Phi(ty, incoming) = &instruction.operation else { break };
            let name = instruction.result.unwrap_or_default();
            let variable = *frame.phis.entry(name).or_insert_with(|| self.variable("", ty));
            if let Some((value, _)) = incoming.iter().find(|&&(_, label)| label == from) {
                let lanes = self.operand(&frame.locals, value)?;
                self.store(variable, &lanes, Access::aligned(ty.alignment()));
            }
        }
        Ok(())
    }

    /// An operation that is not about control flow.
    pub(super) fn operation(
        &mut self,
        locals: &Locals<'a>,
        operation: &'a Operation<'a>,
    ) -> Result<Lanes> {
        match operation {
            Operation::Load(ty, pointer, how) => {
                let pointer = self.operand(locals, pointer)?[0];
                self.check_access(pointer, ty)?;
                let lanes = self.load(pointer, self.lanes_of(ty)?, *how);
                self.last_load = Some((pointer, lanes.clone()));
                Ok(lanes)
            }
            Operation::Store(value, pointer, how) => {
                let (lanes, pointer) =
                    (self.operand(locals, value)?, self.operand(locals, pointer)?);
                self.check_access(pointer[0], &value.ty)?;
                self.store_changes(pointer[0], &lanes, *how);
                Ok(Vec::new())
            }
            Operation::Element(ty, operands) => Ok(vec![self.element(locals, ty, operands)?]),
            Operation::Cast(opcode, value, to) => {
                let lanes = self.operand(locals, value)?;
                match is_long_long(value) || *to == Type::LongLong {
                    true => self.long_long_cast(opcode, &lanes, to),
                    false => self.cast(opcode, &lanes, self.lanes_of(to)?),
                }
            }
            Operation::Compare(predicate, lhs, rhs) => {
                let of_halves = Compare::named(predicate).filter(|_| is_long_long(lhs));
                let (lhs, rhs) = (self.operand(locals, lhs)?, self.operand(locals, rhs)?);
                match of_halves {
                    Some(predicate) => Ok(vec![self.long_long_comparison(predicate, [&lhs, &rhs])]),
                    None => self.comparison(predicate, &lhs, &rhs),
                }
            }
            Operation::Plain(opcode, operands) => {
                let lanes = self.operands(locals, operands)?;
                match is_long_long(&operands[0]) {
                    true => self.long_long_arithmetic(opcode, &lanes),
                    false => self.arithmetic(opcode, &lanes),
                }
            }
            Operation::Call(call) => {
                let arguments = self.operands(locals, &call.arguments)?;
                self.call(call, arguments)
            }
            Operation::Unknown(opcode) => Err(self.foreign(opcode)),
            _ => unreachable!("control flow is no constant expression"),
        }
    }

    /// A host's `long long` has 64 bits, so it would lay out the buffer differently.
    fn check_access(&self, pointer: Id, ty: &Type) -> Result {
        match *ty == Type::LongLong && self.body.ty(pointer) == Scalar::Pointer(Space::Global) {
            true => Err(refusals::long_long("in a buffer", self.location)),
            false => Ok(()),
        }
    }

    pub(super) fn lanes_of(&self, ty: &Type) -> Result<(Scalar, usize)> {
        ty.lanes().ok_or_else(|| self.foreign("value of a struct type"))
    }

    /// clang assigns to some lanes of a vector by loading and storing all of them, which would undo
    /// what other work-items write to the rest. Only the lanes that change are stored.
    fn store_changes(&mut self, pointer: Id, lanes: &[Id], how: Access) {
        let loaded = self.last_load.take().filter(|&(from, _)| from == pointer);
        let old = loaded.map(|(_, lanes)| lanes).unwrap_or_default();
        let size = self.body.ty(lanes[0]).size();
        let one_lane = Access { alignment: how.alignment.min(size), ..how };
        if let Some(only) = self.last_insertion.take_if(|it| it.before == old && it.after == lanes)
        {
            let pointer = self.index(pointer, only.index, size);
            return self.store(pointer, &[only.lane], one_lane);
        }
        let changes = |&(number, &lane): &(usize, &Id)| {
            old.get(number) != Some(&lane) && self.body.definition(lane) != Definition::Undefined
        };
        let changed: Vec<(usize, &Id)> = lanes.iter().enumerate().filter(changes).collect();
        if changed.len() == lanes.len() || changed.is_empty() && how.is_volatile {
            return self.store(pointer, lanes, how);
        }
        for (number, &lane) in changed {
            let pointer = self.advance(pointer, number as u64 * size);
            self.store(pointer, &[lane], one_lane);
        }
    }

    fn element(
        &mut self,
        locals: &Locals<'a>,
        ty: &Type,
        operands: &'a [Operand<'a>],
    ) -> Result<Id> {
        let mut pointer = self.operand(locals, &operands[0])?[0];
        let mut ty = Type::Array(ty.clone().into(), 0);
        for index in &operands[1..] {
            let field = match (&ty, &index.value) {
                (Type::Struct(_), &Value::Bits(field)) => field,
                _ => 0,
            };
            let (offset, part) = ty.part(field).ok_or_else(|| self.foreign("getelementptr"))?;
            pointer = if matches!(ty, Type::Struct(_)) {
                self.advance(pointer, offset)
            } else {
                let index = self.operand(locals, index)?[0];
                self.index(pointer, index, part.size())
            };
            ty = part;
        }
        self.pointees.insert(pointer, ty);
        Ok(pointer)
    }
}
