//! Takes SPIRV-Cross's text apart into what kernels share and what is one kernel's own.

use std::collections::HashSet;

use mtlc_spirv::Error;

/// How SPIRV-Cross starts the kernel of a module whose entry point is `main`.
pub(super) const KERNEL_START: &str = "kernel void main0(";

/// The top-level declarations of one translation.
#[derive(Debug, Default)]
pub(super) struct Items<'a> {
    pub(super) pragmas: Vec<&'a str>,
    pub(super) includes: Vec<&'a str>,
    /// SPIRV-Cross's templates and typedefs, which have the same text in every translation.
    pub(super) helpers: Vec<&'a str>,
    /// The module's structs, constants and functions.
    pub(super) own: Vec<&'a str>,
    /// The names that `own` declares.
    pub(super) own_names: HashSet<&'a str>,
    pub(super) kernel: &'a str,
}

impl<'a> Items<'a> {
    pub(super) fn split(text: &'a str) -> Result<Self, Error> {
        let mut items = Self::default();
        let (mut start, mut end, mut depth) = (0, 0, 0);
        for line in text.split_inclusive('\n') {
            let is_between_items = start == end;
            end += line.len();
            let line = line.trim_end();
            if is_between_items && items.take_header_line(line)? {
                start = end;
            } else if !line.trim_start().starts_with("//") {
                depth += line.matches('{').count();
                depth -= line.matches('}').count().min(depth);
                if depth == 0 && line.ends_with([';', '}']) {
                    items.take_declaration(text[start..end].trim_end());
                    start = end;
                }
            }
        }
        if start != end || items.kernel.is_empty() {
            return Err(Error::Bug(format!("SPIRV-Cross printed no whole kernel:\n{text}")));
        }
        Ok(items)
    }

    fn take_header_line(&mut self, line: &'a str) -> Result<bool, Error> {
        if line.starts_with("#pragma ") {
            self.pragmas.push(line);
        } else if line.starts_with("#include ") {
            self.includes.push(line);
        } else if line.starts_with("#line ") {
            // A function's first line, which comes again in its body.
        } else if line.starts_with('#') {
            return Err(Error::Bug(format!("kernels cannot share SPIRV-Cross's `{line}`")));
        } else {
            return Ok(line.is_empty() || line == "using namespace metal;");
        }
        Ok(true)
    }

    fn take_declaration(&mut self, item: &'a str) {
        if item.starts_with(KERNEL_START) {
            self.kernel = item;
        } else if let Some(name) = declared_name(item).filter(|name| is_own_name(name)) {
            self.own_names.insert(name);
            self.own.push(item);
        } else {
            self.helpers.push(item);
        }
    }
}

/// The last word before a declaration's parameters, bounds, attributes, initializer or body.
fn declared_name(item: &str) -> Option<&str> {
    let head = item.lines().find(|line| !line.starts_with("static inline __attribute__"))?;
    head.split(['(', '[', '=', ';']).next()?.split_ascii_whitespace().next_back()
}

/// Everything that a mended module declares ends in `_ID`, but for the one built-in constant.
fn is_own_name(name: &str) -> bool {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    (stem.len() < name.len() && stem.ends_with('_')) || name == "gl_WorkGroupSize"
}
