//! Defines, in the IR of hand-written MSL, what C++ leaves undefined and Apple's GPUs do not.

use crate::ir::{self, replace};

/// A shift uses only the low bits of its count, and a vector need not be aligned for its type.
pub fn define(ir: &str) -> String {
    let mut text = String::new();
    for (number, line) in ir.lines().enumerate() {
        let changed = masked_shift(line, number).or_else(|| unaligned(line));
        text.extend([changed.as_deref().unwrap_or(line), "\n"]);
    }
    text
}

fn masked_shift(line: &str, number: usize) -> Option<String> {
    let (_, "shl" | "lshr" | "ashr", rest) = ir::instruction(line)? else { return None };
    let operands = ir::operands(rest);
    let is_flag = |word: &&&str| matches!(**word, "nuw" | "nsw" | "exact");
    let (ty, count) = (*operands.first()?.iter().find(|word| !is_flag(word))?, operands.get(1)?);
    let &[count] = count.as_slice() else { return None };
    let element = ty.trim_end_matches('>').rsplit(' ').next()?;
    let last = element.strip_prefix('i')?.parse::<u32>().ok()? - 1;
    if count.parse().is_ok_and(|count: u32| count <= last) {
        return None;
    }
    let mask = if element == ty { last.to_string() } else { format!("splat ({element} {last})") };
    let name = format!("%mtlc.shift{number}");
    Some(format!(
        "  {name} = and {ty} {count}, {mask}\n{}",
        replace(line, &[(count, name.clone())])
    ))
}

fn unaligned(line: &str) -> Option<String> {
    let is_code = line.starts_with("  ") || line.starts_with("define ");
    let must_stay = [" alloca ", " atomic", " cmpxchg "].iter().any(|word| line.contains(word));
    (is_code && line.contains("align ") && !must_stay).then_some(())?;
    let mut parts = line.split("align ");
    let first = parts.next()?.to_owned();
    Some(parts.fold(first, |text, part| {
        let rest = part.trim_start_matches(|c: char| c.is_ascii_digit());
        let is_large = part[..part.len() - rest.len()].parse().is_ok_and(|bytes: u32| bytes > 4);
        if is_large { text + "align 1" + rest } else { text + "align " + part }
    }))
}
