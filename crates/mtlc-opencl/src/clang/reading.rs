//! Chooses how clang reads a file, and runs it.
//!
//! The first reading is quick and declares only what mtlc supports. Later ones declare more, so that
//! one kernel's `double` does not keep the others from being compiled, but leave those others the
//! same macros and types.

use std::{
    io,
    path::Path,
    process::{Command, Output},
};

use memchr::memmem;
use mtlc_support::{clang::Files, input::InputFile};

use super::{
    flags::{self, Features, Literals},
    prelude,
};
use crate::Options;

/// What clang has made of a file.
pub struct Reading {
    pub output: Output,
    pub literals: Literals,
    /// For a file that uses `double` without enabling it: the IR with literals of that type, which
    /// they have on every device that can build the file.
    pub with_double_literals: Option<Vec<u8>>,
}

pub struct Reader<'clang, 'a> {
    pub clang: &'clang Path,
    pub source: &'a InputFile,
    pub options: &'a Options<'a>,
    pub files: Files<'a>,
    pub included: Vec<InputFile>,
}

impl Reader<'_, '_> {
    pub fn read(&mut self) -> io::Result<Reading> {
        let first = self.compile_supported()?;
        let may_be_double = !flags::has_float_literals(self.options);
        let text = match may_be_double && (!first.has_kernels() || self.mentions("fp64")) {
            true => self.run(Features::OnDemand, Literals::Float, &["-E", "-P"])?.stdout,
            false => Vec::new(),
        };
        let text = String::from_utf8_lossy(&text);
        let is_enabled = text.lines().any(enables_double);
        if first.has_kernels() && !is_enabled {
            return Ok(first);
        }

        let literals = |are_double| if are_double { Literals::Double } else { Literals::Float };
        let mut second = self.compile(Features::Declared, literals(is_enabled))?;
        if second.has_kernels() {
            if !is_enabled && words(&text).any(names_double) {
                let other = self.compile(Features::Declared, Literals::Double)?;
                second.with_double_literals = other.has_kernels().then_some(other.output.stdout);
            }
            return Ok(second);
        }
        // Kernels that all stand inside `#ifdef cl_khr_fp64` should be refused for what they are.
        let third = self.compile(Features::Announced, literals(may_be_double))?;
        Ok(if third.has_kernels() || second.is_valid() { third } else { second })
    }

    /// Reads as a device without `double` does, for which a file needs no kernel.
    pub fn read_object(&mut self) -> io::Result<Reading> {
        let first = self.compile_supported()?;
        if first.is_valid() { Ok(first) } else { self.compile(Features::Declared, Literals::Float) }
    }

    /// One overload in the source hides all that clang would declare on demand, and may be for a type
    /// that mtlc refuses, such as an `atom_add` of 64 bits. So it must meet those of mtlc, and no more.
    fn compile_supported(&mut self) -> io::Result<Reading> {
        let quick = self.compile(Features::OnDemand, Literals::Float)?;
        let has_overloads = if quick.is_valid() {
            quick.defines_overloads()
        } else {
            self.mentions("overloadable")
        };
        if !has_overloads {
            return Ok(quick);
        }
        let whole = self.compile(Features::Supported, Literals::Float)?;
        Ok(if whole.is_valid() { whole } else { quick })
    }

    /// Whether `word` is anywhere in the text.
    fn mentions(&self, word: &str) -> bool {
        let files = self.included.iter().chain([self.source]).map(|file| &file.bytes[..]);
        let mut texts = files.chain(self.options.defines.iter().map(String::as_bytes));
        texts.any(|text| memmem::find(text, word.as_bytes()).is_some())
    }

    fn compile(&mut self, features: Features, literals: Literals) -> io::Result<Reading> {
        let output = self.run(features, literals, &[])?;
        self.included.extend(self.files.add_included(&output.stderr));
        Ok(Reading { output, literals, with_double_literals: None })
    }

    fn run(&self, features: Features, literals: Literals, more: &[&str]) -> io::Result<Output> {
        let mut command = Command::new(self.clang);
        command.args(flags::for_clang(self.options, features, literals)).args(more);
        self.files.run(&mut command, &prelude::text(self.options, features))
    }
}

impl Reading {
    fn is_valid(&self) -> bool {
        self.output.status.success()
    }

    fn has_kernels(&self) -> bool {
        self.is_valid() && memmem::find(&self.output.stdout, b" spir_kernel ").is_some()
    }

    fn defines_overloads(&self) -> bool {
        let mut lines = self.output.stdout.split(|&byte| byte == b'\n');
        lines.any(|line| line.starts_with(b"define ") && memmem::find(line, b" @_Z").is_some())
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    words.filter(|word| !word.is_empty())
}

fn enables_double(line: &str) -> bool {
    let words: Vec<_> = words(line).collect();
    matches!(words[..], ["pragma", "OPENCL", "EXTENSION", "cl_khr_fp64" | "cl_amd_fp64", "enable"])
}

fn names_double(word: &str) -> bool {
    let word = word.trim_start_matches("as_").trim_start_matches("convert_");
    let rest = word.strip_prefix("double").map(|rest| rest.trim_start_matches(char::is_numeric));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with("_rt"))
}
