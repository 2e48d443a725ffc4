//! Runs glslang's preprocessor, and keeps the way from its output back to the user's files.

use mtlc_support::{Diagnostic, DiagnosticKind, Position, Result};

use super::{glslang, includes::Finder, messages};
use crate::{
    File, growth,
    nesting::{self, code},
    text::Parsed,
};

const MAX_INCLUDE_DEPTH: usize = 32;
const MAX_INCLUDES: usize = 10_000;
/// glslang knows a file by this and its index, so no character of a path can confuse it.
const FILE: &str = "mtlc.";
/// `#pragma once`, which glslang lacks, becomes an `#include` of this. So mtlc hears of it only
/// where no `#if` skips it.
const ONCE: &str = "*";
/// What `#version` becomes, since every one is read as 4.60.
const VERSION: &str = "#pragma mtlc_version";
/// The line after each file.
const END: &str = "#pragma mtlc_end";

/// A shader without macros and includes.
pub(super) struct Expanded {
    pub(super) text: File,
    files: Vec<File>,
    /// For each line of the text, the index of its file and its number there.
    origins: Vec<(usize, u32)>,
}

/// A file that glslang has asked for.
struct Input {
    file: File,
    /// What glslang is given.
    text: String,
    is_once: bool,
    depth: usize,
}

pub(super) fn expand(finder: Finder<'_>, defines: &[String]) -> Result<Expanded> {
    let mut preamble = "#extension GL_GOOGLE_include_directive : enable\n".to_owned();
    for define in defines {
        let (name, value) = define.split_once('=').unwrap_or((define, "1"));
        preamble += &format!("#define {name} {}\n", value.replace(['\n', '\r'], " "));
    }
    let file = File::new(&finder.input.name, &finder.input.bytes);
    let mut reader = Reader { inputs: vec![Input::new(file)?], finder, count: 0 };
    let mut failure = None;
    // The shader is included too, so that its start is marked like that of any other file.
    let (output, log) = glslang::preprocess(&preamble, "\n#include <>\n", &mut |name, from| {
        let found = reader.include(name, index_of(from));
        found.map_err(|error| failure.get_or_insert(error)).ok()
    });
    let files: Vec<File> = reader.inputs.into_iter().map(|input| input.file).collect();
    if let Some(output) = output {
        return Ok(Expanded::new(&output, files));
    }

    // glslang calls the preamble -1, and a `#line` may give a file any name.
    let locate = |name: &str, line, column| {
        let file = index_of(name).and_then(|index| files.get(index)).map(|file| &*file.name);
        Some(Position { file: file.unwrap_or(name).to_owned(), line, column })
    };
    let mut error = messages::first_error(&log, locate);
    if let Some(mut failure) = failure {
        failure.position = failure.position.or(error.position);
        return Err(failure);
    }
    if let Some(Position { line, .. }) = error.position.take_if(|place| place.file == "-1") {
        let define = defines.get((line as usize).saturating_sub(2)).or(defines.last());
        error.message =
            format!("cannot define `{}`: {}", define.map_or("", |it| it), error.message);
        error.help = Some("-D takes NAME or NAME=VALUE".to_owned());
    }
    // It finds a missing `#endif` only at the end of the text that includes the shader.
    if error.position.take_if(|place| place.file == "0").is_some() {
        error.position = files.iter().find_map(unclosed_conditional);
    }
    Err(error)
}

fn unclosed_conditional(file: &File) -> Option<Position> {
    let (words, mut open): (Vec<_>, _) = (code(&file.text).collect(), Vec::new());
    for pair in words.windows(2) {
        match *pair {
            [(offset, "#"), (_, "if" | "ifdef" | "ifndef")] => open.push(offset),
            [(_, "#"), (_, "endif")] => _ = open.pop(),
            _ => {}
        }
    }
    Some(file.position(open.pop()?))
}

fn index_of(name: &str) -> Option<usize> {
    name.strip_prefix(FILE)?.parse().ok()
}

struct Reader<'a> {
    inputs: Vec<Input>,
    finder: Finder<'a>,
    count: usize,
}

impl Reader<'_> {
    /// glslang's name for the file that the input at `from` includes as `name`, and its text.
    fn include(&mut self, name: &str, from: Option<usize>) -> Result<(String, String)> {
        let Some(from) = from else { return Ok((format!("{FILE}0"), self.inputs[0].text.clone())) };
        let nothing = (FILE.to_owned(), String::new());
        if name == ONCE {
            self.inputs[from].is_once = true;
            return Ok(nothing);
        }
        let depth = self.inputs[from].depth + 1;
        self.count += 1;
        if depth > MAX_INCLUDE_DEPTH || self.count > MAX_INCLUDES {
            let message = format!(
                "too many includes: the limits are {MAX_INCLUDE_DEPTH} deep and {MAX_INCLUDES} in all"
            );
            return Err(Diagnostic::new(DiagnosticKind::Limit, None, message)
                .help("a file that includes itself needs a guard or `#pragma once`"));
        }
        let file = self.finder.find(name, &self.inputs[from].file.name)?;
        let known = self.inputs.iter().position(|input| input.file.name == file.name);
        let index = known.unwrap_or(self.inputs.len());
        if known.is_none() {
            self.inputs.push(Input::new(file)?);
        }
        let input = &mut self.inputs[index];
        input.depth = depth;
        Ok(if input.is_once { nothing } else { (format!("{FILE}{index}"), input.text.clone()) })
    }
}

impl Input {
    fn new(file: File) -> Result<Self> {
        let written = Parsed { file: &file, locate: &|offset| Some(file.position(offset)) };
        nesting::check(&written)?;
        growth::check(&written)?;
        let mut text = file.text.clone();
        let words: Vec<_> = code(&file.text).collect();
        for directive in words.windows(3).rev() {
            match *directive {
                [(_, "#"), (start, word @ "version"), _] => {
                    text.replace_range(start..start + word.len(), &VERSION[1..]);
                }
                [(_, "#"), (start, "pragma"), (last, word @ "once")] => {
                    text.replace_range(start..last + word.len(), &format!("include <{ONCE}>"));
                }
                _ => {}
            }
        }
        // The empty line ends a last one that has a backslash.
        text += &format!("\n\n{END}\n");
        Ok(Self { file, text, is_once: false, depth: 0 })
    }
}

impl Expanded {
    /// Takes the marks of files and lines out of the preprocessor's `output`, which keeps the line
    /// breaks of each file. A user's `#line` thus sets `__LINE__`, and moves no position.
    fn new(output: &str, files: Vec<File>) -> Self {
        // Offset 0 means no place to `relocate_lines`.
        let (mut text, mut origins) = ("\n".to_owned(), vec![(0, 1)]);
        let mut open: Vec<(usize, u32)> = Vec::new();
        let mut lines = output.lines();
        while let Some(line) = lines.next() {
            let quoted = line.strip_prefix("#line 1 \"").and_then(|rest| rest.strip_suffix('"'));
            if let Some(index) = quoted.and_then(index_of).filter(|&index| index < files.len()) {
                open.last_mut().into_iter().for_each(|(_, number)| *number += 1);
                open.push((index, 0));
            } else if line == END {
                open.pop();
                lines.find(|line| line.starts_with("#line "));
            } else if let Some((index, number)) = open.last_mut() {
                *number += 1;
                if !line.is_empty() && !line.starts_with("#line ") && !line.starts_with(VERSION) {
                    text.extend([line, "\n"]);
                    origins.push((*index, *number));
                }
            }
        }
        Self { text: File::new("", text.as_bytes()), files, origins }
    }

    /// Where the text first has these tokens in a row.
    pub(super) fn find(&self, wanted: &[&str]) -> Option<Position> {
        let words: Vec<_> = code(&self.text.text).collect();
        let is_wanted = |row: &&[(usize, &str)]| row.iter().map(|(_, word)| word).eq(wanted);
        self.locate(words.windows(wanted.len()).find(is_wanted)?[0].0)
    }

    pub(super) fn locate(&self, offset: usize) -> Option<Position> {
        let Position { line, column, .. } = self.text.position(offset);
        self.place(line, column)
    }

    /// Where a token of the text was written. After a macro in its line, that is the macro's place.
    pub(super) fn place(&self, line: u32, column: u32) -> Option<Position> {
        let line = line.clamp(1, self.origins.len() as u32);
        let (index, number) = self.origins[line as usize - 1];
        let file = &self.files[index];
        let mut place = 0;
        for (new, old) in code(self.text.line(line)).zip(code(file.line(number))) {
            place = old.0;
            if new.1 != old.1 || new.0 + new.1.len() >= column as usize {
                break;
            }
        }
        Some(Position { file: file.name.clone(), line: number, column: place as u32 + 1 })
    }
}
