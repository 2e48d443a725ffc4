//! Puts tokens back in their columns, which the preprocessor keeps only for the first of a line.

use std::collections::HashMap;

use mtlc_msl_syntax::{Kind, Lexer, Origins};
use mtlc_support::input::InputFile;

/// `text` with each line spaced as in `files`, up to its first macro. Also gives the column of each
/// line's first macro, which stands for all that follows.
pub fn align(text: &str, origins: &Origins, files: &[&InputFile]) -> (String, Vec<u32>) {
    let texts = Vec::from_iter(files.iter().map(|file| String::from_utf8_lossy(&file.bytes)));
    let lines = files.iter().zip(&texts).map(|(file, text)| (&file.name, text.lines().collect()));
    let lines: HashMap<_, Vec<&str>> = lines.collect();
    let (mut aligned, mut macros) = (String::new(), Vec::new());
    for (number, line) in (1..).zip(text.lines()) {
        let (file, at) = origins.origin(number);
        let written = lines.get(&origins.files[file]).filter(|_| !line.starts_with('#'));
        let written = written.and_then(|lines| lines.get((at as usize).checked_sub(1)?));
        let written = Lexer::new(written.unwrap_or(&"")).filter(|it| it.kind != Kind::Comment);
        let (start, mut end, mut first_macro) = (aligned.len(), 0, u32::MAX);
        for (own, written) in Lexer::new(line).zip(written) {
            if own.text != written.text {
                first_macro = written.column;
                break;
            }
            aligned.extend((aligned.len() - start..written.offset).map(|_| ' '));
            aligned += own.text;
            end = own.end();
        }
        aligned.extend([&line[end..], "\n"]);
        macros.push(first_macro);
    }
    (aligned, macros)
}
