//! One input between the front ends and the back end.

use mtlc_format::{plan::Function, target::Partitioning};
use mtlc_interface::{
    Kernel,
    partition::{self, Member},
};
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

impl Unit<'_> {
    /// For an input whose kernels are not MLIR.
    pub fn of_kernels(name: &str, kernels: Vec<Kernel>, partitioning: Partitioning) -> Self {
        let members = kernels.iter().map(|it| Member { name: &it.name, weight: 1, pin: None });
        let groups = partition::group(members.enumerate().collect(), partitioning);
        let (mut partitions, mut homes) = (Vec::new(), vec![0; kernels.len()]);
        for (id, group) in groups {
            group.iter().for_each(|&kernel| homes[kernel] = partitions.len());
            let mut members: Vec<_> = group.iter().map(|&it| kernels[it].name.clone()).collect();
            members.sort();
            let owners = members.clone();
            partitions.push(Partition { id, owners, members, ..Default::default() });
        }
        let exports = kernels.into_iter().zip(homes).map(|(it, home)| Export::new(it, home));
        Self {
            name: name.to_owned(),
            partitions,
            modules: Vec::new(),
            exports: exports.collect(),
            functions: Vec::new(),
            ir: None,
        }
    }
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
