//! What kind of thing each parameter of a kernel is.

use mtlc_format::element::ElementType;
use mtlc_support::Result;

use super::{
    builtins::{self, Builtin},
    probe::Fact,
    types::Type,
};
use crate::{
    program::{exports::Export, items::Items, parameters::Parameter, writes},
    text::source::ADDRESS_SPACES,
};

/// One parameter.
pub struct Input {
    pub written: Parameter,
    pub name: String,
    pub fact: Fact,
    /// Its address space, or nothing.
    pub space: &'static str,
    /// Whether the body mentions it.
    pub is_used: bool,
    /// Whether the kernel cannot write what it leads to.
    pub is_immutable: bool,
    pub role: Role,
}

#[derive(Clone, Copy)]
pub enum Role {
    Builtin(&'static Builtin),
    Threadgroup,
    /// A function constant leaves it out.
    Absent,
    Buffer,
    /// A struct with pointers, each of whose parts is a slot.
    ArgumentBuffer,
}

/// Reads the parameter at the position `at`.
pub fn input(
    items: &Items,
    export: &Export,
    at: usize,
    written: Parameter,
    fact: Fact,
) -> Result<Input> {
    let (source, tokens) = (items.source, &items.source.tokens);
    let name = written.name.map_or_else(|| format!("spvUnnamed{at}"), |at| tokens.text(at).into());
    let is_used = export.definition.body.clone().any(|at| {
        tokens.text(at) == name
            && !(tokens.before(at) == ")"
                && tokens.before(at - 1) == "void"
                && tokens.text(at + 1) == ";")
    });
    let mut attributes = tokens.attributes(written.range.clone());
    let builtin = attributes.find_map(|at| builtins::find(tokens.text(at)));
    let space = address_space(items, export, &written);
    let error = |message: String| Err(source.error(written.anchor(), message));
    let role = match (builtin, &fact.ty) {
        (
            Some(builtin),
            Type::Number {
                element: ElementType::I16 | ElementType::I32,
                unsigned: true,
                lanes,
                ..
            },
        ) if !fact.is_pointer && lanes.unwrap_or(1) <= if builtin.is_vector { 3 } else { 1 } => {
            Role::Builtin(builtin)
        }
        (Some(Builtin { name: attribute, is_vector, .. }), _) => {
            let vectors = if *is_vector { ", or a vector of two or three" } else { "" };
            return error(format!(
                "[[{attribute}]] needs `{name}` to be a `uint` or a `ushort`{vectors}"
            ));
        }
        _ if !fact.is_pointer && !fact.is_reference => {
            return error(format!("`{name}` is neither a buffer nor a built-in of kernels")).map_err(|error| {
                error.help("declare it as `constant T&`, or give it an attribute such as [[thread_position_in_grid]]")
            });
        }
        _ if matches!(space, "" | "thread") => {
            return error(format!(
                "`{name}` must point to `device`, `constant` or `threadgroup` memory"
            ));
        }
        _ if !fact.is_present => Role::Absent,
        _ if space == "threadgroup" => Role::Threadgroup,
        (_, Type::Pointer(_)) => {
            let message =
                format!("`{name}` points to pointers, and mtlc cannot know how many to bind");
            return Err(source
                .unsupported(written.anchor(), message)
                .help("put an array of them in a struct"));
        }
        (_, ty) if ty.has_pointers() => Role::ArgumentBuffer,
        _ => Role::Buffer,
    };
    let is_written = || writes::assigns_through(tokens, export.definition.body.clone(), &name);
    let is_immutable = space == "constant" || (fact.is_const && !is_written());
    Ok(Input { written, name, fact, space, is_used, is_immutable, role })
}

/// That which the parameter spells, or else the first in the aliases and template arguments that it
/// names. clang cannot say: the CPU device's headers erase address spaces.
fn address_space(items: &Items, export: &Export, parameter: &Parameter) -> &'static str {
    const MAX_TOKENS: usize = 1000;
    let (source, tokens) = (items.source, &items.source.tokens);
    let mut open = Vec::from_iter(tokens.outermost(parameter.range.clone()));
    open.extend(&parameter.ty);
    let mut next = 0;
    while let Some(&index) = open.get(next).filter(|_| next < MAX_TOKENS) {
        let word = tokens.text(index);
        if let Some(space) = ADDRESS_SPACES.iter().find(|space| **space == word) {
            return space;
        }
        if let Some(instance) = &export.instance {
            let parts = tokens.split_commas(instance.parameters.clone()).into_iter();
            let names =
                parts.map(|part| Parameter::new(source, part).name.map(|at| tokens.text(at)));
            let given = names.zip(&instance.arguments).filter(|(name, _)| *name == Some(word));
            open.extend(given.flat_map(|(_, argument)| argument));
        }
        let aliases = items.named(word).map(|item| item.range.clone());
        open.extend(
            aliases.filter(|it| tokens.find(it.clone(), &["typedef", "using"]).is_some()).flatten(),
        );
        next += 1;
    }
    ""
}
