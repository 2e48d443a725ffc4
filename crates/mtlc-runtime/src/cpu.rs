//! The CPU device: runs an executable's MSL text on the host.
//!
//! [`source`] rewrites a library's MSL, [`clang`] compiles it against the headers in `include/`,
//! and [`library`] loads the result. [`dispatch`] spreads threadgroups over cores, and
//! [`threadgroup`] interleaves the [`fiber`]s of each. [`check`] watches them, if asked.

mod check;
mod clang;
mod diagnostics;
mod dispatch;
mod fiber;
mod library;
mod memory;
mod queue;
mod recursion;
mod signals;
pub(crate) mod source;
mod syntax;
mod threadgroup;

use std::{
    collections::BTreeSet,
    num::NonZero,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::Instant,
};

pub use clang::find_clang;
use mtlc_format::{executable::Pipeline as PipelineInfo, target::MAX_BINDINGS};
use mtlc_support::cache::libraries as cache;
pub use syntax::find_msl_error;

use self::{
    check::Checker,
    dispatch::{Dispatch, Failure, StackPool},
    fiber::{Fault, Launch},
    library::Code,
    memory::Guarded,
};
use crate::{
    Error, Program,
    backend::{Backend, Compiled, Limits, Memory, Pipeline, Queue, own, own_mut},
};

/// Those of an Apple GPU.
const LIMITS: Limits =
    Limits { simd_width: fiber::SIMD_WIDTH as u32, threads: 1024, threadgroup_memory: 32 << 10 };

/// How far outside a buffer an access is sure to fault.
const BUFFER_GUARD: usize = 16 << 20;

/// How the CPU device treats what Metal leaves open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CpuMode {
    /// Keeps denormals, rounds functions to nearest, and zeroes new memory.
    #[default]
    Exact,
    /// Flushes denormals, errs as far as Metal may, and poisons what Metal leaves undefined.
    Harsh,
}

impl CpuMode {
    /// What memory with undefined contents holds. All ones is NaN in every floating-point type.
    fn undefined_byte(self) -> u8 {
        match self {
            Self::Exact => 0,
            Self::Harsh => 0xff,
        }
    }
}

/// The settings of a CPU device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CpuOptions {
    /// [`CpuMode::Exact`] by default.
    pub mode: CpuMode,
    /// Where compiled libraries are kept: by default, `mtlc/cpu` in the user's cache folder.
    pub cache_folder: Option<PathBuf>,
    /// Watch every access and barrier, and fail a dispatch that has faults with [`Error::Check`].
    /// Kernels then run on one core, and many times slower.
    pub check: bool,
}

impl Default for CpuOptions {
    fn default() -> Self {
        let cache_folder = dirs::cache_dir().map(|folder| folder.join("mtlc").join("cpu"));
        Self { mode: CpuMode::default(), cache_folder, check: false }
    }
}

pub struct Cpu {
    options: CpuOptions,
    cores: usize,
    stacks: Arc<StackPool>,
}

impl Cpu {
    pub fn new(options: CpuOptions) -> Self {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        Self { options, cores, stacks: Arc::default() }
    }
}

impl Backend for Cpu {
    fn name(&self) -> &str {
        "the CPU device"
    }

    fn limits(&self) -> Limits {
        LIMITS
    }

    fn allocate(&self, bytes: usize, capacity: usize) -> Result<Box<dyn Memory>, Error> {
        let mut memory = Guarded::new(capacity, BUFFER_GUARD)?;
        memory.resize(bytes, self.options.mode.undefined_byte())?;
        Ok(Box::new(memory))
    }

    fn reuse(&self, memory: &mut dyn Memory, bytes: usize) -> Result<(), Error> {
        let memory: &mut Guarded = own_mut(memory);
        memory.erase();
        memory.resize(bytes, self.options.mode.undefined_byte())
    }

    fn place(
        &self,
        arena: &dyn Memory,
        offset: usize,
        bytes: usize,
    ) -> Result<Box<dyn Memory>, Error> {
        match self.options.mode {
            CpuMode::Exact => Ok(Box::new(own::<Guarded>(arena).zeroed_part(offset, bytes))),
            // In the arena, an overrun would land in a neighbour instead of on a guard.
            CpuMode::Harsh => self.allocate(bytes, bytes),
        }
    }

    fn compile(&self, program: &Program, wanted: &[usize]) -> Result<Compiled, Error> {
        let clang = find_clang()?;
        let executable = program.executable();
        let ordinals: BTreeSet<u32> =
            wanted.iter().map(|&index| executable.pipelines[index].library_ordinal).collect();
        let queue = Mutex::new(ordinals.iter());
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let work = || -> Vec<_> {
            let load = |&ordinal| (ordinal, library::load(program, ordinal, &clang, &self.options));
            std::iter::from_fn(next).map(load).collect()
        };
        let mut libraries = thread::scope(|scope| {
            let helpers: Vec<_> =
                (1..self.cores.min(ordinals.len())).map(|_| scope.spawn(work)).collect();
            let mut libraries = work();
            for helper in helpers {
                libraries
                    .extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            libraries
        });
        // Which error is reported must not depend on timing.
        libraries.sort_by_key(|(ordinal, _)| *ordinal);

        let mut pipelines = Compiled::new();
        for (_, library) in libraries {
            for (index, code) in library? {
                let info = executable.pipelines[index].clone();
                let (mode, cores, stacks) =
                    (self.options.mode, self.cores, Arc::clone(&self.stacks));
                pipelines.push((index, Box::new(CpuPipeline { info, code, mode, cores, stacks })));
            }
        }
        Ok(pipelines)
    }

    fn new_queue(&self) -> Result<Box<dyn Queue>, Error> {
        Ok(Box::new(queue::Immediate { clock: Instant::now() }))
    }
}

impl Memory for Guarded {}

struct CpuPipeline {
    info: PipelineInfo,
    code: Code,
    mode: CpuMode,
    cores: usize,
    stacks: Arc<StackPool>,
}

impl Pipeline for CpuPipeline {}

impl CpuPipeline {
    fn dispatch(
        &self,
        bindings: &[&dyn Memory],
        constants: &[u32],
        threadgroups: [u32; 3],
        deadline: Option<Instant>,
    ) -> Result<(), Error> {
        let bindings: Vec<&Guarded> = bindings.iter().map(|&memory| own(memory)).collect();
        let mut launch = Launch { bindings: [0; MAX_BINDINGS], constants: [0; _], threadgroups };
        let addresses: Vec<_> = bindings.iter().map(|memory| memory.addresses()).collect();
        let checker = (self.code.subject.clone())
            .map(|subject| Mutex::new(Checker::new(subject, &addresses, threadgroups)));
        for (binding, (pointer, memory)) in launch.bindings.iter_mut().zip(addresses).enumerate() {
            *pointer = if checker.is_some() { Checker::pointer_to(binding) } else { memory.start };
        }
        launch.constants[..constants.len()].copy_from_slice(constants);

        let dispatch = Dispatch {
            code: &self.code,
            launch: &launch,
            threads: self.info.threadgroup_size.iter().product::<u32>() as usize,
            mode: self.mode,
            cores: if checker.is_some() { 1 } else { self.cores },
            stacks: &self.stacks,
            checker: checker.as_ref(),
        };
        let outcome = dispatch.run(deadline);
        // What the check found is the likely cause of any other failure.
        if let Some(checker) = checker {
            checker.into_inner().unwrap_or_else(PoisonError::into_inner).verdict()?;
        }
        outcome.map_err(|failure| match failure {
            Failure::Fault { fault, threadgroup } => {
                let cause = describe(fault, &bindings);
                Error::Fault { kernel: self.info.name.clone(), threadgroup, cause }
            }
            Failure::Timeout => Error::Timeout { name: self.info.name.clone() },
            Failure::Other(error) => error,
        })
    }
}

fn describe(fault: Fault, bindings: &[&Guarded]) -> String {
    match fault {
        Fault::Access { address } => {
            let near = bindings.iter().enumerate().find_map(|(binding, memory)| {
                let (offset, len) = (memory.offset_of(address)?, memory.len());
                Some(format!(
                    "it accessed byte {offset} of binding {binding}, which has {len} bytes"
                ))
            });
            near.unwrap_or_else(|| "it made a misaligned access, or one outside its memory".into())
        }
        Fault::StackOverflow => "its variables do not fit on a thread's stack".into(),
        Fault::Division => "it divided an integer by zero, or the most negative one by -1".into(),
        Fault::Trap => {
            "it did what MSL leaves undefined, such as overflowing a signed integer".into()
        }
        Fault::Interrupted => "it was interrupted".into(),
        Fault::Diverged => {
            "only some lanes of a SIMD group reached a simdgroup_matrix function".into()
        }
        Fault::TooManyScopes => format!(
            "a SIMD-group function is inside more than {} calls and loops",
            fiber::MAX_SCOPES
        ),
        Fault::ThreadgroupMemory { needed } => format!(
            "it needs at least {needed} bytes of threadgroup memory, and the limit is {}",
            LIMITS.threadgroup_memory
        ),
    }
}
