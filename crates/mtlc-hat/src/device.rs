//! A kernel as the GPU sees it: which binding or constant holds what, by docs/reference/abi.md.

use mtlc_format::{
    element::ElementType,
    executable::Pipeline,
    image,
    manifest::{self, Argument, BufferType, Manifest, StridedLayout},
    opencl::{Hidden, Parameter},
    source_type::SourceType,
};

use crate::{
    Contents,
    array::{Array, Element, Usage},
    names::Names,
};

pub struct Kernel<'a> {
    pub pipeline: &'a Pipeline,
    pub manifest: &'a manifest::Kernel,
    /// In source order.
    pub arguments: Vec<(Array, Place)>,
    /// If it prints, the buffer of its records, whose binding follows those of the arguments.
    pub printed: Option<(Array, Place)>,
    /// The name and the index of each constant that follows those of the arguments.
    pub hidden: Vec<(String, u32)>,
    /// The names of all these.
    pub scope: Names,
}

pub enum Place {
    /// With the layout in scalars, if the buffer is not dense.
    Binding(usize, Option<StridedLayout>),
    /// The first of its words.
    Constant(u32),
}

/// All kernels, in export order.
pub fn kernels(contents: Contents<'_>) -> impl Iterator<Item = Kernel<'_>> {
    let pairs = contents.executable.pipelines.iter().zip(&contents.manifest.kernels);
    pairs.map(|(pipeline, manifest)| Kernel::new(pipeline, manifest))
}

impl<'a> Kernel<'a> {
    fn new(pipeline: &'a Pipeline, manifest: &'a manifest::Kernel) -> Self {
        let mut scope = Names::default();
        let (mut arguments, mut hidden) = (Vec::new(), Vec::new());
        let (mut bindings, mut constants, mut of_images) = (0, 0, Vec::new());
        for (index, argument) in manifest.arguments.iter().enumerate() {
            if let Argument::Value(parameter) = argument {
                constants += u32::from(parameter.padding);
            }
            let words = argument.words();
            let is_written = words.is_none() && !pipeline.immutable_bindings[bindings];
            let usage = if is_written { Usage::InputOutput } else { Usage::Input };
            let array = array(&mut scope, index, argument, manifest.source_type(index), usage);
            let list = if let Argument::Image(_) = argument { &mut of_images } else { &mut hidden };
            list.extend(hidden_constants(&mut scope, &array, argument));
            if let Some(words) = words {
                arguments.push((array, Place::Constant(constants)));
                constants += words;
            } else {
                let layout =
                    if let Argument::Buffer(ty) = argument { in_scalars(ty) } else { None };
                arguments.push((array, Place::Binding(bindings, layout)));
                bindings += 1;
            }
        }
        let mut range = Vec::new();
        for value in manifest.opencl.iter().flat_map(|launch| &launch.hidden) {
            let names: &[&str] = match value {
                Hidden::GlobalSize => &["global_size_x", "global_size_y", "global_size_z"],
                Hidden::GlobalOffset => &["global_offset_x", "global_offset_y", "global_offset_z"],
                Hidden::WorkDim => &["work_dim"],
            };
            range.extend(names.iter().map(|name| scope.add(name)));
        }
        let hidden: Vec<_> =
            range.into_iter().chain(of_images).chain(hidden).zip(constants..).collect();
        assert_eq!(constants + hidden.len() as u32, pipeline.constant_count, "{}", pipeline.name);
        let printed = manifest.prints.is_some().then(|| {
            let word = Element::Unsigned(ElementType::I32);
            let array = Array::new(&mut scope, "printed", word, &[None], Usage::InputOutput);
            let description = "the records of what the kernel prints".to_owned();
            (Array { description, ..array }, Place::Binding(bindings, None))
        });
        Self { pipeline, manifest, arguments, printed, hidden, scope }
    }

    /// All that it takes but the hidden constants.
    pub fn places(&self) -> impl Iterator<Item = &(Array, Place)> {
        self.arguments.iter().chain(&self.printed)
    }
}

fn array(
    scope: &mut Names,
    index: usize,
    argument: &Argument,
    source_type: Option<SourceType>,
    usage: Usage,
) -> Array {
    let numbered = format!("arg{index}");
    let mut make = |name: Option<&str>, element: Option<_>, shape: &[Option<u64>]| {
        let name = name.filter(|name| !name.is_empty()).unwrap_or(&numbered);
        Array::new(scope, name, Element::new(element, source_type), shape, usage)
    };
    let mut declared = |parameter: &Parameter, shape: &[Option<u64>]| {
        let description = format!("{} {}", parameter.type_name, parameter.name);
        Array { description, ..make(Some(&parameter.name), parameter.element, shape) }
    };
    match argument {
        Argument::Pointer(parameter) => declared(parameter, &[None]),
        Argument::Value(parameter) => {
            let count = if parameter.element.is_some() { parameter.lanes } else { parameter.size };
            declared(parameter, count.map(|count| Some(count.into())).as_slice())
        }
        Argument::Scalar { element } => make(None, Some(*element), &[]),
        Argument::Buffer(ty) => {
            let lanes = ty.vector.iter().copied().map(Some);
            let shape: Vec<_> = ty.shape.iter().copied().chain(lanes).collect();
            make(None, Some(ty.element), &shape)
        }
        Argument::Image(image) => {
            let (element, shape) = texel_array(image).unwrap_or((Element::Raw, vec![None]));
            let name = if image.name.is_empty() { &numbered } else { &image.name };
            let array = Array::new(scope, name, element, &shape, usage);
            Array { description: image.type_name(), ..array }
        }
        Argument::Sampler(sampler) => {
            let array = make(Some(&sampler.name), Some(ElementType::I32), &[]);
            Array { description: sampler.type_name(), ..array }
        }
        Argument::Opaque(buffer) => {
            let array = make(buffer.name.as_deref(), buffer.element, &[None]);
            let (set, binding) = (buffer.set, buffer.binding);
            Array { description: format!("set {set}, binding {binding}"), ..array }
        }
    }
}

/// The element and the shape of a dense image, if its format is fixed.
fn texel_array(image: &image::Parameter) -> Option<(Element, Vec<Option<u64>>)> {
    let format = image.format?;
    let ty = format.channel.element();
    let has_sign = ty.is_float() || format.channel.is_signed();
    let mut shape = vec![None; image.dimensions.coordinates()];
    shape.extend((format.scalars() > 1).then_some(Some(format.scalars() as u64)));
    Some((if has_sign { Element::Plain(ty) } else { Element::Unsigned(ty) }, shape))
}

/// Refuses an image that may have any format, since a C function takes one type of array.
pub fn check_images(manifest: &Manifest) -> Result<(), String> {
    for kernel in &manifest.kernels {
        for argument in &kernel.arguments {
            if let Argument::Image(image::Parameter { name, format: None, .. }) = argument {
                return Err(format!(
                    "image `{name}` of kernel `{}` may have any format, and a HAT package needs \
                     one type for its array; name the format, as in --image-format {name}=rgba8unorm",
                    kernel.name
                ));
            }
        }
    }
    Ok(())
}

fn hidden_constants(scope: &mut Names, array: &Array, argument: &Argument) -> Vec<String> {
    let mut named = |what: &str| scope.add(&format!("{}_{what}", array.name));
    let mut names = Vec::new();
    match argument {
        Argument::Buffer(BufferType { layout, .. }) => {
            let lacks_offset = layout.as_ref().is_some_and(|layout| layout.offset.is_none());
            names.extend(lacks_offset.then(|| named("offset")));
            names.extend(array.named_sizes().map(|(_, name)| name.to_owned()));
            let strides = layout.iter().flat_map(|layout| &layout.strides).enumerate();
            let dynamic = strides.filter(|(_, stride)| stride.is_none());
            names.extend(dynamic.map(|(axis, _)| named(&format!("stride{axis}"))));
        }
        Argument::Opaque(buffer) => names.extend(buffer.length.map(|_| named("length"))),
        Argument::Image(image) => {
            let words = &image::WORD_NAMES[..image.dimensions.words() as usize];
            names.extend(words.iter().map(|word| named(word)));
        }
        Argument::Scalar { .. }
        | Argument::Sampler(_)
        | Argument::Pointer(_)
        | Argument::Value(_) => {}
    }
    names
}

/// The layout with the lanes of vectors as further dimensions.
fn in_scalars(ty: &BufferType) -> Option<StridedLayout> {
    let layout = ty.layout.as_ref()?;
    let lanes = ty.vector.iter().product::<u64>().cast_signed();
    let scaled = |value: &Option<i64>| value.map(|value| value * lanes);
    let within = dense_strides(&ty.vector).into_iter().map(Some);
    let strides = layout.strides.iter().map(scaled).chain(within).collect();
    Some(StridedLayout { offset: scaled(&layout.offset), strides })
}

/// The strides of a row-major array.
pub fn dense_strides(shape: &[u64]) -> Vec<i64> {
    let stride = |axis: usize| shape[axis + 1..].iter().fold(1, |a, &b| b.saturating_mul(a));
    (0..shape.len()).map(|axis| stride(axis).try_into().unwrap_or(i64::MAX)).collect()
}
