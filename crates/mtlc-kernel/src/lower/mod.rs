//! Passes on kernels. They run on each partition, which is a module of its own.

pub mod abi;
mod allocate_frames;
pub(crate) mod array_notes;
pub(crate) mod bits;
mod check_kernels;
mod choose_storage;
mod constant_indices;
mod expand_atomics;
mod expand_collectives;
pub(crate) mod expand_math;
mod flatten_memrefs;
pub mod formula;
mod initialize_arrays;
mod inline_helpers;
mod legalize_types;
pub mod memory;
mod plan_frames;
mod scalarize_vectors;
pub(crate) mod value_names;
mod verify_frames;
mod widen_indices;

pub use allocate_frames::allocate_frames;
pub use check_kernels::check_kernels;
pub use choose_storage::choose_storage;
pub use expand_atomics::expand_atomics;
pub use expand_collectives::expand_collectives;
pub use expand_math::expand_math;
pub use flatten_memrefs::flatten_memrefs;
pub use initialize_arrays::initialize_arrays;
pub use inline_helpers::{inline_calls, inline_helpers};
pub use legalize_types::legalize_types;
pub use plan_frames::plan_frames;
pub use scalarize_vectors::{scalarize, scalarize_vectors};
pub use verify_frames::verify_frames;
pub use widen_indices::widen_indices;
