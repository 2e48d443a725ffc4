//! Creating ops.

mod arith;
mod branches;
mod control;
mod memory;

use std::collections::HashMap;

pub use arith::Compare;

use crate::{Attribute, Block, ContextRef, Location, Op, Type, Value, ffi::string_ref};

/// A place at which to insert ops, and the location that they get.
#[derive(Clone, Copy)]
pub struct Builder {
    block: Block,
    before: Option<Op>,
    location: Location,
}

/// An op that is being described. [`OpState::build`] inserts it.
#[must_use]
pub struct OpState {
    builder: Builder,
    raw: mlir_sys::MlirOperationState,
}

impl Builder {
    /// Inserts just before `op`, with its location.
    pub fn before(op: Op) -> Self {
        Self { block: op.block(), before: Some(op), location: op.location() }
    }

    /// Inserts just after `op`, with its location.
    pub fn after(op: Op) -> Self {
        Self { before: op.next(), ..Self::before(op) }
    }

    /// Inserts before the op that is now the first of `block`.
    pub fn at_start(block: Block, location: Location) -> Self {
        Self { block, before: block.first_op(), location }
    }

    /// Appends to `block`.
    pub fn at_end(block: Block, location: Location) -> Self {
        Self { block, before: None, location }
    }

    /// The same place, with another location.
    pub fn located(self, location: Location) -> Self {
        Self { location, ..self }
    }

    /// The block that receives the ops.
    pub fn block(self) -> Block {
        self.block
    }

    /// The location that new ops get.
    pub fn location(self) -> Location {
        self.location
    }

    /// The maker of types and attributes.
    pub fn context(self) -> ContextRef {
        self.location.context()
    }

    /// Starts an op. `name` is `'static` because MLIR keeps the pointer until the op is built.
    pub fn op(self, name: &'static str) -> OpState {
        OpState {
            builder: self,
            raw: call!(mlirOperationStateGet(string_ref(name), self.location.0)),
        }
    }

    /// An op with one result and no attributes.
    pub fn value(self, name: &'static str, operands: &[Value], result: Type) -> Value {
        self.op(name).operands(operands).value(result)
    }

    /// Moves `op` here.
    pub fn insert(self, op: Op) {
        self.block.insert(op, self.before);
    }

    /// Inserts a deep copy of `op` that uses the same outside values.
    pub fn copy(self, op: Op) -> Op {
        let copy = Op(call!(mlirOperationClone(op.0)));
        self.insert(copy);
        copy
    }

    /// Inserts a deep copy of `op` in which each value that `mapping` has is replaced, and adds its
    /// results to `mapping`.
    pub fn copy_mapped(self, op: Op, mapping: &mut HashMap<Value, Value>) -> Op {
        let copy = self.copy(op);
        for user in std::iter::once(copy).chain(copy.descendants()) {
            for (position, operand) in user.operands().into_iter().enumerate() {
                if let Some(&replacement) = mapping.get(&operand) {
                    user.set_operand(position, replacement);
                }
            }
        }
        mapping.extend(op.results().into_iter().zip(copy.results()));
        copy
    }

    /// Copies the ops of `block` with `arguments` in place of its own, and gives the values that its
    /// terminator would pass on.
    pub fn inline(self, block: Block, arguments: &[Value]) -> Vec<Value> {
        let mut mapping = block.arguments().into_iter().zip(arguments.iter().copied()).collect();
        let terminator = block.terminator();
        for op in block.ops().into_iter().filter(|&op| op != terminator) {
            self.copy_mapped(op, &mut mapping);
        }
        terminator
            .operands()
            .into_iter()
            .map(|value| *mapping.get(&value).unwrap_or(&value))
            .collect()
    }

    /// Starts an op with the name and attributes of `op`, and no operands, results or regions.
    pub fn like(self, op: Op) -> OpState {
        let state = self.op(op.name());
        op.attrs().into_iter().fold(state, |state, (name, value)| state.attr(&name, value))
    }

    /// An op like `op`, with other operands and results, that takes over its blocks.
    pub fn rebuild(self, op: Op, operands: &[Value], results: &[Type]) -> Op {
        let regions = op.regions();
        let new = self.like(op).operands(operands).results(results).regions(regions.len()).build();
        new.regions().into_iter().zip(regions).for_each(|(to, from)| to.take_blocks(from));
        new
    }

    /// A `func.func` with an empty entry block.
    pub fn function(self, name: &str, inputs: &[Type], results: &[Type]) -> Op {
        let context = self.context();
        let function = self
            .op("func.func")
            .attr("sym_name", context.string_attr(name))
            .attr("function_type", context.function(inputs, results).attr())
            .regions(1)
            .build();
        function.region(0).add_block(inputs, self.location);
        function
    }
}

impl OpState {
    /// Appends operands.
    pub fn operands(mut self, operands: &[Value]) -> Self {
        if !operands.is_empty() {
            call!(mlirOperationStateAddOperands(
                &mut self.raw,
                operands.len() as isize,
                Value::array(operands)
            ));
        }
        self
    }

    /// Sets all operands of an op that has `operandSegmentSizes`.
    pub fn segments(self, segments: &[&[Value]]) -> Self {
        let sizes: Vec<i32> = segments.iter().map(|segment| segment.len() as i32).collect();
        let sizes = self.builder.context().i32_array_attr(&sizes);
        self.operands(&segments.concat()).attr("operandSegmentSizes", sizes)
    }

    /// Appends results.
    pub fn results(mut self, types: &[Type]) -> Self {
        if !types.is_empty() {
            call!(mlirOperationStateAddResults(
                &mut self.raw,
                types.len() as isize,
                Type::array(types)
            ));
        }
        self
    }

    /// Adds an attribute that the op does not have yet.
    pub fn attr(mut self, name: &str, value: Attribute) -> Self {
        let named = self.builder.context().named(name, value);
        call!(mlirOperationStateAddAttributes(&mut self.raw, 1, &named));
        self
    }

    /// Appends regions without blocks.
    pub fn regions(mut self, count: usize) -> Self {
        for _ in 0..count {
            let region = call!(mlirRegionCreate());
            call!(mlirOperationStateAddOwnedRegions(&mut self.raw, 1, &region));
        }
        self
    }

    /// Creates the op and inserts it.
    pub fn build(mut self) -> Op {
        let op = Op::nullable(call!(mlirOperationCreate(&mut self.raw)))
            .expect("no result type is inferred");
        self.builder.insert(op);
        op
    }

    /// Builds the op with one result, and gives that.
    pub fn value(self, ty: Type) -> Value {
        self.results(&[ty]).build().result(0)
    }
}
