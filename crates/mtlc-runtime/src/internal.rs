//! What mtlc's own tools and fuzz targets need beyond the API. It may change in any release.

use mtlc_format::{
    executable::Executable,
    manifest::{Argument, Manifest},
};

#[cfg(feature = "metal-double")]
pub use crate::metal::double;
use crate::{Device, Error, Program, weights::Weights};
pub use crate::{
    backend::{Backend, Compiled, Dispatch, Limits, Memory, Pipeline, Queue, own, own_mut},
    images::layout as image_layout,
    judge::{Contest, Judge},
    types::Declared,
};

/// The Metal device, against the test double for Metal in `role`.
#[cfg(feature = "metal-double")]
pub fn metal_double(role: double::Role, options: &crate::MetalOptions) -> Result<Device, Error> {
    Device::metal_double(role, options)
}

/// A device with the pools and checks of every other.
pub fn device(backend: impl Backend + 'static) -> Device {
    Device::new(Box::new(backend))
}

impl Device {
    /// Its limits and features, in one line.
    pub fn abilities(&self) -> String {
        let Limits { threads, threadgroup_memory, has_matrices, .. } = self.limits();
        let mut parts = self.backend().traits();
        parts.extend(has_matrices.then(|| "matrices".into()));
        parts.push(format!(
            "threadgroups of {threads} threads and {} KiB",
            threadgroup_memory >> 10
        ));
        parts.join(", ")
    }
}

impl Program {
    /// Takes what the compiler produced. `weights` is a safetensors file. Hashes are not checked.
    pub fn from_parts(
        executable: Executable,
        manifest: Option<Manifest>,
        weights: Option<Vec<u8>>,
    ) -> Result<Self, Error> {
        let weights = weights.map(|bytes| Weights::new(bytes.into())).transpose()?;
        Self::checked(executable, manifest, weights)
    }

    /// What the manifest, if there is one, says of a kernel's arguments.
    pub fn kernel_arguments(&self, kernel: &str) -> Option<&[Argument]> {
        Some(&self.signature(self.kernel_index(kernel).ok()?)?.arguments)
    }
}
