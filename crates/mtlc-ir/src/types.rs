//! Types.

use crate::{Attribute, ContextRef, ffi::string_ref};

handle! {
    /// An MLIR type.
    Type(MlirType)
}
printable!(Type, mlirTypePrint);

/// A size, stride or offset in a type; `None` is MLIR's `?`.
pub type Size = Option<i64>;

/// How MLIR stores a `?`, in types and in the `static_*` attributes of ops.
const DYNAMIC: i64 = i64::MIN;

pub(crate) fn decode(size: i64) -> Size {
    (size != DYNAMIC).then_some(size)
}

pub(crate) fn encode(sizes: &[Size]) -> Vec<i64> {
    sizes.iter().map(|size| size.unwrap_or(DYNAMIC)).collect()
}

impl ContextRef {
    /// The signless integer type of `width` bits.
    pub fn integer(self, width: u32) -> Type {
        Type(call!(mlirIntegerTypeGet(self.0, width)))
    }

    /// `index`.
    pub fn index(self) -> Type {
        Type(call!(mlirIndexTypeGet(self.0)))
    }

    /// `f16`.
    pub fn f16(self) -> Type {
        Type(call!(mlirF16TypeGet(self.0)))
    }

    /// `f32`.
    pub fn f32(self) -> Type {
        Type(call!(mlirF32TypeGet(self.0)))
    }

    /// A function's type.
    pub fn function(self, inputs: &[Type], results: &[Type]) -> Type {
        let (input_count, result_count) = (inputs.len() as isize, results.len() as isize);
        Type(call!(mlirFunctionTypeGet(
            self.0,
            input_count,
            Type::array(inputs),
            result_count,
            Type::array(results)
        )))
    }

    /// The type written as `text`, which comes from mtlc's own source.
    pub fn parse_type(self, text: &str) -> Type {
        Type::nullable(call!(mlirTypeParseGet(
            self.0,
            string_ref(&format!("{text}\0")[..text.len()])
        )))
        .unwrap_or_else(|| panic!("`{text}` is not a type"))
    }
}

impl Type {
    /// The context that owns this type.
    pub fn context(self) -> ContextRef {
        ContextRef(call!(mlirTypeGetContext(self.0)))
    }

    /// Whether this is `index`.
    pub fn is_index(self) -> bool {
        call!(mlirTypeIsAIndex(self.0))
    }

    /// Whether this is `f16`.
    pub fn is_f16(self) -> bool {
        call!(mlirTypeIsAF16(self.0))
    }

    /// Whether this is `bf16`.
    pub fn is_bf16(self) -> bool {
        call!(mlirTypeIsABF16(self.0))
    }

    /// Whether this is `f32`.
    pub fn is_f32(self) -> bool {
        call!(mlirTypeIsAF32(self.0))
    }

    /// Whether this is `f64`.
    pub fn is_f64(self) -> bool {
        call!(mlirTypeIsAF64(self.0))
    }

    /// Whether this is any scalar floating-point type.
    pub fn is_float(self) -> bool {
        call!(mlirTypeIsAFloat(self.0))
    }

    /// Whether this is a vector.
    pub fn is_vector(self) -> bool {
        call!(mlirTypeIsAVector(self.0))
    }

    /// Whether this is a vector whose length is a run-time multiple of its shape.
    pub fn is_scalable_vector(self) -> bool {
        self.is_vector() && call!(mlirVectorTypeIsScalable(self.0))
    }

    /// Whether this is a ranked tensor.
    pub fn is_tensor(self) -> bool {
        call!(mlirTypeIsARankedTensor(self.0))
    }

    /// Whether this is a ranked memref.
    pub fn is_memref(self) -> bool {
        call!(mlirTypeIsAMemRef(self.0))
    }

    /// Whether this is a tensor or memref of unknown rank.
    pub fn is_unranked(self) -> bool {
        self.is_shaped() && !call!(mlirShapedTypeHasRank(self.0))
    }

    /// Whether this is a vector, tensor or memref.
    pub fn is_shaped(self) -> bool {
        call!(mlirTypeIsAShaped(self.0))
    }

    /// The width of an integer type; `None` for `index` and all others.
    pub fn integer_width(self) -> Option<u32> {
        call!(mlirTypeIsAInteger(self.0)).then(|| call!(mlirIntegerTypeGetWidth(self.0)))
    }

    /// Whether this is an integer type such as `ui8`.
    pub fn is_unsigned(self) -> bool {
        self.integer_width().is_some() && call!(mlirIntegerTypeIsUnsigned(self.0))
    }

    /// The integer type that holds a quantized type: signless, or else unsigned.
    pub fn quantized_storage(self) -> Option<Type> {
        call!(mlirTypeIsAQuantizedType(self.0)).then(|| {
            let width = call!(mlirQuantizedTypeGetStorageTypeIntegralWidth(self.0));
            match call!(mlirQuantizedTypeIsSigned(self.0)) {
                true => self.context().integer(width),
                false => Type(call!(mlirIntegerTypeUnsignedGet(self.context().0, width))),
            }
        })
    }

    /// The width of a floating-point type.
    pub fn float_width(self) -> Option<u32> {
        self.is_float().then(|| call!(mlirFloatTypeGetWidth(self.0)))
    }

    /// The element type of a shaped type; any other type is its own.
    pub fn element(self) -> Type {
        if self.is_shaped() { Type(call!(mlirShapedTypeGetElementType(self.0))) } else { self }
    }

    /// The number of dimensions; zero for a type without a shape.
    pub fn rank(self) -> usize {
        if self.is_shaped() && !self.is_unranked() {
            call!(mlirShapedTypeGetRank(self.0)) as usize
        } else {
            0
        }
    }

    /// The sizes; empty for a type without a shape.
    pub fn shape(self) -> Vec<Size> {
        (0..self.rank() as isize)
            .map(|axis| decode(call!(mlirShapedTypeGetDimSize(self.0, axis))))
            .collect()
    }

    /// The product of the sizes, if all are static. It saturates rather than overflows.
    pub fn element_count(self) -> Size {
        self.shape().into_iter().try_fold(1i64, |count, size| Some(count.saturating_mul(size?)))
    }

    /// The vector of this element type.
    pub fn vector(self, shape: &[i64]) -> Type {
        Type(call!(mlirVectorTypeGet(shape.len() as isize, shape.as_ptr(), self.0)))
    }

    /// The tensor of this element type.
    pub fn tensor(self, shape: &[Size]) -> Type {
        let shape = encode(shape);
        Type(call!(mlirRankedTensorTypeGet(
            shape.len() as isize,
            shape.as_ptr(),
            self.0,
            mlirAttributeGetNull()
        )))
    }

    /// The dense row-major memref of this element type.
    pub fn memref(self, shape: &[Size], space: Option<Attribute>) -> Type {
        let shape = encode(shape);
        let space = space.map_or_else(|| call!(mlirAttributeGetNull()), |space| space.0);
        Type(call!(mlirMemRefTypeContiguousGet(
            self.0,
            shape.len() as isize,
            shape.as_ptr(),
            space
        )))
    }

    /// This memref or tensor type with another element type, and all else the same.
    pub fn with_element(self, element: Type) -> Type {
        if self.is_tensor() {
            return element.tensor(&self.shape());
        }
        let shape = encode(&self.shape());
        if self.is_vector() {
            return element.vector(&shape);
        }
        assert!(self.is_memref(), "{self} has no elements");
        let (layout, space) =
            (call!(mlirMemRefTypeGetLayout(self.0)), call!(mlirMemRefTypeGetMemorySpace(self.0)));
        Type(call!(mlirMemRefTypeGet(
            element.0,
            shape.len() as isize,
            shape.as_ptr(),
            layout,
            space
        )))
    }

    /// The memory space of a memref, unless it is the default one.
    pub fn memory_space(self) -> Option<Attribute> {
        assert!(self.is_memref(), "{self} is not a memref");
        Attribute::nullable(call!(mlirMemRefTypeGetMemorySpace(self.0)))
    }

    /// Whether a memref is written without a layout.
    pub fn has_identity_layout(self) -> bool {
        assert!(self.is_memref(), "{self} is not a memref");
        let layout = Attribute(call!(mlirMemRefTypeGetLayout(self.0)));
        layout.as_affine_map().is_some_and(|map| call!(mlirAffineMapIsIdentity(map.0)))
    }

    /// The strides and the offset of a memref, unless its layout is not strided.
    pub fn strides_and_offset(self) -> Option<(Vec<Size>, Size)> {
        assert!(self.is_memref(), "{self} is not a memref");
        let (mut strides, mut offset) = (vec![0; self.rank()], 0);
        let result =
            call!(mlirMemRefTypeGetStridesAndOffset(self.0, strides.as_mut_ptr(), &mut offset));
        (result.value != 0).then(|| (strides.into_iter().map(decode).collect(), decode(offset)))
    }

    /// The inputs and results of a function type.
    pub fn signature(self) -> Option<(Vec<Type>, Vec<Type>)> {
        call!(mlirTypeIsAFunction(self.0)).then(|| {
            let inputs = 0..call!(mlirFunctionTypeGetNumInputs(self.0));
            let results = 0..call!(mlirFunctionTypeGetNumResults(self.0));
            (
                inputs.map(|index| Type(call!(mlirFunctionTypeGetInput(self.0, index)))).collect(),
                results
                    .map(|index| Type(call!(mlirFunctionTypeGetResult(self.0, index))))
                    .collect(),
            )
        })
    }

    /// Whether a tensor has an encoding, such as a sparse one.
    pub fn has_encoding(self) -> bool {
        self.is_tensor()
            && Attribute::nullable(call!(mlirRankedTensorTypeGetEncoding(self.0))).is_some()
    }
}
