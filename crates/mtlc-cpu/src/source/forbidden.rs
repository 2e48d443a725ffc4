//! Rejects what C++ has and MSL does not. Recursion is found later, from clang's output.

use mtlc_msl_syntax::{Rejection, Token, Tokens, is_directive};

pub const ADDRESS_SPACES: [&str; 4] = ["device", "constant", "threadgroup", "thread"];

const SCALARS: [&str; 12] = [
    "bool", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "bfloat",
    "float",
];

pub fn check(tokens: &Tokens) -> Result<(), Rejection> {
    if let Some(token) = tokens.left_out {
        return Err(token.reject(
            "the CPU device needs the branches of a conditional to close the brackets that they open",
        ));
    }
    let macros = tokens.directives.iter().filter(|directive| is_directive(directive, "define"));
    for list in macros.chain([&tokens.code]) {
        for (index, token) in list.iter().enumerate() {
            let next = list.get(index + 1).map_or("", |next| next.text);
            if let Some(message) = objection(token, next) {
                return Err(token.reject(message));
            }
        }
    }
    match (0..tokens.code.len()).find(|&index| lacks_address_space(tokens, index)) {
        Some(index) => Err(tokens.code[index].reject(
            "a pointer or reference needs an address space: device, constant, threadgroup or thread",
        )),
        None => Ok(()),
    }
}

/// Whether `word` names a scalar or a vector type.
pub fn is_basic_type(word: &str) -> bool {
    let unpacked = word.strip_prefix("packed_").unwrap_or(word);
    SCALARS.contains(&unpacked.strip_suffix(['2', '3', '4']).unwrap_or(unpacked))
}

pub fn objection(token: &Token, next: &str) -> Option<String> {
    let missing = match token.text {
        "double" | "double2" | "double3" | "double4" | "goto" | "new" | "delete" | "virtual"
        | "try" | "throw" | "register" | "thread_local" | "dynamic_cast" | "typeid" | "asm" => {
            // `= delete` is C++14 that MSL keeps.
            Some(token.text).filter(|word| (*word, next) != ("delete", ";"))?
        }
        "long" if next == "long" => "long long",
        "function_constant" if next == "(" => {
            return Some("MTL1's loader gives no values to function constants".into());
        }
        number if token.is_number() => {
            let unsigned = number.to_ascii_lowercase().replace('u', "");
            return unsigned.ends_with("ll").then(|| "MSL has no `long long` literals".into());
        }
        _ => return None,
    };
    Some(format!("MSL has no `{missing}`"))
}

/// clang would make such a pointer generic, and let it point anywhere.
fn lacks_address_space(tokens: &Tokens, index: usize) -> bool {
    if !is_basic_type(tokens.text(index)) || !matches!(tokens.text(index + 1), "*" | "&") {
        return false;
    }
    let qualifiers = (0..index).rev().take_while(|&at| tokens.is_word(at));
    !qualifiers.map(|at| tokens.text(at)).any(|word| ADDRESS_SPACES.contains(&word))
}
