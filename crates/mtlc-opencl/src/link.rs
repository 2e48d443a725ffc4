//! Joins the IR of several units, by renaming all that belongs to one of them.

use std::collections::{HashMap, HashSet};

use mtlc_format::opencl_program::{Program, Stage};
use mtlc_ir::{Diagnostic, DiagnosticKind, Result};

use crate::raise::unescape_text;

const FILE: &str = "!DIFile(filename: \"";

/// Who sees a function or a variable.
#[derive(Clone, Copy, PartialEq)]
enum Linkage {
    Own,
    /// Others do, unless they have it too. Each unit that includes an `inline` function defines it.
    Inline,
    Shared,
}

/// One program with all that `units` define. Nothing is checked to be defined.
pub fn link(mut units: Vec<Program>, stage: Stage) -> Result<Program> {
    if units.len() == 1 {
        return Ok(Program { stage, kernels: Vec::new(), ..units.remove(0) });
    }
    let mut taken = HashSet::new();
    for (name, linkage) in units.iter().flat_map(|unit| definitions(&unit.ir)) {
        if linkage == Linkage::Shared && !taken.insert(name) {
            let message = format!("`{}` is defined twice", unescape_text(&name[1..]));
            return Err(Diagnostic::new(DiagnosticKind::Invalid, None, message));
        }
    }
    let has_fast_math = units.iter().all(|unit| unit.has_fast_math);
    let (mut ir, mut files) = (String::new(), Vec::new());
    for (number, unit) in units.iter().enumerate() {
        let is_own = |&(name, linkage): &(_, Linkage)| match linkage {
            Linkage::Inline => !taken.insert(name),
            other => other == Linkage::Own,
        };
        let own = definitions(&unit.ir).filter(is_own).map(|(name, _)| name).collect();
        let names: HashMap<_, _> =
            unit.files.iter().map(|file| (&*file.0, add_file(&mut files, file))).collect();
        let name = |file: &str| names.get(file).cloned().unwrap_or_else(|| file.to_owned());
        for line in rename_files(&unit.ir, &name).lines() {
            // A declaration would hide the definition in another unit.
            if !(line.starts_with('@') && line[name_length(line)..].starts_with(" = external ")) {
                add_line(&mut ir, line, &own, number);
            }
        }
    }
    Ok(Program { stage, ir, files, has_fast_math, kernels: Vec::new() })
}

/// `ir` with each file called what `name` gives.
pub fn rename_files(ir: &str, name: &dyn Fn(&str) -> String) -> String {
    let mut parts = ir.split(FILE);
    let mut renamed = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (file, rest) = part.split_at(part.find('"').unwrap_or(0));
        renamed += FILE;
        for byte in name(&unescape_text(file)).bytes() {
            match byte {
                b'"' | b'\\' | ..b' ' | 127.. => renamed += &format!("\\{byte:02X}"),
                _ => renamed.push(byte.into()),
            }
        }
        renamed += rest;
    }
    renamed
}

/// Gives the name under which `files` has the text of `file`.
fn add_file(files: &mut Vec<(String, String)>, file: &(String, String)) -> String {
    let mut name = file.0.clone();
    for copy in 2.. {
        match files.iter().find(|known| known.0 == name) {
            Some(known) if known.1 != file.1 => name = format!("{} ({copy})", file.0),
            Some(_) => break,
            None => {
                files.push((name.clone(), file.1.clone()));
                break;
            }
        }
    }
    name
}

/// The functions, variables and types of a unit, each with its `@` or `%`.
fn definitions(ir: &str) -> impl Iterator<Item = (&str, Linkage)> {
    let earlier = [""].into_iter().chain(ir.lines());
    ir.lines().zip(earlier).filter_map(|(line, comment)| {
        let (name, keywords) = match line.strip_prefix("define ") {
            Some(keywords) => (&line[line.find('@')?..], keywords),
            None if line.starts_with(['@', '%']) => {
                (line, line[name_length(line)..].strip_prefix(" = ")?)
            }
            None => return None,
        };
        let linkage = match keywords.split(' ').next()? {
            "external" => return None,
            "internal" | "private" | "type" | "appending" => Linkage::Own,
            "available_externally" | "linkonce_odr" | "weak" => Linkage::Inline,
            _ if comment.starts_with(';') && comment.contains("inline") => {
                if comment.contains("noinline") { Linkage::Shared } else { Linkage::Inline }
            }
            _ => Linkage::Shared,
        };
        Some((&name[..name_length(name)], linkage))
    })
}

/// Appends `line`, with the unit's number after its `own` names and its nodes of metadata.
fn add_line(ir: &mut String, mut line: &str, own: &HashSet<&str>, unit: usize) {
    while let Some(start) = line.find(['@', '%', '!', '"']) {
        let (before, rest) = line.split_at(start);
        let length = if rest.starts_with('"') { quoted_length(rest) } else { name_length(rest) };
        let name;
        (name, line) = rest.split_at(length);
        *ir += before;
        let is_node = name.starts_with('!') && name[1..].starts_with(|c: char| c.is_ascii_digit());
        if is_node || own.contains(name) {
            let (stem, quote) = name.split_at(name.trim_end_matches('"').len());
            *ir += &format!("{stem}.{unit}{quote}");
        } else {
            *ir += name;
        }
    }
    *ir += line;
    ir.push('\n');
}

/// The bytes of the mark and the name with which `text` starts.
fn name_length(text: &str) -> usize {
    let name = &text[1..];
    let ends = |letter: char| !letter.is_ascii_alphanumeric() && !"._$-".contains(letter);
    1 + if name.starts_with('"') {
        quoted_length(name)
    } else {
        name.find(ends).unwrap_or(name.len())
    }
}

/// Likewise for a string, inside which LLVM writes no quote.
fn quoted_length(text: &str) -> usize {
    text[1..].find('"').map_or(text.len(), |end| end + 2)
}
