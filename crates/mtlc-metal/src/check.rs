//! Checks a library's syntax and types, and measures the threadgroup memory of its kernels.

use mtlc_format::target::Target;
use mtlc_msl_syntax::{Function, Outline, Tokens};
use mtlc_support::Result;

use crate::{
    abi::layouts::{Layouts, numbers},
    clang,
    text::source::{SPECIFIERS, is_qualifier},
};

/// The bytes of the threadgroup variables of each of `entry_points`, or the library's first error.
/// Those behind parameters are among them. A variable that Metal's compiler would remove counts too.
pub fn check(code: &str, entry_points: &[&str], target: Target) -> Result<Vec<u32>> {
    let tokens = Tokens::new(code).unwrap_or_default();
    let outline = Outline::new(&tokens);
    let mut additions = Vec::new();
    for (number, entry_point) in entry_points.iter().enumerate() {
        let Some(kernel) = outline.kernel(entry_point) else { continue };
        let is_template = |it: &&Function| it.name == kernel.name && !it.is_instantiation();
        let template =
            outline.functions.iter().filter(|_| kernel.is_instantiation()).find(is_template);
        for (end, names) in variables(&tokens, template.unwrap_or(kernel)) {
            let size =
                Vec::from_iter(names.iter().map(|name| format!("sizeof({name})"))).join(" + ");
            let text =
                format!(" static_assert(sizeof(::spvShared<{number}, {size}, {end}>) > 0, \"\");");
            additions.push((tokens.code[end].end(), text));
        }
    }
    // On the line of the first declaration, so that no line changes its number.
    let declaration = "template <long... Values> struct spvShared {}; ".to_owned();
    additions.extend(tokens.code.first().map(|first| (first.offset, declaration)));
    additions.sort();
    let mut text = code.to_owned();
    additions.iter().rev().for_each(|(offset, addition)| text.insert_str(*offset, addition));

    let (dump, mut bytes) = (clang::layouts(&text, target)?, vec![0u32; entry_points.len()]);
    for record in Layouts::new(&dump).records.iter().filter(|it| it.name.starts_with("spvShared<"))
    {
        if let [number, size, _] = numbers(record.name)[..]
            && let Some(bytes) = bytes.get_mut(number as usize)
        {
            *bytes = bytes.saturating_add(size.try_into().unwrap_or(u32::MAX));
        }
    }
    Ok(bytes)
}

/// For each declaration of threadgroup variables, the index of its `;` and their names.
fn variables<'a>(tokens: &Tokens<'a>, kernel: &Function) -> Vec<(usize, Vec<&'a str>)> {
    let starts = kernel.body.clone().filter(|&at| matches!(tokens.before(at), ";" | "{" | "}"));
    let declaration = |start: usize| {
        let is_specifier = |&at: &usize| {
            is_qualifier(tokens.text(at))
                || [tokens.text(at), tokens.before(at)].iter().any(|it| SPECIFIERS.contains(it))
        };
        let mut specifiers = tokens.outer(start..kernel.body.end).take_while(is_specifier);
        specifiers.find(|&at| tokens.text(at) == "threadgroup")?;
        let end = tokens.find(start..kernel.body.end, &[";"])?;
        let name = |part| {
            let outermost = tokens.outermost(part).take_while(|&at| tokens.text(at) != "=");
            let outermost = Vec::from_iter(outermost);
            let is_name =
                |&&at: &&usize| tokens.is_word(at) && !SPECIFIERS.contains(&tokens.text(at));
            let is_pointer = outermost.iter().any(|&at| matches!(tokens.text(at), "*" | "&"));
            outermost.iter().rfind(is_name).filter(|_| !is_pointer).map(|&at| tokens.text(at))
        };
        let names = Vec::from_iter(tokens.split_commas(start..end).into_iter().filter_map(name));
        (!names.is_empty()).then_some((end, names))
    };
    starts.filter_map(declaration).collect()
}
