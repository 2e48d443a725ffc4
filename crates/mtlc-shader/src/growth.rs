//! Refuses types, constants and macros that nest too deeply, or multiply as they nest, before naga
//! or glslang writes them out.

use std::collections::{HashMap, HashSet};

use mtlc_support::{Diagnostic, DiagnosticKind, Result};

use super::{nesting::code, text::Parsed};

const MAX_DEPTH: usize = 255;
/// Of the declarations that one names, at any depth.
const MAX_USES: usize = 1_000_000;

/// A struct, an alias, a macro, or a WGSL constant that is an array, a struct or another constant.
struct Declaration<'a> {
    name: &'a str,
    offset: usize,
    /// The words in it that may name others.
    uses: Vec<&'a str>,
}

#[derive(Clone, Copy, Default)]
struct Extent {
    depth: usize,
    uses: usize,
}

struct Graph<'a> {
    declarations: Vec<Declaration<'a>>,
    by_name: HashMap<&'a str, Vec<usize>>,
    extents: Vec<Option<Extent>>,
}

pub(super) fn check(parsed: &Parsed<'_>) -> Result {
    let declarations = declarations(&parsed.file.text);
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for (index, declaration) in declarations.iter().enumerate() {
        by_name.entry(declaration.name).or_default().push(index);
    }
    let mut graph = Graph { extents: vec![None; declarations.len()], declarations, by_name };
    for index in 0..graph.declarations.len() {
        if graph.extent(index, 1).is_none() {
            let Declaration { name, offset, .. } = graph.declarations[index];
            let message = format!(
                "`{name}` is too complex: types, constants and macros may nest {MAX_DEPTH} deep, \
                 and one may expand to {MAX_USES} others"
            );
            return Err(Diagnostic::new(DiagnosticKind::Limit, (parsed.locate)(offset), message)
                .help("use flat arrays, and pass large tables in buffers"));
        }
    }
    Ok(())
}

impl Graph<'_> {
    /// Of the declaration at `index`, on the `level`th level of another; `None` past a limit.
    fn extent(&mut self, index: usize, level: usize) -> Option<Extent> {
        if self.extents[index].is_some() || level > MAX_DEPTH {
            return self.extents[index];
        }
        // This ends a cycle, which naga refuses.
        self.extents[index] = Some(Extent::default());
        let mut extent = Extent { depth: 1, uses: 0 };
        for name in std::mem::take(&mut self.declarations[index].uses) {
            let Some(namesakes) = self.by_name.get(name) else { continue };
            // The latest before this one. In WGSL it may also follow.
            let nearest = namesakes.partition_point(|&other| other < index).saturating_sub(1);
            let inner = self.extent(namesakes[nearest], level + 1)?;
            extent.depth = extent.depth.max(inner.depth + 1);
            extent.uses += inner.uses + 1;
        }
        self.extents[index] = Some(extent);
        (extent.depth <= MAX_DEPTH && extent.uses <= MAX_USES).then_some(extent)
    }
}

fn declarations(text: &str) -> Vec<Declaration<'_>> {
    let (offsets, words): (Vec<_>, Vec<_>) = code(text).unzip();
    let structs: HashSet<_> =
        words.windows(2).filter(|it| it[0] == "struct").map(|it| it[1]).collect();
    let mut found = Vec::new();
    let mut at = 0;
    while let [keyword, name, rest @ ..] = &words[at..] {
        let until = |end| rest.iter().position(|&word| word == end).unwrap_or(rest.len());
        let length = match (*keyword, rest.first()) {
            ("struct", Some(&"{")) => until("}"),
            ("alias" | "const", Some(&("=" | ":"))) => until(";"),
            ("define", _) if at > 0 && words[at - 1] == "#" => {
                let ends = |&index: &usize| {
                    let gap = &text[offsets[index - 1]..offsets[index]];
                    gap.contains('\n') && !gap.starts_with('\\')
                };
                (at + 2..words.len()).find(ends).unwrap_or(words.len()) - (at + 2)
            }
            _ => {
                at += 1;
                continue;
            }
        };
        let body = &rest[..length];
        let uses = match *keyword {
            "struct" => member_types(body),
            "alias" | "define" => body.to_vec(),
            _ => parts_of_constant(body, &structs),
        };
        found.push(Declaration { name, offset: offsets[at + 1], uses });
        at += 2 + body.len();
    }
    found
}

fn member_types<'a>(body: &[&'a str]) -> Vec<&'a str> {
    let mut types = Vec::new();
    if body.contains(&":") {
        // WGSL has a colon after each member's name.
        let pairs = body.iter().zip(body.iter().skip(1).chain([&""]));
        types.extend(pairs.filter(|(_, next)| **next != ":").map(|(word, _)| word));
    } else {
        // In GLSL one type serves a list of names.
        for members in body[1..].split(|&word| word == ";").filter(|it| !it.is_empty()) {
            types.extend(members.split(|&word| word == ",").map(|_| members[0]));
        }
    }
    types
}

/// The constants that it holds whole. There are none if it is computed.
fn parts_of_constant<'a>(body: &[&'a str], structs: &HashSet<&str>) -> Vec<&'a str> {
    match body.splitn(2, |&word| word == "=").nth(1).unwrap_or_default() {
        [other] => vec![other],
        value @ [first, ..] if *first == "array" || structs.contains(first) => {
            let is_whole = |it: &&[&str]| matches!(it, ["(" | ",", _, "," | ")"]);
            value.windows(3).filter(is_whole).map(|it| it[1]).collect()
        }
        _ => Vec::new(),
    }
}
