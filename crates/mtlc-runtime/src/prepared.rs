//! Dispatches that are checked ahead, so that many can share one wait for the device.

use std::time::Duration;

use crate::{
    Buffer, Device, Error, Grid, Module, RunOptions, Value,
    faults::Faults,
    kernel::{self, Bound},
    order::{self, Claims},
    session::{Session, Uses},
    types::{self, Declared},
};

/// One run of a kernel with all that it needs, for [`Device::dispatch_all`].
#[derive(Clone)]
pub struct Prepared {
    module: Module,
    index: usize,
    /// The bindings, each with whether the kernel may write it.
    buffers: Vec<(Buffer, bool)>,
    constants: Vec<u32>,
    threadgroups: [u32; 3],
}

impl Module {
    /// Checks all that [`dispatch`](Self::dispatch) would, and compiles the kernel. Each array must be
    /// in a buffer, and [aligned](Buffer::ALIGNMENT). Of `options`, only the NDRange counts.
    pub fn prepare_dispatch(
        &self,
        kernel: &str,
        arguments: &[Value],
        grid: Grid,
        options: &RunOptions,
    ) -> Result<Prepared, Error> {
        let (program, index) = (self.program(), self.program().kernel_index(kernel)?);
        if arguments.iter().any(|value| value.source_type().is_some()) {
            types::check(kernel, &Declared::of_kernel(program, kernel), arguments)?;
        }
        let Bound { bindings, constants, threadgroups, .. } =
            kernel::bind(self, index, arguments, grid, options)?;
        let immutable = &program.executable().pipelines[index].immutable_bindings;
        let mut buffers = Vec::with_capacity(bindings.len());
        for (binding, is_immutable) in bindings.iter().zip(immutable) {
            let value = &binding.value;
            let Some(buffer) = value.buffer().filter(|_| value.is_in_place()) else {
                let problem = "a prepared dispatch takes arrays only in aligned buffers".into();
                return Err(Error::Argument { name: kernel.into(), index: binding.index, problem });
            };
            buffers.push((buffer.range(0, value.size())?, !is_immutable));
        }
        self.prepare([program.with_checks(index)?.0].into())?;
        Ok(Prepared { module: self.clone(), index, buffers, constants, threadgroups })
    }
}

impl Device {
    /// Runs `dispatches` as if in order, and waits once. After an error, any of them may not have run.
    pub fn dispatch_all(&self, dispatches: &[Prepared]) -> Result<(), Error> {
        self.with_session(dispatches, |session| {
            dispatches.iter().try_for_each(|dispatch| dispatch.run(session))
        })
    }

    /// Likewise, and gives the time that they took by the device's own clock.
    pub fn time_all(&self, dispatches: &[Prepared]) -> Result<Duration, Error> {
        self.with_session(dispatches, |session| {
            session.time(|| dispatches.iter().try_for_each(|dispatch| dispatch.run(session)))
        })
    }

    fn with_session<T>(
        &self,
        dispatches: &[Prepared],
        work: impl FnOnce(&Session<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if !dispatches.iter().all(|dispatch| self.is(dispatch.module.device())) {
            return Err(Error::Value("a dispatch was prepared for another device".into()));
        }
        let buffers = || dispatches.iter().flat_map(|dispatch| &dispatch.buffers);
        let claim = |all: &mut Claims| buffers().for_each(|it| all.add(&it.0.kept.line, it.1));
        order::follow(None, claim)?;
        let mut uses = Uses::default();
        for (buffer, writes) in buffers() {
            uses.add(self, &buffer.kept, buffer.span(*writes)).map_err(Error::Value)?;
        }
        let session = Session::open(self, &uses)?;
        let done = work(&session)?;
        session.finish().map(|()| done)
    }
}

impl Prepared {
    fn run(&self, session: &Session<'_>) -> Result<(), Error> {
        let Self { module, buffers, threadgroups, .. } = self;
        let name = &module.program().executable().pipelines[self.index].name;
        let (index, messages) = module.program().with_checks(self.index)?;
        let mut faults = Faults::new(session, &module.shared.clean_words, name);
        let (word, first) = faults.arguments(messages)?.unzip();
        let memory = |(it, _): &(Buffer, _)| Ok(it.kept.storage()?.part(it.bytes.clone()));
        let memories = buffers.iter().map(memory).collect::<Result<Vec<_>, Error>>()?;
        let bound = Vec::from_iter(word.iter().chain(&memories));
        let constants = Vec::from_iter(first.into_iter().chain(self.constants.iter().copied()));
        faults.conclude(module.launch(session, index, &bound, &constants, *threadgroups, None))?;
        faults.release();
        Ok(())
    }
}
