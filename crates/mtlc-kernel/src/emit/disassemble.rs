//! `mtlc-emit-spirv`: shows in `mtlc-opt` what the emitter writes.

use mtlc_ir::{Attribute, Op, PassContext, Result, conventions};
use rspirv::binary::Disassemble;

/// Gives each kernel the attribute `mtlc.spirv`, with one string for each line of its SPIR-V.
pub fn attach_disassembly(module: Op, _: &mut PassContext<'_>) -> Result {
    for kernel in conventions::kernels(module) {
        let words = super::emit(kernel, false)?.words;
        let loaded = rspirv::dr::load_words(words)
            .map_err(|error| kernel.internal(format!("the SPIR-V does not parse: {error}")))?;
        let line =
            |line: &str| kernel.context().string_attr(&line.replace('"', "'").replace("  ", " "));
        let lines: Vec<Attribute> = loaded.disassemble().lines().map(line).collect();
        kernel.set_attr(conventions::DISASSEMBLY, kernel.context().array_attr(&lines));
    }
    Ok(())
}
