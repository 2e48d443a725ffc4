//! Turns swizzles into calls of member functions.
//!
//! In a template, clang misreads an operator on a property if any overload of that operator is in
//! sight. So a swizzle stays a property only if some struct has a member of its name.

use std::collections::HashSet;

use mtlc_msl_syntax::Tokens;

use crate::source::{
    edits::Edits,
    rewrite::{is_assignment, lanes},
};

pub fn call(tokens: &Tokens, is_blank: &[bool], edits: &mut Edits) {
    let all = 0..tokens.code.len();
    let keywords =
        all.clone().filter(|&at| matches!(tokens.text(at), "struct" | "class" | "union"));
    let bodies = keywords.filter_map(|at| tokens.find(at..all.end, &["{", ";"]));
    let members: HashSet<&str> = (bodies
        .flat_map(|open| tokens.outer(open + 1..tokens.partner(open))))
    .map(|at| tokens.text(at))
    .collect();
    for index in all.filter(|&at| !is_blank[at] && matches!(tokens.before(at), "." | "->")) {
        let name = tokens.text(index);
        match lanes(name).filter(|_| !members.contains(name)).as_deref() {
            Some(&[lane]) => edits.replace(index, &"xyzw"[lane..=lane]),
            Some(_) if is_assignment(tokens, index + 1) => {
                edits.replace(index, format!("set_{name}()"))
            }
            Some(_) => edits.replace(index, format!("get_{name}()")),
            None => {}
        }
    }
}
