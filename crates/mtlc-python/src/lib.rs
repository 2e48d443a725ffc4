//! `mtlc._native`: the runtime, for the package in `python/mtlc`.
//!
//! The package checks and converts arguments, and `python/mtlc/_native.pyi` declares what it finds
//! here. The compiler is not linked in: the package runs the `mtlc` command.

mod argument;
mod array;
mod callee;
mod device;
mod dlpack;
mod element;
mod memory;
mod module;
mod value;
mod work;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        array::OnDevice, callee::Callee, device::Device, dlpack::dlpack_type, module::Module,
        value::Value,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
