//! The names that an item declares. A name too many only keeps an item that is not needed.

use std::ops::Range;

use mtlc_msl_syntax::Tokens;

use crate::text::source::SPECIFIERS;

/// Those of an item that is no function with a body. One without any is always needed.
pub fn declared<'a>(tokens: &Tokens<'a>, range: Range<usize>) -> Vec<&'a str> {
    let mut start = range.start;
    while tokens.text(start) == "template" {
        start = tokens.skip_angles(start + 1);
    }
    let range = start.min(range.end)..range.end;
    let has = |word| tokens.find(range.clone(), &[word]).is_some();
    if has("operator") || (has("using") && has("namespace")) {
        return Vec::new();
    }
    let indices: Vec<usize> = if has("enum") {
        let enumerators = tokens.find(range.clone(), &["{"]).into_iter().flat_map(|open| {
            tokens.split_commas(open + 1..tokens.partner(open)).into_iter().map(|it| it.start)
        });
        enumerators.chain(tokens.outer(range.clone())).collect()
    } else {
        let parts = tokens.split_commas(range.clone()).into_iter();
        parts.flat_map(|part| declarator(tokens, part, has("typedef"))).collect()
    };
    let words = indices.into_iter().filter(|&index| tokens.is_word(index));
    words.map(|index| tokens.text(index)).collect()
}

/// The last name before the initializer or the parameters; and before the body, for a struct.
fn declarator(tokens: &Tokens, part: Range<usize>, is_typedef: bool) -> Vec<usize> {
    let (mut names, mut last) = (Vec::new(), None);
    for index in tokens.outermost(part.clone()) {
        match tokens.text(index) {
            "=" => break,
            "(" if SPECIFIERS.contains(&tokens.before(index)) => {}
            "(" if matches!(tokens.text(index + 1), "*" | "&")
                || (is_typedef && tokens.text(tokens.partner(index) + 1) == "(") =>
            {
                last = tokens.declared_name(index + 1..tokens.partner(index));
                break;
            }
            "(" => break,
            "{" | ":" => names.extend(last.take()),
            word if tokens.is_word(index) && !SPECIFIERS.contains(&word) && word != "final" => {
                // The bases of a struct are not its names.
                let is_base = !names.is_empty() && tokens.find(index..part.end, &["{"]).is_some();
                last = Some(index).filter(|_| !is_base);
            }
            _ => {}
        }
    }
    names.extend(last);
    names
}
