//! What a pass may know beside the IR.

use mtlc_format::target::Target;
use mtlc_ir::Diagnostic;

/// The command line, as far as passes depend on it.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub target: Target,
}

/// A pass's options, and the place for its warnings.
pub struct PassContext<'a> {
    pub options: &'a Options,
    pub warnings: Vec<Diagnostic>,
}

impl<'a> PassContext<'a> {
    /// A context with no warnings yet.
    pub fn new(options: &'a Options) -> Self {
        Self { options, warnings: Vec::new() }
    }
}
