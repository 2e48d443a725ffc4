//! Arguments and results.

use std::borrow::Cow;

use mtlc_format::{
    image::{Format, Layout, Sampler},
    target::MAX_ELEMENTS,
};

use crate::{Buffer, ElementType, Error, Number, SourceType, session::zeros};

/// A dense row-major array. One with an empty shape is also a scalar.
///
/// Two are equal if their element types, shapes and bits are.
#[derive(Clone, Debug, Eq)]
pub struct Value {
    element: ElementType,
    shape: Vec<u64>,
    bytes: Vec<u8>,
    /// Holds the elements instead of `bytes`.
    buffer: Option<Buffer>,
    is_given_up: bool,
    source_type: Option<SourceType>,
    origin: Option<Origin>,
    image: Option<Box<ImageShape>>,
}

/// What the caller says of an image beyond its array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageShape {
    Format(Format),
    Layout(Layout),
}

/// The memory of the caller that a value is a copy of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Origin {
    address: usize,
    is_copied_back: bool,
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        (self.element, &self.shape, &self.bytes, &self.buffer)
            == (other.element, &other.shape, &other.bytes, &other.buffer)
    }
}

impl Value {
    /// Elements are little-endian. An `i1` is one byte, 0 or 1, and an `index` is four.
    pub fn new(element: ElementType, shape: Vec<u64>, bytes: Vec<u8>) -> Result<Self, Error> {
        let value = Self::unchecked(element, shape, bytes, None);
        let (needed, given) = (Self::count(&value.shape)? * element.size(), value.bytes.len());
        if needed != given {
            return Err(Error::Value(format!(
                "{} has {needed} bytes, not {given}",
                value.type_name()
            )));
        }
        if element == ElementType::I1 && value.bytes.iter().any(|&byte| byte > 1) {
            return Err(Error::Value("each byte of an i1 value must be 0 or 1".into()));
        }
        Ok(value)
    }

    /// An array at the start of `buffer`, which may be a [range](Buffer::range). A call uses it in
    /// place if it is [aligned](Buffer::ALIGNMENT). The host reaches its elements through the buffer only: [`bytes`](Self::bytes) is empty.
    pub fn in_buffer(
        element: ElementType,
        shape: Vec<u64>,
        buffer: &Buffer,
    ) -> Result<Self, Error> {
        let needed = Self::count(&shape)? * element.size();
        let value = Self::unchecked(element, shape, Vec::new(), Some(buffer.clone()));
        if needed > buffer.size() {
            let (name, size) = (value.type_name(), buffer.size());
            return Err(Error::Value(format!("{name} has {needed} bytes, and its buffer {size}")));
        }
        Ok(value)
    }

    fn unchecked(
        element: ElementType,
        shape: Vec<u64>,
        bytes: Vec<u8>,
        buffer: Option<Buffer>,
    ) -> Self {
        let (source_type, origin, image) = (None, None, None);
        Self { element, shape, bytes, buffer, is_given_up: false, source_type, origin, image }
    }

    /// The argument for a sampler.
    pub fn sampler(sampler: Sampler) -> Self {
        Self::unchecked(ElementType::I32, Vec::new(), sampler.0.to_le_bytes().into(), None)
    }

    /// This array as an image of `format`. Without one, its element type and its last axis decide.
    #[must_use]
    pub fn with_image_format(self, format: Format) -> Self {
        Self { image: Some(ImageShape::Format(format).into()), ..self }
    }

    /// These bytes as an image, whatever the shape and the element type of the array are.
    #[must_use]
    pub fn with_image_layout(self, layout: Layout) -> Self {
        Self { image: Some(ImageShape::Layout(layout).into()), ..self }
    }

    pub(crate) fn image_shape(&self) -> Option<&ImageShape> {
        self.image.as_deref()
    }

    /// An array like this one, with the elements that a kernel wrote.
    pub(crate) fn rewritten(&self, bytes: Vec<u8>) -> Result<Self, Error> {
        let value = Self::from_device(self.element, self.shape.clone(), bytes)?;
        Ok(Self { image: self.image.clone(), ..value })
    }

    /// Lets the function that takes this value as a tensor have its buffer, so that it can update
    /// it in place. Once that call has started, any use of the buffer is an error. A value on the
    /// host stays as it is.
    #[must_use]
    pub fn given_up(self) -> Self {
        Self { is_given_up: self.buffer.is_some(), ..self }
    }

    /// A copy of this value on the host.
    pub fn to_host(&self) -> Result<Self, Error> {
        let Some(buffer) = &self.buffer else { return Ok(self.clone()) };
        let mut bytes = zeros(self.size())?;
        buffer.read(0, &mut bytes)?;
        Ok(Self { source_type: self.source_type, ..self.rewritten(bytes)? })
    }

    /// The number of elements in `shape`. It and each size must fit a kernel's 32-bit `index`.
    pub fn count(shape: &[u64]) -> Result<usize, Error> {
        let count = shape.iter().copied().fold(1, u64::saturating_mul);
        if shape.iter().chain([&count]).any(|&size| size > MAX_ELEMENTS) {
            return Err(Error::Value(format!(
                "the shape {shape:?} is too large: a kernel's 32-bit index counts to {MAX_ELEMENTS}"
            )));
        }
        Ok(count as usize)
    }

    /// The type of the elements.
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// What the bits of the elements stand for, where the element type leaves that open: unsigned
    /// integers, say, or 8-bit floats. A result has the type that the source gave it.
    pub fn source_type(&self) -> Option<SourceType> {
        self.source_type
    }

    /// Says what the bits stand for. A call then refuses this value if its parameter would take
    /// them for other numbers. A type that is not stored as the element type counts as none.
    pub fn set_source_type(&mut self, ty: Option<SourceType>) {
        self.source_type = ty.filter(|ty| ty.storage() == self.element && ty.bits() > 1);
    }

    /// Says that this is a copy of the memory at `address`, which other arguments may overlap, and
    /// whether what a call writes will be copied back there. For the C API.
    #[cfg(feature = "internal")]
    pub fn set_origin(&mut self, address: usize, is_copied_back: bool) {
        self.origin = Some(Origin { address, is_copied_back });
    }

    /// The sizes, outermost first.
    pub fn shape(&self) -> &[u64] {
        &self.shape
    }

    /// The elements, as [`new`](Self::new) takes them.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The same, without a copy.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    /// The elements in row-major order, read as the [source type](Self::source_type) says. An
    /// unsigned integer of 64 bits has the bits of its `i64`.
    pub fn numbers(&self) -> impl ExactSizeIterator<Item = Number> {
        self.bits().map(|bits| match self.source_type {
            None => Number::from_bits(self.element, bits),
            Some(SourceType::Float8(format)) => Number::Float(format.decode(bits as u8)),
            Some(ty) => Number::Int(ty.integer(bits) as i64),
        })
    }

    /// The bits of each element.
    pub(crate) fn bits(&self) -> impl ExactSizeIterator<Item = u64> {
        let elements = self.bytes.chunks_exact(self.element.size());
        elements.map(|bytes| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    /// The shape and element type, as in `2x3xf32` or `4xu8`.
    pub fn type_name(&self) -> String {
        let element = self.source_type.map_or(self.element.to_string(), SourceType::short_name);
        type_name(element, self.shape.iter().copied().map(Some))
    }

    /// The bytes that the elements take, wherever they are.
    pub(crate) fn size(&self) -> usize {
        Self::count(&self.shape).expect("the shape was checked") * self.element.size()
    }

    /// The buffer that holds the elements, if they are on a device.
    pub fn buffer(&self) -> Option<&Buffer> {
        self.buffer.as_ref()
    }

    /// Whether it is in a buffer at a place that kernels can be given.
    pub(crate) fn is_in_place(&self) -> bool {
        self.buffer().is_some_and(|buffer| buffer.bytes.start.is_multiple_of(Buffer::ALIGNMENT))
    }

    pub(crate) fn is_given_up(&self) -> bool {
        self.is_given_up
    }

    /// Where the caller has this array: in its buffer's memory, or if that is known in the host's.
    pub(crate) fn address(&self) -> Option<usize> {
        self.buffer().map(|buffer| buffer.bytes.start).or(self.origin.map(|it| it.address))
    }

    /// Whether writing this argument changes memory that another may be in too.
    pub(crate) fn shows_writes(&self) -> bool {
        self.buffer.is_some() || self.origin.is_some_and(|origin| origin.is_copied_back)
    }

    /// Whether the caller has some byte of the two in one place.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let is_one_memory = match (&self.buffer, &other.buffer) {
            (Some(a), Some(b)) => a.is_beside(b),
            (a, b) => a.is_none() && b.is_none(),
        };
        let starts = self.address().zip(other.address()).filter(|_| is_one_memory);
        starts.is_some_and(|(a, b)| a.max(b) < (a + self.size()).min(b + other.size()))
    }

    /// A value of what a kernel wrote, in which any byte that is not 0 is a true `i1`.
    pub(crate) fn from_device(
        element: ElementType,
        shape: Vec<u64>,
        mut bytes: Vec<u8>,
    ) -> Result<Self, Error> {
        if element == ElementType::I1 {
            bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
        Self::new(element, shape, bytes)
    }

    /// This value as an argument of the given type, or what is wrong with it. `None` is any size.
    /// An `index` parameter also takes `i32`, and `i64` in its range.
    pub(crate) fn conform(
        &self,
        element: ElementType,
        shape: &[Option<u64>],
    ) -> Result<Cow<'_, Self>, String> {
        let converts = element == ElementType::Index
            && matches!(self.element, ElementType::I32 | ElementType::I64);
        let fits =
            |(size, wanted): (&u64, &Option<u64>)| wanted.is_none_or(|wanted| wanted == *size);
        let same_shape = self.shape.len() == shape.len() && self.shape.iter().zip(shape).all(fits);
        if !same_shape || (self.element != element && !converts) {
            let expected = type_name(element, shape.iter().copied());
            return Err(format!("expected {expected}, got {}", self.type_name()));
        }
        if converts && self.buffer.is_some() && self.element == ElementType::I64 {
            return Err("an index has 32 bits, and an array in a buffer is not converted".into());
        }
        if !converts || self.buffer.is_some() {
            return Ok(Cow::Borrowed(self));
        }
        let mut bytes = Vec::new();
        for number in self.numbers() {
            if let Number::Int(integer) = number {
                bytes.extend(to_index(integer)?.to_le_bytes());
            }
        }
        Self::new(element, self.shape.clone(), bytes).map(Cow::Owned).map_err(|it| it.to_string())
    }

    /// The constants that pass this scalar: zero-extended, low word first.
    pub(crate) fn words(&self) -> impl Iterator<Item = u32> {
        let word =
            |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
        self.bytes.chunks(4).map(word)
    }
}

/// What is wrong with a value in a buffer where a scalar is expected.
pub const SCALAR_IN_BUFFER: &str = "it is passed by value, and cannot be in a buffer";

/// What is wrong with a value that is given up where a call would write it for the caller.
pub const NO_TENSOR: &str = "only a tensor can be given up";

pub fn type_name(element: impl ToString, shape: impl Iterator<Item = Option<u64>>) -> String {
    let sizes = shape.map(|size| size.map_or("?x".into(), |size| format!("{size}x")));
    sizes.chain([element.to_string()]).collect()
}

/// `integer` as a kernel's `index`.
pub fn to_index(integer: i64) -> Result<i32, String> {
    i32::try_from(integer).map_err(|_| format!("{integer} does not fit in a 32-bit index"))
}
