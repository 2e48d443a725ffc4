//! WGSL, GLSL and SPIR-V, whose kernels join the back end as SPIR-V.

use mtlc_interface::{
    Kernel,
    partition::{self, Member},
};
use mtlc_ir::{Result, native::Partition};
use mtlc_shader::{Binary, Language, import::Origin};
use mtlc_support::input::InputFile;

use super::{Front, shader_ir};
use crate::unit::{Export, Unit};

impl<'context> Front<'_, 'context> {
    pub(super) fn read_shader(
        &mut self,
        file: &InputFile,
        language: Language,
    ) -> Result<Unit<'context>> {
        let settings = self.options.for_shaders();
        let read = || mtlc_shader::read(file, language, &settings, self.includes);
        let mut shader = self.timing.measure("parse", read)?;
        self.warnings.append(&mut shader.warnings);
        self.specialized.append(&mut shader.specialized);
        if language != Language::Wgsl {
            self.accept_every_id();
        }
        let origin = if language == Language::Spirv { Origin::Binary } else { Origin::Source };
        let kernels = self.import(|mut importer| importer.shader(&mut shader, origin))?;
        self.partition_shader(&file.name, &shader.kernels, origin, kernels)
    }

    pub(super) fn partition_shader(
        &mut self,
        name: &str,
        binaries: &[Binary],
        origin: Origin,
        kernels: Vec<Kernel>,
    ) -> Result<Unit<'context>> {
        let members = kernels.iter().map(|it| Member { name: &it.name, weight: 1, pin: None });
        let groups = partition::group(members.enumerate().collect(), self.options.partitioning);
        let (mut partitions, mut homes) = (Vec::new(), vec![0; kernels.len()]);
        for (id, group) in groups {
            group.iter().for_each(|&kernel| homes[kernel] = partitions.len());
            let mut members: Vec<_> = group.iter().map(|&it| kernels[it].name.clone()).collect();
            members.sort();
            let owners = members.clone();
            partitions.push(Partition { id, owners, members, ..Default::default() });
        }
        let write = || shader_ir::write(self.context(), binaries, origin);
        Ok(Unit {
            name: name.to_owned(),
            partitions,
            modules: Vec::new(),
            exports: kernels
                .into_iter()
                .zip(homes)
                .map(|(it, home)| Export::new(it, home))
                .collect(),
            functions: Vec::new(),
            ir: self.options.keep_ir.then(write).transpose()?,
        })
    }
}
