//! Several kernels as one MSL text.

mod arguments;
mod endless_loops;
mod fast_functions;
mod float_atomics;
mod items;
mod matrix_constants;
mod spelling;
mod statements;
mod unrolling;

use std::collections::HashSet;

use mtlc_format::target::{MathMode, Target};
use mtlc_interface::{Validated, support};
use mtlc_msl_syntax::{Rejection, Tokens};
use mtlc_spirv::{Error, program::Program};

use crate::{EntryPointName, Lines, cross, lines, mend};

use self::{arguments::Arguments, items::Items, spelling::Spelling};

/// Metal ignores its pragmas in the lower case that SPIRV-Cross would write. Older compilers may
/// ignore them in any case, and they do not choose the functions of Metal's headers. So a loader
/// that asks for fast math, as IREE's does, gets an error.
pub(crate) const STRICT_HEAD: &str = "\
#pragma METAL fp math_mode(safe)
#pragma METAL fp contract(off)
#pragma STDC FP_CONTRACT OFF
#ifdef __FAST_MATH__
#error This source needs strict math: turn off fast math in the loader, or give mtlc --math fast
#endif
";

/// The MSL of one `MTLLibrary`, built up a kernel at a time.
///
/// Kernels stay at global scope under their entry point names. What else the `n`th kernel declares
/// there starts with `spv{n}_`, as no entry point does.
#[derive(Clone, Debug)]
pub struct Library {
    target: Target,
    pragmas: Vec<String>,
    includes: Vec<String>,
    /// Templates and typedefs that do not depend on the kernel, in order of first use.
    helpers: Vec<String>,
    kernels: String,
    entry_points: HashSet<EntryPointName>,
    /// For each kernel, if they are wanted. They count from the start of `kernels`.
    lines: Option<Vec<Lines>>,
}

impl Library {
    pub fn new(target: Target) -> Self {
        Self {
            target,
            pragmas: Vec::new(),
            includes: vec!["#include <metal_stdlib>".to_owned()],
            helpers: Vec::new(),
            kernels: String::new(),
            entry_points: HashSet::new(),
            lines: None,
        }
    }

    /// A library that also gives [`lines`](Self::lines). Each load is then a statement of its own.
    pub fn with_lines(target: Target) -> Self {
        Self { lines: Some(Vec::new()), ..Self::new(target) }
    }

    /// Translates the only entry point of `module` into a kernel called `name`.
    ///
    /// The module's buffers must be in set 0; their bindings become ids in the argument buffer.
    /// After an error the library is as it was.
    pub fn add(&mut self, module: &Validated, name: &EntryPointName) -> Result<(), Error> {
        self.translate(module, name, false)
    }

    /// Like [`add`](Self::add), for a module from mtlc's own emitter.
    pub fn add_lowered(&mut self, module: &Validated, name: &EntryPointName) -> Result<(), Error> {
        self.translate(module, name, true)
    }

    fn translate(
        &mut self,
        module: &Validated,
        name: &EntryPointName,
        is_lowered: bool,
    ) -> Result<(), Error> {
        if self.entry_points.contains(name) {
            return Err(Error::Bug(format!("a library has two kernels called `{name}`")));
        }
        let parse = if self.lines.is_some() { Program::parse_with_lines } else { Program::parse };
        let mut program = parse(module.words())?;
        program.only_entry_point()?.operands[2] = "main".into();
        support::check(&program)?;
        let endless = endless_loops::find_all(&program, is_lowered);
        let marks = self.lines.is_some().then(|| lines::mark(&mut program));
        let fast = if is_lowered { fast_functions::mark(&mut program) } else { Vec::new() };
        mend::mend(&mut program, &self.target, is_lowered)?;
        let arguments = Arguments::detach(&mut program)?;
        float_atomics::mark(&mut program);
        let counter = endless_loops::mark(&mut program, &endless);
        let has_hints = unrolling::mark(&mut program);
        let text = cross::compile(&program.module, &self.target)?;
        let text = matrix_constants::make_local(&text);

        let tokens = Tokens::new(&text).map_err(|Rejection { line, message, .. }| {
            Error::Bug(format!("in line {line} of SPIRV-Cross's text, {message}:\n{text}"))
        })?;
        let items = Items::split(&tokens)?;
        let prefix = format!("spv{}_", self.entry_points.len());
        let code = arguments.attach(&tokens, &items, &prefix, name)?;
        let (mut code, atomic_helpers) = float_atomics::expand(code, &self.target);
        if let Some(counter) = &counter {
            code = endless_loops::expand(&code, counter);
        }
        if has_hints {
            code = unrolling::expand(&code);
        }
        let code = fast_functions::expand(statements::return_outside_switches(code), &fast);
        let spelling = Spelling {
            prefix: &prefix,
            own_names: &items.own_names,
            entry_point: name.as_str(),
            math: self.target.math,
            has_half: program.has_half(),
            // A loop that may not end may be waiting for another threadgroup's write.
            is_coherent_volatile: counter.is_some() || mend::is_also_volatile(&program),
        };
        let mut code = spelling.apply(&code)?;

        if let Some((all, marks)) = self.lines.as_mut().zip(marks) {
            let (text, lines) = lines::extract(&code, &marks, self.kernels.lines().count() as u32);
            all.push(lines);
            code = text;
        }
        self.kernels += &code;
        self.entry_points.insert(name.clone());
        add_missing(&mut self.pragmas, items.pragmas);
        add_missing(&mut self.pragmas, has_hints.then_some(unrolling::QUIET));
        add_missing(&mut self.includes, items.includes);
        add_missing(&mut self.helpers, items.helpers);
        add_missing(&mut self.helpers, atomic_helpers.iter().map(String::as_str));
        add_missing(&mut self.helpers, counter.map(|_| endless_loops::HELPER));
        Ok(())
    }

    /// For each kernel so far, where the lines of the text came from. They count from 1.
    pub fn lines(&self) -> Vec<Lines> {
        let Some(mut kernels) = self.lines.clone() else { return Vec::new() };
        let first = self.head().lines().count() as u32 + 1;
        kernels.iter_mut().flatten().for_each(|(line, _)| *line += first);
        kernels
    }

    /// The whole text, in ASCII.
    pub fn finish(self) -> String {
        self.head() + &self.kernels
    }

    /// All that comes before the kernels.
    fn head(&self) -> String {
        let mut text = String::new();
        if self.target.math == MathMode::Strict {
            text += STRICT_HEAD;
        }
        for line in self.pragmas.iter().chain(&self.includes) {
            text.extend([line, "\n"]);
        }
        text += "\nusing namespace metal;\n";
        for helper in &self.helpers {
            text.extend(["\n", &spelling::spell_numbers(helper), "\n"]);
        }
        text
    }
}

fn add_missing<'a>(list: &mut Vec<String>, additions: impl IntoIterator<Item = &'a str>) {
    for addition in additions {
        if !list.iter().any(|present| present == addition) {
            list.push(addition.to_owned());
        }
    }
}
