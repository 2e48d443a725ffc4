//! SPIR-V files.

use mtlc_support::{Diagnostic, DiagnosticKind, Result, input::InputFile};
use rspirv::spirv::MAGIC_NUMBER;

use crate::{Binary, Settings, Shader, import::ReadyModule};

pub fn read(source: &InputFile, settings: &Settings<'_>) -> Result<Shader> {
    let invalid = |message: &str| Diagnostic::new(DiagnosticKind::Invalid, None, message);
    let (words, rest) = source.bytes.as_chunks();
    let words: Vec<u32> = words.iter().map(|&word| u32::from_le_bytes(word)).collect();
    if !words.first().is_some_and(|first| [MAGIC_NUMBER, MAGIC_NUMBER.swap_bytes()].contains(first))
    {
        return Err(invalid("the file is not a SPIR-V binary: it lacks the magic number")
            .help("`spirv-as` assembles SPIR-V text, and -x names another language"));
    }
    if !rest.is_empty() {
        return Err(invalid("invalid SPIR-V: the file ends in the middle of a word"));
    }
    let module =
        ReadyModule::new(&words).map_err(|error| error.placed(None, DiagnosticKind::Invalid))?;

    let mut shader = Shader::default();
    let has_compute = (0..module.entry_points().count()).any(|i| module.other_stage(i).is_none());
    for (index, name) in module.entry_points().enumerate() {
        let position = module.first_line(index).unwrap_or_else(|| source.position());
        let (stage, warnings) = (module.other_stage(index), &mut shader.warnings);
        if settings.selects((name, &position), stage.as_deref(), has_compute, warnings)? {
            shader.kernels.push(Binary { name: name.to_owned(), position, words: words.clone() });
        }
    }
    Ok(Shader { module: Some(module), ..shader })
}
