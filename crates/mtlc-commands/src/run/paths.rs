//! What a run does with the paths that it is given, other than reading and writing them.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use mtlc_format::{
    executable::{Executable, SourceFile},
    manifest::Manifest,
    paths,
};
use mtlc_support::files;

use super::{RunArgs, Usage, given};

/// The lines of a larger source are not shown.
const MAX_SHOWN_BYTES: u64 = 16 << 20;

/// Refuses an `--output` that would replace something that the run of `file` reads.
pub fn check_outputs(file: &Path, args: &RunArgs) -> Result<(), Usage> {
    let expected = args.calls().flat_map(|call| &call.expect).map(|expect| &expect.text);
    let values = args.calls().flat_map(|call| &call.inputs).chain(expected);
    let program = [file.to_owned(), paths::manifest_path(file), paths::weights_path(file)];
    let inputs: Vec<PathBuf> = values
        .map(|it| given::split_format(it).1.into())
        .chain(program)
        .flat_map(fs::canonicalize)
        .collect();
    let is_input = |path: &&PathBuf| {
        !files::is_stream(path) && fs::canonicalize(path).is_ok_and(|path| inputs.contains(&path))
    };
    match args.calls().flat_map(|call| &call.outputs).map(|output| &output.text).find(is_input) {
        Some(path) => Err(Usage(format!("{} is both an input and an output", path.display()))),
        None => Ok(()),
    }
}

/// Has the source maps name their files as the user would, from the path of the `source` that was
/// just compiled, and embeds those files so that messages can show their lines.
pub fn show_sources(source: &Path, executable: &mut Executable, manifest: &mut Manifest) {
    let maps = manifest.kernels.iter_mut().flat_map(|kernel| &mut kernel.source_map);
    let mut shown = BTreeMap::new();
    for name in maps.flat_map(|map| &mut map.files) {
        let path = source.with_file_name(&*name);
        if let Some(file) = fs::metadata(&path).ok().filter(fs::Metadata::is_file) {
            *name = path.display().to_string();
            shown.extend((file.len() <= MAX_SHOWN_BYTES).then(|| (name.clone(), path)));
        }
    }
    let read = |(path, file)| Some(SourceFile { path, content: fs::read(file).ok()? });
    executable.source_files.extend(shown.into_iter().filter_map(read));
}
