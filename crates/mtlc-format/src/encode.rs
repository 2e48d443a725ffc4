//! From an [`Executable`] to its flatbuffer.

use flatbuffers::{FLATBUFFERS_MAX_BUFFER_SIZE, FlatBufferBuilder, Vector, WIPOffset};

use crate::{
    executable::{DebugInfo, Executable, FileLine, Library, Pipeline, SourceFile},
    schema,
};

/// Builds the flatbuffer, unless it is too large to be one.
pub fn encode(executable: &Executable) -> Option<FlatBufferBuilder<'static>> {
    // The builder panics when it outgrows the format, so the size is bounded beforehand.
    let capacity = size_bound(executable);
    if capacity >= FLATBUFFERS_MAX_BUFFER_SIZE {
        return None;
    }
    let mut builder = FlatBufferBuilder::with_capacity(capacity);
    let b = &mut builder;
    let mut files: Vec<_> = executable.source_files.iter().collect();
    files.sort_by_key(|file| &file.path);
    let files: Vec<_> = files.into_iter().map(|f| source_file(b, f)).collect();
    let libraries: Vec<_> = executable.libraries.iter().map(|l| library(b, l)).collect();
    let pipelines: Vec<_> = executable.pipelines.iter().map(|p| pipeline(b, p)).collect();
    let args = schema::ExecutableDefArgs {
        pipelines: Some(b.create_vector(&pipelines)),
        libraries: Some(b.create_vector(&libraries)),
        source_files: (!files.is_empty()).then(|| b.create_vector(&files)),
    };
    let root = schema::ExecutableDef::create(b, &args);
    schema::finish_executable_def_buffer(b, root);
    Some(builder)
}

/// No fewer bytes than the flatbuffer takes.
fn size_bound(executable: &Executable) -> usize {
    /// Covers a table's fields, its vtable, and the lengths and padding of its vectors.
    const TABLE: usize = 160;
    let place = |place: &FileLine| TABLE + place.filename.len();
    let debug = |info: &DebugInfo| {
        let stages = info.stage_locations.iter().map(|(stage, at)| TABLE + stage.len() + place(at));
        TABLE + info.name.len() + info.location.as_ref().map_or(0, place) + stages.sum::<usize>()
    };
    let pipelines = executable.pipelines.iter().map(|p| {
        let own = p.name.len() + p.entry_point.len() + 8 * p.immutable_bindings.len();
        own + p.debug_info.as_ref().map_or(0, debug)
    });
    let libraries = executable.libraries.iter().map(|l| {
        let binaries = l.metallib.iter().chain(&l.metallibsym).map(Vec::len).sum::<usize>();
        binaries + l.source.as_ref().map_or(0, |source| TABLE + source.code.len())
    });
    let files = executable.source_files.iter().map(|f| f.path.len() + f.content.len());
    TABLE + pipelines.chain(libraries).chain(files).map(|size| TABLE + size).sum::<usize>()
}

fn pipeline<'a>(
    b: &mut FlatBufferBuilder<'a>,
    pipeline: &Pipeline,
) -> WIPOffset<schema::PipelineDef<'a>> {
    let flags = pipeline.immutable_bindings.iter().map(|&immutable| {
        if immutable { schema::BindingBits::IMMUTABLE } else { schema::BindingBits::empty() }
    });
    let [x, y, z] = pipeline.threadgroup_size;
    let args = schema::PipelineDefArgs {
        library_ordinal: pipeline.library_ordinal,
        entry_point: Some(b.create_string(&pipeline.entry_point)),
        max_threads_per_threadgroup: pipeline.max_threads_per_threadgroup,
        threadgroup_size: Some(&schema::ThreadgroupSize::new(x, y, z)),
        threadgroup_size_aligned: pipeline.threadgroup_size_aligned,
        constant_count: pipeline.constant_count,
        binding_flags: Some(b.create_vector_from_iter(flags)),
        debug_info: pipeline.debug_info.as_ref().map(|info| debug_info(b, info)),
        name: Some(b.create_string(&pipeline.name)),
    };
    schema::PipelineDef::create(b, &args)
}

fn debug_info<'a>(
    b: &mut FlatBufferBuilder<'a>,
    info: &DebugInfo,
) -> WIPOffset<schema::ExportDef<'a>> {
    let mut sorted: Vec<_> = info.stage_locations.iter().collect();
    sorted.sort_by_key(|(stage, _)| stage);
    let mut stages = Vec::new();
    for (stage, place) in sorted {
        let args = schema::StageLocationDefArgs {
            stage: Some(b.create_string(stage)),
            location: Some(file_line(b, place)),
        };
        stages.push(schema::StageLocationDef::create(b, &args));
    }
    let args = schema::ExportDefArgs {
        name: Some(b.create_string(&info.name)),
        location: info.location.as_ref().map(|place| file_line(b, place)),
        stage_locations: (!stages.is_empty()).then(|| b.create_vector(&stages)),
    };
    schema::ExportDef::create(b, &args)
}

fn file_line<'a>(
    b: &mut FlatBufferBuilder<'a>,
    place: &FileLine,
) -> WIPOffset<schema::FileLineLocDef<'a>> {
    let filename = Some(b.create_string(&place.filename));
    schema::FileLineLocDef::create(b, &schema::FileLineLocDefArgs { filename, line: place.line })
}

fn library<'a>(
    b: &mut FlatBufferBuilder<'a>,
    library: &Library,
) -> WIPOffset<schema::LibraryDef<'a>> {
    let source = library.source.as_ref().map(|source| {
        let code = Some(b.create_string(&source.code));
        schema::MSLSourceDef::create(b, &schema::MSLSourceDefArgs { version: source.version, code })
    });
    let args = schema::LibraryDefArgs {
        source,
        metallib: library.metallib.as_ref().map(|bytes| terminated_bytes(b, bytes)),
        metallibsym: library.metallibsym.as_ref().map(|bytes| terminated_bytes(b, bytes)),
    };
    schema::LibraryDef::create(b, &args)
}

/// A vector with a zero after its end, which other readers can verify as a `string`.
fn terminated_bytes<'a>(b: &mut FlatBufferBuilder<'a>, bytes: &[u8]) -> WIPOffset<Vector<'a, u8>> {
    WIPOffset::new(b.create_byte_string(bytes).value())
}

fn source_file<'a>(
    b: &mut FlatBufferBuilder<'a>,
    file: &SourceFile,
) -> WIPOffset<schema::SourceFileDef<'a>> {
    let args = schema::SourceFileDefArgs {
        path: Some(b.create_string(&file.path)),
        content: Some(b.create_vector(&file.content)),
    };
    schema::SourceFileDef::create(b, &args)
}
