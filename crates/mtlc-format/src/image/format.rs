//! How a texel lies in memory.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::element::ElementType;

/// The channels of a texel and their type. It is spelled as in WGSL: `rgba8unorm`, `r32float`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Format {
    pub order: Order,
    pub channel: Channel,
}

/// The channels that are stored, from the lowest address. The numbers are those of the ABI.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    R,
    A,
    /// One channel that is read as all four.
    Intensity,
    /// One channel that is read as red, green and blue.
    Luminance,
    Rg,
    Ra,
    Rgba,
    Bgra,
    Argb,
    /// Only with [`Channel::PackedFloat`].
    Rgb,
}

/// The type of each channel. The numbers are those of the ABI.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Channel {
    Unorm8,
    Snorm8,
    Uint8,
    Sint8,
    Unorm16,
    Snorm16,
    Uint16,
    Sint16,
    Float16,
    Uint32,
    Sint32,
    Float32,
    /// `Unorm8` with sRGB's curve on all but alpha.
    Srgb8,
    /// 10, 10, 10 and 2 bits in one word.
    PackedUnorm,
    PackedUint,
    /// Floats without a sign, of 11, 11 and 10 bits in one word.
    PackedFloat,
}

/// What the bits of a channel stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// From 0 to 1.
    Unorm,
    /// From -1 to 1.
    Snorm,
    Srgb,
    Uint,
    Sint,
    Float,
}

impl Order {
    pub const ALL: [Self; 10] = {
        use Order::*;
        [R, A, Intensity, Luminance, Rg, Ra, Rgba, Bgra, Argb, Rgb]
    };

    /// For each stored channel, which of red, green, blue and alpha is written to it.
    pub fn stored(self) -> &'static [u32] {
        match self {
            Self::R | Self::Intensity | Self::Luminance => &[0],
            Self::A => &[3],
            Self::Rg => &[0, 1],
            Self::Ra => &[0, 3],
            Self::Rgba => &[0, 1, 2, 3],
            Self::Bgra => &[2, 1, 0, 3],
            Self::Argb => &[3, 0, 1, 2],
            Self::Rgb => &[0, 1, 2],
        }
    }

    /// For red, green, blue and alpha, the stored channel that is read. Without one, a colour is 0
    /// and alpha is 1.
    pub fn read(self) -> [Option<u32>; 4] {
        match self {
            Self::Intensity => [Some(0); 4],
            Self::Luminance => [Some(0), Some(0), Some(0), None],
            _ => {
                [0, 1, 2, 3].map(|lane| (0..).zip(self.stored()).find(|it| *it.1 == lane).unzip().0)
            }
        }
    }

    /// Its name, and its `cl_channel_order`.
    fn names(self) -> (&'static str, u32) {
        match self {
            Self::R => ("r", 0x10b0),
            Self::A => ("a", 0x10b1),
            Self::Rg => ("rg", 0x10b2),
            Self::Ra => ("ra", 0x10b3),
            Self::Rgb => ("rgb", 0x10b4),
            Self::Rgba => ("rgba", 0x10b5),
            Self::Bgra => ("bgra", 0x10b6),
            Self::Argb => ("argb", 0x10b7),
            Self::Intensity => ("intensity", 0x10b8),
            Self::Luminance => ("luminance", 0x10b9),
        }
    }
}

impl Channel {
    pub const ALL: [Self; 16] = {
        use Channel::*;
        [
            Unorm8,
            Snorm8,
            Uint8,
            Sint8,
            Unorm16,
            Snorm16,
            Uint16,
            Sint16,
            Float16,
            Uint32,
            Sint32,
            Float32,
            Srgb8,
            PackedUnorm,
            PackedUint,
            PackedFloat,
        ]
    };

    pub fn encoding(self) -> Encoding {
        self.facts().0
    }

    /// Whether it is stored as an integer with a sign.
    pub fn is_signed(self) -> bool {
        matches!(self.encoding(), Encoding::Snorm | Encoding::Sint)
    }

    /// The scalar in which an array holds one channel, or a whole packed texel.
    pub fn element(self) -> ElementType {
        self.facts().1
    }

    /// The bits of each of four channels.
    pub fn widths(self) -> [u32; 4] {
        match self {
            Self::PackedUnorm | Self::PackedUint => [10, 10, 10, 2],
            Self::PackedFloat => [11, 11, 10, 0],
            _ => [8 * self.element().size() as u32; 4],
        }
    }

    /// Whether all channels share one word.
    pub fn is_packed(self) -> bool {
        matches!(self, Self::PackedUnorm | Self::PackedUint | Self::PackedFloat)
    }

    /// With those, its name and its `cl_channel_type`, which is 0 if OpenCL has none.
    fn facts(self) -> (Encoding, ElementType, &'static str, u32) {
        use ElementType::{F16, F32, I8, I16, I32};
        use Encoding::*;
        match self {
            Self::Snorm8 => (Snorm, I8, "8snorm", 0x10d0),
            Self::Snorm16 => (Snorm, I16, "16snorm", 0x10d1),
            Self::Unorm8 => (Unorm, I8, "8unorm", 0x10d2),
            Self::Unorm16 => (Unorm, I16, "16unorm", 0x10d3),
            Self::Sint8 => (Sint, I8, "8sint", 0x10d7),
            Self::Sint16 => (Sint, I16, "16sint", 0x10d8),
            Self::Sint32 => (Sint, I32, "32sint", 0x10d9),
            Self::Uint8 => (Uint, I8, "8uint", 0x10da),
            Self::Uint16 => (Uint, I16, "16uint", 0x10db),
            Self::Uint32 => (Uint, I32, "32uint", 0x10dc),
            Self::Float16 => (Float, F16, "16float", 0x10dd),
            Self::Float32 => (Float, F32, "32float", 0x10de),
            Self::Srgb8 => (Srgb, I8, "8unorm-srgb", 0x10d2),
            Self::PackedUnorm => (Unorm, I32, "rgb10a2unorm", 0),
            Self::PackedUint => (Uint, I32, "rgb10a2uint", 0),
            Self::PackedFloat => (Float, I32, "rg11b10ufloat", 0),
        }
    }
}

impl Format {
    /// Every format that there is.
    pub fn all() -> impl Iterator<Item = Self> {
        let pairs = Order::ALL.into_iter();
        let pairs = pairs.flat_map(|order| Channel::ALL.map(|channel| Self { order, channel }));
        pairs.filter(|format| format.exists())
    }

    /// Whether the order goes with the type.
    pub fn exists(self) -> bool {
        match self.channel {
            Channel::Srgb8 => matches!(self.order, Order::Rgba | Order::Bgra),
            Channel::PackedUnorm | Channel::PackedUint => self.order == Order::Rgba,
            Channel::PackedFloat => self.order == Order::Rgb,
            _ => self.order != Order::Rgb,
        }
    }

    /// The scalars that one texel has in an array.
    pub fn scalars(self) -> usize {
        if self.channel.is_packed() { 1 } else { self.order.stored().len() }
    }

    /// The bytes of one texel.
    pub fn size(self) -> usize {
        self.scalars() * self.channel.element().size()
    }

    /// The byte that names it in the hidden constants.
    pub fn code(self) -> u32 {
        (self.order as u32) << 4 | self.channel as u32
    }

    /// The format with this `cl_channel_order` and `cl_channel_type`.
    pub fn from_opencl(order: u32, ty: u32) -> Option<Self> {
        Self::all().find(|format| ty != 0 && format.to_opencl() == (order, ty))
    }

    /// Its `cl_channel_order`, and its `cl_channel_type`, which is 0 for a packed format.
    pub fn to_opencl(self) -> (u32, u32) {
        let order = match (self.channel, self.order) {
            (Channel::Srgb8, Order::Rgba) => 0x10c1,
            (Channel::Srgb8, _) => 0x10c2,
            _ => self.order.names().1,
        };
        (order, self.channel.facts().3)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = if self.channel.is_packed() { "" } else { self.order.names().0 };
        write!(f, "{order}{}", self.channel.facts().2)
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::all().find(|format| format.to_string() == name).ok_or_else(|| {
            format!(
                "`{}` is not an image format; those are spelled as in WGSL, such as rgba8unorm, \
                 rg16sint or r32float",
                name.escape_debug()
            )
        })
    }
}

impl TryFrom<String> for Format {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl From<Format> for String {
    fn from(format: Format) -> Self {
        format.to_string()
    }
}
