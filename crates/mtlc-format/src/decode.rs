//! From a flatbuffer to an [`Executable`].

use flatbuffers::{ErrorTraceDetail, InvalidFlatbuffer, VerifierOptions};

use crate::{
    executable::{DebugInfo, Executable, FileLine, Library, MslSource, Pipeline, SourceFile},
    schema,
};

/// Verifies and copies the flatbuffer, or says what is wrong with it.
pub fn decode(bytes: &[u8]) -> Result<Executable, String> {
    let options = VerifierOptions {
        // Tables may share a string, and each gets a copy: without a bound, a small file could
        // fill memory.
        max_apparent_size: bytes.len().saturating_mul(32),
        max_tables: usize::MAX,
        ..VerifierOptions::default()
    };
    let root = schema::root_as_executable_def_with_opts(&options, bytes).map_err(describe)?;
    Ok(Executable {
        pipelines: root.pipelines().into_iter().flatten().map(pipeline).collect(),
        libraries: root.libraries().into_iter().flatten().map(library).collect(),
        source_files: root.source_files().into_iter().flatten().map(source_file).collect(),
    })
}

/// Names the faulty field by its path from the root, as in `libraries[0].source.code`.
fn describe(error: InvalidFlatbuffer) -> String {
    use InvalidFlatbuffer as E;
    let (trace, fault) = match &error {
        E::RangeOutOfBounds { error_trace, .. }
        | E::SignedOffsetOutOfBounds { error_trace, .. } => {
            (error_trace, "lies outside the file, which may be cut short")
        }
        E::Utf8Error { error_trace, .. } => (error_trace, "is not UTF-8"),
        E::MissingNullTerminator { error_trace, .. } => (error_trace, "lacks its closing zero"),
        E::Unaligned { error_trace, .. } => (error_trace, "is misaligned"),
        E::ApparentSizeTooLarge => return "its tables refer to the same bytes too often".into(),
        other => return other.to_string().trim_end().into(),
    };
    let mut path = String::new();
    for step in trace.as_ref().iter().rev() {
        path += &match step {
            ErrorTraceDetail::VectorElement { index, .. } => format!("[{index}]"),
            ErrorTraceDetail::TableField { field_name: name, .. }
            | ErrorTraceDetail::UnionVariant { variant: name, .. } => format!(".{name}"),
        };
    }
    match path.strip_prefix('.') {
        Some(path) => format!("`{path}` {fault}"),
        None => format!("the root table {fault}"),
    }
}

fn text(field: Option<&str>) -> String {
    field.unwrap_or_default().to_owned()
}

fn pipeline(def: schema::PipelineDef<'_>) -> Pipeline {
    let flags = def.binding_flags().into_iter().flatten();
    Pipeline {
        name: text(def.name().filter(|name| !name.is_empty()).or(def.entry_point())),
        entry_point: text(def.entry_point()),
        library_ordinal: def.library_ordinal(),
        threadgroup_size: def.threadgroup_size().map_or([0; 3], |s| [s.x(), s.y(), s.z()]),
        max_threads_per_threadgroup: def.max_threads_per_threadgroup(),
        threadgroup_size_aligned: def.threadgroup_size_aligned(),
        constant_count: def.constant_count(),
        immutable_bindings: flags.map(|f| f.contains(schema::BindingBits::IMMUTABLE)).collect(),
        debug_info: def.debug_info().map(debug_info),
    }
}

fn debug_info(def: schema::ExportDef<'_>) -> DebugInfo {
    let stages = def.stage_locations().into_iter().flatten();
    DebugInfo {
        name: text(def.name()),
        location: def.location().map(file_line),
        stage_locations: stages
            .map(|at| (text(at.stage()), at.location().map(file_line).unwrap_or_default()))
            .collect(),
    }
}

fn file_line(def: schema::FileLineLocDef<'_>) -> FileLine {
    FileLine { filename: text(def.filename()), line: def.line() }
}

fn library(def: schema::LibraryDef<'_>) -> Library {
    Library {
        source: def.source().map(|s| MslSource { version: s.version(), code: text(s.code()) }),
        metallib: def.metallib().map(|vector| vector.bytes().to_vec()),
        metallibsym: def.metallibsym().map(|vector| vector.bytes().to_vec()),
    }
}

fn source_file(def: schema::SourceFileDef<'_>) -> SourceFile {
    let content = def.content().map(|vector| vector.bytes().to_vec()).unwrap_or_default();
    SourceFile { path: text(def.path()), content }
}
