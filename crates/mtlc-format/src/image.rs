//! Images and samplers. An image is a buffer of texels and a few hidden constants, and a sampler is
//! one constant.

mod dimensions;
mod format;
mod layout;
mod sampler;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::{
    dimensions::Dimensions,
    format::{Channel, Encoding, Format, Order},
    layout::Layout,
    sampler::{Addressing, Sampler},
};

/// What generated code calls the hidden constants of an image, in order.
pub const WORD_NAMES: [&str; 4] = ["sides", "pitch_and_format", "depth", "slice_pitch"];

/// An image as a kernel declares it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub dimensions: Dimensions,
    pub access: Access,
    /// What the kernel takes its channels for, if that is one kind of number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub texels: Option<Texels>,
    /// The only format that the kernel takes, if it was compiled for one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub format: Option<Format>,
    /// The set and the binding that a shader declared it with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<[u32; 2]>,
}

impl Parameter {
    /// One that takes any format.
    pub fn new(name: String, dimensions: Dimensions, access: Access) -> Self {
        Self { name, dimensions, access, texels: None, format: None, place: None }
    }

    /// The type for people, such as `2D image of rgba8unorm`.
    pub fn type_name(&self) -> String {
        let of = match (self.format, self.texels) {
            (Some(format), _) => format!(" of {format}"),
            (None, Some(texels)) => format!(" of {texels}"),
            (None, None) => String::new(),
        };
        format!("{}{of}", self.dimensions)
    }
}

/// A sampler as a kernel declares it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SamplerParameter {
    pub name: String,
    /// The only sampler that the kernel takes, if it was compiled for one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fixed: Option<Sampler>,
    /// The set and the binding that a shader declared it with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<[u32; 2]>,
}

impl SamplerParameter {
    /// The type for people.
    pub fn type_name(&self) -> String {
        self.fixed.map_or("sampler".into(), |fixed| format!("sampler={fixed}"))
    }
}

/// What the source allows a kernel to do with an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

/// The kind of number that a kernel reads from an image or writes to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Texels {
    Float,
    Signed,
    Unsigned,
}

impl fmt::Display for Texels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Float => "floats",
            Self::Signed => "signed integers",
            Self::Unsigned => "unsigned integers",
        })
    }
}

impl Channel {
    /// What a kernel sees in such a channel.
    pub fn texels(self) -> Texels {
        match self.encoding() {
            Encoding::Uint => Texels::Unsigned,
            Encoding::Sint => Texels::Signed,
            Encoding::Unorm | Encoding::Snorm | Encoding::Srgb | Encoding::Float => Texels::Float,
        }
    }
}

/// The extended instructions in which mtlc's emitter hands image operations to `mtlc-image`.
#[doc(hidden)]
pub const INSTRUCTION_SET: &str = "mtlc.image";

/// One of the [`INSTRUCTION_SET`]. Its first operand is the variable of the image's binding, and all
/// others are 32-bit scalars.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instruction {
    /// Four lanes, from a sampler and the coordinates.
    ReadFloat = 1,
    ReadSigned,
    ReadUnsigned,
    /// Nothing, from four lanes and the coordinates.
    WriteFloat,
    WriteSigned,
    WriteUnsigned,
    /// The size along a constant axis.
    Size,
    /// OpenCL's numbers for the format.
    ChannelType,
    ChannelOrder,
}

impl Instruction {
    pub fn from_number(number: u32) -> Option<Self> {
        use Instruction::*;
        let accesses =
            [ReadFloat, ReadSigned, ReadUnsigned, WriteFloat, WriteSigned, WriteUnsigned];
        let mut all = accesses.into_iter().chain([Size, ChannelType, ChannelOrder]);
        all.find(|&instruction| instruction as u32 == number)
    }
}
