//! Rewrites the MSL that clang's C++ for OpenCL would reject or misread.

use std::{collections::BTreeSet, ops::Range};

use mtlc_msl_syntax::{Function, Outline, Token, Tokens, is_directive};

use super::{edits::Edits, forbidden::is_basic_type, variables};

/// Makes all the changes, and returns the names of the threadgroup variables.
pub fn rewrite(tokens: &Tokens, outline: &Outline, version: u32, edits: &mut Edits) -> Vec<String> {
    directives(tokens, edits);
    for (index, token) in tokens.code.iter().enumerate() {
        if let Some(literal) = literal(token) {
            edits.replace(index, literal);
        } else if token.text == "coherent" && version >= 320 {
            // The host's memory is always coherent. entry.rs tells the check what was declared.
            let has_scope = tokens.text(index + 1) == "(";
            let last = if has_scope { tokens.partner(index + 1) } else { index };
            (index..=last).for_each(|index| edits.replace(index, ""));
        } else if token.text == "(" && tokens.text(index + 1) == "{" {
            braced_argument(tokens, outline, index, edits);
        } else if token.text == "(" && tokens.text(index + 1) == "(" {
            pointer_cast(tokens, index + 1, edits);
        } else if token.text == "?" {
            conditional(tokens, index, edits);
        }
    }
    for declaration in &outline.declarations {
        program_constant(tokens, declaration.clone(), edits);
    }
    // Below MSL 3.0, SPIRV-Cross keeps matrices in threadgroup memory in this wrapper. It defaults
    // constructors for each pair of address spaces, which clang does not allow.
    for wrapper in outline.structs.iter().filter(|found| found.name == "spvStorageMatrix") {
        edits.insert_after(wrapper.body.start - 1, " MTLC_STORAGE_MATRIX\n#if 0");
        edits.insert_before(wrapper.body.end, "\n#endif");
    }
    let mut variables = Vec::new();
    for function in &outline.functions {
        if function.kernel_name.is_none() {
            member_function(tokens, function, edits);
            continue;
        }
        if let Some(keyword) = tokens.find(function.head.clone(), &["kernel"]) {
            edits.replace(keyword, "inline __attribute__((always_inline))");
        }
        variables::share(tokens, function.body.clone(), &mut variables, edits);
    }
    variables
}

/// The definition of `MTLC_SWIZZLES`: every name after a `.` or `->` that could be a swizzle, but
/// for the `components` that are members.
pub fn swizzles(tokens: &Tokens, components: &[&str]) -> String {
    let lists = tokens.directives.iter().chain([&tokens.code]);
    let members: BTreeSet<&str> = lists
        .flat_map(|list| list.windows(2))
        .filter(|pair| matches!(pair[0].text, "." | "->") && !components.contains(&pair[1].text))
        .map(|pair| pair[1].text)
        .collect();
    let definitions = members.into_iter().filter_map(|name| {
        let lanes = Vec::from_iter(lanes(name)?.iter().map(usize::to_string));
        Some(format!("MTLC_SWIZZLE({name}, {}, {}) ", lanes.len(), lanes.join(", ")))
    });
    definitions.collect()
}

/// The components that `name` picks, if it could be a swizzle.
pub fn lanes(name: &str) -> Option<Vec<usize>> {
    let mut alphabets = ["xyzw", "rgba"].iter().filter(|_| name.len() <= 4);
    alphabets.find_map(|letters| name.chars().map(|letter| letters.find(letter)).collect())
}

/// The lines that let harsh mode fuse products and sums, as Metal does unless a pragma forbids it.
/// clang itself knows `#pragma STDC FP_CONTRACT OFF`.
pub fn contraction(tokens: &Tokens) -> &'static str {
    let forbids = |directive: &Vec<Token>| {
        let words = directive.iter().map(|token| token.text);
        words.eq(["#", "pragma", "METAL", "fp", "contract", "(", "off", ")"])
    };
    match tokens.directives.iter().any(forbids) {
        true => "",
        false => "#if MTLC_HARSH\n#pragma STDC FP_CONTRACT ON\n#endif\n",
    }
}

fn directives(tokens: &Tokens, edits: &mut Edits) {
    for directive in &tokens.directives {
        for token in directive {
            if is_directive(directive, "line") {
                // Messages count the lines of the MSL itself.
                edits.replace_in_directive(*token, String::new());
            } else if let Some(literal) = literal(token) {
                edits.replace_in_directive(*token, literal);
            }
        }
        // The `#line`s of changes in a skipped block are skipped too.
        let next = tokens.code.partition_point(|token| token.offset < directive[0].offset);
        let ends_block = ["else", "elif", "endif"].iter().any(|name| is_directive(directive, name));
        if ends_block && next < tokens.code.len() {
            edits.insert_before(next, "");
        }
    }
}

/// The spelling of a literal with the suffix of `half` or `bfloat`.
pub fn literal(token: &Token) -> Option<String> {
    let text = token.is_number().then(|| token.text.to_ascii_lowercase())?;
    if text.starts_with("0x") && !text.contains('p') {
        return None;
    }
    let half = text.strip_suffix('h').map(|digits| format!("{digits}f16"));
    half.or_else(|| text.strip_suffix("bf").map(|digits| format!("bfloat({digits}f)")))
}

/// Turns `Struct({a, b})` into `Struct{a, b}`: clang cannot bind the copy constructor's generic
/// reference to a list.
fn braced_argument(tokens: &Tokens, outline: &Outline, open: usize, edits: &mut Edits) {
    let name = match tokens.before(open) {
        ">" => tokens.opening_angle(open - 1).map_or("", |angle| tokens.before(angle)),
        name => name,
    };
    let is_struct = name == "array" || outline.structs.iter().any(|found| found.name == name);
    if is_struct && tokens.partner(open + 1) + 1 == tokens.partner(open) {
        edits.replace(open, "");
        edits.replace(tokens.partner(open), "");
    }
}

/// `device` is an attribute here, at which clang takes `if (int(((device int*)p)[0]))` for a
/// declaration. A `+` before the cast settles that it is an expression.
fn pointer_cast(tokens: &Tokens, open: usize, edits: &mut Edits) {
    let close = tokens.partner(open);
    let has_space = matches!(tokens.text(open + 1), "device" | "constant")
        || (tokens.text(open + 1) == "const" && tokens.text(open + 2) == "device");
    if has_space && tokens.before(close) == "*" {
        edits.insert_before(open, "+");
    }
}

/// Copies both operands of `?:`, since clang finds no common type for a vector or struct in two
/// address spaces. Assignment has the precedence that takes in a whole operand.
fn conditional(tokens: &Tokens, question: usize, edits: &mut Edits) {
    let mut rest = tokens.outer(question..tokens.code.len());
    let mut open = 0;
    let colon = rest.find(|&index| {
        open += i32::from(tokens.text(index) == "?") - i32::from(tokens.text(index) == ":");
        open == 0
    });
    let end = rest.find(|&index| matches!(tokens.text(index), ")" | "]" | "}" | ";"));
    if let Some(colon) = colon
        && !end.is_some_and(|end| tokens.text(end) == ")" && is_assigned(tokens, end + 1))
    {
        edits.insert_after(question, " __mtlc::operand() =");
        edits.insert_after(colon, " __mtlc::operand() =");
    }
}

/// Whether the tokens at `index` assign to the expression before them, or to a part of it.
fn is_assigned(tokens: &Tokens, mut index: usize) -> bool {
    loop {
        match tokens.text(index) {
            "." => index += 2,
            "[" => index = tokens.partner(index) + 1,
            _ => return is_assignment(tokens, index),
        }
    }
}

/// Whether the operator that starts at `index` changes the operand before it.
pub fn is_assignment(tokens: &Tokens, index: usize) -> bool {
    match [0, 1, 2].map(|ahead| tokens.text(index + ahead)) {
        ["=", next, _] => next != "=",
        ["+" | "-" | "*" | "/" | "%" | "&" | "|" | "^", "=", _] => true,
        ["<", "<", "="] | [">", ">", "="] => true,
        ["+", "+", _] | ["-", "-", _] => tokens.code[index].end() == tokens.code[index + 1].offset,
        _ => false,
    }
}

/// clang keeps program-scope variables in `__global` only. One that may be passed by reference
/// is stored under another name, and its own name refers to that in the `constant` address space.
fn program_constant(tokens: &Tokens, declaration: Range<usize>, edits: &mut Edits) {
    let initializer = tokens.find(declaration.clone(), &["=", "{"]).unwrap_or(declaration.end);
    let head = declaration.start..initializer;
    let is_other = tokens.find(head.clone(), &["typedef", "using", "*", "&", "("]).is_some();
    let Some(keyword) = tokens.find(head.clone(), &["constant"]).filter(|_| !is_other) else {
        return;
    };
    // A component of a vector of literals may be the size of an array.
    let folds = are_literals(tokens, initializer..declaration.end)
        && tokens.find(head.clone(), &["constexpr"]).is_none();
    edits.replace(keyword, if folds { "constexpr __global" } else { "const __global" });

    let Some(name) = tokens.declared_name(head.clone()) else { return };
    let is_array =
        tokens.outer(name..head.end).any(|at| tokens.text(at) == "[" && !tokens.is_attribute(at));
    if (is_array || !is_basic_type(tokens.before(name))) && tokens.text(declaration.end) == ";" {
        let (alias, storage) = (tokens.text(name), format!("__mtlc_stored_{}", tokens.text(name)));
        let seen_as = format!("__mtlc::in_constant<decltype({storage})>::type");
        edits.insert_after(
            declaration.end,
            format!(" static {seen_as} &{alias} = ({seen_as} &){storage};"),
        );
        edits.replace(name, storage);
    }
}

/// Whether an initializer holds only numbers, and vectors of them.
pub fn are_literals(tokens: &Tokens, mut range: Range<usize>) -> bool {
    range.all(|index| {
        let text = tokens.text(index);
        tokens.code[index].is_number() || is_basic_type(text) || "=(),-".contains(text)
    })
}

/// Member functions cannot be qualified with the parts of `__global` that stand for `device` and
/// `constant`. Objects in both call the `device` overload, and the `constant` one is never chosen.
fn member_function(tokens: &Tokens, function: &Function, edits: &mut Edits) {
    let qualifiers = function.parameters.end + 1..function.head.end;
    let Some(qualifier) = tokens.find(qualifiers, &["device", "constant", "thread"]) else {
        return;
    };
    let space = tokens.text(qualifier);
    if space == "thread" {
        // This breaks the tie for a temporary, which has no address space.
        edits.insert_after(qualifier, r#" __attribute__((enable_if(true, "")))"#);
        return;
    }
    let result = function.head.start..function.parameters.start;
    for index in result.filter(|&index| tokens.text(index) == space).chain([qualifier]) {
        edits.replace(index, if space == "device" { "__global" } else { "__constant" });
    }
}
