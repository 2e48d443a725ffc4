//! Finding and installing what the build, the tests and the lints need.

mod bazel;
mod cmake;
mod flatc;
pub mod glslang;
mod hatlib;
pub mod lavapipe;
mod llvm;
pub mod macos;
pub mod opencl;
mod packages;
pub mod piglit;
pub mod pocl;
mod python;
mod pytorch;

use anyhow::Result;

pub use self::{
    flatc::Flatc,
    llvm::Llvm,
    python::{Venv, interpreter},
};

/// What [`everything`] found or installed.
pub struct Tools {
    pub llvm: Llvm,
    pub venv: Venv,
    /// Absent where it could not be installed.
    pub flatc: Option<Flatc>,
}

/// Installs what is missing, and is silent about the rest.
pub fn everything() -> Result<Tools> {
    lavapipe::install()?;
    glslang::install()?;
    opencl::install()?;
    piglit::install()?;
    pocl::install()?;
    cmake::install()?;
    bazel::install()?;
    hatlib::install()?;
    pytorch::install()?;
    macos::install()?;
    Ok(Tools { llvm: Llvm::install()?, venv: Venv::install()?, flatc: Flatc::install()? })
}
