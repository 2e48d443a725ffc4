//! Specialization constants and the threadgroup size, which become plain constants. naga takes
//! neither as the length of an array.

use std::collections::HashMap;

use mtlc_support::Result;
use naga::{Scalar, ScalarKind};

use super::{
    MAIN,
    builtins::PREFIX,
    declarations::Declaration,
    tokens::{Token, integer, spell},
};
use crate::{Settings, overrides};

const AXES: [&str; 3] = ["local_size_x", "local_size_y", "local_size_z"];

/// How the names start whose values depend on the size.
const GROUP_NAMES: [&str; 5] =
    ["gl_LocalInvocation", "gl_WorkGroup", "gl_NumWorkGroups", "gl_NumSubgroups", "gl_SubgroupID"];

/// What the shader says about the threadgroup's size along one axis.
#[derive(Default)]
struct Side {
    value: Option<String>,
    id: Option<u32>,
}

/// The index of a declaration, and one of its tokens.
type Place = (usize, Token);

/// Adds the keys of the specializations that it uses to `found`.
pub(super) fn apply(
    declarations: &mut Vec<Declaration>,
    settings: &Settings<'_>,
    found: &mut Vec<String>,
) -> Result {
    let (sides, place) = take_sides(declarations)?;
    let forced = settings.threadgroup_size_of(MAIN);
    let forced_by_id = |id| Some(forced?[sides.iter().position(|side| side.id == Some(id))?]);

    // For each id, its constant's value and whether a flag gave that.
    let mut values = HashMap::new();
    for declaration in declarations.iter_mut() {
        let Some(id) = take_id(declaration, "constant_id")? else { continue };
        let [ty, name, _, default @ .., end] = &declaration.rest[..] else { continue };
        let given = settings.value_of(Some(&name.text), Some(id), found).map(str::to_owned);
        let given = forced_by_id(id).map(|side| side.to_string()).or(given);
        let value = given.as_ref().map(|text| literal(ty, name, text)).transpose()?;
        values.insert(id, (value.clone().unwrap_or_else(|| spell(default)), given.is_some()));
        if let Some(value) = value {
            let tail = [name.with(value), end.clone()];
            declaration.rest.splice(3.., tail);
        }
    }

    let anchor = place.as_ref().map_or(Token { text: String::new(), place: None }, |p| p.1.clone());
    let (mut size, mut has_id, mut has_value) = (Vec::new(), false, false);
    for (axis, Side { value, id }) in sides.into_iter().enumerate() {
        let given = settings.value_of(None, id, found);
        let given = given.map(|text| literal(&anchor.with("uint"), &anchor.with(AXES[axis]), text));
        let constant = id.and_then(|id| values.get(&id));
        let is_open = id.is_some() || place.is_none();
        let choices = [
            forced.map(|size| size[axis].to_string()),
            constant.filter(|constant| constant.1).map(|constant| constant.0.clone()),
            given.transpose()?,
            value,
            constant.map(|constant| constant.0.clone()),
            settings.default_threadgroup_size.filter(|_| is_open).map(|s| s[axis].to_string()),
        ];
        let chosen = choices.into_iter().flatten().next();
        has_id |= id.is_some();
        has_value |= id.is_some() && chosen.is_some();
        size.push(chosen.unwrap_or_else(|| "1".to_owned()));
    }
    if has_id && !has_value {
        check_independent(declarations, &anchor)?;
    }
    declare_size(declarations, place.map_or(0, |place| place.0), &anchor, &size);
    Ok(())
}

/// Refuses a shader that leaves its size to the host, was given none, and could tell.
fn check_independent(declarations: &[Declaration], size: &Token) -> Result {
    let tokens = declarations.iter().flat_map(|declaration| &declaration.rest);
    let mut names = tokens.map(|token| token.text.trim_start_matches(PREFIX));
    let tells = |name: &str| name == "barrier" || GROUP_NAMES.iter().any(|it| name.starts_with(it));
    if !names.any(tells) {
        return Ok(());
    }
    Err(size
        .error("the shader depends on the size of its workgroup, which has an id but no value")
        .help("pass --threadgroup-size X,Y,Z or --spec ID=V, or declare `local_size_x` too"))
}

/// Removes the `local_size` entries. Also gives the last declaration that had any.
fn take_sides(declarations: &mut [Declaration]) -> Result<([Side; 3], Option<Place>)> {
    let (mut sides, mut place) = (<[Side; 3]>::default(), None);
    for (index, declaration) in declarations.iter_mut().enumerate() {
        let Some((first, _)) = declaration.layout.first().filter(|_| declaration.has("in")) else {
            continue;
        };
        let (first, count) = (first.clone(), declaration.layout.len());
        for (side, axis) in sides.iter_mut().zip(AXES) {
            side.value =
                declaration.take(axis).map(|(_, value)| spell(&value)).or(side.value.take());
            side.id = take_id(declaration, &format!("{axis}_id"))?.or(side.id);
        }
        if declaration.layout.len() < count {
            place = Some((index, first));
        }
        if declaration.layout.is_empty() && declaration.is_bare() {
            *declaration = Declaration::default();
        }
    }
    Ok((sides, place))
}

fn take_id(declaration: &mut Declaration, name: &str) -> Result<Option<u32>> {
    let id = declaration.take(name).map(|(key, value)| {
        integer(&value).ok_or_else(|| key.error(format!("`{name}` is not a plain number")))
    });
    id.transpose()
}

/// States the size at `index`, for naga and as the constant `gl_WorkGroupSize`.
fn declare_size(
    declarations: &mut Vec<Declaration>,
    index: usize,
    anchor: &Token,
    size: &[String],
) {
    let name = format!("{PREFIX}gl_WorkGroupSize");
    for declaration in declarations.iter_mut() {
        let uses = declaration.rest.iter_mut().filter(|token| **token == "gl_WorkGroupSize");
        uses.for_each(|token| token.text.clone_from(&name));
    }
    let entries: Vec<_> = AXES.iter().zip(size).map(|(axis, n)| format!("{axis} = {n}")).collect();
    let (entries, sides) = (entries.join(", "), size.join(", "));
    let text = format!("layout({entries}) in; const uvec3 {name} = uvec3({sides})");
    declarations.insert(
        index,
        Declaration { rest: vec![anchor.with(text), anchor.with(";")], ..<_>::default() },
    );
}

/// GLSL for the value that `text` gives the constant `name`.
fn literal(ty: &Token, name: &Token, text: &str) -> Result<String> {
    let scalar = match ty.text.as_str() {
        "bool" => Scalar::BOOL,
        "int" | "int32_t" => Scalar::I32,
        "uint" | "uint32_t" => Scalar::U32,
        "float" | "float32_t" => Scalar::F32,
        other => return Err(ty.error(format!("unsupported specialization constant of `{other}`"))),
    };
    let value = overrides::parse(&name.text, scalar, text, name.position())
        .map_err(|error| error.help("--spec takes NAME=VALUE or ID=VALUE"))?;
    Ok(match scalar.kind {
        ScalarKind::Bool => (value != 0.0).to_string(),
        ScalarKind::Uint => format!("{value}u"),
        ScalarKind::Sint => (value as i32).cast_unsigned().to_string(),
        _ => format!("{:?}", value as f32),
    })
}
