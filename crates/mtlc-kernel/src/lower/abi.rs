//! The kernel ABI: which bindings and constants a kernel's arguments become, and its limits.

use mtlc_format::{
    element::ElementType,
    manifest::{Argument, BufferType, StridedLayout},
    target::{MAX_BINDINGS, MAX_CONSTANTS, MAX_ELEMENTS},
};
use mtlc_ir::{Diagnostic, Op, Result, Size, Type, conventions};

use super::memory::Space;

/// How a kernel is called.
pub struct Signature {
    pub arguments: Vec<Argument>,
    /// The number of 32-bit constants, hidden ones included.
    pub constant_count: u32,
}

/// What a memref type says about where its elements are. `None` is a `?`.
pub struct Layout {
    pub offset: Size,
    pub sizes: Vec<Size>,
    /// Absent for a type without a layout, whose strides follow from its sizes.
    pub strides: Option<Vec<Size>>,
}

impl Signature {
    /// The signature that the source gave `kernel`, if the ABI can express it.
    pub fn of(kernel: Op) -> Result<Self> {
        let flattened = kernel.attr(conventions::SIGNATURE);
        let ty = flattened.or(kernel.attr("function_type"));
        let (inputs, results) = ty.and_then(|ty| ty.as_type()?.signature()).unwrap_or_default();
        if !results.is_empty() {
            return Err(kernel
                .invalid("a kernel cannot return values")
                .help("store them in a memref argument"));
        }
        let (mut arguments, mut bindings, mut scalar_words, mut hidden_words) = (vec![], 0, 0, 0);
        for (number, ty) in inputs.into_iter().enumerate() {
            let argument = describe(kernel, number, ty).map_err(|error| {
                let position = kernel.body().arguments().get(number).map(|value| value.location());
                let position = position.and_then(|location| location.position());
                Diagnostic { position: position.or(error.position.clone()), ..error }
            })?;
            if let Argument::Scalar { element } = argument {
                scalar_words += element.words();
            } else {
                bindings += 1;
                hidden_words += Layout::of(kernel, ty)?.hidden_count();
            }
            arguments.push(argument);
        }
        if bindings > MAX_BINDINGS {
            return Err(kernel
                .over_limit(format!(
                    "the kernel has {bindings} buffer arguments, and the limit is {MAX_BINDINGS}"
                ))
                .help("pass several arrays in one buffer and take views of it"));
        }
        let constant_count = scalar_words + hidden_words;
        if constant_count as usize > MAX_CONSTANTS {
            return Err(kernel
                .over_limit(format!(
                    "the kernel needs {constant_count} 32-bit constants, {scalar_words} for scalars \
                     and {hidden_words} for the `?`s in its memref types, and the limit is \
                     {MAX_CONSTANTS}"
                ))
                .help("pass scalars in a buffer, or make sizes and strides static"));
        }
        Ok(Self { arguments, constant_count })
    }
}

impl Layout {
    /// The layout of a ranked memref type that `user` mentions.
    pub fn of(user: Op, memref: Type) -> Result<Self> {
        let sizes = memref.shape();
        if memref.has_identity_layout() {
            return Ok(Self { offset: Some(0), sizes, strides: None });
        }
        let (strides, offset) = memref.strides_and_offset().ok_or_else(|| {
            user.unsupported(format!("the layout of `{memref}` is not strided"))
                .help("use a strided layout, or compute the indices in the kernel")
        })?;
        Ok(Self { offset, sizes, strides: Some(strides) })
    }

    /// The number of `?`s, each of which is a hidden constant.
    pub fn hidden_count(&self) -> u32 {
        let fields =
            [&self.offset].into_iter().chain(&self.sizes).chain(self.strides.iter().flatten());
        fields.filter(|field| field.is_none()).count() as u32
    }

    /// A lower bound on the elements that the buffer needs, and on the magnitude of any field.
    fn extent(&self) -> u64 {
        let magnitude = |field: &Size| field.map_or(1, i64::unsigned_abs);
        let sizes = self.sizes.iter().map(magnitude);
        let Some(strides) = &self.strides else {
            return sizes.map(|size| size.max(1)).fold(1, u64::saturating_mul);
        };
        let reach = sizes.zip(strides).map(|(size, stride)| {
            size.saturating_sub(1).saturating_mul(stride.unwrap_or(0).max(0) as u64)
        });
        let first = self.offset.map_or(0, i64::unsigned_abs);
        let end = reach.fold(first.saturating_add(1), u64::saturating_add);
        self.sizes.iter().chain(strides).map(magnitude).fold(end, u64::max)
    }
}

/// The scalars in one element of a memref, which may be a vector.
pub fn lanes(memref: Type) -> i64 {
    memref.element().element_count().unwrap_or(1)
}

/// Refuses a memref type whose scalars a 32-bit `index` cannot count.
pub fn check_extent(user: Op, memref: Type) -> Result {
    let extent = Layout::of(user, memref)?.extent().saturating_mul(lanes(memref) as u64);
    if extent <= MAX_ELEMENTS {
        return Ok(());
    }
    Err(user
        .over_limit(format!(
            "`{memref}` spans more than {MAX_ELEMENTS} elements, the most that a 32-bit `index` \
             can count"
        ))
        .help("split the data among several buffers or dispatches"))
}

fn describe(kernel: Op, number: usize, ty: Type) -> Result<Argument> {
    let refuse = |reason: &str, help: &str| {
        kernel.unsupported(format!("argument {number} has type `{ty}`, {reason}")).help(help)
    };
    let scalar = if ty.is_memref() && ty.element().is_vector() {
        ty.element().element()
    } else if ty.is_memref() {
        ty.element()
    } else if ty.is_vector() {
        return Err(refuse(
            "and a kernel cannot take a vector by value",
            "pass its elements as scalars, or pass a memref",
        ));
    } else if ty.is_shaped() {
        return Err(refuse("which a kernel cannot take", "pass a memref of known rank"));
    } else {
        ty
    };
    let element = match conventions::element_type(scalar) {
        Some(ElementType::F64) => {
            return Err(refuse(crate::double::LACKING, crate::double::REMEDY));
        }
        Some(element) if !ty.element().is_scalable_vector() => element,
        _ => {
            return Err(refuse(
                "which the kernel ABI cannot pass",
                "use i1, i8, i16, i32, i64, index, f16, bf16 or f32",
            ));
        }
    };
    if !ty.is_memref() {
        return Ok(Argument::Scalar { element });
    }
    if Space::of_type(ty) != Some(Space::Device) {
        return Err(refuse(
            "but only device memory can be passed to a kernel",
            "allocate threadgroup and private memory in the kernel",
        ));
    }
    check_extent(kernel, ty)?;
    let Layout { offset, sizes, strides } = Layout::of(kernel, ty)?;
    Ok(Argument::Buffer(BufferType {
        element,
        shape: sizes.into_iter().map(|size| size.map(i64::unsigned_abs)).collect(),
        vector: ty.element().shape().into_iter().flatten().map(i64::unsigned_abs).collect(),
        layout: strides.map(|strides| StridedLayout { offset, strides }),
    }))
}
