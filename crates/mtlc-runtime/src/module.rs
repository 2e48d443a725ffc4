//! A program on a device. `plan` and `kernel` have the methods that call it.

use std::{
    collections::BTreeSet,
    hash::Hash,
    sync::{Arc, Mutex, OnceLock},
    time::Instant,
};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    Device, Error, Program,
    backend::Pipeline,
    faults::CleanWords,
    log,
    order::Line,
    printing::{self, Printer},
    session::{Session, Storage},
    state::{Content, State},
    sync::lock,
};

/// One instance of a program on a device, whose functions and kernels can be called from any number
/// of threads. It has its own state: the values of the program's mutable globals. Its clones are
/// the same instance.
#[derive(Clone)]
pub struct Module {
    /// A call that uses it has it to itself.
    pub(crate) state: Arc<Mutex<State>>,
    /// The started commands that use the state.
    pub(crate) line: Line,
    pub(crate) shared: Arc<Shared>,
    printer: Option<Printer>,
    #[cfg(feature = "internal")]
    pub(crate) judge: Option<Arc<crate::judge::Judge>>,
}

/// What all instances have in common.
pub(crate) struct Shared {
    program: Program,
    pipelines: Vec<OnceLock<Arc<dyn Pipeline>>>,
    /// Whether the device can run each, once a call has asked.
    runnable: Vec<OnceLock<bool>>,
    /// The addresses of the lists of steps whose pipelines are there.
    pub prepared: Mutex<FxHashSet<usize>>,
    weights: Mutex<FxHashMap<String, Storage>>,
    literals: Mutex<FxHashMap<Vec<u8>, Storage>>,
    /// The results of each initializer of constants that has run, by its name.
    pub constants: Mutex<FxHashMap<String, Arc<[Content]>>>,
    pub clean_words: CleanWords,
    /// Dropped last, after its memory.
    device: Device,
}

impl Device {
    /// Makes `program` callable. Each kernel is compiled when a call first needs it.
    pub fn load(&self, program: Program) -> Module {
        log::trace(format_args!(
            "loaded a program on {} (kernels: {}, functions: {})",
            self.name(),
            program.kernels().count(),
            program.functions().count()
        ));
        let pipelines = program.executable().pipelines.iter().map(|_| OnceLock::new()).collect();
        let runnable = vec![OnceLock::new(); program.executable().pipelines.len()];
        let (prepared, weights, literals, constants, clean_words) = Default::default();
        let device = self.clone();
        let shared = Shared {
            program,
            pipelines,
            runnable,
            prepared,
            weights,
            literals,
            constants,
            clean_words,
            device,
        };
        Module::new(Arc::new(shared))
    }
}

impl Module {
    fn new(shared: Arc<Shared>) -> Self {
        Self {
            state: Arc::default(),
            line: Line::default(),
            shared,
            printer: None,
            #[cfg(feature = "internal")]
            judge: None,
        }
    }

    /// The program that was loaded.
    pub fn program(&self) -> &Program {
        &self.shared.program
    }

    /// Another instance, whose state is the initial one. It shares the weights, what was computed
    /// from them, and the pipelines.
    pub fn instance(&self) -> Self {
        Self { printer: self.printer.clone(), ..Self::new(Arc::clone(&self.shared)) }
    }

    /// The same instance, whose kernels print through `printer` and not to standard output. It gets
    /// the whole text of each dispatch, on the thread that waits for that.
    pub fn with_printer(self, printer: impl Fn(&[u8]) + Send + Sync + 'static) -> Self {
        Self { printer: Some(Arc::new(printer)), ..self }
    }

    /// Gives every mutable global its initial value, once the calls that use the state have ended.
    pub fn reset(&self) {
        self.line.start_afresh();
        *lock(&self.state) = State::default();
    }

    /// The device that it was loaded on.
    pub fn device(&self) -> &Device {
        &self.shared.device
    }

    /// Checks that the device can run the pipelines at `indices`, and compiles them.
    pub(crate) fn prepare(&self, indices: BTreeSet<usize>) -> Result<(), Error> {
        indices.iter().try_for_each(|&index| self.check_requirements(index))?;
        let missing: Vec<usize> = indices
            .into_iter()
            .filter(|&index| self.shared.pipelines[index].get().is_none())
            .collect();
        if !missing.is_empty() {
            let (cache, backend) = (self.device().pipelines(), self.device().backend());
            for (index, pipeline) in cache.get(backend, self.program(), missing)? {
                self.shared.pipelines[index].get_or_init(|| pipeline);
            }
        }
        Ok(())
    }

    /// Whether a variant that dispatches the pipeline at `index` may be chosen.
    pub(crate) fn can_run(&self, index: usize) -> bool {
        *self.shared.runnable[index].get_or_init(|| {
            let signature = self.program().signature(index);
            (!signature.is_some_and(|it| it.requires.matrices)
                || self.device().limits().has_matrices)
                && self.check_requirements(index).is_ok()
        })
    }

    fn check_requirements(&self, index: usize) -> Result<(), Error> {
        let (pipeline, limits) =
            (&self.program().executable().pipelines[index], self.device().limits());
        let requires = self
            .program()
            .signature(index)
            .map(|kernel| kernel.requires.clone())
            .unwrap_or_default();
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
        let launch = |bindings: &[&Storage]| {
            self.launch_bound(session, index, bindings, constants, threadgroups, deadline)
        };
        let signature = self.program().signature(index);
        match signature.and_then(|kernel| Some((&*kernel.name, kernel.prints.as_ref()?))) {
            Some(kernel) => printing::with_buffer(session, kernel, self.printer.as_ref(), |last| {
                launch(&[bindings, &[last]].concat())
            }),
            None => launch(bindings),
        }
    }

    fn launch_bound(
        &self,
        session: &Session<'_>,
        index: usize,
        bindings: &[&Storage],
        constants: &[u32],
        threadgroups: [u32; 3],
        deadline: Option<Instant>,
    ) -> Result<(), Error> {
        let info = &self.program().executable().pipelines[index];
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
            log::list(bindings.iter().map(|storage| storage.len())),
        ));
        let pipeline = self.shared.pipelines[index].get().expect("the pipeline was prepared");
        // A generated kernel writes each new result whole, before it reads any of it.
        if self.program().signature(index).is_some_and(|kernel| kernel.schedule.is_some()) {
            let flagged = bindings.iter().zip(&info.immutable_bindings);
            let results = flagged.filter(|(_, is_immutable)| !**is_immutable);
            results.for_each(|(storage, _)| storage.will_be_overwritten());
        }
        let immutable = &info.immutable_bindings;
        session.dispatch(&**pipeline, bindings, immutable, constants, threadgroups, deadline)
    }

    /// A tensor of the weights file, which is copied to the device once.
    pub(crate) fn weight(&self, session: &Session<'_>, name: &str) -> Result<Storage, Error> {
        let upload = |bytes: &[u8]| session.upload_shared(bytes);
        once(&self.shared.weights, name, || self.program().hand_over_weight(name, upload))
    }

    /// A small constant, likewise.
    pub(crate) fn literal(&self, session: &Session<'_>, bytes: &[u8]) -> Result<Storage, Error> {
        once(&self.shared.literals, bytes, || session.upload_shared(bytes))
    }

    /// Frees weights that no plan will ask for again.
    pub(crate) fn forget_weights(&self, is_spent: impl Fn(&str) -> bool) {
        lock(&self.shared.weights).retain(|name, _| !is_spent(name));
    }
}

/// What `known` has for `key`, which `make` gives the first time.
pub(crate) fn once<K: Hash + Eq + ToOwned<Owned: Hash + Eq> + ?Sized, V: Clone>(
    known: &Mutex<FxHashMap<K::Owned, V>>,
    key: &K,
    make: impl FnOnce() -> Result<V, Error>,
) -> Result<V, Error> {
    let mut known = lock(known);
    if let Some(value) = known.get(key) {
        return Ok(value.clone());
    }
    Ok(known.entry(key.to_owned()).or_insert(make()?).clone())
}
