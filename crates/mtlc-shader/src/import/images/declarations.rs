//! What the variables of images and samplers declare.

use std::collections::HashMap;

use mtlc_format::image::{Access, Dimensions, Format, Parameter, SamplerParameter, Texels};
use mtlc_image::Declared;
use mtlc_interface::support;
use mtlc_spirv::{
    Error,
    program::{Kind, Program, id, ids},
};
use mtlc_support::Position;
use rspirv::{
    dr::Instruction,
    spirv::{Decoration, Dim, ImageFormat, Op, StorageClass, Word},
};

/// What a value or a variable stands for, by the places in [`Declarations`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Handle {
    pub(super) image: Option<usize>,
    pub(super) sampler: Option<usize>,
}

/// In the order of sets and bindings. A combined sampler is in both lists.
#[derive(Default)]
pub(super) struct Declarations {
    pub(super) images: Vec<Declared>,
    pub(super) samplers: Vec<SamplerParameter>,
    pub(super) handles: HashMap<Word, Handle>,
}

pub(super) fn place(program: &Program, variable: Word) -> Option<[u32; 2]> {
    let number = |decoration| program.number(variable, decoration);
    Some([number(Decoration::DescriptorSet)?, number(Decoration::Binding)?])
}

pub(super) fn find(program: &Program) -> Result<Declarations, Error> {
    let variables = program.variables().filter(|it| it.1 == StorageClass::UniformConstant);
    let mut variables = Vec::from_iter(variables.map(|(variable, _)| variable));
    variables.sort_by_key(|&variable| place(program, variable));
    let mut found = Declarations::default();
    for variable in variables {
        found.add(program, variable).map_err(|error| error.at(first_use(program, variable)))?;
    }
    Ok(found)
}

/// naga loads each handle where its function starts, so the use of that value counts.
fn first_use(program: &Program, variable: Word) -> Option<Position> {
    let loads = program.code().filter(|it| it.class.opcode == Op::Load && id(it, 0) == variable);
    let values = Vec::from_iter(loads.filter_map(|load| load.result_id));
    let line = program.line_of(|each| ids(each).any(|used| values.contains(&used)));
    line.or_else(|| support::first_use(program, program.global(variable)?))
}

impl Declarations {
    fn add(&mut self, program: &Program, variable: Word) -> Result<(), Error> {
        let Some(ty) = program.pointee(variable).and_then(|ty| program.global(ty)) else {
            return Ok(());
        };
        let (image, has_sampler) = match ty.class.opcode {
            Op::TypeImage => (Some(ty), false),
            Op::TypeSampledImage => (program.global(id(ty, 0)), true),
            Op::TypeSampler => (None, true),
            Op::TypeArray | Op::TypeRuntimeArray => {
                let advice = "give each a binding of its own, or use the layers of one image";
                return Err(Error::unsupported("array of images or samplers", advice));
            }
            _ => return Ok(()),
        };
        let Some(own @ [set, binding]) = place(program, variable) else {
            return Err(Error::InvalidModule("an image or sampler has no set and binding".into()));
        };
        let name = program.name(variable).filter(|name| !name.is_empty());
        let name = name.map_or_else(|| format!("set{set}_binding{binding}"), str::to_owned);
        let mut handle = Handle::default();
        if let Some(ty) = image {
            let mut others =
                self.images.iter().map(|image| image.variable).chain(program.buffers());
            if others.any(|other| place(program, other) == Some(own)) {
                return Err(Error::unsupported(
                    format!("image that shares set {set}, binding {binding}"),
                    "give it a binding of its own",
                ));
            }
            let parameter = parameter(program, (variable, ty), name.clone())?;
            handle.image = Some(self.images.len());
            self.images.push(Declared { parameter, variable });
        }
        // A buffer of texels cannot be sampled, though GLSL's type has a sampler.
        let is_buffer = image.is_some_and(|ty| ty.operands[1] == Dim::DimBuffer.into());
        if has_sampler && !is_buffer {
            handle.sampler = Some(self.samplers.len());
            self.samplers.push(SamplerParameter { name, fixed: None, place: Some(own) });
        }
        self.handles.insert(variable, handle);
        Ok(())
    }
}

fn parameter(
    program: &Program,
    (variable, ty): (Word, &Instruction),
    name: String,
) -> Result<Parameter, Error> {
    let [is_array, is_multisampled, is_sampled] =
        [3, 4, 5].map(|it| ty.operands[it] == 1u32.into());
    let refuse = |feature: &str, advice| Err(Error::unsupported(feature, advice));
    let dimensions = match (ty.operands[1].unwrap_dim(), is_array) {
        _ if is_multisampled => return refuse("multisampled image", "resolve it first"),
        (Dim::DimBuffer, false) => Dimensions::Buffer,
        (Dim::Dim1D, false) => Dimensions::D1,
        (Dim::Dim1D, true) => Dimensions::D1Array,
        (Dim::Dim2D, false) => Dimensions::D2,
        (Dim::Dim2D, true) => Dimensions::D2Array,
        (Dim::Dim3D, false) => Dimensions::D3,
        (Dim::DimCube, _) => return refuse("cube image", "pass its faces as a 2D array"),
        (Dim::DimRect, _) => return refuse("rectangle texture", "use a 2D texture"),
        _ => return refuse("kind of image", "use one of 1, 2 or 3 dimensions"),
    };
    let texels = match program.numeric(id(ty, 0)).filter(|ty| ty.width == 32).map(|ty| ty.kind) {
        Some(Kind::Float) => Texels::Float,
        Some(Kind::Signed) => Texels::Signed,
        Some(Kind::Unsigned) => Texels::Unsigned,
        _ => return refuse("image whose texels are not read as 32 bits", "use a 32-bit type"),
    };
    let has = |decoration| program.decoration(variable, decoration).is_some();
    let access = match () {
        () if is_sampled || has(Decoration::NonWritable) => Access::ReadOnly,
        () if has(Decoration::NonReadable) => Access::WriteOnly,
        () => Access::ReadWrite,
    };
    let format = match ty.operands[6].unwrap_image_format() {
        // WGSL has a format that SPIR-V lacks, so its front end names the type.
        ImageFormat::Unknown => ty.result_id.and_then(|ty| program.name(ty)?.parse().ok()),
        declared => Some(format(declared).ok_or_else(|| {
            Error::unsupported(format!("image format {declared:?}"), "use one of 32 bits or fewer")
        })?),
    };
    let (texels, place) = (Some(texels), place(program, variable));
    Ok(Parameter { name, dimensions, access, texels, format, place })
}

/// SPIR-V's names are the channels, their bits and a suffix, as in `Rgba16Snorm` and `R32ui`.
fn format(declared: ImageFormat) -> Option<Format> {
    let name = match declared {
        ImageFormat::R11fG11fB10f => "rg11b10ufloat".into(),
        _ => format!("{declared:?}").to_lowercase(),
    };
    let suffixes = [("ui", "uint"), ("i", "sint"), ("f", "float"), ("", "unorm")];
    let respelled = |(own, wgsl)| format!("{}{wgsl}", name.strip_suffix(own)?).parse().ok();
    name.parse().ok().or_else(|| suffixes.into_iter().find_map(respelled))
}
