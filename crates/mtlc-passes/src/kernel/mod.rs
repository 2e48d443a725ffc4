//! Passes on kernels. They run on each partition, which is a module of its own.

mod expand_math;
mod formula;
mod legalize_types;
mod scalarize_vectors;

pub use expand_math::expand_math;
pub use legalize_types::legalize_types;
pub use scalarize_vectors::scalarize_vectors;
