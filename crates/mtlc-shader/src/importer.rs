//! From modules of other compilers to typed kernels.

use mtlc_format::source_type::SourceTypes;
use mtlc_interface::{Code, Kernel, Need};
use mtlc_support::{DiagnosticKind, Position, Result};

use crate::{
    Binary, Settings, Shader,
    import::{Origin, ReadyModule, ThreadgroupSize},
};

type Reading = std::result::Result<ReadyModule, mtlc_spirv::Error>;

/// Makes the kernels of one input.
pub struct Importer<'a> {
    pub settings: &'a Settings<'a>,
    /// The keys of the specializations that name a constant of one of its modules.
    pub specialized: &'a mut Vec<String>,
}

impl Importer<'_> {
    /// The kernels that [`read`](crate::read) has just found.
    pub fn shader(&mut self, shader: &mut Shader, origin: Origin) -> Result<Vec<Kernel>> {
        let mut validated = shader.module.take();
        let read =
            |words: &[u32]| validated.take().map_or_else(|| ReadyModule::generated(words), Ok);
        self.each_module(&shader.kernels, origin, read)
    }

    /// Likewise for kernels that were saved in between, so that others may have had a hand in them.
    pub fn binaries(&mut self, binaries: &[Binary], origin: Origin) -> Result<Vec<Kernel>> {
        self.each_module(binaries, origin, ReadyModule::new)
    }

    /// A kernel for each entry point of a module that `wanted` gives a place to.
    pub fn module(
        &mut self,
        (words, position): (&[u32], Option<Position>),
        origin: Origin,
        wanted: impl Fn(&str) -> Option<Option<Position>>,
    ) -> Result<Vec<Kernel>> {
        self.kernels((ReadyModule::new(words), position), origin, wanted)
    }

    fn each_module(
        &mut self,
        binaries: &[Binary],
        origin: Origin,
        mut read: impl FnMut(&[u32]) -> Reading,
    ) -> Result<Vec<Kernel>> {
        let mut kernels = Vec::new();
        for sharers in binaries.chunk_by(|a, b| a.words == b.words) {
            let position = |name: &str| {
                let binary = sharers.iter().find(|binary| binary.name == name)?;
                Some(Some(binary.position.clone()))
            };
            let Binary { words, position: first, .. } = &sharers[0];
            kernels.extend(self.kernels((read(words), Some(first.clone())), origin, position)?);
        }
        Ok(kernels)
    }

    fn kernels(
        &mut self,
        (module, position): (Reading, Option<Position>),
        origin: Origin,
        wanted: impl Fn(&str) -> Option<Option<Position>>,
    ) -> Result<Vec<Kernel>> {
        let module = module.map_err(|error| error.placed(position, DiagnosticKind::Invalid))?;
        let mut module = module.with_origin(origin);
        for (key, value) in self.settings.specializations {
            let found = module.specialize(key, value);
            if found.map_err(|error| error.placed(None, DiagnosticKind::Invalid))? {
                self.specialized.push(key.clone());
            }
        }
        let entry_points = module.entry_points().enumerate();
        let kernels = entry_points
            .filter_map(|(index, name)| Some(self.kernel(&module, index, name, wanted(name)?)));
        kernels.collect()
    }

    fn kernel(
        &self,
        module: &ReadyModule,
        index: usize,
        name: &str,
        position: Option<Position>,
    ) -> Result<Kernel> {
        let Settings { default_threadgroup_size, target, fixed, .. } = *self.settings;
        let size = match (self.settings.threadgroup_size_of(name), default_threadgroup_size) {
            (Some(size), _) => ThreadgroupSize::Override(size),
            (None, Some(size)) => ThreadgroupSize::DeclaredOr(size),
            (None, None) => ThreadgroupSize::Declared,
        };
        let placed =
            |error: mtlc_spirv::Error| error.placed(position.clone(), DiagnosticKind::Invalid);
        let (lowered, feature) = module.kernel(index, size, &target, fixed).map_err(placed)?;
        Ok(Kernel {
            name: name.to_owned(),
            source_types: SourceTypes::default(),
            math: target.math,
            need: feature.map(|feature| Need { feature, position: position.clone() }),
            code: Code::Spirv(lowered.into()),
            position,
        })
    }
}
