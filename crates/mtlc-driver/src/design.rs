//! The serial part of compiling one input: from its text to partitions and launch plans.

use std::collections::HashMap;

use mtlc_format::{plan::Function, source_type::SourceTypes};
use mtlc_ir::{
    Builder, Context, Diagnostic, DiagnosticKind, Module, Op, Position, Result,
    native::{DesignPartitions, Partition},
};
use mtlc_msl::ReadyModule;
use mtlc_passes::{
    PassContext,
    conventions::{KERNEL, SAME_AS, export_name},
    module::source_types,
    pipeline::{MODULE_PASSES, Pass},
    plan::{self, Weights},
};

use crate::{Options, Source, read, source_maps::Moves, timing::Timing};

/// One input, ready for its partitions to be compiled.
pub struct Design<'context> {
    pub partitions: DesignPartitions,
    /// The kernels in export order.
    pub exports: Vec<Export>,
    /// For each partition, a module with its members and imports.
    pub modules: Vec<Module<'context>>,
    /// The `spirv.module`s.
    pub ready_modules: Vec<ReadyModule>,
    pub functions: Vec<(Function, Option<Position>)>,
    pub ir: Option<String>,
}

/// One kernel, before it is compiled.
pub struct Export {
    pub name: String,
    pub position: Option<Position>,
    /// An index into the design's partitions.
    pub partition: usize,
    pub code: Code,
    /// The index of the identical export that is compiled in place of this one.
    pub same_as: Option<usize>,
    /// How this one's source map differs from that export's.
    pub moves: Moves,
    pub source_types: SourceTypes,
}

/// Where a kernel's code is.
pub enum Code {
    /// In the function with this symbol.
    Function(String),
    /// In an entry point of one of the design's ready modules.
    Ready { module: usize, entry_point: usize },
}

/// What all inputs of a compilation add to.
pub struct Shared<'a> {
    pub options: &'a Options,
    pub timing: &'a Timing,
    pub weights: Weights,
    pub warnings: Vec<Diagnostic>,
    /// The files that inputs include, for messages, the depfile and `-g 3`.
    pub included: Vec<Source>,
    /// The keys of `--spec` that a front end has used.
    pub specialized: Vec<String>,
}

/// Parses `source` and runs the module passes.
pub fn prepare<'context>(
    context: &'context Context,
    source: &mut Source,
    shared: &mut Shared<'_>,
) -> Result<Design<'context>> {
    let whole_file = Position { file: source.name.clone(), line: 0, column: 0 };
    let in_this_file = |mut diagnostic: Diagnostic| {
        diagnostic.position.get_or_insert_with(|| whole_file.clone());
        diagnostic
    };
    let timing = shared.timing;
    let module =
        timing.measure("parse", || read::module(context, source, shared)).map_err(in_this_file)?;
    lower(&module, &source.name, shared).map_err(in_this_file)
}

/// Runs `passes` on `module`.
pub fn run_passes(
    passes: &[Pass],
    module: Op,
    context: &mut PassContext<'_>,
    timing: &Timing,
) -> Result {
    passes.iter().try_for_each(|pass| timing.measure(pass.flag, || (pass.run)(module, context)))
}

/// Runs MLIR's verifier on what passes have made.
pub fn verify(op: Op, timing: &Timing) -> Result {
    timing
        .measure("verify", || op.verify())
        .map_err(|error| Diagnostic { kind: DiagnosticKind::Internal, ..error })
}

fn lower<'context>(
    module: &Module<'context>,
    name: &str,
    shared: &mut Shared<'_>,
) -> Result<Design<'context>> {
    let root = module.op();
    let options = shared.options.for_passes(name);
    let mut context = PassContext::new(&options);
    run_passes(MODULE_PASSES, root, &mut context, shared.timing)?;
    // Workers verify the kernels, in parallel; host functions go to no worker.
    if !mtlc_passes::conventions::hosts(root).is_empty() {
        verify(root, shared.timing)?;
    }
    let functions = shared
        .timing
        .measure("launch plans", || plan::build(root, &mut shared.weights, &mut context))?;
    shared.warnings.append(&mut context.warnings);

    let partitions =
        DesignPartitions::of(root).ok_or_else(|| root.internal("no partitions were planned"))?;
    let mut homes = HashMap::new();
    for (index, partition) in partitions.partitions.iter().enumerate() {
        homes.extend(partition.members.iter().map(|member| (member.as_str(), index)));
    }
    let ops = root.body().ops();
    let (mut indices, mut followers) = (HashMap::new(), Vec::new());
    let (mut exports, mut ready) = (Vec::new(), read::shader::ReadyModules::default());
    for &op in &ops {
        let symbol = op.symbol_name().unwrap_or_default();
        let Some(&partition) = homes.get(symbol) else { continue };
        if op.has_attr(KERNEL) {
            let original = op.attr(SAME_AS).and_then(|symbol| symbol.as_str());
            followers.extend(original.map(|original| (exports.len(), op, original)));
            indices.insert(symbol, (exports.len(), op));
            let code = Code::Function(original.unwrap_or(symbol).to_owned());
            exports.push(Export {
                name: export_name(op).to_owned(),
                position: op.position(),
                partition,
                code,
                same_as: None,
                moves: Moves::default(),
                source_types: source_types(op),
            });
        } else if op.is("spirv.module") {
            let (module, only) = ready.add(op, shared.options.maps_source())?;
            let is_wanted = |name: &str| options.selects(name) && only.is_none_or(|o| o == name);
            let entry_points = ready.modules[module].entry_points().enumerate();
            for (entry_point, name) in entry_points.filter(|(_, name)| is_wanted(name)) {
                let position = op.body().symbol(name).unwrap_or(op).position();
                let code = Code::Ready { module, entry_point };
                exports.push(Export {
                    name: name.to_owned(),
                    position,
                    partition,
                    code,
                    same_as: None,
                    moves: Moves::default(),
                    source_types: SourceTypes::default(),
                });
            }
        }
    }
    crate::nesting::check_kernel_count(exports.len())?;
    for (index, twin, original) in followers {
        let (same_as, original) = indices[original];
        exports[index].same_as = Some(same_as);
        if shared.options.maps_source() {
            exports[index].moves = Moves::between(original, twin);
        }
    }
    let ir = shared.options.keep_ir.then(|| root.to_text(true));
    let modules = shared.timing.measure("split", || split(module, &partitions));
    Ok(Design { partitions, exports, modules, ready_modules: ready.modules, functions, ir })
}

/// Gives each partition a module with what it compiles, and leaves `module` in pieces. The order is
/// that of the symbols, so that neither the input's order nor a helper's home changes a cache key.
fn split<'context>(module: &Module<'context>, design: &DesignPartitions) -> Vec<Module<'context>> {
    let root = module.op();
    let symbols: HashMap<&str, Op> =
        root.body().ops().into_iter().filter_map(|op| Some((op.symbol_name()?, op))).collect();
    let extract = |partition: &Partition| {
        let own = module.sibling();
        let builder = Builder::at_end(own.op().body(), root.location());
        let mut names: Vec<_> = partition.members.iter().chain(&partition.imports).collect();
        names.sort();
        for name in names {
            let op = symbols[name.as_str()];
            if partition.imports.contains(name) || partition.exports.contains(name) {
                builder.copy(op);
            } else if !op.is("spirv.module") && !op.has_attr(SAME_AS) {
                builder.insert(op);
            }
        }
        own
    };
    design.partitions.iter().map(extract).collect()
}
