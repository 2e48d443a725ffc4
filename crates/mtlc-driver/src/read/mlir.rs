//! MLIR text and bytecode.

use mtlc_ir::{Context, Module, Result};

use crate::{Source, foreign, nesting};

pub fn read<'context>(context: &'context Context, source: &mut Source) -> Result<Module<'context>> {
    if !source.is_bytecode() {
        nesting::check_text(source)?;
    }
    let module = context.parse(&source.name, &mut source.bytes);
    let module = module.map_err(|error| foreign::explain(error, source))?;
    if source.is_bytecode() {
        nesting::check_attributes(module.op())?;
        module.op().verify()?;
    }
    nesting::check_regions(module.op())?;
    Ok(module)
}
