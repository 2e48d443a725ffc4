//! One call of a function, from its arguments and the state to its results and the new state.

use std::{borrow::Cow, cell::Cell};

use mtlc_format::plan::{Function, Output, Parameter};

use super::{
    Run, arguments,
    memory::{Held, Owner, Reference},
    outputs::{Left, Place},
    variants::Wanted,
};
use crate::{
    Error, Module, Number, Outcome, RunOptions, Value,
    benchmark::{self, Work},
    log,
    order::{self, Claims},
    overlap,
    session::{Session, Storage},
    state::State,
    sync::lock,
    types::{self, Declared},
};

impl Module {
    /// Compiles a function's kernels, or else the kernel of this name, ahead of the first call.
    pub fn compile(&self, name: &str) -> Result<(), Error> {
        let program = self.program();
        let Ok(function) = program.function(name) else {
            return self.prepare([program.with_checks(program.kernel_index(name)?)?.0].into());
        };
        for run in function.globals.chunk_by(|a, b| a.has_source_of(b)) {
            self.prepare_steps(&program.initializer(&run[0].initializer)?.steps, Wanted::Possible)?;
        }
        self.prepare_steps(&function.steps, Wanted::Possible)
    }

    /// Runs the launch plan of a function.
    ///
    /// Calls that use this instance's state take turns. One that fails leaves the state as it was,
    /// unless its error is [`Error::StateLost`].
    pub fn call(
        &self,
        function: &str,
        arguments: &mut [Value],
        options: &RunOptions,
    ) -> Result<Outcome, Error> {
        log::trace(format_args!("calling `{function}`"));
        let (plan, parameters) =
            (self.program().function(function)?, Declared::of_function(self.program(), function));
        let claim = |claims: &mut Claims| self.claim_for_call(plan, arguments, claims);
        order::follow(options.interrupt.as_ref(), claim)?;
        let call = |arguments: &mut [Value]| {
            if !plan.uses_state() {
                return call_function(self, plan, arguments, &mut State::default(), options);
            }
            let mut state = lock(&self.state);
            state.check()?;
            let outcome = call_function(self, plan, arguments, &mut state, options);
            outcome.map_err(|error| state.after_failure(error))
        };
        let mut outcome = types::guard(function, &parameters, arguments, call)?;
        for (index, result) in outcome.results.iter_mut().enumerate() {
            result.set_source_type(plan.source_types.result(index));
        }
        Ok(outcome)
    }

    /// Adds the state and the buffers that a call uses.
    pub(crate) fn claim_for_call(&self, plan: &Function, arguments: &[Value], claims: &mut Claims) {
        if plan.uses_state() {
            claims.add(&self.line, true);
        }
        for (parameter, value) in plan.parameters.iter().zip(arguments) {
            let Some(buffer) = value.buffer() else { continue };
            let is_memref = matches!(parameter, Parameter::Array { mutable: true, .. });
            claims.add(&buffer.kept.line, is_memref || value.is_given_up());
        }
    }
}

fn call_function(
    module: &Module,
    function: &Function,
    arguments: &mut [Value],
    state: &mut State,
    options: &RunOptions,
) -> Result<Outcome, Error> {
    let (conformed, uses) = arguments::conform(module.device(), function, arguments)?;
    let outputs = outputs(module, function, options)?;
    let arrays = arguments::arrays(module.program(), function, arguments, &conformed)?;
    module.prepare_once(&function.steps)?;
    let globals = module.globals(function, state, options)?;

    // The plan may release any variable, so the memory is held here for as long as the session.
    let memories: Vec<Storage>;
    let session = Session::open_for_call(module.device(), &uses, options.interrupt.as_ref())?;
    memories = arrays.load(&session)?;
    let mut run = Run::new(module, &session, &function.name);
    let mutable = run.receive_arguments(function, arguments, &conformed, &memories);
    drop(conformed);
    let repeated = options.benchmark.map(|duration| {
        Ok::<_, Error>((run.clone(), run.spare(&function.globals, &globals)?, duration))
    });
    let repeated = repeated.transpose()?;
    run.receive_globals(&function.globals, &globals, &state.is_overwritten)?;
    let mut results = run.complete(function, &outputs, options)?;
    let stored = results.split_off(function.results.len());
    let results = function.results.iter().zip(results);
    let results: Vec<Value> =
        results.map(|(output, left)| run.result(output, left)).collect::<Result<_, _>>()?;

    for &(index, memory) in &mutable {
        overlap::write_back(&session, &arguments[index], memory)?;
        if arguments[index].buffer().is_none() {
            let (shape, bytes) = (arguments[index].shape(), session.read(memory, 0, memory.len())?);
            let element = function.parameters[index].ty().0;
            arguments[index] = Value::from_device(element, shape.into(), bytes)?;
        }
    }
    let mut timing = None;
    if let Some((start, globals, duration)) = &repeated {
        let work = run.work(function, arguments, &results)?;
        let call = || {
            let is_overwritten = Cell::new(false);
            let (faults, arena, deadline) =
                (run.faults.clone(), run.arena.clone(), options.deadline());
            let mut again = Run { faults, arena, deadline, ..start.clone() };
            again.receive_globals(&function.globals, globals, &is_overwritten)?;
            again.steps(&function.steps)
        };
        timing = Some(benchmark::measure(&session, *duration, work, call)?);
    }
    session.finish()?;
    // The calls of a benchmark are not checked, and may have lowered the word.
    if timing.is_none() {
        run.faults.release();
    }
    for (global, left) in function.globals.iter().filter(|it| it.stored.is_some()).zip(stored) {
        if let Some(all) = state.contents.get_mut(&global.initializer) {
            all[global.position] = left.into();
        }
    }
    state.is_overwritten.set(false);
    Ok(Outcome { results, written: mutable.iter().map(|&(index, _)| index).collect(), timing })
}

/// The results of `function` and then its new state, each with where it is wanted.
fn outputs<'a>(
    module: &Module,
    function: &'a Function,
    options: &RunOptions,
) -> Result<Vec<(&'a Output, Place)>, Error> {
    let mut outputs = Vec::from_iter(function.results.iter().map(|output| (output, Place::Host)));
    for &index in &options.on_device {
        let lacking = || Error::Value(format!("`{}` has no result {index} to keep", function.name));
        outputs.get_mut(index).ok_or_else(lacking)?.1 = Place::Device;
    }
    outputs.extend(function.globals.iter().filter_map(|global| {
        Some((global.stored.as_ref()?, module.place_of(&global.initializer, global.position)))
    }));
    Ok(outputs)
}

impl<'a> Run<'a> {
    /// Runs `function`, whose variables have been set, and takes `outputs`.
    pub(super) fn complete(
        &mut self,
        function: &'a Function,
        outputs: &[(&Output, Place)],
        options: &RunOptions,
    ) -> Result<Vec<Left>, Error> {
        self.arena = self.open_arena(&function.frame)?;
        self.deadline = options.deadline();
        let left = self.steps(&function.steps).and_then(|()| self.conclude(outputs));
        self.faults.conclude(left)
    }

    /// Stores the arguments in their variables, and takes the buffers that the caller gives up.
    /// `memories` are those of the arrays. Gives the position and the memory of each memref.
    fn receive_arguments(
        &mut self,
        function: &Function,
        given: &[Value],
        conformed: &[Cow<'_, Value>],
        memories: &'a [Storage],
    ) -> Vec<(usize, &'a Storage)> {
        self.buffers.reserve(memories.len() + function.globals.len());
        self.scalars.reserve(function.steps.len() / 2);
        let (mut memrefs, mut memories) = (Vec::new(), memories.iter());
        for (index, (parameter, value)) in function.parameters.iter().zip(conformed).enumerate() {
            let (buffer, shape, mutable) = match *parameter {
                Parameter::Scalar { scalar, element } => {
                    self.scalars.insert(scalar, Number::from_bytes(element, value.bytes()));
                    continue;
                }
                Parameter::Array { buffer, ref shape, mutable, .. } => (buffer, shape, mutable),
            };
            let memory = memories.next().expect("each array has memory");
            let held = |owner| Held::new(memory.clone(), owner);
            let array = match given[index].buffer() {
                _ if mutable => {
                    memrefs.push((index, memory));
                    held(Owner::Other).into()
                }
                None => held(Owner::Call).with_bytes(value.bytes()).into(),
                Some(buffer) if given[index].is_given_up() => {
                    buffer.kept.give_up();
                    held(Owner::Call).into()
                }
                Some(_) => Reference::Lent(memory),
            };
            self.receive(buffer, shape, value.shape(), array);
        }
        memrefs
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
}
