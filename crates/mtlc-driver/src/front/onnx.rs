//! ONNX models.

use std::{collections::HashMap, path::Path};

use mtlc_ir::Result;
use mtlc_onnx::{Bytes, Model, Settings};
use mtlc_support::input::InputFile;

use super::{Front, nesting};
use crate::{Language, Source, source::unread, unit::Unit};

/// What the models of one compilation have in common.
pub struct Models {
    count: usize,
    /// For each flag, the models so far in which it names nothing.
    misses: HashMap<String, usize>,
    /// The models and their external data. Their weights are views of these.
    pub contents: Vec<Bytes>,
}

impl Models {
    pub fn among(sources: &[Source]) -> Self {
        let count = sources.iter().filter(|source| source.language == Language::Onnx).count();
        Self { count, misses: HashMap::new(), contents: Vec::new() }
    }
}

impl<'context> Front<'_, 'context> {
    pub(super) fn read_onnx(
        &mut self,
        file: &mut InputFile,
        mapped: Option<Bytes>,
    ) -> Result<Unit<'context>> {
        let bytes = mapped.unwrap_or_else(|| std::mem::take(&mut file.bytes).into());
        let model = self.timing.measure("parse", || Model::decode(&bytes))?;
        let stem = Path::new(&file.name).file_stem().and_then(|stem| stem.to_str());
        let settings = Settings {
            name: &file.name,
            path: file.is_file.then_some(&file.path),
            function: stem.filter(|_| self.models.count > 1).unwrap_or("main"),
            dims: &self.options.dims,
            ignores_dim_names: self.options.ignore_dim_names,
            state: &self.options.state,
            follows_data_links: self.options.follow_data_links,
        };
        for (flag, error) in model.unmatched_flags(&settings) {
            let misses = self.models.misses.entry(flag).or_default();
            *misses += 1;
            if *misses == self.models.count {
                return Err(error);
            }
        }
        let context = self.context();
        let imported = self.timing.measure("import ONNX", || model.import(context, &settings))?;
        drop(model);
        self.models.contents.push(bytes);
        for (path, contents) in imported.external {
            // Such data is not worth hashing, so the compilation is not cached as a whole.
            self.includes.is_incomplete = true;
            self.includes.files.push(unread(&path));
            self.models.contents.push(contents);
        }
        nesting::check_regions(imported.module.op())?;
        self.lower(&imported.module, &file.name, self.options.math)
    }
}
