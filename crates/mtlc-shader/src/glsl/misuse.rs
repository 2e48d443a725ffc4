//! Two uses of specialization constants that Vulkan forbids, and on which glslang 16 crashes: as a
//! `case`, and as the length of an array that has a list of initial values.

use std::collections::HashSet;

use mtlc_support::{Diagnostic, DiagnosticKind, Result};

use super::preprocess::Expanded;
use crate::nesting::code;

pub(super) fn check(expanded: &Expanded) -> Result {
    let (offsets, words): (Vec<_>, Vec<_>) = code(&expanded.text.text).unzip();
    // The constants and structs that depend on one, by the latest declaration of each name.
    let mut dependents = HashSet::new();
    let (mut start, mut is_constant, mut has_id) = (0, false, false);
    for (at, &word) in words.iter().enumerate() {
        let depends = |words: &[&str]| words.iter().any(|word| dependents.contains(word));
        let rest_depends = |ends: &[&str]| {
            words[at..].split(|word| ends.contains(word)).next().is_some_and(depends)
        };
        let refusal = |fault: &str| {
            let message = format!("a specialization constant cannot {fault}");
            Diagnostic::new(DiagnosticKind::Invalid, expanded.locate(offsets[at]), message)
                .help("use a macro, which -D can set")
        };
        let has_list = matches!(words[at..], ["=", "{", first, ..] if first != "}");
        let declared = match (&words[start..at], word) {
            (_, "case") if rest_depends(&[":"]) => return Err(refusal("be a `case`")),
            (head, _) if has_list && depends(head) => {
                return Err(refusal("size an array that has initial values"));
            }
            (_, "local_size_x_id" | "local_size_y_id" | "local_size_z_id") => {
                Some(("gl_WorkGroupSize", true))
            }
            ([.., "struct", name], "{") => Some((*name, rest_depends(&["}"]))),
            ([.., name], "=") if is_constant && *name != "]" => {
                Some((*name, has_id || rest_depends(&[";", ","])))
            }
            _ => None,
        };
        match declared {
            Some((name, true)) => _ = dependents.insert(name),
            Some((name, false)) => _ = dependents.remove(name),
            None => {}
        }
        match word {
            "const" => is_constant = true,
            "constant_id" => has_id = true,
            "," => start = at + 1,
            ";" | "{" | "}" => (start, is_constant, has_id) = (at + 1, false, false),
            _ => {}
        }
    }
    Ok(())
}
