//! `mtlc_value`, to and from the runtime's values.

use std::{ffi::c_void, ptr};

use mtlc_runtime::{Buffer, ElementType, Number, SourceType, Value};

use crate::{
    pointer::{copied, items, items_mut, required},
    status::Failure,
};

/// An `mtlc_value_kind`. It comes from C, so it may be any number.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Kind(pub u32);

impl Kind {
    pub const INPUT: Self = Self(1);
    pub const INOUT: Self = Self(2);
    pub const BUFFER: Self = Self(3);
    pub const BYTES: Self = Self(4);
    pub const GIVEN_UP: Self = Self(5);
}

/// An `mtlc_type`, likewise.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Type(pub u32);

impl Type {
    pub const UNTYPED: Self = Self(0);

    pub fn of(element: Option<ElementType>, source_type: Option<SourceType>) -> Self {
        let plain = TYPES.into_iter().find(|(_, one)| Some(*one) == element).map(|it| it.0);
        let unsigned = UNSIGNED_TYPES.into_iter().find(|(_, one)| Some(*one) == source_type);
        unsigned.map(|it| it.0).or(plain).map_or(Self::UNTYPED, Self)
    }
}

/// The types by their numbers, which can never change.
pub const TYPES: [(u32, ElementType); 10] = [
    (1, ElementType::I1),
    (2, ElementType::I8),
    (3, ElementType::I16),
    (4, ElementType::I32),
    (5, ElementType::I64),
    (6, ElementType::Index),
    (7, ElementType::F16),
    (8, ElementType::BF16),
    (9, ElementType::F32),
    (10, ElementType::F64),
];

/// Likewise for unsigned integers.
pub const UNSIGNED_TYPES: [(u32, SourceType); 4] = [
    (11, SourceType::Unsigned(8)),
    (12, SourceType::Unsigned(16)),
    (13, SourceType::Unsigned(32)),
    (14, SourceType::Unsigned(64)),
];

#[repr(C)]
pub struct RawValue {
    pub kind: Kind,
    pub r#type: Type,
    pub rank: usize,
    pub shape: *const u64,
    pub data: *const c_void,
    pub size: usize,
    pub buffer: *mut Buffer,
}

/// The arguments of one call.
pub struct Arguments<'a> {
    pub values: Vec<Value>,
    /// For each value, what it was made from.
    sources: Vec<&'a RawValue>,
}

impl<'a> Arguments<'a> {
    /// `is_typed` says whether there is a manifest, which tells bytes that are passed by value from
    /// an array. Without one, each word of them becomes a scalar.
    ///
    /// # Safety
    ///
    /// The crate's contract, until this is dropped.
    pub unsafe fn new(
        start: *const RawValue,
        count: usize,
        is_typed: bool,
    ) -> Result<Self, Failure> {
        // SAFETY: The caller's promise.
        let given = unsafe { items(start, count, "arguments") }?;
        let (values, sources) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let mut arguments = Self { values, sources };
        for (index, raw) in given.iter().enumerate() {
            // SAFETY: As above.
            let mut value = unsafe { raw.to_value() }.map_err(|failure| Failure {
                message: format!("argument {index}: {}", failure.message),
                ..failure
            })?;
            if raw.kind != Kind::BYTES {
                value.set_source_type(raw.unsigned_type());
            }
            if [Kind::INPUT, Kind::INOUT].contains(&raw.kind) {
                value.set_origin(raw.data.addr(), raw.kind == Kind::INOUT);
            }
            if raw.kind == Kind::BYTES && !is_typed {
                for bytes in value.bytes().chunks(4) {
                    let word = [bytes, &[0; 4][bytes.len()..]].concat();
                    arguments.values.push(Value::new(ElementType::I32, Vec::new(), word)?);
                }
            } else {
                arguments.values.push(value);
            }
            arguments.sources.resize(arguments.values.len(), raw);
        }
        Ok(arguments)
    }

    /// The values, for a command that outlasts the caller's arrays.
    pub fn detached(self) -> Result<Vec<Value>, Failure> {
        if self.sources.iter().any(|raw| raw.kind == Kind::INOUT) {
            let message = "a command that is started takes no MTLC_VALUE_INOUT; pass a buffer";
            return Err(Failure::usage(message.into()));
        }
        Ok(self.values)
    }

    /// Copies the values at `written` to those of the caller's arrays that asked for it.
    pub fn write_back(&self, written: &[usize]) -> Result<(), Failure> {
        for &index in written.iter().filter(|&&index| self.sources[index].kind == Kind::INOUT) {
            let (raw, value) = (self.sources[index], &self.values[index]);
            let size = raw.element()?.size();
            let len = value.numbers().len() * size;
            // SAFETY: The promise made to `new`. A call changes no argument's shape.
            let target = unsafe { items_mut::<u8>(raw.data.cast_mut().cast(), len, "data") }?;
            if len == value.bytes().len() {
                target.copy_from_slice(value.bytes());
                continue;
            }
            // An array of `i64` was narrowed to `index`.
            for (bytes, number) in target.chunks_exact_mut(size).zip(value.numbers()) {
                let Number::Int(integer) = number else { unreachable!("an index is an integer") };
                bytes.copy_from_slice(&integer.to_le_bytes());
            }
        }
        Ok(())
    }
}

impl RawValue {
    fn element(&self) -> Result<ElementType, Failure> {
        let found = TYPES.into_iter().find(|(number, _)| *number == self.r#type.0);
        let unknown = || Failure::usage(format!("{} is no mtlc_type", self.r#type.0));
        let unsigned = self.unsigned_type().map(SourceType::storage);
        found.map(|(_, element)| element).or(unsigned).ok_or_else(unknown)
    }

    fn unsigned_type(&self) -> Option<SourceType> {
        UNSIGNED_TYPES.into_iter().find(|(number, _)| *number == self.r#type.0).map(|(_, ty)| ty)
    }

    /// # Safety
    ///
    /// The crate's contract.
    unsafe fn to_value(&self) -> Result<Value, Failure> {
        let (element, shape) = match self.kind {
            Kind::BYTES => (ElementType::I8, vec![self.size as u64]),
            Kind::INPUT | Kind::INOUT | Kind::BUFFER | Kind::GIVEN_UP => {
                // SAFETY: The caller's promise.
                (self.element()?, unsafe { items(self.shape, self.rank, "shape") }?.into())
            }
            Kind(other) => return Err(Failure::usage(format!("{other} is no mtlc_value_kind"))),
        };
        if [Kind::BUFFER, Kind::GIVEN_UP].contains(&self.kind) {
            // SAFETY: As above.
            let buffer = required(unsafe { self.buffer.as_ref() }, "buffer")?;
            let value = Value::in_buffer(element, shape, buffer)?;
            return Ok(if self.kind == Kind::GIVEN_UP { value.given_up() } else { value });
        }
        let len = Value::count(&shape)? * element.size();
        // SAFETY: As above.
        Ok(Value::new(element, shape, unsafe { copied(self.data, len, "data") }?)?)
    }
}

/// One result of a function.
pub struct Returned {
    value: Value,
    /// A copy of the bytes, if the value's own are not aligned for every type.
    aligned: Option<Vec<u64>>,
}

impl Returned {
    pub fn new(value: Value) -> Self {
        let word = |bytes: &[u8]| {
            u64::from_ne_bytes(std::array::from_fn(|index| *bytes.get(index).unwrap_or(&0)))
        };
        let is_aligned = value.bytes().as_ptr().cast::<u64>().is_aligned();
        let aligned = (!is_aligned).then(|| value.bytes().chunks(8).map(word).collect());
        Self { value, aligned }
    }

    pub fn describe(&self) -> RawValue {
        let Self { value, aligned } = self;
        let described = RawValue {
            kind: Kind::INPUT,
            r#type: Type::of(Some(value.element()), value.source_type()),
            rank: value.shape().len(),
            shape: value.shape().as_ptr(),
            data: aligned.as_ref().map_or(value.bytes().as_ptr().cast(), |own| own.as_ptr().cast()),
            size: value.bytes().len(),
            buffer: ptr::null_mut(),
        };
        let Some(kept) = value.buffer() else { return described };
        let buffer = ptr::from_ref(kept).cast_mut();
        RawValue { kind: Kind::BUFFER, data: ptr::null(), size: kept.size(), buffer, ..described }
    }
}
