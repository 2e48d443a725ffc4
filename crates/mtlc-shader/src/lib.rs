//! WGSL, GLSL and SPIR-V to kernels.
//!
//! Internal to mtlc. [`read`] gives a SPIR-V binary for each entry point. [`Importer`] makes kernels
//! of those: it checks their indices, clears their threadgroup memory and gives them the ABI.

mod binary;
mod calls;
mod glsl;
mod growth;
pub mod import;
mod importer;
mod lower;
mod nesting;
mod overrides;
mod text;
mod vectors;
mod wgsl;

use mtlc_format::target::Target;
use std::path::PathBuf;

use mtlc_support::{
    Diagnostic, DiagnosticKind, Position,
    input::{Includes, InputFile},
};

pub use self::importer::Importer;
use self::text::File;

/// The options that a shader's meaning depends on.
pub struct Settings<'a> {
    /// Values for overrides and specialization constants, by name or id.
    pub specializations: &'a [(String, String)],
    /// The formats of images and the values of samplers that are known.
    pub fixed: mtlc_image::Fixed<'a>,
    /// If not empty, the only kernels to translate.
    pub kernels: &'a [String],
    /// Threadgroup sizes by kernel name.
    pub threadgroup_sizes: &'a [(String, [u32; 3])],
    /// The threadgroup size of kernels that get none in another way.
    pub default_threadgroup_size: Option<[u32; 3]>,
    pub target: Target,
    /// Macros for GLSL, each `NAME` or `NAME=V`.
    pub defines: &'a [String],
    pub include_folders: &'a [PathBuf],
}

/// The language of a shader.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Wgsl,
    Glsl,
    Spirv,
}

/// Translates `input`, and adds what it includes to `includes`.
pub fn read(
    input: &InputFile,
    language: Language,
    settings: &Settings<'_>,
    includes: &mut Includes,
) -> mtlc_support::Result<Shader> {
    match language {
        Language::Wgsl => wgsl::translate(&File::new(&input.name, &input.bytes), settings),
        Language::Glsl => glsl::translate(input, settings, includes),
        Language::Spirv => binary::read(input, settings),
    }
}

/// A translated file.
#[derive(Default)]
pub struct Shader {
    pub kernels: Vec<Binary>,
    /// The keys of the specializations that name one of its constants.
    pub specialized: Vec<String>,
    pub warnings: Vec<Diagnostic>,
    /// The module of all its kernels, if reading the file took validating it.
    module: Option<import::ReadyModule>,
}

/// One entry point.
pub struct Binary {
    pub name: String,
    pub position: Position,
    /// Its `OpLine`s name the user's files.
    pub words: Vec<u32>,
}

impl Settings<'_> {
    /// Whether the entry point `name` is to be compiled. `other_stage` is its kind, unless it is a
    /// compute shader; such a one is refused if it was asked for or the file has no other kind.
    fn selects(
        &self,
        (name, position): (&str, &Position),
        other_stage: Option<&str>,
        has_compute: bool,
        warnings: &mut Vec<Diagnostic>,
    ) -> mtlc_support::Result<bool> {
        let is_named = self.kernels.iter().any(|kernel| kernel == name);
        if !is_named && !self.kernels.is_empty() {
            return Ok(false);
        }
        let Some(stage) = other_stage else { return Ok(true) };
        let fact = format!("`{name}` is a {} shader", stage.to_lowercase());
        let position = Some(position.clone());
        if is_named || !has_compute {
            let message = format!("{fact}, and mtlc compiles compute shaders only");
            return Err(Diagnostic::new(DiagnosticKind::Unsupported, position, message));
        }
        let message = format!("{fact}, and is left out");
        warnings.push(Diagnostic::new(DiagnosticKind::Warning, position, message));
        Ok(false)
    }

    fn threadgroup_size_of(&self, kernel: &str) -> Option<[u32; 3]> {
        self.threadgroup_sizes.iter().rfind(|(name, _)| name == kernel).map(|&(_, size)| size)
    }

    /// The last value given for the constant with this name or id. Adds every key that names it to
    /// `found`.
    fn value_of(
        &self,
        name: Option<&str>,
        id: Option<u32>,
        found: &mut Vec<String>,
    ) -> Option<&str> {
        let is_named = |key: &str| Some(key) == name || id.is_some() && key.parse().ok() == id;
        let given = self.specializations.iter().filter(|(key, _)| is_named(key));
        found.extend(given.clone().map(|(key, _)| key.clone()));
        given.map(|(_, value)| value.as_str()).next_back()
    }
}
