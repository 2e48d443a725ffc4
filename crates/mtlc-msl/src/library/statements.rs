//! SPIRV-Cross prints one statement on each line, and each brace of a block on a line of its own.

/// Whether the line that has these `words` is the first of a loop.
pub(super) fn starts_loop(words: &str) -> bool {
    words == "do" || words.starts_with("for (") || words.starts_with("while (")
}

/// A block that is open.
struct Scope {
    is_switch: bool,
    ends_at_break: bool,
    has_return: bool,
    /// Where its statement starts in the new text.
    start: usize,
}

/// Apple's compiler crashes on a `return` in a `switch`. So that sets a flag and breaks, and the
/// function returns after the outermost `switch`.
pub(super) fn return_outside_switches(code: String) -> String {
    if !code.contains("switch (") {
        return code;
    }
    let (mut text, mut scopes) = (String::new(), Vec::<Scope>::new());
    let (mut head, mut result, mut flags) = (("", 0), "void", 0);
    for line in code.split_inclusive('\n') {
        let (words, indent) = (line.trim(), &line[..line.len() - line.trim_start().len()]);
        let [flag, value] = ["spvReturns", "spvResult"].map(|name| format!("{name}{flags}"));
        let returned = words.strip_prefix("return").filter(|rest| rest.starts_with([' ', ';']));
        let outermost = returned.and_then(|_| scopes.iter().position(|scope| scope.is_switch));
        if let Some((returned, outermost)) = returned.zip(outermost) {
            scopes[outermost..].iter_mut().for_each(|scope| scope.has_return = true);
            if returned != ";" {
                text += &format!("{indent}{value} ={returned}\n");
            }
            text += &format!("{indent}{flag} = true;\n{indent}break;\n");
            continue;
        }
        let start = text.len();
        text += line;
        if words == "{" {
            if scopes.is_empty() {
                let before_name = head.0.split('(').next().and_then(|it| it.rsplit_once(' '));
                result = before_name.map_or("void", |(ty, _)| ty.trim_start_matches("kernel "));
            }
            let is_switch = head.0.starts_with("switch (");
            let ends_at_break = is_switch || starts_loop(head.0);
            scopes.push(Scope { is_switch, ends_at_break, has_return: false, start: head.1 });
        } else if words.starts_with('}')
            && let Some(scope) = scopes.pop().filter(|it| it.has_return && it.ends_at_break)
        {
            let mut leave = "break".to_owned();
            if !scopes.iter().any(|outer| outer.is_switch) {
                let mut declarations = format!("{indent}bool {flag} = false;\n");
                leave = "return".to_owned();
                if result != "void" {
                    declarations += &format!("{indent}{result} {value};\n");
                    leave += &format!(" {value}");
                }
                text.insert_str(scope.start, &declarations);
                flags += 1;
            }
            text += &format!("{indent}if ({flag})\n{indent}{{\n{indent}    {leave};\n{indent}}}\n");
        }
        head = (words, start);
    }
    text
}
