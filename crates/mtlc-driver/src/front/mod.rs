//! The serial part of a compilation: from each input to kernels, partitions and launch plans.

mod argument_names;
mod foreign;
mod lower;
mod metal;
mod mlir;
mod nesting;
mod onnx;
mod shader;
mod shader_ir;

use std::cell::OnceCell;

use mtlc_format::tuning::Site;
use mtlc_ir::{Context, Diagnostic, DiagnosticKind, PassContext, Result};
use mtlc_shader::Importer;
use mtlc_support::input::{Includes, InputFile};
use mtlc_tensor::plan::Weights;

pub use self::onnx::Models;
use crate::{Language, Options, Source, timing::Timing, unit::Unit};

/// The front ends, and what all inputs of a compilation add to.
pub struct Front<'a, 'context> {
    pub options: &'a Options,
    pub timing: &'a Timing,
    /// MLIR starts when an input needs it.
    pub context: &'context OnceCell<Context>,
    pub includes: &'a mut Includes,
    pub weights: Weights,
    pub warnings: Vec<Diagnostic>,
    pub sites: Vec<Site>,
    /// The keys of `--spec` that an input has taken.
    pub specialized: Vec<String>,
    pub models: Models,
}

impl<'context> Front<'_, 'context> {
    /// Runs the front end of the source's language.
    pub fn read(&mut self, source: &mut Source) -> Result<Unit<'context>> {
        let whole_file = source.file.position();
        let unit = self.read_language(source);
        let unit =
            unit.and_then(|unit| nesting::check_kernel_count(unit.exports.len()).map(|()| unit));
        unit.map_err(|error| Diagnostic { position: error.position.or(Some(whole_file)), ..error })
    }

    fn read_language(&mut self, source: &mut Source) -> Result<Unit<'context>> {
        let Source { file, language, mapped } = source;
        if file.bytes.starts_with(b"\xff\xfe") || file.bytes.starts_with(b"\xfe\xff") {
            return Err(Diagnostic::new(DiagnosticKind::Invalid, None, "the file is UTF-16")
                .help("save it as UTF-8"));
        }
        match language {
            Language::Mlir => self.read_mlir(file),
            Language::Metal => self.read_metal(file),
            Language::Onnx => self.read_onnx(file, mapped.clone()),
            Language::OpenCl => self.read_opencl(file),
            Language::Wgsl => self.read_shader(file, mtlc_shader::Language::Wgsl),
            Language::Glsl => self.read_shader(file, mtlc_shader::Language::Glsl),
            Language::Spirv => self.read_shader(file, mtlc_shader::Language::Spirv),
        }
    }

    fn read_opencl(&mut self, file: &InputFile) -> Result<Unit<'context>> {
        let (context, options) = (self.context(), self.options.for_opencl());
        let math = self.options.math_of(Language::OpenCl);
        let module = self.timing.measure("parse", || {
            let module =
                mtlc_opencl::read(context, file, &options, self.includes, &mut self.warnings)?;
            // How deep branches nest shows only once they are structured: all that follows a
            // `return` in a branch goes into its `else`.
            let options = self.options.for_passes("", math);
            mtlc_tensor::module::structurize(module.op(), &mut PassContext::new(&options))?;
            nesting::check_regions(module.op()).map(|()| module).map_err(|error| {
                error.help(
                    "write a long chain of `else if`s or early `return`s as a `switch` or a table",
                )
            })
        })?;
        self.lower(&module, &file.name, math)
    }

    fn context(&self) -> &'context Context {
        self.context.get_or_init(|| self.timing.measure("start MLIR", Context::new))
    }

    /// Runs `work` with an importer of SPIR-V.
    fn import<T>(&mut self, work: impl FnOnce(Importer<'_>) -> T) -> T {
        let settings = &self.options.for_shaders();
        let importer = Importer { settings, specialized: &mut self.specialized };
        self.timing.measure("import SPIR-V", || work(importer))
    }

    /// Vulkan ignores an id that a module lacks, since optimizers remove unused constants. WebGPU
    /// does not, and a name that is missing is more likely misspelt.
    fn accept_every_id(&mut self) {
        let keys = self.options.specializations.iter().map(|(key, _)| key);
        self.specialized.extend(keys.filter(|key| key.parse::<u32>().is_ok()).cloned());
    }
}
