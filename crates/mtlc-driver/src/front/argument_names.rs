//! The names of functions' arguments in MLIR's text, which its parser drops.

use std::collections::HashMap;

use mtlc_format::plan::Function;
use mtlc_ir::{Op, Value};
use mtlc_support::input::InputFile;

use crate::source_maps::declared_name;

/// By the name of the function, without their `%`.
pub struct ArgumentNames(HashMap<String, Vec<String>>);

impl ArgumentNames {
    /// `root` was just parsed from `file`. An argument with a location of its own has no name.
    pub fn read(root: Op, file: &InputFile) -> Self {
        let newlines = memchr::memchr_iter(b'\n', &file.bytes);
        let starts = Vec::from_iter([0].into_iter().chain(newlines.map(|newline| newline + 1)));
        let name = |argument: Value| {
            let at = argument.location().position().filter(|at| at.file == file.name)?;
            let line = starts.get((at.line as usize).checked_sub(1)?)?;
            let text = file.bytes.get(line + (at.column as usize).checked_sub(1)?..)?;
            String::from_utf8(declared_name(&[], text)?.strip_prefix(b"%")?.to_vec()).ok()
        };
        let named = |function: Op| {
            let arguments = function.region(0).entry()?.arguments().into_iter();
            Some((function.symbol().to_owned(), arguments.map(name).collect::<Option<_>>()?))
        };
        Self(root.find_all("func.func").into_iter().filter_map(named).collect())
    }

    /// Names the parameters of those of `functions` that have none.
    pub fn give_to<'a>(mut self, functions: impl Iterator<Item = &'a mut Function>) {
        for function in functions.filter(|it| it.parameter_names.is_empty()) {
            let names = self.0.remove(&function.name);
            let is_whole = |names: &Vec<String>| names.len() == function.parameters.len();
            function.parameter_names = names.filter(is_whole).unwrap_or_default();
        }
    }
}
