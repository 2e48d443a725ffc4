//! The parallel part: from one partition to one library.

use std::collections::HashMap;

use mtlc_apple::Toolchain;
use mtlc_format::{
    executable::{Library, MslSource},
    manifest::Requirements,
};
use mtlc_ir::{Diagnostic, DiagnosticKind, Module, Op, Position, Result};
use mtlc_msl::{EntryPointName, ReadyModule, ThreadgroupSize, Validated};
use mtlc_passes::{
    PassContext,
    conventions::SCHEDULE,
    pipeline::KERNEL_PASSES,
    spirv::{self, EmittedKernel},
};
use serde::{Deserialize, Serialize};

use crate::{
    Language, Options,
    cache::{Anchors, Cache, Key, Places},
    design::{Code, Export, run_passes, verify},
    read::shader,
    source_maps::{Draft, Finder},
    timing::Timing,
    unbuildable::{self, Suspect},
};

/// One partition, and all that a worker needs to compile it.
pub struct Job<'a, 'context> {
    pub language: Language,
    pub module: Module<'context>,
    /// Each kernel, with its ordinal and its MSL name.
    pub kernels: Vec<(usize, &'a Export, &'a EntryPointName)>,
    pub ready_modules: &'a [ReadyModule],
}

/// What is the same for all jobs.
pub struct Worker<'a> {
    pub options: &'a Options,
    pub toolchain: Option<&'a Toolchain>,
    pub cache: Option<&'a Cache<'a>>,
    pub timing: &'a Timing,
}

/// A compiled partition. The cache stores it, so only its warnings may hold a place in the source.
#[derive(Serialize, Deserialize)]
pub struct CompiledLibrary {
    pub library: Library,
    pub kernels: Vec<CompiledKernel>,
    pub warnings: Vec<Diagnostic>,
    #[serde(skip)]
    pub is_cached: bool,
}

/// A compiled kernel.
#[derive(Clone, Serialize, Deserialize)]
pub struct CompiledKernel {
    /// Its place among the exports, which other partitions can change.
    #[serde(skip)]
    pub ordinal: usize,
    /// Its `words` have moved to `spirv`.
    pub interface: EmittedKernel,
    pub spirv: Validated,
    pub schedule: Option<String>,
    pub lowered_ir: Option<String>,
    pub source_map: Option<Draft>,
}

/// One function of a library's MSL.
struct Entry<'a> {
    name: &'a EntryPointName,
    /// The first of the exports that share it.
    export: &'a Export,
    input: Input<'a>,
}

enum Input<'a> {
    Function { symbol: &'a str },
    Imported(Box<CompiledKernel>),
}

impl Worker<'_> {
    /// Compiles one partition, or takes it from the cache.
    pub fn compile(&self, mut job: Job<'_, '_>) -> Result<CompiledLibrary> {
        // By name, so that a library's text does not depend on the order of the input.
        job.kernels.sort_by_key(|&(_, export, name)| (name, export.same_as.is_some()));
        let sharers: Vec<_> = job.kernels.chunk_by(|(.., a), (.., b)| a == b).collect();
        let entries = sharers.iter().map(|sharers| {
            let (_, export, name) = sharers[0];
            let input = match export.code {
                Code::Function(ref symbol) => Input::Function { symbol },
                Code::Ready { module, entry_point } => Input::Imported(
                    self.import(&job.ready_modules[module], entry_point, export)?.into(),
                ),
            };
            Ok(Entry { name, export, input })
        });
        let entries = entries.collect::<Result<Vec<_>>>()?;
        let module = job.module.op();
        let finder = self.options.maps_source().then(|| Finder::new(Places::of(module)));
        let mut compiled = match self.cache {
            Some(cache) => self.reuse_or_build(cache, module, &entries, finder.as_ref())?,
            None => self.build(module, &entries, finder.as_ref())?,
        };
        if let Some(finder) = &finder {
            let drafts = compiled.kernels.iter_mut().flat_map(|kernel| &mut kernel.source_map);
            drafts.for_each(|draft| draft.locate(finder));
        }
        let kernels = compiled.kernels.iter().zip(sharers).flat_map(|(kernel, sharers)| {
            sharers.iter().map(|&(ordinal, ..)| CompiledKernel { ordinal, ..kernel.clone() })
        });
        compiled.kernels = kernels.collect();
        Ok(compiled)
    }

    fn reuse_or_build(
        &self,
        cache: &Cache<'_>,
        module: Op,
        entries: &[Entry<'_>],
        finder: Option<&Finder>,
    ) -> Result<CompiledLibrary> {
        let (key, places) = self
            .timing
            .measure("hash", || (self.key(cache, module, entries, finder), Places::of(module)));
        if let Some((mut compiled, anchors)) = cache.load::<(CompiledLibrary, Anchors)>(key)
            && places.restore(&mut compiled.warnings, &anchors).is_some()
        {
            return Ok(CompiledLibrary { is_cached: true, ..compiled });
        }
        let mut compiled = self.build(module, entries, finder)?;
        if let Some(anchors) = places.anchor(&mut compiled.warnings) {
            cache.store(key, &(&compiled, anchors));
        }
        Ok(compiled)
    }

    /// Covers all that [`Self::build`] reads, except locations.
    fn key(
        &self,
        cache: &Cache<'_>,
        module: Op,
        entries: &[Entry<'_>],
        finder: Option<&Finder>,
    ) -> Key {
        let mut key = cache.key("partition");
        key.fields((self.options.for_kernel_passes(), self.keeps_lowered_ir(), self.toolchain));
        key.fields(finder.map(Finder::pattern));
        key.fields(!self.suspects(entries).is_empty() && mtlc_runtime::find_clang().is_ok());
        for Entry { name, export, input } in entries {
            key.bytes(name.as_str()).bytes(&export.name);
            match input {
                Input::Function { symbol } => key.fields(symbol),
                Input::Imported(kernel) => {
                    key.fields(&kernel.interface).bytes(kernel.spirv.to_bytes())
                }
            };
        }
        key.bytes(module.to_generic_text()).finish()
    }

    /// The kernels whose MSL may not compile, unless Apple's tools are going to say.
    fn suspects<'e>(&self, entries: &'e [Entry<'_>]) -> Vec<Suspect<'e>> {
        let suspects = entries.iter().filter_map(|Entry { name, export, input }| match input {
            Input::Imported(kernel) if self.toolchain.is_none() && !kernel.spirv.is_common() => {
                Some(Suspect { export, name, spirv: &kernel.spirv })
            }
            _ => None,
        });
        suspects.collect()
    }

    fn keeps_lowered_ir(&self) -> bool {
        self.options.debug_level >= 3
    }

    /// Gives one kernel for each entry.
    fn build(
        &self,
        module: Op,
        entries: &[Entry<'_>],
        finder: Option<&Finder>,
    ) -> Result<CompiledLibrary> {
        let options = self.options.for_kernel_passes();
        let mut context = PassContext::new(&options);
        run_passes(KERNEL_PASSES, module, &mut context, self.timing)?;
        let mut warnings = context.warnings;
        let functions: HashMap<_, _> = module
            .body()
            .ops()
            .into_iter()
            .filter_map(|op| Some((op.symbol_name()?, op)))
            .collect();

        let mut text = match finder {
            Some(_) => mtlc_msl::Library::with_lines(options.target),
            None => mtlc_msl::Library::new(options.target),
        };
        let mut kernels = Vec::new();
        for Entry { name, export, input } in entries {
            let kernel = match input {
                Input::Function { symbol } => {
                    let lost = || module.internal(format!("kernel `{symbol}` was lost"));
                    self.emit(*functions.get(symbol).ok_or_else(lost)?, finder)?
                }
                Input::Imported(kernel) => (**kernel).clone(),
            };
            let added = self.timing.measure("SPIRV-Cross", || match input {
                Input::Function { .. } => text.add_lowered(&kernel.spirv, name),
                Input::Imported(_) => text.add(&kernel.spirv, name),
            });
            added.map_err(|error| {
                from_msl(error, export.position.clone(), DiagnosticKind::Internal)
            })?;
            kernels.push(kernel);
        }

        for (kernel, lines) in kernels.iter_mut().zip(text.lines()) {
            let imported = || Draft::imported(kernel.spirv.binding_names());
            kernel.source_map.get_or_insert_with(imported).add_lines(lines);
        }
        let suspects = self.suspects(entries);
        if !suspects.is_empty() {
            self.timing.measure("check MSL", || unbuildable::check(&suspects, options.target))?;
        }
        let code = text.finish();
        let mut library = Library::default();
        if let Some(toolchain) = self.toolchain {
            let names: Vec<_> =
                entries.iter().map(|entry| format!("`{}`", entry.export.name)).collect();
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
        library.source = Some(MslSource { version: options.target.msl_version.code(), code });
        Ok(CompiledLibrary { library, kernels, warnings, is_cached: false })
    }

    fn emit(&self, function: Op, finder: Option<&Finder>) -> Result<CompiledKernel> {
        // Given the whole module, MLIR would verify on threads of its own, beyond those of `-j`.
        verify(function, self.timing)?;
        let (mut interface, origins) = self
            .timing
            .measure("emit SPIR-V", || spirv::emit_with_origins(function, finder.is_some()))?;
        let words = std::mem::take(&mut interface.words);
        let spirv = self.timing.measure("validate SPIR-V", || mtlc_msl::validate(words));
        Ok(CompiledKernel {
            ordinal: 0,
            interface,
            spirv: spirv
                .map_err(|error| from_msl(error, function.position(), DiagnosticKind::Internal))?,
            schedule: function
                .attr(SCHEDULE)
                .and_then(|schedule| schedule.get("name")?.as_str())
                .map(str::to_owned),
            lowered_ir: self.keeps_lowered_ir().then(|| function.to_text(false)),
            source_map: origins.zip(finder).map(|(origins, finder)| Draft::new(origins, finder)),
        })
    }

    fn import(
        &self,
        module: &ReadyModule,
        entry_point: usize,
        export: &Export,
    ) -> Result<CompiledKernel> {
        let options = self.options.for_passes("");
        let size =
            match (options.threadgroup_size_of(&export.name), options.default_threadgroup_size) {
                (Some(size), _) => ThreadgroupSize::Override(size),
                (None, Some(size)) => ThreadgroupSize::DeclaredOr(size),
                (None, None) => ThreadgroupSize::Declared,
            };
        let kernel = self
            .timing
            .measure("import SPIR-V", || module.kernel(entry_point, size, &options.target));
        let kernel = kernel
            .map_err(|error| from_msl(error, export.position.clone(), DiagnosticKind::Invalid))?;
        let interface = EmittedKernel {
            words: Vec::new(),
            threadgroup_size: kernel.threadgroup_size,
            arguments: kernel.arguments,
            opencl: None,
            immutable_bindings: kernel.immutable_bindings,
            constant_count: kernel.constant_count,
            requires: Requirements {
                threadgroup_memory: kernel.threadgroup_memory,
                ..Requirements::default()
            },
            frame: None,
            checked: None,
        };
        Ok(CompiledKernel {
            ordinal: 0,
            interface,
            spirv: kernel.module,
            schedule: None,
            lowered_ir: None,
            source_map: None,
        })
    }
}

/// Places an error of the back end. `if_invalid` says whose fault invalid SPIR-V is.
pub fn from_msl(
    error: mtlc_msl::Error,
    position: Option<Position>,
    if_invalid: DiagnosticKind,
) -> Diagnostic {
    use mtlc_msl::{Error, NewerFeature};
    match error {
        Error::At(line, error) => from_msl(*error, Some(shader::position(line)), if_invalid),
        Error::Bug(message) => Diagnostic::new(DiagnosticKind::Internal, position, message),
        Error::InvalidModule(_) => Diagnostic::new(if_invalid, position, error.to_string()),
        Error::BadOption(_) => {
            Diagnostic::new(DiagnosticKind::Invalid, position, error.to_string())
        }
        Error::Unsupported { .. } => {
            Diagnostic::new(DiagnosticKind::Unsupported, position, error.to_string())
        }
        Error::NeedsMsl32(feature, _) => {
            let kind = match feature {
                NewerFeature::Fence => DiagnosticKind::NeedsFences,
                NewerFeature::Coherence => DiagnosticKind::NeedsCoherence,
            };
            Diagnostic::new(kind, position, error.to_string())
        }
        Error::LimitExceeded { .. } => {
            Diagnostic::new(DiagnosticKind::Limit, position, error.to_string())
        }
    }
}
