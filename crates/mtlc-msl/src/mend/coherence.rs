//! Tells SPIRV-Cross which buffers are `coherent(device)`.

use mtlc_interface::sharing;
use mtlc_spirv::{program::Program, usage};
use rspirv::spirv::{Decoration, Word};

/// Decorates these buffers as `Coherent`, and nothing else.
pub(super) fn mend(program: &mut Program, coherent: &[Word]) {
    program.remove_decorations(&[Decoration::Coherent]);
    if coherent.is_empty() {
        return;
    }
    let usages = usage::analyze(program);
    for &buffer in coherent {
        program.decorate(buffer, Decoration::Coherent, None);
        if usages[&buffer].is_volatile {
            program.decorate(buffer, Decoration::Volatile, None);
        }
    }
}

/// Whether one of the buffers is both. SPIRV-Cross then prints only `coherent`.
pub(crate) fn is_also_volatile(program: &Program) -> bool {
    program.buffers().any(|buffer| sharing::qualifiers(program, buffer).len() == 2)
}
