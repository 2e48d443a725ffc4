//! The formats that the platform offers, and the bytes of a color in each.

use half::f16;
use mtlc_format::image::{Channel, Encoding, Format, Order, Texels};
use opencl_sys::*;

use crate::ffi::Result;

/// Those of mtlc's formats that OpenCL allows.
pub fn formats() -> impl Iterator<Item = Format> {
    Format::all().filter(|format| match format.order {
        _ if format.channel.is_packed() => false,
        Order::Intensity | Order::Luminance => format.channel.texels() == Texels::Float,
        Order::Bgra | Order::Argb => format.size() == 4,
        _ => true,
    })
}

/// The format of a `cl_image_format`.
pub fn format([order, ty]: [u32; 2]) -> Result<Format> {
    let is_packed = matches!(ty, CL_UNORM_SHORT_565 | CL_UNORM_SHORT_555 | CL_UNORM_INT_101010);
    let exists = match order {
        _ if [CL_RGB, CL_RGBx].contains(&order) => is_packed,
        CL_RGBA => ty == CL_UNORM_INT_101010_2,
        CL_Rx..=CL_ABGR => (CL_SNORM_INT8..=CL_UNORM_INT_101010_2).contains(&ty) && !is_packed,
        _ => false,
    };
    let code =
        if exists { CL_IMAGE_FORMAT_NOT_SUPPORTED } else { CL_INVALID_IMAGE_FORMAT_DESCRIPTOR };
    formats().find(|format| format.to_opencl() == (order, ty)).ok_or(code)
}

/// What a kernel's write of `color` would store. Its words are floats or integers, as the format says.
pub fn encode(format: Format, color: [u32; 4]) -> Vec<u8> {
    let size = format.channel.element().size();
    let unsigned = u32::MAX >> (32 - 8 * size);
    let signed = (unsigned >> 1).cast_signed();
    let channel = |&lane: &u32| {
        let word = color[lane as usize];
        let float = f32::from_bits(word);
        // A conversion takes NaN to zero.
        let scaled = |value: f32, most: u32| (value * most as f32).round_ties_even() as i32;
        let saturated = |value: i32| value.clamp(-signed - 1, signed).cast_unsigned();
        let bits = match format.channel.encoding() {
            Encoding::Uint => word.min(unsigned),
            Encoding::Sint => saturated(word.cast_signed()),
            Encoding::Snorm => saturated(scaled(float, unsigned >> 1)),
            Encoding::Srgb if lane < 3 => {
                scaled(to_srgb(float.clamp(0.0, 1.0)), unsigned).cast_unsigned()
            }
            Encoding::Unorm | Encoding::Srgb => {
                scaled(float.clamp(0.0, 1.0), unsigned).cast_unsigned()
            }
            Encoding::Float if format.channel == Channel::Float16 => {
                f16::from_f32(float).to_bits().into()
            }
            Encoding::Float => word,
        };
        bits.to_le_bytes().into_iter().take(size)
    };
    format.order.stored().iter().flat_map(channel).collect()
}

fn to_srgb(linear: f32) -> f32 {
    if linear < 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}
