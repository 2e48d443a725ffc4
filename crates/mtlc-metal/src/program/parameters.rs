//! The parameters of a function, as they are written.

use std::ops::Range;

use mtlc_msl_syntax::Function;

use crate::text::source::{SPECIFIERS, Source, is_qualifier};

const TYPE_WORDS: [&str; 6] = ["char", "short", "int", "long", "signed", "unsigned"];

pub struct Parameter {
    /// Without a default value.
    pub range: Range<usize>,
    pub name: Option<usize>,
    /// The tokens that spell its type.
    pub ty: Vec<usize>,
    /// Whether it is written as an array, and so is a pointer. `ty` is then that of an element.
    pub decays: bool,
}

pub fn parse(source: &Source, function: &Function) -> Vec<Parameter> {
    let parts = source.tokens.split_commas(function.parameters.clone()).into_iter();
    let parts =
        parts.filter(|part| !part.is_empty() && source.tokens.slice(part.clone()) != "void");
    parts.map(|part| Parameter::new(source, part)).collect()
}

impl Parameter {
    /// Also reads a parameter of a template.
    pub fn new(source: &Source, part: Range<usize>) -> Self {
        let tokens = &source.tokens;
        let default = tokens.outermost(part.clone()).find(|&index| tokens.text(index) == "=");
        let range = part.start..default.unwrap_or(part.end);
        let (mut name, mut has_type) = (None, false);
        for index in tokens.outermost(range.clone()) {
            match tokens.text(index) {
                "(" if SPECIFIERS.contains(&tokens.before(index)) => {
                    has_type |= tokens.before(index) == "decltype";
                }
                "(" => {
                    let inner = tokens.declared_name(index + 1..tokens.partner(index));
                    name = inner.filter(|&inner| !is_qualifier(tokens.text(inner))).or(name);
                    break;
                }
                "*" | "&" | "<" | "::" => name = None,
                "typename" if index + 2 >= range.end => has_type = true,
                "struct" | "enum" => {}
                word if is_qualifier(word) || SPECIFIERS.contains(&word) => {}
                word if tokens.is_word(index) => {
                    let is_type = TYPE_WORDS.contains(&word) || tokens.before(index) == "::";
                    name = Some(index).filter(|_| has_type && !is_type);
                    has_type = true;
                }
                _ => {}
            }
        }
        let mut ty = source.without_attributes(range.clone());
        let decays =
            name.is_some_and(|at| tokens.text(at + 1) == "[" && !tokens.is_attribute(at + 1));
        ty.retain(|&index| Some(index) != name && !(decays && Some(index) > name));
        Self { range, name, ty, decays }
    }

    /// The index of the name of its `[[attribute]]`.
    pub fn attribute(&self, source: &Source, name: &str) -> Option<usize> {
        source.tokens.attributes(self.range.clone()).find(|&at| source.tokens.text(at) == name)
    }

    /// The token at which messages about it point.
    pub fn anchor(&self) -> usize {
        self.name.unwrap_or(self.range.start)
    }
}
