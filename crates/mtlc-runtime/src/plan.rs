//! Interprets launch plans, on any device.

mod arena;
mod arguments;
#[cfg(feature = "internal")]
mod contest;
mod multiply;
mod operator;
mod variants;

use std::{collections::HashMap, time::Instant};

use mtlc_format::plan::{self, Expr, Extent, Function, Operator, Output, Parameter, Step};

use self::{arena::Arena, operator::Refusal, variants::Wanted};
use crate::{
    ElementType, Error, Module, Number, Outcome, RunOptions, Value,
    benchmark::{self, Work},
    faults::Faults,
    log,
    session::{Session, Storage, Uses},
    types::{self, Declared},
    value::{SCALAR_IN_BUFFER, to_index, type_name},
};

impl Module {
    /// Compiles a function's kernels, or else the kernel of this name, ahead of the first call.
    pub fn compile(&self, name: &str) -> Result<(), Error> {
        match self.program().function(name) {
            Ok(function) => self.prepare_steps(&function.steps, Wanted::Possible),
            Err(_) => self.prepare(
                [self.program().with_checks(self.program().kernel_index(name)?)?.0].into(),
            ),
        }
    }

    /// Runs the launch plan of a function.
    pub fn call(
        &self,
        function: &str,
        arguments: &mut [Value],
        options: &RunOptions,
    ) -> Result<Outcome, Error> {
        log::trace(format_args!("calling `{function}`"));
        let (plan, parameters) =
            (self.program().function(function)?, Declared::of_function(self.program(), function));
        let call = |arguments: &mut [Value]| call_function(self, plan, arguments, options);
        let mut outcome = types::guard(function, &parameters, arguments, call)?;
        for (index, result) in outcome.results.iter_mut().enumerate() {
            result.set_source_type(plan.source_types.result(index));
        }
        Ok(outcome)
    }
}

fn call_function(
    module: &Module,
    function: &Function,
    arguments: &mut [Value],
    options: &RunOptions,
) -> Result<Outcome, Error> {
    if arguments.len() != function.parameters.len() {
        let types = function.parameters.iter().map(Parameter::ty);
        let names = types.map(|(element, shape)| type_name(element, shape.into_iter()));
        return Err(Error::ArgumentCount {
            name: function.name.clone(),
            expected: names.collect(),
            given: arguments.len(),
        });
    }
    let (mut conformed, mut uses) = (Vec::new(), Uses::default());
    for (index, (parameter, value)) in function.parameters.iter().zip(&*arguments).enumerate() {
        let bad = |problem| Error::Argument { name: function.name.clone(), index, problem };
        let (element, shape) = parameter.ty();
        conformed.push(value.conform(element, &shape).map_err(bad)?);
        match (value.buffer(), parameter) {
            (None, _) => {}
            (Some(_), Parameter::Scalar { .. }) => return Err(bad(SCALAR_IN_BUFFER.into())),
            (Some(buffer), Parameter::Array { mutable, .. }) => {
                uses.add(module.device(), &buffer.0, *mutable).map_err(bad)?
            }
        }
    }
    let arrays = arguments::arrays(module.program(), function, arguments, &conformed)?;
    module.prepare_steps(&function.steps, Wanted::Certain)?;

    let session = Session::open(module.device(), &uses)?;
    let mut run = Run {
        module,
        session: &session,
        name: &function.name,
        scalars: HashMap::new(),
        buffers: HashMap::new(),
        arena: None,
        faults: Faults::new(&session, &module.clean_words, &function.name),
        deadline: None,
    };
    // The plan may release or reassign a parameter's variable, so the memory is held here.
    let (mut mutable, mut memories) = (Vec::new(), arrays.load(&session)?.into_iter());
    for (index, (parameter, value)) in function.parameters.iter().zip(conformed).enumerate() {
        if let Some(buffer) = run.receive(parameter, &value, &mut memories) {
            mutable.push((index, parameter.ty().0, buffer));
        }
    }

    run.arena = run.open_arena(&function.frame)?;
    let repeated = options.benchmark.map(|duration| (run.clone(), duration));
    run.deadline = options.deadline();
    let results = run.steps(&function.steps).and_then(|()| {
        function.results.iter().map(|output| run.output(output)).collect::<Result<Vec<_>, _>>()
    });
    let results = run.faults.conclude(results)?;

    let mut written = Vec::new();
    for (index, element, buffer) in mutable {
        if arguments[index].buffer().is_none() {
            let (shape, bytes) =
                (arguments[index].shape(), session.read(&buffer, 0, buffer.len())?);
            arguments[index] = Value::from_device(element, shape.into(), bytes)?;
        }
        written.push(index);
    }
    let mut timing = None;
    if let Some((start, duration)) = repeated {
        let work = run.work(function, arguments, &results)?;
        let call = || {
            let (faults, deadline) = (run.faults.clone(), options.deadline());
            Run { faults, deadline, ..start.clone() }.steps(&function.steps)
        };
        timing = Some(benchmark::measure(&session, duration, work, call)?);
    }
    session.finish()?;
    // The calls of a benchmark are not checked, and may have lowered the word.
    if timing.is_none() {
        run.faults.release();
    }
    Ok(Outcome { results, written, timing })
}

/// The state of one call.
#[derive(Clone)]
struct Run<'a> {
    module: &'a Module,
    session: &'a Session<'a>,
    name: &'a str,
    scalars: HashMap<plan::Scalar, Number>,
    buffers: HashMap<plan::Buffer, Storage>,
    arena: Option<Arena>,
    faults: Faults<'a>,
    deadline: Option<Instant>,
}

impl<'a> Run<'a> {
    /// Stores an argument in its variables. An array takes the next of `memories`, which is returned
    /// if steps may write it.
    fn receive(
        &mut self,
        parameter: &Parameter,
        value: &Value,
        memories: &mut impl Iterator<Item = Storage>,
    ) -> Option<Storage> {
        match parameter {
            Parameter::Scalar { scalar, element } => {
                self.scalars.insert(*scalar, Number::from_bytes(*element, value.bytes()));
                None
            }
            Parameter::Array { buffer, shape, mutable, .. } => {
                for (extent, size) in shape.iter().zip(value.shape()) {
                    if let Extent::Into(scalar) = extent {
                        self.scalars.insert(*scalar, Number::Int(size.cast_signed()));
                    }
                }
                let memory = memories.next().expect("each array has memory");
                self.buffers.insert(*buffer, memory.clone());
                mutable.then_some(memory)
            }
        }
    }

    fn output(&mut self, output: &Output) -> Result<Value, Error> {
        match output {
            Output::Scalar { value, element } => {
                Value::new(*element, Vec::new(), self.bytes(value, *element)?)
            }
            Output::Array { buffer, element, shape } => {
                let (shape, count) = self.shape(shape)?;
                let memory = self.buffer(*buffer)?.clone();
                let bytes = self.faults.read(&memory, 0, count * element.size())?;
                Value::from_device(*element, shape, bytes)
            }
        }
    }

    /// What the call that has just ended amounted to.
    fn work(
        &self,
        function: &Function,
        arguments: &[Value],
        results: &[Value],
    ) -> Result<Work, Error> {
        let arguments =
            function.parameters.iter().zip(arguments).filter_map(|(parameter, value)| {
                matches!(parameter, Parameter::Array { .. }).then_some(value)
            });
        let results = (function.results.iter().zip(results))
            .filter_map(|(output, value)| matches!(output, Output::Array { .. }).then_some(value));
        Ok(Work {
            bytes: arguments.chain(results).map(|value| value.size() as u64).sum(),
            operations: function.operations.as_ref().map(|count| self.size(count)).transpose()?,
        })
    }

    fn steps(&mut self, steps: &'a [Step]) -> Result<(), Error> {
        steps.iter().try_for_each(|step| self.step(step))
    }

    fn step(&mut self, step: &'a Step) -> Result<(), Error> {
        let session = self.session;
        match step {
            Step::Let { scalar, value } => _ = self.scalars.insert(*scalar, self.evaluate(value)?),
            Step::Allocate { buffer, element, shape } => {
                let (_, count) = self.shape(shape)?;
                self.buffers.insert(*buffer, self.allocate(*buffer, count * element.size())?);
            }
            Step::Fill { buffer, bytes } => self.fill(*buffer, bytes)?,
            Step::Literal { buffer, bytes } => {
                _ = self.buffers.insert(*buffer, session.upload(bytes)?)
            }
            Step::Weight { buffer, name } => {
                _ = self.buffers.insert(*buffer, self.module.weight(session, name)?)
            }
            Step::Alias { buffer, source } => {
                _ = self.buffers.insert(*buffer, self.buffer(*source)?.clone())
            }
            Step::Release { buffer } => _ = self.buffers.remove(buffer),
            Step::Dispatch { kernel, bindings, constants, threadgroups, faults } => {
                let checks = self.faults.arguments(faults)?;
                self.dispatch(kernel, checks, bindings, constants, threadgroups)?;
            }
            Step::Multiply(product) => self.multiply(product)?,
            Step::Copy { source, target, bytes } => {
                let bytes = self.size(bytes)? as usize;
                session.copy(self.buffer(*source)?, self.buffer(*target)?, bytes)?;
            }
            Step::Read { scalar, buffer, element, index } => {
                let (buffer, offset) = self.element(*buffer, *element, index)?;
                let bytes = self.faults.read(&buffer.clone(), offset, element.size())?;
                self.scalars.insert(*scalar, Number::from_bytes(*element, &bytes));
            }
            Step::Write { value, buffer, element, index } => {
                let (buffer, offset) = self.element(*buffer, *element, index)?;
                session.write(buffer, offset, &self.bytes(value, *element)?)?;
            }
            Step::Assert { condition, message } => {
                if self.integer(condition)? == 0 {
                    return Err(Error::assertion(self.name, message));
                }
            }
            Step::If { condition, then, otherwise } => {
                self.steps(if self.integer(condition)? != 0 { then } else { otherwise })?;
            }
            Step::Choose { variants, otherwise } => {
                let chosen = self.choose(variants, otherwise)?;
                self.steps(chosen)?;
            }
            Step::While { before, condition, body } => loop {
                self.steps(before)?;
                if self.integer(condition)? == 0 {
                    break;
                }
                self.steps(body)?;
                if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                    return Err(Error::Timeout { name: self.name.into() });
                }
            },
        }
        Ok(())
    }

    fn fill(&self, buffer: plan::Buffer, pattern: &[u8]) -> Result<(), Error> {
        if pattern.is_empty() {
            return Err(self.damaged(format!("buffer {} is filled with no bytes", buffer.0)));
        }
        self.session.fill(self.buffer(buffer)?, pattern)
    }

    fn dispatch(
        &self,
        kernel: &str,
        checks: Option<(Storage, u32)>,
        bindings: &[plan::Buffer],
        constants: &[plan::Constant],
        threadgroups: &[Expr; 3],
    ) -> Result<(), Error> {
        let (word, first) = checks.unzip();
        let bindings = bindings.iter().map(|&buffer| self.buffer(buffer));
        let bindings: Vec<&Storage> =
            word.iter().map(Ok).chain(bindings).collect::<Result<_, _>>()?;
        let mut words = Vec::from_iter(first);
        for plan::Constant { element, value } in constants {
            words.extend(Value::new(*element, Vec::new(), self.bytes(value, *element)?)?.words());
        }
        let mut counts = [0; 3];
        for (count, expr) in counts.iter_mut().zip(threadgroups) {
            let wanted = self.integer(expr)?;
            *count = wanted.try_into().map_err(|_| {
                self.stopped(format!("kernel `{kernel}` cannot run {wanted} threadgroups"))
            })?;
        }
        let index = self.module.program().kernel_index(kernel)?;
        self.module.launch(self.session, index, &bindings, &words, counts, self.deadline)
    }

    fn buffer(&self, buffer: plan::Buffer) -> Result<&Storage, Error> {
        self.buffers
            .get(&buffer)
            .ok_or_else(|| self.damaged(format!("buffer {} refers to nothing", buffer.0)))
    }

    /// A buffer and the offset of one of its elements.
    fn element(
        &self,
        buffer: plan::Buffer,
        element: ElementType,
        index: &Expr,
    ) -> Result<(&Storage, usize), Error> {
        let (buffer, index) = (self.buffer(buffer)?, self.integer(index)?);
        let count = buffer.len() / element.size();
        match usize::try_from(index) {
            Ok(index) if index < count => Ok((buffer, index * element.size())),
            _ => {
                Err(self.stopped(format!("index {index} is outside an array of {count} elements")))
            }
        }
    }

    /// The sizes, and their product.
    fn shape(&self, sizes: &[Expr]) -> Result<(Vec<u64>, usize), Error> {
        let shape: Vec<u64> = sizes.iter().map(|size| self.size(size)).collect::<Result<_, _>>()?;
        let count = Value::count(&shape).map_err(|error| self.stopped(error.to_string()))?;
        Ok((shape, count))
    }

    fn size(&self, expr: &Expr) -> Result<u64, Error> {
        let size = self.integer(expr)?;
        size.try_into().map_err(|_| self.stopped(format!("a size is negative: {size}")))
    }

    /// The value of `expr` as memory holds it.
    fn bytes(&self, expr: &Expr, element: ElementType) -> Result<Vec<u8>, Error> {
        let number = self.evaluate(expr)?;
        if let (ElementType::Index, Number::Int(integer)) = (element, number) {
            to_index(integer).map_err(|cause| self.stopped(cause))?;
        }
        let bits = number
            .to_bits(element)
            .ok_or_else(|| self.damaged(format!("{number:?} is not of type {element}")))?;
        Ok(bits.to_le_bytes()[..element.size()].to_vec())
    }

    fn integer(&self, expr: &Expr) -> Result<i64, Error> {
        match self.evaluate(expr)? {
            Number::Int(integer) => Ok(integer),
            Number::Float(float) => Err(self.damaged(format!("{float:?} stands for an integer"))),
        }
    }

    fn evaluate(&self, expr: &Expr) -> Result<Number, Error> {
        match expr {
            Expr::Int(integer) => Ok(Number::Int(*integer)),
            Expr::Float(bits) => Ok(Number::Float(f64::from_bits(*bits))),
            Expr::Scalar(scalar) => self
                .scalars
                .get(scalar)
                .copied()
                .ok_or_else(|| self.damaged(format!("scalar {} has no value", scalar.0))),
            // Only the chosen side is evaluated, so a selection can guard a division.
            Expr::Apply { op: Operator::Select, operands, .. } if operands.len() == 3 => {
                self.evaluate(&operands[if self.integer(&operands[0])? != 0 { 1 } else { 2 }])
            }
            Expr::Apply { op, from, to, operands } => {
                let operands: Vec<Number> = operands
                    .iter()
                    .map(|operand| self.evaluate(operand))
                    .collect::<Result<_, _>>()?;
                operator::apply(*op, *from, *to, &operands).map_err(|refusal| match refusal {
                    Refusal::DivisionByZero => self.stopped("division by zero".into()),
                    Refusal::IllTyped => self
                        .damaged(format!("{op:?} from {from} to {to} does not take {operands:?}")),
                })
            }
        }
    }

    /// An error that the arguments caused.
    fn stopped(&self, cause: String) -> Error {
        Error::Stopped { function: self.name.into(), cause }
    }

    /// An error that no sound plan has.
    fn damaged(&self, cause: String) -> Error {
        Error::Manifest(format!("the launch plan of `{}` is damaged: {cause}", self.name))
    }
}
