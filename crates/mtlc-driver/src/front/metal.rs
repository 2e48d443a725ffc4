//! Hand-written Metal, whose kernels join the back end as MSL.

use mtlc_support::{Diagnostic, DiagnosticKind, Result, input::InputFile};

use super::Front;
use crate::unit::Unit;

impl<'context> Front<'_, 'context> {
    pub(super) fn read_metal(&mut self, file: &InputFile) -> Result<Unit<'context>> {
        if self.options.keep_ir {
            let message = "hand-written Metal does not pass through IR";
            return Err(Diagnostic::new(DiagnosticKind::Unsupported, None, message)
                .help("`--emit msl=DIR` writes what mtlc makes of it"));
        }
        let settings = self.options.for_metal();
        let read = || mtlc_metal::read(file, &settings, self.includes);
        let mut metal = self.timing.measure("parse", read)?;
        self.warnings.append(&mut metal.warnings);
        self.specialized.append(&mut metal.specialized);
        Ok(Unit::of_kernels(&file.name, metal.kernels, self.options.partitioning))
    }
}
