//! MLIR text and bytecode.

use mtlc_ir::{Context, Module, Result};
use mtlc_shader::import::Origin;
use mtlc_support::input::InputFile;

use super::{Front, argument_names::ArgumentNames, foreign, nesting, shader_ir};
use crate::unit::Unit;

impl<'context> Front<'_, 'context> {
    pub(super) fn read_mlir(&mut self, file: &mut InputFile) -> Result<Unit<'context>> {
        let context = self.context();
        let module = self.timing.measure("parse", || parse(context, file))?;
        let Some((mut binaries, origin)) = shader_ir::read(module.op())? else {
            let has_names = self.options.argument_names && !file.is_bytecode();
            let names = has_names.then(|| ArgumentNames::read(module.op(), file));
            let mut unit = self.lower(&module, &file.name, self.options.math)?;
            if let Some(names) = names {
                names.give_to(unit.functions.iter_mut().map(|(function, _)| function));
            }
            return Ok(unit);
        };
        let selected = self.options.for_passes("", self.options.math);
        binaries.retain(|binary| selected.selects(&binary.name));
        // The constants of WGSL and GLSL have their values by now, so no key could set one.
        if origin == Origin::Binary {
            self.accept_every_id();
        }
        let kernels = self.import(|mut importer| importer.binaries(&binaries, origin))?;
        self.partition_shader(&file.name, &binaries, origin, kernels)
    }
}

fn parse<'context>(context: &'context Context, file: &mut InputFile) -> Result<Module<'context>> {
    if !file.is_bytecode() {
        nesting::check_text(file)?;
    }
    let module = context.parse(&file.name, &mut file.bytes);
    let module = module.map_err(|error| foreign::explain(error, file))?;
    if file.is_bytecode() {
        nesting::check_attributes(module.op())?;
        module.op().verify()?;
    }
    nesting::check_regions(module.op())?;
    Ok(module)
}
