//! Joins compiled partitions into one executable and its manifest.

use std::collections::{HashMap, HashSet};

use mtlc_format::{
    executable::{DebugInfo, Executable, FileLine, Library, Pipeline, SourceFile},
    loader::NEWEST_IREE_SOURCE,
    manifest::{self, Manifest},
    target::MIN_DECLARED_THREADS,
};
use mtlc_msl::EntryPointName;
use mtlc_msl_syntax::{Outline, Tokens};
use mtlc_support::input::InputFile;

use crate::{
    Container, Error, MslVersion, Options, Source,
    compilation::Products,
    library::{CompiledKernel, CompiledLibrary},
    source_maps::Names,
    unit::{Export, Unit},
    weights::WeightsFile,
};

/// `libraries` has one entry for each partition with a kernel, in the order of `units`.
pub fn link(
    mut units: Vec<Unit<'_>>,
    libraries: Vec<CompiledLibrary>,
    entry_points: Vec<EntryPointName>,
    weights: Option<WeightsFile>,
    (sources, included): (&[Source], &[InputFile]),
    (options, msl_version): (&Options, MslVersion),
) -> Result<Products, Error> {
    let (manifest_units, library_names) = describe_partitions(&units);
    let mut executable = Executable::default();
    let mut kernels = Vec::new();
    for (ordinal, compiled) in libraries.into_iter().enumerate() {
        executable.libraries.push(compiled.library);
        kernels.extend(compiled.kernels.into_iter().map(|kernel| (kernel, ordinal)));
    }
    kernels.sort_by_key(|(kernel, _)| kernel.ordinal);

    let (mut manifest_kernels, mut spirv) = (Vec::new(), Vec::new());
    let mut names = Names::new(sources);
    let with_stages = executable.libraries.iter().filter(|_| options.debug_level >= 3);
    let kernel_lines: Vec<_> = with_stages.map(kernel_lines).collect();
    let exports = units.iter().flat_map(|unit| &unit.exports);
    for (((kernel, library), export), entry_point) in
        kernels.into_iter().zip(exports).zip(entry_points)
    {
        let mut debug_info = (options.debug_level >= 1).then(|| DebugInfo {
            name: export.kernel.name.clone(),
            location: file_line(export),
            stage_locations: Vec::new(),
        });
        if let Some(info) = debug_info.as_mut().filter(|_| options.debug_level >= 3) {
            info.stage_locations = stages(
                &mut executable,
                &kernel,
                export,
                &entry_point,
                (&kernel_lines[library], &library_names[library]),
            );
        }
        let interface = kernel.interface;
        let threads: u32 = interface.threadgroup_size.iter().product();
        executable.pipelines.push(Pipeline {
            name: export.kernel.name.clone(),
            entry_point: entry_point.as_str().to_owned(),
            library_ordinal: library as u32,
            threadgroup_size: interface.threadgroup_size,
            max_threads_per_threadgroup: match kernel.synchronizes {
                true => threads.max(MIN_DECLARED_THREADS),
                false => threads,
            },
            threadgroup_size_aligned: options
                .target()
                .simd_width()
                .is_some_and(|width| threads.is_multiple_of(width)),
            constant_count: interface.constant_count,
            immutable_bindings: interface.immutable_bindings,
            debug_info,
        });
        manifest_kernels.push(manifest::Kernel {
            name: export.kernel.name.clone(),
            arguments: interface.arguments,
            source_types: export.kernel.source_types.clone(),
            opencl: interface.opencl,
            requires: interface.requires,
            math: export.kernel.math,
            frame: interface.frame,
            checked: interface.checked,
            prints: interface.prints,
            schedule: kernel.schedule,
            spirv: None,
            spirv_hash: None,
            source_map: kernel.source_map.map(|draft| draft.finish(&export.moves, &mut names)),
        });
        spirv.push(kernel.spirv);
    }
    if options.debug_level >= 3 {
        embed_sources(
            &mut executable,
            sources.iter().map(|it| &it.file).chain(included),
            &library_names,
        );
    }
    if options.container == Container::Iree && msl_version > NEWEST_IREE_SOURCE {
        executable.libraries.iter_mut().for_each(|library| library.source = None);
    }

    let plans = units.iter_mut().flat_map(|unit| unit.functions.drain(..));
    let plans = Vec::from_iter(plans.map(|(plan, _)| plan));
    let globals = plans.iter().flat_map(|plan| &plan.globals);
    let hidden: HashSet<String> = globals.map(|global| global.initializer.clone()).collect();
    let (initializers, functions) = plans.into_iter().partition(|plan| hidden.contains(&plan.name));

    Ok(Products {
        executable,
        manifest: Manifest {
            version: manifest::VERSION,
            executable_hash: String::new(),
            weights_hash: None,
            kernels: manifest_kernels,
            functions,
            initializers,
            designs: manifest_units,
        },
        weights,
        msl_version,
        spirv,
        library_names,
        ir: units.pop().and_then(|unit| unit.ir),
        warnings: Vec::new(),
        sites: Vec::new(),
    })
}

/// The partitions that became libraries, and for each library a name that is safe in a path.
fn describe_partitions(units: &[Unit<'_>]) -> (Vec<manifest::Design>, Vec<String>) {
    let mut names = Vec::new();
    let mut describe = |unit: &Unit<'_>| {
        let mut has_kernel = vec![false; unit.partitions.len()];
        unit.exports.iter().for_each(|export| has_kernel[export.partition] = true);
        let partitions =
            unit.partitions.iter().zip(has_kernel).filter(|&(_, has_kernel)| has_kernel);
        let partitions = partitions.map(|(partition, _)| {
            let library_ordinal = names.len() as u32;
            let safe = partition
                .id
                .chars()
                .take(64)
                .map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
            names.push(format!("{library_ordinal}-{}", safe.collect::<String>()));
            manifest::Partition { library_ordinal, ..partition.clone() }
        });
        manifest::Design { name: unit.name.clone(), partitions: partitions.collect() }
    };
    (units.iter().map(&mut describe).collect(), names)
}

fn file_line(export: &Export) -> Option<FileLine> {
    export
        .kernel
        .position
        .as_ref()
        .map(|position| FileLine { filename: position.file.clone(), line: position.line as i32 })
}

/// Where the kernel is in its input, its lowered IR and its MSL. Embeds the lowered IR.
fn stages(
    executable: &mut Executable,
    kernel: &CompiledKernel,
    export: &Export,
    entry_point: &EntryPointName,
    (kernel_lines, library_name): (&HashMap<String, u32>, &str),
) -> Vec<(String, FileLine)> {
    let lowered = kernel.lowered_ir.as_ref().map(|text| {
        let path = format!("lowered/{entry_point}.mlir");
        executable
            .source_files
            .push(SourceFile { path: path.clone(), content: text.clone().into_bytes() });
        FileLine { filename: path, line: 1 }
    });
    let line = kernel_lines.get(entry_point.as_str());
    let msl = line.map(|&line| FileLine { filename: msl_path(library_name), line: line as i32 });
    let stages = [("0.input", file_line(export)), ("1.lowered", lowered), ("2.msl", msl)];
    stages.into_iter().filter_map(|(stage, place)| Some((stage.to_owned(), place?))).collect()
}

/// The line of a library's MSL on which each of its kernels starts.
fn kernel_lines(library: &Library) -> HashMap<String, u32> {
    let tokens = library.source.as_ref().and_then(|source| Tokens::new(&source.code).ok());
    let tokens = tokens.unwrap_or_default();
    let functions = Outline::new(&tokens).functions.into_iter();
    functions.filter_map(|it| Some((it.kernel_name?, tokens.code[it.head.start].line))).collect()
}

fn embed_sources<'a>(
    executable: &mut Executable,
    sources: impl Iterator<Item = &'a InputFile>,
    library_names: &[String],
) {
    let files = &mut executable.source_files;
    files.extend(
        sources
            .map(|source| SourceFile { path: source.name.clone(), content: source.bytes.clone() }),
    );
    for (library, name) in executable.libraries.iter().zip(library_names) {
        files.extend(library.source.iter().map(|source| SourceFile {
            path: msl_path(name),
            content: source.code.clone().into_bytes(),
        }));
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    // Identical kernels have one lowered form.
    files.dedup();
}

fn msl_path(library_name: &str) -> String {
    format!("msl/{library_name}.metal")
}
