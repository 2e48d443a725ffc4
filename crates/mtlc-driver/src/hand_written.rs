//! The parallel part for kernels that are already MSL: from one partition to one library.

use mtlc_format::executable::{Library, MslSource};
use mtlc_interface::{Code, HandWritten, Kernel};
use mtlc_msl::EntryPointName;
use mtlc_support::{Diagnostic, DiagnosticKind, Result, clang::messages};

use crate::library::{CompiledKernel, CompiledLibrary, Job, Worker};

/// The kernels of a partition, each with its MSL name.
type Entries<'a> = [(&'a HandWritten, &'a EntryPointName)];

impl Job<'_, '_> {
    pub fn is_hand_written(&self) -> bool {
        matches!(self.kernels[0].1.kernel.code, Code::Msl(_))
    }
}

impl Worker<'_> {
    /// Compiles a partition of hand-written kernels, or takes it from the cache. Its text holds the
    /// source's lines, so the key covers them too.
    pub fn compile_hand_written(&self, job: &Job<'_, '_>) -> Result<CompiledLibrary> {
        let entries =
            job.kernels.iter().filter_map(|&(_, export, name)| match &export.kernel.code {
                Code::Msl(written) => Some((&**written, name)),
                _ => None,
            });
        let entries = Vec::from_iter(entries);
        let write = || mtlc_msl::hand_written_library(&entries, self.target);
        let code = self.timing.measure("write MSL", write);
        let entry = self.cache.map(|cache| {
            let mut key = cache.key("hand-written partition");
            key.fields((self.target, self.toolchain)).bytes(&code);
            for (written, name) in &entries {
                key.fields((name, &written.interface));
            }
            (cache, key.finish())
        });
        let mut compiled = match entry.and_then(|(cache, key)| cache.load(key)) {
            Some(compiled) => CompiledLibrary { is_cached: true, ..compiled },
            None => {
                let compiled = self.build_hand_written(code, &entries)?;
                entry.inspect(|(cache, key)| cache.store(*key, &compiled));
                compiled
            }
        };
        if let Some(source) =
            compiled.library.source.as_mut().filter(|_| self.options.debug_level == 0)
        {
            let lines = source.code.split_inclusive('\n');
            source.code = lines.filter(|line| !line.starts_with("#line ")).collect();
        }
        for (kernel, (ordinal, export, _)) in compiled.kernels.iter_mut().zip(&job.kernels) {
            kernel.ordinal = *ordinal;
            compiled.warnings.extend(self.too_large(&export.kernel, kernel));
        }
        Ok(compiled)
    }

    fn build_hand_written(&self, code: String, entries: &Entries<'_>) -> Result<CompiledLibrary> {
        let (mut library, mut warnings) = (Library::default(), Vec::new());
        if let Some(toolchain) = self.toolchain {
            let compiled = self.timing.measure("Apple's tools", || toolchain.compile(&code));
            let compiled = compiled.map_err(|error| {
                let text = error.to_string();
                let (located, _) = messages::parse(&text, &str::to_owned);
                located.unwrap_or(Diagnostic::new(DiagnosticKind::Unsupported, None, text))
            })?;
            (_, warnings) = messages::parse(&compiled.warnings, &str::to_owned);
            if warnings.is_empty() && !compiled.warnings.is_empty() {
                warnings.push(Diagnostic::new(DiagnosticKind::Warning, None, compiled.warnings));
            }
            (library.metallib, library.metallibsym) =
                (Some(compiled.metallib), compiled.metallibsym);
        }
        let names = Vec::from_iter(entries.iter().map(|(_, name)| name.as_str()));
        let check = || mtlc_metal::check(&code, &names, self.target);
        let variables = match self.timing.measure("check MSL", check) {
            // Apple's compiler has the last word on what is valid.
            Err(error) if self.toolchain.is_some() => {
                let message = format!("the CPU device cannot build this: {}", error.message);
                warnings.push(Diagnostic::new(DiagnosticKind::Warning, error.position, message));
                vec![0; entries.len()]
            }
            result => result?,
        };
        let kernels = entries.iter().zip(variables).map(|((written, _), bytes)| {
            let mut interface = written.interface.clone();
            let memory = &mut interface.requires.threadgroup_memory;
            *memory = bytes.max(*memory);
            CompiledKernel { interface, synchronizes: written.synchronizes, ..Default::default() }
        });
        library.source = Some(MslSource { version: self.target.msl_version.code(), code });
        Ok(CompiledLibrary { library, kernels: kernels.collect(), warnings, is_cached: false })
    }

    /// Libraries hold kernels that no GPU can run, and Metal refuses only their pipelines.
    fn too_large(&self, kernel: &Kernel, compiled: &CompiledKernel) -> Option<Diagnostic> {
        let bytes = compiled.interface.requires.threadgroup_memory;
        let most = self.target.max_threadgroup_memory();
        (bytes > most).then(|| {
            let message = format!(
                "`{}` has {bytes} bytes of threadgroup memory, and cannot run with over {most}",
                kernel.name.escape_debug()
            );
            Diagnostic::new(DiagnosticKind::Warning, kernel.position.clone(), message)
        })
    }
}
