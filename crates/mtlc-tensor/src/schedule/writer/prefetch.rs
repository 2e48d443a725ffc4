//! Loads that start long before their values are needed.
//!
//! No compiler moves a load up past a barrier, so a short kernel with several phases would wait for
//! memory once in each. The writer remembers every load, and so the later phase finds its values.

use mtlc_ir::Value;

use super::Writer;
use crate::analysis::{Access, Source};

impl Writer<'_> {
    /// Starts those of `reads` that are certain to be inside an input, for each of `width` lanes.
    pub fn prefetch(&mut self, reads: &[Access], width: i64) {
        for read in reads {
            let is_open = |_, source: &Source| matches!(source, Source::Unknown | Source::Data(_));
            if is_input(read.tensor)
                && !read.is_guarded
                && !self.analysis.algebra.mentions(&read.offset, &is_open)
            {
                self.for_lanes(width, |writer| writer.load(read.tensor, &read.offset));
            }
        }
    }
}

/// Whether `tensor` is an argument of the dispatch that no thread writes.
pub(super) fn is_input(tensor: Value) -> bool {
    let block = tensor.block();
    tensor.defining_op().is_none()
        && tensor.number() + block.terminator().operands().len() < block.arguments().len()
}
