//! Constructors that naga gives another type.

use super::tokens::{Token, partner, split_at};

/// Given a single `bool` or vector of them, naga converts to the right kind of number, but keeps
/// the argument's lanes and makes them 32 bits wide. So `T(x)` becomes `T(T(x))`.
pub(super) fn mend(tokens: Vec<Token>) -> Vec<Token> {
    let mut is_doubled = vec![false; tokens.len()];
    for (start, pair) in tokens.windows(2).enumerate() {
        if is_numeric(&pair[0].text)
            && pair[1] == "("
            && let Some(end) = partner(&tokens, start + 1)
            && split_at(&tokens[start + 2..end], ",").len() == 1
        {
            (is_doubled[start], is_doubled[end]) = (true, true);
        }
    }
    let mut mended = Vec::new();
    for (token, is_doubled) in tokens.into_iter().zip(is_doubled) {
        if is_doubled {
            mended.push(token.clone());
            mended.extend(token.is_word().then(|| token.with("(")));
        }
        mended.push(token);
    }
    mended
}

fn is_numeric(ty: &str) -> bool {
    let shape = ["", "i", "u", "f16"].iter().filter_map(|kind| ty.strip_prefix(kind));
    let mut sizes =
        shape.filter_map(|shape| shape.strip_prefix("vec").or(shape.strip_prefix("mat")));
    matches!(ty, "int" | "uint" | "float" | "float16_t")
        || sizes.any(|sizes| {
            matches!(sizes.as_bytes(), [b'2'..=b'4'] | [b'2'..=b'4', b'x', b'2'..=b'4'])
        })
}
