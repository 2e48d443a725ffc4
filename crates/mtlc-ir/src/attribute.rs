//! Attributes. Each `as_*` method gives `None` for an attribute of another kind.

use std::{borrow::Cow, ffi::c_void};

use crate::{
    AffineMap, ContextRef, Size, Type,
    ffi::{self, string_ref},
    types,
};

handle! {
    /// An MLIR attribute.
    Attribute(MlirAttribute)
}
printable!(Attribute, mlirAttributePrint);

impl ContextRef {
    /// The unit attribute.
    pub fn unit_attr(self) -> Attribute {
        Attribute(call!(mlirUnitAttrGet(self.0)))
    }

    /// A string.
    pub fn string_attr(self, text: &str) -> Attribute {
        Attribute(call!(mlirStringAttrGet(self.0, string_ref(text))))
    }

    /// An `i64`.
    pub fn int_attr(self, value: i64) -> Attribute {
        self.integer(64).int_attr(value)
    }

    /// A reference to the symbol at the end of `path`, such as `@module::@function`.
    pub fn symbol_attr(self, path: &[&str]) -> Attribute {
        let flat =
            |name: &&str| Attribute(call!(mlirFlatSymbolRefAttrGet(self.0, string_ref(name))));
        let nested: Vec<_> = path[1..].iter().map(flat).collect();
        Attribute(call!(mlirSymbolRefAttrGet(
            self.0,
            string_ref(path[0]),
            nested.len() as isize,
            Attribute::array(&nested)
        )))
    }

    /// `[a, b]`.
    pub fn array_attr(self, elements: &[Attribute]) -> Attribute {
        Attribute(call!(mlirArrayAttrGet(
            self.0,
            elements.len() as isize,
            Attribute::array(elements)
        )))
    }

    /// `array<i32: 1, 2>`.
    pub fn i32_array_attr(self, values: &[i32]) -> Attribute {
        Attribute(call!(mlirDenseI32ArrayGet(self.0, values.len() as isize, values.as_ptr())))
    }

    /// `array<i64: 1, 2>`.
    pub fn i64_array_attr(self, values: &[i64]) -> Attribute {
        Attribute(call!(mlirDenseI64ArrayGet(self.0, values.len() as isize, values.as_ptr())))
    }

    /// The value of a `static_sizes`, `static_offsets` or similar attribute.
    pub fn sizes_attr(self, sizes: &[Size]) -> Attribute {
        self.i64_array_attr(&types::encode(sizes))
    }

    /// `{name = value}`.
    pub fn dictionary_attr(self, entries: &[(&str, Attribute)]) -> Attribute {
        let entries: Vec<_> =
            entries.iter().map(|&(name, value)| self.named(name, value)).collect();
        Attribute(call!(mlirDictionaryAttrGet(self.0, entries.len() as isize, entries.as_ptr())))
    }

    /// The attribute written as `text`, which comes from mtlc's own source. This is how the enums
    /// of dialects are made.
    pub fn parse_attr(self, text: &str) -> Attribute {
        Attribute::nullable(call!(mlirAttributeParseGet(
            self.0,
            string_ref(&format!("{text}\0")[..text.len()])
        )))
        .unwrap_or_else(|| panic!("`{text}` is not an attribute"))
    }

    pub(crate) fn named(self, name: &str, value: Attribute) -> mlir_sys::MlirNamedAttribute {
        mlir_sys::MlirNamedAttribute {
            name: call!(mlirIdentifierGet(self.0, string_ref(name))),
            attribute: value.0,
        }
    }
}

impl Type {
    /// This type as an attribute.
    pub fn attr(self) -> Attribute {
        Attribute(call!(mlirTypeAttrGet(self.0)))
    }

    /// The constant of this integer, index or float type that has the low bits of `bits`.
    pub fn bits_attr(self, bits: u64) -> Attribute {
        assert!(
            self.is_index() || self.is_float() || self.integer_width().is_some(),
            "{self} is not a scalar"
        );
        Attribute(call!(mtlcScalarAttrFromBits(self.0, bits)))
    }

    /// The constant of this integer or index type, wrapped to its width.
    pub fn int_attr(self, value: i64) -> Attribute {
        assert!(!self.is_float(), "{self} is not an integer");
        self.bits_attr(value as u64)
    }

    /// The constant of this float type that is nearest to `value`.
    pub fn float_attr(self, value: f64) -> Attribute {
        assert!(self.is_float(), "{self} is not a float");
        Attribute(call!(mlirFloatAttrDoubleGet(self.context().0, self.0, value)))
    }

    /// The `dense` constant of this static tensor or vector type. One element makes a splat.
    pub fn dense_attr(self, elements: &[Attribute]) -> Attribute {
        let count = self.element_count().filter(|_| self.is_tensor() || self.is_vector());
        assert!(count.is_some_and(|count| elements.len() == 1 || count == elements.len() as i64));
        Attribute(call!(mlirDenseElementsAttrGet(
            self.0,
            elements.len() as isize,
            Attribute::array(elements)
        )))
    }

    /// The `dense` constant of this static tensor or vector type that holds `bytes`, if they have
    /// the right length. The elements must be neither `i1` nor `index`.
    pub fn buffer_attr(self, bytes: &[u8]) -> Option<Attribute> {
        assert!(self.element_count().is_some() && (self.is_tensor() || self.is_vector()));
        let data = bytes.as_ptr().cast();
        Attribute::nullable(call!(mlirDenseElementsAttrRawBufferGet(self.0, bytes.len(), data)))
    }

    /// The `dense_resource` constant of this static tensor type that is a view of `bytes`. The context
    /// keeps them, and copies nothing.
    pub fn resource_attr<T: AsRef<[u8]> + Send + 'static>(self, name: &str, bytes: T) -> Attribute {
        unsafe extern "C" fn release<T>(owner: *mut c_void, _: *const c_void, _: usize, _: usize) {
            // SAFETY: `owner` is the box below, and MLIR releases a resource once.
            drop(unsafe { Box::from_raw(owner.cast::<T>()) });
        }
        assert!(self.is_tensor() && self.element_count().is_some());
        let owner = Box::leak(Box::new(bytes));
        let (data, length) = ((*owner).as_ref().as_ptr(), (*owner).as_ref().len());
        Attribute(call!(mlirUnmanagedDenseResourceElementsAttrGet(
            self.0,
            string_ref(name),
            data.cast_mut().cast(),
            length,
            1,
            false,
            Some(release::<T>),
            std::ptr::from_mut(owner).cast()
        )))
    }
}

impl Attribute {
    /// The type of a constant; `none` for an attribute that has no type.
    pub fn ty(self) -> Type {
        Type(call!(mlirAttributeGetType(self.0)))
    }

    /// An integer or boolean: sign-extended, except `i1`, which is 0 or 1.
    pub fn as_int(self) -> Option<i64> {
        let bits = call!(mlirAttributeIsAInteger(self.0)).then(|| self.as_bits())??;
        Some(match self.ty().integer_width() {
            Some(width @ 2..64) => (bits as i64) << (64 - width) >> (64 - width),
            _ => bits as i64,
        })
    }

    /// A float.
    pub fn as_float(self) -> Option<f64> {
        call!(mlirAttributeIsAFloat(self.0)).then(|| call!(mlirFloatAttrGetValueDouble(self.0)))
    }

    /// The bits of an integer or a float, zero-extended. An `index` has 64.
    pub fn as_bits(self) -> Option<u64> {
        let mut bits = 0;
        call!(mtlcScalarAttrGetBits(self.0, &mut bits)).then_some(bits)
    }

    /// A string, which MLIR allows to hold any bytes.
    pub fn as_bytes(self) -> Option<&'static [u8]> {
        call!(mlirAttributeIsAString(self.0))
            .then(|| ffi::bytes(call!(mlirStringAttrGetValue(self.0))))
    }

    /// A string that is UTF-8.
    pub fn as_str(self) -> Option<&'static str> {
        str::from_utf8(self.as_bytes()?).ok()
    }

    /// A type.
    pub fn as_type(self) -> Option<Type> {
        call!(mlirAttributeIsAType(self.0)).then(|| Type(call!(mlirTypeAttrGetValue(self.0))))
    }

    /// An affine map.
    pub fn as_affine_map(self) -> Option<AffineMap> {
        call!(mlirAttributeIsAAffineMap(self.0))
            .then(|| AffineMap(call!(mlirAffineMapAttrGetValue(self.0))))
    }

    /// The names in a symbol reference, outermost first.
    pub fn as_symbol_path(self) -> Option<Vec<&'static str>> {
        if !call!(mlirAttributeIsASymbolRef(self.0)) {
            return None;
        }
        let nested = (0..call!(mlirSymbolRefAttrGetNumNestedReferences(self.0)))
            .map(|index| call!(mlirSymbolRefAttrGetNestedReference(self.0, index)));
        std::iter::once(self.0)
            .chain(nested)
            .map(|part| {
                str::from_utf8(ffi::bytes(call!(mlirSymbolRefAttrGetRootReference(part)))).ok()
            })
            .collect()
    }

    /// The elements of `[a, b]`.
    pub fn as_array(self) -> Option<Vec<Attribute>> {
        call!(mlirAttributeIsAArray(self.0)).then(|| {
            (0..call!(mlirArrayAttrGetNumElements(self.0)))
                .map(|index| Attribute(call!(mlirArrayAttrGetElement(self.0, index))))
                .collect()
        })
    }

    /// A list of integers in any of its spellings: `[1, 2]`, `array<i32: 1, 2>`, `dense<[1, 2]>`.
    pub fn as_ints(self) -> Option<Vec<i64>> {
        let indices = || 0..call!(mlirDenseArrayGetNumElements(self.0));
        if call!(mlirAttributeIsADenseI64Array(self.0)) {
            Some(indices().map(|index| call!(mlirDenseI64ArrayGetElement(self.0, index))).collect())
        } else if call!(mlirAttributeIsADenseI32Array(self.0)) {
            Some(
                indices()
                    .map(|index| call!(mlirDenseI32ArrayGetElement(self.0, index)).into())
                    .collect(),
            )
        } else if call!(mlirAttributeIsADenseBoolArray(self.0)) {
            let flags = indices().map(|index| call!(mlirDenseBoolArrayGetElement(self.0, index)));
            Some(flags.map(i64::from).collect())
        } else {
            self.as_array().or_else(|| self.as_dense())?.into_iter().map(Self::as_int).collect()
        }
    }

    /// The value of a `static_sizes`, `static_offsets` or similar attribute.
    pub fn as_sizes(self) -> Option<Vec<Size>> {
        Some(self.as_ints()?.into_iter().map(types::decode).collect())
    }

    /// The entry of a dictionary.
    pub fn get(self, name: &str) -> Option<Attribute> {
        call!(mlirAttributeIsADictionary(self.0)).then(|| {
            Self::nullable(call!(mlirDictionaryAttrGetElementByName(self.0, string_ref(name))))
        })?
    }

    /// The entries of a dictionary, sorted by name.
    pub fn as_dictionary(self) -> Option<Vec<(Cow<'static, str>, Attribute)>> {
        call!(mlirAttributeIsADictionary(self.0)).then(|| {
            (0..call!(mlirDictionaryAttrGetNumElements(self.0)))
                .map(|index| unpack(call!(mlirDictionaryAttrGetElement(self.0, index))))
                .collect()
        })
    }

    /// The one element of a `dense` constant whose elements are all equal.
    pub fn as_splat(self) -> Option<Attribute> {
        (call!(mlirAttributeIsADenseElements(self.0))
            && call!(mlirDenseElementsAttrIsSplat(self.0)))
        .then(|| Self(call!(mlirDenseElementsAttrGetSplatValue(self.0))))
    }

    /// The elements of a `dense` constant, in row-major order.
    pub fn as_dense(self) -> Option<Vec<Attribute>> {
        call!(mlirAttributeIsADenseElements(self.0)).then(|| {
            (0..call!(mlirElementsAttrGetNumElements(self.0)) as isize)
                .map(|index| Self(call!(mtlcDenseElementsAttrGetElement(self.0, index))))
                .collect()
        })
    }

    /// The elements of a `dense` or `dense_resource` constant as they lie in a buffer: little-endian,
    /// `i1` in a byte and `index` in four. `None` if the data is absent or has the wrong length.
    pub fn as_buffer(self) -> Option<Cow<'static, [u8]>> {
        let mut raw = string_ref("");
        if !call!(mtlcElementsAttrGetRawData(self.0, &mut raw)) {
            return None;
        }
        let (raw, element) = (ffi::bytes(raw), self.ty().element());
        let count = usize::try_from(self.ty().element_count()?).ok()?;
        let width = element.integer_width().or(element.float_width()).unwrap_or(32);
        let size = width.div_ceil(8).next_power_of_two() as usize;
        let stored_otherwise = width == 1 || element.is_index() || self.as_splat().is_some();
        if stored_otherwise && let Some(elements) = self.as_dense() {
            let bits: Option<Vec<u64>> = elements.into_iter().map(Self::as_bits).collect();
            return Some(
                bits?
                    .into_iter()
                    .flat_map(|bits| bits.to_le_bytes().into_iter().take(size))
                    .collect(),
            );
        }
        // A resource from ONNX has two elements of four bits in a byte, the first in the low half.
        if width == 4 && count > 1 && raw.len() == count.div_ceil(2) {
            return Some(raw.iter().flat_map(|byte| [byte & 15, byte >> 4]).take(count).collect());
        }
        (Some(raw.len()) == count.checked_mul(size)).then_some(raw.into())
    }

    /// The word that names a case of a dialect's enum: `x` in `#gpu<dim x>`, `add` in
    /// `#vector.kind<add>`.
    pub fn enum_case(self) -> String {
        let text = self.to_string();
        text.trim_end_matches('>').rsplit([' ', '<']).next().unwrap_or_default().to_owned()
    }
}

pub(crate) fn unpack(entry: mlir_sys::MlirNamedAttribute) -> (Cow<'static, str>, Attribute) {
    let name = ffi::bytes(call!(mlirIdentifierStr(entry.name)));
    (String::from_utf8_lossy(name), Attribute(entry.attribute))
}

/// The number that at most eight bytes of a buffer hold.
pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}
