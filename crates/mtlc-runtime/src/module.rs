//! A program on a device.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex, OnceLock},
    time::{Duration, Instant},
};

use crate::{
    Device, Error, Program, Timing, Value,
    backend::Pipeline,
    faults::CleanWords,
    kernel, log, plan,
    pool::lock,
    session::{Session, Storage},
    types,
};

/// A program whose functions and kernels can be called, from any number of threads.
pub struct Module {
    device: Device,
    program: Program,
    pipelines: Vec<OnceLock<Arc<dyn Pipeline>>>,
    weights: Mutex<HashMap<String, Storage>>,
    pub(crate) clean_words: CleanWords,
}

/// How many threads run a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grid {
    /// This many threadgroups along each axis.
    Threadgroups([u32; 3]),
    /// This many threads along each axis: a multiple of the kernel's threadgroup size, unless it
    /// was written in OpenCL C and has no barrier.
    Threads([u32; 3]),
}

/// The settings of one call.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// How long the call may run, once its kernels are compiled.
    pub timeout: Option<Duration>,
    /// After the call, repeat it for about this long to time it. The results are those of the
    /// first call, and the timeout applies to each.
    pub benchmark: Option<Duration>,
    /// For a kernel in OpenCL C: the global id of its first work-item along each axis.
    pub global_offset: [u32; 3],
    /// For a kernel in OpenCL C: what `get_work_dim` gives. By default, as many dimensions as the
    /// grid and the offset use.
    pub work_dimensions: Option<u32>,
}

impl RunOptions {
    pub(crate) fn deadline(&self) -> Option<Instant> {
        Instant::now().checked_add(self.timeout?)
    }
}

/// What a call produced.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// A function's results. A kernel has none.
    pub results: Vec<Value>,
    /// The indices of the writable arguments, each of which, or its buffer, now holds what the call left in it.
    pub written: Vec<usize>,
    /// What [`RunOptions::benchmark`] measured.
    pub timing: Option<Timing>,
}

impl Module {
    pub(crate) fn new(device: Device, program: Program) -> Self {
        let pipelines = program.executable().pipelines.iter().map(|_| OnceLock::new()).collect();
        Self {
            device,
            program,
            pipelines,
            weights: Mutex::default(),
            clean_words: CleanWords::default(),
        }
    }

    /// The program that was loaded.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Compiles a function's kernels, or else the kernel of this name, ahead of the first call.
    pub fn compile(&self, name: &str) -> Result<(), Error> {
        match self.program.function(name) {
            Ok(function) => plan::prepare(self, function),
            Err(_) => {
                self.prepare([self.program.with_checks(self.program.kernel_index(name)?)?.0].into())
            }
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
            (self.program.function(function)?, self.program.function_parameters(function));
        let call = |arguments: &mut [Value]| plan::call(self, plan, arguments, options);
        let mut outcome = types::guard(function, &parameters, arguments, call)?;
        for (index, result) in outcome.results.iter_mut().enumerate() {
            result.set_source_type(plan.source_types.result(index));
        }
        Ok(outcome)
    }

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
        let index = self.program.kernel_index(kernel)?;
        let call =
            |arguments: &mut [Value]| kernel::dispatch(self, index, arguments, grid, options);
        types::guard(kernel, &self.program.kernel_parameters(kernel), arguments, call)
    }

    pub(crate) fn device(&self) -> &Device {
        &self.device
    }

    /// Checks that the device can run the pipelines at `indices`, and compiles them.
    pub(crate) fn prepare(&self, indices: BTreeSet<usize>) -> Result<(), Error> {
        indices.iter().try_for_each(|&index| self.check_requirements(index))?;
        let missing: Vec<usize> =
            indices.into_iter().filter(|&index| self.pipelines[index].get().is_none()).collect();
        if !missing.is_empty() {
            let (cache, backend) = (self.device.pipelines(), self.device.backend());
            for (index, pipeline) in cache.get(backend, &self.program, missing)? {
                self.pipelines[index].get_or_init(|| pipeline);
            }
        }
        Ok(())
    }

    fn check_requirements(&self, index: usize) -> Result<(), Error> {
        let (pipeline, limits) =
            (&self.program.executable().pipelines[index], self.device.limits());
        let requires =
            self.program.signature(index).map(|kernel| kernel.requires.clone()).unwrap_or_default();
        let threads = pipeline.threadgroup_size.into_iter().fold(1, u32::saturating_mul);
        let most_threads = match pipeline.max_threads_per_threadgroup {
            0 => limits.threads,
            own => own.min(limits.threads),
        };
        let problem = if threads > most_threads {
            format!("has {threads} threads in a threadgroup, and the limit is {most_threads}")
        } else if requires.threadgroup_memory > limits.threadgroup_memory {
            format!(
                "needs {} bytes of threadgroup memory, and the device has {}",
                requires.threadgroup_memory, limits.threadgroup_memory
            )
        } else if let Some(refusal) = requires.simd_refusal(limits.simd_width) {
            refusal
        } else {
            return Ok(());
        };
        Err(Error::Unsupported(format!("kernel `{}` {problem}", pipeline.name)))
    }

    /// Runs the pipeline at `index`, which has been prepared, unless the grid is empty.
    pub(crate) fn launch(
        &self,
        session: &Session<'_>,
        index: usize,
        bindings: &[&Storage],
        constants: &[u32],
        threadgroups: [u32; 3],
        deadline: Option<Instant>,
    ) -> Result<(), Error> {
        let info = &self.program.executable().pipelines[index];
        let takes = (info.immutable_bindings.len(), info.constant_count as usize);
        if (bindings.len(), constants.len()) != takes {
            return Err(Error::Manifest(format!(
                "the manifest passes {} buffers and {} constants to kernel `{}`, which takes {} and {}",
                bindings.len(),
                constants.len(),
                info.name,
                takes.0,
                takes.1
            )));
        }
        if threadgroups.contains(&0) {
            return Ok(());
        }
        let mut axes = threadgroups.iter().zip(info.threadgroup_size);
        if axes.any(|(count, size)| count.checked_mul(size).is_none()) {
            let problem =
                format!("{threadgroups:?} threadgroups have more threads than 32 bits count");
            return Err(Error::Grid { kernel: info.name.clone(), problem });
        }
        log::trace(format_args!(
            "dispatching `{}` on {threadgroups:?} threadgroups of {:?}, buffers of {:?} bytes, \
             constants {constants:?}",
            info.name,
            info.threadgroup_size,
            Vec::from_iter(bindings.iter().map(|storage| storage.len())),
        ));
        let pipeline = self.pipelines[index].get().expect("the pipeline was prepared");
        // A generated kernel writes each of its results whole, before it reads any of it.
        if self.program.signature(index).is_some_and(|kernel| kernel.schedule.is_some()) {
            let flagged = bindings.iter().zip(&info.immutable_bindings);
            let results = flagged.filter(|(_, is_immutable)| !**is_immutable);
            results.for_each(|(storage, _)| storage.will_be_overwritten());
        }
        session.dispatch(&**pipeline, bindings, constants, threadgroups, deadline)
    }

    /// A tensor of the weights file, which is copied to the device once.
    pub(crate) fn weight(&self, session: &Session<'_>, name: &str) -> Result<Storage, Error> {
        let mut weights = lock(&self.weights);
        if !weights.contains_key(name) {
            let upload = |bytes: &[u8]| session.upload_shared(bytes);
            weights.insert(name.into(), self.program.hand_over_weight(name, upload)?);
        }
        Ok(weights[name].clone())
    }
}
