//! From a module of MLIR to kernels, partitions and launch plans.

use std::collections::HashMap;

use mtlc_interface::{Code, Kernel};
use mtlc_ir::{
    Builder, Module, Op, PassContext, Result,
    conventions::{self, KERNEL, SAME_AS},
    native::{DesignPartitions, Partition},
    pass, upstream,
};
use mtlc_shader::import::Origin;
use mtlc_tensor::{certify::CERTIFY_FRAMES, module::source_types, pipeline::MODULE_PASSES, plan};

use super::Front;
use crate::{
    MathMode,
    source_maps::Moves,
    unit::{Export, Unit},
};

impl<'context> Front<'_, 'context> {
    pub(super) fn lower(
        &mut self,
        module: &Module<'context>,
        name: &str,
        math: MathMode,
    ) -> Result<Unit<'context>> {
        let (root, timing) = (module.op(), self.timing);
        let options = self.options.for_passes(name, math);
        let mut context = PassContext::new(&options);
        timing.run_passes(MODULE_PASSES, root, &mut context)?;
        timing.run_passes(&[CERTIFY_FRAMES], root, &mut context)?;
        // Workers verify the kernels, in parallel; host functions go to no worker.
        if !conventions::hosts(root).is_empty() {
            timing.verify(root)?;
        }
        let functions = timing
            .measure("launch plans", || plan::build(root, &mut self.weights, &mut context))?;
        self.warnings.append(&mut context.warnings);
        self.sites.append(&mut context.sites);

        let design = DesignPartitions::of(root)
            .ok_or_else(|| root.internal("no partitions were planned"))?;
        let exports = self.exports(root, &design.partitions, &options)?;
        let ir = self.options.keep_ir.then(|| root.to_text(true));
        let modules = timing.measure("split", || split(module, &design));
        Ok(Unit {
            name: design.design,
            partitions: design.partitions,
            modules,
            exports,
            functions,
            ir,
        })
    }

    fn exports(
        &mut self,
        root: Op,
        partitions: &[Partition],
        options: &pass::Options,
    ) -> Result<Vec<Export>> {
        let mut homes = HashMap::new();
        for (index, partition) in partitions.iter().enumerate() {
            homes.extend(partition.members.iter().map(|member| (member.as_str(), index)));
        }
        let (mut exports, mut indices, mut followers) = (Vec::new(), HashMap::new(), Vec::new());
        for op in root.body().ops() {
            let symbol = op.symbol();
            let Some(&partition) = homes.get(symbol) else { continue };
            if op.has_attr(KERNEL) {
                let original = op.attr(SAME_AS).and_then(|symbol| symbol.as_str());
                followers.extend(original.map(|original| (exports.len(), op, original)));
                indices.insert(symbol, (exports.len(), op));
                let kernel = Kernel {
                    name: conventions::export_name(op).to_owned(),
                    position: op.position(),
                    source_types: source_types(op),
                    math: options.target.math,
                    need: mtlc_kernel::fences::need(op),
                    code: Code::Mlir { symbol: original.unwrap_or(symbol).to_owned() },
                };
                exports.push(Export::new(kernel, partition));
            } else if op.is("spirv.module") {
                let kernels = self.spirv_kernels(op, options)?;
                exports.extend(kernels.into_iter().map(|kernel| Export::new(kernel, partition)));
            }
        }
        for (index, twin, original) in followers {
            let (same_as, original) = indices[original];
            exports[index].same_as = Some(same_as);
            if self.options.maps_source() {
                exports[index].moves = Moves::between(original, twin);
            }
        }
        Ok(exports)
    }

    fn spirv_kernels(&mut self, module: Op, options: &pass::Options) -> Result<Vec<Kernel>> {
        if !module.body().ops().iter().any(|op| op.is("spirv.EntryPoint")) {
            return Err(module.invalid("this `spirv.module` has no `spirv.EntryPoint`"));
        }
        self.accept_every_id();
        let words = upstream::serialize_spirv(module, self.options.maps_source())?;
        let position = |name: &str| module.body().symbol(name).unwrap_or(module).position();
        let wanted = |name: &str| options.selects(name).then(|| position(name));
        self.import(|mut importer| {
            importer.module((&words, module.position()), Origin::Mlir, wanted)
        })
    }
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
