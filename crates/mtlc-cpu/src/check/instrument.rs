//! Adds the checks to a library's unoptimised LLVM IR, in which each access of the MSL still stands.
//!
//! An access first asks include/check.h where it is to go, and a subscript whether it is in range.
//! Both pass a *site*: a line and column of the MSL. Every function gets the site of its call as
//! one more parameter, so that what happens in a header is charged to the line that called it.

use std::{
    collections::{HashMap, HashSet},
    fmt::Write,
    str::Lines,
};

use super::{Hazard, How, Site, miscompiled::Divisions};
use crate::{
    ir::{self, callee, extend, is_hook, replace, split},
    source::FILE_NAME,
};

/// The added parameter.
const CALLER: &str = "%mtlc.site";
/// The headers call this to learn the site.
const SITE_FUNCTION: &str = "@__mtlc_site";

/// The checked form of `ir`, which has line tables.
pub fn instrument(ir: &str, is_hand_written: bool) -> String {
    let metadata = ir.lines().filter(|line| line.starts_with('!'));
    let definitions = ir.lines().filter_map(|line| match line.split_once(" = ") {
        _ if line.starts_with("define ") => Some(callee(line)?.0),
        Some((name, rest)) if name.starts_with('@') && rest.contains(" alias ") => Some(name),
        _ => None,
    });
    let mut pass = Pass {
        metadata: metadata.filter_map(|line| line.split_once(" = ")).collect(),
        extended: definitions
            .filter(|name| !name.starts_with("@mtlc_") && !is_hook(name))
            .collect(),
        rest: ir.lines(),
        function: None,
        text: String::new(),
        names: 0,
        is_hand_written,
    };
    while let Some(line) = pass.rest.next() {
        pass.rewrite(line);
    }
    // LLVM drops line tables of an unknown version, and would want a line for each added call.
    pass.text.replace("\"Debug Info Version\", i32 3", "\"Debug Info Version\", i32 0")
}

struct Pass<'a> {
    metadata: HashMap<&'a str, &'a str>,
    /// The functions that get the parameter: all that only this library's own code calls.
    extended: HashSet<&'a str>,
    /// The lines after this one.
    rest: Lines<'a>,
    /// The function being rewritten.
    function: Option<Function<'a>>,
    text: String,
    /// How many values have been added.
    names: usize,
    is_hand_written: bool,
}

#[derive(Default)]
struct Function<'a> {
    /// Whether its lines are the ones to report.
    has_sites: bool,
    is_extended: bool,
    /// Pointers into its local variables.
    locals: HashSet<&'a str>,
    divisions: Divisions<'a>,
}

impl<'a> Pass<'a> {
    fn rewrite(&mut self, line: &'a str) {
        let rewritten = if line.starts_with("define ") {
            self.begin_function(line)
        } else if line == "}" {
            self.function = None;
            None
        } else {
            self.instruction(line)
        };
        self.text.extend([rewritten.as_deref().unwrap_or(line), "\n"]);
    }

    fn begin_function(&mut self, line: &'a str) -> Option<String> {
        let (name, parameters) = callee(line).filter(|(name, _)| !is_hook(name))?;
        let is_extended = self.extended.contains(name);
        let has_sites = self.has_sites(line).unwrap_or(false);
        self.function = Some(Function { has_sites, is_extended, ..Function::default() });
        is_extended.then(|| extend(line, parameters, &format!("i64 {CALLER}")))
    }

    /// Generated operators and SPIRV-Cross's helpers count as headers, though they are in the MSL.
    fn has_sites(&self, definition: &str) -> Option<bool> {
        let subprogram = self.debug_info(definition)?;
        let name = field(subprogram, "name")?.trim_start_matches('"');
        let file = field(self.metadata.get(field(subprogram, "file")?)?, "filename")?;
        let is_helper = |rest: &str| rest.starts_with(|first: char| first.is_ascii_uppercase());
        let is_operator =
            |rest: &str| !rest.starts_with(|first: char| first.is_alphanumeric() || first == '_');
        Some(
            file.trim_matches('"') == FILE_NAME
                && (self.is_hand_written
                    || !(name.strip_prefix("spv").is_some_and(is_helper)
                        || name.strip_prefix("operator").is_some_and(is_operator))),
        )
    }

    fn debug_info(&self, line: &str) -> Option<&'a str> {
        let node = line.split_once("!dbg ")?.1.split([',', ' ']).next()?;
        self.metadata.get(node).copied()
    }

    /// The operand that stands for the site of an instruction.
    fn site(&self, line: &str) -> String {
        let own = || {
            let location = self.debug_info(line)?;
            let number = |name| field(location, name)?.parse().ok();
            let line = number("line").filter(|&line| line > 0)?;
            Some(Site { line, column: number("column").unwrap_or(0) }.to_bits().to_string())
        };
        let function = self.function.as_ref().expect("an instruction is in a function");
        let inherited = || if function.is_extended { CALLER } else { "0" }.to_owned();
        function.has_sites.then(own).flatten().unwrap_or_else(inherited)
    }

    /// Writes what must come before `line`, and gives what replaces it.
    fn instruction(&mut self, line: &'a str) -> Option<String> {
        let (result, opcode, rest) = ir::instruction(line)?;
        let operands = ir::operands(rest);
        let word = |operand: usize, from_end: usize| {
            operands.get(operand)?.iter().rev().nth(from_end).copied()
        };
        let nth = |operand: usize, index: usize| operands.get(operand)?.get(index).copied();
        let function = self.function.as_mut()?;
        let hazard = function.divisions.hazard(result, opcode, &operands);
        // One unit in the last place is no fault of a kernel that people have tried on a Mac.
        let matters = |&hazard: &Hazard| !(self.is_hand_written && hazard == Hazard::HalfDivision);
        if let Some(hazard) = hazard.filter(matters).filter(|_| function.has_sites) {
            self.hook(line, "i32 @__mtlc_check_hazard", &format!("i32 {}", hazard as u32));
        }
        let locals = &mut self.function.as_mut()?.locals;
        let is_atomic = nth(0, 0) == Some("atomic");
        let (pointer, ty, how) = match opcode {
            "alloca" => {
                locals.insert(result);
                return None;
            }
            "getelementptr" => {
                if locals.contains(word(1, 0)?) {
                    locals.insert(result);
                }
                let (ty, array) = (word(0, 0)?, word(1, 0)?);
                (operands.get(2)? == &["i64", "0"] && nth(3, 0)? == "i64").then_some(())?;
                return self.subscript(line, ty, array, word(3, 0)?);
            }
            "call" => return self.call(line, result),
            "load" => {
                (nth(1, 1)?, word(0, 0)?, if is_atomic { How::AtomicLoad } else { How::Load })
            }
            "store" => {
                let ty =
                    operands[0].iter().find(|word| !matches!(**word, "atomic" | "volatile"))?;
                (nth(1, 1)?, *ty, if is_atomic { How::AtomicStore } else { How::Store })
            }
            "atomicrmw" if word(0, 2) == Some("and") => (word(0, 0)?, nth(1, 0)?, How::AtomicMask),
            "atomicrmw" if word(0, 2) == Some("xchg") => (word(0, 0)?, nth(1, 0)?, How::AtomicMask),
            "atomicrmw" | "cmpxchg" => (word(0, 0)?, nth(1, 0)?, How::AtomicUpdate),
            _ => return None,
        };
        let checked = self.access(line, pointer, &size_of_type(ty), how)?;
        Some(replace(line, &[(pointer, checked)]))
    }

    fn call(&mut self, line: &'a str, result: &str) -> Option<String> {
        let (name, arguments) = callee(line)?;
        if name == SITE_FUNCTION {
            return Some(format!("  {result} = add i64 {}, 0", self.site(line)));
        }
        if self.extended.contains(name) {
            return Some(extend(line, arguments, &format!("i64 {}", self.site(line))));
        }
        let (target, source, bytes) = ir::transfer(name, arguments)?;
        // The store is announced last, because the checker next looks at what it wrote.
        let source =
            source.and_then(|from| Some((from, self.access(line, from, bytes, How::Copy)?)));
        let target = self.access(line, target, bytes, How::Store).map(|checked| (target, checked));
        Some(replace(line, &target.into_iter().chain(source).collect::<Vec<_>>()))
    }

    /// Gives the pointer to use instead, unless this one is known to be a thread's own.
    fn access(&mut self, line: &str, pointer: &str, bytes: &str, how: How) -> Option<String> {
        if !pointer.starts_with('%') || self.function.as_ref()?.locals.contains(pointer) {
            return None;
        }
        let arguments = format!("ptr {pointer}, i64 {bytes}, i32 {}", how as u32);
        Some(self.hook(line, "ptr @__mtlc_check_access", &arguments))
    }

    fn subscript(&mut self, line: &str, ty: &str, array: &str, index: &str) -> Option<String> {
        let (count, element) = ty.strip_prefix('[')?.strip_suffix(']')?.split_once(" x ")?;
        let count: u64 = count.parse().ok()?;
        if index.parse().is_ok_and(|index: u64| index < count) {
            return None;
        }
        let stride = size_of_type(element);
        let arguments = format!("ptr {array}, i64 {index}, i64 {count}, i64 {stride}");
        let or_end = if self.may_be_end(line) { "_or_end" } else { "" };
        let checked = self.hook(line, &format!("i64 @__mtlc_check_index{or_end}"), &arguments);
        Some(replace(line, &[(index, checked)]))
    }

    /// Whether a subscript may be that of `&array[count]`: the user wrote it, and its result is
    /// first stored or compared.
    fn may_be_end(&self, line: &str) -> bool {
        let first_use = || {
            let (result, ..) = ir::instruction(line)?;
            let mut body = self.rest.clone().take_while(|&line| line != "}");
            let user = body.find(|line| line.split([' ', ',', ')']).any(|word| word == result))?;
            let (_, opcode, rest) = ir::instruction(user)?;
            let is_stored = opcode == "store" && rest.starts_with(&format!("ptr {result},"));
            Some(is_stored || matches!(opcode, "icmp" | "ptrtoint"))
        };
        self.is_hand_written
            && self.function.as_ref().is_some_and(|function| function.has_sites)
            && first_use() == Some(true)
    }

    fn hook(&mut self, line: &str, function: &str, arguments: &str) -> String {
        self.names += 1;
        let (name, site) = (format!("%mtlc.{}", self.names), self.site(line));
        let _ = writeln!(self.text, "  {name} = call {function}({arguments}, i64 {site})");
        name
    }
}

fn size_of_type(ty: &str) -> String {
    format!("ptrtoint (ptr getelementptr ({ty}, ptr null, i64 1) to i64)")
}

/// The value of `name: value` in a metadata node.
fn field<'a>(node: &'a str, name: &str) -> Option<&'a str> {
    let fields = node.split_once('(')?.1.strip_suffix(')')?;
    split(fields, b',').into_iter().find_map(|field| field.strip_prefix(name)?.strip_prefix(": "))
}
