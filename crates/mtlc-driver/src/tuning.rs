//! `--tuning`: the file, and what a compilation says about its entries.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use mtlc_format::tuning::{Entry, KEY_DIGITS, Site, TuningFile};
use mtlc_support::{DiagnosticKind, Position, input::InputFile};

use crate::{Diagnostic, Error, Severity, report};

/// The schedules that `mtlc tune` chose. Each becomes a variant of its dispatch, which only the GPU
/// that it was tuned on runs.
#[derive(Clone, Debug)]
pub struct Tuning {
    source: InputFile,
    file: TuningFile,
    only_gpu: Option<String>,
}

impl Tuning {
    /// Reads a tuning file. The depfile of a compilation with it names it.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let source = InputFile::read(path, &path.to_string_lossy());
        Self::parse(source.map_err(|source| Error::Read { path: path.to_owned(), source })?)
    }

    /// Reads the contents of a tuning file. Messages call it `name`.
    pub fn new(name: &str, bytes: impl Into<Vec<u8>>) -> Result<Self, Error> {
        Self::parse(InputFile::new(name, bytes.into()))
    }

    /// For an executable that will run on the device of this name. The entries for all others are
    /// then foreign: a warning names them, and they are ignored.
    pub fn only_for(self, gpu: &str) -> Self {
        Self { only_gpu: Some(gpu.into()), ..self }
    }

    /// For `mtlc tune`.
    #[doc(hidden)]
    pub fn into_file(self) -> TuningFile {
        self.file
    }

    fn parse(source: InputFile) -> Result<Self, Error> {
        let file = TuningFile::parse(&source)
            .map_err(|error| Error::Rejected(report::message(&error, &[&source]).into()))?;
        Ok(Self { source, file, only_gpu: None })
    }

    pub(crate) fn path(&self) -> Option<PathBuf> {
        self.source.is_file.then(|| self.source.path.clone())
    }

    /// Those that are not foreign.
    pub(crate) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.file.entries.iter().filter(|entry| !self.is_foreign(&entry.gpu))
    }

    fn is_foreign(&self, gpu: &str) -> bool {
        self.only_gpu.as_ref().is_some_and(|only| only != gpu)
    }

    /// Names each entry that none of `sites` took, and the GPUs that the others are for. Where only
    /// a part of the input was compiled, an entry may be for the rest.
    pub(crate) fn remarks(&self, sites: &[Site], is_partial: bool) -> Vec<Diagnostic> {
        let warning = |line, message: String| {
            let position = Position { file: self.source.name.clone(), line, column: 1 };
            mtlc_support::Diagnostic::new(DiagnosticKind::Warning, Some(position), message)
        };
        let mut warnings = Vec::new();
        for (gpu, line) in self.file.sections.iter().filter(|(gpu, _)| self.is_foreign(gpu)) {
            let own = self.only_gpu.as_deref().unwrap_or_default();
            let message = format!(
                "foreign entries are ignored: these are for `{gpu}`, and this device is `{own}`"
            );
            warnings.push(warning(*line, message));
        }
        let taken: HashSet<usize> = sites.iter().flat_map(|site| site.entries.clone()).collect();
        let mut gpus = Vec::new();
        for (index, entry @ Entry { gpu, key, line, .. }) in self.entries().enumerate() {
            let cause = if taken.contains(&index) {
                gpus.push(format!("`{gpu}`"));
                continue;
            } else if sites.iter().any(|site| site.key == entry.site().0) {
                "the dispatch's schedule does not take these parameters for this target"
            } else if sites.iter().any(|site| site.key.get(..KEY_DIGITS) == key.get(..KEY_DIGITS)) {
                "the dispatch has no such variant or range of sizes for this target"
            } else if is_partial {
                continue;
            } else {
                "the input has no such dispatch"
            };
            let message = format!("the stale entry `{key}` for `{gpu}` is ignored: {cause}");
            warnings
                .push(warning(*line, message).help("remove its line, and run `mtlc tune` again"));
        }
        let mut remarks = Vec::from_iter(warnings.iter().map(|warning| Diagnostic {
            kind: "tuning",
            ..report::message(warning, &[&self.source])
        }));
        gpus.sort();
        gpus.dedup();
        if self.only_gpu.is_none() && !gpus.is_empty() {
            let (name, gpus) = (&self.source.name, gpus.join(", "));
            let note = format!(
                "{name} is tuned for {gpus}; any other GPU ignores it and runs the default schedules"
            );
            remarks.push(Diagnostic::new(Severity::Note, "tuning", note));
        }
        remarks
    }
}
