//! WGSL.

mod alignment;
mod constants;
mod half_frexp;
mod plain;
mod rounding;
mod specialize;
mod syntax;

use std::collections::HashSet;

use mtlc_format::target::MAX_BINDINGS;
use mtlc_support::{Diagnostic, DiagnosticKind, Position, Result};
use naga::{
    AddressSpace, EntryPoint, Expression, Module, ShaderStage,
    front::wgsl::{self, ParseError},
    valid::ModuleInfo,
};
use rspirv::binary::Assemble;

use self::specialize::Values;
use super::{Binary, File, Settings, Shader, growth, lower, nesting, overrides, text::Parsed};

/// A built-in function that naga lacks.
const ELECT: &str = "\nfn subgroupElect() -> bool { return subgroupExclusiveAdd(1u) == 0u; }";

/// Translates the compute entry points that `settings` select.
pub fn translate(file: &File, settings: &Settings<'_>) -> Result<Shader> {
    let locate = |offset| (offset <= file.text.len()).then(|| file.position(offset));
    let written = Parsed { file, locate: &locate };
    nesting::check(&written)?;
    growth::check(&written)?;
    read(&written, |module, info, parsed| kernels(module, info, parsed, &written, settings))
}

/// Gives `then` the valid module that `written` stands for, and the text that its spans are in.
fn read<T>(
    written: &Parsed<'_>,
    then: impl FnOnce(&Module, &ModuleInfo, &Parsed<'_>) -> Result<T>,
) -> Result<T> {
    let folded = constants::fold(written)?;
    let locate = |offset| (written.locate)(folded.origin(offset));
    let (mut module, text) = parse(&File::new("", folded.text().as_bytes()), &locate)?;
    alignment::mend(&mut module, &text)?;
    let parsed = Parsed { file: &File::new("", text.as_bytes()), locate: &locate };
    let info = lower::validate(&module, &parsed)?;
    then(&module, &info, &parsed)
}

fn kernels(
    module: &Module,
    info: &ModuleInfo,
    parsed: &Parsed<'_>,
    written: &Parsed<'_>,
    settings: &Settings<'_>,
) -> Result<Shader> {
    if module.entry_points.is_empty() {
        return Err(Diagnostic::new(
            DiagnosticKind::Invalid,
            None,
            "the shader has no entry point",
        )
        .help("mark a function with `@compute @workgroup_size(N)`"));
    }

    let mut shader = Shader::default();
    let mut values = Values::new();
    for (handle, constant) in module.overrides.iter() {
        let (name, id) = (constant.name.as_deref(), constant.id.map(u32::from));
        if let Some(text) = settings.value_of(name, id, &mut shader.specialized)
            && let Some(ty) = module.types[constant.ty].inner.scalar()
        {
            let position = parsed.position(module.overrides.get_span(handle));
            let name = name.unwrap_or_default();
            values.insert(name.to_owned(), overrides::parse(name, ty, text, position)?);
        }
    }

    let is_compute = |entry: &EntryPoint| entry.stage == ShaderStage::Compute;
    let has_compute = module.entry_points.iter().any(is_compute);
    for (index, entry) in module.entry_points.iter().enumerate() {
        let (name, position) = (entry.name.clone(), find_function(written.file, &entry.name));
        let stage = (!is_compute(entry)).then(|| format!("{:?}", entry.stage));
        let warnings = &mut shader.warnings;
        if settings.selects((&name, &position), stage.as_deref(), has_compute, warnings)? {
            let values = with_threadgroup_size(values.clone(), module, entry, settings);
            let words =
                kernel(module, info, index, &values, [written, parsed]).map_err(|mut error| {
                    error.position.get_or_insert_with(|| position.clone());
                    error
                })?;
            shader.kernels.push(Binary { name, position, words });
        }
    }
    Ok(shader)
}

/// The module, and the text that gave it. That has the file's offsets.
fn parse(file: &File, locate: &dyn Fn(usize) -> Option<Position>) -> Result<(Module, String)> {
    let mut text = file.text.clone();
    let frexps = half_frexp::Calls::redirect(&mut text);
    loop {
        let error = match mtlc_support::outside::measure("in naga", || wgsl::parse_str(&text)) {
            Ok(module) => return Ok((module, text)),
            Err(error) => error,
        };
        if frexps.try_next(&mut text, &error) {
            continue;
        }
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
    let mut message = lower::lower_first(error.message());
    // `constants` has replaced all other calls of the functions that naga lacks.
    if message.starts_with("not implemented as constant expression") {
        message = constants::NOT_FINITE.to_owned();
    }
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

/// Lets `--threadgroup-size` set the overrides that are the entry point's size, since arrays and
/// loops may be sized by them too.
fn with_threadgroup_size(
    mut values: Values,
    module: &Module,
    entry: &EntryPoint,
    settings: &Settings<'_>,
) -> Values {
    for (axis, side) in entry.workgroup_size_overrides.into_iter().flatten().enumerate() {
        let Some(&Expression::Override(handle)) = side.map(|side| &module.global_expressions[side])
        else {
            continue;
        };
        let constant = &module.overrides[handle];
        let name = constant.name.clone().unwrap_or_default();
        let has_none = constant.init.is_none() && !values.contains_key(&name);
        let default = settings.default_threadgroup_size.filter(|_| has_none);
        if let Some(size) = settings.threadgroup_size_of(&entry.name).or(default) {
            values.insert(name, size[axis].into());
        }
    }
    values
}

/// The SPIR-V of the entry point at `index`. If it has overrides, the text is read again with
/// constants in their place.
fn kernel(
    whole: &Module,
    info: &ModuleInfo,
    index: usize,
    values: &Values,
    [written, parsed]: [&Parsed<'_>; 2],
) -> Result<Vec<u32>> {
    let buffers = whole.global_variables.iter().filter(|(_, v)| v.space != AddressSpace::Handle);
    let places: HashSet<_> = buffers.filter_map(|(_, buffer)| buffer.binding).collect();
    let keeps_arguments = whole.entry_points.len() == 1 || places.len() <= MAX_BINDINGS;
    let trim = |whole: &Module, info: &ModuleInfo, index: usize, parsed: &Parsed<'_>| {
        let mut module = whole.clone();
        module.entry_points = vec![whole.entry_points[index].clone()];
        lower::trim(&mut module, info.get_entry_point(index), keeps_arguments, parsed)
            .map(|()| module)
    };
    let write = |module: &Module, parsed: &Parsed<'_>| {
        let info = lower::validate(module, parsed)?;
        let mut program = lower::write(module, &info, parsed)?;
        rounding::round_before_packing(&mut program);
        plain::inline_remainders(&mut program);
        plain::straighten_loops(&mut program);
        Ok(program.module.assemble())
    };

    let module = trim(whole, info, index, parsed)?;
    if module.overrides.is_empty() {
        return write(&module, parsed);
    }
    specialize::check_values(&module, values, parsed)?;
    let specialized = specialize::rewrite(&written.file.text, whole, &module, values);
    let locate = |offset| (written.locate)(specialized.origin(offset));
    let written = Parsed { file: &File::new("", specialized.text().as_bytes()), locate: &locate };
    read(&written, |whole, info, parsed| Ok(write(&trim(whole, info, 0, parsed)?, parsed)))
        .map_err(|mut error| {
            error.message.insert_str(0, "the overrides have values that do not work: ");
            error
        })?
}
