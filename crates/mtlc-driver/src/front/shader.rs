//! WGSL, GLSL and SPIR-V, whose kernels join the back end as SPIR-V.

use mtlc_interface::Kernel;
use mtlc_ir::Result;
use mtlc_shader::{Binary, Language, import::Origin};
use mtlc_support::input::InputFile;

use super::{Front, shader_ir};
use crate::unit::Unit;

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
        let write = || shader_ir::write(self.context(), binaries, origin);
        let ir = self.options.keep_ir.then(write).transpose()?;
        Ok(Unit { ir, ..Unit::of_kernels(name, kernels, self.options.partitioning) })
    }
}
