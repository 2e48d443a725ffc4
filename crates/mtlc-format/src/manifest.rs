//! `OUT.mtl1.json`: what MTL1 has no room for.

mod check;
mod opencl_interface;
pub mod source_map;

use std::{
    collections::HashSet,
    io,
    num::NonZeroU32,
    path::{Path, PathBuf},
};

use mtlc_support::files;
use serde::{Deserialize, Serialize};

pub use self::opencl_interface::OpenClInterface;
use crate::{
    element::ElementType,
    image, json, opencl, paths,
    plan::Function,
    printing::Prints,
    source_type::{SourceType, SourceTypes},
    target::MathMode,
};

/// The format version that this build writes, and the newest that it reads.
pub const VERSION: u32 = 2;

/// Describes one executable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub version: u32,
    /// The [`hash`] of the executable's file.
    pub executable_hash: String,
    /// The [`hash`] of `OUT.mtl1.safetensors`, if a plan reads weights.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weights_hash: Option<String>,
    /// One for each pipeline, in the same order.
    pub kernels: Vec<Kernel>,
    pub functions: Vec<Function>,
    /// The plans without arguments that compute the functions' [globals](crate::plan::Global).
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub initializers: Vec<Function>,
    /// One for each input file.
    pub designs: Vec<Design>,
}

impl Manifest {
    /// The functions, and then the initializers.
    pub fn plans(&self) -> impl Iterator<Item = &Function> {
        self.functions.iter().chain(&self.initializers)
    }

    /// The names of the kernels that are only [`Checked`] copies of others.
    pub fn checked_copies(&self) -> HashSet<&str> {
        self.kernels.iter().filter_map(|kernel| Some(&*kernel.checked.as_ref()?.kernel)).collect()
    }

    /// The text of the manifest's file.
    pub fn to_json(&self) -> String {
        json::to_readable(self).expect("a manifest has only strings as keys")
    }

    /// Reads the manifest of the executable whose file holds `executable`.
    pub fn from_json(json: &str, executable: &[u8]) -> Result<Self, ManifestError> {
        // Later versions may change any other field, so this one is read alone.
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }

        let json = json.strip_prefix('\u{feff}').unwrap_or(json);
        // A text that is cut after a minus sign would count as having a malformed number.
        match serde_json::from_str::<Versioned>(json.trim_end_matches('-'))?.version {
            1..=VERSION => {}
            0 => return Err(ManifestError::VersionZero),
            newer => return Err(ManifestError::Newer(newer)),
        }
        let mut manifest: Self = serde_json::from_str(json)?;
        if manifest.executable_hash != hash(executable) {
            return Err(ManifestError::OtherExecutable);
        }
        check::check(&manifest).map_err(ManifestError::Inconsistent)?;
        // mtlc 0.1.0 could give two live tensors one place. Without a frame, each gets its own.
        for function in manifest.functions.iter_mut().chain(&mut manifest.initializers) {
            if function.verify_frame().is_err() {
                function.frame = Default::default();
            }
        }
        Ok(manifest)
    }

    /// Like [`Self::from_json`], for the bytes of the manifest's file.
    pub fn from_bytes(json: &[u8], executable: &[u8]) -> Result<Self, ManifestError> {
        let json = str::from_utf8(json).map_err(|error| match error.error_len() {
            None => ManifestError::Truncated,
            Some(_) => ManifestError::NotUtf8(error.valid_up_to()),
        })?;
        Self::from_json(json, executable)
    }

    /// Reads the manifest beside the executable at `path`, whose file holds `executable`. Gives
    /// `None` if there is no such file.
    pub fn read_beside(path: &Path, executable: &[u8]) -> Result<Option<Self>, ManifestFileError> {
        let path = paths::manifest_path(path);
        match files::read_input(&path) {
            Ok(json) => Self::from_bytes(&json, executable).map(Some),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(ManifestError::Unreadable(error)),
        }
        .map_err(|error| ManifestFileError { path, error })
    }
}

/// Why a manifest cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ManifestError {
    #[error("cannot read the manifest: {0}")]
    Unreadable(io::Error),
    #[error("the manifest is damaged: {0}")]
    Damaged(serde_json::Error),
    #[error("the manifest is cut short; compile again")]
    Truncated,
    #[error("the manifest is damaged: byte {0} is not UTF-8")]
    NotUtf8(usize),
    #[error("the manifest is damaged: {0}")]
    Inconsistent(String),
    #[error("the manifest is damaged: there is no version 0")]
    VersionZero,
    #[error(
        "the manifest has version {0}, and this mtlc reads up to version {VERSION}; \
         update mtlc or compile again"
    )]
    Newer(u32),
    #[error("the manifest belongs to another executable; compile again, or remove it")]
    OtherExecutable,
}

// Written out because `#[from]` would repeat the message as the error's source.
impl From<serde_json::Error> for ManifestError {
    fn from(error: serde_json::Error) -> Self {
        if error.is_eof() { Self::Truncated } else { Self::Damaged(error) }
    }
}

/// A [`ManifestError`] and the file that has it.
#[derive(Debug, thiserror::Error)]
#[error("{}: {error}", path.display())]
pub struct ManifestFileError {
    pub path: PathBuf,
    pub error: ManifestError,
}

/// The hash by which a manifest names a file.
pub fn hash(bytes: &[u8]) -> String {
    spell_hash(blake3::hash(bytes))
}

/// [`hash`] for a file that was hashed in pieces.
pub fn spell_hash(hash: blake3::Hash) -> String {
    format!("blake3:{hash}")
}

/// How to call one kernel.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    /// In source order.
    pub arguments: Vec<Argument>,
    /// Those of a kernel in MLIR.
    #[serde(default, skip_serializing_if = "SourceTypes::is_empty")]
    pub source_types: SourceTypes,
    /// Present if the kernel was written in OpenCL C.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opencl: Option<opencl::Launch>,
    pub requires: Requirements,
    /// How to compile its library's source.
    #[serde(default, skip_serializing_if = "is_strict")]
    pub math: MathMode,
    /// Absent if the kernel has no threadgroup memory, or came as SPIR-V.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub frame: Option<Frame>,
    /// The schedule of a kernel that mtlc generated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schedule: Option<String>,
    /// The kernel's SPIR-V file, relative to the manifest. Its entry point has the pipeline's
    /// `entry_point` name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spirv: Option<String>,
    /// The [`hash`] of that file, which another compilation may overwrite.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spirv_hash: Option<String>,
    /// Present if the kernel has assertions, which its own arguments give it no way to report.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checked: Option<Checked>,
    /// Present if the kernel prints, for which it takes one more binding after all others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prints: Option<Prints>,
    /// Present from `-g 2` on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_map: Option<source_map::SourceMap>,
}

fn is_strict(math: &MathMode) -> bool {
    *math == MathMode::Strict
}

/// The copy of a kernel that reports failed assertions, and that a runtime runs in its place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checked {
    /// The copy's name. It is called like a [`Dispatch`](crate::plan::Step::Dispatch) with `faults`.
    pub kernel: String,
    pub faults: Vec<String>,
}

impl Kernel {
    /// What the source says of the elements of the argument at `index`, in any language.
    pub fn source_type(&self, index: usize) -> Option<SourceType> {
        match self.arguments.get(index)? {
            Argument::Buffer(_) | Argument::Scalar { .. } => self.source_types.parameter(index),
            Argument::Opaque(buffer) => buffer.source_type,
            Argument::Image(_) | Argument::Sampler(_) => None,
            Argument::Pointer(declared) | Argument::Value(declared) => {
                SourceType::with_sign(declared.element?, declared.unsigned)
            }
        }
    }
}

/// What a kernel needs of a GPU.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Requirements {
    /// The SIMD width without which the kernel's results are wrong.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub simd_width: Option<u32>,
    /// The most lanes that one of its ops spans, if some GPUs of its family have fewer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub least_simd_width: Option<u32>,
    /// Bytes of threadgroup memory.
    pub threadgroup_memory: u32,
    /// Whether it is a generated kernel that multiplies with `simdgroup_matrix`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub matrices: bool,
}

impl Requirements {
    /// Why the kernel's results would be wrong in SIMD groups of `width`, if they would.
    pub fn simd_refusal(&self, width: u32) -> Option<String> {
        let (needed, help) = match (self.simd_width, self.least_simd_width) {
            (Some(needed), _) if needed != width => {
                (needed.to_string(), "compile with `--gpu-family mac2`")
            }
            (_, Some(least)) if least > width => {
                (format!("at least {least}"), "derive the number of lanes from `gpu.subgroup_size`")
            }
            _ => return None,
        };
        Some(format!("needs SIMD groups of {needed}, and the device's are of {width}; {help}"))
    }
}

/// The layout of a kernel's threadgroup memory, in bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frame {
    pub size: u64,
    pub fields: Vec<FrameField>,
    /// One for each barrier, in the order of the code.
    pub sites: Vec<FrameSite>,
}

/// One array in threadgroup memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FrameField {
    pub offset: u64,
    pub size: u64,
    /// Whether another array uses some of these bytes at another time.
    pub shared: bool,
    /// Whether the kernel fills it on entry.
    pub initialized: bool,
}

/// What is live across one barrier.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FrameSite {
    /// With `size`, the part of the frame that covers all live arrays.
    pub offset: u64,
    pub size: u64,
    /// The live arrays, such as `256xf32`.
    pub types: Vec<String>,
}

/// One argument of a kernel. Buffers take bindings in order, and scalars constants in order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Argument {
    /// A buffer of known type. Each `None` in it is a hidden constant.
    Buffer(BufferType),
    /// A buffer of a shader or SPIR-V module, which takes any array that holds its bytes.
    Opaque(ShaderBuffer),
    /// A value passed in constants.
    Scalar { element: ElementType },
    /// A `__global` or `__constant` pointer of OpenCL C: a buffer of any length.
    Pointer(opencl::Parameter),
    /// A scalar, vector or struct of OpenCL C, passed in constants.
    Value(opencl::Parameter),
    /// A buffer of texels, with hidden constants for its size and format.
    Image(image::Parameter),
    /// One constant.
    Sampler(image::SamplerParameter),
}

impl Argument {
    /// The constants that pass it, unless it takes a binding.
    pub fn words(&self) -> Option<u32> {
        match self {
            Self::Scalar { element } => Some(element.words()),
            Self::Value(declared) => Some(declared.words()),
            Self::Sampler(_) => Some(1),
            Self::Buffer(_) | Self::Opaque(_) | Self::Pointer(_) | Self::Image(_) => None,
        }
    }
}

/// A buffer as a shader declares it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShaderBuffer {
    pub set: u32,
    pub binding: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The type of all its scalars, if they have one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub element: Option<ElementType>,
    /// The same with its sign, if they are integers of one known sign.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_type: Option<SourceType>,
    /// The bytes that the kernel may reach without checking.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_size: Option<u64>,
    /// The array at its end, if the number of its elements is a hidden constant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub length: Option<TrailingArray>,
}

/// An array that takes the rest of its buffer, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TrailingArray {
    pub offset: u32,
    pub stride: NonZeroU32,
}

/// The type of a buffer argument. `None` stands for a value known only at run time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BufferType {
    pub element: ElementType,
    pub shape: Vec<Option<u64>>,
    /// The shape of each element, if elements are vectors. They are packed without padding.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub vector: Vec<u64>,
    /// Absent for a dense row-major buffer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layout: Option<StridedLayout>,
}

/// An explicit layout, counted in elements.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StridedLayout {
    pub offset: Option<i64>,
    pub strides: Vec<Option<i64>>,
}

/// The partitions of one input file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Design {
    pub name: String,
    pub partitions: Vec<Partition>,
}

/// The kernels and helpers that became one library.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Partition {
    pub id: String,
    pub library_ordinal: u32,
    /// The functions of the source on whose behalf the partition exists.
    pub owners: Vec<String>,
    /// The symbols that it defines.
    pub members: Vec<String>,
    /// The helpers that it takes from other partitions.
    pub imports: Vec<String>,
    /// Its members that other partitions import.
    pub exports: Vec<String>,
    /// The ids of the partitions that it imports from.
    pub dependencies: Vec<String>,
}
