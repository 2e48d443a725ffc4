//! Finds recursion in a library's unoptimised LLVM IR, where overloads and templates are resolved.

use std::collections::{BTreeMap, HashSet};

use mtlc_msl_syntax::Rejection;

/// Rejects the first call that leads back to the function that makes it.
pub fn check(ir: &str) -> Result<(), Rejection> {
    let mut calls = BTreeMap::<&str, Vec<(&str, &str)>>::new();
    let mut caller = "";
    for line in ir.lines() {
        if line.starts_with("define ") {
            caller = symbol(line).unwrap_or_default();
        } else if line.starts_with("  ")
            && line.contains(" call ")
            && let Some(callee) = symbol(line)
        {
            calls.entry(caller).or_default().push((callee, line));
        }
    }

    let (mut finished, mut open) = (HashSet::new(), HashSet::new());
    for &root in calls.keys() {
        let mut path = vec![(root, 0)];
        while let Some((function, next)) = path.pop() {
            match calls.get(function).and_then(|list| list.get(next)) {
                Some(&(callee, line)) if !finished.contains(function) => {
                    open.insert(function);
                    if open.contains(callee) {
                        let (line, column) = location(ir, line).unwrap_or((1, 1));
                        let message = "MSL has no recursion, and this call leads back here".into();
                        return Err(Rejection { line, column, message });
                    }
                    path.extend([(function, next + 1), (callee, 0)]);
                }
                _ => {
                    open.remove(function);
                    finished.insert(function);
                }
            }
        }
    }
    Ok(())
}

/// The function that a `define` or a direct `call` names.
fn symbol(line: &str) -> Option<&str> {
    let (name, _) = line.split_once('@')?.1.split_once('(')?;
    Some(name)
}

fn location(ir: &str, instruction: &str) -> Option<(u32, u32)> {
    let node = instruction.split_once("!dbg ")?.1.split(',').next()?;
    let (_, fields) = ir.split_once(&format!("\n{node} = !DILocation(line: "))?;
    let (line, rest) = fields.split_once(", column: ")?;
    Some((line.parse().ok()?, rest.split(',').next()?.parse().ok()?))
}
