//! What a program offers its callers.

use std::fmt;

use mtlc_format::{
    effects,
    manifest::Argument,
    plan::{Expr, Function, Output, Parameter},
};

use crate::{ElementType, Error, Program, SourceType, layout, value::type_name};

/// A function or a kernel, with its signature. It displays as in `f(x: ?x4xf32) -> (?xf32)`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Export {
    /// As in the source.
    pub name: String,
    /// A kernel is dispatched on a grid, and a function is called.
    pub is_kernel: bool,
    /// Whether it reads or writes the module's state.
    pub uses_state: bool,
    /// In order. Those of a kernel without a manifest are its bindings, and then its constants.
    pub parameters: Vec<Slot>,
    /// A kernel has none.
    pub results: Vec<Slot>,
}

/// A parameter, a result or a mutable global.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slot {
    /// What the source calls it, if the manifest says.
    pub name: Option<String>,
    /// What kind of value it is.
    pub passing: Passing,
    /// `None` if the bytes may be anything, as those of a struct.
    pub element: Option<ElementType>,
    /// What the source says beyond that.
    pub source_type: Option<SourceType>,
    /// Its sizes, with `None` for each dynamic one. A pointer, an image or a shader's buffer has no
    /// shape.
    pub shape: Option<Vec<Option<u64>>>,
    /// The type for people: `?x4xf32`, or `float4*` in OpenCL C.
    pub type_name: String,
}

/// How a value is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Passing {
    /// One number.
    Scalar,
    /// A vector or a struct, by value. The shape counts its lanes, or without an element its bytes.
    Bytes,
    /// An array that keeps its value. Only these can be [given up](crate::Value::given_up).
    Tensor,
    /// Memory that the call only reads.
    Read,
    /// Memory that the call may write.
    Written,
}

impl Program {
    /// The functions, and then the kernels that the source wrote. Those that the compiler made for a
    /// function are left out.
    pub fn exports(&self) -> Vec<Export> {
        let functions = self.plans().map(|function| self.describe_function(function));
        let indices = self.kernels().filter_map(|name| self.kernel_index(name).ok());
        let is_written =
            |&index: &usize| self.signature(index).is_none_or(|it| it.schedule.is_none());
        functions
            .chain(indices.filter(is_written).map(|index| self.describe_kernel(index)))
            .collect()
    }

    /// The function of this name, or else the kernel.
    pub fn export(&self, name: &str) -> Result<Export, Error> {
        let function = self.function(name).map(|function| self.describe_function(function));
        let missing = |_| Error::NotFound { kind: "function or kernel", name: name.into() };
        function.or_else(|_| self.kernel_export(name)).map_err(missing)
    }

    /// The kernel of this name, which the compiler may have made.
    pub fn kernel_export(&self, name: &str) -> Result<Export, Error> {
        Ok(self.describe_kernel(self.kernel_index(name)?))
    }

    fn describe_function(&self, function: &Function) -> Export {
        let written = effects::written_parameters(function, self.executable());
        let parameter = |(index, parameter): (usize, &Parameter)| {
            let passing = match parameter {
                Parameter::Scalar { .. } => Passing::Scalar,
                Parameter::Array { mutable: false, .. } => Passing::Tensor,
                Parameter::Array { .. } => Passing::of_memory(written[index]),
            };
            let (element, shape) = parameter.ty();
            let slot = Slot::typed(passing, element, function.source_types.parameter(index), shape);
            Slot { name: function.parameter_names.get(index).cloned(), ..slot }
        };
        let result = |(index, output): (usize, &Output)| {
            let is_array = matches!(output, Output::Array { .. });
            let passing = if is_array { Passing::Tensor } else { Passing::Scalar };
            let (element, sizes) = output.ty();
            let fixed = |size: &Expr| match *size {
                Expr::Int(size) => size.try_into().ok(),
                _ => None,
            };
            let shape = sizes.iter().map(fixed).collect();
            let slot = Slot::typed(passing, element, function.source_types.result(index), shape);
            Slot { name: function.result_names.get(index).cloned(), ..slot }
        };
        Export {
            name: function.name.clone(),
            is_kernel: false,
            uses_state: function.uses_state(),
            parameters: function.parameters.iter().enumerate().map(parameter).collect(),
            results: function.results.iter().enumerate().map(result).collect(),
        }
    }

    fn describe_kernel(&self, index: usize) -> Export {
        let pipeline = &self.executable().pipelines[index];
        let mut bindings = pipeline.immutable_bindings.iter().map(|&it| Passing::of_memory(!it));
        let parameters = match self.signature(index) {
            Some(kernel) => {
                let describe = |(index, argument)| {
                    let next_binding = || bindings.next().unwrap_or(Passing::Read);
                    Slot::of_argument(argument, kernel.source_type(index), next_binding)
                };
                kernel.arguments.iter().enumerate().map(describe).collect()
            }
            None => {
                let word = |_| Slot::typed(Passing::Scalar, ElementType::I32, None, Vec::new());
                let words = (0..pipeline.constant_count).map(word);
                bindings.map(|passing| Slot::shapeless(passing, None, None)).chain(words).collect()
            }
        };
        let name = pipeline.name.clone();
        Export { name, is_kernel: true, uses_state: false, parameters, results: Vec::new() }
    }
}

impl Passing {
    fn of_memory(is_written: bool) -> Self {
        if is_written { Self::Written } else { Self::Read }
    }
}

impl Slot {
    pub(crate) fn typed(
        passing: Passing,
        element: ElementType,
        source_type: Option<SourceType>,
        shape: Vec<Option<u64>>,
    ) -> Self {
        let type_name = type_name(element_name(element, source_type), shape.iter().copied());
        let (element, shape) = (Some(element), Some(shape));
        Self { name: None, passing, element, source_type, shape, type_name }
    }

    fn shapeless(
        passing: Passing,
        element: Option<ElementType>,
        source_type: Option<SourceType>,
    ) -> Self {
        let of = element.map_or("bytes".into(), |element| element_name(element, source_type));
        let type_name = format!("array of {of}");
        Self { name: None, passing, element, source_type, shape: None, type_name }
    }

    fn of_argument(
        argument: &Argument,
        source_type: Option<SourceType>,
        next_binding: impl FnOnce() -> Passing,
    ) -> Self {
        let (declared, passing, shape) = match argument {
            Argument::Scalar { element } => {
                return Self::typed(Passing::Scalar, *element, source_type, Vec::new());
            }
            Argument::Buffer(ty) => {
                return Self::typed(
                    next_binding(),
                    ty.element,
                    source_type,
                    layout::full_shape(ty),
                );
            }
            Argument::Opaque(buffer) => {
                let slot = Self::shapeless(next_binding(), buffer.element, source_type);
                return Self { name: buffer.name.clone(), ..slot };
            }
            Argument::Image(image) => {
                let (name, type_name) = (Some(image.name.clone()), image.type_name());
                return Self { name, type_name, ..Self::shapeless(next_binding(), None, None) };
            }
            Argument::Sampler(sampler) => {
                let slot = Self::typed(Passing::Scalar, ElementType::I32, None, Vec::new());
                return Self {
                    name: Some(sampler.name.clone()),
                    type_name: sampler.type_name(),
                    ..slot
                };
            }
            Argument::Pointer(declared) => (declared, next_binding(), None),
            Argument::Value(declared) => {
                let count = if declared.element.is_some() { declared.lanes } else { declared.size };
                let passing = if count.is_some() { Passing::Bytes } else { Passing::Scalar };
                (declared, passing, Some(Vec::from_iter(count.map(|it| Some(it.into())))))
            }
        };
        let name = Some(declared.name.clone()).filter(|name| !name.is_empty());
        let type_name = declared.type_name.clone();
        Self { name, passing, element: declared.element, source_type, shape, type_name }
    }
}

fn element_name(element: ElementType, source_type: Option<SourceType>) -> String {
    source_type.map_or(element.to_string(), SourceType::short_name)
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.iter().try_for_each(|name| write!(f, "{name}: "))?;
        let mark = if self.passing == Passing::Written { "written " } else { "" };
        write!(f, "{mark}{}", self.type_name)
    }
}

impl fmt::Display for Export {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |slots: &[Slot]| Vec::from_iter(slots.iter().map(Slot::to_string)).join(", ");
        let Self { name, parameters, results, .. } = self;
        match self.is_kernel {
            true => write!(f, "kernel {name}({})", list(parameters)),
            false => write!(f, "{name}({}) -> ({})", list(parameters), list(results)),
        }
    }
}
