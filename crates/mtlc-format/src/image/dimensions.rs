//! The shapes of images.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The shape of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Dimensions {
    /// One row that is never sampled.
    #[serde(rename = "buffer")]
    Buffer,
    #[serde(rename = "1d")]
    D1,
    #[serde(rename = "1d_array")]
    D1Array,
    #[serde(rename = "2d")]
    D2,
    #[serde(rename = "2d_array")]
    D2Array,
    #[serde(rename = "3d")]
    D3,
}

impl Dimensions {
    /// How many numbers name a texel. The layer of an array is the last.
    pub fn coordinates(self) -> usize {
        match self {
            Self::Buffer | Self::D1 => 1,
            Self::D1Array | Self::D2 => 2,
            Self::D2Array | Self::D3 => 3,
        }
    }

    /// How many of the coordinates are not a layer.
    pub fn axes(self) -> usize {
        self.coordinates() - usize::from(matches!(self, Self::D1Array | Self::D2Array))
    }

    /// The number of hidden constants.
    pub fn words(self) -> u32 {
        if self.coordinates() == 3 { 4 } else { 2 }
    }
}

impl fmt::Display for Dimensions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Buffer => "buffer image",
            Self::D1 => "1D image",
            Self::D1Array => "1D image array",
            Self::D2 => "2D image",
            Self::D2Array => "2D image array",
            Self::D3 => "3D image",
        })
    }
}
