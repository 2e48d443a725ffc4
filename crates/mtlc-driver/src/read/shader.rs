//! WGSL, GLSL and SPIR-V. Each kernel becomes an empty `spirv.module` that carries its binary, and
//! so is partitioned and printed like any other.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use mtlc_frontend::shader::{self, File, Kernel, Settings, Shader, glsl, wgsl};
use mtlc_ir::{Builder, Context, Diagnostic, DiagnosticKind, Module, Op, Position, Result};
use mtlc_msl::{Origin, ReadyModule};

use crate::{Language, MathMode, Options, Source, design::Shared, library::from_msl};

/// The words of a SPIR-V module.
const BINARY: &str = "mtlc.binary";
/// The entry point of that module which the op stands for.
const ENTRY_POINT: &str = "mtlc.entry_point";
/// Marks a binary from WGSL or GLSL, whose kernel checks its indices.
const CHECKED: &str = "mtlc.checked";
const MAGIC: u32 = 0x0723_0203;

pub fn read<'context>(
    context: &'context Context,
    source: &Source,
    shared: &mut Shared<'_>,
) -> Result<Module<'context>> {
    let options = shared.options;
    let settings = Settings {
        specializations: &options.specializations,
        kernels: &options.kernels,
        threadgroup_sizes: &options.threadgroup_sizes,
        default_threadgroup_size: options.default_threadgroup_size,
        is_strict: options.math == MathMode::Strict,
    };
    let file = || File::new(&source.name, &source.bytes);
    let mut shader = match source.language {
        Language::Wgsl => wgsl::translate(&file(), &settings)?,
        Language::Glsl => {
            let mut includes = Includes { source, options, files: &mut shared.included };
            glsl::translate(file(), &mut includes, &settings)?
        }
        _ => read_binary(source, &settings)?,
    };
    shared.warnings.append(&mut shader.warnings);
    shared.specialized.append(&mut shader.specialized);

    let module = context.parse(&source.name, &mut b"module {}".to_vec())?;
    let handle = context.handle();
    handle.load_dialect("spirv");
    for Kernel { name, position, words } in shader.kernels {
        let words: Vec<i32> = words.into_iter().map(u32::cast_signed).collect();
        let op = Builder::at_end(module.op().body(), handle.location(Some(&position)))
            .op("spirv.module")
            .attr("sym_name", handle.string_attr(&name))
            .attr("addressing_model", handle.parse_attr("#spirv.addressing_model<Logical>"))
            .attr("memory_model", handle.parse_attr("#spirv.memory_model<GLSL450>"))
            .attr(ENTRY_POINT, handle.string_attr(&name))
            .attr(BINARY, handle.i32_array_attr(&words))
            .regions(1)
            .build();
        op.region(0).add_block(&[], op.location());
        if source.language != Language::Spirv {
            op.set_attr(CHECKED, handle.unit_attr());
        }
    }
    Ok(module)
}

/// The modules of one input's `spirv.module` ops.
#[derive(Default)]
pub struct ReadyModules {
    pub modules: Vec<ReadyModule>,
    /// The entry points of one binary share its module.
    binaries: HashMap<mtlc_ir::Attribute, usize>,
}

impl ReadyModules {
    /// The index of the module that `op` stands for, and which of its entry points if only one.
    /// A `spirv.module` keeps its `lines` on request; a binary has those that it came with.
    pub fn add(&mut self, op: Op, lines: bool) -> Result<(usize, Option<&'static str>)> {
        let load = |words: &[u32]| {
            ReadyModule::new(words)
                .map_err(|error| from_msl(error, op.position(), DiagnosticKind::Invalid))
        };
        let Some(binary) = op.attr(BINARY) else {
            self.modules.push(load(&mtlc_ir::upstream::serialize_spirv(op, lines)?)?);
            return Ok((self.modules.len() - 1, None));
        };
        let index = *self.binaries.entry(binary).or_insert(self.modules.len());
        if index == self.modules.len() {
            let words = binary.as_ints().unwrap_or_default();
            let words: Vec<u32> = words.into_iter().map(|word| word as u32).collect();
            let origin = if op.has_attr(CHECKED) { Origin::Source } else { Origin::Binary };
            self.modules.push(load(&words)?.with_origin(origin));
        }
        Ok((index, op.attr(ENTRY_POINT).and_then(|name| name.as_str())))
    }
}

fn read_binary(source: &Source, settings: &Settings<'_>) -> Result<Shader> {
    let invalid = |message: &str| Diagnostic::new(DiagnosticKind::Invalid, None, message);
    let (words, rest) = source.bytes.as_chunks();
    let words: Vec<u32> = words.iter().map(|&word| u32::from_le_bytes(word)).collect();
    if !words.first().is_some_and(|first| [MAGIC, MAGIC.swap_bytes()].contains(first)) {
        return Err(invalid("the file is not a SPIR-V binary: it lacks the magic number")
            .help("`spirv-as` assembles SPIR-V text, and -x names another language"));
    }
    if !rest.is_empty() {
        return Err(invalid("invalid SPIR-V: the file ends in the middle of a word"));
    }
    let module =
        ReadyModule::new(&words).map_err(|error| from_msl(error, None, DiagnosticKind::Invalid))?;

    let mut shader = Shader::default();
    let has_compute = (0..module.entry_points().count()).any(|i| module.other_stage(i).is_none());
    for (index, name) in module.entry_points().enumerate() {
        let whole_file = Position { file: source.name.clone(), line: 0, column: 0 };
        let position = module.first_line(index).map_or(whole_file, position);
        let (stage, warnings) = (module.other_stage(index), &mut shader.warnings);
        if settings.selects((name, &position), stage.as_deref(), has_compute, warnings)? {
            shader.kernels.push(Kernel { name: name.to_owned(), position, words: words.clone() });
        }
    }
    Ok(shader)
}

pub fn position(mtlc_msl::SourceLine { file, line, column }: mtlc_msl::SourceLine) -> Position {
    Position { file, line, column }
}

/// Finds and keeps the files that a GLSL shader includes.
struct Includes<'a> {
    source: &'a Source,
    options: &'a Options,
    files: &'a mut Vec<Source>,
}

impl glsl::Environment for Includes<'_> {
    fn defines(&self) -> &[String] {
        &self.options.defines
    }

    fn include(&mut self, name: &str, from: &str) -> std::result::Result<shader::File, String> {
        let known = || [self.source].into_iter().chain(self.files.iter());
        let includer = known().find(|file| file.name == from).unwrap_or(self.source);
        let beside = |path: &Path| path.parent().unwrap_or(Path::new("")).join(name);
        let folders = self.options.include_folders.iter();
        let (path, label) = [(beside(&includer.path), beside(Path::new(from)))]
            .into_iter()
            .chain(folders.map(|folder| (folder.join(name), PathBuf::from(name))))
            .find(|(path, _)| path.is_file())
            .ok_or_else(|| format!("cannot find `{name}`"))?;
        let real = path.canonicalize().ok();
        if let Some(file) =
            known().find(|file| file.is_file && file.path.canonicalize().ok() == real)
        {
            return Ok(File::new(&file.name, &file.bytes));
        }
        let mut file =
            Source::read(&path).map_err(|_| format!("cannot read {}", path.display()))?;
        file.name = label.to_string_lossy().into_owned();
        while known().any(|other| other.name == file.name) {
            file.name.insert_str(0, "include/");
        }
        let text = File::new(&file.name, &file.bytes);
        self.files.push(file);
        Ok(text)
    }

    fn glslang_command(&self, flags: &str) -> String {
        let quoted = |word: String| {
            let is_plain = word.chars().all(|c| c.is_alphanumeric() || "-_=./+,:@".contains(c));
            if is_plain { word } else { format!("'{}'", word.replace('\'', r"'\''")) }
        };
        let path = if self.source.is_file { &self.source.path } else { Path::new("shader.comp") };
        let defines = self.options.defines.iter().map(|define| {
            // glslang defines a bare name as nothing.
            format!("-D{define}{}", if define.contains('=') { "" } else { "=1" })
        });
        let folders = self.options.include_folders.iter().map(|dir| format!("-I{}", dir.display()));
        let [input, output] = [path, &path.with_extension("spv")].map(|p| p.display().to_string());
        let words = defines.chain(folders).chain([input, "-o".to_owned(), output]);
        let words: Vec<String> = words.map(quoted).collect();
        format!("glslangValidator -V --target-env vulkan1.1 -S comp -g{flags} {}", words.join(" "))
    }
}
