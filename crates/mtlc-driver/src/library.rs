//! The parallel part: from one partition to one library.

use std::collections::HashMap;

use mtlc_apple::Toolchain;
use mtlc_format::{
    executable::{Library, MslSource},
    target::{MathMode, Target},
};
use mtlc_interface::{Code, Interface, Kernel, Lowered, Validated};
use mtlc_ir::{Diagnostic, DiagnosticKind, Module, Op, PassContext, Result, conventions::SCHEDULE};
use mtlc_kernel::{
    emit::{Emitted, emit},
    pipeline::KERNEL_PASSES,
};
use mtlc_msl::EntryPointName;
use mtlc_tensor::pipeline::APPLY_SCHEDULES;
use serde::{Deserialize, Serialize};

use crate::{
    Options,
    cache::{Cache, Key},
    places::{Anchors, Places},
    source_maps::{Draft, Finder},
    timing::Timing,
    unbuildable::{self, Suspect},
    unit::Export,
};

const NOT_HERE: &str = "hand-written kernels have their own partitions";

/// One partition, and all that a worker needs to compile it.
pub struct Job<'a, 'context> {
    /// The functions of those kernels that are MLIR, and their helpers.
    pub module: Option<Module<'context>>,
    /// Each kernel, with its ordinal and its MSL name.
    pub kernels: Vec<(usize, &'a Export, &'a EntryPointName)>,
}

impl Job<'_, '_> {
    /// That of all its kernels, since they are from one input.
    pub fn math(&self) -> MathMode {
        self.kernels[0].1.kernel.math
    }
}

/// The back end.
pub struct Worker<'a> {
    pub options: &'a Options,
    pub target: Target,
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
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CompiledKernel {
    /// Its place among the exports, which other partitions can change.
    #[serde(skip)]
    pub ordinal: usize,
    pub interface: Interface,
    /// A hand-written kernel has none.
    pub spirv: Option<Validated>,
    /// Whether it has a barrier or a matrix.
    pub synchronizes: bool,
    pub schedule: Option<String>,
    pub lowered_ir: Option<String>,
    pub source_map: Option<Draft>,
}

impl CompiledKernel {
    fn new(Lowered { interface, module }: Lowered) -> Self {
        let synchronizes = module.has_barrier_or_matrix();
        Self { interface, spirv: Some(module), synchronizes, ..Self::default() }
    }
}

/// One function of a library's MSL.
struct Entry<'a> {
    name: &'a EntryPointName,
    /// The first of the exports that share it.
    kernel: &'a Kernel,
}

impl Worker<'_> {
    /// Compiles one partition, or takes it from the cache.
    pub fn compile<'a>(&self, mut job: Job<'a, '_>) -> Result<CompiledLibrary> {
        // By name, so that a library's text does not depend on the order of the input.
        job.kernels.sort_by_key(|&(_, export, name)| (name, export.same_as.is_some()));
        let sharers: Vec<_> = job.kernels.chunk_by(|(.., a), (.., b)| a == b).collect();
        let entry = |sharers: &&[(_, &'a Export, _)]| Entry {
            name: sharers[0].2,
            kernel: &sharers[0].1.kernel,
        };
        let entries: Vec<_> = sharers.iter().map(entry).collect();
        let module = job.module.as_ref().map(Module::op);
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
        module: Option<Op>,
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
        module: Option<Op>,
        entries: &[Entry<'_>],
        finder: Option<&Finder>,
    ) -> Key {
        let mut key = cache.key("partition");
        key.fields((
            self.options.for_kernel_passes(self.target),
            self.keeps_lowered_ir(),
            self.toolchain,
        ));
        key.fields((finder.map(Finder::pattern), self.options.for_images()));
        key.fields(!self.suspects(entries).is_empty() && mtlc_support::clang::find().is_ok());
        for Entry { name, kernel } in entries {
            key.bytes(name.as_str()).bytes(&kernel.name);
            match &kernel.code {
                Code::Mlir { symbol } => key.fields(symbol),
                Code::Spirv(it) => key.fields(&it.interface).bytes(it.module.to_bytes()),
                Code::Msl(_) => unreachable!("{NOT_HERE}"),
            };
        }
        key.bytes(module.map(Op::to_generic_text).unwrap_or_default()).finish()
    }

    /// The kernels whose MSL may not compile, unless Apple's tools are going to say.
    fn suspects<'e>(&self, entries: &'e [Entry<'_>]) -> Vec<Suspect<'e>> {
        let suspects = entries.iter().filter_map(|Entry { name, kernel }| match &kernel.code {
            Code::Spirv(lowered) if self.toolchain.is_none() && !lowered.module.is_common() => {
                Some(Suspect { kernel, name, spirv: &lowered.module })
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
        module: Option<Op>,
        entries: &[Entry<'_>],
        finder: Option<&Finder>,
    ) -> Result<CompiledLibrary> {
        let options = self.options.for_kernel_passes(self.target);
        let mut context = PassContext::new(&options);
        let mut functions = HashMap::new();
        if let Some(module) = module {
            self.timing.run_passes(&[APPLY_SCHEDULES], module, &mut context)?;
            self.timing.run_passes(KERNEL_PASSES, module, &mut context)?;
            functions.extend(module.body().ops().into_iter().map(|op| (op.symbol_name(), op)));
        }
        let mut warnings = context.warnings;

        let mut text = match finder {
            Some(_) => mtlc_msl::Library::with_lines(options.target),
            None => mtlc_msl::Library::new(options.target),
        };
        let mut kernels = Vec::new();
        for Entry { name, kernel } in entries {
            let compiled = match &kernel.code {
                Code::Mlir { symbol } => {
                    self.emit(functions[&Some(symbol.as_str())], &kernel.name, finder)?
                }
                Code::Spirv(lowered) => CompiledKernel::new((**lowered).clone()),
                Code::Msl(_) => unreachable!("{NOT_HERE}"),
            };
            let spirv = compiled.spirv.as_ref().expect(NOT_HERE);
            let added = self.timing.measure("write MSL", || match kernel.code {
                Code::Mlir { .. } => text.add_lowered(spirv, name),
                _ => text.add(spirv, name),
            });
            added
                .map_err(|error| error.placed(kernel.position.clone(), DiagnosticKind::Internal))?;
            kernels.push(compiled);
        }

        for (kernel, lines) in kernels.iter_mut().zip(text.lines()) {
            let imported = || {
                Draft::imported(kernel.spirv.iter().flat_map(Validated::binding_names).collect())
            };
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
                entries.iter().map(|entry| format!("`{}`", entry.kernel.name)).collect();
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

    fn emit(&self, function: Op, name: &str, finder: Option<&Finder>) -> Result<CompiledKernel> {
        // Given the whole module, MLIR would verify on threads of its own, beyond those of `-j`.
        self.timing.verify(function)?;
        let Emitted { words, mut interface, origins } =
            self.timing.measure("emit SPIR-V", || emit(function, finder.is_some()))?;
        let words = mtlc_image::lower(words, (name, &mut interface), self.options.for_images())
            .map_err(|error| error.placed(function.position(), DiagnosticKind::Internal))?;
        let module = self.timing.measure("validate SPIR-V", || mtlc_interface::validate(words));
        let module =
            module.map_err(|error| error.placed(function.position(), DiagnosticKind::Internal))?;
        Ok(CompiledKernel {
            schedule: function
                .attr(SCHEDULE)
                .and_then(|schedule| schedule.get("name")?.as_str())
                .map(str::to_owned),
            lowered_ir: self.keeps_lowered_ir().then(|| function.to_text(false)),
            source_map: origins.zip(finder).map(|(origins, finder)| Draft::new(origins, finder)),
            ..CompiledKernel::new(Lowered { interface, module })
        })
    }
}
