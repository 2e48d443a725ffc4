//! Indices and swizzles that naga cannot apply.

use naga::front::glsl::{Error, ErrorKind};

use super::tokens::{Token, partner, split_at};

/// In `(c ? a : b)[i]` naga chooses between pointers. After a comma it takes the values.
pub(super) fn choose_values(tokens: &mut Vec<Token>) {
    for open in (1..tokens.len()).rev() {
        let is_call =
            tokens[open - 1].is_word() && !tokens[open - 1].is_any(&["return", "else", "do"]);
        if tokens[open] == "("
            && !(is_call || tokens[open - 1] == "]")
            && let Some(close) = partner(tokens, open)
            && tokens.get(close + 1).is_some_and(|next| next.is_any(&["[", "."]))
            && split_at(&tokens[open + 1..close], "?").len() > 1
        {
            let first = ["0", ","].map(|text| tokens[open].with(text));
            tokens.splice(open + 1..open + 1, first);
        }
    }
}

/// naga cannot assign to `m[i].y`, and can to `m[i][1]`. Only its `error` tells a matrix from an
/// array of structs. `last` is the token at which that ends. Returns whether it is mended.
pub(super) fn index_lane(tokens: &mut Vec<Token>, error: &Error, last: usize) -> bool {
    let is_lookup =
        matches!(&error.kind, ErrorKind::SemanticError(text) if text.contains("lookup field"));
    let name = &tokens[last].text;
    let lane = ["xyzw", "rgba", "stpq"].iter().find_map(|lanes| lanes.find(name.as_str()));
    match lane {
        Some(lane) if is_lookup && name.len() == 1 && last >= 2 && tokens[last - 2] == "]" => {
            let index = ["[", &lane.to_string(), "]"].map(|text| tokens[last].with(text));
            tokens.splice(last - 1..=last, index);
            true
        }
        _ => false,
    }
}
