//! The parallel part: from one partition to one library.

use mtlc_apple::Toolchain;
use mtlc_format::{
    executable::{Library, MslSource},
    manifest::Requirements,
};
use mtlc_ir::{Diagnostic, DiagnosticKind, Module, Position, Result};
use mtlc_msl::{EntryPointName, ReadyModule, ThreadgroupSize, Validated};
use mtlc_passes::{
    PassContext,
    conventions::SCHEDULE,
    pipeline::KERNEL_PASSES,
    spirv::{self, EmittedKernel},
};

use crate::{
    design::{Code, Export, run_passes},
    timing::Timing,
};

/// One partition, and all that a worker needs to compile it.
pub struct Job<'a, 'context> {
    pub module: Module<'context>,
    /// Each kernel, with its ordinal and its MSL name.
    pub kernels: Vec<(usize, &'a Export, &'a EntryPointName)>,
    pub ready_modules: &'a [ReadyModule],
}

/// What is the same for all jobs.
pub struct Worker<'a> {
    pub options: &'a mtlc_passes::Options,
    pub toolchain: Option<&'a Toolchain>,
    pub keep_lowered_ir: bool,
    pub timing: &'a Timing,
}

/// A compiled partition.
pub struct CompiledLibrary {
    pub library: Library,
    pub kernels: Vec<CompiledKernel>,
    pub warnings: Vec<Diagnostic>,
}

/// A compiled kernel.
pub struct CompiledKernel {
    pub ordinal: usize,
    /// Its `words` have moved to `spirv`.
    pub interface: EmittedKernel,
    pub spirv: Validated,
    pub schedule: Option<String>,
    pub lowered_ir: Option<String>,
}

impl Worker<'_> {
    /// Compiles one partition.
    pub fn compile(&self, job: Job<'_, '_>) -> Result<CompiledLibrary> {
        let mut context = PassContext::new(self.options);
        run_passes(KERNEL_PASSES, job.module.op(), &mut context, self.timing)?;
        let mut warnings = context.warnings;

        let mut text = mtlc_msl::Library::new(self.options.target);
        let mut kernels = Vec::new();
        for &(ordinal, export, entry_point) in &job.kernels {
            let kernel = match export.code {
                Code::Function(ref symbol) => self.emit(&job.module, symbol, ordinal)?,
                Code::Ready { module, entry_point } => {
                    self.import(&job.ready_modules[module], entry_point, export, ordinal)?
                }
            };
            let added = self.timing.measure("SPIRV-Cross", || text.add(&kernel.spirv, entry_point));
            added.map_err(|error| {
                from_msl(error, export.position.clone(), DiagnosticKind::Internal)
            })?;
            kernels.push(kernel);
        }

        let code = text.finish();
        let mut library = Library::default();
        if let Some(toolchain) = self.toolchain {
            let names: Vec<_> =
                job.kernels.iter().map(|(_, export, _)| format!("`{}`", export.name)).collect();
            let about = |kind, text: String| {
                Diagnostic::new(
                    kind,
                    None,
                    format!("in the MSL of {}: {}", names.join(", "), text.trim_end()),
                )
            };
            let compiled = self
                .timing
                .measure("Apple's tools", || toolchain.compile(&code))
                .map_err(|error| {
                    about(DiagnosticKind::Unsupported, error.to_string())
                        .help("`--metallib never --emit msl=DIR` writes the MSL")
                })?;
            if !compiled.warnings.is_empty() {
                warnings.push(about(DiagnosticKind::Warning, compiled.warnings));
            }
            library.metallib = Some(compiled.metallib);
            library.metallibsym = compiled.metallibsym;
        }
        library.source = Some(MslSource { version: self.options.target.msl_version.code(), code });
        Ok(CompiledLibrary { library, kernels, warnings })
    }

    fn emit(&self, module: &Module<'_>, symbol: &str, ordinal: usize) -> Result<CompiledKernel> {
        let root = module.op();
        let function = root
            .body()
            .symbol(symbol)
            .ok_or_else(|| root.internal(format!("kernel `{symbol}` was lost")))?;
        let mut interface =
            self.timing.measure("emit SPIR-V", || spirv::emit(function, self.options))?;
        let words = std::mem::take(&mut interface.words);
        let spirv = self.timing.measure("validate SPIR-V", || mtlc_msl::validate(words));
        Ok(CompiledKernel {
            ordinal,
            interface,
            spirv: spirv
                .map_err(|error| from_msl(error, function.position(), DiagnosticKind::Internal))?,
            schedule: function
                .attr(SCHEDULE)
                .and_then(|schedule| schedule.get("name")?.as_str())
                .map(str::to_owned),
            lowered_ir: self.keep_lowered_ir.then(|| function.to_text(false)),
        })
    }

    fn import(
        &self,
        module: &ReadyModule,
        entry_point: usize,
        export: &Export,
        ordinal: usize,
    ) -> Result<CompiledKernel> {
        let size = match (
            self.options.threadgroup_size_of(&export.name),
            self.options.default_threadgroup_size,
        ) {
            (Some(size), _) => ThreadgroupSize::Override(size),
            (None, Some(size)) => ThreadgroupSize::DeclaredOr(size),
            (None, None) => ThreadgroupSize::Declared,
        };
        let kernel = self
            .timing
            .measure("import SPIR-V", || module.kernel(entry_point, size, &self.options.target));
        let kernel = kernel
            .map_err(|error| from_msl(error, export.position.clone(), DiagnosticKind::Invalid))?;
        let interface = EmittedKernel {
            words: Vec::new(),
            threadgroup_size: kernel.threadgroup_size,
            arguments: kernel.arguments,
            immutable_bindings: kernel.immutable_bindings,
            constant_count: kernel.constant_count,
            requires: Requirements {
                simd_width: None,
                threadgroup_memory: kernel.threadgroup_memory,
            },
        };
        Ok(CompiledKernel {
            ordinal,
            interface,
            spirv: kernel.module,
            schedule: None,
            lowered_ir: None,
        })
    }
}

/// Places an error of the back end. `if_invalid` says whose fault invalid SPIR-V is.
pub fn from_msl(
    error: mtlc_msl::Error,
    position: Option<Position>,
    if_invalid: DiagnosticKind,
) -> Diagnostic {
    use mtlc_msl::Error;
    match error {
        Error::Bug(message) => Diagnostic::new(DiagnosticKind::Internal, position, message),
        Error::InvalidModule(_) => Diagnostic::new(if_invalid, position, error.to_string()),
        Error::BadOption(_) => {
            Diagnostic::new(DiagnosticKind::Invalid, position, error.to_string())
        }
        Error::Unsupported { .. } => {
            Diagnostic::new(DiagnosticKind::Unsupported, position, error.to_string())
        }
        Error::LimitExceeded { .. } => {
            Diagnostic::new(DiagnosticKind::Limit, position, error.to_string())
        }
    }
}
