//! The host's processor as a device: its memory and its kernels.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, PoisonError},
};

use mtlc_format::{
    executable::{Executable, Pipeline},
    manifest,
    target::MAX_BINDINGS,
};
use mtlc_support::parallel;

use crate::{
    CpuMode, CpuOptions, Error, MAX_THREADGROUP_MEMORY,
    check::{Checker, Contents},
    dispatch::{Dispatch, Failure, Patience, StackPool},
    fiber::{self, Fault, Launch},
    library::{self, Code},
    memory::Guarded,
    read_only::ReadOnly,
    workers::{Misses, Workers},
};

/// How far outside a buffer an access is sure to fault.
const BUFFER_GUARD: usize = 16 << 20;

/// Its clones share their threads and stacks.
#[derive(Clone)]
pub struct Cpu {
    options: CpuOptions,
    workers: Arc<Workers>,
    stacks: Arc<StackPool>,
}

impl Cpu {
    pub fn new(options: CpuOptions) -> Self {
        let workers = Arc::new(Workers::new(parallel::cores()));
        Self { options, workers, stacks: Arc::default() }
    }

    pub fn mode(&self) -> CpuMode {
        self.options.mode
    }

    /// `bytes` bytes with undefined contents, and room to grow to `capacity`.
    pub fn allocate(&self, bytes: usize, capacity: usize) -> Result<Guarded, Error> {
        let mut memory = Guarded::new(capacity, BUFFER_GUARD)?;
        memory.resize(bytes, self.options.mode.undefined_byte())?;
        Ok(memory)
    }

    /// Makes what [`Self::allocate`] gave as good as a new allocation within its capacity.
    pub fn reuse(&self, memory: &mut Guarded, bytes: usize) -> Result<(), Error> {
        if memory.is_shared() {
            // A command that was put off still needs the old bytes, where they are.
            *memory = self.allocate(bytes, memory.capacity(BUFFER_GUARD))?;
            return Ok(());
        }
        memory.erase();
        memory.resize(bytes, self.options.mode.undefined_byte())
    }

    /// Memory with undefined contents that may be a part of `arena`, which no other thread uses.
    pub fn place(&self, arena: &Guarded, offset: usize, bytes: usize) -> Result<Guarded, Error> {
        match self.options.mode {
            CpuMode::Exact => Ok(arena.zeroed_part(offset, bytes)),
            // In the arena, an overrun would land in a neighbour instead of on a guard.
            CpuMode::Harsh => self.allocate(bytes, bytes),
        }
    }

    /// Compiles the libraries of the `wanted` pipelines, and gives each of their kernels with its
    /// index. `signatures` are those of the manifest, or none: they give names to a check's report.
    /// With `flushes_denormals` they do that in exact mode too.
    pub fn compile(
        &self,
        executable: &Executable,
        signatures: &[manifest::Kernel],
        wanted: &[usize],
        flushes_denormals: bool,
    ) -> Result<Vec<(usize, Kernel)>, Error> {
        let clang = mtlc_support::clang::find().map_err(Error::NoClang)?;
        let ordinals: BTreeSet<u32> =
            wanted.iter().map(|&index| executable.pipelines[index].library_ordinal).collect();
        let load = |&ordinal: &u32| {
            library::load(executable, signatures, ordinal, wanted, &clang, &self.options)
        };
        let libraries = parallel::map(&Vec::from_iter(ordinals), self.workers.cores(), load);

        let mut kernels = Vec::new();
        for library in libraries {
            for (index, code) in library? {
                let info = executable.pipelines[index].clone();
                let signature = signatures.get(index).filter(|_| code.is_hand_written);
                let names =
                    signature.iter().flat_map(|it| &it.arguments).filter_map(|it| match it {
                        manifest::Argument::Pointer(pointer) => Some(format!("`{}`", pointer.name)),
                        _ => None,
                    });
                let names = names.collect();
                let (cpu, misses) = (self.clone(), Misses::default());
                kernels.push((index, Kernel { info, names, code, flushes_denormals, cpu, misses }));
            }
        }
        Ok(kernels)
    }
}

/// A kernel that is ready to run. Its code has all the rights of the process.
pub struct Kernel {
    info: Pipeline,
    /// Those of the bindings, if the kernel is hand-written.
    names: Vec<String>,
    code: Code,
    flushes_denormals: bool,
    cpu: Cpu,
    misses: Misses,
}

impl Kernel {
    /// Runs a grid that is not empty, with the bindings and constants that the pipeline takes.
    pub fn dispatch(
        &self,
        bindings: &[&Guarded],
        constants: &[u32],
        threadgroups: [u32; 3],
        patience: Patience<'_>,
    ) -> Result<(), Error> {
        let mut launch = Launch { bindings: [0; MAX_BINDINGS], constants: [0; _], threadgroups };
        let addresses: Vec<_> = bindings.iter().map(|memory| memory.addresses()).collect();
        let subject = self.code.subject.as_ref();
        for (binding, (pointer, memory)) in launch.bindings.iter_mut().zip(&addresses).enumerate() {
            *pointer = if subject.is_some() { Checker::pointer_to(binding) } else { memory.start };
        }
        launch.constants[..constants.len()].copy_from_slice(constants);

        let run = |filling: u8| {
            let checker = subject.map(|subject| {
                Mutex::new(Checker::new(Arc::clone(subject), &addresses, threadgroups))
            });
            let dispatch = Dispatch {
                code: &self.code,
                launch: &launch,
                threads: self.info.threadgroup_size.iter().product::<u32>() as usize,
                mode: self.cpu.options.mode,
                flushes_denormals: self.flushes_denormals,
                filling,
                workers: &self.cpu.workers,
                misses: &self.misses,
                stacks: &self.cpu.stacks,
                checker: checker.as_ref(),
            };
            let outcome = dispatch.run(patience);
            (outcome, checker.map(|it| it.into_inner().unwrap_or_else(PoisonError::into_inner)))
        };
        let pairs = bindings.iter().zip(&self.info.immutable_bindings);
        let written = Vec::from_iter(pairs.filter(|pair| !pair.1).map(|pair| *pair.0));
        let before = subject.filter(|it| it.is_hand_written()).map(|_| Contents::of(&written));
        let filling = self.cpu.options.mode.undefined_byte();
        let read_only = self.code.is_hand_written.then(|| ReadOnly::of(bindings, &written));
        let (outcome, checker) = run(filling);
        // What the check found is the likely cause of any other failure.
        if let Some(checker) = checker
            && let Err(faults) = checker.verdict()
        {
            let goes_well = |filling| matches!(run(filling), (Ok(()), Some(again)) if again.has_only_unwritten_reads());
            let is_harmless = outcome.is_ok()
                && checker.has_only_unwritten_reads()
                && before.is_some_and(|before| before.decide_results(&written, filling, goes_well));
            is_harmless.then_some(()).ok_or(faults)?;
        }
        let kernel = || self.info.name.clone();
        if let Some(binding) =
            read_only.filter(|_| outcome.is_ok()).and_then(|it| it.find_changed())
        {
            let name = self.names.get(binding).map(|it| format!(" ({it})")).unwrap_or_default();
            return Err(Error::Unsupported(format!(
                "kernel `{}` wrote to binding {binding}{name}, which is `const`; declare it without",
                kernel()
            )));
        }
        outcome.map_err(|failure| match failure {
            Failure::Fault { fault, threadgroup } => Error::Fault {
                kernel: kernel(),
                threadgroup,
                cause: describe(fault, bindings, &self.names),
            },
            Failure::Timeout => Error::Timeout { kernel: kernel() },
            Failure::Other(error) => error,
        })
    }
}

fn describe(fault: Fault, bindings: &[&Guarded], names: &[String]) -> String {
    match fault {
        Fault::Access { address } => {
            let near = bindings.iter().enumerate().find_map(|(binding, memory)| {
                let (offset, len) = (memory.offset_of(address)?, memory.size());
                let name =
                    names.get(binding).cloned().unwrap_or_else(|| format!("binding {binding}"));
                Some(format!("it accessed byte {offset} of {name}, which has {len} bytes"))
            });
            near.unwrap_or_else(|| "it made a misaligned access, or one outside its memory".into())
        }
        Fault::StackOverflow => "its variables do not fit on a thread's stack".into(),
        Fault::Division => "it divided an integer by zero, or the most negative one by -1".into(),
        Fault::Trap => {
            "it did what MSL leaves undefined, such as overflowing a signed integer".into()
        }
        Fault::Interrupted => "it was interrupted".into(),
        Fault::WrongOverload => "it called an overload that is for another address space. The CPU \
            device cannot choose by address spaces among overloads that also differ in more, such \
            as one being a template: give them different names"
            .into(),
        Fault::Diverged => {
            "only some lanes of a SIMD group reached a simdgroup_matrix function".into()
        }
        Fault::TooManyScopes => format!(
            "a SIMD-group function is inside more than {} calls and loops",
            fiber::MAX_SCOPES
        ),
        Fault::ThreadgroupMemory { needed } => format!(
            "it needs at least {needed} bytes of threadgroup memory, and the limit is \
             {MAX_THREADGROUP_MEMORY}"
        ),
    }
}
