//! The view for people.

use std::fmt::Display;

use mtlc_format::{
    container::Found,
    executable::{DebugInfo, FileLine, Library, Pipeline},
    loader,
    manifest::{Argument, BufferType, Design, Frame, Kernel, Manifest, ShaderBuffer},
    opencl::Hidden,
    source_type::SourceType,
};

use super::{
    page::{Page, list, shaped, spell_element},
    plan,
};

pub fn render(found: &[Found], manifest: Option<&Manifest>) -> String {
    let mut page = Page::default();
    for found in found {
        executable(&mut page, found, manifest);
    }
    if let Some(manifest) = manifest {
        for function in &manifest.functions {
            plan::function(&mut page, "function", function);
        }
        for initializer in &manifest.initializers {
            plan::function(&mut page, "initializer", initializer);
        }
        for each in &manifest.designs {
            design(&mut page, each);
        }
    }
    page.into_text()
}

fn executable(page: &mut Page, found: &Found, manifest: Option<&Manifest>) {
    let Found { executable, container, offset, size } = found;
    let heading = match offset {
        0 => "executable".into(),
        _ => format!("executable at byte {offset} of an IREE module"),
    };
    page.block(heading, |page| {
        page.field("container", container);
        page.field("size", format_args!("{size} bytes"));
        match manifest {
            Some(manifest) => page.field("manifest", format_args!("version {}", manifest.version)),
            None => page.field("manifest", "none"),
        }
        if let Some(hash) = manifest.and_then(|manifest| manifest.weights_hash.as_ref()) {
            page.field("weights", hash);
        }
        for violation in loader::violations(executable, *container) {
            page.field("will not load", violation);
        }
    });
    for (index, pipeline) in executable.pipelines.iter().enumerate() {
        let described = manifest.and_then(|manifest| manifest.kernels.get(index));
        page.block(format_args!("kernel {}", pipeline.name), |page| {
            kernel(page, pipeline, described);
        });
    }
    for (ordinal, each) in executable.libraries.iter().enumerate() {
        page.block(format_args!("library {ordinal}"), |page| library(page, each));
    }
    if !executable.source_files.is_empty() {
        page.block("source files", |page| {
            for file in &executable.source_files {
                page.field(&file.path, format_args!("{} bytes", file.content.len()));
            }
        });
    }
}

fn kernel(page: &mut Page, pipeline: &Pipeline, described: Option<&Kernel>) {
    let [x, y, z] = pipeline.threadgroup_size;
    page.field("entry point", &pipeline.entry_point);
    page.field("library", pipeline.library_ordinal);
    page.field("threadgroup size", format_args!("{x} x {y} x {z}"));
    match pipeline.max_threads_per_threadgroup {
        0 => page.field("max threads", "left to Metal"),
        threads => page.field("max threads", threads),
    }
    page.field("whole SIMD groups", if pipeline.threadgroup_size_aligned { "yes" } else { "no" });
    page.field("constants", pipeline.constant_count);
    for (binding, &immutable) in pipeline.immutable_bindings.iter().enumerate() {
        page.field(
            format_args!("binding {binding}"),
            if immutable { "immutable" } else { "mutable" },
        );
    }
    if let Some(described) = described {
        arguments(page, described);
        let requires = &described.requires;
        page.field("threadgroup memory", format_args!("{} bytes", requires.threadgroup_memory));
        if let Some(layout) = &described.frame {
            frame(page, layout);
        }
        optional(page, "needs SIMD width", requires.simd_width);
        optional(page, "least SIMD width", requires.least_simd_width);
        optional(page, "needs", requires.matrices.then_some("simdgroup_matrix"));
        optional(page, "schedule", described.schedule.as_ref());
        optional(page, "SPIR-V", described.spirv.as_ref());
    }
    if let Some(DebugInfo { name, location, stage_locations }) = &pipeline.debug_info {
        let place = |at: &FileLine| match at.line {
            0 => at.filename.clone(),
            line => format!("{}:{line}", at.filename),
        };
        page.field("debug name", name);
        optional(page, "location", location.as_ref().map(place));
        for (stage, at) in stage_locations {
            page.field(format_args!("stage {stage}"), place(at));
        }
    }
}

fn frame(page: &mut Page, frame: &Frame) {
    for (number, field) in frame.fields.iter().enumerate() {
        let shared = if field.shared { ", shared" } else { "" };
        let initialized = if field.initialized { ", initialized" } else { "" };
        page.field(
            format_args!("frame field {number}"),
            format_args!("{} bytes at {}{shared}{initialized}", field.size, field.offset),
        );
    }
    for (number, site) in frame.sites.iter().enumerate() {
        let live = match site.types[..] {
            [] => "nothing".to_owned(),
            _ => format!("{} in {} bytes at {}", list(&site.types), site.size, site.offset),
        };
        page.field(format_args!("barrier {number}"), format_args!("keeps {live}"));
    }
}

fn optional(page: &mut Page, label: &str, value: Option<impl Display>) {
    if let Some(value) = value {
        page.field(label, value);
    }
}

/// Each argument, and where the ABI puts it.
fn arguments(page: &mut Page, kernel: &Kernel) {
    let (mut binding, mut word) = (0, 0);
    for (index, argument) in kernel.arguments.iter().enumerate() {
        if let Argument::Value(declared) = argument {
            word = u32::from(declared.padding).saturating_add(word);
        }
        let spell = |element| spell_element(element, kernel.source_type(index));
        let description = match argument {
            Argument::Buffer(ty) => {
                format!("{} at binding {binding}", buffer_type(ty, &spell(ty.element)))
            }
            Argument::Opaque(buffer) => shader_buffer(buffer, binding),
            Argument::Scalar { element } => format!("{} at constant {word}", spell(*element)),
            Argument::Pointer(it) => format!("{} {} at binding {binding}", it.type_name, it.name),
            Argument::Value(it) => format!("{} {} at constant {word}", it.type_name, it.name),
            Argument::Image(it) => {
                format!(
                    "{} {}{} at binding {binding}",
                    it.type_name(),
                    it.name,
                    declared_at(it.place)
                )
            }
            Argument::Sampler(it) => {
                format!(
                    "{} {}{} at constant {word}",
                    it.type_name(),
                    it.name,
                    declared_at(it.place)
                )
            }
        };
        page.field(format_args!("argument {index}"), description);
        match argument.words() {
            Some(words) => word = words.saturating_add(word),
            None => binding += 1,
        }
    }
    for hidden in kernel.opencl.iter().flat_map(|launch| &launch.hidden) {
        let label = match hidden {
            Hidden::GlobalSize => "global size",
            Hidden::GlobalOffset => "global offset",
            Hidden::WorkDim => "work dimensions",
        };
        page.field(label, format_args!("hidden, at constant {word}"));
        word = hidden.words().saturating_add(word);
    }
    for argument in &kernel.arguments {
        if let Argument::Image(image) = argument {
            let label = format_args!("layout of {}", image.name);
            page.field(label, format_args!("hidden, at constant {word}"));
            word = image.dimensions.words().saturating_add(word);
        }
    }
    let Some(launch) = &kernel.opencl else { return };
    for local in &launch.local_memory {
        page.field(format_args!("__local {}", local.name), format_args!("{} bytes", local.size));
    }
    page.field("global sizes", if launch.whole_groups { "whole threadgroups" } else { "any" });
}

fn declared_at(place: Option<[u32; 2]>) -> String {
    place.map_or(String::new(), |[set, binding]| format!(" (set {set}, binding {binding})"))
}

fn shader_buffer(buffer: &ShaderBuffer, dense: u32) -> String {
    let ShaderBuffer { set, binding, name, element, source_type, min_size, length } = buffer;
    let parts = [
        Some(format!("buffer (set {set}, binding {binding}) at binding {dense}")),
        name.as_ref().map(|name| format!("called {name}")),
        element.map(|element| {
            format!("of {}", source_type.map_or(element.to_string(), SourceType::short_name))
        }),
        min_size.map(|size| format!("at least {size} bytes")),
        length.map(|array| format!("hidden length (bytes - {}) / {}", array.offset, array.stride)),
    ];
    list(parts.into_iter().flatten())
}

fn buffer_type(ty: &BufferType, scalar: &str) -> String {
    fn or_dynamic(value: &Option<impl Display>) -> String {
        value.as_ref().map_or("?".into(), ToString::to_string)
    }
    let element = match ty.vector[..] {
        [] => scalar.to_owned(),
        _ => format!("vector<{}>", shaped(&ty.vector, scalar)),
    };
    let layout = ty.layout.as_ref().map(|layout| {
        let strides = list(layout.strides.iter().map(or_dynamic));
        format!(", strided<[{strides}], offset: {}>", or_dynamic(&layout.offset))
    });
    let shape = shaped(ty.shape.iter().map(or_dynamic), element);
    format!("memref<{shape}{}>", layout.unwrap_or_default())
}

fn library(page: &mut Page, library: &Library) {
    let source = library.source.as_ref().map(|source| {
        let size = source.code.len();
        match source.version {
            0 => format!("newest MSL, {size} bytes"),
            code => format!("MSL {}.{}, {size} bytes", code >> 16, code & 0xffff),
        }
    });
    let size = |bytes: &Vec<u8>| format!("{} bytes", bytes.len());
    for (label, part) in [
        ("source", source),
        ("metallib", library.metallib.as_ref().map(size)),
        ("metallibsym", library.metallibsym.as_ref().map(size)),
    ] {
        page.field(label, part.as_deref().unwrap_or("none"));
    }
}

fn design(page: &mut Page, design: &Design) {
    for partition in &design.partitions {
        page.block(format_args!("partition {} of {}", partition.id, design.name), |page| {
            page.field("library", partition.library_ordinal);
            for (label, names) in [
                ("owners", &partition.owners),
                ("members", &partition.members),
                ("imports", &partition.imports),
                ("exports", &partition.exports),
                ("dependencies", &partition.dependencies),
            ] {
                optional(page, label, (!names.is_empty()).then(|| list(names)));
            }
        });
    }
}
