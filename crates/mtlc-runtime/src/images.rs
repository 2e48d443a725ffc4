//! Checks the values that a kernel takes as images and samplers, and gives their constants.

use mtlc_format::image::{
    Channel, Encoding, Format, Layout, Order, Parameter, Sampler, SamplerParameter, Texels,
};

use crate::{ElementType, SourceType, Value, value::ImageShape};

/// The hidden constants of `value` as this image.
pub fn words(parameter: &Parameter, value: &Value) -> Result<Vec<u32>, String> {
    let layout = layout(parameter, value)?;
    let words = layout.words(parameter.dimensions)?;
    let (needed, size) = (layout.extent(), value.size() as u64);
    if size < needed {
        return Err(format!("its layout spans {needed} bytes, and the value has {size}"));
    }
    Ok(words)
}

/// How `value` lies in memory as this image.
pub fn layout(parameter: &Parameter, value: &Value) -> Result<Layout, String> {
    let mismatch = |got: String| format!("expected {}, got {got}", describe(parameter));
    let of_array = |format: Option<Format>| {
        from_shape(parameter, value, format).ok_or_else(|| {
            let example = array_type(parameter, format);
            mismatch(format!("{}; pass an array such as {example}", value.type_name()))
        })
    };
    let layout = match value.image_shape() {
        Some(&ImageShape::Layout(layout)) => layout,
        Some(&ImageShape::Format(format)) => of_array(Some(format))?,
        None => of_array(parameter.format)?,
    };
    // OpenCL lets a host pass any image to a kernel that does not use it this time.
    let is_opencl = parameter.place.is_none() && value.image_shape().is_some();
    let has_texels = parameter.texels.is_none_or(|it| it == layout.format.channel.texels());
    if parameter.format.map_or(has_texels || is_opencl, |format| format == layout.format) {
        Ok(layout)
    } else {
        Err(mismatch(format!("one of {}", layout.format)))
    }
}

/// The dense image that an array is. Its last axis has the channels, unless there is only one.
fn from_shape(parameter: &Parameter, value: &Value, format: Option<Format>) -> Option<Layout> {
    let (sides, channels) = value.shape().split_at_checked(parameter.dimensions.coordinates())?;
    let channels = match *channels {
        [] => 1,
        [count] => count as usize,
        _ => return None,
    };
    let format = format.or_else(|| natural_format(value, channels, parameter.texels))?;
    let has_own_type = (value.element(), channels) == (format.channel.element(), format.scalars());
    let is_packed = (value.element(), channels, format.size()) == (ElementType::I32, 1, 4)
        && !format.channel.element().is_float();
    let mut size = [1; 3];
    size.iter_mut().zip(sides.iter().rev()).for_each(|(size, &side)| *size = side as u32);
    (has_own_type || is_packed).then(|| Layout::dense(format, size))
}

/// The format of an array that names none. A kernel that reads floats takes integers as normalized.
fn natural_format(value: &Value, channels: usize, texels: Option<Texels>) -> Option<Format> {
    let mut order = [Order::R, Order::Rg, Order::Rgba].into_iter();
    let order = order.find(|order| order.stored().len() == channels)?;
    let is_signed = match value.source_type() {
        Some(SourceType::Unsigned(_)) => false,
        Some(SourceType::Signed(_)) => true,
        _ => texels != Some(Texels::Unsigned),
    };
    let encoding = match texels {
        _ if value.element().is_float() => Encoding::Float,
        Some(Texels::Float) if is_signed => Encoding::Snorm,
        Some(Texels::Float) => Encoding::Unorm,
        _ if is_signed => Encoding::Sint,
        _ => Encoding::Uint,
    };
    let suits = |channel: &Channel| {
        (channel.element(), channel.encoding()) == (value.element(), encoding)
            && !channel.is_packed()
    };
    Some(Format { order, channel: Channel::ALL.into_iter().find(suits)? })
}

/// The type of an array that would do, such as `HxWx4xf32`.
fn array_type(parameter: &Parameter, format: Option<Format>) -> String {
    let channel = match parameter.texels {
        Some(Texels::Signed) => Channel::Sint32,
        Some(Texels::Unsigned) => Channel::Uint32,
        _ => Channel::Float32,
    };
    let format = format.unwrap_or(Format { order: Order::Rgba, channel });
    let mut element = format.channel.element().to_string();
    if !format.channel.is_signed() {
        element = element.replace('i', "u");
    }
    let sides = &"DxHxWx"[6 - 2 * parameter.dimensions.coordinates()..];
    format!("{sides}{}x{element}", format.scalars())
}

/// What an image takes, for messages.
pub fn describe(parameter: &Parameter) -> String {
    format!("a {} for `{}`", parameter.type_name(), parameter.name)
}

/// What a sampler takes, for messages.
pub fn describe_sampler(parameter: &SamplerParameter) -> String {
    format!("a {} for `{}`", parameter.type_name(), parameter.name)
}

/// The constant of `value` as this sampler.
pub fn sampler_word(parameter: &SamplerParameter, value: &Value) -> Result<u32, String> {
    let mismatch = |got: String| format!("expected {}, got {got}", describe_sampler(parameter));
    let word = value.conform(ElementType::I32, &[]).map_err(|_| mismatch(value.type_name()))?;
    let sampler = Sampler(word.words().next().unwrap_or_default());
    // A shader's coordinates are normalized, whatever its sampler says.
    let implied = if parameter.place.is_some() { Sampler::NORMALIZED } else { 0 };
    let is_fixed_one =
        |it: Sampler| Sampler(it.0 | implied).acts_like(Sampler(sampler.0 | implied));
    if sampler.is_valid() && parameter.fixed.is_none_or(is_fixed_one) {
        Ok(sampler.0)
    } else {
        Err(mismatch(sampler.to_string()))
    }
}
