//! Lays a caller's dense array out as a kernel's buffer type asks.
//!
//! The array is always the logical view: its element `[i, j]` is the memref's element `[i, j]`.
//! Where the type leaves the offset or a stride open, the smallest that overlaps nothing is chosen.

use std::borrow::Cow;

use mtlc_format::{
    manifest::{BufferType, ShaderBuffer},
    target::MAX_ELEMENTS,
};

use crate::{ElementType, Value, session::zeros, value::to_index};

/// Where the elements of an array are in its buffer.
pub enum Placement {
    /// Row-major from the start.
    Dense,
    Strided(Strided),
}

/// Everything but `element_bytes` is counted in elements.
pub struct Strided {
    offset: i64,
    /// The size and stride of each dimension.
    dimensions: Vec<(i64, i64)>,
    /// The length of the buffer.
    extent: usize,
    element_bytes: usize,
}

/// The shape of the arrays that `ty` takes. Vector elements are further dimensions.
pub fn full_shape(ty: &BufferType) -> Vec<Option<u64>> {
    ty.shape.iter().copied().chain(ty.vector.iter().copied().map(Some)).collect()
}

/// The placement of an array whose shape conforms to `ty`, and the hidden constants that tell it
/// to the kernel.
pub fn place(ty: &BufferType, shape: &[u64]) -> Result<(Placement, Vec<u32>), String> {
    let sizes: Vec<i64> = shape[..ty.shape.len()].iter().map(|size| size.cast_signed()).collect();
    let mut hidden: Vec<i64> = unknown(&ty.shape, &sizes).collect();
    let mut placement = Placement::Dense;
    if let Some(layout) = &ty.layout {
        if layout.strides.len() != sizes.len() {
            return Err("the manifest gives its layout another rank than its shape".into());
        }
        for given in layout.strides.iter().chain([&layout.offset]).flatten() {
            to_index(*given)?;
        }
        let strides = choose_strides(&sizes, &layout.strides);
        let is_empty = sizes.contains(&0);
        let reach = |sign: i64| -> i64 {
            let spans = sizes
                .iter()
                .zip(&strides)
                .map(|(size, stride)| (size - 1).saturating_mul(sign * stride));
            spans.filter(|span| *span > 0 && !is_empty).fold(0, i64::saturating_add)
        };
        let offset = layout.offset.unwrap_or(reach(-1));
        if offset < reach(-1) {
            return Err("its layout reaches before the start of the buffer".into());
        }
        let extent = if is_empty { 0 } else { reach(1).saturating_add(offset).saturating_add(1) };
        let lanes = ty.vector.iter().copied().fold(1, u64::saturating_mul);
        if extent.cast_unsigned().saturating_mul(lanes) > MAX_ELEMENTS {
            return Err(format!(
                "its layout spans {extent} elements, more than a 32-bit index counts"
            ));
        }

        hidden.splice(..0, layout.offset.is_none().then_some(offset));
        hidden.extend(unknown(&layout.strides, &strides));
        let is_dense = offset == 0 && strides == choose_strides(&sizes, &vec![None; sizes.len()]);
        if !is_dense && !is_empty && lanes > 0 {
            placement = Placement::Strided(Strided {
                offset,
                dimensions: sizes.into_iter().zip(strides).collect(),
                extent: extent as usize,
                element_bytes: ty.element.size() * lanes as usize,
            });
        }
    }
    let words = hidden.into_iter().map(|value| to_index(value).map(i32::cast_unsigned));
    Ok((placement, words.collect::<Result<_, _>>()?))
}

/// Checks an array against a shader's buffer, and gives the hidden constant if it takes one.
///
/// Shaders keep packed and atomic floats in integers, so those take any scalar that is no wider.
/// Bytes stand for anything.
pub fn fit(buffer: &ShaderBuffer, value: &Value) -> Result<Option<u32>, String> {
    let given = value.element();
    let fits = |declared: ElementType| {
        given == declared
            || given == ElementType::I8
            || !declared.is_float() && given.size() <= declared.size().max(4)
    };
    if !buffer.element.is_none_or(fits) {
        return Err(format!("expected {}, got {}", describe(buffer), value.type_name()));
    }
    let size = value.shape().iter().fold(given.size() as u64, |n, &side| n.saturating_mul(side));
    if let Some(needed) = buffer.min_size.filter(|&needed| size < needed) {
        return Err(format!(
            "expected {} with at least {needed} bytes, got {} with {size}",
            describe(buffer),
            value.type_name()
        ));
    }
    let length = buffer.length.map(|array| {
        let count = size.saturating_sub(array.offset.into()) / u64::from(array.stride.get());
        to_index(count.cast_signed()).map(i32::cast_unsigned)
    });
    length.transpose()
}

/// What a shader's buffer takes, for messages.
pub fn describe(buffer: &ShaderBuffer) -> String {
    let array = buffer.element.map_or("any array".into(), |ty| format!("an array of {ty}"));
    buffer.name.iter().fold(array, |array, name| format!("{array} for `{name}`"))
}

/// Those of `actual` that `declared` leaves to run time.
fn unknown<T>(declared: &[Option<T>], actual: &[i64]) -> impl Iterator<Item = i64> {
    declared
        .iter()
        .zip(actual)
        .filter(|(declared, _)| declared.is_none())
        .map(|(_, actual)| *actual)
}

/// Gives each open stride, innermost first, the span of all that has a stride already.
fn choose_strides(sizes: &[i64], declared: &[Option<i64>]) -> Vec<i64> {
    let fixed = sizes
        .iter()
        .zip(declared)
        .filter_map(|(size, stride)| Some((size - 1).max(0) * stride.as_ref()?.abs()));
    let mut span = fixed.fold(1, i64::saturating_add);
    let mut strides = vec![0; sizes.len()];
    for axis in (0..sizes.len()).rev() {
        strides[axis] = declared[axis].unwrap_or(span);
        if declared[axis].is_none() {
            span = span.saturating_mul(sizes[axis]);
        }
    }
    strides
}

impl Placement {
    /// The contents of the buffer for an array. Gaps are zero.
    pub fn scatter<'a>(&self, array: &'a [u8]) -> Result<Cow<'a, [u8]>, String> {
        let Self::Strided(layout) = self else { return Ok(Cow::Borrowed(array)) };
        let buffer = zeros(layout.extent * layout.element_bytes);
        let mut buffer = buffer.map_err(|error| format!("for its layout, {error}"))?;
        let elements = || layout.positions().zip(array.chunks_exact(layout.element_bytes));
        for (position, element) in elements() {
            buffer[position..][..element.len()].copy_from_slice(element);
        }
        if elements().any(|(position, element)| !buffer[position..].starts_with(element)) {
            return Err("its layout gives one place in memory to elements that differ".into());
        }
        Ok(Cow::Owned(buffer))
    }

    /// The array in the contents of a buffer.
    pub fn gather(&self, buffer: Vec<u8>) -> Vec<u8> {
        let Self::Strided(layout) = self else { return buffer };
        layout
            .positions()
            .flat_map(|position| &buffer[position..][..layout.element_bytes])
            .copied()
            .collect()
    }
}

impl Strided {
    /// The byte at which each element starts, in row-major order.
    fn positions(&self) -> impl Iterator<Item = usize> {
        let count: i64 = self.dimensions.iter().map(|(size, _)| size).product();
        (0..count).map(|mut index| {
            let mut position = self.offset;
            for (size, stride) in self.dimensions.iter().rev() {
                position += index % size * stride;
                index /= size;
            }
            position as usize * self.element_bytes
        })
    }
}
