//! A kernel's parameters: what the manifest says of them, and how the ABI passes them.

use std::collections::HashMap;

use mtlc_format::{
    element::ElementType,
    image::{self, Dimensions, SamplerParameter},
    manifest::Argument,
    opencl::{LocalMemory, Member, Parameter},
    opencl_program::KnownPointer,
    target::MAX_CONSTANTS,
};
use mtlc_ir::{Diagnostic, DiagnosticKind, Result};

use super::{
    flat::{Definition, Id, Storage},
    inline::{Inliner, Lanes},
    llvm::{self, Access, Function, Metadata, Scalar, Space, Type},
    refusals,
    spill::{self, Spill},
};

/// OpenCL's scalar types. An unsigned integer has a `u` in front.
const SCALARS: [(&str, Scalar); 7] = [
    ("char", Scalar::Int(8)),
    ("short", Scalar::Int(16)),
    ("int", Scalar::WORD),
    ("long", Scalar::LONG),
    ("half", Scalar::Half),
    ("float", Scalar::Float),
    ("double", Scalar::Double),
];

const IMAGES: [(&str, Dimensions); 6] = [
    ("image1d_t", Dimensions::D1),
    ("image1d_buffer_t", Dimensions::Buffer),
    ("image1d_array_t", Dimensions::D1Array),
    ("image2d_t", Dimensions::D2),
    ("image2d_array_t", Dimensions::D2Array),
    ("image3d_t", Dimensions::D3),
];

/// One parameter in the source.
pub struct Declared {
    pub description: Parameter,
    /// That of a pointer's target.
    pub space: Option<Space>,
    /// The type of the value or the target, unless that is `void` or a struct behind a pointer.
    pub ty: Option<Type>,
    /// The type without typedefs, as clang spells it.
    base: String,
    /// Of an image.
    access: image::Access,
}

/// One argument of the kernel's function.
pub struct Input {
    pub name: String,
    /// If not, it is a word of a value.
    pub is_buffer: bool,
}

/// The kernel as its callers see it.
#[derive(Default)]
pub struct Signature {
    pub inputs: Vec<Input>,
    pub arguments: Vec<Argument>,
    pub local_memory: Vec<LocalMemory>,
    /// The object of each of those.
    pub local_objects: Vec<usize>,
    /// For the object of each buffer, its place among the `arguments`.
    pub buffer_arguments: HashMap<usize, u32>,
    pub spill: Option<Spill>,
}

pub fn declared(kernel: &Function<'_>, metadata: &Metadata<'_>) -> Vec<Declared> {
    let strings = |kind| kernel.attachments.get(kind).map(|node| metadata.strings(node));
    let [names, types, bases, accesses] =
        ["kernel_arg_name", "kernel_arg_type", "kernel_arg_base_type", "kernel_arg_access_qual"]
            .map(|kind| strings(kind).unwrap_or_default());
    let declare = |(number, parameter): (usize, &llvm::Parameter<'_>)| {
        let text = |list: &[String]| list.get(number).cloned().unwrap_or_default();
        let (spelled, unsigned) = spelled_type(&text(&bases)).unzip();
        let (space, ty) = match (&parameter.by_value, &parameter.ty) {
            (None, &Type::Scalar(Scalar::Pointer(space))) => (Some(space), spelled),
            (Some(ty), _) | (None, ty) => (None, Some(ty.clone())),
        };
        let lanes = ty.as_ref().and_then(Type::lanes);
        let description = Parameter {
            name: text(&names),
            type_name: text(&types),
            element: lanes.and_then(|(scalar, _)| element(scalar)),
            unsigned: unsigned.unwrap_or(false),
            lanes: lanes.map(|(_, lanes)| lanes as u32).filter(|&lanes| lanes > 1),
            size: ty.as_ref().map(|ty| ty.size().try_into().unwrap_or(u32::MAX)),
            ..Parameter::default()
        };
        let access = match text(&accesses).as_str() {
            "write_only" => image::Access::WriteOnly,
            "read_write" => image::Access::ReadWrite,
            _ => image::Access::ReadOnly,
        };
        Declared { description, space, ty, base: text(&bases), access }
    };
    kernel.parameters.iter().enumerate().map(declare).collect()
}

/// The scalar or vector in a type as clang spells it without typedefs, such as `uint*`,
/// `_Atomic(int)*`, `float[4]*` or `float __attribute__((ext_vector_type(3)))*`; and whether it is
/// unsigned.
fn spelled_type(text: &str) -> Option<(Type, bool)> {
    let text = text.trim_start_matches("_Atomic(");
    if text.contains("long long") {
        return Some((Type::LongLong, false));
    }
    let word = text.split([' ', '*', '[', ')']).next()?;
    let name = word.strip_prefix('u').unwrap_or(word);
    let &(_, scalar) = SCALARS.iter().find(|(known, _)| *known == name)?;
    let ty = match text.split_once("ext_vector_type(") {
        Some((_, rest)) => Type::Vector(scalar, rest.split(')').next()?.parse().ok()?),
        None => Type::Scalar(scalar),
    };
    Some((ty, name != word))
}

pub fn element(scalar: Scalar) -> Option<ElementType> {
    match scalar {
        Scalar::Half => Some(ElementType::F16),
        Scalar::Float => Some(ElementType::F32),
        Scalar::Double => Some(ElementType::F64),
        _ => ElementType::from_name(&format!("i{}", scalar.bits())),
    }
}

/// Replaces the `arguments` that a launch has made null, or pointers into another's buffer. They
/// keep their bindings, which are then unused.
pub fn apply_known(
    inliner: &mut Inliner<'_>,
    declared: &[Declared],
    known: &[KnownPointer],
    arguments: &mut [Lanes],
) -> Result {
    let space = |position: u32| declared.get(position as usize)?.space;
    for pointer @ &KnownPointer { position, inside } in known {
        let is_alike = |own: &Space| inside.is_none_or(|(other, _)| space(other) == Some(*own));
        let Some(space) = space(position).filter(is_alike) else {
            let message = format!("`{pointer}` does not name pointers of one address space");
            return Err(Diagnostic::new(DiagnosticKind::Invalid, None, message));
        };
        arguments[position as usize] = vec![match inside {
            Some((other, bytes)) => inliner.advance(arguments[other as usize][0], bytes),
            None => inliner.body.constant(Scalar::Pointer(space), 0),
        }];
    }
    Ok(())
}

impl Signature {
    /// Adds the next parameter, and gives what stands for it in the body.
    pub fn add(&mut self, inliner: &mut Inliner<'_>, declared: &Declared) -> Result<Lanes> {
        let mut description = declared.description.clone();
        let name = description.name.clone();
        match (declared.space, &declared.ty) {
            (Some(Space::Local), _) => {
                let position = (self.arguments.len() + self.local_memory.len()) as u32;
                self.local_objects.push(inliner.body.objects.len());
                let address = inliner.add_object(&name, Space::Local, 0, Storage::Variable);
                self.local_memory.push(LocalMemory { name, position, size: 0 });
                Ok(vec![address])
            }
            (Some(space), _) => {
                let storage = Storage::Buffer(self.inputs.len());
                let object = inliner.body.objects.len();
                self.buffer_arguments.insert(object, self.arguments.len() as u32);
                let address = inliner.add_object(&name, space, 0, storage);
                self.inputs.push(Input { name: name.clone(), is_buffer: true });
                let base = &declared.base;
                self.arguments.push(match IMAGES.iter().find(|(known, _)| known == base) {
                    Some(&(_, dimensions)) => {
                        Argument::Image(image::Parameter::new(name, dimensions, declared.access))
                    }
                    None if base.contains('*') => Argument::Pointer(description),
                    None => return Err(refusals::image_type(base, inliner.location)),
                });
                Ok(vec![address])
            }
            (None, Some(ty)) if declared.base == "sampler_t" => {
                // It is always a constant.
                let spill = self.spill.take();
                let lanes = self.add_value(inliner, &mut description, ty);
                self.spill = spill;
                let sampler = SamplerParameter { name, fixed: None, place: None };
                self.arguments.push(Argument::Sampler(sampler));
                Ok(lanes)
            }
            (None, ty) => {
                let ty = ty.as_ref().expect("a value has a type");
                if let Some(spill) = &self.spill {
                    spill.check_room(inliner, &description)?;
                } else if description.words() as usize > MAX_CONSTANTS {
                    let message = format!(
                        "`{name}` has {} bytes, and all values that a kernel is passed must fit \
                         in {MAX_CONSTANTS} constants of 4 bytes",
                        ty.size()
                    );
                    let position = inliner.location.position();
                    return Err(Diagnostic::new(DiagnosticKind::Limit, position, message)
                        .help("pass it through a `__constant` pointer"));
                }
                let lanes = self.add_value(inliner, &mut description, ty);
                self.arguments.push(Argument::Value(description));
                Ok(lanes)
            }
        }
    }

    /// Likewise, for a pointer that [`apply_known`] sets. It takes no binding, and is passed as a value
    /// without bytes.
    pub fn add_known(
        &mut self,
        inliner: &mut Inliner<'_>,
        pointer: &Declared,
        space: Space,
    ) -> Lanes {
        let Parameter { name, type_name, .. } = pointer.description.clone();
        let empty = Parameter { name, type_name, size: Some(0), ..Parameter::default() };
        self.arguments.push(Argument::Value(empty));
        vec![inliner.body.constant(Scalar::Pointer(space), 0)]
    }

    /// Adds the buffer of the values, if they are in one, after all parameters.
    pub fn add_spill(&mut self, inliner: &mut Inliner<'_>) {
        let Some(spill) = &self.spill else { return };
        inliner.body.objects[spill.object].storage = Storage::Buffer(self.inputs.len());
        self.inputs.push(Input { name: spill::NAME.into(), is_buffer: true });
        spill::describe(&mut self.arguments);
    }

    fn add_value(&mut self, inliner: &mut Inliner<'_>, value: &mut Parameter, ty: &Type) -> Lanes {
        let add_word = |_| {
            if let Some(spill) = &mut self.spill {
                return spill.next_word(inliner);
            }
            self.inputs.push(Input { name: value.name.clone(), is_buffer: false });
            inliner.body.define(Scalar::WORD, Definition::Argument(self.inputs.len() - 1))
        };
        let words: Vec<Id> = (0..value.words()).map(add_word).collect();
        let leaves = ty.leaves();
        let extract = |&(offset, scalar): &(u64, Scalar)| inliner.extract(&words, offset, scalar);
        let lanes: Lanes = leaves.iter().map(extract).collect();
        if ty.lanes().is_some() {
            return lanes;
        }
        let variable = inliner.variable(&value.name, ty);
        for ((offset, scalar), lane) in leaves.into_iter().zip(lanes) {
            let pointer = inliner.advance(variable, offset);
            inliner.store(pointer, &[lane], Access::aligned(1 << (offset | 8).trailing_zeros()));
            let member = element(scalar).map(|element| Member { offset: offset as u32, element });
            value.members.extend(member);
        }
        vec![variable]
    }
}
