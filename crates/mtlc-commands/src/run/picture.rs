//! PNG files as the values of images.

use std::io::{self, Cursor, Write};

use anyhow::{Result, bail, ensure};
use mtlc_format::image::{Channel, Encoding, Format, Layout, Order, Parameter, Texels};
use mtlc_runtime::{ElementType, Number, SourceType, Value, internal};
use png::{BitDepth, ColorType, Decoder, Encoder, Transformations};

/// How each PNG file starts.
pub const MAGIC: &[u8] = b"\x89PNG";

/// Red, green, blue and alpha of each pixel, row by row. No curve is applied to them.
pub struct Picture {
    width: u32,
    height: u32,
    /// Of each channel: 8 or 16.
    bits: u32,
    /// Whether it has one channel, and no alpha.
    is_grey: bool,
    pixels: Vec<[u16; 4]>,
}

fn largest(bits: u32) -> u16 {
    u16::MAX >> (16 - bits)
}

impl Picture {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut decoder = Decoder::new(Cursor::new(bytes));
        decoder.set_transformations(Transformations::EXPAND);
        let mut reader = decoder.read_info()?;
        let (width, height) = reader.info().size();
        Value::count(&[height.into(), width.into(), 4])?;
        let mut data = vec![0; reader.output_buffer_size().unwrap_or_default()];
        let frame = reader.next_frame(&mut data)?;
        ensure!((frame.width, frame.height) == (width, height), "its first frame is not whole");
        let bits = frame.bit_depth as u32;
        let (size, count) = (bits as usize / 8, frame.color_type.samples());
        let pixel = |bytes: &[u8]| {
            let channel = |index: usize| {
                bytes[index * size..][..size].iter().fold(0, |sum, &it| sum << 8 | u16::from(it))
            };
            let [red, green, blue] = [0, 1, 2].map(|it| channel(if count > 2 { it } else { 0 }));
            [
                red,
                green,
                blue,
                if count.is_multiple_of(2) { channel(count - 1) } else { largest(bits) },
            ]
        };
        let pixels = data[..frame.buffer_size()].chunks_exact(size * count).map(pixel).collect();
        Ok(Self { width, height, bits, is_grey: count == 1, pixels })
    }

    /// What `value` shows as this image. Floats are clamped, and rounded to `float_bits`.
    pub fn of_image(parameter: &Parameter, value: &Value, float_bits: u32) -> Result<Self> {
        let layout = internal::image_layout(parameter, value).map_err(anyhow::Error::msg)?;
        let Layout { format, size: [width, height, depth], .. } = layout;
        ensure!(
            depth == 1,
            "a PNG file has two dimensions, and this is a {}",
            parameter.dimensions
        );
        let (bits, channels): (_, Vec<u16>) =
            match (format.channel.encoding(), format.channel.element()) {
                (Encoding::Float, ElementType::F16 | ElementType::F32) => {
                    let scale = f64::from(largest(float_bits));
                    let round = |number| match number {
                        Number::Float(it) => (it.clamp(0.0, 1.0) * scale).round_ties_even() as u16,
                        _ => 0,
                    };
                    (float_bits, value.numbers().map(round).collect())
                }
                (Encoding::Unorm | Encoding::Srgb | Encoding::Uint, ElementType::I8) => {
                    (8, value.bytes().iter().map(|&byte| byte.into()).collect())
                }
                (Encoding::Unorm | Encoding::Uint, ElementType::I16) => (
                    16,
                    value.bytes().as_chunks().0.iter().copied().map(u16::from_le_bytes).collect(),
                ),
                _ => bail!("a PNG file cannot hold the texels of {format}; use a .npy file"),
            };
        let is_grey = format.scalars() == 1;
        let lanes = if is_grey { Order::Luminance } else { format.order }.read();
        let missing = [0, 0, 0, largest(bits)];
        let pixel = |stored: &[u16]| {
            [0, 1, 2, 3].map(|lane| lanes[lane].map_or(missing[lane], |it| stored[it as usize]))
        };
        let pixels = channels.chunks_exact(format.scalars()).map(pixel).collect();
        Ok(Self { width, height, bits, is_grey, pixels })
    }

    /// The argument for an image, of `format` or else of the nearest to the file's own.
    pub fn to_image(&self, parameter: &Parameter, format: Option<Format>) -> Result<Value> {
        let channel = match (parameter.texels, self.bits) {
            (Some(Texels::Signed), _) => Channel::Sint32,
            (Some(Texels::Unsigned), 8) => Channel::Uint8,
            (Some(Texels::Unsigned), _) => Channel::Uint16,
            (_, 8) => Channel::Unorm8,
            _ => Channel::Unorm16,
        };
        let order = if self.is_grey { Order::Luminance } else { Order::Rgba };
        let format = format.or(parameter.format).unwrap_or(Format { order, channel });
        let value = self.to_array(format)?;
        let mut shape = value.shape().to_vec();
        match parameter.dimensions.coordinates() {
            1 if self.height == 1 => _ = shape.remove(0),
            3 => shape.insert(0, 1),
            _ => {}
        }
        let (element, source_type) = (value.element(), value.source_type());
        let mut value = Value::new(element, shape, value.into_bytes())?;
        value.set_source_type(source_type);
        Ok(value.with_image_format(format))
    }

    /// All four channels, as floats with the same numbers, so that tolerances apply to them.
    pub fn to_numbers(&self) -> Result<Value> {
        let bytes = self.pixels.iter().flatten().flat_map(|&it| f32::from(it).to_le_bytes());
        let shape = vec![self.height.into(), self.width.into(), 4];
        Ok(Value::new(ElementType::F32, shape, bytes.collect())?)
    }

    pub fn bits(&self) -> u32 {
        self.bits
    }

    /// Refuses a format that would lose channels or bits.
    fn to_array(&self, format: Format) -> Result<Value> {
        let (element, encoding) = (format.channel.element(), format.channel.encoding());
        let room = match encoding {
            _ if format.channel.is_packed() => 0,
            Encoding::Snorm => 0,
            Encoding::Float if element == ElementType::F16 => 8,
            _ => format.channel.widths()[0] - u32::from(encoding == Encoding::Sint),
        };
        let kind = if self.is_grey { "grey" } else { "colour" };
        ensure!(
            room >= self.bits && (self.is_grey || format.scalars() == 4),
            "an image of {format} cannot hold {kind} pixels of {} bits; convert them to a .npy file",
            self.bits
        );
        let scale = largest(self.bits);
        let mut bytes = Vec::new();
        for pixel in &self.pixels {
            for &lane in format.order.stored() {
                let channel = pixel[if format.scalars() == 1 { 0 } else { lane as usize }];
                let bits = match encoding {
                    Encoding::Float => {
                        Number::Float(f64::from(channel) / f64::from(scale)).to_bits(element)
                    }
                    Encoding::Unorm => Some((channel * (largest(room) / scale)).into()),
                    _ => Some(channel.into()),
                };
                bytes.extend(&bits.unwrap_or_default().to_le_bytes()[..element.size()]);
            }
        }
        let mut shape = vec![self.height.into(), self.width.into()];
        shape.extend(Some(format.scalars() as u64).filter(|&count| count > 1));
        let mut value = Value::new(element, shape, bytes)?;
        value.set_source_type(SourceType::with_sign(element, encoding != Encoding::Sint));
        Ok(value)
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut encoder = Encoder::new(out, self.width, self.height);
        encoder.set_color(if self.is_grey { ColorType::Grayscale } else { ColorType::Rgba });
        encoder.set_depth(if self.bits == 8 { BitDepth::Eight } else { BitDepth::Sixteen });
        let channels = self.pixels.iter().flat_map(|it| &it[..if self.is_grey { 1 } else { 4 }]);
        let bytes =
            channels.flat_map(|it| it.to_be_bytes().into_iter().skip(usize::from(self.bits == 8)));
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&Vec::from_iter(bytes))?;
        Ok(writer.finish()?)
    }
}
