//! Gives the same parameters to overloads that MSL tells apart by their address spaces, but C++
//! would by something else: the type of a number, or a `const`. `overloads` then merges them.

use std::{collections::HashMap, ops::Range};

use mtlc_msl_syntax::Tokens;

use super::{
    declaration::{Declaration, Space, declarations},
    overloads::changed,
};
use crate::source::edits::on_one_line;

const REALS: [&str; 3] = ["float", "half", "bfloat"];
const INTEGERS: &str = "bool char uchar short ushort int uint long ulong signed unsigned size_t \
                        int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t";

type Change = (Range<usize>, String);

/// The source with the same lines, unless it has no such overloads.
pub fn align(tokens: &Tokens) -> Option<String> {
    let mut families = HashMap::<_, Vec<_>>::new();
    for (scope, declaration) in declarations(tokens) {
        let key = declaration.signature.key.iter().map(|part| match is_number(part) {
            true => "number".to_owned(),
            false => part.replace("const ", ""),
        });
        families.entry((scope, Vec::from_iter(key))).or_default().push(declaration);
    }
    let families = families.values().filter(|family| is_chosen_by_spaces(family));
    let changes = Vec::from_iter(families.filter_map(|it| align_family(tokens, it)).flatten());
    (!changes.is_empty()).then(|| changed(tokens, changes))
}

fn is_number(ty: &str) -> bool {
    let is_known = |word| REALS.contains(&word) || INTEGERS.split(' ').any(|it| it == word);
    !ty.is_empty() && ty.split_whitespace().all(is_known)
}

/// Whether these are plain definitions with one type of result, and no two have the same spaces.
fn is_chosen_by_spaces(family: &[Declaration]) -> bool {
    let spaces = |it: &Declaration| {
        Vec::from_iter(it.signature.pointers.iter().map(|it| Space::named(it.0)))
    };
    family.len() > 1
        && !family[0].signature.key[0].contains("::")
        && family.iter().enumerate().all(|(index, own)| {
            own.body.is_some()
                && own.signature.result == family[0].signature.result
                && family[..index].iter().all(|other| spaces(other) != spaces(own))
        })
}

/// Numbers get a type that holds them all. An overload with a `const` that another lacks gets a
/// copy without it.
fn align_family(tokens: &Tokens, family: &[Declaration]) -> Option<Vec<Change>> {
    let bodies_differ = family.iter().any(|it| it.meaning != family[0].meaning);
    let mut changes = Vec::new();
    for own in family {
        let (mut widened, mut loosened) = (Vec::new(), Vec::new());
        for (index, parameter) in own.signature.parameters.iter().enumerate() {
            let mut types = family.iter().map(|it| it.signature.parameters[index].key.as_str());
            if types.clone().all(|ty| ty == parameter.key) {
                continue;
            }
            let name = parameter.name.filter(|name| name + 1 == parameter.range.end)?;
            let words = (parameter.range.start..name).map(|at| tokens.text(at));
            if is_number(&parameter.key) {
                let is_real = types.any(|ty| REALS.contains(&ty.trim()));
                let wide = if is_real { "__mtlc::wide_real" } else { "long" };
                widened.push((parameter.range.clone(), wide.to_owned()));
            } else if bodies_differ
                && parameter.key.contains("const ")
                && !words.clone().any(|word| word == "constant")
            {
                let words = Vec::from_iter(words.filter(|&word| word != "const"));
                loosened.push((parameter.range.clone(), words.join(" ")));
            }
        }
        let body = own.body.clone()?;
        if !widened.is_empty() {
            let bytes = tokens.code[own.range.start].offset..tokens.code[body.start].end();
            let lines = tokens.source[bytes.clone()].matches('\n').count();
            changes.push((bytes, opening(tokens, own, &widened) + &"\n".repeat(lines)));
        }
        if !loosened.is_empty() {
            loosened.extend(widened);
            let rest = on_one_line(tokens, body.start + 1..body.end, |_| None);
            let end = tokens.code[body.end - 1].end();
            changes.push((end..end, format!(" {}{rest}", opening(tokens, own, &loosened))));
        }
    }
    Some(changes)
}

/// A function up to its `{`, with other `types` for some parameters, which then become variables.
fn opening(tokens: &Tokens, function: &Declaration, types: &[(Range<usize>, String)]) -> String {
    let spell = |range| on_one_line(tokens, range, |_| None);
    let mut types = Vec::from_iter(types);
    types.sort_by_key(|(range, _)| range.start);
    let (mut head, mut variables, mut next) = (String::new(), String::new(), function.range.start);
    for (range, ty) in types {
        let name = format!("__mtlc_{}", tokens.text(range.end - 1));
        head += &format!("{} {ty} {name} ", spell(next..range.start));
        variables += &format!(" {} = {name};", spell(range.clone()));
        next = range.end;
    }
    let open = function.body.as_ref().map_or(next, |body| body.start);
    format!("{head}{}{variables} ", spell(next..open + 1))
}
