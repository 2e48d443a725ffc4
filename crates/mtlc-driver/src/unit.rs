//! One input between the front ends and the back end.

use mtlc_format::plan::Function;
use mtlc_interface::Kernel;
use mtlc_ir::{Module, Position, native::Partition};

use crate::source_maps::Moves;

/// One input, ready for its partitions to be compiled.
pub struct Unit<'context> {
    /// The name under which the manifest lists its partitions.
    pub name: String,
    pub partitions: Vec<Partition>,
    /// For each partition, a module with its members and imports. A shader has none.
    pub modules: Vec<Module<'context>>,
    /// In export order.
    pub exports: Vec<Export>,
    pub functions: Vec<(Function, Option<Position>)>,
    pub ir: Option<String>,
}

/// A kernel, and its place in the executable.
pub struct Export {
    pub kernel: Kernel,
    /// An index into the unit's partitions.
    pub partition: usize,
    /// The index of the identical export that is compiled in place of this one.
    pub same_as: Option<usize>,
    /// How this one's source map differs from that export's.
    pub moves: Moves,
}

impl Export {
    pub fn new(kernel: Kernel, partition: usize) -> Self {
        Self { kernel, partition, same_as: None, moves: Moves::default() }
    }
}
