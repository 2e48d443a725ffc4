//! Turns host functions into launch plans. This reads the IR and leaves it as it is.

mod arena;
mod control;
mod launches;
mod liveness;
mod memory;
mod operations;
mod release;
mod scalars;
mod shallow;
mod variants;
mod views;
mod weights;

use std::collections::HashMap;

use mtlc_format::{
    element::ElementType,
    plan::{Arena, Buffer, Expr, Extent, Function, Global, Output, Parameter, Scalar, Step},
};
use mtlc_ir::{
    Block, DiagnosticKind, Op, PassContext, Position, Result, Type, Value,
    conventions::{self, PARAMETER_NAMES, RESULT_NAMES, hosts},
    symbols::Symbols,
};
use mtlc_kernel::{faults, frames::Layout};
pub(crate) use scalars::lacks_operator;
pub use weights::{Weight, Weights};

use crate::{
    globals,
    module::{only_launches_kernels, source_types, without_plan},
};

/// The plan of each host function of `module`, with the function's place. Large constants go to
/// `weights`.
pub fn build(
    module: Op,
    weights: &mut Weights,
    context: &mut PassContext<'_>,
) -> Result<Vec<(Function, Option<Position>)>> {
    let symbols = Symbols::of(module);
    let mut plans = Vec::new();
    for host in hosts(module) {
        match Planner::new(&symbols, weights).function(host) {
            Ok(plan) => plans.push((plan, host.position())),
            Err(error)
                if error.kind == DiagnosticKind::Unsupported && only_launches_kernels(host) =>
            {
                context.warnings.push(without_plan(host, error));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(plans)
}

/// The frame of `host`'s plan. If it gets no plan, [`build`] says why.
pub(crate) fn layout(host: Op, symbols: &Symbols) -> Option<Layout> {
    let function = Planner::new(symbols, &mut Weights::default()).function(host).ok()?;
    Some(arena::layout(&function, host.context()))
}

/// What the plan holds for an SSA value.
#[derive(Clone)]
enum Held {
    Scalar(Expr),
    Array(Array),
    /// A token of asynchronous ops. Steps run in order, so it needs nothing.
    Token,
}

/// A tensor or a memref.
#[derive(Clone)]
struct Array {
    /// `None` for a `tensor.empty`, which gets memory only where it is used.
    buffer: Option<Buffer>,
    element: ElementType,
    shape: Vec<Expr>,
    /// The offset and the strides, unless the array is dense and starts with its buffer.
    view: Option<(Expr, Vec<Expr>)>,
}

struct Planner<'a> {
    symbols: &'a Symbols,
    weights: &'a mut Weights,
    held: HashMap<Value, Held>,
    /// The list that is being written.
    steps: Vec<Step>,
    scalars: u32,
    buffers: u32,
}

impl<'a> Planner<'a> {
    fn new(symbols: &'a Symbols, weights: &'a mut Weights) -> Self {
        Self { symbols, weights, held: HashMap::new(), steps: Vec::new(), scalars: 0, buffers: 0 }
    }

    fn function(mut self, host: Op) -> Result<Function> {
        let mut parameters: Vec<Parameter> = host
            .body()
            .arguments()
            .into_iter()
            .map(|argument| self.parameter(host, argument))
            .collect::<Result<_>>()?;
        self.block(host.body())?;
        let terminator = host.body().terminator();
        let mut results: Vec<Output> = terminator
            .operands()
            .into_iter()
            .map(|value| self.output(terminator, value))
            .collect::<Result<_>>()?;
        let operations = self.operations(host);
        let globals = take_globals(host, &mut parameters, &mut results)?;
        let names = |list| {
            let names = conventions::listed(host, list).into_iter();
            names.map(|name| name.as_str().unwrap_or_default().to_owned()).collect()
        };
        let mut function = Function {
            name: host.symbol().to_owned(),
            parameters,
            parameter_names: names(PARAMETER_NAMES),
            result_names: names(RESULT_NAMES),
            globals,
            source_types: source_types(host),
            frame: Arena::default(),
            steps: self.steps,
            results,
            operations,
        };
        release::after_last_uses(&mut function);
        shallow::split_expressions(&mut function, self.scalars);
        function.frame = arena::pack(&function);
        function.verify_frame().map_err(|fault| host.internal(format!("in the plan, {fault}")))?;
        Ok(function)
    }

    fn parameter(&mut self, host: Op, argument: Value) -> Result<Parameter> {
        let ty = argument.ty();
        let element = element_type(host, ty)?;
        if !ty.is_shaped() {
            let scalar = self.new_scalar();
            self.held.insert(argument, Held::Scalar(Expr::Scalar(scalar)));
            return Ok(Parameter::Scalar { scalar, element });
        }
        if ty.is_memref() && !ty.has_identity_layout() {
            return Err(
                host.unsupported(format!("a host function's memrefs must be dense, unlike {ty}"))
            );
        }
        let extent = |size: Option<i64>| {
            size.map_or_else(|| Extent::Into(self.new_scalar()), |size| Extent::Fixed(size as u64))
        };
        let extents: Vec<Extent> = ty.shape().into_iter().map(extent).collect();
        let size = |extent: &Extent| match *extent {
            Extent::Fixed(size) => Expr::Int(size as i64),
            Extent::Into(scalar) => Expr::Scalar(scalar),
        };
        let buffer = self.new_buffer();
        let array = Array {
            buffer: Some(buffer),
            element,
            shape: extents.iter().map(size).collect(),
            view: None,
        };
        self.held.insert(argument, Held::Array(array));
        Ok(Parameter::Array { buffer, element, shape: extents, mutable: ty.is_memref() })
    }

    fn output(&mut self, terminator: Op, value: Value) -> Result<Output> {
        let element = element_type(terminator, value.ty())?;
        if let Held::Scalar(value) = self.held[&value].clone() {
            return Ok(Output::Scalar { value, element });
        }
        let array = self.dense_array(terminator, value)?;
        let buffer = self.buffer(&array);
        if !value.ty().is_shaped() {
            return Ok(Output::Element { buffer, element });
        }
        // A size is a number just where the type has one, because host functions in C follow this.
        let sizes = array.shape.into_iter().zip(value.ty().shape());
        let shape = sizes.map(|(size, declared)| match declared {
            Some(declared) => Expr::Int(declared),
            None if matches!(size, Expr::Int(_)) => self.copy(size),
            None => size,
        });
        Ok(Output::Array { buffer, element, shape: shape.collect() })
    }

    /// Plans all ops of `block` but its terminator.
    fn block(&mut self, block: Block) -> Result {
        let terminator = block.terminator();
        block.ops().into_iter().filter(|&op| op != terminator).try_for_each(|op| self.op(op))
    }

    fn op(&mut self, op: Op) -> Result {
        match op.name() {
            "func.call" => self.dispatch(op),
            "gpu.launch" => self.launch(op),
            "scf.if" => self.branch(op),
            "arith.select" if op.result(0).ty().is_memref() => self.select(op),
            "scf.index_switch" => self.switch(op),
            "scf.for" => self.for_loop(op),
            "scf.while" => self.while_loop(op),
            "cf.assert" => {
                self.assert(op, self.scalar(op.operand(0)), faults::message_of(op));
                Ok(())
            }
            _ if op.operands().iter().chain(&op.results()).any(|value| value.ty().is_shaped())
                || op.dialect() == "gpu" =>
            {
                self.memory_op(op)
            }
            _ => self.scalar_op(op),
        }
    }

    fn assert(&mut self, op: Op, condition: Expr, message: &str) {
        self.steps.push(Step::Assert { condition, message: faults::located(op, message) });
    }

    fn scalar(&self, value: Value) -> Expr {
        match &self.held[&value] {
            Held::Scalar(expr) => expr.clone(),
            _ => unreachable!("{value} is a scalar"),
        }
    }

    fn array(&self, value: Value) -> Array {
        match &self.held[&value] {
            Held::Array(array) => array.clone(),
            _ => unreachable!("{value} is a tensor or a memref"),
        }
    }

    fn dense_array(&self, user: Op, value: Value) -> Result<Array> {
        let array = self.array(value);
        if array.view.is_some() {
            return Err(user.unsupported(format!(
                "in a host function, `{}` cannot take a strided view",
                user.name()
            )));
        }
        Ok(array)
    }

    /// The array's memory, which is new for a `tensor.empty`.
    fn buffer(&mut self, array: &Array) -> Buffer {
        array.buffer.unwrap_or_else(|| {
            let buffer = self.new_buffer();
            self.steps.push(Step::Allocate {
                buffer,
                element: array.element,
                shape: array.shape.clone(),
            });
            buffer
        })
    }

    /// `value` in a variable of its own.
    fn copy(&mut self, value: Expr) -> Expr {
        let scalar = self.new_scalar();
        self.steps.push(Step::Let { scalar, value });
        Expr::Scalar(scalar)
    }

    fn new_scalar(&mut self) -> Scalar {
        self.scalars += 1;
        Scalar(self.scalars - 1)
    }

    fn new_buffer(&mut self) -> Buffer {
        self.buffers += 1;
        Buffer(self.buffers - 1)
    }
}

/// Takes the last `parameters` and `results`, which are the globals of `host`.
fn take_globals(
    host: Op,
    parameters: &mut Vec<Parameter>,
    results: &mut Vec<Output>,
) -> Result<Vec<Global>> {
    let take = |global: globals::Global| {
        let globals::Global { state, initializer, position, is_stored, outermost, source_type } =
            global;
        let stored = if is_stored { Some(results.pop()?) } else { None };
        let (state, initializer) = (state.map(str::to_owned), initializer.to_owned());
        Some(Global {
            state,
            initializer,
            position,
            outermost,
            source_type,
            parameter: parameters.pop()?,
            stored,
        })
    };
    let taken: Option<Vec<_>> = globals::Global::all(host).into_iter().rev().map(take).collect();
    let taken = taken.ok_or_else(|| host.invalid("this function has fewer values than globals"))?;
    Ok(taken.into_iter().rev().collect())
}

/// The type of a scalar, or of the elements of a ranked tensor or memref.
fn element_type(op: Op, ty: Type) -> Result<ElementType> {
    let element = if ty.is_tensor() || ty.is_memref() { ty.element() } else { ty };
    conventions::element_type(element)
        .ok_or_else(|| op.unsupported(format!("a launch plan cannot hold a value of type {ty}")))
}

fn cannot_plan(op: Op) -> mtlc_ir::Diagnostic {
    op.unsupported(format!("a launch plan has no step for `{}`", op.name()))
}
