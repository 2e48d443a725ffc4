//! The view for programs. Keys are the schema's field names, and an absent field is `null`.

use mtlc_format::{
    container::{Container, Found},
    executable::{DebugInfo, FileLine, Library, Pipeline},
    json, loader,
    manifest::{self, Manifest},
};
use serde::Serialize;
use serde_json::{Value, json};

pub fn render(found: &[Found], manifest: Option<&Manifest>) -> String {
    let report = Report { executables: found.iter().map(executable).collect(), manifest };
    json::to_readable(&report).expect("a report has only strings as keys")
}

#[derive(Serialize)]
struct Report<'a> {
    executables: Vec<ExecutableReport<'a>>,
    manifest: Option<&'a Manifest>,
}

#[derive(Serialize)]
struct ExecutableReport<'a> {
    container: Container,
    offset: usize,
    size: usize,
    violations: Vec<String>,
    pipelines: Vec<PipelineReport<'a>>,
    libraries: Vec<Value>,
    source_files: Vec<Value>,
}

#[derive(Serialize)]
struct PipelineReport<'a> {
    name: &'a str,
    entry_point: &'a str,
    library_ordinal: u32,
    threadgroup_size: [u32; 3],
    max_threads_per_threadgroup: u32,
    threadgroup_size_aligned: bool,
    constant_count: u32,
    binding_flags: Vec<&'static [&'static str]>,
    debug_info: Option<Value>,
}

fn executable(found: &Found) -> ExecutableReport<'_> {
    let Found { ref executable, container, offset, size } = *found;
    let violations = loader::violations(executable, container);
    let files = executable.source_files.iter();
    ExecutableReport {
        container,
        offset,
        size,
        violations: violations.iter().map(ToString::to_string).collect(),
        pipelines: executable.pipelines.iter().map(pipeline).collect(),
        libraries: executable.libraries.iter().map(library).collect(),
        source_files: files.map(|f| json!({"path": f.path, "content": blob(&f.content)})).collect(),
    }
}

fn pipeline(pipeline: &Pipeline) -> PipelineReport<'_> {
    let flags = |&immutable: &bool| if immutable { &["IMMUTABLE"][..] } else { &[] };
    PipelineReport {
        name: &pipeline.name,
        entry_point: &pipeline.entry_point,
        library_ordinal: pipeline.library_ordinal,
        threadgroup_size: pipeline.threadgroup_size,
        max_threads_per_threadgroup: pipeline.max_threads_per_threadgroup,
        threadgroup_size_aligned: pipeline.threadgroup_size_aligned,
        constant_count: pipeline.constant_count,
        binding_flags: pipeline.immutable_bindings.iter().map(flags).collect(),
        debug_info: pipeline.debug_info.as_ref().map(debug_info),
    }
}

fn debug_info(info: &DebugInfo) -> Value {
    let place = |at: &FileLine| json!({"filename": at.filename, "line": at.line});
    let stages = info.stage_locations.iter();
    let stages: Value =
        stages.map(|(stage, at)| json!({"stage": stage, "location": place(at)})).collect();
    json!({"name": info.name, "location": info.location.as_ref().map(place), "stage_locations": stages})
}

fn library(library: &Library) -> Value {
    json!({
        "source": library.source.as_ref().map(|s| json!({"version": s.version, "code": s.code})),
        "metallib": library.metallib.as_deref().map(blob),
        "metallibsym": library.metallibsym.as_deref().map(blob),
    })
}

/// Bytes need not be text, so JSON only identifies them. Other flags extract them.
fn blob(bytes: &[u8]) -> Value {
    json!({"size": bytes.len(), "hash": manifest::hash(bytes)})
}
