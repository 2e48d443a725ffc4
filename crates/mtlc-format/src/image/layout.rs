//! Where the texels of an image are in its buffer, and the hidden constants that say so.

use super::{dimensions::Dimensions, format::Format};
use crate::target::MAX_ELEMENTS;

/// The size, format and pitches of one image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub format: Format,
    /// The number of texels along each coordinate, and 1 for those that the image lacks. The layers
    /// of an array are its last coordinate.
    pub size: [u32; 3],
    /// The bytes from one step of the second coordinate to the next.
    pub row_pitch: u64,
    /// Likewise for the third.
    pub slice_pitch: u64,
}

impl Layout {
    /// The most texels along the first two coordinates of an image that has several.
    pub const MAX_SIDE: u32 = 0xffff;
    /// The most texels from one row to the next.
    pub const MAX_ROW_PITCH: u64 = 0xff_ffff;

    /// One without gaps.
    pub fn dense(format: Format, size: [u32; 3]) -> Self {
        let row_pitch = u64::from(size[0]) * format.size() as u64;
        Self { format, size, row_pitch, slice_pitch: row_pitch.saturating_mul(size[1].into()) }
    }

    /// The bytes from the start of the first texel to the end of the last.
    pub fn extent(&self) -> u64 {
        let steps = [self.format.size() as u64, self.row_pitch, self.slice_pitch];
        let spans = (self.size.iter().zip(steps))
            .map(|(size, step)| step.saturating_mul(size.saturating_sub(1).into()));
        spans.fold(steps[0], u64::saturating_add)
    }

    /// The hidden constants, or why no image of `dimensions` has this layout.
    pub fn words(&self, dimensions: Dimensions) -> Result<Vec<u32>, String> {
        let Self { format, size: size @ [width, height, depth], .. } = *self;
        let (count, texel) = (dimensions.coordinates(), format.size() as u64);
        if !format.exists() {
            return Err(format!("there is no image format {format}"));
        } else if size.contains(&0) {
            return Err("an image cannot be empty".into());
        } else if size[count..].iter().any(|&side| side != 1) {
            return Err(format!("a {dimensions} cannot have the size {width}x{height}x{depth}"));
        } else if count > 1 && width.max(height) > Self::MAX_SIDE {
            let most = Self::MAX_SIDE;
            return Err(format!("the image is {width} by {height}, and the limit is {most}"));
        } else if self.extent() / texel > MAX_ELEMENTS {
            return Err("the image spans more texels than a 32-bit index counts".into());
        }
        // A pitch that is never stepped over may be anything.
        let in_texels = |name, pitch: u64, steps, least: u64| match steps {
            1 => Ok(0),
            _ if pitch.is_multiple_of(texel) && pitch / texel >= least => Ok(pitch / texel),
            _ => Err(format!(
                "the {name} pitch of {pitch} bytes must be a multiple of {texel}, and at least {}",
                least * texel
            )),
        };
        let row = in_texels("row", self.row_pitch, height, width.into())?;
        let plane = row * u64::from(height - 1) + u64::from(width);
        let slice = in_texels("slice", self.slice_pitch, depth, plane)?;
        if row > Self::MAX_ROW_PITCH {
            let most = Self::MAX_ROW_PITCH;
            return Err(format!("the row pitch is {row} texels, and the limit is {most}"));
        }
        let sides = if count == 1 { width } else { height << 16 | width };
        let words = [sides, (row as u32) << 8 | format.code(), depth, slice as u32];
        Ok(words[..dimensions.words() as usize].to_vec())
    }
}
