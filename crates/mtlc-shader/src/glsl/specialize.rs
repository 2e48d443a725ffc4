//! Gives specialization constants and the threadgroup size the values that flags ask for.

use std::collections::HashMap;

use mtlc_spirv::program::{Kind, Numeric, Program, id};
use mtlc_support::{Diagnostic, DiagnosticKind, Result};
use naga::{Scalar, ScalarKind};
use rspirv::spirv::{Decoration, Word};

use super::{MAIN, preprocess::Expanded};
use crate::{
    Settings,
    import::{specialize, threadgroup},
    nesting::code,
    overrides,
};

const AXES: [&str; 3] = ["local_size_x", "local_size_y", "local_size_z"];

/// How the names start whose values depend on the size.
const GROUP_NAMES: [&str; 5] =
    ["gl_LocalInvocation", "gl_WorkGroup", "gl_NumWorkGroups", "gl_NumSubgroups", "gl_SubgroupID"];

/// A `local_size_x = ...` or `local_size_x_id = ...` in a `layout`.
struct Entry {
    axis: usize,
    is_id: bool,
    offset: usize,
    /// The offset after the `=`.
    value: usize,
}

fn size_entries(text: &str) -> Vec<Entry> {
    let words: Vec<_> = code(text).collect();
    let (mut entries, mut depth) = (Vec::new(), 0);
    for words in words.windows(2) {
        match *words {
            [(_, "layout"), (_, "(")] => depth = 1,
            [_, (_, "(")] if depth > 0 => depth += 1,
            [_, (_, ")")] if depth > 0 => depth -= 1,
            [(offset, name), (equals, "=")] if depth == 1 => {
                let name = name.to_ascii_lowercase();
                let (is_id, name) = (name.ends_with("_id"), name.trim_end_matches("_id"));
                let axis = AXES.iter().position(|&axis| axis == name);
                entries.extend(axis.map(|axis| Entry { axis, is_id, offset, value: equals + 1 }));
            }
            _ => {}
        }
    }
    entries
}

/// If a flag gives the size, puts it in the text, since glslang folds `gl_WorkGroupSize` wherever it
/// is a plain number. The result goes before the text.
pub(super) fn write_size(text: &mut String, settings: &Settings<'_>) -> String {
    let entries = size_entries(text);
    let default = settings.default_threadgroup_size.filter(|_| entries.is_empty());
    let Some(size) = settings.threadgroup_size_of(MAIN).or(default) else { return String::new() };
    for entry in entries.iter().rev().filter(|entry| !entry.is_id) {
        text.insert_str(entry.value, &format!("true ? {} :", size[entry.axis]));
    }
    let sides: Vec<_> = AXES.iter().zip(size).map(|(axis, n)| format!("{axis} = {n}")).collect();
    format!("layout({}) in;\n", sides.join(", "))
}

/// `a.length()` is an `int`, but glslang gives it the type of the specialization constant that sizes
/// `a`. So it becomes `int(a.length())`.
pub(super) fn make_lengths_signed(text: &mut String) {
    if !text.contains("_id") {
        return;
    }
    let (offsets, words): (Vec<_>, Vec<_>) = code(text).unzip();
    let mut insertions = Vec::new();
    for (dot, call) in words.windows(4).enumerate() {
        // Back over members and indices. In a rarer operand, such as a call, nothing is changed.
        let mut depth = 0;
        let is_start = |&at: &usize| {
            depth += i32::from(words[at] == "]") - i32::from(words[at] == "[");
            depth == 0 && !matches!(words[at], "[" | ".") && words[at - 1] != "."
        };
        if call == [".", "length", "(", ")"]
            && let Some(start) = (1..dot).rev().find(is_start).filter(|&at| words[at] != ")")
        {
            insertions.extend([(offsets[start], "int("), (offsets[dot + 3], ")")]);
        }
    }
    insertions.sort_unstable();
    insertions.into_iter().rev().for_each(|(offset, new)| text.insert_str(offset, new));
}

/// Sets the defaults of the constants. Adds the keys of the specializations that it uses to `found`.
pub(super) fn apply(
    program: &mut Program,
    expanded: &Expanded,
    settings: &Settings<'_>,
    found: &mut Vec<String>,
) -> Result {
    let id_of = |constant: Word| program.number(constant, Decoration::SpecId);
    let globals = program.module.types_global_values.iter().filter_map(|global| global.result_id);
    // Those that `local_size_x_id` makes have no name. They may share an id with one that has.
    let constants: Vec<_> = globals
        .filter_map(|it| Some((it, id_of(it)?, program.name(it).map(str::to_owned))))
        .collect();
    let entry_point = id(&program.module.entry_points[0], 1);
    let sides = threadgroup::size_constants(program, entry_point);
    let ids: Vec<Option<u32>> = sides.iter().map(|&side| id_of(side)).collect();
    let forced = settings.threadgroup_size_of(MAIN);

    // For each id, the value of its named constant, and whether a flag gave that.
    let mut values = HashMap::new();
    for (constant, id, name) in &constants {
        let (Some(name), Some(ty)) = (name, program.numeric_of(*constant)) else { continue };
        let side = forced.zip(ids.iter().position(|side| *side == Some(*id)));
        let given = settings.value_of(Some(name), Some(*id), found).map(str::to_owned);
        let given = side.map(|(size, axis)| size[axis].to_string()).or(given);
        if let Some(text) = &given {
            specialize::set_bits(program, *constant, parse(expanded, name, ty, text)?);
        }
        values.extend(program.bits(*constant).map(|bits| (*id, (bits, given.is_some()))));
    }

    let entries = size_entries(&expanded.text.text);
    let mut has_value = false;
    for (axis, id) in ids.iter().enumerate().filter_map(|(axis, id)| Some((axis, (*id)?))) {
        let name = format!("{}_id", AXES[axis]);
        let given = settings.value_of(None, Some(id), found);
        let is_written = entries.iter().any(|entry| entry.axis == axis && !entry.is_id);
        let named = values.get(&id);
        let choices = [
            forced.map(|size| size[axis].into()),
            named.filter(|(_, is_given)| *is_given).map(|(bits, _)| *bits),
            given.map(|text| parse(expanded, &name, Numeric::U32, text)).transpose()?,
            program.bits(sides[axis]).filter(|_| is_written),
            named.map(|(bits, _)| *bits),
            settings.default_threadgroup_size.map(|size| size[axis].into()),
        ];
        let Some(side) = choices.into_iter().flatten().next() else { continue };
        has_value = true;
        for (constant, ..) in constants.iter().filter(|it| it.1 == id && it.2.is_none()) {
            specialize::set_bits(program, *constant, side);
        }
    }
    match entries.iter().find(|entry| entry.is_id) {
        Some(entry) if !has_value => check_independent(expanded, entry),
        _ => Ok(()),
    }
}

/// Refuses a shader that leaves its size to the host, was given none, and could tell.
fn check_independent(expanded: &Expanded, size: &Entry) -> Result {
    let tells = |name: &str| name == "barrier" || GROUP_NAMES.iter().any(|it| name.starts_with(it));
    if !code(&expanded.text.text).any(|(_, word)| tells(word)) {
        return Ok(());
    }
    let message = "the shader depends on the size of its workgroup, which has an id but no value";
    Err(Diagnostic::new(DiagnosticKind::Invalid, expanded.locate(size.offset), message)
        .help("pass --threadgroup-size X,Y,Z or --spec ID=V, or declare `local_size_x` too"))
}

/// The bits of the value that `text` gives the constant `name`.
fn parse(expanded: &Expanded, name: &str, ty: Numeric, text: &str) -> Result<u64> {
    let kind = match ty.kind {
        Kind::Bool => ScalarKind::Bool,
        Kind::Signed => ScalarKind::Sint,
        Kind::Unsigned => ScalarKind::Uint,
        Kind::Float => ScalarKind::Float,
    };
    let position = expanded.find(&[name, "="]);
    // Unlike SPIR-V's, GLSL's integers have a sign, which the value must fit.
    overrides::parse(
        name,
        Scalar { kind, width: ty.width.div_ceil(8) as u8 },
        text,
        position.clone(),
    )?;
    specialize::parse(ty, text).ok_or_else(|| {
        let message = format!("unsupported double `{name}`: Metal has no double precision");
        Diagnostic::new(DiagnosticKind::Unsupported, position, message)
    })
}
