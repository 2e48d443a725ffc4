//! Calls one kernel: turns its arguments into bindings and constants, and reads back what it wrote.

use std::borrow::Cow;

use mtlc_format::{executable::Pipeline, manifest::Argument, opencl::Launch};

use crate::{
    Buffer, ElementType, Error, Grid, Module, Outcome, RunOptions, Value,
    benchmark::{self, Work},
    faults::Faults,
    images,
    layout::{self, Placement},
    opencl,
    order::{self, Claims},
    overlap::{self, Array, Arrays},
    session::{Session, Uses},
    types::{self, Declared},
    value::{NO_TENSOR, SCALAR_IN_BUFFER, type_name},
};

/// One buffer argument.
pub struct Binding<'a> {
    /// Its place among the arguments.
    pub index: usize,
    pub value: Cow<'a, Value>,
    placement: Placement,
}

/// What the arguments and the grid of a dispatch come to.
pub struct Bound<'a> {
    pub bindings: Vec<Binding<'a>>,
    pub constants: Vec<u32>,
    pub threadgroups: [u32; 3],
    uses: Uses,
}

impl<'a> Binding<'a> {
    fn dense(index: usize, value: &'a Value) -> Self {
        Self { index, value: Cow::Borrowed(value), placement: Placement::Dense }
    }
}

impl Module {
    /// Runs one kernel, with its arguments in source order.
    ///
    /// If the program has no manifest, arrays fill the bindings in order and scalars the constants.
    pub fn dispatch(
        &self,
        kernel: &str,
        arguments: &mut [Value],
        grid: Grid,
        options: &RunOptions,
    ) -> Result<Outcome, Error> {
        let index = self.program().kernel_index(kernel)?;
        let claim = |claims: &mut Claims| self.claim_for_dispatch(index, arguments, claims);
        order::follow(options.interrupt.as_ref(), claim)?;
        let call = |arguments: &mut [Value]| dispatch(self, index, arguments, grid, options);
        types::guard(kernel, &Declared::of_kernel(self.program(), kernel), arguments, call)
    }

    /// Likewise, on as many threadgroups along x, y and z as the first three 32-bit words of `counts`
    /// say. The host reads and checks them, once the commands that write them have ended.
    pub fn dispatch_indirect(
        &self,
        kernel: &str,
        arguments: &mut [Value],
        counts: &Buffer,
        options: &RunOptions,
    ) -> Result<Outcome, Error> {
        order::follow(options.interrupt.as_ref(), |claims| claims.add(&counts.kept.line, false))?;
        let mut words = [[0; 4]; 3];
        counts.read(0, words.as_flattened_mut())?;
        self.dispatch(kernel, arguments, Grid::Threadgroups(words.map(u32::from_le_bytes)), options)
    }

    /// Adds the buffers that a dispatch of the kernel at `index` uses.
    pub(crate) fn claim_for_dispatch(&self, index: usize, values: &[Value], claims: &mut Claims) {
        let parameters = self.program().signature(index).map(|kernel| &kernel.arguments);
        let is_binding = |(index, value): &(usize, &Value)| match parameters {
            Some(all) => all.get(*index).and_then(Argument::words).is_none(),
            None => !value.shape().is_empty(),
        };
        let immutable = &self.program().executable().pipelines[index].immutable_bindings;
        for ((_, value), immutable) in values.iter().enumerate().filter(is_binding).zip(immutable) {
            if let Some(buffer) = value.buffer() {
                claims.add(&buffer.kept.line, !immutable);
            }
        }
    }
}

/// Checks the arguments and the grid of the kernel at `index`.
pub fn bind<'a>(
    module: &Module,
    index: usize,
    arguments: &'a [Value],
    grid: Grid,
    options: &RunOptions,
) -> Result<Bound<'a>, Error> {
    let pipeline = &module.program().executable().pipelines[index];
    let signature = module.program().signature(index);
    let launch = signature.and_then(|kernel| kernel.opencl.as_ref());
    let (threadgroups, range) = threadgroups(pipeline, launch, grid, options)
        .map_err(|problem| Error::Grid { kernel: pipeline.name.clone(), problem })?;
    let (bindings, constants) = match signature {
        Some(kernel) => bind_by_signature(pipeline, &kernel.arguments, arguments, range)?,
        None => bind_by_rank(pipeline, arguments)?,
    };
    if let Some(launch) = launch {
        opencl::check_assumptions(&launch.assumes, arguments)
            .map_err(|(index, problem)| bad_argument(pipeline, index)(problem))?;
    }
    let uses = uses(module, pipeline, arguments, &bindings)?;
    Ok(Bound { bindings, constants, threadgroups, uses })
}

fn dispatch(
    module: &Module,
    index: usize,
    arguments: &mut [Value],
    grid: Grid,
    options: &RunOptions,
) -> Result<Outcome, Error> {
    let pipeline = &module.program().executable().pipelines[index];
    let Bound { bindings, mut constants, threadgroups, uses } =
        bind(module, index, arguments, grid, options)?;
    let (index, messages) = module.program().with_checks(index)?;
    let arrays = arrays(pipeline, arguments, &bindings)?;
    module.prepare([index].into())?;
    let session = Session::open_for_call(module.device(), &uses, options.interrupt.as_ref())?;
    let buffers = arrays.load(&session)?;

    let mut faults = Faults::new(&session, &module.shared.clean_words, &pipeline.name);
    let (word, first) = faults.arguments(messages)?.unzip();
    let bound: Vec<_> = word.iter().chain(&buffers).collect();
    constants.splice(..0, first);
    let launch =
        || module.launch(&session, index, &bound, &constants, threadgroups, options.deadline());
    faults.conclude(launch())?;
    let bytes = bindings.iter().map(|binding| binding.value.size() as u64).sum();

    let mut updates = Vec::new();
    for ((binding, buffer), immutable) in
        bindings.into_iter().zip(&buffers).zip(&pipeline.immutable_bindings)
    {
        let Binding { index, value, placement } = binding;
        if !immutable && value.buffer().is_some() {
            overlap::write_back(&session, &value, buffer)?;
            updates.push((index, value.into_owned()));
        } else if !immutable {
            let bytes = placement.gather(session.read(buffer, 0, buffer.len())?);
            updates.push((index, value.rewritten(bytes)?));
        }
    }
    let work = Work { bytes, operations: None };
    let timing =
        options.benchmark.map(|duration| benchmark::measure(&session, duration, work, launch));
    let timing = timing.transpose()?;
    session.finish()?;
    if timing.is_none() {
        faults.release();
    }
    let written = updates.iter().map(|(index, _)| *index).collect();
    for (index, value) in updates {
        arguments[index] = value;
    }
    Ok(Outcome { results: Vec::new(), written, timing })
}

fn arrays<'a>(
    pipeline: &Pipeline,
    arguments: &'a [Value],
    bindings: &'a [Binding<'_>],
) -> Result<Arrays<'a>, Error> {
    let mut arrays = Vec::new();
    for &Binding { index, ref value, ref placement } in bindings {
        let given = &arguments[index];
        let contents = placement.scatter(value.bytes()).map_err(bad_argument(pipeline, index))?;
        let is_verbatim = matches!(placement, Placement::Dense) && given.size() == value.size();
        arrays.push(Array { index, given, contents, is_verbatim, is_tensor: false });
    }
    let is_written = |index| {
        let mut flagged = bindings.iter().zip(&pipeline.immutable_bindings);
        flagged.any(|(binding, immutable)| binding.index == index && !immutable)
    };
    Arrays::new(&pipeline.name, arrays, is_written, || true)
}

/// The buffers among the arguments. Each must be a binding that needs no rearranging.
fn uses(
    module: &Module,
    pipeline: &Pipeline,
    arguments: &[Value],
    bindings: &[Binding<'_>],
) -> Result<Uses, Error> {
    let mut uses = Uses::default();
    for (index, value) in arguments.iter().enumerate() {
        let Some(buffer) = value.buffer() else { continue };
        let mut bindings = bindings.iter().zip(&pipeline.immutable_bindings);
        match bindings.find(|(binding, _)| binding.index == index) {
            _ if value.is_given_up() => Err(NO_TENSOR.into()),
            Some((Binding { placement: Placement::Dense, .. }, immutable)) => {
                uses.add(module.device(), &buffer.kept, buffer.span(!immutable))
            }
            Some(_) => Err("its layout is not dense, so it cannot be in a buffer".into()),
            None => Err(SCALAR_IN_BUFFER.into()),
        }
        .map_err(bad_argument(pipeline, index))?;
    }
    Ok(uses)
}

fn bad_argument(pipeline: &Pipeline, index: usize) -> impl Fn(String) -> Error {
    move |problem| Error::Argument { name: pipeline.name.clone(), index, problem }
}

/// Also gives the constants that tell a kernel in OpenCL C its NDRange.
fn threadgroups(
    pipeline: &Pipeline,
    launch: Option<&Launch>,
    grid: Grid,
    options: &RunOptions,
) -> Result<([u32; 3], Vec<u32>), String> {
    let size = pipeline.threadgroup_size;
    if let Some(launch) = launch {
        return opencl::plan(launch, grid, size, options);
    }
    match grid {
        _ if options.global_offset != [0; 3] => {
            Err("only a kernel in OpenCL C, with its manifest, takes a global offset".into())
        }
        Grid::Threadgroups(counts) => Ok((counts, Vec::new())),
        Grid::Threads(threads) if (0..3).all(|axis| threads[axis] % size[axis] == 0) => {
            Ok(([0, 1, 2].map(|axis| threads[axis] / size[axis]), Vec::new()))
        }
        Grid::Threads(threads) => Err(format!(
            "the global size {threads:?} is not a multiple of the threadgroup size {size:?}, \
                 and only whole threadgroups run"
        )),
    }
}

/// `range` has the constants of an NDRange.
fn bind_by_signature<'a>(
    pipeline: &Pipeline,
    parameters: &[Argument],
    arguments: &'a [Value],
    range: Vec<u32>,
) -> Result<(Vec<Binding<'a>>, Vec<u32>), Error> {
    if parameters.len() != arguments.len() {
        let expected = parameters.iter().map(describe).collect();
        return Err(Error::ArgumentCount {
            name: pipeline.name.clone(),
            expected,
            given: arguments.len(),
        });
    }
    let (mut bindings, mut constants, mut hidden) = (Vec::new(), Vec::new(), Vec::new());
    let mut of_images = Vec::new();
    for (index, (parameter, value)) in parameters.iter().zip(arguments).enumerate() {
        let bad = bad_argument(pipeline, index);
        match parameter {
            Argument::Scalar { element } => {
                constants.extend(value.conform(*element, &[]).map_err(bad)?.words())
            }
            Argument::Opaque(buffer) => {
                hidden.extend(layout::fit(buffer, value).map_err(bad)?);
                bindings.push(Binding::dense(index, value));
            }
            Argument::Value(declared) => {
                constants.resize(constants.len() + usize::from(declared.padding), 0);
                constants.extend(opencl::words(declared, value).map_err(bad)?)
            }
            Argument::Pointer(declared) => {
                opencl::check_buffer(declared, value).map_err(bad)?;
                bindings.push(Binding::dense(index, value));
            }
            Argument::Image(image) => {
                of_images.extend(images::words(image, value).map_err(bad)?);
                bindings.push(Binding::dense(index, value));
            }
            Argument::Sampler(sampler) => {
                constants.push(images::sampler_word(sampler, value).map_err(bad)?)
            }
            Argument::Buffer(ty) => {
                let value = value.conform(ty.element, &layout::full_shape(ty)).map_err(&bad)?;
                let (placement, values) = layout::place(ty, value.shape()).map_err(bad)?;
                hidden.extend(values);
                bindings.push(Binding { index, value, placement });
            }
        }
    }
    constants.extend(range.into_iter().chain(of_images).chain(hidden));
    Ok((bindings, constants))
}

fn describe(parameter: &Argument) -> String {
    match parameter {
        Argument::Buffer(ty) => type_name(ty.element, layout::full_shape(ty).into_iter()),
        Argument::Opaque(buffer) => layout::describe(buffer),
        Argument::Scalar { element } => element.to_string(),
        Argument::Pointer(declared) => opencl::describe_pointer(declared),
        Argument::Value(declared) => opencl::describe_value(declared),
        Argument::Image(image) => images::describe(image),
        Argument::Sampler(sampler) => images::describe_sampler(sampler),
    }
}

/// Without a manifest, only the numbers of bindings and constants are known.
fn bind_by_rank<'a>(
    pipeline: &Pipeline,
    arguments: &'a [Value],
) -> Result<(Vec<Binding<'a>>, Vec<u32>), Error> {
    let (mut bindings, mut constants) = (Vec::new(), Vec::new());
    for (index, value) in arguments.iter().enumerate() {
        if value.element() == ElementType::F64 {
            return Err(bad_argument(pipeline, index)(format!(
                "got {}, and Metal has no f64",
                value.type_name()
            )));
        } else if value.shape().is_empty() {
            constants.extend(value.words());
        } else {
            bindings.push(Binding::dense(index, value));
        }
    }
    let expected = (pipeline.immutable_bindings.len(), pipeline.constant_count as usize);
    let given = (bindings.len(), constants.len());
    if given != expected {
        return Err(Error::Unbound { kernel: pipeline.name.clone(), expected, given });
    }
    Ok((bindings, constants))
}
