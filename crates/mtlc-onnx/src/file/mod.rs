//! From a model's files to its messages and constants. All I/O of this crate is here.

mod constants;
mod external;

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
    fs::File,
    io,
    path::{Path, PathBuf},
};

use bytes::Bytes;
use mtlc_ir::{Diagnostic, DiagnosticKind, Result};
use prost::Message;

use crate::proto;

const LFS_POINTER: &[u8] = b"version https://git-lfs";
const LFS_HELP: &str = "fetch the real file with `git lfs pull`";

/// The data of a model's constants.
pub struct Storage {
    /// As the user wrote it. A model that is no file has none.
    model: Option<PathBuf>,
    follows_links: bool,
    external: RefCell<BTreeMap<PathBuf, Bytes>>,
    /// The bytes that were made for each constant, so that all its uses share them.
    converted: RefCell<HashMap<(usize, usize), Bytes>>,
}

impl Storage {
    pub fn new(model: Option<&Path>, follows_links: bool) -> Self {
        let (external, converted) = Default::default();
        Self { model: model.map(Path::to_owned), follows_links, external, converted }
    }

    /// The files of external data that were opened, with their contents.
    pub fn into_files(self) -> Vec<(PathBuf, Bytes)> {
        self.external.into_inner().into_iter().collect()
    }
}

/// The contents of a file, which are read only where they are used. A pipe is read whole.
pub fn map(path: &Path) -> io::Result<Bytes> {
    let file = File::open(path)?;
    if !file.metadata()?.is_file() {
        return mtlc_support::files::read_stream(file).map(Bytes::from);
    }
    // SAFETY: The mapping is only read. mtlc replaces files by renaming, so it never changes one that
    // is mapped; like a linker, it relies on other programs not to rewrite its inputs meanwhile.
    Ok(Bytes::from_owner(unsafe { memmap2::Mmap::map(&file) }?))
}

/// The model in `bytes`, and its graph.
pub fn decode(bytes: &Bytes) -> Result<(proto::Model, proto::Graph)> {
    let invalid = |message: &str| Diagnostic::new(DiagnosticKind::Invalid, None, message);
    let foreign =
        |what: &str, help| Err(invalid(&format!("this is {what}, not an ONNX model")).help(help));
    match &bytes[..] {
        [] => return Err(invalid("the file is empty")),
        all if all.starts_with(LFS_POINTER) => return foreign("a Git LFS pointer", LFS_HELP),
        [b'P', b'K', 3, 4, ..] => {
            return foreign(
                "a ZIP archive",
                "unpack it; or if PyTorch saved it, use `torch.onnx.export`",
            );
        }
        [0x1f, 0x8b, ..] => return foreign("a gzip archive", "unpack it"),
        [_, _, _, _, b'O', b'R', b'T', b'M', ..] => {
            return foreign(
                "onnxruntime's own format",
                "compile the .onnx file that it was made from",
            );
        }
        all if all
            .iter()
            .take(256)
            .all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()) =>
        {
            return foreign(
                "text",
                "mtlc reads the binary form that `onnx.save` writes; a download may have given a web page",
            );
        }
        _ => {}
    }
    let damaged = |problem: &str| {
        invalid(&format!("the model is cut short or damaged: {problem}"))
            .help("download or export it again")
    };
    let mut model = proto::Model::decode(bytes.clone()).map_err(|error| {
        let text = error.to_string();
        let cause = text.trim_start_matches("failed to decode Protobuf message: ");
        if cause.contains("recursion limit") {
            let message = "the model's graphs are nested too deeply";
            return Diagnostic::new(DiagnosticKind::Limit, None, message);
        }
        damaged(&cause.replace("buffer underflow", "a field reaches beyond the end of its data"))
    })?;
    let graph = model.graph.take().ok_or_else(|| damaged("it has no graph"))?;
    // The first versions of the format had no opsets.
    if model.opsets.is_empty() && matches!(model.ir_version, 1 | 2) {
        model.opsets.push(proto::Opset { domain: String::new(), version: 1 });
    }
    if model.opsets.is_empty() {
        return Err(damaged("it imports no opset"));
    }
    Ok((model, graph))
}
