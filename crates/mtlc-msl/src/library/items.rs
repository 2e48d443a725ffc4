//! Takes SPIRV-Cross's text apart into what kernels share and what is one kernel's own.

use std::collections::HashSet;

use mtlc_msl_syntax::{Function, Item, Outline, Token, Tokens, is_directive};
use mtlc_spirv::Error;

/// The top-level declarations of one translation.
pub(super) struct Items<'a> {
    pub(super) pragmas: Vec<&'a str>,
    pub(super) includes: Vec<&'a str>,
    /// SPIRV-Cross's templates and typedefs, which have the same text in every translation.
    pub(super) helpers: Vec<&'a str>,
    /// The module's structs, constants and functions.
    pub(super) own: Vec<&'a str>,
    /// The names that `own` declares.
    pub(super) own_names: HashSet<&'a str>,
    pub(super) kernel: Function<'a>,
}

impl<'a> Items<'a> {
    pub(super) fn split(tokens: &Tokens<'a>) -> Result<Self, Error> {
        let (text, outline) = (tokens.source, Outline::new(tokens));
        // That is what SPIRV-Cross calls an entry point `main`.
        let kernel = outline.functions.into_iter().find(|function| function.name == "main0");
        let missing = || Error::Bug(format!("SPIRV-Cross printed no kernel:\n{text}"));
        let (kernel, own_names) = (kernel.ok_or_else(missing)?, HashSet::new());
        let [pragmas, includes, helpers, own] = Default::default();
        let mut items = Self { pragmas, includes, helpers, own, own_names, kernel };

        let (mut directives, mut start) = (tokens.directives.iter().peekable(), 0);
        for Item { name, range } in outline.items {
            let (first, end) = (tokens.code[range.start], tokens.code[range.end - 1].end());
            while let Some(directive) = directives.next_if(|next| next[0].offset < end) {
                if directive[0].offset < first.offset {
                    start = directive.last().map_or(start, Token::end);
                    items.take_directive(directive, &text[directive[0].offset..start])?;
                }
            }
            // With the comments above it.
            let item = text[start..end].trim_start();
            start = end;
            if is_own_name(name) {
                items.own_names.insert(name);
                items.own.push(item);
            } else if name != items.kernel.name && item != "using namespace metal;" {
                items.helpers.push(item);
            }
        }
        Ok(items)
    }

    fn take_directive(&mut self, directive: &[Token], line: &'a str) -> Result<(), Error> {
        if is_directive(directive, "pragma") {
            self.pragmas.push(line);
        } else if is_directive(directive, "include") {
            self.includes.push(line);
        // A function's first line comes again in its body.
        } else if !is_directive(directive, "line") {
            return Err(Error::Bug(format!("kernels cannot share SPIRV-Cross's `{line}`")));
        }
        Ok(())
    }
}

/// Everything that a mended module declares ends in `_ID`, but for the one built-in constant.
fn is_own_name(name: &str) -> bool {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    (stem.len() < name.len() && stem.ends_with('_')) || name == "gl_WorkGroupSize"
}
