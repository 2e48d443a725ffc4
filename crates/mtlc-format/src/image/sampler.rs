//! How coordinates become texels.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// The bits of OpenCL C's `sampler_t`. Bits 8 to 11 and 12 to 15 may hold another [`Addressing`] for
/// y and for z.
///
/// As text it is a list such as `linear,border,normalized`, or the number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sampler(pub u32);

/// What a coordinate outside the image reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    /// The kernel promises that there is none. It is taken as `Edge`.
    None = 0,
    Edge = 2,
    /// A texel whose stored channels are zero.
    Border = 4,
    Repeat = 6,
    Mirrored = 8,
}

const ADDRESSINGS: [(Addressing, &str); 5] = [
    (Addressing::None, "none"),
    (Addressing::Edge, "edge"),
    (Addressing::Border, "border"),
    (Addressing::Repeat, "repeat"),
    (Addressing::Mirrored, "mirrored"),
];

impl Sampler {
    /// Coordinates go from 0 to 1, and not from 0 to the size.
    pub const NORMALIZED: u32 = 1;
    pub const NEAREST: u32 = 0x10;
    pub const LINEAR: u32 = 0x20;
    /// The bits of an [`Addressing`].
    pub const ADDRESSING: u32 = 0xe;
    /// How far left they are for each axis. If those of y or z are zero, it has those of x.
    pub const SHIFTS: [u32; 3] = [0, 8, 12];

    fn addressing(self, axis: usize) -> u32 {
        let own = self.0 >> Self::SHIFTS[axis] & Self::ADDRESSING;
        if own == 0 { self.0 & Self::ADDRESSING } else { own }
    }

    /// Whether its bits stand for a sampler.
    pub fn is_valid(self) -> bool {
        let filters = Self::NEAREST | Self::LINEAR;
        self.0 & !0xee3f == 0
            && self.0 & filters != filters
            && (0..3).all(|axis| self.addressing(axis) <= Addressing::Mirrored as u32)
    }

    /// Whether the two read the same texels.
    pub fn acts_like(self, other: Self) -> bool {
        let effect = |it: Self| {
            let modes = [0, 1, 2].map(|axis| it.addressing(axis).max(Addressing::Edge as u32));
            (it.0 & (Self::NORMALIZED | Self::LINEAR), modes)
        };
        effect(self) == effect(other)
    }
}

impl fmt::Display for Sampler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.is_valid() {
            return write!(f, "{:#x}", self.0);
        }
        f.write_str(if self.0 & Self::LINEAR == 0 { "nearest" } else { "linear" })?;
        let count = (1..3).rfind(|&axis| self.addressing(axis) != self.addressing(0)).unwrap_or(0);
        for axis in 0..=count {
            write!(f, ",{}", ADDRESSINGS[self.addressing(axis) as usize / 2].1)?;
        }
        f.write_str(if self.0 & Self::NORMALIZED == 0 { "" } else { ",normalized" })
    }
}

impl FromStr for Sampler {
    type Err = String;

    /// The defaults are `nearest` and `edge`. Only normalized coordinates can repeat, so `repeat` and
    /// `mirrored` imply those.
    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || {
            format!(
                "`{}` is not a sampler: list nearest or linear; none, edge, border, repeat or \
                 mirrored, once or for each axis; and maybe normalized",
                text.escape_debug()
            )
        };
        let hexadecimal = text.strip_prefix("0x").map(|digits| u32::from_str_radix(digits, 16));
        if let Ok(bits) = hexadecimal.unwrap_or_else(|| text.parse()) {
            return Some(Self(bits)).filter(|it| it.is_valid()).ok_or_else(malformed);
        }
        let (mut bits, mut modes) = (0, Vec::new());
        for word in text.split(',').map(str::trim) {
            match word {
                "nearest" => bits |= Self::NEAREST,
                "linear" => bits |= Self::LINEAR,
                "normalized" | "normalised" => bits |= Self::NORMALIZED,
                _ => {
                    modes.push(ADDRESSINGS.iter().find(|it| it.1 == word).ok_or_else(malformed)?.0)
                }
            }
        }
        if bits & Self::LINEAR == 0 {
            bits |= Self::NEAREST;
        }
        if modes.iter().any(|mode| matches!(mode, Addressing::Repeat | Addressing::Mirrored)) {
            bits |= Self::NORMALIZED;
        }
        bits |= *modes.first().unwrap_or(&Addressing::Edge) as u32;
        for (&mode, shift) in modes.iter().zip(Self::SHIFTS).filter(|it| *it.0 != modes[0]) {
            bits |= (mode as u32).max(Addressing::Edge as u32) << shift;
        }
        Some(Self(bits)).filter(|it| it.is_valid() && modes.len() <= 3).ok_or_else(malformed)
    }
}
