//! Constants in other files. A model may come from anyone, and its weights end up in the output, so it
//! must not be able to name a file outside its own folder.

use std::path::{Component, Path};

use bytes::Bytes;
use mtlc_ir::{Diagnostic, DiagnosticKind, Result};

use super::{LFS_HELP, LFS_POINTER, Storage, map};
use crate::proto;

fn invalid(message: String) -> Diagnostic {
    Diagnostic::new(DiagnosticKind::Invalid, None, message)
}

impl Storage {
    /// The `length` bytes that `entries` point to.
    pub(super) fn external(&self, entries: &[proto::Entry], length: u64) -> Result<Bytes> {
        let entry = |key| entries.iter().rfind(|entry| entry.key == key).map(|entry| &entry.value);
        let number = |key| {
            let parse = |text: &String| {
                text.parse::<u64>()
                    .map_err(|_| invalid(format!("its {key}, {text:?}, is not a number of bytes")))
            };
            entry(key).map(parse).transpose()
        };
        let location = entry("location").filter(|location| !location.is_empty());
        let location =
            location.ok_or_else(|| invalid("its external data has no location".into()))?;
        if let Some(stated) = number("length")?.filter(|&stated| stated != length && stated != 0) {
            return Err(invalid(format!(
                "its shape needs {length} bytes, but its data has {stated}"
            )));
        }
        let (start, file) = (number("offset")?.unwrap_or(0), self.open(location)?);
        match start.checked_add(length).filter(|&end| end <= file.len() as u64) {
            Some(end) => Ok(file.slice(start as usize..end as usize)),
            None => Err(invalid(format!(
                "it needs {length} bytes from offset {start} of {location:?}, which has only {}",
                file.len()
            ))
            .help("that file is cut short, or belongs to another model")),
        }
    }

    fn open(&self, location: &str) -> Result<Bytes> {
        let model = self.model.as_deref().ok_or_else(|| {
            invalid(format!("its data is in {location:?}, and the model has no folder"))
                .help("give the model as a file")
        })?;
        // Models that were saved on Windows have its separator.
        let location = &location.replace('\\', "/");
        let is_plain = |step| matches!(step, Component::Normal(_) | Component::CurDir);
        if !Path::new(location).components().all(is_plain) {
            return Err(invalid(format!("its data, {location:?}, must lie in the model's folder"))
                .help("a location may not be absolute or contain `..`; save the model again with its data beside it"));
        }
        let path = model.with_file_name(location);
        if let Some(bytes) = self.external.borrow().get(&path) {
            return Ok(bytes.clone());
        }
        let unreadable = |error| {
            invalid(format!("cannot read its data from {path:?}: {error}"))
                .help("keep that file beside the model, under the name that it was saved with")
        };
        let target = path.canonicalize().map_err(unreadable)?;
        // In Hugging Face's cache, both files are links into one other folder.
        let folders = [
            model.with_file_name(".").canonicalize().ok(),
            model.canonicalize().ok().map(|it| it.with_file_name("")),
        ];
        if !self.follows_links && !folders.iter().flatten().any(|folder| target.starts_with(folder))
        {
            return Err(invalid(format!(
                "a symbolic link leads its data, {location:?}, out of the model's folder"
            ))
            .help("if you made that link, pass `--follow-data-links`"));
        }
        if !target.is_file() {
            return Err(invalid(format!("its data, {location:?}, is not a regular file")));
        }
        let bytes = map(&target).map_err(unreadable)?;
        if bytes.starts_with(LFS_POINTER) {
            return Err(
                invalid(format!("its data, {location:?}, is a Git LFS pointer")).help(LFS_HELP)
            );
        }
        self.external.borrow_mut().insert(path, bytes.clone());
        Ok(bytes)
    }
}
