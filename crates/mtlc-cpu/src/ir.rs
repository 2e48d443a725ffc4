//! Reads and changes lines of the LLVM IR that clang prints.

/// Whether `name` is a function of the headers that only added code calls.
pub fn is_hook(name: &str) -> bool {
    name.starts_with("@__mtlc_check_") || name.starts_with("@__mtlc_step_")
}

/// The name of an instruction's result, if it has one, its opcode, and the rest.
pub fn instruction(line: &str) -> Option<(&str, &str, &str)> {
    let (result, rest) = match line.trim_start() {
        text if text.starts_with('%') => text.split_once(" = ")?,
        text => ("", text),
    };
    let (opcode, rest) = rest.split_once(' ')?;
    Some((result, opcode, rest))
}

/// The words of each operand.
pub fn operands(text: &str) -> Vec<Vec<&str>> {
    split(text, b',').into_iter().map(|operand| split(operand, b' ')).collect()
}

/// The target, the source if there is one, and the size of a call that copies or fills memory.
pub fn transfer<'a>(name: &str, arguments: &'a str) -> Option<(&'a str, Option<&'a str>, &'a str)> {
    let copies = name.starts_with("@llvm.memcpy") || name.starts_with("@llvm.memmove");
    if !copies && !name.starts_with("@llvm.memset") {
        return None;
    }
    let mut values = operands(arguments).into_iter().filter_map(|mut words| words.pop());
    Some((values.next()?, values.next().filter(|_| copies), values.next()?))
}

/// The name in a definition or a direct call, and what is between the brackets after it.
pub fn callee(line: &str) -> Option<(&str, &str)> {
    let word = split(line, b' ').into_iter().find(|word| word.starts_with('@'))?;
    let open = match word.strip_prefix("@\"") {
        Some(quoted) => quoted.find('"')? + 3,
        None => word.find('(')?,
    };
    let (name, list) = word.split_at(open);
    Some((name, list.trim_end_matches(',').strip_prefix('(')?.strip_suffix(')')?))
}

/// `line` with `more` after `list`, which is a part of it.
pub fn extend(line: &str, list: &str, more: &str) -> String {
    let comma = if list.is_empty() { "" } else { ", " };
    replace(line, &[(list, format!("{list}{comma}{more}"))])
}

/// `line` with new text for some of its parts, which are in order.
pub fn replace(line: &str, changes: &[(&str, String)]) -> String {
    let (mut text, mut copied) = (String::new(), 0);
    for (part, new) in changes {
        let start = part.as_ptr().addr() - line.as_ptr().addr();
        text.extend([&line[copied..start], new]);
        copied = start + part.len();
    }
    text + &line[copied..]
}

/// The parts of `text` between the separators that are outside all brackets and strings.
pub fn split(text: &str, separator: u8) -> Vec<&str> {
    let (mut parts, mut start, mut depth, mut in_string) = (Vec::new(), 0, 0, false);
    for (at, byte) in text.bytes().chain([separator]).enumerate() {
        match byte {
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b'(' | b'[' | b'{' | b'<' => depth += 1,
            b')' | b']' | b'}' | b'>' => depth -= 1,
            _ if byte == separator && depth == 0 => {
                parts.extend(Some(text[start..at].trim()).filter(|part| !part.is_empty()));
                start = at + 1;
            }
            _ => {}
        }
    }
    parts
}
