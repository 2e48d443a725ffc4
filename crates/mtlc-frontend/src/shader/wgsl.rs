//! WGSL.

use std::collections::HashSet;

use mtlc_format::target::MAX_BINDINGS;
use mtlc_ir::{Diagnostic, DiagnosticKind, Position, Result};
use naga::{
    AddressSpace, EntryPoint, Expression, Module, Override, ShaderStage,
    back::{
        PipelineConstants,
        pipeline_constants::{PipelineConstantError, process_overrides},
    },
    front::wgsl::{self, ParseError},
    valid::{FunctionInfo, ValidationFlags},
};
use rspirv::binary::Assemble;

use super::{
    File, Kernel, Settings, Shader, alignment, growth, lower, nesting, overrides, text::Parsed,
};

/// A built-in function that naga lacks.
const ELECT: &str = "\nfn subgroupElect() -> bool { return subgroupExclusiveAdd(1u) == 0u; }";

/// Translates the compute entry points that `settings` select.
pub fn translate(file: &File, settings: &Settings<'_>) -> Result<Shader> {
    let locate = |offset| (offset <= file.text.len()).then(|| file.position(offset));
    let written = Parsed { file, locate: &locate };
    nesting::check(&written)?;
    growth::check(&written)?;
    let (mut module, text) = parse(file, &locate)?;
    alignment::mend(&mut module, &text)?;
    let parsed = Parsed { file: &File::new("", text.as_bytes()), locate: &locate };
    let info = lower::validate(&module, ValidationFlags::all(), &parsed)?;

    if module.entry_points.is_empty() {
        return Err(Diagnostic::new(
            DiagnosticKind::Invalid,
            None,
            "the shader has no entry point",
        )
        .help("mark a function with `@compute @workgroup_size(N)`"));
    }

    let mut shader = Shader::default();
    let mut values = PipelineConstants::default();
    for (handle, constant) in module.overrides.iter() {
        let (name, id) = (constant.name.as_deref(), constant.id.map(u32::from));
        if let Some(text) = settings.value_of(name, id, &mut shader.specialized)
            && let Some(ty) = module.types[constant.ty].inner.scalar()
        {
            let position = parsed.position(module.overrides.get_span(handle));
            let value = overrides::parse(name.unwrap_or_default(), ty, text, position)?;
            values.insert(key(constant), value);
        }
    }

    let is_compute = |entry: &EntryPoint| entry.stage == ShaderStage::Compute;
    let has_compute = module.entry_points.iter().any(is_compute);
    for (index, entry) in module.entry_points.iter().enumerate() {
        let (name, position) = (entry.name.clone(), find_function(file, &entry.name));
        let stage = (!is_compute(entry)).then(|| format!("{:?}", entry.stage));
        let warnings = &mut shader.warnings;
        if settings.selects((&name, &position), stage.as_deref(), has_compute, warnings)? {
            let values = with_threadgroup_size(values.clone(), &module, entry, settings);
            let words = kernel(&module, entry, info.get_entry_point(index), values, &parsed)
                .map_err(|mut error| {
                    error.position.get_or_insert_with(|| position.clone());
                    error
                })?;
            shader.kernels.push(Kernel { name, position, words });
        }
    }
    Ok(shader)
}

/// The module, and the text that gave it. That has the file's offsets.
fn parse(file: &File, locate: &dyn Fn(usize) -> Option<Position>) -> Result<(Module, String)> {
    let mut text = file.text.clone();
    loop {
        let error = match wgsl::parse_str(&text) {
            Ok(module) => return Ok((module, text)),
            Err(error) => error,
        };
        let culprit = error.labels().next().and_then(|(span, _)| span.to_range());
        match culprit.and_then(|range| Some((text.get(range.clone())?, range))) {
            // naga has the functions and not yet their extension, so another takes its place.
            Some(("subgroups", range)) if error.message().contains("enable-extension") => {
                text.replace_range(range, "f16      ");
            }
            Some(("subgroupElect", _)) if !text.contains("fn subgroupElect") => text += ELECT,
            _ => return Err(syntax_error(&error, &Parsed { file, locate })),
        }
    }
}

fn syntax_error(error: &ParseError, parsed: &Parsed<'_>) -> Diagnostic {
    let mut labels = error.labels().map(|(span, label)| (parsed.position(span), label));
    let (position, _) = labels.next().unwrap_or_default();
    let message = lower::lower_first(error.message());
    let diagnostic = Diagnostic::new(DiagnosticKind::Invalid, position, message);
    let notes = labels.chain(error.notes().map(|note| (None, note)));
    let notes = notes.filter(|(_, note)| !note.is_empty());
    notes.fold(diagnostic, |diagnostic, (position, note)| diagnostic.note(position, note))
}

/// Where the function `name` is declared, which naga does not record for entry points.
fn find_function(file: &File, name: &str) -> Position {
    let text = file.text.as_str();
    let is_declaration = |&offset: &usize| {
        let before = text[..offset].trim_end();
        let line = before.rsplit('\n').next().unwrap_or_default();
        line.ends_with("fn")
            && !line.contains("//")
            && text[offset + name.len()..].trim_start().starts_with('(')
    };
    let found = text.match_indices(name).map(|(offset, _)| offset).find(is_declaration);
    file.position(found.unwrap_or(0))
}

/// What naga calls an override.
fn key(constant: &Override) -> String {
    constant.id.map_or_else(|| constant.name.clone().unwrap_or_default(), |id| id.to_string())
}

/// Lets `--threadgroup-size` set the overrides that are the entry point's size, since arrays and
/// loops may be sized by them too.
fn with_threadgroup_size(
    mut values: PipelineConstants,
    module: &Module,
    entry: &EntryPoint,
    settings: &Settings<'_>,
) -> PipelineConstants {
    for (axis, side) in entry.workgroup_size_overrides.into_iter().flatten().enumerate() {
        let Some(&Expression::Override(handle)) = side.map(|side| &module.global_expressions[side])
        else {
            continue;
        };
        let constant = &module.overrides[handle];
        let has_none = constant.init.is_none() && !values.contains_key(&key(constant));
        let default = settings.default_threadgroup_size.filter(|_| has_none);
        if let Some(size) = settings.threadgroup_size_of(&entry.name).or(default) {
            values.insert(key(constant), size[axis].into());
        }
    }
    values
}

fn kernel(
    whole: &Module,
    entry: &EntryPoint,
    uses: &FunctionInfo,
    mut values: PipelineConstants,
    parsed: &Parsed<'_>,
) -> Result<Vec<u32>> {
    let buffers = whole.global_variables.iter().filter(|(_, v)| v.space != AddressSpace::Handle);
    let places: HashSet<_> = buffers.filter_map(|(_, buffer)| buffer.binding).collect();
    let keeps_arguments = whole.entry_points.len() == 1 || places.len() <= MAX_BINDINGS;
    let mut module = whole.clone();
    module.entry_points = vec![entry.clone()];
    lower::trim(&mut module, uses, keeps_arguments, parsed)?;
    let info = lower::validate(&module, ValidationFlags::all(), parsed)?;

    values.retain(|name, _| module.overrides.iter().any(|(_, constant)| key(constant) == *name));
    let (module, info) = process_overrides(&module, &info, None, &values)
        .map_err(|error| override_error(error, &module, parsed))?;
    Ok(lower::write(&module, &info, parsed)?.module().assemble())
}

fn override_error(
    error: PipelineConstantError,
    module: &Module,
    parsed: &Parsed<'_>,
) -> Diagnostic {
    let invalid = |position, message| Diagnostic::new(DiagnosticKind::Invalid, position, message);
    match error {
        PipelineConstantError::MissingValue(missing) => {
            let found = module.overrides.iter().find(|(_, constant)| key(constant) == missing);
            let name = found.and_then(|(_, constant)| constant.name.clone()).unwrap_or(missing);
            let span = found.map(|(handle, _)| module.overrides.get_span(handle));
            let position = span.and_then(|span| parsed.position(span));
            invalid(position, format!("the override `{name}` has no value"))
                .help(format!("pass --spec {name}=VALUE"))
        }
        PipelineConstantError::ValidationError(error) => lower::invalid(&error, parsed),
        other => {
            let cause = lower::lower_first(&other.to_string());
            invalid(None, format!("the overrides have values that do not work: {cause}"))
        }
    }
}
