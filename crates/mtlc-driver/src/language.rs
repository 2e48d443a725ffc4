//! The languages that mtlc reads.

use std::{path::Path, str::FromStr};

/// The language of an input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// MLIR text or bytecode.
    #[default]
    Mlir,
    /// OpenCL C.
    OpenCl,
    Wgsl,
    /// A GLSL compute shader.
    Glsl,
    /// A SPIR-V binary for Vulkan.
    Spirv,
    /// An ONNX model.
    Onnx,
    /// The Metal Shading Language.
    Metal,
}

impl Language {
    /// The language that the extension of `path` stands for, in either case.
    pub fn of(path: &Path) -> Option<Self> {
        path.extension()?.to_str()?.parse().ok()
    }

    /// Whether a source may name other files, and so depends on where it lies.
    pub(crate) fn has_includes(self) -> bool {
        matches!(self, Self::OpenCl | Self::Glsl | Self::Metal)
    }
}

impl FromStr for Language {
    type Err = String;

    /// Takes a language's name or its extension.
    fn from_str(word: &str) -> Result<Self, String> {
        match &*word.to_ascii_lowercase() {
            "mlir" | "mlirbc" => Ok(Self::Mlir),
            "cl" | "opencl" => Ok(Self::OpenCl),
            "wgsl" => Ok(Self::Wgsl),
            "comp" | "glsl" => Ok(Self::Glsl),
            "spv" | "spirv" => Ok(Self::Spirv),
            "onnx" => Ok(Self::Onnx),
            "metal" | "msl" => Ok(Self::Metal),
            _ => Err("expected one of mlir, cl, wgsl, glsl, spirv, onnx, metal".to_owned()),
        }
    }
}
