//! The test suite's own tests of values, built into mtlc.
//!
//! A case is a `RUN:` line that gives the whole file to `run-exactly` or `run-everywhere`.

macro_rules! embed {
    ($($folder:literal: [$($path:literal,)*],)*) => {
        [$($(($path, include_str!(concat!("../../../../test/inputs/", $folder, "/", $path)))),*),*]
    };
}

/// Paths in folders of `test/inputs`, and texts. Each compiles without flags.
pub const FILES: &[(&str, &str)] = &embed![
    "mlir": [
        "frames/defaults.mlir",
        "hosts/launch-func.mlir",
        "hosts/launch.mlir",
        "kernels/arguments.mlir",
        "kernels/control-flow.mlir",
        "kernels/ids.mlir",
        "kernels/literals.mlir",
        "kernels/memory.mlir",
        "kernels/names.mlir",
        "kernels/vector-accesses.mlir",
        "kernels/views.mlir",
        "tensors/exported.mlir",
        "tensors/schedules.mlir",
    ],
    "self-test": [
        "matrices.mlir",
        "opencl.cl",
        "wgsl.wgsl",
        "glsl.comp",
        "hazards/coherence.cl",
        "hazards/divisions.wgsl",
        "hazards/endless-loop.wgsl",
        "hazards/floats-and-barriers.mlir",
        "hazards/shuffles-and-ballots.comp",
    ],
];

/// The arguments of `mtlc run`, after the file, for each case in `text`.
pub fn read(text: &str) -> Vec<Vec<String>> {
    let mut definitions: Vec<(String, String)> = Vec::new();
    let (mut cases, mut command, mut has_manifest) = (Vec::new(), String::new(), true);
    for line in text.lines().map(str::trim) {
        let (definition, run) = (line.strip_prefix("// DEFINE:"), line.strip_prefix("// RUN:"));
        let Some(part) = definition.or(run) else { continue };
        command += part.trim_end_matches('\\');
        if part.ends_with('\\') {
            continue;
        }
        let whole = std::mem::take(&mut command);
        if let Some((name, value)) = whole.split_once('=').filter(|_| definition.is_some()) {
            definitions.push((name.trim().into(), value.into()));
            continue;
        }
        let whole = definitions.iter().fold(whole, |text, (name, value)| text.replace(name, value));
        has_manifest &= !whole.contains("rm %t.mtl1.json");
        let words: Vec<&str> = whole.split_whitespace().collect();
        if let ["run-exactly" | "run-everywhere", file, arguments @ ..] = &*words
            && (*file == "%s" || (*file == "%t.mtl1" && has_manifest))
            && arguments.contains(&"--expect")
            && !arguments.contains(&"--gpu-family")
            && !whole.split_once(file).is_some_and(|(_, rest)| rest.contains(['%', '|', '&', '\'']))
        {
            cases.push(arguments.iter().map(|&word| word.into()).collect());
        }
    }
    cases
}
