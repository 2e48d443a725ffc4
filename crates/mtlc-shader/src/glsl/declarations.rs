//! Global declarations, and the qualifiers that naga does not know.

use std::collections::HashMap;

use mtlc_support::Result;
use naga::MemoryDecorations;

use super::{
    layout::{Block, Packing},
    tokens::{Token, integer, partner, split_at},
};
use crate::lower;

const STORAGE: [&str; 6] = ["buffer", "uniform", "shared", "const", "in", "out"];
const MEMORY: [&str; 5] = ["readonly", "writeonly", "restrict", "coherent", "volatile"];
const PRECISIONS: [&str; 3] = ["highp", "mediump", "lowp"];

/// A global declaration or a function.
#[derive(Default)]
pub(super) struct Declaration {
    /// The entries of all its `layout`s: a name, and the value if there is one.
    pub(super) layout: Vec<(Token, Vec<Token>)>,
    /// The other qualifiers.
    pub(super) qualifiers: Vec<Token>,
    pub(super) rest: Vec<Token>,
}

impl Declaration {
    fn new(mut tokens: &[Token]) -> Self {
        let mut declaration = Self::default();
        while let Some(first) = tokens.first() {
            let mut length = 1;
            if let Some(end) = partner(tokens, 1).filter(|_| *first == "layout") {
                let entries = split_at(&tokens[2..end], ",").into_iter();
                declaration.layout.extend(
                    entries.map(|entry| {
                        (entry[0].clone(), entry.get(2..).unwrap_or_default().to_vec())
                    }),
                );
                length = end + 1;
            } else if first.is_any(&STORAGE) || first.is_any(&MEMORY) || first.is_any(&PRECISIONS) {
                declaration.qualifiers.push(first.clone());
            } else {
                break;
            }
            tokens = &tokens[length..];
        }
        Self { rest: tokens.to_vec(), ..declaration }
    }

    pub(super) fn has(&self, qualifier: &str) -> bool {
        self.qualifiers.iter().any(|token| *token == qualifier)
    }

    /// Removes the layout entries called `name`, and gives the last.
    pub(super) fn take(&mut self, name: &str) -> Option<(Token, Vec<Token>)> {
        self.layout.extract_if(.., |(key, _)| *key == name).last()
    }

    /// Whether it has qualifiers and nothing else.
    pub(super) fn is_bare(&self) -> bool {
        matches!(&self.rest[..], [end] if *end == ";")
    }

    /// Whether it is a resource as only OpenGL allows: outside a block, or with no binding.
    pub(super) fn needs_opengl(&self) -> bool {
        let is_bound = self.layout.iter().any(|(key, _)| key.is_any(&["binding", "push_constant"]));
        self.is_resource() && !self.is_bare() && !(self.is_block() && is_bound)
    }

    fn is_resource(&self) -> bool {
        self.has("uniform") || self.has("buffer")
    }

    fn is_block(&self) -> bool {
        self.rest.get(1).is_some_and(|token| *token == "{")
    }

    fn into_tokens(self) -> Vec<Token> {
        let mut tokens = Vec::new();
        for (key, value) in self.layout {
            let [layout, open, equals, close] =
                ["layout", "(", "=", ")"].map(|text| key.with(text));
            tokens.extend([layout, open, key]);
            tokens.extend((!value.is_empty()).then_some(equals).into_iter().chain(value));
            tokens.push(close);
        }
        tokens.into_iter().chain(self.qualifiers).chain(self.rest).collect()
    }
}

pub(super) fn split(tokens: Vec<Token>) -> Vec<Declaration> {
    let (mut declarations, mut start, mut index) = (Vec::new(), 0, 0);
    while index < tokens.len() {
        let is_body = tokens[index] == "{" && index > 0 && tokens[index - 1] == ")";
        if tokens[index].nesting() > 0 {
            index = partner(&tokens, index).unwrap_or(tokens.len() - 1);
        }
        index += 1;
        if is_body || tokens[index - 1] == ";" || index == tokens.len() {
            declarations.push(Declaration::new(&tokens[start..index]));
            start = index;
        }
    }
    declarations
}

pub(super) fn join(declarations: Vec<Declaration>) -> Vec<Token> {
    declarations.into_iter().flat_map(Declaration::into_tokens).collect()
}

/// Removes the hints and the layouts of blocks, and returns the latter by the blocks' names.
pub(super) fn simplify(
    declarations: &mut [Declaration],
    is_strict: bool,
) -> Result<HashMap<String, Block>> {
    let mut blocks = HashMap::new();
    let (mut uniform_default, mut buffer_default) = (Packing::Std140, Packing::Std430);
    for declaration in declarations {
        if declaration.is_resource() {
            let is_uniform = declaration.has("uniform");
            let default = if is_uniform { &mut uniform_default } else { &mut buffer_default };
            let packing = take_packing(declaration)?;
            if declaration.is_bare() {
                *default = packing.unwrap_or(*default);
                *declaration = Declaration::default();
                continue;
            }
            check_resource(declaration)?;
            let is_pushed = declaration.layout.iter().any(|(key, _)| *key == "push_constant");
            let packing = packing.unwrap_or(if is_pushed { Packing::Std430 } else { *default });
            let block = simplify_block(declaration, packing)?;
            blocks.insert(block.name.text.clone(), block);
        } else if let Some(stage) = declaration.qualifiers.iter().find(|q| q.is_any(&["in", "out"]))
            && !declaration.is_bare()
        {
            return Err(stage
                .error("a compute shader has no `in` or `out` variables")
                .help("mtlc compiles compute shaders only"));
        } else if declaration.rest.first().is_some_and(|first| *first == "precision") {
            declaration.rest.clear();
        }
        // Strict math is `precise` throughout, and threadgroup memory is always coherent.
        let is_hint = |token: &Token| {
            token.is_any(&PRECISIONS)
                || token.is_any(&MEMORY[1..])
                || is_strict && *token == "precise"
        };
        declaration.qualifiers.retain(|token| !is_hint(token));
        declaration.rest.retain(|token| !is_hint(token));
        remove_attributes(&mut declaration.rest);
    }
    Ok(blocks)
}

fn take_packing(declaration: &mut Declaration) -> Result<Option<Packing>> {
    if let Some((key, _)) = declaration.take("row_major") {
        return Err(key.error("unsupported `row_major`"));
    }
    declaration.take("column_major");
    let packings =
        [("std140", Packing::Std140), ("std430", Packing::Std430), ("scalar", Packing::Scalar)];
    Ok(packings.into_iter().find_map(|(name, packing)| declaration.take(name).map(|_| packing)))
}

fn check_resource(declaration: &Declaration) -> Result {
    let Some(first) = declaration.rest.first().filter(|_| declaration.needs_opengl()) else {
        return Ok(());
    };
    let kind = first.text.trim_start_matches(['i', 'u']);
    Err(if declaration.is_block() {
        first.error(format!("the block `{}` has no `layout(binding = N)`", first.text))
    } else if ["mage", "sampler", "texture"].iter().any(|word| kind.starts_with(word)) {
        lower::texture(first.position())
    } else {
        first.error("unsupported uniform outside a block")
    })
}

fn simplify_block(declaration: &mut Declaration, packing: Packing) -> Result<Block> {
    let rest = &declaration.rest;
    let (Some(name), Some(end)) = (rest.first(), partner(rest, 1)) else {
        return Err(declaration.qualifiers[0].error("the block has no end"));
    };
    let words = declaration.qualifiers.iter().chain(rest);
    let memory = words.filter(|_| declaration.has("buffer")).map(|word| match &*word.text {
        "coherent" => MemoryDecorations::COHERENT,
        "volatile" => MemoryDecorations::VOLATILE,
        _ => MemoryDecorations::empty(),
    });
    let memory = memory.collect();
    let mut block = Block { name: name.clone(), packing, offsets: HashMap::new(), memory };
    let mut tokens = rest[..2].to_vec();
    for member in rest[2..end].split_inclusive(|token| *token == ";") {
        let mut member = Declaration::new(member);
        take_packing(&mut member)?;
        if let Some((key, value)) = member.take("offset") {
            let offset = integer(&value).ok_or_else(|| key.error("the offset is not a number"))?;
            let mut words = member.rest.iter().filter(|token| token.is_word());
            block.offsets.extend(words.nth(1).map(|name| (name.text.clone(), offset)));
        }
        member.qualifiers.retain(|token| !token.is_any(&MEMORY));
        tokens.extend(member.into_tokens());
    }
    tokens.extend_from_slice(&rest[end..]);
    // naga must not refuse what the real layout allows. `layout::apply` puts that in.
    declaration.layout.push((name.with("std430"), Vec::new()));
    declaration.rest = tokens;
    Ok(block)
}

/// Removes `[[unroll]]` and its kin.
fn remove_attributes(tokens: &mut Vec<Token>) {
    while let Some(start) = tokens.windows(2).position(|pair| pair[0] == "[" && pair[1] == "[")
        && let Some(end) = partner(tokens, start)
    {
        tokens.drain(start..=end);
    }
}
