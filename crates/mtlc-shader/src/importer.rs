//! From modules of other compilers to typed kernels.

use mtlc_format::source_type::SourceTypes;
use mtlc_interface::{Code, Kernel, Need, sharing::Sharing};
use mtlc_spirv::program::Program;
use mtlc_support::{DiagnosticKind, Position, Result};

use crate::{
    Binary, Settings,
    import::{Origin, ReadyModule, ThreadgroupSize},
};

/// Makes the kernels of one input.
pub struct Importer<'a> {
    pub settings: &'a Settings<'a>,
    /// The keys of the specializations that name a constant of one of its modules.
    pub specialized: &'a mut Vec<String>,
    /// Whether a front end has just written the modules, so that no one else has had a hand in them.
    pub is_generated: bool,
}

impl Importer<'_> {
    /// The kernels that [`read`](crate::read) found.
    pub fn binaries(&mut self, binaries: &[Binary], origin: Origin) -> Result<Vec<Kernel>> {
        let mut kernels = Vec::new();
        for sharers in binaries.chunk_by(|a, b| a.words == b.words) {
            let position = |name: &str| {
                let binary = sharers.iter().find(|binary| binary.name == name)?;
                Some(Some(binary.position.clone()))
            };
            let Binary { words, position: first, .. } = &sharers[0];
            kernels.extend(self.module((words, Some(first.clone())), origin, position)?);
        }
        Ok(kernels)
    }

    /// A kernel for each entry point of a module that `wanted` gives a place to.
    pub fn module(
        &mut self,
        (words, position): (&[u32], Option<Position>),
        origin: Origin,
        wanted: impl Fn(&str) -> Option<Option<Position>>,
    ) -> Result<Vec<Kernel>> {
        let module =
            if self.is_generated { ReadyModule::generated(words) } else { ReadyModule::new(words) };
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
        let Settings { default_threadgroup_size, target, .. } = *self.settings;
        let size = match (self.settings.threadgroup_size_of(name), default_threadgroup_size) {
            (Some(size), _) => ThreadgroupSize::Override(size),
            (None, Some(size)) => ThreadgroupSize::DeclaredOr(size),
            (None, None) => ThreadgroupSize::Declared,
        };
        let placed =
            |error: mtlc_spirv::Error| error.placed(position.clone(), DiagnosticKind::Invalid);
        let lowered = module.kernel(index, size, &target).map_err(placed)?;
        let program = Program::parse(lowered.module.words()).map_err(placed)?;
        let feature = Sharing::of(&program).feature(&program);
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
