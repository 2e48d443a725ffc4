//! Frames, their certificates, and the values that their storage starts with.

use super::{make, parameters};
use crate::{Attribute, ContextRef, Op, Type};

/// The attribute of a function that holds its [`Frame`].
pub const FRAME: &str = "native.frame";
/// The attribute of a function that holds its [`FrameInputs`].
pub const FRAME_INPUTS: &str = "native.frame_inputs";
/// The attribute of a module that holds its [`FrameCheckpoint`].
pub const FRAME_CHECKPOINT: &str = "native.frame_checkpoint";
/// The attribute of an allocation or a constant that holds its [`ElementDefault`].
pub const ELEMENT_DEFAULT: &str = "native.element_default";

const SHARED: u64 = 1;
const INITIALIZED: u64 = 2;

/// What a [`FrameField`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldKind {
    /// An array in threadgroup memory.
    Threadgroup,
    /// A temporary of a launch plan.
    Temporary,
    /// A temporary that is sized at launch. Its offset is the number of its slot, and its size 0.
    Slot,
}

/// `#native.frame_field`: the place of one array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameField {
    pub kind: FieldKind,
    /// Whether another field has some of the same bytes.
    pub is_shared: bool,
    /// Whether it starts with an [`ElementDefault`].
    pub is_initialized: bool,
    pub offset: u64,
    pub size: u64,
    pub alignment: u64,
}

/// `#native.frame`: the layout of the storage that outlives a function's suspension sites.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub size: u64,
    pub alignment: u64,
    pub checksum: u64,
    /// The ids of the sites.
    pub continuations: Vec<i32>,
    pub fields: Vec<FrameField>,
}

/// `#native.frame_site`: one barrier or dispatch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FrameSite {
    pub id: u64,
    /// The number of the block that holds it.
    pub block: u64,
    /// With `size`, the part of the frame that covers the live fields.
    pub offset: u64,
    pub size: u64,
    /// The types of the fields that are live across it.
    pub types: Vec<Type>,
}

/// `#native.frame_inputs`: what a frame was computed from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FrameInputs {
    /// A function type.
    pub signature: Type,
    /// A hash of the exported name, the kind of entry, and the frame's address space.
    pub identity: [i64; 3],
    /// The frame's size, alignment and checksum, and the mask of the buffers that are only read.
    pub abi: [i64; 4],
    pub sites: Vec<FrameSite>,
    /// A dictionary of attributes for each argument, or nothing.
    pub captures: Vec<Attribute>,
}

/// `#native.frame_checkpoint`: the functions whose frames are certified.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FrameCheckpoint {
    /// The rules and limits under which they were laid out.
    pub layout: Attribute,
    pub functions: Vec<String>,
}

/// `#native.element_default`: the bytes that an array starts with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ElementDefault {
    /// The [`Self::type_id`] of the elements.
    pub type_id: u64,
    /// Whole elements, repeated to the end of the array.
    pub image: Vec<u8>,
}

impl FrameField {
    /// The parameters of the attribute.
    pub fn numbers(&self) -> [u64; 6] {
        let flags =
            u64::from(self.is_shared) * SHARED + u64::from(self.is_initialized) * INITIALIZED;
        [self.kind as u64, flags, self.offset, self.size, self.alignment, 0]
    }

    fn from_attr(attribute: Attribute) -> Option<Self> {
        let [kind, flags, offset, size, alignment, _] =
            parameters(attribute, "frame_field")?.map(Attribute::as_bits);
        let kinds = [FieldKind::Threadgroup, FieldKind::Temporary, FieldKind::Slot];
        Some(Self {
            kind: *kinds.get(kind? as usize)?,
            is_shared: flags? & SHARED != 0,
            is_initialized: flags? & INITIALIZED != 0,
            offset: offset?,
            size: size?,
            alignment: alignment?,
        })
    }
}

impl Frame {
    /// The frame that `function` records.
    pub fn of(function: Op) -> Option<Self> {
        let [size, alignment, checksum, continuations, fields] =
            parameters(function.attr(FRAME)?, "frame")?;
        Some(Self {
            size: size.as_bits()?,
            alignment: alignment.as_bits()?,
            checksum: checksum.as_bits()?,
            continuations: continuations.as_ints()?.into_iter().map(|id| id as i32).collect(),
            fields: each(fields, FrameField::from_attr)?,
        })
    }

    /// Records this frame on `function`.
    pub fn attach(&self, function: Op) {
        let context = function.context();
        let number = |number: u64| context.int_attr(number as i64);
        let field = |field: &FrameField| make("frame_field", &field.numbers().map(number));
        let parameters = [
            number(self.size),
            number(self.alignment),
            number(self.checksum),
            context.i32_array_attr(&self.continuations),
            list(context, &self.fields, field),
        ];
        function.set_attr(FRAME, make("frame", &parameters));
    }
}

impl FrameSite {
    fn to_attr(&self, context: ContextRef) -> Attribute {
        let identity = [self.id, self.block, self.offset, self.size].map(|number| number as i64);
        let types = list(context, &self.types, |ty| ty.attr());
        make("frame_site", &[context.i64_array_attr(&identity), types])
    }

    fn from_attr(attribute: Attribute) -> Option<Self> {
        let [identity, types] = parameters(attribute, "frame_site")?;
        let [id, block, offset, size] = numbers(identity)?.map(|number| number as u64);
        Some(Self { id, block, offset, size, types: each(types, Attribute::as_type)? })
    }
}

impl FrameInputs {
    /// The inputs that `function` records.
    pub fn of(function: Op) -> Option<Self> {
        let [signature, identity, abi, sites, captures] =
            parameters(function.attr(FRAME_INPUTS)?, "frame_inputs")?;
        Some(Self {
            signature: signature.as_type()?,
            identity: numbers(identity)?,
            abi: numbers(abi)?,
            sites: each(sites, FrameSite::from_attr)?,
            captures: captures.as_array()?,
        })
    }

    /// Records these inputs on `function`.
    pub fn attach(&self, function: Op) {
        assert!(self.signature.signature().is_some(), "{} is not a function", self.signature);
        let context = function.context();
        let parameters = [
            self.signature.attr(),
            context.i64_array_attr(&self.identity),
            context.i64_array_attr(&self.abi),
            list(context, &self.sites, |site| site.to_attr(context)),
            context.array_attr(&self.captures),
        ];
        function.set_attr(FRAME_INPUTS, make("frame_inputs", &parameters));
    }
}

impl FrameCheckpoint {
    /// The checkpoint that `module` records.
    pub fn of(module: Op) -> Option<Self> {
        let [layout, functions] = parameters(module.attr(FRAME_CHECKPOINT)?, "frame_checkpoint")?;
        let name = |symbol: Attribute| Some(symbol.as_symbol_path()?.pop()?.to_owned());
        Some(Self { layout, functions: each(functions, name)? })
    }

    /// Records this checkpoint on `module`.
    pub fn attach(&self, module: Op) {
        let context = module.context();
        let functions = list(context, &self.functions, |name| context.symbol_attr(&[name]));
        module.set_attr(FRAME_CHECKPOINT, make("frame_checkpoint", &[self.layout, functions]));
    }
}

impl ElementDefault {
    /// The id of a scalar type as memory holds it: its bytes, plus 256 for an IEEE float and 512 for
    /// a bfloat. A type that memory cannot hold has none.
    pub fn type_id(element: Type) -> Option<u64> {
        match element.integer_width() {
            Some(bits @ 1..=64) => Some(bits.div_ceil(8).next_power_of_two().into()),
            _ if element.is_index() => Some(4),
            _ if element.is_f16() => Some(256 + 2),
            _ if element.is_f32() => Some(256 + 4),
            _ if element.is_f64() => Some(256 + 8),
            _ if element.is_bf16() => Some(512 + 2),
            _ => None,
        }
    }

    /// The default that gives an array the value of a `dense` or `dense_resource` constant: one
    /// element if they are all equal. `None` if the constant has no data.
    pub fn from_constant(value: Attribute) -> Option<Self> {
        let type_id = Self::type_id(value.ty().element())?;
        let image = match value.as_splat() {
            Some(element) => element.as_bits()?.to_le_bytes()[..type_id as usize % 256].to_vec(),
            None => value.as_buffer().filter(|bytes| !bytes.is_empty())?.into_owned(),
        };
        Some(Self { type_id, image })
    }

    /// The bits of each element of the image.
    pub fn elements(&self) -> Vec<u64> {
        self.image.chunks(self.type_id as usize % 256).map(crate::little_endian).collect()
    }

    /// The default that `op` records.
    pub fn of(op: Op) -> Option<Self> {
        let [type_id, image] = parameters(op.attr(ELEMENT_DEFAULT)?, "element_default")?;
        let byte = |index| call!(mlirDenseI8ArrayGetElement(image.0, index)) as u8;
        let image = (0..call!(mlirDenseArrayGetNumElements(image.0))).map(byte).collect();
        Some(Self { type_id: type_id.as_bits()?, image })
    }

    /// Records this default on `op`.
    pub fn attach(&self, op: Op) {
        let (context, bytes) = (op.context(), &self.image);
        let image =
            call!(mlirDenseI8ArrayGet(context.0, bytes.len() as isize, bytes.as_ptr().cast()));
        let parameters = [context.int_attr(self.type_id as i64), Attribute(image)];
        op.set_attr(ELEMENT_DEFAULT, make("element_default", &parameters));
    }
}

fn list<T>(context: ContextRef, items: &[T], to_attr: impl Fn(&T) -> Attribute) -> Attribute {
    context.array_attr(&items.iter().map(to_attr).collect::<Vec<_>>())
}

fn each<T>(list: Attribute, from_attr: impl Fn(Attribute) -> Option<T>) -> Option<Vec<T>> {
    list.as_array()?.into_iter().map(from_attr).collect()
}

fn numbers<const N: usize>(list: Attribute) -> Option<[i64; N]> {
    list.as_ints()?.try_into().ok()
}
